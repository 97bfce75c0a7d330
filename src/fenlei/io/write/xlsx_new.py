"""Writing worksheets and their styles into a workbook, which may start out empty."""

import datetime
import io
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from copy import deepcopy
from functools import cache
from typing import IO, Any, NamedTuple

import polars as pl
from openpyxl import Workbook
from openpyxl.utils.datetime import MAC_EPOCH, WINDOWS_EPOCH, to_excel

from fenlei.io import limits
from fenlei.io.formats.grids import Book
from fenlei.io.formats.ooxml import (
    FIRST_CUSTOM,
    GENERAL,
    TEXT,
    TWO_DECIMALS,
    Area,
    Element,
    Format,
    Package,
    Row,
    SheetXml,
    child,
    column_letters,
    section,
    serialised,
)
from fenlei.io.formats.sheet_names import CLASSES_SHEET, free_title
from fenlei.io.headers import is_header
from fenlei.io.table import Table, cell_text
from fenlei.io.write.xlsx_cells import cell_xml, check_fits, fits, flagged_rows, widths
from fenlei.messages import write_errors

# The order of a worksheet's sections, which Excel insists on.
_SHEET_SECTIONS = (
    "dimension sheetViews sheetFormatPr "
    "cols sheetData sheetCalcPr sheetProtection protectedRanges scenarios autoFilter sortState "
    "dataConsolidate customSheetViews mergeCells phoneticPr conditionalFormatting dataValidations "
    "hyperlinks printOptions pageMargins pageSetup headerFooter rowBreaks colBreaks "
    "customProperties cellWatches ignoredErrors smartTags drawing legacyDrawing legacyDrawingHF "
    "drawingHF picture AlternateContent oleObjects controls webPublishItems tableParts extLst"
)
_SPANS = re.compile(rb"""\sspans=["'][^"']*["']|/(?=>)""")

# A row's number, and what makes the XML of its new cells from the attributes of its old ones.
# Both are by column.
RowChange = tuple[int, Callable[[dict[int, bytes]], dict[int, str]]]
Pieces = Iterator[bytes | memoryview]

_STYLE_SECTIONS = (
    "numFmts fonts fills borders cellStyleXfs cellXfs cellStyles dxfs tableStyles colors extLst"
)
_TINT_COLOUR = "FFFFF2CC"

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


# Writing a worksheet: what stands around its rows is a tree, and the rows are a stream.


def sheet_section(root: Element, name: str) -> Element:
    return section(root, name, _SHEET_SECTIONS)


def with_rows(outline: Element, rows: Iterable[bytes | memoryview]) -> Pieces:
    """The whole sheet. `outline` may change until the first piece is asked for."""
    sheet_section(outline, "sheetData").text = ""
    around = SheetXml(serialised(outline))
    yield around.bytes[: around.start]
    yield from rows
    yield around.bytes[around.end :]


def row_xml(number: int, cells: Iterable[str]) -> bytes:
    return f'<row r="{number}">{"".join(cells)}</row>'.encode()


def changed_rows(sheet: SheetXml, changes: Iterable[RowChange]) -> Pieces:
    """`changes` are in the order of the rows. All other rows and cells are copied as they are."""
    xml, done, rows = memoryview(sheet.bytes), sheet.start, sheet.rows()
    row = next(rows, None)
    for number, new_cells in changes:
        while row and row.number < number:
            row = next(rows, None)
        if (start := row.start if row else sheet.end) > done:
            yield xml[done:start]
        if row and row.number == number:
            yield _changed_row(sheet, row, new_cells)
            done = row.end
        else:
            yield sheet.tagged(row_xml(number, new_cells({}).values()))
            done = start
    yield xml[done : sheet.end]


def _changed_row(
    sheet: SheetXml, row: Row, new_cells: Callable[[dict[int, bytes]], dict[int, str]]
) -> bytes:
    old = dict(sheet.cells(row))
    cells = {column: cell[0] for column, cell in old.items()}
    for column, cell in new_cells({column: cell[1] for column, cell in old.items()}).items():
        cells[column] = sheet.tagged(cell.encode())
    opening = _SPANS.sub(b"", sheet.bytes[row.start : row.inside.start])
    rest = sheet.bytes[old[max(old)].end() if old else row.inside.start : row.inside.stop]
    return b"".join(
        [opening, *map(cells.__getitem__, sorted(cells)), rest, sheet.tagged(b"</row>")]
    )


def column_formats(frame: pl.DataFrame) -> list[Format]:
    """For our own columns. A `TEXT` cell is for typing in: it keeps 007 or 1-2 as typed."""
    return [
        TEXT if is_header(name, "corrected") else TWO_DECIMALS if dtype.is_float() else GENERAL
        for name, dtype in frame.schema.items()
    ]


def lay_out(root: Element, area: Area, frame: pl.DataFrame, choices: str | None) -> None:
    """Size the `area` that a frame and its header take, and offer `choices` in `corrected`."""
    set_widths(root, range(area.left, area.right + 1), widths(frame))
    extend_to(root, area)
    corrected = [at for at, name in enumerate(frame.columns) if is_header(name, "corrected")]
    if choices and corrected:
        # Other values are allowed: a correction may be a new class, or several.
        column, rules = area.left + corrected[-1], sheet_section(root, "dataValidations")
        cells = Area(area.top + 1, column, max(area.bottom, area.top + 1), column)
        rule = child(rules, "dataValidation", type="list", allowBlank=1, sqref=cells)
        child(rule, "formula1").text = choices
        rules.set("count", str(len(rules)))


def hide_as_in(old: Element, new: Element, numbers: Sequence[int]) -> None:
    """The first columns of a `new` sheet are those with these numbers in the `old` one."""
    for hidden in old.iterfind("{*}cols/*[@hidden]"):
        span = range(int(hidden.get("min")), int(hidden.get("max")) + 1)
        for number, column in zip(numbers, sheet_section(new, "cols"), strict=False):
            if number in span:
                column.set("hidden", hidden.get("hidden"))


def extend_to(root: Element, area: Area) -> None:
    for size in root.iterfind("{*}dimension"):
        old = Area.of(size.get("ref", "A1"))
        new = old._replace(bottom=max(old.bottom, area.bottom), right=max(old.right, area.right))
        size.set("ref", str(new))


def set_widths(root: Element, numbers: Sequence[int], sizes: Sequence[float]) -> None:
    """One width or hidden state often covers every column to the right of the table."""
    columns = sheet_section(root, "cols")
    for old in list(columns):
        low, high = int(old.get("min")), int(old.get("max"))
        if low <= numbers[-1] and high >= numbers[0]:
            columns.remove(old)
            for start, end in ((low, numbers[0] - 1), (numbers[-1] + 1, high)):
                if start <= end:
                    columns.append(deepcopy(old))
                    columns[-1].attrib.update({"min": str(start), "max": str(end)})
    for number, width in zip(numbers, sizes, strict=True):
        child(columns, "col", min=number, max=number, width=width, customWidth=1)
    columns[:] = sorted(columns, key=lambda column: int(column.get("min")))


# The styles of added cells. They go after the workbook's own, whose numbers must not change.


class Styles:
    def __init__(self, package: Package) -> None:
        if not package.related(package.workbook, "styles"):
            package.add("styles", package.new_root("styleSheet"))
        self._root = package.edit(next(iter(package.related(package.workbook, "styles").values())))
        for name, first in (("fonts", "font"), ("borders", "border"), ("cellXfs", "xf")):
            if not len(self._section(name)):
                self._add(name, first)
        while len(self._section("fills")) < 2:  # Excel ignores what the first two say.
            child(self._add("fills", "fill"), "patternFill", patternType="none")
        pattern = child(self._add("fills", "fill"), "patternFill", patternType="solid")
        child(pattern, "fgColor", rgb=_TINT_COLOUR)
        self._tint = len(self._section("fills")) - 1
        self.cell = cache(self._cell)

    def _cell(
        self,
        format: Format = GENERAL,
        tinted: bool = False,
        beside: str | None = None,
        unlocked: bool = False,
        bold: bool = False,
    ) -> str:
        """The number of a style with the borders of the one `beside`."""
        styles = self._section("cellXfs")
        own = styles[int(beside) if beside and int(beside) < len(styles) else 0]
        style = self._add("cellXfs", "xf")
        numbers = {
            "numFmtId": self._format_number(format),
            "fontId": self._bold_font() if bold else styles[0].get("fontId", 0),
            "fillId": self._tint * tinted,
            "borderId": own.get("borderId", 0),
        }
        style.attrib.update({name: str(number) for name, number in numbers.items()})
        for applied in ("NumberFormat", "Font", "Fill", "Border", "Alignment", "Protection"):
            style.set(f"apply{applied}", "1")
        for alignment in own.iterfind("{*}alignment[@vertical]"):
            child(style, "alignment", vertical=alignment.get("vertical"))
        if unlocked:
            child(style, "protection", locked=0)
        return str(len(styles) - 1)

    def _format_number(self, format: Format) -> int:
        if isinstance(format, int):
            return format
        known = {e.get("formatCode"): int(e.get("numFmtId")) for e in self._section("numFmts")}
        if format not in known:
            # Conditional formats have numbers from the same series.
            taken = (int(each.get("numFmtId")) for each in self._root.iter("{*}numFmt"))
            known[format] = max([FIRST_CUSTOM - 1, *taken]) + 1
            entry = self._add("numFmts", "numFmt")
            entry.attrib.update({"numFmtId": str(known[format]), "formatCode": format})
        return known[format]

    def _bold_font(self) -> int:
        font, fonts = self._add("fonts", "font"), self._section("fonts")
        child(font, "b")
        font.extend(deepcopy(each) for each in fonts[0] if each.tag != font[0].tag)
        return len(fonts) - 1

    def _section(self, name: str) -> Element:
        return section(self._root, name, _STYLE_SECTIONS)

    def _add(self, section: str, name: str) -> Element:
        parent = self._section(section)
        parent.set("count", str(len(parent) + 1))
        return child(parent, name)


# Adding whole sheets.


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
