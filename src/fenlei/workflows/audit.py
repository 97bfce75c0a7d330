"""Finding the labels most worth a second look. Nothing is changed or dropped."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any, TypedDict

import numpy as np
import polars as pl

from fenlei.data.dataset import Dataset
from fenlei.data.examples import Examples
from fenlei.data.splits import Splitting
from fenlei.data.summary import DataSummary
from fenlei.evaluation.outcomes import Outcomes
from fenlei.evaluation.outer import outer_splits, score_splits
from fenlei.io.write.output import write_table
from fenlei.messages import Audience, abridged, joined, review_notes, score_notes
from fenlei.messages.message import NothingToLearn
from fenlei.text.normalise import normalise
from fenlei.workflows.spec import TrainSpec


class Suspect(TypedDict):
    row: int | str
    text: str
    label: Any
    suggested: Any
    reason: str


@dataclass(frozen=True, eq=False)
class Audit:
    """A sequence of suspects, the most suspect first."""

    suspects: list[Suspect]
    summary: DataSummary
    rounds: list[str] = field(default_factory=list)
    """The first suspects are people's disputes, and these their rounds."""
    notes: list[str] = field(default_factory=list)

    def __len__(self) -> int:
        return len(self.suspects)

    def __iter__(self) -> Iterator[Suspect]:
        return iter(self.suspects)

    def __getitem__(self, index: Any) -> Any:
        return self.suspects[index]

    def save(self, path: str | os.PathLike[str], language: str = "en") -> None:
        """Write the review sheet, with an empty `corrected` column that `train` learns from."""
        rows = Audience(language, "command")(self.suspects)
        columns = {name: [row[name] for row in rows] for name in Suspect.__annotations__}
        frame = pl.DataFrame(columns, strict=False).with_columns(corrected=None)
        frame = frame.with_columns(pl.selectors.by_dtype(pl.Null).cast(pl.String))
        if self.rounds:
            rounds = pl.Series(self.rounds).extend_constant(None, len(self) - len(self.rounds))
            frame = frame.with_columns(round=rounds)
        choices = None if self.summary.data.multilabel else sorted(map(str, self.summary.labels))
        write_table(frame, path, choices, language=language)


def audit(spec: TrainSpec, data: Any) -> Audit:
    """People's disputes, then the labels that a model doubts."""
    data = spec.dataset(data)
    found = disputes(data)
    try:
        doubted = _suspects(spec, data, found.summary)
    except NothingToLearn as cause:
        if not found:
            raise
        return replace(found, notes=[review_notes.ONLY_DISPUTES(cause=cause)])
    listed = {normalise(each["text"]) for each in found}
    others = [each for each in doubted if normalise(each["text"]) not in listed]
    return replace(found, suspects=found.suspects + others)


def disputes(data: Dataset) -> Audit:
    """The texts on which people differ and that nobody has settled, the ties first."""
    ballots = data.agreement.disputes if data.agreement else []
    ballots = [each for each in ballots if each.settled is None]
    labels = (
        dict(zip(map(normalise, data.texts), data.labels or (), strict=False)) if ballots else {}
    )
    suspects = []
    for ballot in ballots:
        votes = joined([f"{by}: {label}" for by, label, _ in ballot.votes.values()], "; ")
        why = review_notes.DISPUTED if ballot.label else review_notes.DISPUTED_AND_TIED
        label = labels.get(normalise(ballot.text))
        suspects.append(
            Suspect(
                row=ballot.place,
                text=ballot.text,
                label=label,
                suggested=label,
                reason=why(votes=votes),
            )
        )
    return Audit(suspects, DataSummary.of(data), [each.round for each in ballots])


def _suspects(spec: TrainSpec, data: Dataset, summary: DataSummary) -> list[Suspect]:
    config, splitting = replace(spec.config, only_ranks=True), spec.splitting or Splitting(folds=5)
    examples, labels = Examples.of(data), data.labels or []
    config.check_suits(examples)
    outcomes = score_splits(config, examples, outer_splits(examples, splitting, config.seed))
    found = _doubted(outcomes)
    judged = set(outcomes.positions.tolist())
    for copies in summary.conflicts:
        for position in copies:
            others = [at for at in copies if labels[at] != labels[position]]
            which = abridged([f"{data.rows[at]} ({_spelt(labels[at])})" for at in others], 5)
            doubt, suggested, why = found.get(position, (-0.5, None, ""))
            if suggested is None:
                suggested = labels[position] if position in judged else labels[others[0]]
            reason = score_notes.CONFLICTING_COPY(rows=which)
            found[position] = doubt + 1, suggested, joined([reason, why], "; ") if why else reason
    return [
        Suspect(
            row=data.rows[at], text=data.texts[at], label=labels[at], suggested=label, reason=why
        )
        for at, (_, label, why) in sorted(found.items(), key=lambda item: (-item[1][0], item[0]))
    ]


def _doubted(outcomes: Outcomes) -> dict[int, tuple[float, Any, str]]:
    """For each row whose likeliest class is not its label: the doubt (0 to 1), that class, why."""
    doubted = outcomes.take(np.flatnonzero(outcomes.rival_probability > outcomes.label_probability))
    classes, found = doubted.truth.classes, dict[int, tuple[float, Any, str]]()
    for at, labels in enumerate(doubted.predicted.labels()):
        own, rival = doubted.label_probability[at], doubted.rival_probability[at]
        likeliest = classes[doubted.best[at]]
        why = score_notes.LIKELY_WRONG(suggested=likeliest, rival=rival, own=own)
        suggested = [likeliest] if labels == [] else labels
        found[int(doubted.positions[at])] = 1 - own / rival, suggested, why
    return found


def _spelt(label: Any) -> str:
    return ", ".join(map(str, label)) if isinstance(label, list) else str(label)
