"""Changing a worksheet: what stands around its rows is a tree, and the rows are a stream."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from copy import deepcopy

import polars as pl

from fenlei.io.formats.number_formats import GENERAL, TEXT, TWO_DECIMALS, Format
from fenlei.io.formats.ooxml import Area, Element, child, section, serialised
from fenlei.io.formats.sheet_xml import Row, SheetXml
from fenlei.io.headers import is_header
from fenlei.io.write.xlsx_cells import widths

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
