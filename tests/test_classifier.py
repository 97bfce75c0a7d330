import multiprocessing
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import made_up
import numpy as np
import pandas as pd
import polars as pl
import pytest
import samples
from scipy.sparse import csr_array
from sklearn.base import clone, is_classifier
from sklearn.model_selection import GridSearchCV, cross_val_predict, cross_val_score

import fenlei
from fenlei.runtime.progress import shown_by
from fenlei.search import folds

TEXTS, LABELS = samples.separable()
MANY = samples.unrelated(12_000)


@pytest.fixture(scope="module")
def classifier():
    return fenlei.Classifier("linear").fit(TEXTS, LABELS)


def python(code, **environment):
    command = [sys.executable, "-c", code]
    return subprocess.run(
        command, env=os.environ | environment, capture_output=True, check=True
    ).stdout.decode()


@pytest.mark.parametrize("wrap", [tuple, np.array, pd.Series, pl.Series, pd.DataFrame, iter])
def test_any_column_of_texts_gives_the_same_model(classifier, wrap):
    again = fenlei.Classifier("linear").fit(wrap(TEXTS), wrap(LABELS))
    np.testing.assert_array_equal(again.predict_proba(wrap(TEXTS)), classifier.predict_proba(TEXTS))


@pytest.mark.parametrize(
    "names", [[10, 2, 7], ["007", "NA", "None"], [True, False, False], [1, "1", 2.5]]
)
def test_labels_come_back_as_they_went_in(names, tmp_path):
    labels = [names[list(samples.TOPICS).index(label)] for label in LABELS]
    fenlei.Classifier("linear").fit(TEXTS, labels).save(tmp_path / "m")
    predicted = fenlei.load(tmp_path / "m").predict(TEXTS).tolist()
    assert list(map(repr, predicted)) == list(map(repr, labels))


def test_an_empty_or_missing_text_keeps_its_place_with_no_label(classifier):
    records = classifier.classify(["", None, float("nan"), " \n", pd.NA, TEXTS[0]])
    assert [(r["predicted"], r["review"]) for r in records] == [(None, True)] * 5 + [
        ("体育", False)
    ]


@pytest.mark.parametrize(
    ("texts", "labels", "message"),
    [
        (TEXTS, LABELS[1:], "90 texts but 89 labels"),
        (TEXTS, ["a"] * 90, "only one class"),
        ([], [], "no row"),
        (TEXTS, [None, *LABELS[1:]], "None cannot be a label"),
        (TEXTS, [float("nan"), *LABELS[1:]], "nan cannot be a label"),
        ("one text", LABELS, "as a list"),
        ([text.encode() for text in TEXTS], LABELS, "not bytes"),
    ],
)
def test_bad_input_is_explained(texts, labels, message):
    with pytest.raises(fenlei.FenleiError, match=message):
        fenlei.Classifier("linear").fit(texts, labels)


def test_predicting_before_fitting_is_explained():
    with pytest.raises(fenlei.FenleiError, match="not fitted"):
        fenlei.Classifier().predict(TEXTS)


def test_works_inside_scikit_learns_tools(classifier):
    assert is_classifier(classifier)
    assert clone(classifier).get_params() == classifier.get_params()
    assert cross_val_score(classifier, TEXTS, LABELS, cv=3, scoring="f1_macro").min() > 0.9
    assert cross_val_predict(classifier, TEXTS, LABELS, cv=3, method="predict_proba").shape == (
        90,
        3,
    )
    grid = {"model": ["linear", "bayes"], "settings__max_features": [2, 500]}
    search = GridSearchCV(fenlei.Classifier(), grid, cv=3, scoring="neg_log_loss").fit(
        TEXTS, LABELS
    )
    assert search.best_params_["settings__max_features"] == 500
    assert list(search.predict(TEXTS)) == LABELS


def test_one_model_serves_many_threads(classifier):
    expected = classifier.predict_proba(MANY)
    with ThreadPoolExecutor(6) as pool:
        for answer in pool.map(classifier.predict_proba, [MANY] * 12):
            np.testing.assert_array_equal(answer, expected)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="no fork here")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_model_works_after_a_fork(classifier):
    fenlei.set_threads(2)
    expected = list(classifier.predict(MANY))
    child = multiprocessing.get_context("fork").Process(
        target=lambda: os._exit(list(classifier.predict(MANY)) != expected), daemon=True
    )
    child.start()
    child.join(120)
    assert child.exitcode == 0


def test_importing_is_light():
    loaded = python("import sys, fenlei; print(*sys.modules)").split()
    assert not {"numpy", "numba", "polars"} & set(loaded)


def test_predicting_imports_neither_torch_nor_scikit_learn():
    golden = samples.ROOT / "tests" / "inference" / "golden"
    code = f"""if True:
        import pathlib, sys, fenlei
        for name in ("linear", "bayes", "knn", "forest", "fasttext", "blend"):
            fenlei.load(pathlib.Path({str(golden)!r}, f"v1-{{name}}.fenlei")).classify(["a"])
        print(*sys.modules)"""
    assert not {"torch", "sklearn"} & set(python(code).split())


def test_kernels_run_with_no_writable_cache():
    code = "from fenlei.text.codes import encode; print(encode(['A  B']).texts()[0])"
    # The only place left for Numba's cache is one that a plain process does not have.
    assert python(code, NUMBA_CACHE_LOCATOR_CLASSES="IPythonCacheLocator").strip() == "a b"


@pytest.mark.parametrize("model", ["auto", "linear", "fasttext"])
def test_a_size_limit_keeps_the_features_that_tell_the_classes_apart(model, tmp_path):
    texts, labels = made_up.rows(1500)
    noise = samples.unrelated(1500)
    classifier = fenlei.Classifier(model, max_size=0.04).fit(map(str.__add__, texts, noise), labels)
    classifier.save(tmp_path / "m")
    assert 25_000 < (tmp_path / "m").stat().st_size <= 40_000
    assert (
        classifier.settings_["useful_features"] and classifier.score(*made_up.rows(200, 1)) > 0.95
    )


def test_a_size_that_cannot_be_met_is_refused():
    with pytest.raises(fenlei.FenleiError, match=r"cannot bring it within 0\.001 MB"):
        fenlei.Classifier("linear", max_size=0.001).fit(*samples.separable())


def test_progress_adds_up_to_the_whole_of_training():
    shown = []

    @contextmanager
    def display(description, total):
        shown.append((total, amounts := []))
        yield amounts.append

    with shown_by(display):
        fenlei.train(fenlei.Dataset(*samples.separable(60)), folds=2)
    total, amounts = shown[0]
    assert sum(amounts) == pytest.approx(total)
    assert min(amounts) >= -1e-9 and max(amounts) < total / 10


def test_a_blank_text_gets_the_commonest_class_so_that_scikit_learn_can_score_it():
    texts, labels = samples.separable(61)
    texts[4] = ""
    search = GridSearchCV(
        fenlei.Classifier("linear"), {"settings__strength": [1]}, scoring="f1_macro"
    )
    assert search.fit(pd.DataFrame({"text": texts}), labels).best_score_ > 0.9
    assert search.predict([" "]).tolist() == ["体育"]
    assert search.best_estimator_.classify([" "])[0]["predicted"] is None


@pytest.mark.parametrize("form", [np.array, csr_array, pd.DataFrame, np.ndarray.tolist])
def test_indicator_matrices_go_in_and_come_out(form, tmp_path):
    texts, labels = samples.multilabel()
    matrix = np.array([[c in row for c in ("财经", "none", "体育", "美食")] for row in labels], int)
    matrix[0] = 0
    classifier = fenlei.Classifier("linear").fit(texts, form(matrix))
    classifier.save(tmp_path / "m")
    given = fenlei.load(tmp_path / "m").predict(texts)
    assert given.shape == classifier.predict_proba(texts).shape == matrix.shape
    assert (given == matrix).mean() > 0.98 and classifier.score(texts, form(matrix)) > 0.95
    for scoring in ("f1_micro", None):
        assert cross_val_score(classifier, texts, matrix, scoring=scoring, cv=2).min() > 0.8


def test_held_out_scores_stay_bounded_with_many_classes(monkeypatch):
    monkeypatch.setattr(folds, "_MOST_SCORES", 600)
    monkeypatch.setattr(folds, "_ENOUGH_HELD_OUT", 1)
    for classes, scored in ((3, [60] * 3), (75, [8])):
        data = samples.examples(samples.unrelated(300), [row % classes for row in range(300)])
        assert [len(rows) for _, rows in folds.Folds.of(data, 1000, 0, "accuracy").splits] == scored


def test_score_takes_a_class_spelt_as_a_file_gives_it():
    texts, labels = samples.separable(40)
    numbers = np.unique(labels, return_inverse=True)[1].tolist()
    fitted = fenlei.Classifier("bayes").fit(texts, numbers)
    assert fitted.score(texts, list(map(str, numbers))) == fitted.score(texts, numbers) > 0.9
    with pytest.raises(fenlei.FenleiError, match="40 texts but 5 labels"):
        fitted.score(texts, numbers[:5])


def test_a_limit_on_size_keeps_the_score_patterns_if_they_are_small():
    topics = {f"c{n}": [chr(0x4E00 + 8 * n + at) * 2 for at in range(8)] for n in range(20)}
    fitted = fenlei.Classifier("linear", max_size=1).fit(*samples.separable(400, 0, topics))
    assert fitted.predictor.decisions.profiles


@pytest.mark.parametrize(
    ("slip", "fix"),
    [
        (lambda: fenlei.train(["a", "b"], ["x", "y"]), r"Dataset\(texts, labels\)"),
        (lambda: fenlei.audit(samples.TICKETS, label="类别"), r"read\(path, label="),
        (lambda: fenlei.train(samples.TICKETS, max_sise=1), "Did you mean 'max_size'"),
        (lambda: fenlei.Classifier().fit(None, LABELS), "not as NoneType"),
    ],
)
def test_a_slip_in_a_call_is_told_its_fix(slip, fix):
    with pytest.raises(fenlei.FenleiError, match=fix):
        slip()
