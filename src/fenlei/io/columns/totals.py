"""Rows of totals, which are not texts."""

import re
from dataclasses import replace

import polars as pl

from fenlei.io.cells import as_text
from fenlei.io.table import Table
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
    keep, notes = ~table.rows.is_in(totals), [*table.notes, totals_note(table, totals)]
    return replace(table, frame=table.frame.filter(keep), rows=table.rows.filter(keep), notes=notes)
