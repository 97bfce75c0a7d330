"""A machine's labels teach, and never score."""

import random
from pathlib import Path

import made_up
import numpy as np
import polars as pl
import pytest

import fenlei
from fenlei import Dataset, FenleiError
from fenlei.data.examples import Examples
from fenlei.report.verdict import Verdict

PEOPLE, (TEXTS, TRUTH), FRESH = made_up.rows(45), made_up.rows(450, 1), made_up.rows(600, 2)
SWAPPED = [{"east": "north", "north": "east"}.get(label, label) for label in TRUTH]


def fitted(labels=None, model="linear"):
    machine = None if labels is None else (TEXTS, labels)
    return fenlei.Classifier(model).fit(*PEOPLE, machine_labelled=machine)


def table(texts, machine, **more):
    return pl.DataFrame({"text": texts, **more, "machine_label": machine, "labelled_by": "qwen"})


@pytest.mark.parametrize("labels", [TRUTH, SWAPPED], ids=["right", "two classes swapped"])
@pytest.mark.parametrize("model", ["linear", "auto"])
def test_a_teacher_helps_even_where_it_confuses_classes(labels, model, tmp_path):
    taught = fitted(labels, model)
    assert taught.score(*FRESH) > max(fitted().score(*FRESH) + 0.05, 0.95)
    taught.save(tmp_path / "m.fenlei")
    again = fenlei.load(tmp_path / "m.fenlei")
    assert again.classify(FRESH[0][:50]) == taught.classify(FRESH[0][:50])
    assert again.classify(FRESH[0][:1]) == taught.classify(FRESH[0][:50])[:1]
    assert all(again.explain(FRESH[0][:5]))


def test_a_teacher_that_guesses_does_no_harm_and_does_not_move_the_score():
    guesses = random.Random(0).choices(made_up.CLASSES, k=len(TEXTS))
    training = fenlei.train(Dataset(*PEOPLE), "linear", machine_labelled=(TEXTS, guesses), folds=5)
    assert training.classifier.score(*FRESH) > fitted().score(*FRESH) - 0.02
    assert len(training.evaluation.outcomes) == len(PEOPLE[0])


def test_classes_that_people_have_not_labelled_yet_are_kept():
    model = fenlei.Classifier("linear").fit(
        PEOPLE[0][:2], PEOPLE[1][:2], machine_labelled=(TEXTS, TRUTH)
    )
    assert model.score(*FRESH) > 0.9


def test_no_machine_row_is_like_a_scored_one():
    copies = [f"回复：{text}" for text in PEOPLE[0]] + FRESH[0][:30]
    machine = Dataset(TEXTS + copies, TRUTH + PEOPLE[1] + FRESH[1][:30], groups=[*range(525)])
    data = Dataset(*PEOPLE, groups=[*range(45)]).with_machine_labels(machine)
    taught = Examples.of(data, Dataset(*FRESH)).taught
    assert set(taught.texts.raw) <= set(TEXTS[45:]) and len(taught) > 350


def test_with_no_persons_label_the_figure_is_agreement_and_nothing_is_promised(cli):
    table(
        TEXTS + FRESH[0][:99], SWAPPED + [None] * 99, 渠道=["电话", "网站", "信"] * 183
    ).write_csv("t.csv")
    result = cli("train", "t.csv", "--model", "linear", "--folds", 3, "--lang", "en", "--json").json
    assert list(result["scores"]) == ["agreement"] and result["scores"]["agreement"] > 0.9
    assert (result["review"]["target_accuracy"], result["calibrated"]) == (None, False)
    assert sorted(result["classes"]) == made_up.CLASSES
    model = fenlei.load("t.fenlei")
    assert list(model.describe()["scores"]) == ["agreement"]
    assert all(each["review"] for each in model.classify(FRESH[0]))
    assert "should agree with its teacher" in Path("t.html").read_text("utf-8")
    assert "ccuracy" not in Path("t.html").read_text("utf-8").partition("</style>")[2]
    assert "only a machine's labels" in cli("evaluate", "t.fenlei", "t.csv").err
    assert cli("convert", "t.csv", "-o", "lost.csv").code == 2
    assert "450 rows in 3 classes" in cli("inspect", "t.csv").out
    assert cli("pick", "t.csv", "--rows", 60, "-o", "p.csv", "--json").json["random"] == 60
    truth, sheet = dict(zip(TEXTS + FRESH[0], TRUTH + FRESH[1], strict=True)), pl.read_csv("p.csv")
    sheet.with_columns(corrected=pl.col("text").replace_strict(truth)).write_csv("p.csv")
    result = cli("train", "t.csv", "p.csv", "--model", "linear", "--no-report", "--json").json
    assert result["scored_rows"] == 60 and result["scores"]["accuracy"] > 0.9
    assert result["teacher"]["accuracy"] == pytest.approx(1 / 3, abs=0.15)


def test_with_no_persons_label_a_pupil_learns_the_unlabelled_texts_at_no_cost_in_speed():
    machine, pool = (TEXTS[:24], TRUTH[:24]), made_up.rows(400, 3)[0]
    model = fenlei.Classifier().fit([], [], machine_labelled=machine, unlabelled=pool)
    plain = fenlei.Classifier().fit(*machine, unlabelled=pool)
    assert model.score(*FRESH) >= plain.score(*FRESH) - 0.01
    assert not np.allclose(model.predict_proba(FRESH[0]), plain.predict_proba(FRESH[0]))
    assert model.describe()["parameters"] == plain.describe()["parameters"]


def test_the_verdict_gives_the_teachers_accuracy_beside_the_models():
    wrong = PEOPLE[1][:36] + PEOPLE[1][37:] + PEOPLE[1][:1]
    rows = table(PEOPLE[0] + TEXTS, wrong + TRUTH, label=PEOPLE[1] + [None] * len(TEXTS))
    training = fenlei.train(rows, "linear", folds=3)
    assert (training.teacher.rows, training.teacher.accuracy) == (45, pytest.approx(0.8))
    assert "(qwen) answered too, it got 80.0% right" in Verdict.of(training).points[0][1][1]


def test_another_systems_answers_go_in_by_their_option(cli):
    pl.DataFrame(PEOPLE, ["text", "label"]).write_csv("people.csv")
    pl.DataFrame({"text": TEXTS, "label": TRUTH}).write_csv("logs.csv")
    options = "--machine-labelled", "logs.csv", "--model", "linear", "--folds", 3, "--json"
    both = cli("train", "people.csv", *options).json
    assert (both["scored_rows"], both["teacher"]["labels"]) == (45, 450)
    assert "--machine-labelled logs.csv" in Path("people.html").read_text("utf-8")
    assert list(cli("train", *options, "--no-report").json["scores"]) == ["agreement"]


def test_several_labels_and_labels_of_another_type_are_learnt():
    numbers = {label: at for at, label in enumerate(made_up.CLASSES)}
    model = fenlei.Classifier("linear").fit(
        PEOPLE[0],
        [[numbers[label]] for label in PEOPLE[1]],
        machine_labelled=(TEXTS, [[str(numbers[label])] for label in TRUTH]),
    )
    assert model.classes_.tolist() == [0, 1, 2]
    first = model.predict_proba(FRESH[0]).argmax(axis=1)
    assert np.mean(first == [numbers[label] for label in FRESH[1]]) > 0.95


def test_a_machine_of_other_classes_is_refused():
    with pytest.raises(FenleiError, match="same names"):
        fitted([f"LABEL_{made_up.CLASSES.index(label)}" for label in TRUTH])
