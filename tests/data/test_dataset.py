import numpy as np
import pandas as pd
import polars as pl
import pytest
import samples

import fenlei
from fenlei import Dataset, FenleiError

TEXTS, LABELS = samples.separable(60)


@pytest.mark.parametrize("column", [np.array, pl.Series, pd.Series, tuple, iter])
def test_any_column_trains_as_a_list_does(column):
    data = Dataset(column(TEXTS), column(LABELS), groups=column(list(range(60))))
    assert (data.texts, data.labels, type(data.labels[0])) == (TEXTS, LABELS, str)
    assert fenlei.train(data, "bayes").scores["accuracy"] == 1


@pytest.mark.parametrize("collection", [set, tuple, frozenset, np.array])
def test_any_collection_of_labels_is_multi_label(collection):
    texts, labels = samples.multilabel(90)
    data = Dataset(texts, list(map(collection, labels)))
    assert data.labels == labels
    assert fenlei.train(data, "linear").trials[0].profile.training_accuracy == 1


def test_a_missing_text_is_skipped_and_listed():
    data = Dataset([None, *TEXTS, float("nan")], [None, *LABELS, "x"])
    assert data.skipped == [(1, "blank text"), (62, "blank text")]
    assert (data.texts, data.rows[0]) == (TEXTS, 2)
    assert fenlei.train(data, "bayes").classifier.classes_.tolist() == sorted(samples.TOPICS)


@pytest.mark.parametrize("weights", [[1] * 59, [-1] * 60, ["a"] * 60, [float("nan")] * 60])
def test_bad_weights_are_refused(weights):
    with pytest.raises(FenleiError, match="weight"):
        Dataset(TEXTS, LABELS, weights=weights)


@pytest.mark.parametrize("model", ["auto", "linear", "bayes", "forest", "fasttext"])
def test_weights_count_in_fitting_and_in_the_score(model):
    texts, labels = samples.separable(150)
    swapped = [{"体育": "美食", "美食": "体育"}.get(label, label) for label in labels]
    data = Dataset(texts, labels[:50] + swapped[50:], weights=[50] * 50 + [1] * 100)
    training = fenlei.train(data, model, folds=3)
    assert training.classifier.score(*samples.separable(60, seed=3)) > 0.9
    assert training.scores["accuracy"] > 0.85


def test_a_row_of_no_weight_is_listed():
    training = fenlei.train(Dataset(TEXTS, LABELS, weights=range(60)), "knn")
    assert training.summary.data.skipped == [(1, "a weight of 0")]
