"""Adding whole sheets to a workbook, which may start out empty."""

import datetime
import io
from collections.abc import Iterable, Iterator, Sequence
from typing import IO, Any, NamedTuple

import polars as pl
from openpyxl import Workbook
from openpyxl.utils.datetime import MAC_EPOCH, WINDOWS_EPOCH, to_excel

from fenlei.io import limits
from fenlei.io.formats.grids import Book
from fenlei.io.formats.number_formats import GENERAL, TEXT, Format
from fenlei.io.formats.ooxml import (
    Area,
    Element,
    Package,
    child,
    column_letters,
)
from fenlei.io.formats.sheet_names import CLASSES_SHEET, free_title
from fenlei.io.table import Table, cell_text
from fenlei.io.write.xlsx_cells import cell_xml, check_fits, fits, flagged_rows, widths
from fenlei.io.write.xlsx_sheet import (
    column_formats,
    extend_to,
    lay_out,
    row_xml,
    set_widths,
    sheet_section,
    with_rows,
)
from fenlei.io.write.xlsx_styles import Styles
from fenlei.messages import write_errors

# A value and its number format.
Formatted = tuple[Any, Format]

_LONGEST_INLINE_LIST = 255
_TIME_FORMATS = {
    datetime.datetime: "yyyy-mm-dd h:mm:ss",
    datetime.date: "yyyy-mm-dd",
    datetime.time: "h:mm:ss",
    datetime.timedelta: "[hh]:mm:ss",
}
# The other built-in ones depend on the locale, and many programs take them for numbers.
_COMMON_TIME_FORMATS = (*range(14, 23), 45, 46, 47)
_CELL_MARKUP_BYTES, _HUGE_BYTES = 80, 2**30


class NewSheet(NamedTuple):
    """`first_cells` stand in for the first columns of each row of `frame`."""

    title: str
    frame: pl.DataFrame
    first_cells: Iterable[list[Formatted]] | None = None


def write_workbook(
    sheets: Sequence[NewSheet], file: IO[bytes], choices: Sequence[str] | None
) -> None:
    output = OutputBook()
    titles = [output.add_sheet(each.title) for each in sheets]
    listed = output.choice_list(choices)
    for title, each in zip(titles, sheets, strict=True):
        output.fill(each._replace(title=title), listed)
    output.save(file)


def formatted_cells(book: Book, table: Table, names: Sequence[str]) -> Iterator[list[Formatted]]:
    """These columns of a sheet, each cell in its own type and number format."""
    grid, formats = book.values(str(table.sheet)).fill_merges(), book.formats(str(table.sheet))
    columns = [table.column_numbers[table.frame.columns.index(name)] for name in names]
    down, across = grid.row_places, grid.column_places
    for row in table.rows:
        cells = grid.cells[down[row]]
        yield [(cells[across[column]], formats.get((row, column), GENERAL)) for column in columns]


class OutputBook:
    def __init__(self, package: Package | None = None) -> None:
        self.package = package or _empty_package()
        self.styles = Styles(self.package)
        settings = self.package.read(self.package.workbook).find("{*}workbookPr")
        is_mac = settings is not None and settings.get("date1904") in ("1", "true")
        self._epoch = MAC_EPOCH if is_mac else WINDOWS_EPOCH

    def save(self, file: IO[bytes]) -> None:
        self.package.save(file)

    def titles(self) -> list[str]:
        sheets = self.package.read(self.package.workbook).iterfind("{*}sheets/{*}sheet")
        return [sheet.get("name") for sheet in sheets]

    def add_sheet(self, wanted: str, ending: str = "", is_hidden: bool = False) -> str:
        """Returns its title. It goes last, since names and views know sheets by their places."""
        title, root = free_title(wanted, self.titles(), ending), self.package.new_root("worksheet")
        child(root, "dimension", ref="A1")
        child(root, "sheetData")
        sheets = self.package.edit(self.package.workbook).find("{*}sheets")
        number = max((int(sheet.get("sheetId", 0)) for sheet in sheets), default=0) + 1
        entry = child(sheets, "sheet", name=title, sheetId=number)
        entry.set(*self.package.add("worksheet", root))
        if is_hidden:
            entry.set("state", "hidden")
        return title

    def open_at(self, title: str) -> None:
        for view in self.package.edit(self.package.workbook).iterfind("{*}bookViews/{*}*"):
            view.set("activeTab", str(self.titles().index(title)))

    def choice_list(self, choices: Sequence[str] | None) -> str | None:
        """A list inside a rule takes no comma and few names; any other goes on a hidden sheet."""
        if not choices:
            return None
        inline = ",".join(choices)
        is_plain = inline.isprintable() and not any(set(each) & set(',;"=_') for each in choices)
        if is_plain and len(inline.encode("utf-16-le")) <= 2 * _LONGEST_INLINE_LIST:
            return f'"{inline}"'
        title, area = self.add_sheet(CLASSES_SHEET, is_hidden=True), Area(1, 1, len(choices), 1)
        rows = (self._row(n, [1], [(each, GENERAL)]) for n, each in enumerate(choices, 1))
        extend_to(self._write(title, rows), area)
        return area.on(title)

    def fill(self, sheet: NewSheet, choices: str | None) -> Element:
        frame = sheet.frame
        check_fits(frame, 1)
        size = frame.estimated_size() + _CELL_MARKUP_BYTES * frame.width * len(frame)
        root = self._write(sheet.title, self._frame_rows(sheet), size > _HUGE_BYTES)
        view = child(sheet_section(root, "sheetViews"), "sheetView", workbookViewId=0)
        child(view, "pane", ySplit=1, topLeftCell="A2", activePane="bottomLeft", state="frozen")
        lay_out(root, Area(1, 1, len(frame) + 1, frame.width), frame, choices)
        return root

    def copy_sheet(self, book: Book, title: str) -> str:
        """Add a sheet of an xls or ods file, with each cell where it was. Returns its new title."""
        grid, formats = book.values(title), book.formats(title)
        new = self.add_sheet(title, is_hidden=title not in book.visible)
        if not grid.cells:
            return new
        if grid.rows[-1] > limits.SHEET_ROWS:
            raise write_errors.SHEET_ROWS(limit=limits.SHEET_ROWS)
        texts = [[each if type(each) is str else None for each in row] for row in grid.cells]
        check_fits(pl.DataFrame(texts, orient="row", infer_schema_length=None), 0)

        def rows() -> Iterator[bytes]:
            for number, values in zip(grid.rows, grid.cells, strict=True):
                forms = (formats.get((number, column), GENERAL) for column in grid.columns)
                yield self._row(number, grid.columns, zip(values, forms, strict=True))

        root = self._write(new, rows())
        extend_to(root, Area(1, 1, grid.rows[-1], grid.columns[-1]))
        sample = [list(map(cell_text, row)) for row in grid.cells[:100]]
        set_widths(root, grid.columns, widths(pl.DataFrame(sample, orient="row")))
        for area in grid.merges:
            child(sheet_section(root, "mergeCells"), "mergeCell", ref=area)
        return new

    def _write(self, title: str, rows: Iterable[bytes], is_huge: bool = False) -> Element:
        part = self.package.sheets()[title]
        root = self.package.read(part)
        self.package.write(part, with_rows(root, rows), is_huge)
        return root

    def _frame_rows(self, sheet: NewSheet) -> Iterator[bytes]:
        frame, first_cells = sheet.frame, iter(sheet.first_cells or ())
        columns, bold = range(1, frame.width + 1), self.styles.cell(bold=True)
        names = zip(map(column_letters, columns), frame.columns, strict=True)
        yield row_xml(1, (cell_xml(f"{at}1", name, bold) for at, name in names))
        formats = [each if each == TEXT else GENERAL for each in column_formats(frame)]
        rows = zip(frame.iter_rows(), flagged_rows(frame), strict=True)
        for number, (values, flagged) in enumerate(rows, 2):
            cells = next(first_cells, [])
            cells += zip(values[len(cells) :], formats[len(cells) :], strict=True)
            yield self._row(number, columns, cells, flagged)

    def _row(
        self, number: int, columns: Iterable[int], cells: Iterable[Formatted], tinted: bool = False
    ) -> bytes:
        xml = []
        for column, (value, format) in zip(columns, cells, strict=True):
            if type(value) in _TIME_FORMATS and fits(value):
                is_known = isinstance(format, str) or format in _COMMON_TIME_FORMATS
                format = format if is_known else _TIME_FORMATS[type(value)]
                value = to_excel(value, self._epoch)
            style = self.styles.cell(format, tinted) if format or tinted else None
            xml.append(cell_xml(f"{column_letters(column)}{number}", value, style))
        return row_xml(number, xml)


def _empty_package() -> Package:
    Workbook().save(content := io.BytesIO())
    package = Package(content.getvalue())
    package.remove("worksheet")
    package.edit(package.workbook).find("{*}sheets").clear()
    return package
