"""Reading xlsx, xls and ods workbooks: which sheets hold data, and where each has its header."""

from collections.abc import Collection
from contextlib import suppress

import polars as pl
from python_calamine import CellError

from fenlei.io import limits
from fenlei.io.columns.choose import Chooser, Profile, is_prose
from fenlei.io.columns.names import (
    ALL_LABEL_NAMES,
    SAMPLE_ROWS,
    TEXT_NAMES,
    called,
    find_header,
    is_body,
    is_known,
    name_key,
    repeats,
)
from fenlei.io.columns.rows import totals_rows
from fenlei.io.formats.grids import Book, Grid, stored
from fenlei.io.formats.ooxml import column_letters, unquoted
from fenlei.io.formats.sheet_names import (
    CLASSES_SHEET,
    COPY_MARK,
    LABELLED_ENDING,
    free_title,
    named_sheet,
    one_or_all,
)
from fenlei.io.formats.sheet_xml import Cell
from fenlei.io.table import Table, as_text, cell_text, column_names, is_unnamed, typed_column
from fenlei.messages import FenleiError, abridged, read_errors, workbook_notes

# The rows that make a sheet of texts, under a header that says so and under any other.
_FEWEST_NAMED_TEXTS, _FEWEST_TEXTS = 3, 10


def read_workbook(
    name: str,
    content: bytes,
    sheet: str | int | None,
    wanted: Collection[str],
    text_columns: Collection[str],
    of_data: Collection[str] = (),
) -> list[Table]:
    """`wanted` are all the columns that the caller has named, and `text_columns` some of them.

    The sheets `of_data` are read, whatever they look like, and then no others.
    """
    try:
        book = Book(name, content)
        copies, chosen = _labelled_copies(book), named_sheet(book.titles, sheet)
        for _ in copies:  # A copy may have been copied in its turn.
            chosen = chosen and copies.get(chosen, chosen)
        shown = [title for title in book.visible if title not in copies]
        grids, unsaved, totals = {}, {}, {}
        for title in [chosen] if chosen else shown:
            grids[title], unsaved[title] = book.shown(title), book.unsaved(title)
            totals[title] = book.totals_rows(title)
    except (FenleiError, KeyboardInterrupt, SystemExit, MemoryError, ImportError):
        raise
    except BaseException as error:  # A Rust panic is not an Exception.
        raise read_errors.DAMAGED_WORKBOOK(name=name, cause=error) from error
    tables = [_table(name, title, grid, wanted) for title, grid in grids.items() if grid.cells]
    if not any(map(len, tables)) and (cells := next(filter(None, unsaved.values()), None)):
        raise workbook_notes.UNSAVED_TEXTS(name=name, cells=_unsaved_cells(cells))
    data = _data_sheets(tables, grids, text_columns, of_data) if len(tables) > 1 else tables
    for table in data:
        table.workbook, table.sheets = content, shown
        table.totals_row = totals[str(table.sheet)].get(table.header_row or 0)
        _check_unsaved(table, unsaved[str(table.sheet)], wanted, text_columns)
        if strays := grids[str(table.sheet)].strays:
            table.notes.append(workbook_notes.STRAY_CELLS(name=name, cells=abridged(strays)))
        table.notes += [
            workbook_notes.COPY_READ(name=name, copy=copy, sheet=title)
            for title, copy in copies.items()
            if copy == table.sheet
        ]
    taken = {table.sheet for table in data}
    if others := [table.sheet for table in tables if table.sheet not in taken]:
        note = workbook_notes.SHEETS_NOT_CHOSEN if of_data else workbook_notes.SHEETS_PASSED_OVER
        data[0].notes.append(note(name=name, sheets=others))
    hidden = [t for t in book.hidden if not t.startswith(CLASSES_SHEET) and t not in copies]
    if data and hidden and sheet is not None and not chosen:
        data[0].notes.append(workbook_notes.HIDDEN_SHEETS(name=name, sheets=hidden))
    return one_or_all(name, data, every=sheet is not None)


def _labelled_copies(book: Book) -> dict[str, str]:
    """The visible copy of each sheet that has one, and that has gained no rows since."""
    copies, unmarked = {}, set(book.visible)
    names = book.xlsx.read(book.xlsx.workbook).iter("{*}definedName") if book.xlsx else ()
    for name in names:
        last_row, place = name.get("name").removeprefix(COPY_MARK), name.get("localSheetId")
        if last_row.isdecimal() and place and (copy := book.titles[int(place)]) in unmarked:
            title = unquoted((name.text or "").removesuffix("REF!").rpartition("!")[0])
            unmarked.remove(copy)
            if title in book.worksheets and book.xml(title).last_row() <= int(last_row):
                copies[title] = copy
    # fenlei 0.2 set no mark, and it is not read from xls or ods.
    for title in book.visible:
        for copy in {free_title(title, (), LABELLED_ENDING), title[:22] + LABELLED_ENDING}:
            if copy in unmarked:
                copies.setdefault(title, copy)
    return {title: copy for title, copy in copies.items() if title != copy}


def _check_unsaved(
    table: Table, cells: list[Cell], wanted: Collection[str], text_columns: Collection[str]
) -> None:
    """Stop if texts or labels are formulas with no value, and mention any others."""
    cells = [cell for cell in cells if cell.row >= (table.header_row or 0)]
    if not cells:
        return
    names = table.frame.columns
    needed = called(names, ALL_LABEL_NAMES | frozenset(map(name_key, wanted)))
    needed += [names[int(n) - 1] for n in wanted if n.isdecimal() and 0 < int(n) <= len(names)]
    try:
        needed += Chooser(table).text([], list(text_columns))
    except FenleiError:
        needed += [] if text_columns and needed else names
    numbers = {table.column_numbers[names.index(name)] for name in needed}
    totals = totals_rows(table)
    if missing := [cell for cell in cells if cell.column in numbers and cell.row not in totals]:
        raise workbook_notes.UNSAVED_TEXTS(name=table.name, cells=_unsaved_cells(missing))
    table.notes.append(workbook_notes.UNSAVED(name=table.name, cells=_unsaved_cells(cells)))


def _unsaved_cells(cells: list[Cell]) -> str:
    first = f"{column_letters(cells[0].column)}{cells[0].row}"
    return workbook_notes.CELLS(first=first, count=len(cells)) if cells[1:] else first


def _table(name: str, title: str, grid: Grid, wanted: Collection[str]) -> Table:
    rows = grid.cells
    top = next(index for index, row in enumerate(rows) if any(cell is not None for cell in row))
    sample = [
        [(cell_text(stored(cell)) or "").strip() for cell in row]
        for row in rows[top : top + SAMPLE_ROWS]
    ]
    header = find_header(sample, wanted)
    # A header cell merged over two rows has been copied into both.
    while header is not None and _continues(sample, header):
        header += 1
    start = top if header is None else top + header + 1
    heads = [""] * len(grid.columns) if header is None else sample[header]
    names = column_names(h or f"column {n}" for h, n in zip(heads, grid.columns, strict=True))
    limits.check_width(name, len(names))
    columns, with_errors = [], []
    for index, column in enumerate(names):
        cells = [row[index] for row in rows[start:]]
        kinds = set(map(type, cells))
        values = list(map(stored, cells)) if kinds & {float, CellError} else cells
        if CellError in kinds:
            with_errors.append(typed_column(column, values))
            values = [None if type(cell) is CellError else stored(cell) for cell in cells]
        columns.append(typed_column(column, values))
    numbers = pl.Series("literal", grid.rows[start:], pl.Int64)
    table = Table(name, pl.DataFrame(columns), numbers, sheet=title)
    table.original = table.frame.with_columns(with_errors) if with_errors else None
    table.header_row = None if header is None else grid.rows[start - 1]
    table.column_numbers = list(grid.columns)
    return table


def _continues(sample: list[list[str]], header: int) -> bool:
    pairs = (zip(sample[header], row, strict=True) for row in sample[header + 1 : header + 2])
    return any(above == cell and is_known(cell) for row in pairs for above, cell in row)


def _data_sheets(
    tables: list[Table],
    grids: dict[str, Grid],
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
        """A few rows are too few to show that an unknown first one is a header."""
        if table.header_row or not texts:
            return table
        return _table(table.name, str(table.sheet), grids[str(table.sheet)], texts)

    def is_data(table: Table) -> bool:
        alike = table.header_row is not None and table.frame.columns == main.frame.columns
        sizeable = len(table) * 5 >= len(main) and (
            len(table) >= 20 or (_has_text_name(table) and table.frame.width == 1)
        )
        has_text = bool(called(table.frame.columns, keys)) or _has_other_texts(table, main)
        return len(table) > 0 and (alike or sizeable or has_text or _has_labels(table))

    tables = [table if table is main else with_header(table) for table in tables]
    chosen = [table for table in tables if table.sheet in of_data]
    return chosen or [table for table in tables if table is main or is_data(table)]


def _has_other_texts(table: Table, main: Table) -> bool:
    """Whether a sheet has prose under a header, and is no legend of classes or columns."""
    try:
        name = Chooser(table).text([], [])[-1]
    except FenleiError:
        return False
    is_named = is_body(name) or called([name], TEXT_NAMES[1])
    if not table.header_row or len(table) < (_FEWEST_NAMED_TEXTS if is_named else _FEWEST_TEXTS):
        return False
    terms = {*main.frame.columns}.union(*filter(repeats, _sample(main)))
    for column, cells in zip(table.frame.columns, _sample(table), strict=True):
        is_key = called([column], ALL_LABEL_NAMES) or sum(map(terms.__contains__, cells)) > 1
        if is_key and len(set(cells)) == len(cells) > 0 and not cells[0].isdecimal():
            return False
    return is_prose(Profile.of(table.frame[name].head(SAMPLE_ROWS)))


def _sample(table: Table) -> list[list[str]]:
    return [as_text(column).drop_nulls().to_list() for column in table.frame.head(SAMPLE_ROWS)]


def _has_text_name(table: Table) -> bool:
    return len(table) > 0 and bool(called(table.frame.columns, TEXT_NAMES[0] | TEXT_NAMES[1]))


def _has_labels(table: Table) -> bool:
    columns = _sample(table)
    return sum(map(bool, columns)) > 1 and any(
        len(cells) > 3 and repeats(cells) for cells in columns
    )
