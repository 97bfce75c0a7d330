"""The report as someone reads it who has not studied machine learning."""

import random
import re
import shlex
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from samples import noisy, separable

import fenlei
from fenlei.calibration.selective import Target
from fenlei.report.drawing import columns, shortened, spaced_ticks
from fenlei.report.figures import whole_percents
from fenlei.report.terms import telling_terms
from fenlei.report.verdict import Verdict
from fenlei.text.segment import Segmenter
from fenlei.workflows.results import Result

NAMES = [f"pending_card_payment_number_{number}_not_recognised" for number in range(77)]
SMALLEST_TEXT = """() => Math.min(...[...document.querySelectorAll("svg text")].map(
  (text) => parseFloat(getComputedStyle(text).fontSize)
    * Math.hypot(text.getScreenCTM().a, text.getScreenCTM().b)))"""


@pytest.fixture(scope="module")
def many(tmp_path_factory):
    """77 classes. Half of the first one's texts look like any other's."""
    rng, folder = random.Random(0), tmp_path_factory.mktemp("many")
    numbers = [row % 77 for row in range(1540)]
    signs = [n if rng.random() < (0.9 if n else 0.4) else rng.randrange(77) for n in numbers]
    texts = [
        f"{chr(0x4E00 + 2 * sign) * 3}{''.join(rng.choices('bcdfghjk', k=9))}" for sign in signs
    ]
    training = fenlei.train(fenlei.Dataset(texts, [NAMES[n] for n in numbers]), "linear")
    training.save_report(
        folder / "r.html", language="en", charts=folder, model_file="/a/b/m.fenlei"
    )
    return training, folder


def test_the_first_screen_has_the_score_the_weak_classes_the_review_and_the_next_step(many):
    training, folder = many
    first = (folder / "r.html").read_text("utf-8").partition("<body>")[2].partition("<nav>")[0]
    assert f"about {round(100 * training.scores['accuracy'])} right" in first
    assert f"finds too few of “{NAMES[0]}”" in first and "marked for a person" in first
    assert "fenlei predict m.fenlei" in first and "icro-F1" not in first


def test_a_missed_target_is_said_to_be_missed():
    training = fenlei.train(fenlei.Dataset(*noisy(300)), "linear")
    for target, word in ((1.01, "misses"), (0.5, "meets")):
        aimed = replace(training, evaluation=replace(training.evaluation, target=Target(target)))
        assert f"That {word} the target" in Verdict.of(aimed).points[2][1][1]


def test_the_cut_matrix_and_the_exports_hold_every_row(many):
    training, folder = many
    cells = [
        each.text for each in ElementTree.parse(folder / "confusion.svg").findall(".//{*}text")
    ]
    assert sum(int(each) for each in cells if each.isdecimal()) == 1540
    assert cells.count("(other classes)") == 2
    wrong = round(1540 * (1 - training.scores["accuracy"]))
    assert f"20 of its {wrong} mistakes" in (folder / "r.html").read_text("utf-8")
    assert pl.read_csv(folder / "mistakes.csv").shape == (wrong, 4)


def test_it_is_legible_on_a_phone_and_whole_in_print(many, browser):
    page = browser.new_page(viewport={"width": 390, "height": 800})
    page.goto((many[1] / "r.html").as_uri())
    names = page.locator("#classes table").first.locator("td:first-child:visible")
    worst = min(many[0].evaluation.per_class, key=lambda each: each.f1)
    assert names.count() == 30 and names.first.inner_text() == worst.label
    assert min(cell.bounding_box()["width"] for cell in names.all()) > 110
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    assert page.evaluate(SMALLEST_TEXT) >= 10
    page.set_viewport_size({"width": 688, "height": 1000})  # A4, less its margins.
    page.emulate_media(media="print")
    assert names.count() == 77 and page.evaluate("document.documentElement.scrollWidth") <= 688
    assert page.evaluate(SMALLEST_TEXT) >= 8
    page.close()


def test_repeat_it_tells_files_of_one_name_apart_and_charts_leave_no_older_one(cli, tmp_path):
    for year in (2023, 2024):
        (tmp_path / str(year)).mkdir()
        texts, labels = noisy(90, seed=year, wrong=0.4)
        pl.DataFrame({"text": texts, "label": labels}).write_csv(f"{year}/reports.csv")
    Path("charts").mkdir()
    for name in ("vary-k.svg", "notes.txt"):
        Path("charts", name).touch()
    paths = tmp_path / "2023/reports.csv", "--test", tmp_path / "2024/reports.csv"
    first = cli("train", *paths, "--model", "bayes", "--json", "--charts", "charts", "--force").json
    command = re.search("<pre>(.*)</pre>", Path("reports.html").read_text("utf-8"))[1]
    assert cli(*shlex.split(command)[1:], "--json").json["scores"] == first["scores"]
    assert Path("charts/notes.txt").exists() and not Path("charts/vary-k.svg").exists()


@given(
    st.lists(
        st.text("ab长 ", min_size=1, max_size=40).map(("x" * 14 + "{}" + "y" * 14).format),
        max_size=6,
    )
)
def test_shortened_labels_stay_distinct(labels):
    short = shortened(labels)
    assert len(set(short)) == len(labels) and all(columns(each) <= 30 for each in short)


@pytest.mark.parametrize("emoji", ["👨‍👩‍👧", "👍🏽", "🇨🇳", "❤️"])
def test_an_emoji_stays_whole(emoji):
    assert shortened([emoji * 40])[0].replace(emoji, "") == "…"


def test_ticks_that_would_touch_lose_their_labels():
    assert spaced_ticks([40, 1, 1.1, 20], ["40", "1", "1.1", "20"], 5) == ["40", "1", "", "20"]


@given(st.lists(st.floats(0.001, 1), min_size=1, max_size=12))
def test_shares_add_up_to_the_whole(shares):
    assert sum(int(each[:-1]) for each in whole_percents(shares)) == 100


def test_telling_terms_are_no_function_words():
    fillers, labels = separable(60, topics={"a": list("天地人山"), "b": list("日月星云")})
    own = {"a": "the customer's parcel didn't come", "b": "a refund"}
    data = fenlei.Dataset(
        [f"{own[c]} {text}" for text, c in zip(fillers, labels, strict=True)], labels
    )
    terms = {word for words in telling_terms(data, Segmenter()).by_class.values() for word in words}
    assert {word for word in terms if word[0].isascii()} == {
        "customer",
        "parcel",
        "not",
        "come",
        "refund",
    }


def test_a_good_score_on_a_few_rows_is_not_called_no_better_than_guessing():
    classifier = fenlei.Classifier("bayes").fit(*separable(90))
    texts, labels = separable(6, seed=1)
    evaluation = fenlei.evaluate(
        classifier, fenlei.Dataset(texts, [labels[1], labels[0], *labels[2:]])
    )
    assert not evaluation.beats_baseline
    assert Verdict.of(Result.of_evaluation(evaluation, classifier)).headline.startswith("Too few")
