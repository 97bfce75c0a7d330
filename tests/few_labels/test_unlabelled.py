"""Learning from texts that have no label, and keeping the scores clear of them."""

import json
import random

import made_up
import numpy as np
import polars as pl
import pytest
import samples
from hypothesis import given
from hypothesis import strategies as st

import fenlei
from fenlei import Dataset, FenleiError
from fenlei.data.examples import Examples
from fenlei.inference.model_file import to_bytes
from fenlei.models.blend import narrowed
from fenlei.models.linear import PARTS, part_numbers
from fenlei.models.self_training import balanced, class_shares
from fenlei.text.normalise import normalise
from fenlei.text.texts import Texts

FEW, POOL, TEST = made_up.rows(18), made_up.rows(600, 1)[0], made_up.rows(300, 2)


def write(path, texts, labels=None):
    columns = {"text": texts} | ({} if labels is None else {"label": labels})
    pl.DataFrame(columns).write_csv(path)
    return path


def test_an_unlabelled_file_keeps_its_groups_in_python(tmp_path):
    texts, labels = made_up.rows(60)
    others = made_up.rows(400, seed=1)[0]
    patients = [f"P{at % 30}" for at in range(200)] + [f"Q{at}" for at in range(200)]
    pl.DataFrame({"text": others, "who": patients}).write_csv(tmp_path / "more.csv")
    frame = pl.DataFrame({"text": texts, "label": labels, "who": patients[:60]})
    training = fenlei.train(
        fenlei.read(frame, group="who"), unlabelled=tmp_path / "more.csv", folds=2
    )
    assert set(Examples.of(training.summary.data).pool.texts.raw) == set(others[200:])


def test_unlabelled_texts_teach_words_that_no_label_showed():
    with_pool = fenlei.Classifier().fit(*FEW, unlabelled=POOL).score(*TEST)
    assert fenlei.Classifier().fit(*FEW).score(*TEST) < 0.7 < 0.95 < with_pool


def test_texts_of_something_else_do_no_harm():
    rows = made_up.rows(150)
    with_pool = fenlei.Classifier().fit(*rows, unlabelled=samples.unrelated(300)).score(*TEST)
    assert with_pool >= fenlei.Classifier().fit(*rows).score(*TEST) - 0.01


def test_the_model_is_the_same_in_any_order_and_on_any_threads():
    def file(threads, pool):
        fenlei.set_threads(threads)
        return to_bytes(fenlei.Classifier().fit(*FEW, unlabelled=pool).state())

    assert file(1, POOL) == file(3, POOL[::-1] + POOL[:50])


TEXTS = st.lists(st.text("甲乙Aa ", max_size=4), max_size=12)


@given(TEXTS, TEXTS, TEXTS)
def test_the_pool_has_no_copy_of_itself_or_of_a_scored_row(labelled, tested, unlabelled):
    data = Dataset(["丙", *labelled], [0] * (len(labelled) + 1), unlabelled=unlabelled)
    pool = Examples.of(data, Dataset(tested, None)).pool.texts.normalised()
    assert len(set(pool)) == len(pool)
    assert set(pool) <= set(map(normalise, unlabelled)) - {"", *map(normalise, labelled + tested)}


def test_near_copies_and_groups_of_scored_rows_stay_out():
    unlabelled = [f"{text}！" for text in FEW[0]] + POOL[:4]
    data = Dataset(*FEW, groups=range(18), unlabelled=unlabelled)
    data.unlabelled_groups = [None] * 18 + [3, 3, 99, None]
    assert set(Examples.of(data).pool.texts.raw) == set(POOL[2:4])


def test_blank_rows_of_a_labelled_patient_stay_out():
    patients = [f"p{number}" for number in (*range(18), 3, 99)]
    frame = pl.DataFrame({"text": FEW[0] + POOL[:2], "label": FEW[1] + [None] * 2, "who": patients})
    assert Examples.of(fenlei.read(frame, group="who")).pool.texts.raw == POOL[1:2]


def test_a_word_of_one_unlabelled_text_is_not_kept():
    secret = "龘靐齉爩"
    pool = [*POOL, POOL[0][:2] + secret, POOL[0][:2] + secret + "。"]
    classifier = fenlei.Classifier().fit(*FEW, unlabelled=pool)
    np.testing.assert_array_equal(*classifier.predict_proba([secret, "鱻麤龗灪"]))


@pytest.fixture(scope="module")
def vague():
    """Texts that are mostly rare words, so that a model can know each one by heart."""
    rng, rare = random.Random(0), [chr(0x6000 + 2 * n) + chr(0x6001 + 2 * n) for n in range(1500)]
    texts, labels = made_up.rows(2100)
    texts = [text[:4] + "".join(rng.sample(rare, 6)) for text in texts]
    classifier = fenlei.Classifier().fit(texts[:100], labels[:100], unlabelled=texts[100:1100])
    return classifier, texts[100:1100], texts[1100:]


def test_it_is_no_surer_of_the_texts_that_it_learnt_from_than_of_new_ones(vague):
    classifier, *texts = vague
    assert "3 linear maps" in " ".join(classifier.describe()["layers"])
    learnt, new = (classifier.predict_proba(each).max(axis=1).mean() for each in texts)
    assert learnt == pytest.approx(new, abs=0.06)  # One part for all texts makes it 0.25.


def test_an_explanation_comes_from_the_part_that_answered(vague):
    classifier, texts, _ = vague
    predictor, texts = classifier.predictor, Texts(texts[:30])
    by_part = np.stack([narrowed(predictor.model, n).scores(texts) for n in range(PARTS)], axis=1)
    own = by_part[np.arange(len(texts)), part_numbers(texts)]
    np.testing.assert_allclose(own, predictor.model.scores(texts), atol=1e-4)
    alone = [classifier.explain([text])[0] for text in texts.raw]
    assert classifier.explain(texts.raw) == alone
    assert all(alone)
    assert classifier.explain([]) == []


def test_random_labels_score_no_better_than_chance():
    texts, labels = made_up.rows(120)
    random.Random(0).shuffle(labels)
    training = fenlei.train(Dataset(texts, labels), unlabelled=POOL + texts, folds=3)
    assert training.scores["accuracy"] < 0.45
    assert len(training.evaluation.outcomes) == training.classifier.describe()["rows"] == 120


@given(st.integers(0, 1000), st.integers(2, 6))
def test_balanced_guesses_have_the_shares_and_follow_from_the_bias(seed, classes):
    rng = np.random.default_rng(seed)
    logits = (rng.normal(size=(200, classes)) + 2 * rng.normal(size=classes)).astype(np.float32)
    shares = rng.dirichlet(np.full(classes, 3)).astype(np.float32)
    guesses, bias = balanced(logits, shares)
    np.testing.assert_allclose(guesses.mean(axis=0), shares, atol=0.01)
    odds = np.exp(logits + bias)
    np.testing.assert_allclose(guesses, odds / odds.sum(axis=1, keepdims=True), atol=1e-4)


def test_shares_follow_the_labels_unless_those_were_drawn_evenly():
    uneven = samples.examples(*made_up.rows(100, shares=(8, 1, 1)))
    assert class_shares(uneven, np.arange(300) % 3) == pytest.approx([0.8, 0.1, 0.1], abs=0.01)
    guesses = np.repeat([0, 1, 2], [240, 30, 30])
    assert class_shares(samples.examples(*FEW), guesses) == pytest.approx([0.8, 0.1, 0.1], abs=0.03)


def test_train_uses_blank_labels_and_further_files_and_says_so(cli, tmp_path):
    write(tmp_path / "some.csv", FEW[0] + POOL[:200], FEW[1] + [None] * 200)
    write(tmp_path / "more.csv", POOL[200:] + TEST[0])
    write(tmp_path / "test.csv", *TEST)
    ran = cli("train", "some.csv", "--unlabelled", "more.csv", "--test", "test.csv", "--json")
    assert "learnt from 600 unlabelled texts" in ran.err
    assert "--set vectors=auto" in ran.err
    assert (ran.json["rows"], ran.json["scores"]["accuracy"] > 0.95) == (18, True)
    assert "--unlabelled more.csv" in (tmp_path / "some.html").read_text("utf-8")
    again = cli("train", "some.csv", "--unlabelled", "more.csv", "-o", "more.csv", "--force")
    assert again.code == 2
    assert len(pl.read_csv(tmp_path / "more.csv")) == 700


@pytest.mark.parametrize(
    ("model", "said"), [("auto", "were not used"), ("linear", "does not learn")]
)
def test_texts_that_go_unused_are_spoken_of(model, said):
    training = fenlei.train(Dataset(*FEW), model, unlabelled=POOL[:20], folds=2)
    assert said in json.dumps(training.notes)


def test_distilling_needs_an_encoder_and_texts():
    with pytest.raises(FenleiError, match="needs an encoder"):
        fenlei.Classifier("auto", {"distil": True}).fit(*FEW, unlabelled=POOL)
    with pytest.raises(FenleiError, match="at least 100 unlabelled"):
        fenlei.Classifier("auto", {"distil": True, "encoder": "auto"}).fit(*FEW)


def test_weights_given_as_groups_are_refused():
    with pytest.raises(FenleiError, match="looks like weights"):
        fenlei.Classifier().fit(*FEW, np.linspace(0.5, 2, 18))
