"""How a model compares with the machine whose labels taught it."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fenlei.data.dataset import Dataset
from fenlei.evaluation.scores import Evaluation
from fenlei.messages import teacher_notes
from fenlei.text.normalise import normalise

_FEWEST_TO_JUDGE = 10


@dataclass(frozen=True)
class TeacherScore:
    """On `rows` that people labelled, the teacher's `accuracy` and the model's. With no such label
    at all, there is only the model's `agreement` with the teacher, on rows that it did not see."""

    name: str
    labels: int
    rows: int = 0
    accuracy: float | None = None
    model_accuracy: float | None = None
    agreement: float | None = None

    def sentence(self) -> str:
        facts: dict[str, Any] = vars(self)
        if self.accuracy is not None:
            return teacher_notes.BESIDE_THE_MODEL(**facts)
        if self.agreement is not None:
            return teacher_notes.ONLY_AGREEMENT(**facts)
        return teacher_notes.NOT_JUDGED(**facts)


def as_agreement(evaluation: Evaluation) -> tuple[Evaluation, TeacherScore]:
    """A score against a machine's labels is no score of the model."""
    data, rows = evaluation.data, evaluation.outcomes
    agreement = evaluation.scores.get(evaluation.headline)
    found = TeacherScore(data.labelled_by, len(data), len(rows), agreement=agreement)
    return replace(evaluation.only(np.arange(0)), notes=[]), found


def teacher_score(machine: Dataset, evaluation: Evaluation) -> TeacherScore:
    """On the scored rows that the machine has answered too."""
    data, rows, answers = evaluation.data, evaluation.outcomes, dict[str, Any]()
    for each in filter(None, (machine, data.machine)):
        answers |= dict(zip(map(normalise, each.texts), each.labels or (), strict=True))
    given = [answers.get(normalise(data.texts[at])) for at in rows.positions.tolist()]
    rows = rows.take(np.flatnonzero([label is not None for label in given]))
    if len(rows) < _FEWEST_TO_JUDGE:
        return TeacherScore(machine.labelled_by, len(machine))
    pairs = zip((each for each in given if each is not None), rows.truth.labels(), strict=True)
    rights = (
        [_names(one) == _names(other) for one, other in pairs],
        rows.truth.matches(rows.predicted),
    )
    theirs, ours = (float(np.average(each, weights=rows.weights)) for each in rights)
    return TeacherScore(machine.labelled_by, len(machine), len(rows), theirs, ours)


def _names(label: Any) -> set[str]:
    return {normalise(str(each)) for each in (label if isinstance(label, list) else [label])}
