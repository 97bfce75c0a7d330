import csv
import random
from pathlib import Path

import pytest
from samples import separable

import fenlei
from fenlei.report.terms import telling_terms
from fenlei.text.names import Names
from fenlei.text.segment import PLAIN

PEOPLE = ["王建国", "趙雪梅", "吕梓涵"]


def signed(form):
    """Each class's texts are about one person."""
    texts, labels = separable()
    people = dict(zip(sorted(set(labels)), PEOPLE, strict=False))
    pairs = zip(texts, labels, strict=True)
    return [form(text, people[label]) for text, label in pairs], labels


def shown_terms(texts, labels, **how):
    terms = telling_terms(fenlei.Dataset(texts, labels), PLAIN, **how).by_class
    return {term for own in terms.values() for term in own}


def test_no_file_of_a_report_has_a_name_unless_it_quotes(tmp_path):
    texts, labels = signed(lambda text, name: f"{text}，联系人{name}，{text[:2]}")
    training = fenlei.train(fenlei.Dataset(texts, labels), "bayes")
    training.save_report(tmp_path / "shared.html", charts=tmp_path / "charts")
    files = [tmp_path / "shared.html", *(tmp_path / "charts").iterdir()]
    written = "".join(file.read_text("utf-8") for file in files)
    assert "足球" in written
    assert not any(name in written for name in [*PEOPLE, "赵雪梅"])
    assert set(PEOPLE) <= shown_terms(texts, labels, with_names=True)


def test_a_shortcut_that_is_a_name_is_told_without_it(tmp_path):
    rng = random.Random(0)
    labels = rng.choices(range(3), k=150)
    words = "路灯 噪音 停水 垃圾 施工 小区 门口 晚上 已经 反映 多次 没有".split()  # noqa: SIM905
    texts = [f"【{PEOPLE[label]}】" + "".join(rng.sample(words, 6)) for label in labels]
    training = fenlei.train(fenlei.Dataset(texts, labels), "bayes")
    assert any(name in training.shortcut.example for name in PEOPLE)
    for quote in (False, True):
        training.save_report(tmp_path / "r.html", quote=quote, language="en")
        page = (tmp_path / "r.html").read_text("utf-8")
        assert "fixed part of the texts" in page
        assert any(name in page for name in PEOPLE) == quote


def test_a_rising_name_is_told_to_the_analyst_and_not_saved(tmp_path):
    texts, labels = separable()
    months = {"1": texts, "2": [f"{text}，王建国" for text in texts[::2]] + texts[1::2]}
    for name, own in months.items():
        with (tmp_path / f"{name}.csv").open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows([["text"], *zip(own)])
    classifier = fenlei.Classifier("bayes").fit(texts, labels)
    trends = fenlei.trends(classifier, [tmp_path / f"{name}.csv" for name in months])
    assert "王建国" in "".join(trends.sentences())
    for name in ("t.html", "t.csv"):
        trends.save(tmp_path / name, "zh")
        assert "王建国" not in (tmp_path / name).read_text("utf-8")
    assert "（人名）" in (tmp_path / "t.html").read_text("utf-8")


def test_capitals_tell_a_name_where_nothing_else_calls_for_them():
    names = Names(
        [
            "Alice Smith lost a card. Where is the ATM?",
            "Ask for Mr. Jones, or Иван, about the card I lost",
            "Refund Policy Changes For Card Holders",
            "请联系McCoy处理",
        ]
    )
    words = "alice smith jones иван mccoy where atm card refund policy ask i"
    assert list(filter(names.are_in, words.split())) == words.split()[:5]


@pytest.mark.parametrize(("name", "word"), [("thai", "กล่อง"), ("hindi", "भुगतान")])
def test_thai_and_hindi_have_terms_that_are_words(name, word):
    data = fenlei.read(Path(__file__).parents[1] / "text" / "scripts" / f"{name}.csv")
    assert word in shown_terms(data.texts, data.labels)
