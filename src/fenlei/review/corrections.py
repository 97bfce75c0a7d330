"""Which label column a sheet's corrections were made for."""

from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

import polars as pl

from fenlei.data.agreement import agrees_too_well
from fenlei.data.options import listed
from fenlei.io.columns.labels import Lead, are_same_classes, label_names
from fenlei.io.hints import ReadHints
from fenlei.io.table import Table, as_text, is_unnamed
from fenlei.messages import abridged, review_errors, review_notes
from fenlei.review.own_columns import ReviewSheet
from fenlei.text.normalise import normalise

_FEWEST_TO_COMPARE = 20
_UNNAMED = "2"

# Ways to say "right", beside ways to say "wrong". Where either is a class, both may be.
_VERDICTS = (
    ("√ ✓ ✔ ☑ ✅ 勾 v", "× ✗ ✘ ❌ ☒ x"),
    ("对 對 对的", "错 錯 不对 不對 错的"),
    ("正确 正確 无误 无需更正", "错误 錯誤 不正确 有误"),
    ("是 确认", "否"),
    ("ok okay", "ng nok"),
    ("yes y", "no n"),
    ("right correct", "wrong incorrect"),
    ("true", "false"),
)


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


def confirmed(
    table: Table, sheet: ReviewSheet, labels: pl.Series, named: Collection[str]
) -> pl.Series:
    """As `with_ticks_read`, but a mark that names no class is an error."""
    cells, unclear = with_ticks_read(sheet, [*labels.drop_nulls().unique(), *named])
    if unclear.any():
        row, cell = table.rows.filter(unclear)[0], cells.filter(unclear)[0]
        raise review_errors.NOT_A_CLASS(name=table.name, row=row, cell=cell)
    return cells


def with_ticks_read(sheet: ReviewSheet, named: Collection[str]) -> tuple[pl.Series, pl.Series]:
    """The `corrected` column, with the prediction for each tick; and which cells are a cross, or
    a tick with nothing to confirm. No `named` class is either."""
    corrected, predicted = sheet.corrected, sheet.predicted
    assert corrected is not None
    known = [] if predicted is None else predicted.drop_nulls().unique().to_list()
    classes = {normalise(label) for label in (*known, *named)}
    ticks, crosses = set[str](), set[str]()
    for right, wrong in (map(str.split, pair) for pair in _VERDICTS):
        if classes.isdisjoint(right + wrong):
            ticks.update(right)
            crosses.update(wrong)
    spelt = {cell: normalise(cell).rstrip(".。!") for cell in corrected.drop_nulls().unique()}
    ticked, crossed = (
        corrected.is_in([cell for cell, word in spelt.items() if word in words]).fill_null(False)
        for words in (ticks, crosses)
    )
    if predicted is None:
        return corrected, crossed | ticked
    confirms = ticked & predicted.is_not_null()
    return predicted.zip_with(confirms, corrected), crossed | (ticked & ~confirms)


def copied_predictions(
    sheet: ReviewSheet, labels: pl.Series, corrected: pl.Series, added_later: bool
) -> pl.Series:
    """Which cells of the user's label column only repeat a prediction that nobody checked."""
    assert sheet.predicted is not None
    nowhere = pl.repeat(False, len(labels), eager=True)
    agrees = (_spelt(labels) == _spelt(sheet.predicted)).fill_null(False)
    unchecked = labels.is_not_null() & corrected.is_null()
    changed = (corrected != sheet.predicted).fill_null(False) & labels.is_not_null()
    follows = (labels == corrected).filter(changed)
    if len(follows) and not follows.any() and not added_later:
        return nowhere  # The input's own labels, which were there before any correction.
    is_derived = added_later or (len(follows) > 0 and follows.all())

    def is_copy(rows: pl.Series) -> bool:
        if sheet.confidence is not None and agrees_too_well(
            sheet.confidence.filter(rows).to_numpy(), agrees.filter(rows).to_numpy()
        ):
            return True
        return is_derived and rows.any() and agrees.filter(rows).all()

    flagged, spot = (
        nowhere if each is None else each for each in (sheet.flagged, sheet.spot_checked)
    )
    others = unchecked & ~flagged & ~spot
    if is_copy(unchecked) or (is_copy(others) and corrected.count()):
        return unchecked & agrees
    # With nothing in `corrected`, the rows to review were mended in the user's own column.
    return others & agrees if is_copy(others) else nowhere


def _spelt(cells: pl.Series) -> pl.Series:
    """Several labels are a JSON list, which a spreadsheet's formula may space differently."""
    return cells.str.replace_all(r"\s", "")
