import numpy as np
import pytest
import samples
from scipy.special import expit, softmax

import fenlei
from fenlei.calibration.quantification import Quantifier
from fenlei.calibration.scaling import Sigmoids, Softmax
from fenlei.calibration.selective import Promise
from fenlei.data.targets import MultiLabel, SingleLabel
from fenlei.evaluation.outcomes import calibration_error


@pytest.fixture(scope="module")
def classifier():
    return fenlei.Classifier("linear").fit(*samples.noisy(1500, wrong=0.2))


def honest_answers(random, rows):
    confidence = random.beta(5, 0.6, rows)
    return confidence, random.random(rows) < confidence


def promise(confidence, correct, weights=None, groups=None):
    weights = np.ones(len(correct)) if weights is None else weights
    return Promise.fit(
        confidence, correct, weights, np.arange(len(correct)) if groups is None else groups
    )


def test_calibration_recovers_the_true_temperature():
    random = np.random.default_rng(0)
    scores = random.normal(size=(4000, 4)).astype(np.float32)
    targets = (softmax(3 * scores, axis=1).cumsum(axis=1) < random.random((4000, 1))).sum(axis=1)
    found = Softmax.fit(scores, SingleLabel([*range(4)], targets), np.ones(4000), "accuracy")
    assert found.slope == pytest.approx(3, rel=0.07)


def test_multi_label_calibration_recovers_the_true_line():
    random = np.random.default_rng(0)
    scores = random.normal(size=(3000, 6)).astype(np.float32)
    truth = MultiLabel([*range(6)], random.random(scores.shape) < expit(2 * scores - 3))
    found = Sigmoids.fit(scores, truth, np.ones(3000), "")
    assert (found.slope, found.offset) == pytest.approx((2, -3), rel=0.1)
    assert found.threshold < 0.5


def test_calibration_error_is_the_mean_gap_by_bin():
    confidence, correct = np.array([0.95] * 6 + [0.55] * 2), np.array([1, 1, 1, 0, 0, 0, 1, 1])
    assert calibration_error(confidence, correct) == pytest.approx(0.45)


def test_the_promise_is_kept_about_95_times_in_100():
    random = np.random.default_rng(0)
    population, _ = honest_answers(random, 200_000)
    delivered = []
    for _ in range(100):
        threshold = promise(*honest_answers(random, 1500)).threshold(0.95)
        delivered.append(population[population >= threshold].mean())
    assert np.mean(np.array(delivered) >= 0.95) >= 0.9
    assert np.mean(delivered) < 0.97


def test_a_plateau_just_under_the_target_is_seldom_promised():
    random = np.random.default_rng(0)
    draws = ((random.uniform(0.93, 0.97, 2000), random.random(2000) < 0.949) for _ in range(400))
    assert np.mean([promise(*draw).threshold(0.95) <= 1 for draw in draws]) <= 0.05


def test_a_promise_is_for_rows_as_they_are_weighted():
    confidence, correct = np.full(2000, 0.97), np.arange(2000) % 50 > 0
    assert promise(confidence, correct).most > 0.97
    assert promise(confidence, correct, np.where(correct, 1.0, 5)).most < 0.91


@pytest.mark.parametrize("target", [0.3, 0.8, 0.95])
def test_the_least_sure_rows_are_flagged_however_accurate_the_model(target):
    confidence = np.linspace(0.6, 1, 5000)
    assert promise(confidence, np.ones(5000, bool)).threshold(target) == pytest.approx(
        0.632, abs=0.002
    )
    assert promise(confidence / 20 + 0.95, np.ones(5000, bool)).threshold(target) == pytest.approx(
        0.95
    )


def test_copies_count_once_towards_a_promise():
    confidence, correct = np.tile(np.linspace(0.96, 1, 20), 50), np.ones(1000, bool)
    assert promise(confidence, correct).most >= 0.99
    assert promise(confidence, correct, groups=np.tile(np.arange(20), 50)).most == 0.86


def test_unflagged_rows_meet_the_target_and_confidence_is_calibrated(classifier):
    evaluation = fenlei.evaluate(classifier, fenlei.Dataset(*samples.noisy(3000, 9, 0.2)), 0.97)
    assert evaluation.scores["accuracy"] < 0.9
    assert evaluation.unflagged.accuracy >= 0.97
    assert evaluation.unflagged.share > 0.7
    assert evaluation.calibration_error < 0.05


def test_a_target_that_cannot_be_promised_flags_every_row(classifier):
    data = fenlei.Dataset(*samples.separable(30, 5))
    assert all(record["review"] for record in classifier.classify(data.texts, 0.9999))
    assert "cannot be promised" in str(fenlei.evaluate(classifier, data, 0.9999).notes)
    with pytest.raises(fenlei.FenleiError, match=r"such as 0\.97"):
        classifier.classify(data.texts, 97)


@pytest.mark.parametrize(
    "text", ["？！……", "12345", "The weather is fine", "明天北京多云转晴", "Привет"]
)
def test_text_that_the_model_knows_nothing_about_is_always_flagged(classifier, text):
    (record,) = classifier.classify([text], target_accuracy=0.1)
    assert (record["review"], record["reason"]) == (True, "unlike the training texts")


def test_under_fifty_different_texts_is_uncalibrated(classifier):
    texts, labels = samples.separable(45)
    training = fenlei.train(fenlei.Dataset(texts * 3, labels * 3), "linear")
    assert classifier.calibrated_
    assert not training.classifier.calibrated_
    assert "uncalibrated" in str(training.notes)


def test_multi_label_flags_a_row_with_no_label():
    texts, labels = samples.multilabel()
    blanks = samples.noisy(30, wrong=1)[0]
    classifier = fenlei.Classifier("linear").fit(texts + blanks, labels + [[]] * 30)
    none, both = classifier.classify([blanks[0], "足球比赛冠军球队教练火锅面条好吃"])
    assert (none["predicted"], none["review"]) == ([], True)
    assert (both["predicted"], both["review"]) == (["体育", "美食"], False)


def test_unflagged_multi_label_rows_have_no_wrong_label_as_often_as_promised():
    def rows(count, seed):
        texts, labels = samples.multilabel(count, seed)
        return [text[: 2 + at % 16] for at, text in enumerate(texts)], labels

    classifier = fenlei.Classifier("linear").fit(*rows(1500, 0))
    evaluation = fenlei.evaluate(classifier, fenlei.Dataset(*rows(2000, 1)), 0.97)
    assert evaluation.outcomes.given_correct.mean() < 0.95
    assert evaluation.unflagged.accuracy >= 0.97
    assert evaluation.unflagged.share > 0.5


def test_numbers_are_familiar_to_a_model_of_numbers():
    texts = [f"{n % 2 * 100 + n % 7} {n % 2 * 50 + n % 5} {n}" for n in range(80)]
    classifier = fenlei.Classifier("linear").fit(texts, ["a", "b"] * 40)
    assert classifier.classify(["103 52 91"])[0]["reason"] is None


def test_multi_label_confidence_is_the_chance_that_the_first_label_is_right():
    random = np.random.default_rng(0)
    scores = random.normal(size=(3000, 50)).astype(np.float32)
    rows, first = np.arange(3000), scores.argmax(axis=1)
    targets = random.random(scores.shape) < 0.005
    targets[rows, first] = random.random(3000) < 0.7
    probabilities = Sigmoids.fit(
        scores, MultiLabel([*range(50)], targets), np.ones(3000), "accuracy"
    ).probabilities(scores)
    assert (probabilities.argmax(axis=1) == first).all()
    assert calibration_error(probabilities.max(axis=1), targets[rows, first]) < 0.03


@pytest.mark.parametrize(("wrong_spot_checks", "is_promised"), [(0, True), (6, False)])
def test_a_few_heavy_spot_checks_undo_a_promise_only_if_they_are_wrong(
    wrong_spot_checks, is_promised
):
    stands_for = np.append(np.ones(200), np.full(12, 20.0))
    correct = np.append(np.arange(200) % 25 > 0, np.arange(12) >= wrong_spot_checks)
    given = np.full(212, 0.97), correct, stands_for, np.arange(212)
    assert Promise.fit(*given).threshold(0.9) > 1
    assert (Promise.fit(*given, stands_for).threshold(0.9) < 1) == is_promised


def test_a_small_class_may_be_among_the_unchecked_rows_though_no_held_out_row_was():
    truth = SingleLabel([0, 1], np.repeat([0, 1], [200, 4]))
    quantifier = Quantifier.fit(truth, truth, truth.values == 1, np.ones(204))
    counts, low, high = quantifier.counts(np.array([300.0, 0, 0, 0]), np.array([5.0, 19]))
    assert counts[1] == low[1] == 19
    assert 24 < high[1] < 40
