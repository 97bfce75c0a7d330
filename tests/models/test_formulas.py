"""The blend's gradient and the emphasis formulas, against their definitions."""

import numpy as np
import pytest
import samples
from scipy.optimize import approx_fprime
from scipy.sparse import csr_array
from scipy.stats import entropy

from fenlei.models import svm
from fenlei.search import auto

DATA = samples.examples(*samples.separable(40))
MEMBERS = DATA.targets.members()
RANDOM = np.random.default_rng(0)
DENSE = RANDOM.random((40, 12)) * (RANDOM.random((40, 12)) < 0.3)
PRESENT = (DENSE > 0).astype(float)


def gains(kind):
    return kind(csr_array(DENSE.astype(np.float32)), DATA)


def unit_mean(values):
    return values / np.average(values, weights=(DENSE**2).sum(axis=0))


def test_common_is_the_inverse_of_idf():
    idf = 1 + np.log(41 / (1 + PRESENT.sum(axis=0)))
    np.testing.assert_allclose(gains(svm.common), unit_mean(1 / idf), rtol=1e-5)


def test_specific_is_the_smoothed_divergence_from_the_class_prior():
    prior = MEMBERS.mean(axis=0)
    divergence = entropy(PRESENT.T @ MEMBERS + 2 * prior, prior, axis=1)
    expected = unit_mean(unit_mean(divergence) + 0.1)
    np.testing.assert_allclose(gains(svm.specific), expected, rtol=1e-4)


def test_contrast_is_half_the_naive_bayes_log_ratio():
    inside, outside = PRESENT.T @ MEMBERS + 1, PRESENT.T @ ~MEMBERS + 1
    ratio = np.log(inside / inside.sum(axis=0)) - np.log(outside / outside.sum(axis=0))
    np.testing.assert_allclose(gains(svm.contrast)(slice(None)), np.abs(ratio) / 2, atol=1e-5)


@pytest.mark.parametrize("classes", [3, 25])
def test_the_blends_gradient_is_that_of_its_loss(classes, monkeypatch):
    objectives, minimize = [], auto.minimize
    monkeypatch.setattr(
        auto, "minimize", lambda f, *a, **k: (objectives.append(f), minimize(f, *a, **k))[1]
    )
    random = np.random.default_rng(classes)
    truth = random.integers(classes, size=60)[:, None] == np.arange(classes)
    scores = [(truth + random.normal(size=truth.shape)).astype(np.float32) for _ in range(3)]
    auto.Evidence(scores, np.array([1, 2, 0.5]), truth, random.random(60)).mix(range(3))
    point = np.append(random.random(3) + 0.5, random.normal(0, 0.3, classes))
    slopes = [approx_fprime(point, lambda at: objectives[0](at)[0], step) for step in (0.01, -0.01)]
    np.testing.assert_allclose(objectives[0](point)[1], np.mean(slopes, axis=0), atol=1e-4)
