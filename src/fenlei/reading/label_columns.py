"""Finding a table's label columns, beside its own predictions and the files read with it."""

import json
from collections.abc import Sequence

import polars as pl

from fenlei.data.class_tree import SEPARATOR
from fenlei.data.options import ReadOptions, listed
from fenlei.io.columns.choose import FLAGS, Chooser
from fenlei.io.columns.labels import Lead, are_same_classes
from fenlei.io.columns.levels import are_levels, paths
from fenlei.io.columns.names import ALL_LABEL_NAMES, LABEL_NAMES, called, is_detail, is_figure
from fenlei.io.hints import ReadHints
from fenlei.io.table import Table, as_text, filled_text, is_blank, is_unnamed
from fenlei.messages import FenleiError, read_errors, read_notes
from fenlei.review.own_columns import ReviewSheet


def found_labels(
    chooser: Chooser,
    table: Table,
    sheet: ReviewSheet,
    taken: list[str],
    lead: Lead | None,
    hints: ReadHints,
    required: bool,
) -> list[str]:
    familiar = lead.label_columns if lead else []
    if same := same_columns(chooser, familiar):
        return same
    if sheet.predicted is not None:
        labels = _labels_beside_predictions(sheet, sheet.predicted, taken)
        is_taken = not (lead and labels) or lead.takes(labels, label_cells(table, labels))
        return labels if is_taken else []
    if table.fixed_columns:
        return chooser.label(taken)
    found = chooser.label_candidates(taken)
    if not lead or not lead.labels.count():
        likely = [each for each in found if not _is_something_else(table, each, hints)]
        if others := [each[0] for each in found if not likely]:
            table.notes.append(read_notes.NOT_THE_LABELS(name=table.name, columns=others))
        return chooser.only(likely)
    taken_by_lead = [each for each in found if lead.takes(each, label_cells(table, each))]
    if len(taken_by_lead) == 1 or not (found or (required and familiar)):
        return taken_by_lead[0] if found else []
    raise read_errors.LACKS_LABEL_COLUMN(
        name=table.name,
        lead=lead.name,
        label=familiar or ["label"],
        columns=table.frame.columns[:50],
    )


def _is_something_else(table: Table, columns: list[str], hints: ReadHints) -> bool:
    """In data that awaits its labels, a ward or a channel repeats as labels would."""
    expected = hints.expected_classes
    if (
        expected is None
        or columns[1:]
        or hints.options.label_names
        or called(columns, ALL_LABEL_NAMES)
    ):
        return False
    cells = filled_text(table.frame[columns[0]])
    if not expected:
        return not cells.has_nulls()
    return are_same_classes(cells, pl.Series(list(expected), dtype=pl.String)) is False


def same_columns(chooser: Chooser, names: Sequence[str]) -> list[str]:
    """The table's columns with these names, if it has them all."""
    same = [chooser.find(name) for name in names if not is_unnamed(name)]
    return [] if None in same else list(map(str, same))


def given_labels(
    chooser: Chooser, table: Table, sheet: ReviewSheet, options: ReadOptions
) -> list[str]:
    try:
        return chooser.named(options.label, "label")
    except FenleiError:
        if sheet.predicted is None:
            raise
        if sheet.predicted.name in listed(options.label):
            raise read_errors.PREDICTION_AS_LABEL(name=table.name) from None
        return []  # The option is for the files read with it; this one has its corrections.


def _labels_beside_predictions(
    sheet: ReviewSheet, predicted: pl.Series, taken: list[str]
) -> list[str]:
    """New texts seldom have labels, so a ward or a channel beside them must not pass for one."""
    free = [name for name in sheet.frame.columns if name not in taken and not is_detail(name)]
    if named := called(free, LABEL_NAMES[0]):
        return named[:1]
    classes = predicted.drop_nulls().unique().to_list()
    # Numbers match by accident too easily to go by the values alone.
    if any(map(is_figure, classes)):
        free = called(free, LABEL_NAMES[1])
    cells = {name: as_text(sheet.frame[name]).drop_nulls() for name in free}
    alike = [name for name in free if cells[name].is_in(classes).sum() * 2 > len(cells[name])]
    return alike if len(alike) == 1 else []


def label_cells(table: Table, columns: list[str], separator: str = SEPARATOR) -> pl.Series:
    if are_levels(table, columns):
        return paths(table, columns, separator)
    if len(columns) > 1:
        return _flags_as_lists(table, columns)
    column = table.frame[columns[0]]
    if table.fixed_columns and column.dtype == pl.List and not (column.list.len() > 1).any():
        return column.list.first()  # fastText lines with one tag each.
    return as_text(column)


def _flags_as_lists(table: Table, columns: list[str]) -> pl.Series:
    """Blank counts as 0, but a row that is blank in every column has no label."""
    states = []
    for name in columns:
        cells = as_text(table.frame[name]).str.strip_chars().str.to_lowercase()
        wrong = ~is_blank(cells) & ~cells.is_in(list(FLAGS))
        if wrong.any():
            raise read_errors.NOT_A_FLAG(
                name=table.name,
                row=table.rows.filter(wrong)[0],
                column=name,
                cell=cells.filter(wrong)[0][:30],
            )
        states.append(cells.replace_strict(FLAGS, default=None, return_dtype=pl.Boolean))
    names = [
        pl.when(state).then(pl.lit(json.dumps(name, ensure_ascii=False)))
        for name, state in zip(columns, states, strict=True)
    ]
    lists = "[" + pl.concat_str(names, separator=",", ignore_nulls=True) + "]"
    lists = lists.replace("[]", "{}")  # No class applies, which an empty list would not say.
    return pl.select(
        pl.when(pl.any_horizontal([state.is_not_null() for state in states])).then(lists)
    ).to_series()
