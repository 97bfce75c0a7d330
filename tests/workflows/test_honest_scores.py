"""Ordinary data that once flattered a score, or broke a promise."""

import random
import warnings
from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest
import samples

import fenlei
from fenlei import Dataset, FenleiError
from fenlei.data.sketch import Sketch
from fenlei.text.texts import Texts
from fenlei.workflows.predict import label_file


def gibberish(rng, count, length, first=0x4E00, letters=3000):
    return [
        "".join(chr(first + rng.randrange(letters)) for _ in range(length)) for _ in range(count)
    ]


def hard(rows, seed):
    """Texts that a model can learn by heart, but of which only 70% tell their class."""
    texts, labels = samples.noisy(rows, seed, wrong=0.45)
    return [
        a + b
        for a, b in zip(texts, gibberish(random.Random(seed), rows, 14, letters=60), strict=True)
    ], labels


def accuracy(data, **options):
    return fenlei.train(data, "linear", **options).scores["accuracy"]


@pytest.mark.parametrize(
    "change",
    [
        lambda text: f"{text[:3]}，{text[3:]}！",
        lambda text: f"回复：{text}",
        lambda text: f"转发的消息：{text}（已转交有关部门办理）",
        lambda text: f"{text}。本条消息由系统自动转发，如有疑问请与经办人员联系",
        lambda text: f"{text[:4]}的{text[5:]}",
    ],
)
def test_a_short_text_that_comes_again_in_another_form_does_not_leak(change):
    rng = random.Random(0)
    texts, labels = gibberish(rng, 200, 8), rng.choices("ab", k=200)
    assert accuracy(Dataset(texts + list(map(change, texts)), labels * 2)) < 0.62


@pytest.mark.parametrize(
    ("first", "letters", "name", "body"), [(0x4E00, 3000, 3, 10), (97, 26, 9, 35)]
)
@pytest.mark.parametrize("templates", [20, 100])
def test_templates_that_differ_in_a_name_do_not_leak(first, letters, name, body, templates):
    rng = random.Random(templates)
    bodies = gibberish(rng, templates, body, first, letters)
    names = gibberish(rng, 600, name, first, letters)
    texts = [f"{text[:5]} {who} {text[5:]}" for text, who in zip(bodies * 30, names, strict=False)]
    groups = samples.examples(texts, [0] * 600)
    by_template = groups.split_groups[np.argsort(groups.positions)].reshape(-1, templates)
    assert (by_template == by_template[0]).mean() > 0.98
    assert len(set(by_template[0])) == templates


def test_a_small_class_repeated_to_even_the_classes_out_does_not_leak():
    texts = gibberish(random.Random(0), 420, 8)
    data = Dataset(texts[:400] + texts[400:] * 20, ["many"] * 400 + ["few"] * 400)
    assert accuracy(data) < 0.62


def test_an_ambiguous_stock_text_counts_as_often_as_it_occurs_and_is_flagged():
    def rows(count, seed):
        texts, labels = samples.separable(count * 3 // 4, seed)
        stock = random.Random(seed).choices(["体育", "美食"], [7, 3], k=count // 4)
        return texts + ["今天足球好吃"] * len(stock), labels + stock

    training = fenlei.train(Dataset(*rows(1200, 0)), "linear")
    fresh = fenlei.evaluate(training.classifier, Dataset(*rows(2000, 1)))
    assert training.scores["accuracy"] == pytest.approx(0.925, abs=0.02)
    assert fresh.scores["accuracy"] == pytest.approx(0.925, abs=0.02)
    (answer,) = training.classifier.classify(["今天足球好吃"], 0.95)
    assert answer["review"]
    assert answer["confidence"] == pytest.approx(0.7, abs=0.07)


def test_rows_checked_for_being_flagged_are_weighted_back(tmp_path):
    base = pl.DataFrame(hard(300, 0), ["text", "label"])
    texts, labels = hard(3000, 1)
    label_file(
        fenlei.train(base, "linear").classifier,
        pl.DataFrame({"text": texts}),
        tmp_path / "m.parquet",
    )
    checked = pl.when(pl.col("review") | pl.col("spot_check")).then(pl.Series(labels))
    sheet = pl.read_parquet(tmp_path / "m.parquet").with_columns(corrected=checked)
    training, fresh = fenlei.train([base, sheet], "linear"), hard(2000, 2)
    assert np.mean(training.evaluation.outcomes.best_correct) < 0.6
    assert training.scores["accuracy"] == pytest.approx(0.7, abs=0.04)
    assert not label_file(
        training.classifier, pl.DataFrame({"text": fresh[0]}), tmp_path / "n.csv"
    ).notes


@pytest.fixture(scope="module")
def learnt_by_heart():
    return fenlei.train(Dataset(*hard(600, 0)), "linear", {"strength": 30}).classifier


def test_the_training_file_gives_no_score(learnt_by_heart, cli):
    pl.DataFrame(hard(600, 0), ["text", "label"]).write_csv("train.csv")
    learnt_by_heart.save("m.fenlei")
    result = cli("evaluate", "m.fenlei", "train.csv", "--json").json
    assert result["scores"] == {}
    assert "no honest score" in result["notes"][0]
    for command in (("evaluate", "m.fenlei"), ("train", "train.csv", "--model", "bayes", "--test")):
        ran = cli(*command, "train.csv", "--report", "r.html", "--charts", "charts", "--force")
        assert (ran.code, "no honest score" in ran.out) == (0, True)


def test_a_file_that_is_partly_training_rows_is_scored_on_the_others(learnt_by_heart):
    mixed = Dataset(*(old + new for old, new in zip(hard(600, 0), hard(900, 1), strict=True)))
    evaluation = fenlei.evaluate(learnt_by_heart, mixed)
    assert evaluation.outcomes.positions.min() >= 600
    assert evaluation.scores["accuracy"] == pytest.approx(0.7, abs=0.04)
    assert len(fenlei.evaluate(learnt_by_heart, Dataset(*hard(900, 1))).outcomes) == 900


def test_with_a_test_file_known_copies_are_in_the_verdict(tmp_path):
    mixed = Dataset(*(old + new for old, new in zip(hard(600, 0), hard(300, 1), strict=True)))
    training = fenlei.train(Dataset(*hard(600, 0)), "linear", test=mixed)
    assert training.scores == training.scores_without_copies
    training.save_report(tmp_path / "r.html", language="en")
    verdict = (tmp_path / "r.html").read_text(encoding="utf-8").partition("</header>")[0]
    assert "600 of the 900 test rows are copies" in verdict


def test_groups_of_copies_are_held_out_in_large_data_too():
    texts, labels = samples.separable(3000)
    wrong = [labels[at + 1] for at in range(750)]
    data = Dataset(texts + texts[:750], labels + wrong)  # No model can pass 0.8.
    assert accuracy(data) == pytest.approx(0.8, abs=0.02)


def test_a_few_large_groups_are_all_scored():
    data = Dataset(*samples.separable(3300), groups=[at // 300 for at in range(3300)])
    assert len(fenlei.train(data, "bayes").evaluation.outcomes) == 3300


ALTERED = {
    "prefix": lambda at, text: f"回复：{text}",
    "number": lambda at, text: f"{text} #{1000 + 37 * at}",
    "both": lambda at, text: f"{['Re', 'FW', '转发'][at % 3]}: {text}（工单{at}）",
    "signature": lambda at, text: f"{text}。本条消息由系统自动转发，如有疑问请与经办人员联系",
}


@pytest.mark.parametrize("alter", ALTERED.values(), ids=ALTERED)
def test_near_copies_of_training_rows_do_not_pass_as_new(learnt_by_heart, alter):
    (texts, labels), fresh = hard(600, 0), hard(900, 1)
    copies = [alter(*each) for each in enumerate(texts)]
    assert fenlei.evaluate(learnt_by_heart, Dataset(copies, labels)).scores == {}
    mixed = Dataset(copies[:300] + fresh[0], labels[:300] + fresh[1])
    with_test = fenlei.train(Dataset(texts, labels), "linear", {"strength": 30}, test=mixed)
    for evaluation in (fenlei.evaluate(learnt_by_heart, mixed), with_test.evaluation):
        assert evaluation.outcomes.positions.min() >= 300
        assert evaluation.scores["accuracy"] == pytest.approx(0.7, abs=0.04)
    compared = fenlei.compare(Dataset(texts, labels), ["bayes"], test=mixed)
    assert compared.evaluation.outcomes.positions.min() >= 300
    new = Dataset([alter(*each) for each in enumerate(fresh[0])], fresh[1])
    assert len(fenlei.evaluate(learnt_by_heart, new).outcomes) == 900


@pytest.mark.parametrize("alter", ALTERED.values(), ids=ALTERED)
def test_training_rows_that_lost_their_boilerplate_or_changed_their_numbers_are_known(alter):
    texts, labels = hard(400, 0)
    model = fenlei.Classifier("bayes").fit([alter(0, text) for text in texts], labels)
    for again in (texts, [alter(3 * at, text) for at, text in enumerate(texts)]):
        assert fenlei.evaluate(model, Dataset(again, labels)).scores == {}


def test_near_copies_that_are_as_common_as_in_training_count_as_new():
    def rows(seed):
        (texts, labels), rng = hard(800, seed), random.Random(seed)
        stems = zip(*hard(20, 99), strict=True)
        forms = [(f"{text}，{rng.randrange(10**5)}元", label) for text, label in list(stems) * 7]
        return Dataset(texts + [text for text, _ in forms], labels + [label for _, label in forms])

    training = fenlei.train(rows(0), "linear", {"strength": 30}, test=rows(1))
    assert len(training.evaluation.outcomes) == 940
    assert len(fenlei.evaluate(training.classifier, rows(1)).outcomes) == 940


def test_reworded_training_rows_show_in_a_score_that_is_too_good(learnt_by_heart):
    texts, labels = hard(600, 0)
    reworded = Dataset([f"{text[:9]}的{text[9:]}" for text in texts], labels)
    assert "far above" in str(fenlei.evaluate(learnt_by_heart, reworded).notes)
    assert "far above" not in str(fenlei.evaluate(learnt_by_heart, Dataset(*hard(600, 2))).notes)


@pytest.mark.parametrize("where", ["everywhere", "in the rows to check", "in the flagged rows"])
def test_a_sheet_corrected_only_where_wrong_teaches_but_gives_no_score(
    learnt_by_heart, where, tmp_path
):
    texts, labels = hard(1000, 3)
    label_file(learnt_by_heart, pl.DataFrame({"text": texts}), tmp_path / "m.parquet")
    truth, flagged, spot = pl.Series(labels), pl.col("review"), pl.col("spot_check")
    wrong = pl.col("predicted") != truth
    filled = {
        "everywhere": wrong,
        "in the rows to check": wrong & (flagged | spot),
        "in the flagged rows": (wrong & flagged) | spot,
    }[where]
    sheet = pl.read_parquet(tmp_path / "m.parquet").with_columns(
        corrected=pl.when(filled).then(truth)
    )
    evaluation = fenlei.evaluate(learnt_by_heart, sheet)
    assert evaluation.scores == {}
    assert "only where the prediction was wrong" in str(evaluation.notes)
    training = fenlei.train([pl.DataFrame(hard(600, 0), ["text", "label"]), sheet], "linear")
    assert len(training.summary.data) == 600 + sheet["corrected"].count()
    assert len(training.evaluation.outcomes) == 600


def test_the_sketch_cannot_confirm_one_text():
    texts = gibberish(random.Random(0), 6000, 10)
    sketch = Sketch.of(Texts(texts[:3000]).codes)
    hits = sketch.overlap(Texts(texts).codes).hits
    assert hits[:3000].all()
    assert hits[3000:].mean() == pytest.approx(0.25, abs=0.03)
    assert not sketch.overlap(Texts(texts[:1]).codes).is_certain


def test_a_models_own_answers_give_no_score_even_with_every_other_column_gone(learnt_by_heart):
    texts = hard(600, 5)[0]
    assert (
        fenlei.evaluate(learnt_by_heart, Dataset(texts, learnt_by_heart.predict(texts))).scores
        == {}
    )


@pytest.mark.parametrize("changed", [False, True])
def test_the_latest_rows_give_the_score_and_the_promise_if_they_do_worse(changed):
    texts, labels = samples.separable(1000)
    days = [datetime(2025, 1, 1) + timedelta(at // 5) for at in range(1000)]
    late = [{"体育": "美食"}.get(label, label) if changed else label for label in labels[780:]]
    frame = pl.DataFrame({"日期": days, "text": texts, "label": labels[:780] + late})
    training = fenlei.train(frame.sample(fraction=1, shuffle=True, seed=0), "linear")
    assert training.scores["accuracy"] == pytest.approx(0.67 if changed else 1, abs=0.04)
    assert ("latest rows" in training.evaluation.method) == changed
    assert "2025-06-10" in str(training.notes)
    sport = training.classifier.classify(samples.separable(90, 4)[0][::3])
    assert np.mean([each["review"] for each in sport]) == pytest.approx(int(changed), abs=0.15)


def test_there_is_one_share_that_needs_no_review():
    training = fenlei.train(Dataset(*samples.noisy(400)), "linear")
    evaluation = training.evaluation
    assert training.answered[evaluation.target_accuracy] == pytest.approx(
        evaluation.unflagged.share
    )


@pytest.mark.parametrize("weights", [[1] * 90, [1, 2] * 45, [1, 2, 3] * 30])
def test_weights_given_as_groups_are_refused(weights):
    with pytest.raises(FenleiError, match="not a weight"):
        fenlei.Classifier("linear").fit(*samples.separable(90), weights)


def test_no_warning_of_a_dependency_reaches_the_user():
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        fenlei.train(Dataset(samples.separable(60)[0], [row % 45 for row in range(60)]), folds=2)
    assert not caught
