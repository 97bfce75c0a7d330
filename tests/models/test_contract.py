"""What every registered model must do."""

import pickle
from functools import cache

import numpy as np
import pytest
import samples

import fenlei
from fenlei.features.vocabulary import shards
from fenlei.inference.model_file import to_bytes
from fenlei.models.registry import AUTO, MODELS

NAMES = [AUTO, *MODELS]
ODD_TEXTS = ["", "   ", "？！", "a", "unseen words", "\ud800", "足球" * 3000]
every_model = pytest.mark.parametrize("name", NAMES)


@pytest.fixture(scope="session")
def new(tmp_path_factory):
    @cache
    def encoder():
        from tiny_encoder import build_tiny_encoder

        return str(build_tiny_encoder(tmp_path_factory.mktemp("encoder")))

    def classifier(name):
        entry = MODELS.get(name)
        if entry and not entry.installed:
            pytest.skip("needs the neural extra")
        settings = {"encoder": encoder()} if entry and entry.downloads else {}
        return fenlei.Classifier(name, settings | QUICK.get(name, {}))

    return classifier


QUICK = {"bert": {"lr": 0.003, "epochs": 12}, "forest": {"trees": 30}}
QUICK |= {name: {"dim": 32, "hidden": 16} for name in ("textrnn", "textrcnn")}
QUICK |= {name: {"dim": 32, "filters": 16} for name in ("textcnn", "dpcnn")}


@pytest.fixture(scope="session")
def fitted(new):
    return cache(lambda name: new(name).fit(*samples.separable(150)))


@every_model
def test_learns_a_separable_set(fitted, name):
    assert fitted(name).score(*samples.separable(90, seed=1)) >= 0.85


@pytest.mark.parametrize("name", [name for name in NAMES if name != AUTO])
def test_of_two_labels_for_one_text_the_weightier_wins(new, name):
    (texts, labels), swap = samples.separable(60), {"体育": "美食", "美食": "财经", "财经": "体育"}
    both = labels + [swap[label] for label in labels]
    for weights, wanted in (([9, 1], both[:60]), ([1, 9], both[60:])):
        classifier = new(name).set_params(settings__calibrate=False)
        classifier.fit(texts * 2, both, sample_weight=np.repeat(weights, 60))
        assert classifier.score(texts, wanted) > 0.8


@every_model
def test_probabilities_sum_to_one_and_the_label_is_the_likeliest(fitted, name):
    classifier, texts = fitted(name), samples.noisy(30, 2, wrong=0.5)[0] + ODD_TEXTS
    probabilities = classifier.predict_proba(texts)
    assert probabilities.shape == (len(texts), 3)
    assert ((probabilities >= 0) & (probabilities <= 1)).all()
    np.testing.assert_allclose(probabilities.sum(axis=1), 1, atol=1e-6)
    likeliest = classifier.classes_[probabilities.argmax(axis=1)]
    expected = [
        label if text.strip() else None for text, label in zip(texts, likeliest, strict=True)
    ]
    assert list(classifier.predict(texts)) == list(likeliest)
    assert [record["predicted"] for record in classifier.classify(texts)] == expected
    assert classifier.predict_proba([]).shape == (0, 3)


@every_model
def test_saves_and_reloads_to_the_same_answers(fitted, name, tmp_path):
    classifier, texts = fitted(name), samples.noisy(20, 3, wrong=0.5)[0] + ODD_TEXTS
    classifier.save(tmp_path / "m.fenlei")
    for copy in (fenlei.load(tmp_path / "m.fenlei"), pickle.loads(pickle.dumps(classifier))):
        assert copy.classify(texts, top=3) == classifier.classify(texts, top=3)


@every_model
def test_an_answer_does_not_depend_on_its_batch(fitted, name):
    classifier, texts = fitted(name), samples.noisy(20, 4, wrong=0.5)[0] + ODD_TEXTS
    alone = np.concatenate([classifier.predict_proba([text]) for text in texts])
    np.testing.assert_allclose(classifier.predict_proba(texts), alone, atol=1e-3)


@every_model
def test_row_order_does_not_matter_and_runs_repeat(new, fitted, name):
    texts, labels = samples.separable(150)
    again = new(name).fit(texts[::-1], labels[::-1])
    probe = samples.unrelated(10)
    np.testing.assert_array_equal(again.predict_proba(probe), fitted(name).predict_proba(probe))


@pytest.mark.parametrize("name", [n for n in NAMES if n == AUTO or not MODELS[n].extra])
def test_any_thread_count_gives_the_same_file(new, name, tmp_path):
    for threads in (1, 3):
        fenlei.set_threads(threads)
        new(name).fit(*samples.noisy(120)).save(tmp_path / f"{threads}.fenlei")
    assert (tmp_path / "1.fenlei").read_bytes() == (tmp_path / "3.fenlei").read_bytes()


@every_model
def test_twelve_rows_and_a_class_of_one_train(new, name):
    texts, labels = samples.separable(11)
    classifier = new(name).fit([*texts, "今天下雨"], [*labels, "天气"])
    assert set(classifier.classes_) == {*samples.TOPICS, "天气"}
    assert np.isfinite(classifier.predict_proba(texts)).all()


@every_model
def test_does_multi_label_or_names_the_models_that_can(new, name):
    if name != AUTO and not MODELS[name].multilabel:
        with pytest.raises(fenlei.FenleiError, match="auto, cascade, linear, fasttext"):
            new(name).fit(*samples.multilabel())
        return
    classifier = new(name).fit(*samples.multilabel(240))
    texts, labels = samples.multilabel(60, seed=1)
    firsts = [predicted[:1] for predicted in classifier.predict(texts)]
    assert (
        np.mean(
            [first != [] and first[0] in row for first, row in zip(firsts, labels, strict=True)]
        )
        > 0.8
    )
    assert classifier.predict_proba(texts).shape == (60, 3)


@pytest.mark.parametrize("name", [AUTO, "linear"])
def test_several_shards_and_blocks_of_classes_give_the_same_file_at_any_thread_count(name):
    random = np.random.default_rng(0)
    labels = np.arange(9000) % 35
    points = 0x4E00 + random.integers(60, size=(9000, 125)) + 3 * labels[:, None]
    texts = ["".join(map(chr, row)) for row in points.tolist()]
    assert len(shards(np.full(9000, 125))) > 2
    files = []
    for threads in (1, 3):
        fenlei.set_threads(threads)
        classifier = fenlei.Classifier(name, {"tokens": "char", "ngrams": 1}).fit(texts, labels)
        files.append(to_bytes(classifier.state()))
    assert files[0] == files[1]
