"""The row of totals under a table, which is not a text."""

import re
from dataclasses import replace

from fenlei.io.table import Table, as_text
from fenlei.messages import read_notes

_AMOUNT = r"[-+¥￥$€£]?[\d.,]+\s*[%条例件个人次元]?"
_is_amount = re.compile(rf"{_AMOUNT}|[-—/]+").fullmatch
_names_a_total = re.compile(
    rf"(?i)(?:[合总總小]\s*[计計]|汇总|总数|(?:grand |sub)?totals?)\s*[:：]?\s*(?:{_AMOUNT})?"
    rf"|共计?\s*{_AMOUNT}"
).fullmatch
# Room for a signature or a remark below the totals.
_LAST_ROWS = 4


def totals_row(table: Table) -> int | None:
    """An Excel table's, or a last row that says 合计 or Total and has nothing else but figures."""
    if table.totals_row is not None or table.fixed_columns or len(table) < 3:
        return table.totals_row
    last = table.frame.tail(_LAST_ROWS)
    rows = zip(*(as_text(column) for column in last[:, :100]), strict=True)
    for number, row in zip(table.rows.tail(_LAST_ROWS), rows, strict=True):
        words = [cell.strip() for cell in row if cell and cell.strip()]
        words = [word for word in words if not _is_amount(word)]
        if len(row) > 1 and words and all(map(_names_a_total, words)):
            return int(number)
    return None


def without_totals(table: Table) -> Table:
    row = totals_row(table)
    if row is None:
        return table
    keep = table.rows != row
    note = read_notes.TOTALS_ROW(name=table.name, row=row)
    frame, rows = table.frame.filter(keep), table.rows.filter(keep)
    return replace(table, frame=frame, rows=rows, original=None, notes=[*table.notes, note])
