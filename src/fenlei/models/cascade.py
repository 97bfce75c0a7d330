"""A light model answers, and its least sure texts go on to a blend with an encoder."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from fenlei.calibration.scaling import Calibration
from fenlei.messages import cascade_messages, joined
from fenlei.models.base import Description, Model
from fenlei.models.blend import Blend
from fenlei.runtime import checks
from fenlei.text.texts import Texts

DEFAULT_ENCODERS = {
    "chinese": "google-bert/bert-base-chinese",
    "english": "sentence-transformers/all-MiniLM-L6-v2",
    "other": "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
}


@dataclass(frozen=True, eq=False)
class TunedEncoder:
    """What fine-tuning gave, so that a fit on other rows need not do it again.

    Each token goes through `weights_run` weights. `seen` and `held` are
    the positions of the rows that it learnt from and of those held out.
    `first` and `second` are the logits for the latter, from the light model and the encoder.
    """

    encoder: Model
    weights_run: int
    seen: np.ndarray
    held: np.ndarray
    first: np.ndarray
    second: np.ndarray

    def held_among(self, positions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Of the held-out rows that are among these: their places here, and their places there."""
        return np.intersect1d(self.held, positions, return_indices=True)[1:]


class Cascade(Blend):
    """Its members are the light model and, unless that was left out, the encoder.

    `scale` turns the light model's scores into logits. A text is sent on if its doubt is above
    `threshold`, which should happen to a `share` of texts. Its scores are then the two members'
    logits times `shares`, plus `shift`.
    """

    name = "cascade"
    tuned: TunedEncoder | None = None
    """Fitting leaves this here, and no file has it."""

    def __init__(
        self,
        members: list[Model],
        shares: np.ndarray,
        bias: np.ndarray,
        scale: Calibration,
        shift: float = 0.0,
        threshold: float = 0.0,
        share: float = 0.0,
    ) -> None:
        super().__init__(members, shares, bias)
        self.scale, self.shift, self.threshold, self.share = scale, shift, threshold, share

    def scores(self, texts: Texts) -> np.ndarray:
        return self.routed(texts)[0]

    def routed(self, texts: Texts) -> tuple[np.ndarray, np.ndarray]:
        """The scores, and whether each text was sent on."""
        scores = logits(self.scale, self.members[0].scores(texts))
        is_sent = np.zeros(len(texts), bool)
        if self.share:
            is_sent = (doubt(self.scale, scores) > self.threshold) & (texts.codes.lengths > 0)
        if len(rows := np.flatnonzero(is_sent)):
            second = self.members[1].scores(texts.take(rows))
            scores[rows] = self.shares[0] * scores[rows] + self.shares[1] * second + self.shift
        return scores + self.bias, is_sent

    def route(self, is_sent: bool) -> Blend:
        """The model that gives these scores to the texts that take one of the two routes."""
        shares = self.shares.copy() if is_sent else np.ones(1)
        bias = self.bias + shares[0] * self.scale.offset + is_sent * self.shift
        shares[0] *= self.scale.slope
        return Blend(self.members[: len(shares)], shares, bias)

    def describe(self) -> Description:
        whole, (first, *rest) = super().describe(), (each.describe() for each in self.members)
        sent = cascade_messages.SENT_ON(share=self.share)
        later = [joined([sent, joined(each.layers, " → ")], ": ") for each in rest]
        return replace(whole, layers=[*first.layers, *later])

    def state(self) -> checks.State:
        own = {"shift": self.shift, "threshold": self.threshold, "share": self.share}
        return super().state() | own | {"scale": self.scale.state()}

    @classmethod
    def restore(cls, state: checks.State, classes: int) -> Self:
        inner, scale = Blend.restore(state, classes), Calibration.restore(state["scale"])
        shift, threshold, share = (float(state[key]) for key in ("shift", "threshold", "share"))
        fits = len(inner.members) == 1 + (share > 0) and 0 <= share <= 1 and abs(shift) < 1e6
        checks.require(fits, "a number is out of range")
        return cls(list(inner.members), inner.shares, inner.bias, scale, shift, threshold, share)


def logits(scale: Calibration, scores: np.ndarray) -> np.ndarray:
    return np.float32(scale.slope) * scores + np.float32(scale.offset)


def doubt(scale: Calibration, logits: np.ndarray) -> np.ndarray:
    """The chance that each text's likeliest class is wrong; with several labels, how many of its
    classes should be."""
    chances = type(scale)().probabilities(logits)
    if scale.kind.multilabel:
        return np.minimum(chances, 1 - chances).sum(axis=1)
    return 1 - chances.max(axis=1)


def routed(model: Model, texts: Texts) -> tuple[np.ndarray, np.ndarray]:
    """Any model's scores, and whether it sent each text on to an encoder."""
    if isinstance(model, Cascade):
        return model.routed(texts)
    return model.scores(texts), np.zeros(len(texts), bool)
