"""Adding columns to a copy of the user's workbook, which keeps its formats and hidden columns."""

import io
import warnings
from collections.abc import Sequence
from copy import copy
from typing import IO, Any, NamedTuple

import polars as pl
from openpyxl import Workbook, load_workbook
from openpyxl.utils import get_column_letter

from fenlei.io.review.headers import is_header
from fenlei.io.review.own_columns import make_room
from fenlei.io.table import Table
from fenlei.io.write import xlsx_cells as cells
from fenlei.messages import write_errors


class Addition(NamedTuple):
    table: Table
    columns: pl.DataFrame
    # The user's columns to pass on, or None for the whole workbook.
    keep: list[str] | None


def write_copy(
    original: bytes, additions: Sequence[Addition], file: IO[bytes], choices: Sequence[str] | None
) -> None:
    """Every table has a header row."""
    book = _load(additions[0].table.name, original)
    _freeze_formulas(book, additions[0].table.name, original)
    titles = [str(addition.table.sheet) for addition in additions]
    if additions[0].keep is not None:
        book = _kept_columns(book, additions)
    listed = cells.list_choices(book, choices) if choices else None
    for title, (table, columns, keep) in zip(titles, additions, strict=True):
        header = (table.header_row or 1) if keep is None else 1
        _add_columns(book[title], header, keep or table.frame.columns, columns, listed)
    book.active = book[titles[0]]
    for sheet in book.worksheets:
        sheet.sheet_view.tabSelected = sheet.title == titles[0]
    book.save(file)


def _load(name: str, original: bytes, values: bool = False) -> Any:
    try:
        with warnings.catch_warnings(action="ignore"):
            return load_workbook(io.BytesIO(original), data_only=values, rich_text=not values)
    except Exception as error:  # openpyxl is stricter than Excel, in many different ways.
        raise write_errors.CANNOT_COPY_WORKBOOK(name=name, cause=error) from error


def _freeze_formulas(book: Any, name: str, original: bytes) -> None:
    """openpyxl drops a formula's result, which other programs then read as blank: keep that."""
    formulas = [
        cell for sheet in book.worksheets for cell in sheet._cells.values() if cell.data_type == "f"
    ]
    if formulas:
        results = _load(name, original, values=True)
        for cell in formulas:
            result = results[cell.parent.title].cell(cell.row, cell.column)
            if result.value is not None:
                cell._value, cell.data_type = result.value, result.data_type


def _kept_columns(book: Any, additions: Sequence[Addition]) -> Any:
    """A new workbook, so that nothing the user left out can travel with it."""
    kept = Workbook()
    kept.remove(kept.active)
    for table, _, keep in additions:
        old, new = book[table.sheet], kept.create_sheet(table.sheet)
        for number, name in enumerate(keep or [], 1):
            source = table.frame.columns.index(name) + 1
            cells.fill(new.cell(1, number), name).font = cells.BOLD
            for row, (was, value) in enumerate(
                zip(table.rows, table.frame[name].to_list(), strict=True), 2
            ):
                cell, before = new.cell(row, number), old.cell(was, source)
                # A column of mixed types is text in the table, but each cell keeps its own.
                typed = before.value is not None and before.data_type in "ndb"
                cells.fill(
                    cell, before.value if typed else value
                ).number_format = before.number_format
            for size in old.column_dimensions.values():
                if size.min and size.min <= source <= size.max:
                    target = new.column_dimensions[get_column_letter(number)]
                    target.width, target.hidden = size.width, size.hidden
    return kept


def _add_columns(
    sheet: Any, header: int, own: list[str], columns: pl.DataFrame, choices: str | None
) -> None:
    cells.check_fits(columns, header)
    for old, new in make_room(own, columns.columns).items():
        sheet.cell(_top_of_merge(sheet, header, own.index(old) + 1), own.index(old) + 1).value = new
    # A merged title may reach past the table, and a merged cell cannot be written.
    below = [area.max_col for area in sheet.merged_cells.ranges if area.max_row >= header]
    filled = [column for (_, column), cell in sheet._cells.items() if cell.value is not None]
    first = max([len(own), *below, *filled]) + 1
    _free_columns_from(sheet, first)
    cells.set_widths(sheet, columns, first)
    for number, column in enumerate(columns, first):
        head = cells.fill(sheet.cell(header, number), column.name)
        head._style = copy(sheet.cell(header, len(own))._style)
        for row, value in enumerate(column.to_list(), header + 1):
            cell = cells.fill(sheet.cell(row, number), value)
            cell.number_format = (
                cells.TEXT_FORMAT if is_header(column.name, "corrected") else "General"
            )
        if choices and is_header(column.name, "corrected"):
            cells.add_drop_down(sheet, choices, number, header + 1, header + len(columns))
    last = first + columns.width - 1
    for row, flagged in enumerate(cells.flagged_rows(columns), header + 1):
        for number in range(1, last + 1) if flagged else ():
            if sheet.cell(row, number).fill.fill_type is None:  # The user's own colours stay.
                sheet.cell(row, number).fill = cells.TINT
    _widen_filters(sheet, header, last)


def _top_of_merge(sheet: Any, row: int, column: int) -> int:
    address = f"{get_column_letter(column)}{row}"
    return next((area.min_row for area in sheet.merged_cells.ranges if address in area), row)


def _free_columns_from(sheet: Any, first: int) -> None:
    """One width or hidden state often covers every column to the right of the table."""
    for letter, size in list(sheet.column_dimensions.items()):
        if size.min and size.min >= first:
            del sheet.column_dimensions[letter]
        elif size.max and size.max >= first:
            size.max = first - 1


def _widen_filters(sheet: Any, header: int, last: int) -> None:
    """Sorting by a filter that leaves out our columns would part rows from their predictions."""
    for table in list(sheet.tables.values()):
        if sheet[table.ref][0][0].row == header:
            # An Excel table is tied to its column names, so it becomes a plain filter.
            sheet.auto_filter.ref = table.ref
            del sheet.tables[table.name]
    if sheet.auto_filter.ref and ":" in sheet.auto_filter.ref:
        start, end = sheet.auto_filter.ref.replace("$", "").split(":")
        sheet.auto_filter.ref = (
            f"{start}:{get_column_letter(last)}{end.lstrip('ABCDEFGHIJKLMNOPQRSTUVWXYZ')}"
        )
