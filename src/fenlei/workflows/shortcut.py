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
_LEAST_SWAYED = 0.1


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
    score: Callable[[Dataset], dict[str, float]],
) -> Shortcut | None:
    """`score` fits and scores again. It runs only if swapping the field sways the answers."""
    if (pattern := suspect_pattern(examples)) is None:
        return None
    random, field = np.random.default_rng(0), re.compile(pattern)
    texts = examples.texts.take(random.permutation(len(examples))[:_MOST_TEXTS]).raw
    values = [found[0] for found in map(field.search, texts) if found]
    swapped = [field.sub(lambda _: values[random.integers(len(values))], text) for text in texts]
    if np.mean(predictor.best(texts) != predictor.best(swapped)) < _LEAST_SWAYED:
        return None
    policy = replace(data.policy, ignore=[*data.policy.ignore, pattern])
    scores = score(replace(data, policy=policy))
    example = masked(Counter(values).most_common(1)[0][0]).strip()
    return Shortcut(pattern, example, scores) if scores else None
