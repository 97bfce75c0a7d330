"""Learning from a machine's labels beside people's: distillation, judged on people's rows.

The machine's rows are never mixed with people's. A student is fitted on them alone, once for all
folds, and is then one more candidate for the blend. So it gets only the share that it earns.
"""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from fenlei.calibration.scaling import Softmax
from fenlei.data.examples import Examples
from fenlei.messages import teacher_notes
from fenlei.models.base import Model
from fenlei.models.blend import Blend, Remapped, blend, likelihoods, shares_of
from fenlei.models.self_training import Pupil, SelfTrained, spread
from fenlei.search.config import FitConfig
from fenlei.search.folds import Candidate, Fitted, Knows

FEWEST_TO_TEACH = 20
_MOST_CLASSES_TO_REMAP = 500
_IMAGINED_ROWS = 2.0  # For each class, on which the student is right.
_LEAST_PRIOR, _MOST_PRIOR = 2.0, 200.0


@dataclass(frozen=True)
class _Student:
    model: Model
    slope: float


def student_candidates(
    config: FitConfig, data: Examples, search: Callable[[FitConfig, Examples], Fitted]
) -> list[Candidate]:
    """The student as it is, and the student with its systematic mistakes mended."""
    taught = data.taught
    if taught is None or len(taught) < FEWEST_TO_TEACH:
        return []
    config = config.without_search()  # All fits share the student, however far each searches.
    if config not in taught.cache:
        fitted = search(config, config.weighted(taught))
        taught.cache.clear()
        taught.cache[config] = _Student(fitted.model, fitted.scale(taught).slope)
    student = taught.cache[config]
    # Where people's labels are too few to judge, the side with more labels is believed.
    prior = float(np.clip(_LEAST_PRIOR * len(taught) / len(data), _LEAST_PRIOR, _MOST_PRIOR))
    plain = Candidate(teacher_notes.STUDENT(), _Taught(student), prior, Knows.TEACHER)
    if data.targets.multilabel or len(data.classes) > _MOST_CLASSES_TO_REMAP:
        return [plain]
    return [plain, Candidate(teacher_notes.MENDED(), _Mended(student), _LEAST_PRIOR, Knows.TEACHER)]


def with_pupil(fitted: Fitted, data: Examples, seed: int) -> Model:
    """Half the model, and half a pupil that has learnt its answers for the unlabelled texts."""
    chosen = (each.model for each in fitted.candidates if each.share)
    if not (like := next((each for each in chosen if isinstance(each, SelfTrained)), None)):
        return fitted.model
    scores, pupil = fitted.model.scores(data.pool.texts), Pupil(like.settings)
    pupil.learn(data, fitted.scale(data).probabilities(scores).astype(np.float32), seed)
    members, shares = zip(*shares_of(fitted.model), (pupil, spread(scores)), strict=True)
    bias = fitted.model.bias if isinstance(fitted.model, Blend) else np.zeros(len(data.classes))
    return blend(members, [share / 2 for share in shares], bias / 2)


class _Taught(Blend):
    """The student as a candidate. It has nothing to learn from people's rows."""

    def __init__(self, student: _Student) -> None:
        super().__init__([student.model], np.ones(1), np.zeros(1))
        self.student = student

    def fit(self, data: Any, seed: int) -> None:
        self.bias = np.zeros(len(data.classes), np.float32)

    def scores(self, texts: Any) -> np.ndarray:
        return texts.shared(self.student.model, self.student.model.scores)

    def kin(self) -> Hashable:
        return id(self.student.model)

    @classmethod
    def folded(cls, shares: Sequence[tuple[Any, float]]) -> tuple[Model, float]:
        """One model, so that the student is stored and run once."""
        first = shares[0][0]
        direct = np.array([sum(share for each, share in shares if type(each) is _Taught)])
        for each, share in shares:
            if isinstance(each, _Mended):
                slope = first.student.slope
                return Remapped(
                    first.members, direct, first.bias, each.confusion, slope, share
                ), 1.0
        return Blend(first.members, direct, first.bias), 1.0


class _Mended(_Taught):
    """How likely each true class is to make the student answer so (Dawid and Skene 1979)."""

    def fit(self, data: Any, seed: int) -> None:
        super().fit(data, seed)
        said = Softmax(self.student.slope).probabilities(super().scores(data.texts))
        counts = (data.targets.matrix().T @ (said * data.weights[:, None])).T
        counts += _IMAGINED_ROWS * (0.9 * np.eye(len(counts)) + 0.1 / len(counts))
        counts /= counts.sum(axis=0)
        self.confusion = (counts / counts.sum(axis=1, keepdims=True)).astype(np.float32)

    def scores(self, texts: Any) -> np.ndarray:
        return likelihoods(super().scores(texts), self.student.slope, self.confusion)
