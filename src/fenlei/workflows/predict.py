"""Labelling a file, batch by batch, and noticing when it has moved away from the training data."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl

from fenlei.classifier import Classifier
from fenlei.data.options import ReadOptions
from fenlei.inference.predictor import REASONS, Answers
from fenlei.io.annotate import annotate_file
from fenlei.io.inputs import Source
from fenlei.io.write.output import Output
from fenlei.messages.notes import Note
from fenlei.runtime.progress import Advance, task
from fenlei.workflows.drift import Tally

_MOST_PROBABILITIES = 4_000_000
_SPOT_CHECK_SHARE = 0.05
_SPOT_CHECK_FEWEST = 5
_FULLY_SAMPLED_ROWS = 2000


@dataclass(frozen=True)
class Asked:
    """What to add to each row besides the label, and which of its own columns to `keep`."""

    target_accuracy: float | None = None
    top: int | None = None
    explain: bool = False
    keep: Sequence[str] = ()
    reading: ReadOptions = field(default_factory=ReadOptions)


@dataclass(frozen=True)
class Labelled:
    tally: Tally
    target_accuracy: float | None
    text_columns: list[str]
    encodings: list[str]
    notes: list[Note]

    def to_dict(self) -> dict[str, Any]:
        return {
            "rows": self.tally.rows,
            "labels": self.tally.labels(),
            "review": self.tally.flagged,
            "spot_check": self.tally.spot_checks,
            "target_accuracy": self.target_accuracy,
            "text_columns": self.text_columns,
            "encodings": self.encodings,
            "notes": list(map(str, self.notes)),
        }


def label_file(
    classifier: Classifier,
    source: Source,
    output: Output,
    asked: Asked | None = None,
    format: str | None = None,
) -> Labelled:
    """Write each row of `source` with its answer to a path, or to a binary stream in `format`."""
    asked, predictor = asked or Asked(), classifier.predictor
    target = predictor.target_accuracy(asked.target_accuracy)
    with task("Predicting") as advance:
        labeller = _Labeller(classifier, asked, advance)
        read = annotate_file(
            source,
            output,
            labeller.columns,
            options=asked.reading,
            trained_columns=predictor.about.text_columns,
            keep=asked.keep,
            choices=None if predictor.multilabel else labeller.names.drop_nulls().to_list(),
            format=format,
        )
    notes = [Note("plain", text=text) for text in read.notes]
    notes += labeller.tally.notes(predictor, asked.target_accuracy)
    return Labelled(labeller.tally, target, read.text_columns, read.encodings, notes)


class _Labeller:
    def __init__(self, classifier: Classifier, asked: Asked, advance: Advance) -> None:
        self.classifier, self.asked, self.advance = classifier, asked, advance
        self.predictor = classifier.predictor
        # The last name, null, is what class number -1 picks.
        self.names = pl.Series([*map(str, self.predictor.classes), None], dtype=pl.String)
        self.tally = Tally.empty(self.predictor.classes)
        self.random = np.random.default_rng(0)

    def columns(self, cells: list[str | None]) -> pl.DataFrame:
        texts = [text or "" for text in cells]
        size = max(1, _MOST_PROBABILITIES // len(self.names))
        frame = pl.concat(
            self._frame(texts[at : at + size]) for at in range(0, len(texts) or 1, size)
        )
        self.advance(len(texts))
        return frame

    def _frame(self, texts: list[str]) -> pl.DataFrame:
        answers = self.predictor.answer(texts, self.asked.target_accuracy)
        spot_check = self._spot_check(answers)
        self.tally.add(answers, int(spot_check.sum()))
        columns = {
            "predicted": self._predicted(answers),
            "confidence": answers.confidence,
            "review": answers.review,
            "reason": pl.Series(REASONS, dtype=pl.String).gather(answers.reasons),
            "corrected": pl.repeat(None, len(texts), dtype=pl.String, eager=True),
            "spot_check": spot_check,
        }
        if self.asked.top is not None:
            order, shares = answers.top(self.asked.top)
            for place in range(order.shape[1]):
                columns[f"top_{place + 1}"] = self.names.gather(order[:, place])
                columns[f"top_{place + 1}_confidence"] = shares[:, place]
        if self.asked.explain:
            columns["explanation"] = self._explanations(texts)
        return pl.DataFrame(columns)

    def _predicted(self, answers: Answers) -> pl.Series:
        if not self.predictor.multilabel:
            return self.names.gather(answers.chosen)
        lists = [list(map(str, labels)) for labels in self.classifier.labels_of(answers)]
        return pl.Series(lists, dtype=pl.List(pl.String))

    def _explanations(self, texts: list[str]) -> pl.Series:
        phrase = {"text": pl.String, "start": pl.Int64, "end": pl.Int64, "weight": pl.Float64}
        return pl.Series(self.classifier.explain(texts), dtype=pl.List(pl.Struct(phrase)))

    def _spot_check(self, answers: Answers) -> np.ndarray:
        """A random 5% of the unflagged rows; in a long file ever fewer, for a person to cope."""
        unflagged = np.flatnonzero(~answers.review)
        before = self.tally.rows - self.tally.flagged
        seen = before + len(unflagged)
        wanted = _SPOT_CHECK_SHARE * min(seen, _FULLY_SAMPLED_ROWS)
        wanted *= 1 + np.log(max(1, seen / _FULLY_SAMPLED_ROWS))
        wanted = max(wanted, min(_SPOT_CHECK_FEWEST, seen // 4))
        count = np.clip(int(wanted) - self.tally.spot_checks, 0, len(unflagged))
        marked = np.zeros(len(answers.review), bool)
        marked[self.random.choice(unflagged, count, replace=False)] = True
        return marked
