"""What goes into a cell of an xlsx file, and the aids to checking a sheet."""

import datetime
import decimal
import math
import re
from collections.abc import Sequence
from typing import Any

import polars as pl
from openpyxl.cell import Cell
from openpyxl.styles import Font, PatternFill
from openpyxl.utils import get_column_letter, quote_sheetname
from openpyxl.worksheet.datavalidation import DataValidation

from fenlei.io import limits
from fenlei.io.review.headers import is_header
from fenlei.io.table import cell_text
from fenlei.messages import write_errors

TINT = PatternFill("solid", fgColor="FFFFF2CC")
BOLD = Font(bold=True)
TEXT_FORMAT = "@"
_CLASSES_SHEET = "fenlei classes"
# XML cannot hold these, so Excel spells them _x0007_; text that looks like that is escaped too.
_UNWRITABLE = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4})")
_DIGITS_KEPT = 15


def fill(cell: Cell, value: Any) -> Cell:
    """Text is always a text cell, and so is any value that a sheet would alter."""
    if value is None or _fits(value):
        cell.value = value
    else:
        text = _UNWRITABLE.sub(lambda found: f"_x{ord(found[0]):04X}_", cell_text(value) or "")
        # The public setter would cut escaped text at the limit, and take =A1 for a formula.
        cell._value, cell.data_type = text, "s"
    return cell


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


def list_choices(book: Any, choices: Sequence[str]) -> str:
    """Put the classes on a hidden sheet: a list inside a rule takes no comma and few names."""
    sheet = book.create_sheet(_CLASSES_SHEET)
    sheet.sheet_state = "hidden"
    for choice in choices:
        sheet.append([fill(Cell(sheet, row=1, column=1), choice)])
    return f"{quote_sheetname(sheet.title)}!$A$1:$A${len(choices)}"


def add_drop_down(sheet: Any, choices: str, column: int, first_row: int, last_row: int) -> None:
    """Other values are allowed: a correction may be a new class, or several."""
    rule = DataValidation("list", formula1=choices, allow_blank=True, showErrorMessage=False)
    letter = get_column_letter(column)
    rule.add(f"{letter}{first_row}:{letter}{max(first_row, last_row)}")
    sheet.data_validations.append(rule)


def set_widths(sheet: Any, frame: pl.DataFrame, first_column: int) -> None:
    for number, column in enumerate(frame.head(100), first_column):
        texts = [column.name, *(cell_text(value) or "" for value in column.to_list())]
        # A Chinese character is two letters wide.
        widest = max(
            len(text) + sum(character > "\u2e7f" for character in text[:60]) for text in texts
        )
        sheet.column_dimensions[get_column_letter(number)].width = min(max(widest + 2, 12), 60)


def _fits(value: Any) -> bool:
    if isinstance(value, float):
        return math.isfinite(value)
    if isinstance(value, int):
        return abs(value) < 10**_DIGITS_KEPT
    if isinstance(value, decimal.Decimal):
        return len(value.as_tuple().digits) <= _DIGITS_KEPT
    if isinstance(value, datetime.date | datetime.time):
        return getattr(value, "tzinfo", None) is None and getattr(value, "year", 1900) >= 1900
    return isinstance(value, datetime.timedelta)
