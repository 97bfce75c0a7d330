"""How the score grows with the number of labels, and so whether more would help."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from fenlei.calibration.selective import running_sample_sizes
from fenlei.classifier import Classifier
from fenlei.data.examples import Examples
from fenlei.messages import few_labels
from fenlei.models.registry import AUTO, Cost, cost_of, model_type
from fenlei.runtime.threads import parallel_map
from fenlei.search.config import FitConfig
from fenlei.search.folds import Candidate

_PARTS = (4, 2)
_FEWEST_ROWS = 16
_WORTHWHILE, _RULED_OUT = 0.01, 0.02  # As the gain from doubling the labels.
_Z = 1.645
_VERDICTS = {
    "likely": few_labels.MORE_LIKELY,
    "unlikely": few_labels.MORE_UNLIKELY,
    "unclear": few_labels.MORE_UNCLEAR,
    "for some classes": few_labels.MORE_FOR_SOME,
}


@dataclass(frozen=True)
class LearningCurve:
    """The share of held-out rows whose likeliest class is right, for each number of labels."""

    labels: list[int]
    scores: list[float]
    more_labels_help: str
    """`likely`, `unlikely`, `unclear` or `for some classes`."""

    @property
    def verdict(self) -> str:
        return _VERDICTS[self.more_labels_help](points=100 * (self.scores[-1] - self.scores[-2]))

    def to_dict(self) -> dict[str, Any]:
        return dict(vars(self))


@dataclass
class CurveMaker:
    """Refits each outer fold's model, as chosen there, on a quarter and a half of its rows."""

    config: FitConfig
    sizes: list[list[int]] = field(default_factory=list)
    scored: list[tuple[np.ndarray, ...]] = field(default_factory=list)

    def add(self, classifier: Classifier, training: Examples, scored: Examples) -> None:
        members = self._members(classifier)
        is_possible = members and len(training) >= _FEWEST_ROWS and len(scored)
        if not is_possible or cost_of(members[0].model) is Cost.NETWORK:
            return
        random = np.random.default_rng(self.config.seed)
        order = random.permutation(len(training))
        if len(scored) > (most := classifier.predictor.batch_rows):
            scored = scored.take(np.sort(random.permutation(len(scored))[:most]))
        parts = [training.take(np.sort(order[: len(order) // part])) for part in _PARTS]
        whole = classifier.predictor.model.scores(scored.texts)  # First: it reads them for all.
        with threadpool_limits(1, "blas"):
            scores = parallel_map(lambda part: self._scores(members, part, scored), parts)
        scores.append(whole)
        right = np.stack([scored.targets.includes(each.argmax(axis=1)) for each in scores], axis=1)
        self.sizes.append([*map(len, parts), len(training)])
        self.scored.append((right, scored.score_weights, scored.split_groups))

    def curve(self, lacks_a_class: bool = False) -> LearningCurve | None:
        """Accuracy hardly shows what more labels would do for a class that is never given."""
        if not any(weights.any() for _, weights, _ in self.scored):
            return None
        right, weights, groups = map(np.concatenate, zip(*self.scored, strict=True))
        scores = np.average(right, axis=0, weights=weights)
        gain = scores[-1] - scores[-2]
        variance = np.average(right[:, -1] != right[:, -2], weights=weights) - gain**2
        size = running_sample_sizes(weights, groups)[-1]
        error = np.sqrt(max(variance, 0) / size)
        verdict = "likely" if gain >= max(_WORTHWHILE, error) else "unclear"
        # The rule of three: that no row changed shows little if the rows are few.
        if verdict != "likely" and gain + max(_Z * error, 3 / size) < _RULED_OUT:
            verdict = "unlikely"
        if lacks_a_class and verdict != "likely":
            verdict = "for some classes"
        labels = np.mean(self.sizes, axis=0).round().astype(int)
        return LearningCurve(labels.tolist(), scores.tolist(), verdict)

    def _members(self, classifier: Classifier) -> list[Candidate]:
        blended = [each for each in classifier.ranking_ if each.factor]
        if blended or self.config.model == AUTO:
            return blended
        return [Candidate("", model_type(self.config.model)(self.config.settings), factor=1.0)]

    def _scores(self, members: list[Candidate], part: Examples, scored: Examples) -> np.ndarray:
        fitted = ((each.factor, each.fitted(part, self.config.seed)) for each in members)
        return sum(
            (factor * model.scores(scored.texts) for factor, model in fitted),
            np.zeros(1, np.float32),
        )
