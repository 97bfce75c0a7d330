"""Labelling a file, batch by batch, and noticing when it has moved away from the training data."""

import os
import warnings
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl

from fenlei.classifier import Classifier
from fenlei.data.options import ReadOptions
from fenlei.data.values import as_texts
from fenlei.evaluation.checks.drift import Tally
from fenlei.inference.answers import Answers
from fenlei.inference.frames import (
    answer_columns,
    class_names,
    column_texts,
    explanation_column,
    label_column,
    probability_columns,
)
from fenlei.inference.predictions import Selection, described
from fenlei.inference.predictor import Predictor
from fenlei.io.inputs import Source, source_list
from fenlei.io.sources import rereadable
from fenlei.io.write.output import SHEET_FORMATS, Output, check_format
from fenlei.labelling.llm_client import LanguageModel
from fenlei.labelling.sending_on import Quota, Sender
from fenlei.messages import Audience, Template
from fenlei.review.annotate import KEPT, Annotated, annotate_file, texts_in
from fenlei.review.corrections import Question
from fenlei.workflows.spec import ModelSource, as_classifier

_MODEL, _LLM = "model", "llm"
_SPOT_CHECK_SHARE = 0.05
_SPOT_CHECK_FEWEST = 5
_FULLY_SAMPLED_ROWS = 2000
_BLANK_ROWS = Template(
    "{blank:,} of the {rows:,} rows got no label, because they have no text in {columns}."
)


@dataclass(frozen=True)
class PredictOptions:
    """What to add to each row besides the label, and which of its own columns to `keep`.

    `language` is that of the reasons, and of a sheet's headers. `sheets` gives each sheet that is
    to be labelled its own text columns.
    """

    target_accuracy: float | None = None
    top: int | None = None
    explain: bool = False
    keep: Sequence[str] = ()
    reading: ReadOptions = field(default_factory=ReadOptions)
    language: str = "en"
    selection: Selection = field(default_factory=Selection)
    skip_bad_lines: bool = False
    sheets: Mapping[str, Sequence[str]] | None = None


@dataclass(frozen=True)
class Labelled:
    tally: Tally
    target_accuracy: float | None
    read: Annotated
    drift: list[str]

    @property
    def notes(self) -> list[str]:
        return self.read.notes + blank_notes(self.tally, self.read) + self.drift

    def to_dict(self) -> dict[str, Any]:
        return {
            "rows": self.tally.rows,
            "blank": self.tally.blank,
            "labels": self.tally.labels(),
            "review": self.tally.flagged,
            "spot_check": self.tally.spot_checks,
            "dropped": self.tally.dropped,
            "skipped": [each._asdict() for each in self.read.skipped],
            "target_accuracy": self.target_accuracy,
            "text_columns": self.read.text_columns,
            "encodings": self.read.encodings,
            "notes": self.notes,
        }


def blank_notes(tally: Tally, read: Annotated) -> list[str]:
    note = _BLANK_ROWS(blank=tally.blank, rows=tally.rows, columns=read.text_columns)
    return [note] if tally.blank else []


def label_file(
    classifier: Classifier,
    source: Source,
    output: Output,
    options: PredictOptions | None = None,
    format: str | None = None,
    sender: Sender | None = None,
) -> Labelled:
    """Write each row of `source` with its answer to a path, or to a binary stream in `format`.

    With a `sender`, the source is read twice: first to find its least sure rows.
    """
    options = options or PredictOptions()
    labeller = Labeller(classifier.predictor, options, check_format(output, format))
    if not sender:
        return _label(labeller, source, output, format)
    with rereadable(source_list(source)) as sources:
        labeller.send_on(sender, sources)
        return _label(labeller, sources, output, format)


def send_on(
    classifier: ModelSource,
    texts: Any,
    *,
    llm: str,
    llm_model: str,
    llm_share: float | None = None,
    target_accuracy: float | None = None,
    folder: str | os.PathLike[str] = ".",
) -> list[dict[str, Any]]:
    """`classify`'s answers with `answered_by`: a language model answers the least sure `llm_share`
    of the texts, or by default the flagged ones. Its answers are kept in `folder`.

    If its server fails, the classifier's own answers stand, with a warning.
    """
    texts, predictor = as_texts(texts), as_classifier(classifier).predictor
    sender = Sender.of(predictor, LanguageModel(llm, llm_model), folder, llm_share)
    answers = predictor.answer(texts, target_accuracy)
    rows = sender.quota(predictor, [answers]).take(predictor, answers)
    answers, is_its = sender.revise(predictor, texts, answers, rows)
    for note in sender.notes():
        warnings.warn(note, stacklevel=2)
    pairs = zip(described(predictor, texts, answers, None, False, Selection()), is_its, strict=True)
    return [
        {**own, "answered_by": _LLM if by else own.get("answered_by", _MODEL)} for own, by in pairs
    ]


def _label(labeller: "Labeller", source: Source, output: Output, format: str | None) -> Labelled:
    options, predictor = labeller.options, labeller.predictor
    target = predictor.target_accuracy(options.target_accuracy)
    read = annotate_file(
        source,
        output,
        labeller.columns,
        options=options.reading,
        trained_columns=predictor.about.text_columns,
        keep=options.keep,
        choices=None if predictor.multilabel else labeller.names.drop_nulls().to_list(),
        answering=Question(predictor.about.label_columns, labeller.names),
        format=format,
        language=options.language,
        sheets=options.sheets,
        skips_bad_lines=options.skip_bad_lines,
        drops_rows=bool(options.selection.only),
    )
    drift = labeller.own_tally.notes(predictor, options.target_accuracy)
    return Labelled(labeller.tally, target, read, drift)


class Labeller:
    """The new columns for one batch of a file after another."""

    def __init__(self, predictor: Predictor, options: PredictOptions, format: str) -> None:
        self.options, self.is_sheet = options, format in SHEET_FORMATS
        self.predictor = options.selection.deciding(predictor)
        decisions = self.predictor.decisions
        self.reasons = pl.Series(Audience(options.language)(decisions.reasons), dtype=pl.String)
        self.names = class_names(self.predictor.classes, as_text=True)
        # Drift goes by the model's own answers, whoever has the last word.
        self.tally = self.own_tally = Tally.empty(self.predictor.classes)
        self.random = np.random.default_rng(0)
        self.sending: tuple[Sender, Quota] | None = None

    def send_on(self, sender: Sender, source: Source) -> None:
        options, predictor = self.options, self.predictor
        trained, target = predictor.about.text_columns, options.target_accuracy
        batches = texts_in(source, options.reading, trained, options.sheets, options.skip_bad_lines)
        answers = (predictor.answer(part, target) for each in batches for part in self._parts(each))
        self.sending = sender, sender.quota(predictor, answers)
        self.own_tally = Tally.empty(predictor.classes)

    def columns(self, cells: pl.Series) -> pl.DataFrame:
        return pl.concat(map(self._frame, self._parts(cells)))

    def _parts(self, cells: pl.Series) -> Iterator[Sequence[str]]:
        texts, size = column_texts(cells), self.predictor.batch_rows
        return (texts[at : at + size] for at in range(0, len(texts) or 1, size))

    def _frame(self, texts: Sequence[str]) -> pl.DataFrame:
        options = self.options
        in_full = options.top is not None or bool(options.selection.probability or self.sending)
        own = answers = self.predictor.answer(texts, options.target_accuracy, in_full)
        if self.sending:
            sender, quota = self.sending
            self.own_tally.add(own, 0)
            rows = quota.take(self.predictor, own)
            answers, is_its = sender.revise(self.predictor, texts, own, rows)
        spot_check = self._spot_check(answers)
        self.tally.add(answers, int(spot_check.sum()))
        columns: dict[str, Any] = answer_columns(
            self.predictor, answers, self.names, self.reasons
        ) | {
            "corrected": pl.repeat(None, len(texts), dtype=pl.String, eager=True),
            "spot_check": spot_check,
        }
        if self.sending:
            others = columns.get("answered_by", pl.repeat(_MODEL, len(texts), eager=True))
            columns["answered_by"] = others.set(pl.Series(is_its), _LLM)
        for depth, (level, (confidence, review)) in enumerate(
            zip(self.predictor.decisions.level_names, answers.by_level(), strict=False), 1
        ):
            columns[f"level_{depth}"] = label_column(level.targets(answers.chosen))
            columns[f"level_{depth}_confidence"] = confidence
            columns[f"level_{depth}_review"] = review
        if self.options.top is not None:
            order, shares = answers.top(self.options.top)
            for place in range(order.shape[1]):
                columns[f"top_{place + 1}"] = self.names.gather(order[:, place])
                columns[f"top_{place + 1}_confidence"] = shares[:, place]
        if self.options.explain:
            is_own = answers.chosen.matches(own.chosen)  # It would explain another class.
            columns["explanation"] = self._explanations(
                texts
                if is_own.all()
                else [t * k for t, k in zip(texts, is_own.tolist(), strict=True)]
            )
        selection = self.options.selection
        columns |= probability_columns(self.predictor, answers, selection)
        if selection.only:
            columns[KEPT] = kept = selection.kept(self.predictor, answers)
            self.tally.dropped += int((~kept).sum())
        return pl.DataFrame(columns)

    def _explanations(self, texts: Sequence[str]) -> pl.Series:
        found = explanation_column(self.predictor, texts)
        if not self.is_sheet:
            return found
        wordings = found.list.eval(pl.element().struct.field("text"))
        return wordings.list.unique(maintain_order=True).list.join(" | ").replace("", None)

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
