"""Which label column a sheet's corrections were made for."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import polars as pl

from fenlei.data.options import listed
from fenlei.io.cells import as_text
from fenlei.io.columns.labels import label_names
from fenlei.io.columns.together import Lead, are_same_classes
from fenlei.io.formats.detect import ReadHints
from fenlei.io.review.own_columns import ReviewSheet
from fenlei.io.table import Table, is_unnamed
from fenlei.messages import abridged, review_errors, review_notes

_FEWEST_TO_COMPARE = 20
_UNNAMED = "2"


class Question(NamedTuple):
    """What a model answers: its label columns, if they are known, and its classes."""

    columns: Sequence[str]
    classes: pl.Series

    def suffix(self, sheet: ReviewSheet) -> str:
        """What ends its headers in a sheet that already has the answers to another question."""
        named = (
            self.columns and not is_unnamed(self.columns[-1]) and self.columns[-1] != "corrected"
        )
        label = self.columns[-1] if named else _UNNAMED
        answers = None if sheet.named_for else sheet.predicted
        is_other = answers is not None and are_same_classes(answers, self.classes) is False
        return f"_{label}" if is_other or any(r.named_for == label for r in _rounds(sheet)) else ""


def round_for(
    table: Table,
    sheet: ReviewSheet,
    columns: list[str],
    labels: pl.Series,
    lead: Lead | None,
    hints: ReadHints,
) -> ReviewSheet:
    """The sheet as the model for this label left it. `labels` are the cells of its `columns`."""
    options = hints.options
    known = [] if sheet.is_audit else [labels]
    known += [lead.labels] if lead else []
    classes = pl.concat([each.alias("label") for each in known] or [labels.clear()]).unique()
    other_names = [*(label_names(options.label_names) or {}).values(), *hints.named_classes]
    if classes.count():
        classes = pl.concat([classes, pl.Series(other_names, dtype=pl.String)])
    if options.label_sep:
        classes = classes.str.replace_all(options.label_sep, ",", literal=True)
    rounds = list(_rounds(sheet))
    wanted = (
        columns or listed(options.label) or (lead.label_columns if lead else hints.trained_labels)
    )
    if wanted and any(each.named_for for each in rounds):
        named = [each for each in rounds if each.named_for == wanted[-1]]
        rounds = named or [each for each in rounds if each.named_for in (None, _UNNAMED)] or rounds
    fitting = [
        each
        for each in rounds
        if are_same_classes(classes, _answers(each, labels)) is not False
        and not _follows_another_column(each, columns, labels)
    ]
    checked = [each for each in rounds if each.corrected is not None and each.corrected.count()]
    if fitting:
        return next((each for each in fitting if any(each is c for c in checked)), fitting[0])
    theirs = abridged(sorted(_answers(sheet, labels).drop_nulls().unique()), 5)
    if sheet.is_audit or not labels.count():
        raise review_errors.FOR_ANOTHER_COLUMN(name=table.name, classes=theirs)
    if checked:
        note = review_notes.CORRECTIONS_UNUSED(name=table.name, classes=theirs, column=columns)
        table.notes.append(note)
    return ReviewSheet(sheet.frame)


def _rounds(sheet: ReviewSheet | None) -> Iterator[ReviewSheet]:
    while sheet is not None:
        yield sheet
        sheet = sheet.other


def _answers(sheet: ReviewSheet, labels: pl.Series) -> pl.Series:
    if sheet.predicted is None:
        return labels
    return (
        sheet.predicted if sheet.predicted.count() or sheet.corrected is None else sheet.corrected
    )


def _follows_another_column(sheet: ReviewSheet, columns: list[str], labels: pl.Series) -> bool:
    """Two columns may share their classes, such as 1, 2 and 3, but not their predictions."""
    if sheet.predicted is None or len(columns) != 1:
        return False

    def agreement(cells: pl.Series) -> float | None:
        agrees = (cells == sheet.predicted).drop_nulls()
        return int(agrees.sum()) / len(agrees) if len(agrees) >= _FEWEST_TO_COMPARE else None

    own = agreement(labels)
    others = (
        as_text(column)
        for column in sheet.frame
        if column.name not in (*columns, *sheet.added_later)
    )
    return (
        own is not None
        and own < 0.6
        and any((agreement(cells) or 0) > own + 0.3 and cells.n_unique() > 1 for cells in others)
    )
