"""A workbook's sheets as grids of the values that the user sees."""

import io
from bisect import bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import islice
from typing import Any

from python_calamine import CalamineWorkbook, CellError, SheetTypeEnum, SheetVisibleEnum

from fenlei.io import limits
from fenlei.io.formats.number_formats import Formats, Wanted, as_code, is_code_format, xlsx_formats
from fenlei.io.formats.ods import ListedSheet, ods_sheets
from fenlei.io.formats.ooxml import Area, Package, column_letters
from fenlei.io.formats.sheet_xml import Cell, SheetXml, listing
from fenlei.io.formats.xls import largest_rectangle, xls_formats, xls_sheets
from fenlei.io.sources import ZIP
from fenlei.messages import read_errors

Cells = list[list[Any]]

# Longer runs of empty rows and columns lead to a stray cell, and are no part of a table.
_MOST_EMPTY_ROWS, _MOST_EMPTY_COLUMNS = 100, 20
_MOST_STRAYS = 3
# The library loads a full rectangle. It may be this large, or this many times the filled cells.
_SMALL_RECTANGLE, _MOST_PADDING = 1_000_000, 30
_LISTED_IN_A_ROW = 1000
_FEWEST_BYTES_AN_XLS_CELL = 6
# The rows in use by the columns in use: any sheet may have this many, and more for each value.
_FEWEST_ALLOWED, _ALLOWED_FOR_EACH = 10_000_000, 200


@dataclass
class Grid:
    """`rows` and `columns` have the sheet's own numbers, from 1, for those of `cells`."""

    cells: Cells
    rows: Sequence[int]
    columns: Sequence[int]
    merges: list[Area]
    # The addresses of cells that were left out for standing far from the rest.
    strays: list[str] = field(default_factory=list)

    @cached_property
    def row_places(self) -> dict[int, int]:
        return {number: at for at, number in enumerate(self.rows)}

    @cached_property
    def column_places(self) -> dict[int, int]:
        return {number: at for at, number in enumerate(self.columns)}

    def fill_merges(self) -> "Grid":
        """A merged cell holds for all its rows."""
        for area in self.merges:
            top, left = self.row_places.get(area.top), self.column_places.get(area.left)
            if top is not None and left is not None:
                for row in self.cells[top + 1 : bisect_right(self.rows, area.bottom)]:
                    row[left] = self.cells[top][left]
        return self


class Book:
    """`titles` are those of all sheets, and `worksheets` of those that have cells."""

    def __init__(self, name: str, content: bytes) -> None:
        self._name, self._content = name, content
        self._is_xls = not content.startswith(ZIP)
        # The sheets, if the library would spell out too many empty cells on opening the file.
        self._listed = _sparse_xls(content) if self._is_xls else ods_sheets(content)
        package = None if self._is_xls or self._listed is not None else Package(content)
        # An xlsb file is a package too, but of binary parts.
        self.xlsx = package if package and package.workbook.endswith(".xml") else None
        self._xml: dict[str, SheetXml] = {}
        if self._listed is not None:
            self.titles = self.worksheets = list(self._listed)
            self.hidden = [title for title, sheet in self._listed.items() if sheet.is_hidden]
            self.visible = [title for title in self.titles if title not in self.hidden]
            return
        self._book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        sheets = [
            each for each in self._book.sheets_metadata if each.typ == SheetTypeEnum.WorkSheet
        ]
        self.titles, self.worksheets = self._book.sheet_names, [each.name for each in sheets]
        self.visible = [each.name for each in sheets if each.visible == SheetVisibleEnum.Visible]
        self.hidden = [each.name for each in sheets if each.visible == SheetVisibleEnum.Hidden]

    def xml(self, title: str) -> SheetXml:
        """Only the last one asked for is kept."""
        assert self.xlsx
        if title not in self._xml:
            self._xml = {title: SheetXml(self.xlsx.bytes_of(self.xlsx.sheets()[title]))}
        return self._xml[title]

    def values(self, title: str) -> Grid:
        if self._listed:
            return self._spread(self._listed[title].values, self._listed[title].merges)
        if self.xlsx and _is_sparse(self.xml(title)):
            return self._sparse_values(title)
        cells, merges = _loaded(self._book, title)
        width = len(cells[0]) if cells else 0
        return _trimmed(Grid(cells, range(1, len(cells) + 1), range(1, width + 1), merges))

    def formats(self, title: str, wanted: Wanted = bool) -> Formats:
        if self._is_xls:
            return xls_formats(self._content, title, wanted)
        if self._listed:
            return {at: each for at, each in self._listed[title].formats.items() if wanted(each)}
        return xlsx_formats(self.xlsx, self.xml(title), wanted) if self.xlsx else {}

    def shown(self, title: str) -> Grid:
        """The values, with each code that is stored as a number spelt as it is shown."""
        grid = self.values(title)
        for (row, column), format in self.formats(title, is_code_format).items():
            if row in grid.row_places and column in grid.column_places:
                cells, at = grid.cells[grid.row_places[row]], grid.column_places[column]
                if isinstance(cells[at], int | float) and cells[at] >= 0 and cells[at] % 1 == 0:
                    cells[at] = as_code(int(cells[at]), str(format))
        return _without_strays(grid.fill_merges())

    def totals_rows(self, title: str) -> dict[int, int]:
        """For each Excel table that has one, the number of its totals row by that of its first."""
        parts = self.xlsx.related(self.xlsx.sheets()[title], "table") if self.xlsx else {}
        tables = [self.xlsx.read(part) for part in parts.values() if self.xlsx]
        areas = [Area.of(each.get("ref")) for each in tables if int(each.get("totalsRowCount", 0))]
        return {area.top: area.bottom for area in areas}

    def unsaved(self, title: str) -> list[Cell]:
        """Formulas with no value. A program that asks for all to be worked out may store 0."""
        if not self.xlsx:
            return []
        asking = self.xlsx.read(self.xlsx.workbook).find("{*}calcPr[@fullCalcOnLoad='1']")
        return list(self.xml(title).unsaved(zero_is_unsaved=asking is not None))

    def _sparse_values(self, title: str) -> Grid:
        """The library reads a copy in which the filled cells stand side by side."""
        filled, package = list(self.xml(title).filled()), Package(self._content)
        for other, part in package.sheets().items():
            cells = [listing(filled, _LISTED_IN_A_ROW, self.xml(title))] if other == title else []
            package.write(part, cells)
        package.save(copy := io.BytesIO())
        rows, merges = _loaded(CalamineWorkbook.from_filelike(io.BytesIO(copy.getvalue())), title)
        values = [
            (Area(cell.row, cell.column, cell.row, cell.column), value)
            for start, row in zip(range(0, len(filled), _LISTED_IN_A_ROW), rows, strict=False)
            for cell, value in zip(filled[start : start + _LISTED_IN_A_ROW], row, strict=False)
        ]
        return self._spread(values, merges)

    def _spread(self, values: list[tuple[Area, Any]], merges: list[Area]) -> Grid:
        """A grid of only the rows and columns that have values."""
        if not values:
            return Grid([], [], [], merges)
        bottom, right = (max(area[edge] for area, _ in values) for edge in (2, 3))
        limit = min(limits.MAX_SHEET_CELLS, max(_FEWEST_ALLOWED, _ALLOWED_FOR_EACH * len(values)))
        too_large = read_errors.SHEET_TOO_LARGE(
            name=self._name, column=column_letters(right), row=bottom, limit=limit
        )
        if max(bottom, right) > limit:
            raise too_large
        rows = _covered((area.top, area.bottom) for area, _ in values)
        columns = _covered((area.left, area.right) for area, _ in values)
        if len(rows) * len(columns) > limit:
            raise too_large
        grid = Grid([[None] * len(columns) for _ in rows], rows, columns, merges)
        down, across = grid.row_places, grid.column_places
        for (top, left, bottom, right), value in values:
            for row in grid.cells[down[top] : down[bottom] + 1]:
                row[across[left] : across[right] + 1] = [value] * (right - left + 1)
        return _trimmed(grid)


def stored(cell: Any) -> Any:
    """A workbook has every number as a float, and an error such as #N/A as a kind of its own."""
    if type(cell) is float:
        return int(cell) if cell.is_integer() and abs(cell) < 2**63 else cell
    return cell.value if type(cell) is CellError else cell


def _is_sparse(sheet: SheetXml) -> bool:
    area = sheet.last_row() * sheet.most_columns()
    return area > _SMALL_RECTANGLE and area > _MOST_PADDING * sheet.count_filled()


def _sparse_xls(content: bytes) -> dict[str, ListedSheet] | None:
    most = max(_SMALL_RECTANGLE, _MOST_PADDING * len(content) // _FEWEST_BYTES_AN_XLS_CELL)
    return xls_sheets(content) if largest_rectangle(content) > most else None


def _loaded(book: CalamineWorkbook, title: str) -> tuple[Cells, list[Area]]:
    sheet = book.get_sheet_by_name(title, load_merged_cells=True)
    merges = [Area(*(at + 1 for at in (*first, *last))) for first, last in sheet.merged_cell_ranges]
    return sheet.to_python(False, empty_as_none=True, preserve_errors=True), merges


def _covered(spans: Iterable[tuple[int, int]]) -> list[int]:
    numbers = [0]
    for first, last in sorted(set(spans)):
        numbers += range(max(first, numbers[-1] + 1), last + 1)
    return numbers[1:]


def _trimmed(grid: Grid) -> Grid:
    """From A1 to the last cell that shows something, without the long empty runs."""
    cells, places = grid.cells, grid.column_places
    while cells and not any(map(_shows, cells[-1])):
        cells.pop()
    used = [number for number, at in places.items() if any(_shows(row[at]) for row in cells)]
    is_unbroken = cells and grid.rows[len(cells) - 1] == len(cells) and all(map(any, cells))
    if is_unbroken and used == list(range(1, len(places) + 1)):
        return replace(grid, rows=range(1, len(cells) + 1))
    numbered = zip(grid.rows, cells, strict=False)
    filled = {number: row for number, row in numbered if row.count(None) < len(row)}
    rows, columns = _bridged(filled, _MOST_EMPTY_ROWS), _bridged(used, _MOST_EMPTY_COLUMNS)
    if columns != list(grid.columns):
        filled = {
            number: [row[places[n]] if n in places else None for n in columns]
            for number, row in filled.items()
        }
    cells = [filled.get(number) or [None] * len(columns) for number in rows]
    return Grid(cells, rows, columns, grid.merges)


def _without_strays(grid: Grid) -> Grid:
    """Leave out any column that has only a few cells, all beyond a long empty run."""
    last_row, last_column = _unbroken(grid.rows), _unbroken(grid.columns)
    if (last_row, last_column) == (len(grid.rows), len(grid.columns)):
        return grid
    strays = []
    for at, number in enumerate(grid.columns):
        filled = (row for row, cells in enumerate(grid.cells) if cells[at] is not None)
        rows = list(islice(filled, _MOST_STRAYS + 1))
        if len(rows) <= _MOST_STRAYS and all(row >= last_row or at >= last_column for row in rows):
            strays += [(row, at, f"{column_letters(number)}{grid.rows[row]}") for row in rows]
    # What is near must be the table, and not a title with the table far from it.
    near = sum(cell is not None for row in grid.cells[:last_row] for cell in row[:last_column])
    if not strays or near <= len(strays):
        return grid
    for row, at, _ in strays:
        grid.cells[row][at] = None
    return replace(_trimmed(grid), strays=[address for *_, address in strays])


def _unbroken(numbers: Sequence[int]) -> int:
    """How many come before the first gap."""
    return bisect_right(range(len(numbers)), 0, key=lambda at: numbers[at] - numbers[0] - at)


def _shows(cell: Any) -> bool:
    return cell is not None and (not isinstance(cell, str) or bool(cell.strip()))


def _bridged(numbers: Iterable[int], most_between: int) -> list[int]:
    """These rising numbers, and those in the short gaps before each."""
    bridged, last = list[int](), 0
    for number in numbers:
        if 1 < number - last <= most_between + 1:
            bridged += range(last + 1, number)
        bridged.append(last := number)
    return bridged
