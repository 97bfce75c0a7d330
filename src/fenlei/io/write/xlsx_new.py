"""Writing frames as a new workbook."""

from collections.abc import Iterable, Iterator, Sequence
from typing import IO, Any, NamedTuple

import polars as pl
from openpyxl import Workbook
from openpyxl.cell import Cell, WriteOnlyCell
from openpyxl.styles import Font, PatternFill
from openpyxl.styles.numbers import BUILTIN_FORMATS
from openpyxl.worksheet.datavalidation import DataValidation

from fenlei.io.formats.grids import Book
from fenlei.io.formats.number_formats import xlsx_formats
from fenlei.io.formats.ooxml import Area, column_letters
from fenlei.io.formats.sheet_names import CLASSES_SHEET
from fenlei.io.formats.sheets import stored
from fenlei.io.review.headers import is_header
from fenlei.io.table import Table
from fenlei.io.write import xlsx_cells as cells

_TINT = PatternFill("solid", fgColor=cells.TINT_COLOUR)
_BOLD = Font("Calibri", 11, bold=True)
# A value and its number format, if it has one.
Formatted = tuple[Any, str | None]


class NewSheet(NamedTuple):
    """`first_cells` stand in for the first columns of each row of `frame`."""

    title: str
    frame: pl.DataFrame
    first_cells: Iterable[list[Formatted]] | None = None


def write_workbook(
    sheets: Sequence[NewSheet], file: IO[bytes], choices: Sequence[str] | None
) -> None:
    for each in sheets:
        cells.check_fits(each.frame, 1)
    book = Workbook(write_only=True)
    # A list inside a rule takes no comma and few names, so the classes go on a hidden sheet.
    listed = f"'{CLASSES_SHEET}'!$A$1:$A${len(choices)}" if choices else None
    for each in sheets:
        _write_sheet(book.create_sheet(each.title), each, listed)
    if choices:
        hidden = book.create_sheet(CLASSES_SHEET)
        hidden.sheet_state = "hidden"
        for choice in choices:
            hidden.append([_cell(hidden, choice)])
    book.save(file)


def formatted_cells(table: Table, names: Sequence[str]) -> Iterator[list[Formatted]]:
    """These columns of an xlsx sheet, each cell in its own type and number format."""
    book, title = Book(table.name, table.workbook or b""), str(table.sheet)
    assert book.xlsx
    grid, formats = book.values(title), xlsx_formats(book.xlsx, title, bool)
    places = [table.frame.columns.index(name) for name in names]
    for row in table.rows - 1:
        found = [(stored(grid[row][at]), formats.get((row, at))) for at in places]
        yield [
            (value, BUILTIN_FORMATS.get(form) if isinstance(form, int) else form)
            for value, form in found
        ]


def _write_sheet(sheet: Any, content: NewSheet, choices: str | None) -> None:
    frame, first_cells = content.frame, iter(content.first_cells or ())
    sheet.freeze_panes = "A2"
    for number, width in enumerate(cells.widths(frame), 1):
        sheet.column_dimensions[column_letters(number)].width = width
    corrected = max(
        (at for at, name in enumerate(frame.columns) if is_header(name, "corrected")), default=None
    )
    if choices and corrected is not None:
        # Other values are allowed: a correction may be a new class, or several.
        rule = DataValidation("list", formula1=choices, allow_blank=True, showErrorMessage=False)
        rule.add(str(Area(2, corrected + 1, max(2, len(frame) + 1), corrected + 1)))
        sheet.data_validations.append(rule)
    header = [_cell(sheet, name) for name in frame.columns]
    for cell in header:
        cell.font = _BOLD
    sheet.append(header)
    for values, flagged in zip(frame.iter_rows(), cells.flagged_rows(frame), strict=True):
        row = [_cell(sheet, *each) for each in next(first_cells, ())]
        row += [_cell(sheet, value) for value in values[len(row) :]]
        if corrected is not None:  # So that a typed 007 or 1-2 stays as typed.
            row[corrected].number_format = "@"
        for cell in row if flagged else ():
            cell.fill = _TINT
        sheet.append(row)


def _cell(sheet: Any, value: Any, format: str | None = None) -> Cell:
    """Text is always a text cell, and so is any value that a sheet would alter."""
    cell = WriteOnlyCell(sheet)
    if value is None or cells.fits(value):
        cell.value = value
    else:
        # The public setter would cut escaped text at the limit, and take =A1 for a formula.
        cell._value, cell.data_type = cells.escaped(value), "s"
    if format:
        cell.number_format = format
    return cell
