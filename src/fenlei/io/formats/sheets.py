"""Reading xlsx, xls and ods workbooks."""

import io
from collections.abc import Collection
from typing import Any

import polars as pl
from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from fenlei.io import limits
from fenlei.io.columns.header import SAMPLE_ROWS, find_header, repeats
from fenlei.io.columns.names import TEXT_NAMES, called, is_known, name_key
from fenlei.io.formats.zipped import Merge, inspect_zipped
from fenlei.io.table import Table, as_text, cell_text, column_names, numbered, typed_column
from fenlei.messages import FenleiError, Message, read_errors, read_notes
from fenlei.messages.usage_errors import unknown

ALL_SHEETS = "all"


def read_workbook(
    name: str, content: bytes, sheet: str | int | None, wanted: Collection[str]
) -> list[Table]:
    try:
        ods_merges = inspect_zipped(name, content)
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        chosen = _named_sheet(book.sheet_names, sheet)
        visible = [
            entry.name
            for entry in book.sheets_metadata
            if entry.visible == SheetVisibleEnum.Visible and entry.typ == SheetTypeEnum.WorkSheet
        ]
        grids = {
            title: _cells(book, title, ods_merges) for title in ([chosen] if chosen else visible)
        }
    except (FenleiError, KeyboardInterrupt):
        raise
    except BaseException as error:  # A Rust panic is not an Exception.
        raise read_errors.DAMAGED_WORKBOOK(name=name, cause=error) from error
    tables = [_table(name, title, grid, wanted) for title, grid in grids.items() if grid]
    for table in tables:
        table.xlsx = content if b"xl/workbook.xml" in content else None
    return _data_sheets(name, tables, every=sheet is not None) if len(tables) > 1 else tables


def _named_sheet(titles: list[str], sheet: str | int | None) -> str | None:
    wanted = str(sheet)
    if sheet is None or wanted.lower() == ALL_SHEETS:
        return None
    matches = [title for title in titles if name_key(title) == name_key(wanted)]
    if matches:
        return wanted if wanted in matches else matches[0]
    if wanted.isdecimal() and 1 <= int(wanted) <= len(titles):
        return titles[int(wanted) - 1]
    raise unknown(Message("sheet"), wanted, [*titles, ALL_SHEETS])


def _cells(
    book: CalamineWorkbook, title: str, ods_merges: dict[str, list[Merge]] | None
) -> list[list[Any]]:
    """The rows from A1 to the last one with content. A merged cell holds for all its rows."""
    sheet = book.get_sheet_by_name(title, load_merged_cells=ods_merges is None)
    grid: list[list[Any]] = sheet.to_python(skip_empty_area=False, empty_as_none=True)
    while grid and not any((cell_text(cell) or "").strip() for cell in grid[-1]):
        grid.pop()
    merges = sheet.merged_cell_ranges if ods_merges is None else ods_merges.get(title, [])
    for (top, left), (bottom, _) in merges:
        if top < len(grid) and left < len(grid[top]):
            for row in grid[top + 1 : bottom + 1]:
                row[left] = grid[top][left]
    return grid


def _table(name: str, title: str, grid: list[list[Any]], wanted: Collection[str]) -> Table:
    top = next(index for index, row in enumerate(grid) if any(cell is not None for cell in row))
    sample = [
        [(cell_text(cell) or "").strip() for cell in row] for row in grid[top : top + SAMPLE_ROWS]
    ]
    header = find_header(sample, wanted)
    # A header cell merged over two rows has been copied into both.
    while (
        header is not None
        and header + 1 < len(sample)
        and _continues(sample[header], sample[header + 1])
    ):
        header += 1
    start = top if header is None else top + header + 1
    names = column_names([None] * len(grid[0]) if header is None else grid[start - 1])
    limits.check_width(name, len(names))
    columns = [
        typed_column(column, [_whole(row[index]) for row in grid[start:]])
        for index, column in enumerate(names)
    ]
    rows = numbered(len(grid) - start, start + 1)
    return Table(
        name, pl.DataFrame(columns), rows, sheet=title, header_row=None if header is None else start
    )


def _continues(header: list[str], row: list[str]) -> bool:
    return any(above == cell and is_known(cell) for above, cell in zip(header, row, strict=True))


def _whole(cell: Any) -> Any:
    """A workbook stores every number as a float."""
    return int(cell) if type(cell) is float and cell.is_integer() and abs(cell) < 2**63 else cell


def _data_sheets(name: str, tables: list[Table], every: bool) -> list[Table]:
    """Pass over covers, notes and legends: small sheets that are not shaped like data."""
    main = max(tables, key=lambda table: (_has_text_name(table), _has_labels(table), len(table)))

    def is_data(table: Table) -> bool:
        alike = table.header_row is not None and table.frame.columns == main.frame.columns
        sizeable = len(table) * 5 >= len(main) and (
            len(table) >= 20 or (_has_text_name(table) and table.frame.width == 1)
        )
        return table is main or (len(table) > 0 and (alike or sizeable or _has_labels(table)))

    data = [table for table in tables if is_data(table)]
    if len(data) > 1 and not every:
        sheets = [Message("{sheet} ({rows:,} rows)", sheet=t.sheet, rows=len(t)) for t in data]
        raise read_errors.SEVERAL_SHEETS(name=name, sheets=sheets)
    if others := [table.sheet for table in tables if not is_data(table)]:
        data[0].notes.append(read_notes.SHEETS_PASSED_OVER(name=name, sheets=others))
    if len(data) > 1:
        for table in data:
            table.name = f"{name}[{table.sheet}]"
    return data


def _has_text_name(table: Table) -> bool:
    return len(table) > 0 and bool(called(table.frame.columns, TEXT_NAMES[0] | TEXT_NAMES[1]))


def _has_labels(table: Table) -> bool:
    columns = [as_text(column).drop_nulls().to_list() for column in table.frame.head(SAMPLE_ROWS)]
    return sum(map(bool, columns)) > 1 and any(
        len(cells) > 3 and repeats(cells) for cells in columns
    )
