"""Rows that are not one text with its labels: totals, and exports with a verdict on each label."""

import json
import re
from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from fenlei.io.columns.labels import is_stray
from fenlei.io.columns.names import called, is_annotator, is_id
from fenlei.io.table import Table, as_text, filled_text
from fenlei.messages import abridged, read_notes

_AMOUNT = r"[-+¥￥$€£]?[\d.,]+\s*[%条例件个人次元类项份]?"
_TOTAL = (
    rf"(?i)\A\s*(?:(?:[合总總小]\s*[计計]|汇总|总数|(?:grand |sub)?totals?)"
    rf"\s*[:：]?\s*(?:{_AMOUNT})?|共计?\s*{_AMOUNT})\s*$"
)
_is_amount = re.compile(rf"{_AMOUNT}|[-—/]*").fullmatch
_COLUMNS_SEARCHED = 50
# Room for a signature or a remark below the totals.
_LAST_ROWS = 4

_ANSWERS = ["accept", "reject", "ignore"]


def totals_rows(table: Table) -> list[int]:
    """An Excel table's, and rows that say 合计 or Total and have nothing else but figures.

    Only a workbook has subtotals; in any other file they are among the last rows.
    """
    found = set() if table.totals_row is None else {table.totals_row}
    if not table.fixed_columns and len(table) > 2 and table.frame.width > 1:
        count = len(table) if table.header_row else _LAST_ROWS
        frame, rows = table.frame[-count:, :_COLUMNS_SEARCHED], table.rows[-count:]
        named = frame.select(pl.col(pl.String).str.contains(_TOTAL))
        places = [place for column in named for place in column.arg_true()]
        cells = zip(*map(as_text, frame[places]), strict=True)
        found |= {
            rows[place]
            for place, row in zip(places, cells, strict=True)
            if all(_is_amount(cell.strip()) or re.match(_TOTAL, cell) for cell in row if cell)
        }
    return sorted(found)


def totals_note(table: Table, rows: list[int]) -> str:
    return read_notes.TOTALS(name=table.name, rows=abridged(rows))


def without_totals(table: Table) -> Table:
    if not (totals := totals_rows(table)):
        return table
    notes = [*table.notes, totals_note(table, totals)]
    return replace(table.filtered(~table.rows.is_in(totals)), notes=notes)


def accepted(table: Table, labels: Sequence[str], cells: pl.Series) -> pl.Series:
    """In Prodigy's exports, a label holds only where the `answer` accepts it."""
    for name in called([n for n in table.frame.columns if n not in labels], frozenset({"answer"})):
        answers = filled_text(table.frame[name]).str.normalize("NFKC").str.to_lowercase()
        answers = answers.str.strip_chars(" .")
        if answers.is_in(_ANSWERS).sum() * 2 > answers.count():
            table.no_label_reason = read_notes.NOT_ACCEPTED()
            return cells.set(answers.ne_missing("accept"), None)
    return cells


def with_labels_gathered(table: Table, rows: pl.DataFrame) -> pl.DataFrame:
    """One row for each ID, if a text is repeated under its ID once for each of its labels.

    Where several people labelled each text, its rows are opinions, and stay as they are.
    """
    columns = table.frame.columns
    if table.fixed_columns or any(map(is_annotator, columns)):
        return rows
    for name in filter(is_id, columns):
        ids = table.frame[name].alias("id")
        if name in table.structured or is_stray(len(ids) - ids.hash().n_unique(), len(ids)):
            continue
        own = rows.with_columns(filled_text(ids), at=pl.int_range(pl.len())).drop_nulls(
            ["id", "text", "label"]
        )
        own = own.filter(pl.col("label").str.strip_chars() != "")
        texts = own.group_by("id", "text").agg(pl.col("label").unique(maintain_order=True), "at")
        several = texts.filter(pl.col("label").list.len() > 1)
        copies = len(own) - int(texts["label"].list.len().sum())
        is_key = is_stray(len(texts) - texts["id"].n_unique(), len(texts))
        is_plain = is_key and copies < len(several) and not own["label"].str.contains(r"\A\[").any()
        if is_plain and not is_stray(len(several), len(texts)):
            note = read_notes.LABELS_GATHERED(name=table.name, column=name, texts=len(several))
            table.notes.append(note)
            lists = [json.dumps(each, ensure_ascii=False) for each in several["label"].to_list()]
            cells = rows["label"].clone().scatter(several["at"].list.first(), lists)
            later = several["at"].list.slice(1).explode().implode()
            return rows.with_columns(cells).filter(~pl.int_range(pl.len()).is_in(later))
    return rows
