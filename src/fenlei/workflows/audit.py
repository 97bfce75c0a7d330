"""Finding the labels most worth a second look. Nothing is changed or dropped."""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypedDict

import numpy as np
import polars as pl

from fenlei.data.splits import Splitting
from fenlei.data.summary import DataSummary
from fenlei.io.write.output import write_table
from fenlei.messages.notes import some
from fenlei.scoring.evaluation import Scored
from fenlei.search.config import Request
from fenlei.workflows.evaluate import as_dataset, labels_of
from fenlei.workflows.holding_out import examples_of, outer_splits, score_splits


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

    def __len__(self) -> int:
        return len(self.suspects)

    def __iter__(self) -> Iterator[Suspect]:
        return iter(self.suspects)

    def __getitem__(self, index: Any) -> Any:
        return self.suspects[index]

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the review sheet, with an empty `corrected` column that `train` learns from."""
        columns = {name: [row[name] for row in self.suspects] for name in Suspect.__annotations__}  # type: ignore[literal-required]
        frame = pl.DataFrame(columns, strict=False).with_columns(corrected=pl.lit(None, pl.String))
        choices = None if self.summary.data.multilabel else sorted(map(str, self.summary.labels))
        write_table(frame, path, choices)


def audit(
    data: Any,
    model: str = "auto",
    settings: Mapping[str, Any] | None = None,
    *,
    seed: int = 0,
    folds: int | None = None,
    holdout: float | None = None,
) -> Audit:
    """Judge each label by a model that never saw its row, and find copies whose labels differ.

    With `holdout`, only that share of the rows is judged by a model.
    """
    request = Request.of(model, settings, seed=seed)
    splitting = Splitting(folds, holdout) or Splitting(folds=5)
    data = as_dataset(data)
    examples, summary, labels = examples_of(data), DataSummary.of(data), labels_of(data)
    scored = score_splits(request, examples, outer_splits(examples, splitting, seed))
    found = _doubted(scored, examples.classes)
    best = dict(zip(scored.positions.tolist(), scored.best.tolist(), strict=True))
    for copies in summary.conflicts:
        for position in copies:
            others = [at for at in copies if labels[at] != labels[position]]
            which = some([f"{data.rows[at]} ({_spelt(labels[at])})" for at in others], 5)
            doubt, suggested, why = found.get(position, (-0.5, None, ""))
            if suggested is None:
                suggested = labels[position] if position in best else labels[others[0]]
            reason = f"conflicting label on a copy of this text: row {which}"
            found[position] = doubt + 1, suggested, f"{reason}; {why}" if why else reason
    suspects = [
        Suspect(
            row=data.rows[at], text=data.texts[at], label=labels[at], suggested=label, reason=why
        )
        for at, (_, label, why) in sorted(found.items(), key=lambda item: (-item[1][0], item[0]))
    ]
    return Audit(suspects, summary)


def _doubted(scored: Scored, classes: Sequence[Any]) -> dict[int, tuple[float, Any, str]]:
    """For each row whose likeliest class is not its label: the doubt (0 to 1), that class, why."""
    found = {}
    for at in np.flatnonzero(scored.rival_probability > scored.label_probability).tolist():
        own, rival = scored.label_probability[at], scored.rival_probability[at]
        suggested = classes[scored.best[at]]
        why = f"likely wrong label: {suggested} is {rival:.0%} likely, the given label {own:.1%}"
        if scored.truth.ndim == 2:
            suggested = [classes[c] for c in np.flatnonzero(scored.predicted[at]).tolist()] or [
                suggested
            ]
        found[int(scored.positions[at])] = 1 - own / rival, suggested, why
    return found


def _spelt(label: Any) -> str:
    return ", ".join(map(str, label)) if isinstance(label, list) else str(label)
