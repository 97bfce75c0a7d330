"""Each learner against scikit-learn's on the same matrix, and the settings that users expect."""

import numpy as np
import pytest
import samples
from scipy.special import softmax
from sklearn.naive_bayes import ComplementNB, MultinomialNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier

import fenlei
from fenlei.models import svm, tree_growing
from fenlei.models.blend import Blend, blend
from fenlei.models.registry import model_type
from fenlei.text.texts import Texts

DATA = samples.examples(*samples.noisy(200, wrong=0.3))
NEW = Texts(samples.noisy(60, seed=1, wrong=0.3)[0])


def fit(name, **settings):
    kind = model_type(name)
    model = kind(kind.settings_type.parse(settings, name))
    model.fit(DATA, 0)
    featuriser, matrix = model.feature_set(DATA).fit_matrix(DATA)
    return model, matrix, featuriser.matrix(NEW)


def test_the_svm_solver_finds_liblinears_optimum_over_several_blocks_of_classes(monkeypatch):
    monkeypatch.setattr(svm, "_TOLERANCE", 1e-5)
    data = samples.examples(samples.unrelated(200), [row % 20 for row in range(200)])
    kind = model_type("linear")
    _, matrix = kind(kind.settings_type()).feature_set(data).fit_matrix(data)
    weights, bias = svm.fit_svm(matrix, data.targets, data.weights, np.ones(20), 0)
    peer = LinearSVC(intercept_scaling=0.5, tol=1e-8).fit(matrix, data.targets.values)
    np.testing.assert_allclose(matrix @ weights + bias, peer.decision_function(matrix), atol=0.01)


@pytest.mark.parametrize(
    ("variant", "peer"), [("multinomial", MultinomialNB), ("complement", ComplementNB)]
)
def test_bayes_equals_scikit_learn(variant, peer):
    model, matrix, new = fit("bayes", variant=variant, smoothing=1, weighting="counts")
    expected = peer().fit(matrix, DATA.targets.values).predict_proba(new)
    np.testing.assert_allclose(softmax(model.scores(NEW), axis=1), expected, atol=0.02)


def test_knn_equals_scikit_learn():
    model, matrix, new = fit("knn", k=3, vote="plain")
    votes = (
        KNeighborsClassifier(3, metric="cosine").fit(matrix, DATA.targets.values).predict_proba(new)
    )
    np.testing.assert_allclose(np.exp(model.scores(NEW)) - 0.01, votes, atol=0.01)


@pytest.mark.parametrize("dense_cells", [0, 10**9])
def test_a_stored_tree_answers_as_scikit_learns_does(dense_cells, monkeypatch):
    monkeypatch.setattr(tree_growing, "_MOST_DENSE_CELLS", dense_cells)
    model, matrix, new = fit("tree", depth=6, leaf=2, split_features=0.1, weighting="tfidf")
    seed = int(np.random.default_rng(0).integers(2**31, size=1)[0])
    peer = DecisionTreeClassifier(
        max_depth=6, min_samples_leaf=2, max_features=0.1, random_state=seed
    ).fit(matrix.toarray() if dense_cells else matrix, DATA.targets.values)
    np.testing.assert_allclose(np.exp(model.scores(NEW)) - 0.01, peer.predict_proba(new), atol=1e-5)


@pytest.mark.parametrize("settings", [{}, {"depth": 4, "leaf": 3}, {"split_features": 0.002}])
def test_a_forest_of_binary_features_is_the_one_that_scikit_learn_grows(monkeypatch, settings):
    ours = fit("forest", trees=10, **settings)[0].nodes
    monkeypatch.setattr(tree_growing, "_MOST_ROWS_AS_BITS", 0)
    for own, theirs in zip(ours, fit("forest", trees=10, **settings)[0].nodes, strict=True):
        np.testing.assert_array_equal(own, theirs)


def test_the_l1_solver_finds_what_liblinear_does():
    model, matrix, new = fit("linear", penalty="l1", strength=2)
    for target, member in enumerate(DATA.targets.members().T):
        peer = LinearSVC(penalty="l1", C=1, tol=1e-2, random_state=0).fit(matrix, member)
        np.testing.assert_allclose(
            model.scores(NEW)[:, target] / 4, peer.decision_function(new), atol=0.03
        )


def test_linear_members_fold_into_one_model_with_the_same_scores():
    members = [fit("linear")[0], fit("linear", emphasis="contrast")[0]]
    shares, bias = [0.7, 0.3], np.array([0.1, 0, -0.2])
    folded = blend(members, shares, bias)
    assert not isinstance(folded, Blend)
    np.testing.assert_allclose(
        folded.scores(NEW), Blend(members, np.array(shares), bias).scores(NEW), atol=0.03
    )


def test_l1_leaves_most_weights_at_zero():
    assert (fit("linear", penalty="l1")[0].weights.levels == 0).mean() > 0.8


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("linear", {"loss": "logistic"}),
        ("linear", {"loss": "logistic", "penalty": "l1", "class_weights": "balanced"}),
        ("linear", {"tokens": "both", "weighting": "counts", "emphasis": "specific", "lead": 6}),
        ("linear", {"tokens": "word", "stopwords": "builtin", "dictionary": ["足球比赛"]}),
        ("linear", {"pca": 8}),
        ("knn", {"pca": 8}),
        ("forest", {"pca": 8, "trees": 20, "depth": 5}),
        ("fasttext", {"loss": "hs", "dim": 10}),
        ("fasttext", {"loss": "ova", "tokens": "word", "subwords": "2-3", "buckets": 500}),
        ("fasttext", {"lr": 100}),
    ],
)
def test_settings_learn_and_survive_saving(name, settings, tmp_path):
    classifier = fenlei.Classifier(name, settings).fit(*samples.separable(120))
    classifier.save(tmp_path / "m.fenlei")
    texts, labels = samples.separable(60, seed=1)
    loaded = fenlei.load(tmp_path / "m.fenlei")
    assert loaded.score(texts, labels) >= 0.85
    np.testing.assert_array_equal(loaded.predict_proba(texts), classifier.predict_proba(texts))


@pytest.mark.parametrize(
    ("name", "settings", "message"),
    [
        ("lineer", {}, "Did you mean 'linear'"),
        ("linear", {"strenght": 1}, "Did you mean 'strength'"),
        ("linear", {"strength": "nan"}, "strength takes a number"),
        ("linear", {"ngrams": "3-1"}, "ngrams takes a range"),
        ("knn", {"k": 2.5}, "k takes a whole number"),
        ("auto", {"tokens": "letters"}, "char | word | both"),
        ("linear", {"stopwords": "absent.txt"}, "absent.txt"),
        ("linear", {"min_df": 10_000}, "min_df"),
    ],
)
def test_a_bad_setting_is_named_with_its_choices(name, settings, message):
    with pytest.raises(fenlei.FenleiError, match=message):
        fenlei.Classifier(name, settings).fit(*samples.separable(30))


def test_word_lists_are_read_in_any_encoding_and_travel_in_the_model(tmp_path):
    stop_list = tmp_path / "stop.txt"
    stop_list.write_bytes("\r\n".join(samples.FILLER * 3).encode("gbk"))
    fenlei.Classifier("linear", {"stopwords": stop_list}).fit(*samples.separable()).save(
        tmp_path / "m"
    )
    stop_list.unlink()
    plain, padded = fenlei.load(tmp_path / "m").predict_proba(["足球", "今天我们听说足球"])
    np.testing.assert_array_equal(plain, padded)
    assert b"stop.txt" not in (tmp_path / "m").read_bytes()


def test_one_vs_all_learns_hundreds_of_labels():
    random = np.random.default_rng(0)
    labels = [random.choice(400, 2, replace=False).tolist() for _ in range(2200)]
    noise = samples.unrelated(2200)
    texts = [
        f"{chr(0x5000 + a)} {chr(0x5000 + b)}{t[:6]}"
        for (a, b), t in zip(labels, noise, strict=True)
    ]
    settings = {"calibrate": False, "weighting": "binary", "epochs": 15}
    classifier = fenlei.Classifier("fasttext", settings).fit(texts[200:], labels[200:])
    assert (
        fenlei.evaluate(classifier, fenlei.Dataset(texts[:200], labels[:200])).scores[
            "precision_at_1"
        ]
        > 0.8
    )
