"""From one table to rows of text, label and group."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import polars as pl

from fenlei.data.options import ReadOptions, listed
from fenlei.io import limits
from fenlei.io.columns.choose import FLAGS, Chooser, joined_text
from fenlei.io.columns.dates import obvious_time_column, times
from fenlei.io.columns.header import is_figure
from fenlei.io.columns.names import LABEL_NAMES, called, is_detail
from fenlei.io.review.checking import confirmed, copied_predictions
from fenlei.io.review.own_columns import ReviewSheet, take_apart
from fenlei.io.table import Table, as_text, is_blank, is_unnamed
from fenlei.messages import FenleiError, Message, read_errors, read_notes, review_notes


@dataclass
class ExtractedRows:
    """`frame` has `row`, `text`, `label`, `group`, `corrected`, `time`; a blank cell is null.

    Labels are still as written, and several of them are a JSON list.
    """

    table: Table
    sheet: ReviewSheet
    frame: pl.DataFrame
    text_columns: list[str]
    label_columns: list[str] = field(default_factory=list)
    time_column: str | None = None


def text_columns(table: Table, options: ReadOptions, trained: Sequence[str]) -> list[str]:
    """The text columns among the user's own, where labels are not needed."""
    chooser = Chooser(table)
    if listed(options.text):
        return chooser.named(options.text, "text")
    others = [name for name in listed(options.label) + listed(options.group) if name in table.frame]
    return chooser.text(others, trained)


def checked_text(table: Table, columns: Sequence[str]) -> pl.Series:
    texts = joined_text(table.frame, columns)
    if (texts.str.len_bytes() > limits.MAX_TEXT_CHARACTERS).any():
        too_long = table.rows.filter(texts.str.len_chars() > limits.MAX_TEXT_CHARACTERS)
        if len(too_long):
            raise limits.text_too_long(
                Message("{name}, row {row}", name=table.name, row=too_long[0])
            )
    return texts


def extract(
    table: Table,
    options: ReadOptions,
    labelled: bool | None,
    trained: Sequence[str],
    first: ExtractedRows | None,
) -> ExtractedRows:
    """`first` is the first table read with this one, whose column names it probably shares."""
    trained = trained or (first.text_columns if first else ())
    table = _without_empty_rows(table)
    sheet = take_apart(table.frame)
    own = replace(table, frame=sheet.frame)
    if sheet.is_audit or sheet.is_picked:  # Its columns are ours, whatever the data's were.
        own, options = replace(own, fixed_columns=True), ReadOptions()
    chooser = Chooser(own)
    group = chooser.named(options.group, "group")
    labels = _given_labels(chooser, table, sheet, options) if labelled is not False else []
    texts = chooser.named(options.text, "text")
    texts = texts or chooser.text(labels + group, trained, labelled is not False and not labels)
    if set(texts) & set(labels):
        raise read_errors.TEXT_IS_LABEL(name=table.name)
    if labelled is not False and not listed(options.label):
        familiar = first.label_columns if first else []
        if familiar and all(name in own.frame and not is_unnamed(name) for name in familiar):
            labels = familiar
        elif sheet.predicted is None:
            labels = chooser.label(texts + group)
        else:
            labels = _labels_beside_predictions(sheet, sheet.predicted, texts + group)
    nothing = pl.repeat(None, len(table), dtype=pl.String, eager=True)
    cells, corrected = _label_cells(own, labels) if labels else nothing, nothing
    if sheet.corrected is not None and labelled is not False:
        corrected = confirmed(table, sheet, cells)
    if labels and sheet.is_prediction:
        copied = copied_predictions(sheet, cells, corrected, labels[0] in sheet.added_later)
        if rows := copied.sum():
            cells = cells.set(copied, None)
            note = review_notes.COPIED_PREDICTIONS(name=table.name, rows=rows, column=labels[0])
            table.notes.append(note)
    time = next(iter(chooser.named(options.time, "time")), None)
    time = time or (obvious_time_column(own, texts + labels) if labelled else None)
    frame = pl.DataFrame(
        {
            "row": table.rows,
            "text": checked_text(own, texts),
            "label": cells,
            "group": joined_text(own.frame, group).str.strip_chars() if group else nothing,
            "corrected": corrected,
            "time": times(own, time, options.time is not None)
            if time
            else nothing.cast(pl.Datetime),
        }
    )
    if labels and is_unnamed(labels[0]) and _first_label_is_unique(frame["label"]):
        table.notes.append(read_notes.FIRST_ROW_AS_DATA(name=table.name, row=table.rows[0]))
    return ExtractedRows(table, sheet, frame, texts, labels, time)


def _first_label_is_unique(labels: pl.Series) -> bool:
    return len(labels) > 3 and labels[0] is not None and (labels == labels[0]).sum() == 1


def _given_labels(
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


def _label_cells(table: Table, columns: list[str]) -> pl.Series:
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
    return pl.select(
        pl.when(pl.any_horizontal([state.is_not_null() for state in states])).then(lists)
    ).to_series()


def _without_empty_rows(table: Table) -> Table:
    """Drop blank rows, and the header where joining files has repeated it."""
    if table.fixed_columns and table.rows.dtype == pl.String:
        return table  # An empty document is listed.
    frame = table.frame
    keep = pl.repeat(False, len(frame), eager=True)
    for column in frame:
        keep |= ~is_blank(column) if column.dtype == pl.String else column.is_not_null()
        if keep.all():
            break
    named = [name for name in frame.columns if not is_unnamed(name)]
    if (
        len(named) > 1
        and not table.fixed_columns
        and all(frame[name].dtype == pl.String for name in named)
    ):
        repeated = frame[named[-1]] == named[-1]
        for name in named[:-1] if repeated.any() else []:
            repeated &= frame[name].str.strip_chars("\ufeff ") == name
        keep &= ~repeated.fill_null(False)
    return (
        table
        if keep.all()
        else replace(table, frame=frame.filter(keep), rows=table.rows.filter(keep))
    )
