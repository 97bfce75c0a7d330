"""Answering pauses Python's cycle collector, and must leave it as it was."""

import gc

import pytest
import samples

import fenlei


@pytest.mark.parametrize("is_on", [True, False])
def test_the_collector_is_left_as_it_was(is_on):
    classifier = fenlei.Classifier("bayes").fit(*samples.separable(30))
    (gc.enable if is_on else gc.disable)()
    try:
        assert len(classifier.classify(["足球"], top=2)[0]["top"]) == 2
        assert gc.isenabled() == is_on
        with pytest.raises(fenlei.FenleiError):
            classifier.classify(["足球"], top=2, target_accuracy=7)
        assert gc.isenabled() == is_on
    finally:
        gc.enable()
