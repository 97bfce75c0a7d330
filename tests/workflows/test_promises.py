"""What `train` says of review, rules and classes to catch is what the saved model does."""

import random
from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest
import samples

import fenlei
from fenlei import Dataset
from fenlei.report.verdict import Verdict


def flagged(classifier, texts):
    return np.array([each["review"] for each in classifier.classify(texts)])


def said(training):
    return " ".join(each for _, own in Verdict.of(training).points for each in own)


@pytest.mark.parametrize("seed", range(8))
def test_the_share_to_review_is_the_saved_models(seed):
    training = fenlei.train(Dataset(*samples.noisy(45, seed, wrong=0.55)), "bayes", seed=seed)
    share, fresh = training.evaluation.unflagged.share, samples.noisy(600, 99, wrong=0.55)[0]
    really = 1 - flagged(training.classifier, fresh).mean()
    assert (share == 0) == (really == 0)
    assert share == pytest.approx(really, abs=0.25)


@pytest.mark.parametrize("wrong", [0.1, 0.3, 0.5, 0.55, 0.6])
def test_a_default_target_above_the_lowest_answers_half_the_rows(wrong):
    training = fenlei.train(Dataset(*samples.noisy(400, 1, wrong)), "linear")
    target, fresh = training.evaluation.target_accuracy, samples.noisy(1000, 2, wrong)[0]
    assert target == 0.95 or wrong > 0.3
    assert target == 0.8 or flagged(training.classifier, fresh).mean() <= 0.5
    assert "fenlei chose the target" in said(training)


def test_a_target_that_is_asked_for_is_saved_and_repeated(tmp_path):
    training = fenlei.train(Dataset(*samples.noisy(400)), "linear", target_accuracy=0.85)
    training.classifier.save(tmp_path / "m.fenlei")
    assert fenlei.load(tmp_path / "m.fenlei").describe()["target_accuracy"] == 0.85
    assert "You set the target" in said(training)
    assert "--target-accuracy 0.85" in training.commands["again"].line()


def drifting(count, seed, late):
    """Late rows of 财经 are often worded as 体育."""
    (texts, labels), others = samples.separable(count, seed), samples.separable(count, seed + 50)[0]
    rng = random.Random(seed)
    for at in range(2, count, 3):
        if at >= late and rng.random() < 0.3:
            texts[at] = others[at - 2]
    return texts, labels


def test_the_latest_rows_set_the_classes_to_catch_and_the_confusion():
    days = [datetime(2025, 1, 1) + timedelta(at // 5) for at in range(1500)]
    data = Dataset(*drifting(1500, 0, late=1200), times=days)
    training, fresh = fenlei.train(data, "linear", catch={"财经": 0.95}), drifting(1500, 1, late=0)
    assert "latest rows" in training.evaluation.method
    assert training.evaluation.catch[0].caught >= 0.95
    evaluation = fenlei.evaluate(training.classifier, Dataset(*fresh))
    assert evaluation.catch[0].caught >= 0.95
    (period,) = fenlei.trends(training.classifier, pl.DataFrame({"text": fresh[0]})).to_dict()[
        "periods"
    ]
    assert period["predicted"]["财经"] < 400
    assert period["counts"]["财经"] == pytest.approx(500, abs=70)


@pytest.mark.parametrize(
    ("matches", "copies", "review"), [(0, 1, True), (1, 9, True), (40, 1, False)]
)
def test_a_rules_confidence_follows_its_evidence(matches, copies, review):
    (texts, labels), more = samples.noisy(600, wrong=0.3), samples.unrelated(matches)
    rules = [{"contains": "加急", "class": "财经"}]
    model = fenlei.Classifier("linear").fit(
        texts + [f"加急{text}" for text in more] * copies,
        labels + ["财经"] * matches * copies,
        rules=rules,
    )
    (answer,) = model.classify(["加急足球比赛"])
    assert (answer["predicted"], answer["review"]) == ("财经", review)
    assert answer["confidence"] == pytest.approx((matches + 0.4) / (matches + 1))


def test_a_class_that_is_never_given_is_the_first_news():
    texts, labels = samples.separable(600)
    labels[::75] = ["紧急"] * 8
    training = fenlei.train(Dataset(texts, labels), "linear")
    assert Verdict.of(training).headline.startswith("The model never answers “紧急”")
    assert "catch='紧急=0.9'" in training.notes[0]
    assert training.learning_curve.more_labels_help == "for some classes"


def test_among_many_classes_a_text_that_fits_its_class_badly_is_flagged(tmp_path):
    words = [chr(0x4E00 + 2 * n) + chr(0x4E01 + 2 * n) for n in range(24 * 8)]
    topics = {f"c{n}": words[8 * n : 8 * n + 8] for n in range(24)}
    fenlei.Classifier("linear").fit(*samples.separable(1200, 0, topics)).save(tmp_path / "m.fenlei")
    model = fenlei.load(tmp_path / "m.fenlei")
    mixed = [
        "".join(words[8 * n : 8 * n + 7] + words[8 * n + 8 : 8 * n + 40 : 8]) for n in range(18)
    ]
    texts = samples.separable(240, 1, topics)[0] + mixed
    answers = model.classify(texts)
    assert answers == [{k: a[k] for k in answers[0]} for a in model.classify(texts, top=1)]
    assert np.mean([each["review"] for each in answers[:240]]) < 0.15
    judged = model.predictor.answer(mixed)
    assert (1 - judged.certainty > 2 * (1 - judged.confidence)).all()


def test_a_checked_month_does_not_make_the_next_model_flag_every_row():
    texts, labels = samples.noisy(215, wrong=0.05)
    data = Dataset(texts, labels, sampling_weights=[1] * 210 + [60] * 5)
    assert np.mean(flagged(fenlei.train(data, "linear", folds=2).classifier, texts)) < 0.5


def test_few_scored_rows_cannot_rule_out_that_more_labels_help():
    training = fenlei.train(Dataset(*samples.separable(400)), "linear", holdout=0.05)
    assert training.learning_curve.scores[-2:] == [1, 1]
    assert training.learning_curve.more_labels_help == "unclear"
