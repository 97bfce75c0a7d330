"""Whether a model's score rests on a shortcut, and the score without it."""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from fenlei.data.dataset import Dataset
from fenlei.data.examples import Examples
from fenlei.inference.predictor import Predictor
from fenlei.messages import policy_notes
from fenlei.messages.measures import measure_names
from fenlei.scoring.evaluation import Evaluation
from fenlei.search.shortcuts import suspect_pattern
from fenlei.text.identifiers import masked

_MOST_TEXTS = 1000
_LEAST_FALL, _LEAST_SWAYED = 0.03, 0.1


@dataclass(frozen=True)
class Shortcut:
    pattern: str
    example: str
    scores_without: dict[str, float]

    def note(self, evaluation: Evaluation) -> str:
        measure = evaluation.headline
        name, score = measure_names(list(evaluation.scores))[measure], self.scores_without[measure]
        return policy_notes.SHORTCUT(
            example=self.example, measure=name, score=score, pattern=self.pattern
        )


def find_shortcut(
    data: Dataset,
    examples: Examples,
    predictor: Predictor,
    evaluation: Evaluation,
    score: Callable[[Dataset], dict[str, float]],
) -> Shortcut | None:
    """`score` fits and scores again. Easy texts may be swayed by a field that they do not need."""
    if not evaluation.scores or (pattern := suspect_pattern(examples)) is None:
        return None
    policy = replace(data.policy, ignore=[*data.policy.ignore, pattern])
    measure = evaluation.headline
    if not (scores := score(replace(data, policy=policy))):
        return None
    random, field = np.random.default_rng(0), re.compile(pattern)
    texts = examples.texts.take(random.permutation(len(examples))[:_MOST_TEXTS]).raw
    values = [found[0] for found in map(field.search, texts) if found]
    swapped = [field.sub(lambda _: values[random.integers(len(values))], text) for text in texts]
    swayed = np.mean(predictor.best(texts) != predictor.best(swapped))
    if evaluation.scores[measure] - scores[measure] < _LEAST_FALL and swayed < _LEAST_SWAYED:
        return None
    return Shortcut(pattern, masked(Counter(values).most_common(1)[0][0]).strip(), scores)
