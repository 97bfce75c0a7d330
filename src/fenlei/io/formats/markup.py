"""Web pages and Excel 2003 XML, which office systems export as `.xls`, turned into a workbook."""

import io
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from lxml import etree
from openpyxl import Workbook

from fenlei.io import limits
from fenlei.io.formats.ooxml import Area, Package, column_letters
from fenlei.io.formats.sheet_names import free_title
from fenlei.io.write.xlsx_cells import cell_xml
from fenlei.messages import read_errors

_OFFICE = "{urn:schemas-microsoft-com:office:spreadsheet}"
_SPACES, _LINE_ENDS = re.compile(r"[ \t\r\n\f]+"), re.compile(r" ?\n ?")
_is_whole_number = re.compile(r"0|-?[1-9][0-9]{0,9}").fullmatch
_is_number = re.compile(r"-?[0-9]{1,15}(\.[0-9]+)?([eE][-+]?[0-9]{1,2})?").fullmatch
_FEWEST_ROWS = 3


def as_workbook(name: str, content: bytes, is_xml: bool) -> bytes:
    """An xlsx file with a sheet for each table, so that all else is as for any workbook."""
    reader = _Worksheets(name) if is_xml else _Page(name)
    parser = (
        etree.XMLParser(target=reader, encoding="utf-8", resolve_entities=False)
        if is_xml
        else etree.HTMLParser(target=reader, encoding="utf-8", huge_tree=True)
    )
    try:
        etree.fromstring(content.lstrip(), parser)
    except etree.LxmlError as error:
        raise read_errors.DAMAGED_WORKBOOK(name=name, cause=error) from error
    sheets = [sheet for sheet in reader.sheets if sheet.cells]
    if all(sheet.is_hidden for sheet in sheets):
        raise read_errors.NO_TABLE_IN_PAGE(name=name)
    book = Workbook()
    book.remove(book.worksheets[0])
    for number, sheet in enumerate(sheets, 1):
        title = free_title(sheet.title or f"Sheet{number}", book.sheetnames)
        book.create_sheet(title).sheet_state = "hidden" if sheet.is_hidden else "visible"
    book.save(empty := io.BytesIO())
    package = Package(empty.getvalue())
    for sheet, part in zip(sheets, package.sheets().values(), strict=True):
        package.write(part, map(str.encode, sheet.xml()))
    package.save(filled := io.BytesIO())
    return filled.getvalue()


@dataclass
class _Sheet:
    """A table as it is being read. `text` has the pieces of the cell that is open."""

    file: str
    title: str = ""
    is_hidden: bool = False
    cells: dict[int, dict[int, object]] = field(default_factory=dict)
    merges: list[Area] = field(default_factory=list)
    text: list[str] | None = None
    row: int = 0
    column: int = 0
    _reaching_down: dict[int, Area] = field(default_factory=dict)
    _first_column: int = 0

    def start_row(self, number: int = 0) -> None:
        self.row, self.column = max(number, self.row + 1), 0

    def start_cell(self, number: int, height: int, width: int) -> None:
        self.row, left = self.row or 1, max(number, self.column + 1)
        while (above := self._reaching_down.get(left)) and above.bottom >= self.row:
            left = above.right + 1
        self._first_column, self.column = left, left + max(width, 1) - 1
        limits.check_width(self.file, self.column)
        if (bottom := self.row + max(height, 1) - 1) > limits.SHEET_ROWS:
            raise read_errors.TOO_MANY_ROWS(name=self.file, limit=limits.SHEET_ROWS)
        if height > 1:
            self._reaching_down[left] = Area(self.row, left, bottom, self.column)
            self.merges.append(Area(self.row, left, bottom, left))

    def put(self, value: object) -> None:
        if isinstance(value, str) and len(value) > limits.CELL_CHARACTERS:
            place = f"{self.file}, {column_letters(self._first_column)}{self.row}"
            raise read_errors.TEXT_TOO_LONG(place=place, limit=limits.CELL_CHARACTERS)
        if value != "":
            self.cells.setdefault(self.row, {})[self._first_column] = value
        self.text = None

    def xml(self) -> Iterator[str]:
        yield '<worksheet xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main">'
        yield "<sheetData>"
        for row, cells in self.cells.items():
            own = (cell_xml(f"{column_letters(at)}{row}", cells[at], None) for at in cells)
            yield f'<row r="{row}">{"".join(own)}</row>'
        merges = "".join(f'<mergeCell ref="{area}"/>' for area in self.merges)
        yield f"</sheetData>{merges and f'<mergeCells>{merges}</mergeCells>'}</worksheet>"


class _Page:
    """Follows a web page's tags. Exports often leave cells and rows unclosed."""

    def __init__(self, name: str) -> None:
        self._name, self._is_code = name, False
        self.sheets: list[_Sheet] = []
        self._open: list[_Sheet] = []

    def start(self, tag: str, attributes: Mapping[str, str]) -> None:
        self._is_code = tag in ("script", "style")
        if tag == "table":
            self._open.append(_Sheet(self._name))
        elif self._open and tag == "tr":
            self._end_cell()
            self._open[-1].start_row()
        elif self._open and tag in ("td", "th"):
            self._end_cell()
            spans = _count(attributes, "rowspan"), _count(attributes, "colspan")
            self._open[-1].start_cell(0, *spans)
            self._open[-1].text = []
        elif tag in ("br", "p", "div", "li"):
            self._write("\n")

    def data(self, text: str) -> None:
        if not self._is_code:
            self._write(_SPACES.sub(" ", text))

    def end(self, tag: str) -> None:
        self._is_code = False
        if self._open and tag in ("td", "th", "table"):
            self._end_cell()
        if self._open and tag == "table":
            table = self._open.pop()
            if self._open and len(table.cells) < _FEWEST_ROWS:  # It only lays out one cell.
                words = (str(cell) for row in table.cells.values() for cell in row.values())
                self._write(f" {' '.join(words)} ")
            else:
                self.sheets.append(table)

    def close(self) -> None:
        pass

    def _write(self, text: str) -> None:
        if self._open and (pieces := self._open[-1].text) is not None:
            pieces.append(text)

    def _end_cell(self) -> None:
        if (pieces := self._open[-1].text) is not None:
            text = _LINE_ENDS.sub("\n", "".join(pieces)).replace("\xa0", " ").strip()
            self._open[-1].put(int(text) if _is_whole_number(text) else text)


class _Worksheets:
    """Follows the tags of Excel 2003 XML."""

    def __init__(self, name: str) -> None:
        self._name, self._kind, self._is_comment = name, "", False
        self.sheets = [_Sheet(name)]

    def start(self, tag: str, given: Mapping[str, str]) -> None:
        tag, sheet = tag.rpartition("}")[2], self.sheets[-1]
        attributes = {key.removeprefix(_OFFICE): given[key] for key in given}
        self._is_comment |= tag == "Comment"
        if tag == "Worksheet":
            self.sheets.append(_Sheet(self._name, attributes.get("Name", "")))
        elif tag == "Row":
            sheet.start_row(_count(attributes, "Index"))
        elif tag == "Cell":
            down, across = _count(attributes, "MergeDown"), _count(attributes, "MergeAcross")
            sheet.start_cell(_count(attributes, "Index"), down + 1, across + 1)
        elif tag == "Visible" or (tag == "Data" and sheet.column and not self._is_comment):
            sheet.text, self._kind = [], attributes.get("Type", "")

    def data(self, text: str) -> None:
        if (pieces := self.sheets[-1].text) is not None:
            pieces.append(text)

    def end(self, tag: str) -> None:
        tag, sheet = tag.rpartition("}")[2], self.sheets[-1]
        self._is_comment &= tag != "Comment"
        if sheet.text is not None and tag == "Visible":
            sheet.is_hidden, sheet.text = "Hidden" in "".join(sheet.text), None
        elif sheet.text is not None and tag == "Data":
            sheet.put(self._value("".join(sheet.text)))

    def close(self) -> None:
        pass

    def _value(self, text: str) -> object:
        if self._kind == "DateTime":
            return text.partition(".")[0].removesuffix("T00:00:00").replace("T", " ")
        if self._kind == "Number" and _is_number(text):
            return int(text) if text.isdecimal() else float(text)
        return text == "1" if self._kind == "Boolean" else text


def _count(attributes: Mapping[str, str], name: str) -> int:
    digits = attributes[name].strip() if name in attributes else ""
    return int(digits[:9]) if digits.isdecimal() else 0
