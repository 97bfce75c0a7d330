"""The answers of a single-label model with no policy, in kernels and with no probabilities kept.

They are those of `Decisions.judge` and `Decisions.flags`, from the same steps.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from fenlei.calibration.kernels import rivals_of, top_shares
from fenlei.calibration.profiles import Profiles, discount, misfit_of
from fenlei.calibration.scaling import Calibration
from fenlei.data.targets import SingleLabel
from fenlei.features.hashing import read_all_words, words_of
from fenlei.features.out_of_distribution import EMPTY, OutOfDistribution, verdict_of
from fenlei.features.scoring import add_by_words, score_by_keys
from fenlei.features.words import space_texts
from fenlei.inference.answers import Answers, doubt
from fenlei.models.base import Model
from fenlei.models.linear import WeightsModel
from fenlei.runtime.kernels import kernel, light_kernel
from fenlei.runtime.lanes import LANES, as_lanes
from fenlei.text.codes import HAN_LETTER, Codes, count_kind, fold_texts, foldings
from fenlei.text.identifiers import suspect_stretches
from fenlei.text.scripts import Scripts
from fenlei.text.segment import PLAIN
from fenlei.text.utf8 import decode

_AS_THEY_ARE, _FOUND, _SEGMENTED = range(3)  # Where a model's words come from.


@dataclass(frozen=True)
class PlainJudge:
    classes: list[Any]
    parts: tuple[np.ndarray, np.ndarray, np.ndarray]

    @classmethod
    def of(
        cls,
        classes: list[Any],
        calibration: Calibration,
        profiles: Profiles | None,
        wording: OutOfDistribution,
    ) -> "PlainJudge":
        numbers = [calibration.slope, calibration.top_slope, calibration.top_offset]
        numbers += [wording.floor, wording.floor_without_han]
        numbers += [profiles.usual, profiles.slope] if profiles else [0, 0]
        patterns = profiles.directions if profiles else np.empty((0, 0), np.float32)
        return cls(classes, (np.array(numbers, np.float64), patterns, wording.table))

    def answers(self, scores: np.ndarray, codes: Codes, threshold: float) -> Answers:
        best, confidence, certainty, reasons = _judge(
            as_lanes(scores), codes.points, codes.spans, *words_of(codes), threshold, *self.parts
        )
        none, no_rule = np.empty((len(best), 0)), np.full(len(best), -1)
        chosen = SingleLabel(self.classes, best)
        return Answers(
            none, chosen, confidence, certainty, no_rule, none, none, reasons, reasons > 0, none
        )


class OneText:
    """A linear model's whole answer in one call, since each call costs as much as the work."""

    def __init__(self, model: WeightsModel, judge: PlainJudge, scripts: Scripts) -> None:
        weights = model.weights
        words = _FOUND if weights.finds_words else _SEGMENTED * weights.reads_words
        nothing = np.empty(0, np.uint8), np.empty((0, 0), np.uint32), np.empty(0, np.float32)
        finder = weights.finder.parts if weights.finds_words else nothing
        self._workspace = weights.workspace
        self._parts = (
            foldings[scripts],
            words,
            weights.by_words,
            *finder,
            *weights.layout,
            model.bias,
            *judge.parts,
        )

    @staticmethod
    def suits(model: Model) -> bool:
        is_linear = isinstance(model, WeightsModel) and type(model).scores is WeightsModel.scores
        return is_linear and model.weights.featuriser.segmenter == PLAIN  # type: ignore[attr-defined]

    def answer(self, text: str, threshold: float) -> tuple[int, float, int]:
        """Its class, confidence and reason. The class is -1 if it is empty or needs Python."""
        octets = text.encode("utf-8", "surrogatepass")
        return _answer(octets, threshold, *self._workspace(), *self._parts)


@light_kernel
def _judge(
    scores: np.ndarray,
    points: np.ndarray,
    spans: np.ndarray,
    hashes: np.ndarray,
    lasts: np.ndarray,
    firsts: np.ndarray,
    threshold: float,
    numbers: np.ndarray,
    patterns: np.ndarray,
    terms: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Each text's class, confidence, certainty and reason."""
    slope, top_slope, top_offset, floor, floor_without_han, usual_misfit, misfit_slope = numbers
    given, reasons = np.empty(len(scores), np.int64), np.empty(len(scores), np.int64)
    confidences, certainties = np.empty(len(scores), np.float64), np.empty(len(scores), np.float64)
    odds = np.empty(scores.shape[1] + LANES, np.float32)
    rivals, excesses = np.empty((len(scores), 2), np.float64), np.empty(len(scores), np.float64)
    # Each step waits for the one before, so in short loops the processor can overlap several texts.
    for row in range(len(scores)):
        given[row], rivals[row, 0], rivals[row, 1] = rivals_of(scores[row], slope, odds)
    for row in range(len(scores)):
        confidences[row] = top_shares(rivals[row, 0], rivals[row, 1], top_slope, top_offset)[0]
    for row in range(len(scores) * (len(patterns) > 0)):
        excesses[row] = misfit_of(scores[row], patterns[given[row]]) - usual_misfit
    for row in range(len(scores)):
        excess = excesses[row] if len(patterns) else 0.0
        certainties[row] = discount(confidences[row], excess, misfit_slope)
    words, floors = (hashes, lasts, firsts), (floor, floor_without_han)
    for row in range(len(scores)):
        verdict = verdict_of(points, spans, words, row, terms, floors)
        reasons[row] = verdict or doubt(certainties[row], confidences[row], threshold)
        if verdict:
            certainties[row] = -1
        if verdict == EMPTY:
            given[row], confidences[row] = -1, 0
    return given, confidences, certainties, reasons


@kernel
def _answer(
    octets: bytes,
    threshold: float,
    repeats: np.ndarray,
    memo_slots: np.ndarray,
    memo_words: np.ndarray,
    memo_sums: np.ndarray,
    folding: np.ndarray,
    cutting: int,
    by_words: int,
    marks: np.ndarray,
    word_table: np.ndarray,
    word_idf: np.ndarray,
    blocks: np.ndarray,
    tables: np.ndarray,
    factors: np.ndarray,
    levels: np.ndarray,
    bias: np.ndarray,
    numbers: np.ndarray,
    patterns: np.ndarray,
    terms: np.ndarray,
) -> tuple[int, float, int]:
    offsets = np.empty(2, np.int64)
    offsets[0], offsets[1] = 0, len(octets)
    raw, lengths = decode(octets, offsets)
    points, spans, unfinished, _ = fold_texts(raw, lengths, folding)
    if (
        unfinished
        or len(suspect_stretches(points, spans))
        or (cutting == _SEGMENTED and count_kind(points, spans, np.int64(HAN_LETTER))[0])
    ):
        return -1, 0.0, 0
    cut, words = (points, spans), read_all_words(points, spans)
    cut_words = words
    if cutting == _FOUND:
        cut = space_texts(points, spans, marks, word_table, word_idf)
        cut_words = read_all_words(*cut)
    layout = blocks, tables, factors, levels
    scores = score_by_keys(points, spans, *cut, *cut_words, *layout, bias, repeats)
    if by_words >= 0:
        memo = memo_slots, memo_words, memo_sums
        add_by_words(*cut, *cut_words, *layout, by_words, repeats, *memo, scores)
    judged = _judge(scores, points, spans, *words, threshold, numbers, patterns, terms)
    return judged[0][0], judged[1][0], judged[3][0]
