"""What goes into a cell of an xlsx file, whether it is new or a copy."""

import datetime
import decimal
import math
import re
from html import escape
from typing import Any

import polars as pl
from python_calamine import CellError

from fenlei.io import limits
from fenlei.io.headers import is_header
from fenlei.io.table import cell_text
from fenlei.messages import write_errors

# XML cannot hold these, so Excel spells them _x0007_; text that looks like that is escaped too.
_UNWRITABLE = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4})")
_DIGITS_KEPT = 15
# Excel stores any newer error as the first of these.
_ERRORS = ("#VALUE!", "#NULL!", "#DIV/0!", "#REF!", "#NAME?", "#NUM!", "#N/A")


def cell_xml(address: str, value: Any, style: str | None) -> str:
    """Text is always a text cell, and so is any value that a sheet would alter."""
    start = f'<c r="{address}" s="{style}"' if style else f'<c r="{address}"'
    if value is None or value == "":
        return f"{start}/>" if style else ""
    if isinstance(value, bool):
        return f'{start} t="b"><v>{value:d}</v></c>'
    if isinstance(value, CellError):
        return f'{start} t="e"><v>{value.value if value.value in _ERRORS else _ERRORS[0]}</v></c>'
    if not isinstance(value, str) and fits(value):
        return f"{start}><v>{value}</v></c>"
    text = escape(cell_text(value) or "", quote=False)
    text = _UNWRITABLE.sub(lambda found: f"_x{ord(found[0]):04X}_", text)
    return f'{start} t="inlineStr"><is><t xml:space="preserve">{text}</t></is></c>'


def check_fits(frame: pl.DataFrame, rows_above: int) -> None:
    """Refuse what a sheet cannot hold. `rows_above` counts the header too."""
    if rows_above + len(frame) > limits.SHEET_ROWS:
        raise write_errors.SHEET_ROWS(limit=limits.SHEET_ROWS)
    if frame.width > limits.MAX_COLUMNS:
        raise write_errors.SHEET_COLUMNS(limit=limits.MAX_COLUMNS)
    for column in frame:
        if column.dtype.is_numeric() or column.dtype.is_temporal() or column.dtype == pl.Boolean:
            continue
        texts = (
            column
            if column.dtype == pl.String
            else pl.Series(map(cell_text, column.to_list()), dtype=pl.String)
        )
        if texts.estimated_size() <= limits.CELL_CHARACTERS:
            continue
        # Excel counts a character beyond U+FFFF twice.
        lengths = texts.str.len_chars() + texts.str.count_matches(r"[\x{10000}-\x{10ffff}]")
        if len(too_long := (lengths > limits.CELL_CHARACTERS).arg_true()):
            raise write_errors.CELL_TOO_LONG(
                limit=limits.CELL_CHARACTERS,
                column=column.name,
                length=lengths[too_long[0]],
                row=rows_above + too_long[0] + 1,
            )


def flagged_rows(frame: pl.DataFrame) -> list[bool]:
    flags = [each for each in frame if is_header(each.name, "review") and each.dtype == pl.Boolean]
    return flags[-1].fill_null(False).to_list() if flags else [False] * len(frame)


def widths(frame: pl.DataFrame) -> list[int]:
    found = []
    for column in frame.head(100):
        values = [] if column.dtype.is_float() else column.to_list()  # A sheet rounds them to fit.
        texts = [column.name, *(cell_text(value) or "" for value in values)]
        # A Chinese character is two letters wide.
        widest = max(
            len(text) + sum(character > "\u2e7f" for character in text[:60]) for text in texts
        )
        found.append(min(max(widest + 2, 12), 60))
    return found


def fits(value: Any) -> bool:
    """Whether a sheet holds this value exactly, as a number or a date."""
    if isinstance(value, float):
        return math.isfinite(value)
    if isinstance(value, int):
        return abs(value) < 10**_DIGITS_KEPT
    if isinstance(value, decimal.Decimal):
        return len(value.as_tuple().digits) <= _DIGITS_KEPT
    if isinstance(value, datetime.date | datetime.time):
        return getattr(value, "tzinfo", None) is None and getattr(value, "year", 1900) >= 1900
    return isinstance(value, datetime.timedelta)
