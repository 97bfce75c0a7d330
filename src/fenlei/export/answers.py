"""From a text to its answer, as `Predictor.answer` gives it at the model's own target accuracy."""

import hashlib
from collections.abc import Sequence
from typing import Any, cast

import numpy as np

from fenlei.calibration.kernels import TINY
from fenlei.calibration.profiles import Profiles
from fenlei.calibration.scaling import Calibration
from fenlei.data.policy import Rule, phrases
from fenlei.export.characters import RARE_HAN
from fenlei.export.graph import Graph, Value, joined
from fenlei.export.ngrams import is_clearly_in_distribution, is_in_distribution
from fenlei.export.reading import NOTHING, read
from fenlei.export.scores import can_score, reads_words, scores_of
from fenlei.inference.decisions import Decisions
from fenlei.inference.predictor import Predictor
from fenlei.models.blend import members_of
from fenlei.models.linear import WeightsModel
from fenlei.text.codes import POINT_MASK
from fenlei.text.scripts import Scripts
from fenlei.text.texts import Texts

Outputs = dict[str, tuple[Value, list[Any]]]
"""By name, each with its shape."""

# A stock text may have just the threshold's certainty, and the graph adds in another order.
_ROUNDING = 2e-6
_OWN_NAMES = "text", "label", "confidence", "review", "probabilities"


def can_answer(predictor: Predictor) -> bool:
    reads_alike = predictor.masks_identifiers and predictor.scripts is Scripts.FOLDED
    members = members_of(predictor.model)
    return reads_alike and not predictor.policy.ignore and all(map(can_score, members))


def answers(graph: Graph, predictor: Predictor) -> Outputs:
    members = cast(list[WeightsModel], members_of(predictor.model))
    rules, check = predictor.policy.rules, predictor.out_of_distribution
    text = graph.input("text", object, [1])
    codes, *unmasked = read(text, _known_rare_han(predictor, members), bool(rules))
    logits = scores_of(predictor.model, codes, predictor.calibration.slope)
    rule = _first_rule(unmasked[0], rules) if rules else None
    columns = _columns(predictor)

    def answer(is_in_distribution: Value | None) -> list[Value]:
        chosen, *others = _decided(predictor, logits, rule, is_in_distribution)
        label, *fields = (graph.constant(cells, object)[chosen] for cells in columns.values())
        return [label, *others, *fields]

    def no_answer() -> list[Value]:
        empty, blank = predictor.answer([""]), [] if predictor.multilabel else [""]
        label, *fields = [graph.constant(blank, object)] * len(columns)
        shares = (
            graph.constant(each, np.float32) for each in (empty.confidence, empty.probabilities)
        )
        return [label, next(shares), graph.constant(empty.review), next(shares), *fields]

    def any_answer() -> list[Value]:
        is_usual = is_in_distribution(codes, check)  # Out here, it shares the features' words.
        return graph.branch(codes[:1].equals(NOTHING), no_answer, lambda: answer(is_usual))

    if any(map(reads_words, members)):
        values = any_answer()
    else:
        is_usual = is_clearly_in_distribution(codes, check)
        values = graph.branch(is_usual, lambda: answer(None), any_answer)
    each_label = ["labels" if predictor.multilabel else 1]
    shapes: dict[str, list[Any]] = {"label": each_label, "confidence": [1], "review": [1]}
    shapes |= {"probabilities": [1, len(predictor.classes)]} | dict.fromkeys(columns, each_label)
    return {name: (value, shapes[name]) for name, value in zip(shapes, values, strict=True)}


def _columns(predictor: Predictor) -> dict[str, list[str]]:
    """The label and the codebook's other columns, with a cell for each class."""
    columns = {"label": list(map(str, predictor.classes))}
    for name, cells in predictor.fields.items():
        own = f"{name} (codebook)" if name in _OWN_NAMES else name
        columns[own] = [cell or "" for cell in cells]
    return columns


def _decided(
    predictor: Predictor, logits: Value, rule: Value | None, is_in_distribution: Value | None
) -> list[Value]:
    """The classes given, the confidence, whether to review and the probabilities.

    This is `Decisions.judge` and `Decisions.flags`, for a text that is not empty.
    """
    decisions, calibration, several = (
        predictor.decisions,
        predictor.calibration,
        predictor.multilabel,
    )
    graph, count = logits.graph, len(predictor.classes)
    if decisions.profiles:  # Their discount magnifies the last digits of a high confidence.
        logits = logits.astype(float)
    probabilities = own = (_sigmoids if several else _softmax)(calibration, logits, count)
    best = logits.argmax()
    if rule:
        given = graph.constant(decisions.rule_classes)[rule]
        others = own if several else (given < 0).where(own, 0)
        probabilities, best = (
            given.equals(np.arange(count)).where(1, others),
            (given < 0).where(best, given),
        )
    if several:
        chosen, confidence, certainty = _all_likely(probabilities, calibration.threshold)
    else:
        chosen, confidence = _likeliest(probabilities, best, decisions)
        profiles = decisions.profiles
        certainty = _discounted(profiles, logits, chosen, confidence) if profiles else confidence

    target = predictor.target_accuracy()
    threshold = predictor.threshold(target)
    if rule:
        has_class = decisions.rule_classes >= 0
        accuracy = own.like(np.where(has_class, np.append(decisions.rule_accuracy, 1), 1))[rule]
        confidence, certainty = confidence * accuracy, certainty * accuracy
        # A rule with no class flags its rows, and any other need only reach the target.
        bars = np.where(has_class, min(threshold, target or 0.5), np.inf)[:-1]
        least = own.like(np.append(bars, threshold) - _ROUNDING)[rule]
        is_in_distribution = is_in_distribution and is_in_distribution | (rule < len(bars))
    review = certainty < (least if rule else threshold - _ROUNDING)
    if is_in_distribution:
        review |= ~is_in_distribution
    for catch, classes in zip(decisions.catches, decisions.caught, strict=True):
        risk = max(catch.threshold(min(threshold, 1)), 0) * (1 - _ROUNDING)
        review |= (chosen.among(classes).sum() < 1) & (own[classes].sum() >= risk)
    shares = probabilities.astype(np.float32).reshape(1, -1)
    return [chosen, confidence.astype(np.float32), review, shares]


def _known_rare_han(predictor: Predictor, members: list[WeightsModel]) -> list[str]:
    characters = list(map(chr, RARE_HAN))
    texts, is_known = Texts(characters), np.zeros(len(characters), bool)
    for member in members:
        is_known |= np.diff(member.weights.featuriser.matrix(texts).indptr) > 0
    in_rules = "".join(rule.contains + rule.unless for rule in predictor.policy.rules)
    return [*np.array(characters)[is_known].tolist(), *(c for c in in_rules if ord(c) in RARE_HAN)]


def _softmax(calibration: Calibration, logits: Value, count: int) -> Value:
    """`scaled_softmax`: the top class gets a new logit, from its lead over all the others."""
    best, highest = logits.argmax(), logits.max()
    others = logits.scattered(best, highest + np.log(TINY * (count - 1)))
    given = joined(highest, others.op("ReduceLogSumExp"), others.max())
    slope, offset = calibration.top_slope, calibration.top_offset
    scaled_or_least = given @ [[slope, 0], [1 - slope, 0], [0, 1]] + [offset, 1e-5]
    return logits.scattered(best, scaled_or_least.max()).op("Softmax")


def _sigmoids(calibration: Calibration, logits: Value, count: int) -> Value:
    """`scaled_sigmoids`."""
    best, shifted = logits.argmax(), logits + calibration.offset
    shares = _sigmoid(shifted)
    top = _sigmoid(shifted[best] * calibration.top_slope + calibration.top_offset)
    return (shares * (top / shares[best]).at_most(1)).scattered(best, top)


def _sigmoid(logits: Value) -> Value:
    """ONNX Runtime's own has no correct digit near 0."""
    return ((0 - logits).at_most(-np.log(TINY)).op("Exp") + 1).op("Reciprocal")


def _likeliest(probabilities: Value, best: Value, decisions: Decisions) -> tuple[Value, Value]:
    """The likeliest class under the likeliest parent at each level, and its probability."""
    for level in decisions.levels:
        under = level.of_class[:, None] == np.arange(len(level.names))
        probabilities = (
            (probabilities @ under).argmax().equals(level.of_class).where(probabilities, 0)
        )
    return probabilities.argmax() if decisions.levels else best, probabilities.max()


def _discounted(profiles: Profiles, logits: Value, best: Value, certainty: Value) -> Value:
    centred = logits - logits.op("ReduceMean")
    pattern = logits.graph.constant(profiles.patterns).astype(float)[best]
    misfit = (1.001 - pattern @ centred.op("LpNormalization")).at_least(1e-3).op("Log")
    slope = logits.like(-profiles.slope * profiles.patterns.any(axis=1))[best]
    right = certainty * ((misfit - profiles.usual) * slope).op("Clip", -30.0, 0.0).op("Exp")
    return right / (right + (1 - certainty))


def _all_likely(probabilities: Value, threshold: float) -> tuple[Value, Value, Value]:
    """The classes, the likeliest first, with the confidence and the certainty."""
    count = (probabilities >= threshold).astype(np.int64).sum()
    shares, chosen = count.graph.ops("TopK", [probabilities, count], [None, np.int64])
    certainty = joined(shares, (count > 0).astype(np.float32)).op("ReduceProd")
    return chosen, probabilities.max(), certainty


def _first_rule(codes: Value, rules: Sequence[Rule]) -> Value:
    """Its number, or that after the last. A phrase is found by a weighted sum of its characters."""
    cells = [[phrases(cell) for cell in rule[:2]] for rule in rules]
    every = sorted({phrase for rule in cells for cell in rule for phrase in cell})
    lengths = sorted(set(map(len, every)))
    offsets = np.arange(lengths[-1])
    factors = np.frombuffer(hashlib.shake_256().digest(8 * len(offsets)), "<u8")
    sums = np.array(
        [np.array(list(map(ord, each)), np.uint64) @ factors[: len(each)] for each in every]
    )
    padded = joined(codes & POINT_MASK, np.full(len(offsets), POINT_MASK)).astype(np.uint64)
    windows = padded[codes.places().reshape(-1, 1) + offsets]
    found = (windows @ (factors[:, None] * (offsets[:, None] < lengths))).astype(np.int64)
    numbers = found.reshape(-1).looked_up(sums.view(np.int64), np.arange(len(every)), len(every))
    absent = codes.graph.constant(np.zeros(len(every) + 1, np.float32))
    present = absent.scattered(numbers, (numbers >= 0).astype(np.float32))
    wanted, unless = (
        present @ np.array([[each in rule[side] for rule in cells] for each in (*every, None)])
        for side in (0, 1)
    )
    return joined(((wanted > 0) & (unless < 1)).astype(np.int64), [1]).argmax()
