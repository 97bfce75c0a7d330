"""From one table to rows of text, label and group."""

from dataclasses import dataclass, field, replace

import polars as pl

from fenlei.data.annotations import Source
from fenlei.data.class_tree import SEPARATOR
from fenlei.data.options import ReadOptions, listed
from fenlei.io.columns.choose import Chooser, checked_text, joined_text
from fenlei.io.columns.fields import obvious_time_column, times, weights
from fenlei.io.columns.labels import Lead
from fenlei.io.columns.levels import are_levels, refuse_unnested
from fenlei.io.columns.rows import accepted, with_labels_gathered, without_totals
from fenlei.io.decode import words_past_ascii
from fenlei.io.hints import ReadHints
from fenlei.io.table import Table, is_blank, is_unnamed
from fenlei.messages import read_errors, read_notes, review_notes
from fenlei.reading.label_columns import found_labels, given_labels, label_cells, same_columns
from fenlei.review.annotations import annotations_in, without_machine_columns
from fenlei.review.corrections import confirmed, copied_predictions, round_for
from fenlei.review.own_columns import ReviewSheet, take_apart


@dataclass
class ExtractedRows:
    """One table's part of the `Rows` and the `Annotations`, as their frames.

    Labels are still as written, and several of them are a JSON list.
    """

    table: Table
    sheet: ReviewSheet
    rows: pl.DataFrame
    annotations: pl.DataFrame
    text_columns: list[str]
    label_columns: list[str] = field(default_factory=list)
    time_column: str | None = None
    has_levels: bool = False

    def as_lead(self) -> Lead:
        labels = self.annotations.filter(pl.col("source") == Source.FILE)["label"]
        if not len(labels) and self.sheet.predicted is not None:
            labels = pl.concat([self.sheet.predicted.alias("label"), self.annotations["label"]])
        return Lead(self.table.name, self.text_columns, self.label_columns, labels)


def extract(
    table: Table,
    hints: ReadHints,
    labelled: bool | None,
    lead: Lead | None,
) -> ExtractedRows:
    """`lead` is the table, read with this one, whose columns and classes it must share."""
    table = without_totals(_without_empty_rows(table))
    theirs, machine = without_machine_columns(table.frame)
    sheet = take_apart(theirs)
    if len(machine) and hints.expected_classes is None:  # People's labels may be yet to come.
        hints = replace(hints, expected_classes=machine["label"].drop_nulls().unique().to_list())
    own, options, trained = replace(table, frame=sheet.frame), hints.options, hints.trained_columns
    separator = options.levels or SEPARATOR
    if sheet.quotes_rows:  # Its columns are ours, whatever the data's were.
        grouped = options.group is not None and "group" in own.frame
        own = replace(own, fixed_columns=True)
        options = ReadOptions(group="group" if grouped else None)
    chooser = Chooser(own)
    group = chooser.named(options.group, "group")
    # Among files read together, a sheet of predictions or corrections need have no weights.
    has_weights = not sheet.is_ours or chooser.find(str(options.weight))
    weight = chooser.named(options.weight if has_weights else None, "weight")
    labels = given_labels(chooser, table, sheet, options) if labelled is not False else []
    if labelled is not False and not listed(options.label):
        labels = same_columns(chooser, hints.trained_labels)
    familiar = trained or (lead.text_columns if lead else ())
    texts = chooser.named(options.text, "text")
    texts = texts or chooser.text(
        labels + group + weight, familiar, labelled is not False and not labels
    )
    if set(texts) & set(labels):
        raise read_errors.TEXT_IS_LABEL(name=table.name)
    if labelled is not False and not (labels or listed(options.label)):
        labels = found_labels(
            chooser, own, sheet, texts + group + weight, lead, hints, bool(labelled)
        )
    is_guessed = not listed(options.text) and not trained
    if is_guessed and lead is None:
        table.notes += chooser.text_notes(texts, labels + group + weight)
    nothing = pl.repeat(None, len(table), dtype=pl.String, eager=True)
    has_levels = are_levels(own, labels)
    if has_levels and not (options.levels or trained):
        refuse_unnested(own, labels)
    cells, corrected = nothing, nothing
    if labels:
        cells = accepted(table, labels, label_cells(own, labels, separator))
    if sheet.is_ours and labelled is not False:
        sheet = round_for(table, sheet, labels, cells, lead, hints)
    if sheet.corrected is not None and labelled is not False:
        corrected = confirmed(table, sheet, cells, hints.named_classes)
    if labels and sheet.is_prediction:
        copied = copied_predictions(sheet, cells, corrected, labels[0] in sheet.added_later)
        if count := copied.sum():
            cells = cells.set(copied, None)
            note = review_notes.COPIED_PREDICTIONS(name=table.name, rows=count, column=labels[0])
            table.notes.append(note)
    time = next(iter(chooser.named(options.time, "time")), None)
    if not time and (labelled or hints.expected_classes is not None):
        time = obvious_time_column(own, texts + labels)
    frame = pl.DataFrame(
        {
            "place": table.rows,
            "text": checked_text(own, texts),
            "body": checked_text(own, texts[1:]) if is_guessed and texts[1:] else nothing,
            "label": cells,
            "group": joined_text(own.frame, group).str.strip_chars() if group else nothing,
            "weight": weights(own, weight[0]) if weight else nothing.cast(pl.Float64),
            "time": times(own, time, options.time is not None)
            if time
            else nothing.cast(pl.Datetime),
        }
    )
    if labels and is_unnamed(labels[0]) and _first_label_is_unique(frame["label"]):
        table.notes.append(read_notes.FIRST_ROW_AS_DATA(name=table.name, row=table.rows[0]))
    if encoding := table.doubtful_encoding:
        classes = pl.concat([cells, corrected]).drop_nulls().unique(maintain_order=True)
        if words := words_past_ascii(" ".join(classes)):
            raise read_errors.CLASSES_IN_DOUBT(name=table.name, encoding=encoding, words=words)
    if len(labels) == 1 and not (
        len(machine) or sheet.is_ours or options.levels or options.label_sep
    ):
        frame = with_labels_gathered(table, frame)
    rows, annotations = annotations_in(table, sheet, frame, corrected, machine)
    return ExtractedRows(table, sheet, rows, annotations, texts, labels, time, has_levels)


def _first_label_is_unique(labels: pl.Series) -> bool:
    if len(labels) <= 3 or labels[0] is None or (labels == labels[0]).sum() > 1:
        return False
    return labels.is_unique().sum() <= 2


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
    return table if keep.all() else table.filtered(keep)
