import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics

from fenlei.data.targets import MultiLabel, SingleLabel
from fenlei.evaluation.outcomes import Outcomes, tied_with_best

pairs = st.lists(st.tuples(st.integers(0, 4), st.integers(0, 4), st.floats(0.5, 9)), min_size=1)


def outcomes(truth, predicted, groups=None, weights=None):
    truth, predicted = np.array(truth), np.array(predicted)
    groups = np.arange(len(truth)) if groups is None else np.array(groups)
    best = predicted if predicted.ndim == 1 else predicted.argmax(axis=1)
    kind, rows = SingleLabel if truth.ndim == 1 else MultiLabel, np.arange(len(truth))
    truth, predicted = kind([*range(5)], truth), kind([*range(5)], predicted)
    weights = np.ones(len(rows)) if weights is None else weights
    return Outcomes(truth, predicted, best, groups, weights, *[rows] * 14)


@pytest.mark.filterwarnings("ignore::UserWarning")
@given(pairs)
def test_scores_equal_scikit_learns(rows):
    truth, predicted, weights = map(np.array, zip(*rows, strict=True))
    ours, given = outcomes(truth, predicted, weights=weights), {"sample_weight": weights}
    assert ours.scores() == pytest.approx(
        {
            "accuracy": metrics.accuracy_score(truth, predicted, **given),
            "macro_f1": metrics.f1_score(truth, predicted, average="macro", **given),
            "micro_f1": metrics.f1_score(truth, predicted, average="micro", **given),
        }
    )
    expected = metrics.precision_recall_fscore_support(truth, predicted, zero_division=0, **given)
    table = [(each.precision, each.recall, each.f1) for each in ours.per_class()]
    np.testing.assert_allclose(table, np.array(expected[:3]).T)


@given(st.integers(0, 1000))
def test_multi_label_scores_equal_scikit_learns(seed):
    truth, predicted = np.random.default_rng(seed).random((2, 40, 5)) < 0.4
    scores = outcomes(truth, predicted).scores()
    assert scores["accuracy"] == pytest.approx(metrics.accuracy_score(truth, predicted))
    for average in ("macro", "micro"):
        expected = metrics.f1_score(truth, predicted, average=average)
        assert scores[f"{average}_f1"] == pytest.approx(expected)
    assert scores["precision_at_1"] == pytest.approx(truth[range(40), predicted.argmax(1)].mean())


def test_precision_and_recall_are_not_swapped_and_macro_is_not_pooled():
    result = outcomes([0, 0, 0, 1], [0, 0, 0, 0])
    assert (result.per_class()[0].precision, result.per_class()[0].recall) == (0.75, 1)
    assert result.scores()["macro_f1"] == pytest.approx(3 / 7)


def test_copies_do_not_narrow_an_interval():
    truth, predicted = [0, 1] * 25, [0, 1] * 20 + [1, 0] * 5
    once = outcomes(truth, predicted).intervals()["accuracy"]
    grouped = outcomes(truth * 9, predicted * 9, list(range(50)) * 9)
    assert grouped.intervals()["accuracy"] == pytest.approx(once)
    assert outcomes(truth * 9, predicted * 9).intervals()["accuracy"][0] > once[0] + 0.05


def test_a_perfect_score_on_few_rows_has_a_wide_interval():
    assert outcomes([0, 1] * 6, [0, 1] * 6).intervals()["accuracy"][0] < 0.8


def test_intervals_cover_the_truth_about_95_times_in_100():
    random = np.random.default_rng(0)
    samples = (outcomes([0] * 80, (random.random(80) > 0.8) * 1) for _ in range(150))
    covered = [low <= 0.8 <= high for low, high in (s.intervals()["accuracy"] for s in samples)]
    assert 0.92 <= np.mean(covered) < 1


def test_a_paired_test_tells_a_steady_lead_from_a_tie():
    truth = [0] * 200
    worse, better, shifted = ([1] * 40 + [0] * 160, [1] * 30 + [0] * 170, [0] * 162 + [1] * 38)
    ranked = [outcomes(truth, predicted) for predicted in (better, shifted, worse)]
    assert tied_with_best(ranked, "accuracy") == [True, True, False]


def test_twenty_equally_good_trials_are_seldom_told_apart():
    random, parted = np.random.default_rng(0), []
    for _ in range(60):
        hardness = random.beta(0.3, 1.5, 150)
        trials = [outcomes([0] * 150, (random.random(150) < hardness) * 1) for _ in range(20)]
        trials.sort(key=lambda each: -each.scores()["accuracy"])
        parted.append(not all(tied_with_best(trials, "accuracy")))
    assert np.mean(parted) <= 0.1
