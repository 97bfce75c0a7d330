"""One worksheet of an xlsx file, scanned as bytes.

A tree of a million formatted but empty rows takes gigabytes, so only what stands around the rows
is ever parsed as one.
"""

import re
from collections.abc import Iterator
from html import unescape
from typing import NamedTuple

from lxml import etree

from fenlei.io.formats.ooxml import Element, column_number, parsed

_ROWS_START = re.compile(rb"<([\w.\-]+:)?sheetData\b[^>]*>")
_ADDRESS = re.compile(rb"""\sr\s*=\s*["']([A-Za-z]*)(\d+)["']""")
_FAR_COLUMN = re.compile(rb""" r=["']([A-Za-z]{2,3})\d+["'][^>/]*>(?!</)""")
_DECLARED = re.compile(rb"""(?i)\xff\xfe|\xfe\xff|<\?xml[^>]*encoding=["'](?!utf-8)""")


class Row(NamedTuple):
    """The offsets of its start, of its cells, and of its end."""

    number: int
    start: int
    inside: slice
    end: int


class Cell(NamedTuple):
    row: int
    column: int
    attributes: bytes
    content: bytes


def attribute(attributes: bytes, name: bytes) -> str | None:
    found = re.search(rb"""\s%b\s*=\s*["']([^"']*)""" % name, attributes)
    return found[1].decode() if found else None


class SheetXml:
    """Rows and columns count from 1. Every tag has the namespace `prefix`, most often none."""

    def __init__(self, xml: bytes) -> None:
        # Without comments and CDATA, a < always starts a tag.
        if _DECLARED.match(xml) or (b"!" in xml and b"<!" in xml):
            xml = etree.tostring(parsed(xml, remove_comments=True), encoding="UTF-8")
        self.bytes, opening = xml, _ROWS_START.search(xml)
        if opening is None:  # A chart's sheet.
            self.prefix, self.start, self.end = b"", len(xml), len(xml)
        else:
            self.prefix, self.start = opening[1] or b"", opening.end()
            self.end = max(self.start, xml.rfind(self.tagged(b"</sheetData")))
        self._cell = self._pattern(rb"(?s)<c\b([^>]*?)(?:/>|>(.*?)</c\s*>)")
        self._formula = self._pattern(rb"<f\b([^>]*?)(?:/>|>([^<]*))")
        self._content = self._pattern(rb"<v\b|<is\b|<f\b")

    def tagged(self, xml: bytes) -> bytes:
        return re.sub(rb"(</?)(?=\w)", rb"\g<1>" + self.prefix, xml) if self.prefix else xml

    def outline(self) -> Element:
        """The sheet without its rows."""
        return parsed(self.bytes[: self.start] + self.bytes[self.end :])

    def rows(self) -> Iterator[Row]:
        """A row or a cell may leave out its address, and then follows the one before."""
        number, closing = 0, self._pattern(rb"</row\s*>")
        for tag in self._pattern(rb"<row\b[^>]*>").finditer(self.bytes, self.start, self.end):
            address = _ADDRESS.search(tag[0])
            number = int(address[2]) if address else number + 1
            close = None if tag[0].endswith(b"/>") else closing.search(self.bytes, tag.end())
            stop, end = close.span() if close else (tag.end(), tag.end())
            yield Row(number, tag.start(), slice(tag.end(), stop), end)

    def cells(self, row: Row) -> Iterator[tuple[int, re.Match[bytes]]]:
        """Each cell's column, and a match with its attributes and its content."""
        column = 0
        for cell in self._cell.finditer(self.bytes, row.inside.start, row.inside.stop):
            address = _ADDRESS.search(cell[1])
            column = column_number(address[1].decode().upper()) if address else column + 1
            yield column, cell

    def filled(self) -> Iterator[Cell]:
        """The cells that have a value or a formula."""
        last = self._last_content()
        for row in self.rows():
            if row.start > last:
                return
            if self._content.search(self.bytes, row.inside.start, row.inside.stop):
                for column, cell in self.cells(row):
                    if cell[2] and not cell[2].isspace():
                        yield Cell(row.number, column, cell[1], cell[2])

    def count_filled(self) -> int:
        return sum(self.bytes.count(self.tagged(end)) for end in (b"</v>", b"</is>"))

    def last_row(self) -> int:
        """The last that has a value or a formula."""
        last, opening = self._last_content(), self.tagged(b"<row")
        start = self.bytes.rfind(opening, self.start, max(last, 0))
        address = _ADDRESS.search(self.bytes, start, self.bytes.find(b">", start))
        return int(address[2]) if address else self.bytes.count(opening, self.start, max(last, 0))

    def most_columns(self) -> int:
        """At least as many as the filled cells reach, found without looking at each."""
        far = set(_FAR_COLUMN.findall(self.bytes, self.start, self.end))
        return max((column_number(letters.decode().upper()) for letters in far), default=26)

    def formulas(self, content: bytes | None = None) -> Iterator[tuple[str, str | None]]:
        """Those of a cell, or else of all cells: each with the range that it fills, if any."""
        xml = memoryview(self.bytes)[self.start : self.end] if content is None else content
        for found in self._formula.finditer(xml):
            yield unescape((found[2] or b"").decode()), attribute(found[1], b"ref")

    def unsaved(self, zero_is_unsaved: bool) -> Iterator[Cell]:
        """Formulas that a program wrote and no spreadsheet has worked out yet."""
        zero = b"0?" if zero_is_unsaved else b""
        value = rb"\s*(?:<v\s*/>|<v>%b</v>|</c>)" % zero
        if self._pattern(b"</f>" + value).search(self.bytes, self.start, self.end):
            formula = self._pattern(rb"<f\b[^>]*(?:/>|>[^<]*</f>)" + value)
            for cell in self.filled():
                is_text = attribute(cell.attributes, b"t") == "str" and b"v" in cell.content[-4:]
                if not is_text and formula.search(cell.content + self.tagged(b"</c>")):
                    yield cell

    def _last_content(self) -> int:
        last = -1
        for end in (b"</v>", b"</is>", b"</f>"):
            last = max(last, self.bytes.rfind(self.tagged(end), max(last, self.start), self.end))
        return last

    def _pattern(self, pattern: bytes) -> re.Pattern[bytes]:
        return re.compile(self.tagged(pattern))


def listing(cells: list[Cell], width: int, sheet: SheetXml) -> bytes:
    """The sheet with only these cells, one after another in rows of this width."""
    cell, row = sheet.tagged(b"<c%b>%b</c>"), sheet.tagged(b"<row>%b</row>")
    moved = [cell % (_ADDRESS.sub(b"", each.attributes), each.content) for each in cells]
    rows = (row % b"".join(moved[at : at + width]) for at in range(0, len(moved), width))
    return b"".join([sheet.bytes[: sheet.start], *rows, sheet.bytes[sheet.end :]])
