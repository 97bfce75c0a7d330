"""From a text's codes to a model's scores."""

from itertools import pairwise

import numpy as np

from fenlei.export.graph import Value, joined
from fenlei.export.ngrams import gram_keys
from fenlei.features.hashing import CHAR
from fenlei.features.vocabulary import BINARY, TFIDF
from fenlei.features.weights import Weights
from fenlei.models.base import Model
from fenlei.models.blend import Blend, Remapped
from fenlei.models.linear import CrossFitted, WeightsModel

_MOST_FEATURES = 1 << 24  # Their numbers are counted as float32, by an operator six times as fast.
_MOST_UNPACKED = 5_000_000  # Weights. As floats they are quicker, but take four times the memory.


def can_score(model: Model) -> bool:
    """For a model that is no blend."""
    if not isinstance(model, WeightsModel) or isinstance(model, CrossFitted):
        return False
    featuriser = model.weights.featuriser
    segmenter = featuriser.segmenter
    needs_segmenter = segmenter.stopwords or (
        reads_words(model) and (segmenter.cuts or segmenter.dictionary)
    )
    return not needs_segmenter and featuriser.width < _MOST_FEATURES


def reads_words(model: WeightsModel) -> bool:
    return any(each.grams.unit != CHAR for each in model.weights.featuriser.vocabularies)


def scores_of(model: Model, codes: Value, scale: float = 1) -> Value:
    """Times `scale`, which costs no node here."""
    graph = codes.graph
    if isinstance(model, WeightsModel):
        bias = graph.constant(scale * model.bias, np.float32)
        return _applied(model.weights, codes, scale) + bias if len(model.weights.scales) else bias
    assert isinstance(model, Blend)
    total = graph.constant(scale * model.bias, np.float32)
    if isinstance(model, Remapped):
        own = scores_of(model.members[0], codes)
        mended = ((own * model.slope).op("Softmax") @ model.confusion).op("Log")
        return total + own * (scale * model.shares[0]) + mended * (scale * model.share)
    for member, share in zip(model.members, model.shares.tolist(), strict=True):
        total += scores_of(member, codes, scale * share)
    return total


def _applied(weights: Weights, codes: Value, scale: float) -> Value:
    """Any unknown n-gram is feature -1, whose IDF is a zero after the last.

    What is worked out from constants alone is worked out once, when the file is opened.
    """
    graph, featuriser = codes.graph, weights.featuriser
    found, idfs = [], []
    for each, (first, last) in zip(
        featuriser.vocabularies, pairwise(featuriser.bounds), strict=True
    ):
        if len(each):
            numbers = np.arange(first, last, dtype=np.float32)
            found.append(gram_keys(codes, each.grams).looked_up(each.keys, numbers, -1.0))
            idfs.append(graph.constant(each.idf).op("Pad", [first, featuriser.width + 1 - last]))
    may_be_none = all(each.grams.low > 1 for each in featuriser.vocabularies if len(each))
    numbered = joined(*found, *[[-1]] * may_be_none)
    distinct, _, repeats = graph.ops("com.microsoft.Unique", [numbered], [None, np.int64, np.int64])
    columns, parts = distinct.astype(np.int64), []
    for idf in idfs:
        if featuriser.weighting == TFIDF:
            damped = repeats.astype(np.float32).op("Log") + 1
            parts.append((idf[columns] * damped).op("LpNormalization"))
        else:
            parts.append(
                idf[columns] * (1 if featuriser.weighting == BINARY else repeats.astype(np.float32))
            )
    amounts = graph.op("Sum", *parts) if parts[1:] else parts[0]
    levels, scales = graph.constant(weights.levels), graph.constant(weights.scales) * scale
    if weights.levels.size <= _MOST_UNPACKED:
        return amounts @ (levels.astype(np.float32) * scales.reshape(-1, 1))[columns]
    return amounts * scales[columns] @ levels[columns].astype(np.float32)
