"""What a fitted model is made of, and how it does on rows that it was trained on."""

import time
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fenlei.data.dataset import Dataset
from fenlei.inference.predictor import Predictor
from fenlei.models.base import Description
from fenlei.models.blend import is_slow, members_of

_MOST_TEXTS = 5000
_MOST_TEXTS_FOR_A_NETWORK = 200
_FEWEST_TEXTS = 30
_CHARACTERS_A_TEXT = 100  # Longer texts make the sample smaller.


@dataclass(frozen=True)
class Profile:
    """`members` names the kinds of model inside. For multi-label, accuracy is precision at 1."""

    members: list[str]
    description: Description
    training_accuracy: float | None = None
    sampled_rows: int = 0
    texts_per_second: float | None = None

    @classmethod
    def of(cls, predictor: Predictor) -> "Profile":
        names = dict.fromkeys(member.name for member in members_of(predictor.model))
        return cls(list(names), predictor.model.describe())

    @classmethod
    def measured(
        cls, predictor: Predictor, data: Dataset, trained_on: np.ndarray, seconds: float = 0
    ) -> "Profile":
        """Predict a sample of the rows from their raw strings, again and again for `seconds`."""
        rows = _sample(data.texts, trained_on, is_slow(predictor.model))
        texts = [data.texts[row] for row in rows]
        times: list[float] = []
        while not times or sum(times) < seconds:
            started = time.perf_counter()
            best = predictor.best(texts)
            times.append(time.perf_counter() - started)
        labels = data.labels or []
        truths = [labels[row] if data.multilabel else [labels[row]] for row in rows]
        right = [predictor.classes[c] in own for c, own in zip(best, truths, strict=True) if c >= 0]
        plain = cls.of(predictor)
        speed = len(texts) / min(times)
        return cls(plain.members, plain.description, float(np.mean(right)), len(right), speed)


def _sample(texts: Sequence[str], rows: np.ndarray, slow: bool) -> list[int]:
    most = _MOST_TEXTS_FOR_A_NETWORK if slow else _MOST_TEXTS
    drawn = np.random.default_rng(0).choice(rows, min(most, len(rows)), replace=False).tolist()
    characters = np.cumsum([len(texts[row]) for row in drawn])
    return drawn[: max(_FEWEST_TEXTS, int((characters <= most * _CHARACTERS_A_TEXT).sum()))]
