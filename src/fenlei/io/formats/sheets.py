"""Reading xlsx, xls and ods workbooks: which sheets hold data, and where each has its header."""

from collections.abc import Collection
from contextlib import suppress
from typing import Any

import polars as pl
from python_calamine import CellError

from fenlei.io import limits
from fenlei.io.cells import as_text, cell_text, typed_column
from fenlei.io.columns.choose import Chooser
from fenlei.io.columns.header import SAMPLE_ROWS, find_header, repeats
from fenlei.io.columns.names import TEXT_NAMES, called, is_known, name_key
from fenlei.io.formats.grids import Book, Cells
from fenlei.io.formats.sheet_names import CLASSES_SHEET, labelled_title, named_sheet, one_or_all
from fenlei.io.table import Table, column_names, is_unnamed, numbered
from fenlei.messages import FenleiError, read_errors, read_notes


def read_workbook(
    name: str,
    content: bytes,
    sheet: str | int | None,
    wanted: Collection[str],
    text_columns: Collection[str],
    of_data: Collection[str] = (),
) -> list[Table]:
    """`wanted` are all the columns that the caller has named, and `text_columns` some of them.

    The sheets `of_data` are read, whatever they look like.
    """
    try:
        book = Book(name, content)
        chosen = named_sheet(book.titles, sheet)
        shown = [title for title in book.visible if labelled_title(title) not in book.visible]
        grids = {title: book.shown(title) for title in ([chosen] if chosen else shown)}
        totals = {title: book.totals_rows(title) for title in grids}
    except (FenleiError, KeyboardInterrupt, SystemExit, MemoryError, ImportError):
        raise
    except BaseException as error:  # A Rust panic is not an Exception.
        raise read_errors.DAMAGED_WORKBOOK(name=name, cause=error) from error
    tables = [_table(name, title, grid, wanted) for title, grid in grids.items() if grid]
    data = _data_sheets(tables, grids, text_columns, of_data) if len(tables) > 1 else tables
    for table in data:
        table.workbook, table.sheets = content if book.xlsx else None, shown
        table.totals_row = totals[str(table.sheet)].get(table.header_row or 0)
    taken = {table.sheet for table in data}
    if others := [table.sheet for table in tables if table.sheet not in taken]:
        data[0].notes.append(read_notes.SHEETS_PASSED_OVER(name=name, sheets=others))
    hidden = [title for title in book.hidden if not title.startswith(CLASSES_SHEET)]
    if data and hidden and sheet is not None and not chosen:
        data[0].notes.append(read_notes.HIDDEN_SHEETS(name=name, sheets=hidden))
    return one_or_all(name, data, every=sheet is not None)


def _table(name: str, title: str, grid: Cells, wanted: Collection[str]) -> Table:
    top = next(index for index, row in enumerate(grid) if any(cell is not None for cell in row))
    sample = [
        [(cell_text(stored(cell)) or "").strip() for cell in row]
        for row in grid[top : top + SAMPLE_ROWS]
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
    names = column_names([None] * len(grid[0]) if header is None else map(stored, grid[start - 1]))
    limits.check_width(name, len(names))
    columns, with_errors = [], []
    for index, column in enumerate(names):
        cells = [row[index] for row in grid[start:]]
        kinds = set(map(type, cells))
        values = list(map(stored, cells)) if kinds & {float, CellError} else cells
        if CellError in kinds:
            with_errors.append(typed_column(column, values))
            values = [None if type(cell) is CellError else stored(cell) for cell in cells]
        columns.append(typed_column(column, values))
    table = Table(name, pl.DataFrame(columns), numbered(len(grid) - start, start + 1), sheet=title)
    table.original = table.frame.with_columns(with_errors) if with_errors else None
    table.header_row = None if header is None else start
    return table


def stored(cell: Any) -> Any:
    """A workbook has every number as a float, and an error such as #N/A as a kind of its own."""
    if type(cell) is float:
        return int(cell) if cell.is_integer() and abs(cell) < 2**63 else cell
    return cell.value if type(cell) is CellError else cell


def _continues(header: list[str], row: list[str]) -> bool:
    return any(above == cell and is_known(cell) for above, cell in zip(header, row, strict=True))


def _data_sheets(
    tables: list[Table],
    grids: dict[str, Cells],
    text_columns: Collection[str],
    of_data: Collection[str],
) -> list[Table]:
    """Pass over covers, notes and legends: small sheets that are not shaped like data."""
    main = max(tables, key=lambda table: (_has_text_name(table), _has_labels(table), len(table)))
    texts = [*text_columns, *called(main.frame.columns, TEXT_NAMES[0])]
    with suppress(FenleiError):
        texts += [name for name in Chooser(main).text([], [])[-1:] if not is_unnamed(name)]
    keys = frozenset(map(name_key, texts))

    def with_header(table: Table) -> Table:
        """A few rows are too few to show that an unfamiliar first one is a header."""
        if table.header_row or not texts:
            return table
        return _table(table.name, str(table.sheet), grids[str(table.sheet)], texts)

    def is_data(table: Table) -> bool:
        alike = table.header_row is not None and table.frame.columns == main.frame.columns
        sizeable = len(table) * 5 >= len(main) and (
            len(table) >= 20 or (_has_text_name(table) and table.frame.width == 1)
        )
        has_text = bool(called(table.frame.columns, keys))
        return len(table) > 0 and (alike or sizeable or has_text or _has_labels(table))

    tables = [table if table is main else with_header(table) for table in tables]
    return [table for table in tables if table is main or table.sheet in of_data or is_data(table)]


def _has_text_name(table: Table) -> bool:
    return len(table) > 0 and bool(called(table.frame.columns, TEXT_NAMES[0] | TEXT_NAMES[1]))


def _has_labels(table: Table) -> bool:
    columns = [as_text(column).drop_nulls().to_list() for column in table.frame.head(SAMPLE_ROWS)]
    return sum(map(bool, columns)) > 1 and any(
        len(cells) > 3 and repeats(cells) for cells in columns
    )
