from copy import deepcopy
from dataclasses import replace

import numpy as np
import pytest
import reference
import samples
from hypothesis import given
from hypothesis import strategies as st

from fenlei.features.featuriser import FeatureSet
from fenlei.features.hashing import CHAR, SUBWORD, WORD
from fenlei.features.tables import build_table, find_all
from fenlei.features.vocabulary import WEIGHTINGS, Grams, Limits
from fenlei.features.weights import Weights
from fenlei.features.words import WordFinder
from fenlei.text.segment import Segmenter
from fenlei.text.texts import Texts

PLAIN = Segmenter()
kinds = st.sampled_from(
    [
        Grams(CHAR, 1, 2),
        Grams(CHAR, 2, 4, edges=2),
        Grams(CHAR, 1, 1, lead=5),
        Grams(WORD, 1, 2, edges=3),
        Grams(SUBWORD, 1, 4),
    ]
)
segmenters = st.sampled_from([PLAIN, Segmenter(("见癌", "a-1")), Segmenter(stopwords=("胃", "a"))])
corpora = st.lists(reference.repetitive_text.map("胃{}".format), min_size=2, max_size=8)


def counted(texts, grams, segmenter=PLAIN):
    counts = grams.count(Texts(texts), segmenter)
    keys = counts.keys[counts.columns]
    return [
        dict(zip(keys[start:end].tolist(), counts.repeats[start:end].tolist(), strict=True))
        for start, end in counts.spans
    ]


def examples(texts, groups=None):
    return samples.examples(texts, [row % 2 for row in range(len(texts))], groups)


@given(st.lists(reference.any_text | reference.repetitive_text, max_size=4), kinds, segmenters)
def test_counts_equal_the_reference(texts, grams, segmenter):
    assert counted(texts, grams, segmenter) == [reference.keys(t, grams, segmenter) for t in texts]


@given(corpora, reference.repetitive_text, kinds, st.sampled_from(WEIGHTINGS))
def test_weights_equal_the_reference(training, text, grams, weighting):
    featuriser = FeatureSet((grams,), WEIGHTINGS.index(weighting)).fit(examples(training))
    row = featuriser.matrix(Texts([text]))
    ours = dict(zip(featuriser.vocabularies[0].keys[row.indices].tolist(), row.data, strict=True))
    assert ours == pytest.approx(reference.weighted(text, training, grams, PLAIN, weighting), 1e-5)


@given(corpora, st.lists(reference.any_text, max_size=2), st.integers(0, 4), st.integers(1, 40))
def test_scoring_without_a_matrix_equals_the_matrix_product(training, others, weighting, columns):
    every = Grams(CHAR, 1, 3, 1), Grams(WORD, 1, 2), Grams(SUBWORD, 2, 4)
    featuriser = FeatureSet(every, weighting).fit(examples(training))
    random = np.random.default_rng(0)
    weights = Weights.of(featuriser, random.normal(size=(featuriser.width, columns)))
    weights = replace(weights, finds_words=False)
    bias, texts = random.normal(size=columns).astype(np.float32), Texts(training + others)
    expected = featuriser.matrix(texts)[:, : featuriser.width] @ weights.matrix() + bias
    np.testing.assert_allclose(weights.apply(texts, bias), expected, atol=1e-3)


@pytest.mark.parametrize(
    ("text", "grams", "keys"),
    [
        ("未见癌", Grams(CHAR, 1, 2), [1324012707, 3710608168, 4291707892, 3078849888, 2456477115]),
        ("HP(+)", Grams(WORD, 2, 2), [3816002570, 2620192150, 1515437261]),
        ("Lost card", Grams(WORD, 1, 1, edges=1), [724240310, 1414709255, 658467511, 3529306503]),
        ("ab", Grams(SUBWORD, 3, 4), [3608419405, 2017910600, 274617687]),
    ],
)
def test_hashes_never_change(text, grams, keys):
    assert sorted(counted([text], grams)[0]) == sorted(keys)


@pytest.mark.parametrize(
    ("one", "other"), [("未见癌", "见癌"), ("HP(+)", "HP(-)"), ("10⁹/L", "109/L"), ("①2cm", "12cm")]
)
@pytest.mark.parametrize("unit", [CHAR, WORD])
def test_different_meanings_get_different_features(one, other, unit):
    first, second = counted([one, other], Grams(unit, 1, 2))
    assert first != second


def test_many_shards_count_as_one_does():
    texts = [text * 100 for text in samples.unrelated(600)]
    assert counted(texts, Grams(CHAR, 1, 2))[::97] == counted(texts[::97], Grams(CHAR, 1, 2))


def width(texts, groups=None, **limits):
    return (
        FeatureSet((Grams(CHAR, 1, 1),), limits=Limits(**limits)).fit(examples(texts, groups)).width
    )


def test_no_feature_of_one_text_or_one_group_is_kept():
    assert width(["ab", "AB", "ac", "ad"]) == 1
    assert width(["ab", "bac", "ad", "ae"]) == 2
    assert width(["ab", "bac", "ad", "ae"], ["p", "p", "q", "r"]) == 1


def test_limits_cut_the_rare_and_the_common():
    texts = ["abc", "abd", "ae", "af"]
    assert width(texts, min_df=1) == 6
    assert width(texts, max_df=0.5) == 1
    assert width(texts, min_df=1, most=3) == 3


def test_a_model_finds_the_words_that_the_segmenter_gave_it():
    training = samples.unrelated(200)
    words = FeatureSet((Grams(WORD, 1, 1),)).fit(examples(training)).vocabularies[0]
    found = (
        WordFinder(words, words.table)
        .spaced(Texts(["听说股票上涨了x1，火锅好吃鼺鼺", ""]).codes)
        .texts()
    )
    assert [each.split() for each in found] == [
        ["听说", "股票", "上涨", "了x1,", "火锅", "好吃", "鼺", "鼺"],
        [],
    ]


@pytest.mark.parametrize("most", [40, 5000, 2**32])
def test_a_table_finds_its_keys_and_no_others_however_they_crowd(most):
    random = np.random.default_rng(most)
    for count in (0, 1, 7, 8, 30, 3000):
        drawn = np.unique(random.integers(most, size=2 * count).astype(np.uint32))
        asked = random.permutation(np.union1d(np.union1d(drawn, ~drawn), [0, 2**32 - 1]))
        keys = asked[: len(asked) // 2].astype(np.uint32)
        expected = np.where(np.arange(len(asked)) < len(keys), np.arange(len(asked)), -1)
        assert (find_all(build_table(keys), asked.astype(np.uint32)) == expected).all()


@pytest.mark.parametrize("columns", [3, 14, 16, 2000])
def test_scores_by_remembered_words_depend_on_no_other_text(columns):
    random = np.random.default_rng(0)
    words = ["".join(random.choice(list("abcde"), size)) for size in random.integers(1, 30, 400)]
    texts = [" ".join(random.choice(words, size)) for size in (*random.integers(0, 20, 100), 300)]
    featuriser = FeatureSet((Grams(SUBWORD, 3, 4),)).fit(examples(texts))
    weights = Weights.of(featuriser, random.normal(size=(featuriser.width, columns)))
    bias = np.zeros(columns, np.float32)
    together = weights.apply(Texts(texts), bias)
    assert (together == np.vstack([weights.apply(Texts([text]), bias) for text in texts])).all()
    assert (together == deepcopy(weights).apply(Texts(texts), bias)).all()
    np.testing.assert_allclose(
        together, featuriser.matrix(Texts(texts)) @ weights.matrix(), atol=1e-4
    )
