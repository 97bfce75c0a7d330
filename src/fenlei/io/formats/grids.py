"""A workbook's sheets as grids of the values that the user sees."""

import io
import re
from itertools import product
from typing import Any

from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from fenlei.io import limits
from fenlei.io.cells import cell_text
from fenlei.io.formats.foreign import ZIP
from fenlei.io.formats.number_formats import as_code, is_code_format, xls_code_formats, xlsx_formats
from fenlei.io.formats.ods import ods_sheets
from fenlei.io.formats.ooxml import Area, Package, column_number
from fenlei.messages import read_errors

Cells = list[list[Any]]

# A cell past column Z with something in it.
_FAR_CELL = re.compile(rb'<c r="([A-Z]{2,3})\d+"[^>/]*>')
_FILLED_ROW = re.compile(rb'<c r="[A-Z]+(\d{4,})"[^>/]*>')


class Book:
    def __init__(self, name: str, content: bytes) -> None:
        self._name, self._content = name, content
        self._ods = ods_sheets(content) if content.startswith(ZIP) else None
        package = Package(content) if content.startswith(ZIP) and self._ods is None else None
        # An xlsb file is a package too, but of binary parts.
        self.xlsx = package if package and package.workbook.endswith(".xml") else None
        self._book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        sheets = [
            each for each in self._book.sheets_metadata if each.typ == SheetTypeEnum.WorkSheet
        ]
        self.titles = self._book.sheet_names
        self.visible = [each.name for each in sheets if each.visible == SheetVisibleEnum.Visible]
        self.hidden = [each.name for each in sheets if each.visible == SheetVisibleEnum.Hidden]

    def values(self, title: str) -> Cells:
        """The rows from A1 to the last one with content. A merged cell holds for all its rows."""
        if self.xlsx:
            _check_area(self._name, self.xlsx.bytes_of(self.xlsx.sheets()[title]))
        sheet = self._book.get_sheet_by_name(title, load_merged_cells=self._ods is None)
        grid: Cells = sheet.to_python(False, empty_as_none=True, preserve_errors=True)
        while grid and not any((cell_text(cell) or "").strip() for cell in grid[-1]):
            grid.pop()
        merges = self._ods[title].merges if self._ods else sheet.merged_cell_ranges
        for (top, left), (bottom, _) in merges:
            if top < len(grid) and left < len(grid[top]):
                for row in grid[top + 1 : bottom + 1]:
                    row[left] = grid[top][left]
        return grid

    def shown(self, title: str) -> Cells:
        """The values, with each code that is stored as a number spelt as it is shown."""
        grid = self.values(title)
        if self._ods:
            for rows, columns, shown in self._ods[title].codes:
                for row, column in product(rows, columns):
                    grid[row][column] = shown
            return grid
        if self.xlsx:
            formats = xlsx_formats(self.xlsx, title, is_code_format)
        else:
            formats = (
                {} if self._content.startswith(ZIP) else xls_code_formats(self._content, title)
            )
        for (row, column), format in formats.items():
            value = grid[row][column] if row < len(grid) and column < len(grid[row]) else None
            if isinstance(value, int | float) and value >= 0 and value % 1 == 0:
                grid[row][column] = as_code(int(value), str(format))
        return grid

    def totals_rows(self, title: str) -> dict[int, int]:
        """For each Excel table that has one, the number of its totals row by that of its first."""
        parts = self.xlsx.related(self.xlsx.sheets()[title], "table") if self.xlsx else {}
        tables = [self.xlsx.read(part) for part in parts.values() if self.xlsx]
        areas = [Area.of(each.get("ref")) for each in tables if int(each.get("totalsRowCount", 0))]
        return {area.top: area.bottom for area in areas}


def _check_area(name: str, sheet: bytes) -> None:
    """A sheet is loaded as a full rectangle, so one stray cell far away can take gigabytes."""
    letters = max(set(_FAR_CELL.findall(sheet)), key=lambda found: (len(found), found), default=b"")
    columns = column_number(letters.decode())
    if columns * limits.SHEET_ROWS > limits.MAX_SHEET_CELLS:
        rows = max(map(int, _FILLED_ROW.findall(sheet)), default=0)
        if rows * columns > limits.MAX_SHEET_CELLS:
            raise read_errors.SHEET_TOO_LARGE(
                name=name, column=letters.decode(), row=rows, limit=limits.MAX_SHEET_CELLS
            )
