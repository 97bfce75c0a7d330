"""The parts of an xlsx file, for what the workbook library neither reads nor writes."""

import io
import posixpath
import re
import zipfile
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from html import unescape
from typing import IO, Any, NamedTuple
from urllib.parse import unquote

from lxml import etree

Element = Any
_CONTENT_TYPES = "[Content_Types].xml"

_ROWS_START = re.compile(rb"<([\w.\-]+:)?sheetData\b[^>]*>")
_ADDRESS = re.compile(rb"""\sr\s*=\s*["']([A-Za-z]*)(\d+)["']""")
_FAR_COLUMN = re.compile(rb""" r=["']([A-Za-z]{2,3})\d+["'][^>/]*>(?!</)""")
_DECLARED = re.compile(rb"""(?i)\xff\xfe|\xfe\xff|<\?xml[^>]*encoding=["'](?!utf-8)""")

# A built-in format is its number.
Format = str | int
GENERAL, TWO_DECIMALS, PERCENT, TEXT = 0, 2, 10, 49
FIRST_CUSTOM = 164
# Each cell's, by its row and column from 1.
Formats = dict[tuple[int, int], Format]
Wanted = Callable[[Format], bool]

_TOKEN = re.compile(r'"([^"]*)"|\\(.)|_.|\[[^\]]*\]|(.)')


class Area(NamedTuple):
    """A range of cells, counted from 1."""

    top: int
    left: int
    bottom: int
    right: int

    @classmethod
    def of(cls, reference: str) -> "Area":
        ends = [re.match(r"\$?([A-Z]*)\$?(\d*)", end) for end in reference.upper().split(":")]
        first, last = ends[0], ends[-1]
        assert first and last
        top, bottom = sorted((int(first[2] or 1), int(last[2] or 2**20)))
        left, right = sorted((column_number(first[1] or "A"), column_number(last[1] or "XFD")))
        return cls(top, left, bottom, right)

    def holds(self, row: int, column: int) -> bool:
        return self.top <= row <= self.bottom and self.left <= column <= self.right

    def meets(self, other: "Area") -> bool:
        shares_rows = self.top <= other.bottom and other.top <= self.bottom
        return shares_rows and self.left <= other.right and other.left <= self.right

    def on(self, title: str) -> str:
        """As a formula names it."""
        absolute = re.sub(r"[A-Z]+|\d+", r"$\g<0>", str(self))
        return "'{}'!{}".format(title.replace("'", "''"), absolute)

    def __str__(self) -> str:
        return f"{column_letters(self.left)}{self.top}:{column_letters(self.right)}{self.bottom}"


@cache
def column_number(letters: str) -> int:
    number = 0
    for letter in letters:
        number = number * 26 + ord(letter) - 64
    return number


@cache
def column_letters(number: int) -> str:
    more, last = divmod(number - 1, 26)
    return (column_letters(more) if more else "") + chr(65 + last)


def parsed(xml: bytes, **options: Any) -> Element:
    parser = etree.XMLParser(resolve_entities=False, huge_tree=True, **options)
    return etree.fromstring(xml, parser)


def serialised(root: Element) -> bytes:
    return bytes(etree.tostring(root.getroottree(), encoding="UTF-8", standalone=True))


def child(parent: Element, name: str, before: str = "", /, **attributes: object) -> Element:
    """A new last child, or one ahead of those named in `before`: the schema fixes their order."""
    space = parent.tag[: parent.tag.find("}") + 1]
    element = etree.SubElement(parent, space + name, {k: str(v) for k, v in attributes.items()})
    if before:
        later = next(parent.iterchildren(*(f"{{*}}{each}" for each in before.split())), None)
        if later is not None:
            later.addprevious(element)
    return element


def section(parent: Element, name: str, order: str) -> Element:
    """The child of this name, which is made if need be. `order` lists it and those after it."""
    found = parent.find(f"{{*}}{name}")
    return child(parent, name, order.partition(name)[2]) if found is None else found


def unquoted(sheet: str) -> str:
    """A sheet's title, from the way that a formula names it."""
    return sheet[1:-1].replace("''", "'") if sheet.startswith("'") else sheet


class Package:
    """Only the parts given to `edit` or `write` are written anew. Names may be Strict or not."""

    def __init__(self, content: bytes) -> None:
        self._archive = zipfile.ZipFile(io.BytesIO(content))
        self._names = {name.replace("\\", "/").lower(): name for name in self._archive.namelist()}
        self._edited: dict[str, Element] = {}
        self._written: dict[str, tuple[Iterable[bytes | memoryview], bool]] = {}
        self._sheets: dict[str, str] = {}
        self._removed: set[str] = set()
        self.workbook = next(iter(self.related("", "officeDocument").values()), "xl/workbook.xml")

    def __contains__(self, part: str) -> bool:
        return part.lower() in self._names

    def bytes_of(self, part: str) -> bytes:
        return self._archive.read(self._names[part.lower()])

    def read(self, part: str) -> Element:
        if part.lower() in self._edited:
            return self._edited[part.lower()]
        return parsed(self.bytes_of(part))

    def edit(self, part: str) -> Element:
        return self._edited.setdefault(part.lower(), self.read(part))

    def write(self, part: str, pieces: Iterable[bytes | memoryview], is_huge: bool = False) -> None:
        """The pieces are asked for as the file is saved. A part over 2 GB must say `is_huge`."""
        self._edited.pop(part.lower(), None)
        self._written[part.lower()] = pieces, is_huge

    def parts(self) -> list[str]:
        return [name for name in self._names if name not in self._removed]

    def related(self, part: str, kind: str = "") -> dict[str, str]:
        """The parts of this kind that `part` points to, by the relationship's id."""
        links = self.read(_links_of(part)) if _links_of(part) in self else []
        folder = posixpath.join("/", posixpath.dirname(part))
        targets = {
            link.get("Id"): posixpath.normpath(posixpath.join(folder, unquote(link.get("Target"))))
            for link in links
            if link.get("Target") and link.get("Type", "").endswith(kind and f"/{kind}")
        }
        return {key: target[1:] for key, target in targets.items() if target[1:] in self}

    def sheets(self) -> dict[str, str]:
        """Each sheet's part, by its title."""
        if not self._sheets:
            parts = self.related(self.workbook)
            self._sheets = {
                sheet.get("name"): parts[key]
                for sheet in self.read(self.workbook).iterfind("{*}sheets/{*}sheet")
                for name, key in sheet.items()
                if name.endswith("}id") and key in parts
            }
        return self._sheets

    def new_root(self, name: str) -> Element:
        space = etree.QName(self.read(self.workbook)).namespace
        return etree.Element(f"{{{space}}}{name}", nsmap={None: space})

    def add(self, kind: str, root: Element) -> tuple[str, str]:
        """Give the workbook a new `worksheet` or `styles`. Returns the attribute that links it."""
        links = self.edit(_links_of(self.workbook))
        folder, taken = posixpath.dirname(self.workbook), {link.get("Id") for link in links}
        form = "worksheets/sheet{}.xml" if kind == "worksheet" else "styles.xml"
        targets = (form.format(number) for number in range(1, len(self._names) + 2))
        target = next(each for each in targets if posixpath.join(folder, each) not in self)
        key = next(f"rId{n}" for n in range(1, len(taken) + 2) if f"rId{n}" not in taken)
        types = (link.get("Type").rpartition("/") for link in links)
        link_type = next(start for start, _, end in types if end in ("worksheet", "styles"))
        child(links, "Relationship", Id=key, Type=f"{link_type}/{kind}", Target=target)
        part, self._sheets = posixpath.join(folder, target), {}
        self._names[part.lower()], self._edited[part.lower()] = part, root
        self.set_type(
            part, f"application/vnd.openxmlformats-officedocument.spreadsheetml.{kind}+xml"
        )
        return f"{{{link_type}}}id", key

    def remove(self, kind: str) -> bool:
        """Drop the workbook's parts of this kind, and those that hang from them."""
        found = self.related(self.workbook, kind)
        for key, part in found.items():
            links, types = self.edit(_links_of(self.workbook)), self.edit(_CONTENT_TYPES)
            links[:] = [link for link in links if link.get("Id") != key]
            gone = {name.lower() for name in (part, _links_of(part), *self.related(part).values())}
            types[:] = [each for each in types if each.get("PartName", "")[1:].lower() not in gone]
            self._removed |= gone
        return bool(found)

    def set_type(self, part: str, content_type: str) -> None:
        def entry(types: Element) -> Element:
            own = (each for each in types if each.get("PartName", "")[1:].lower() == part.lower())
            return next(own, None)

        stated = entry(self.read(_CONTENT_TYPES))
        if stated is None:
            stated = child(self.edit(_CONTENT_TYPES), "Override", PartName=f"/{part}")
        if stated.get("ContentType") != content_type:
            entry(self.edit(_CONTENT_TYPES)).set("ContentType", content_type)

    def save(self, file: IO[bytes]) -> None:
        """Edited parts go last, since a sheet adds to the styles while it is being written."""
        with zipfile.ZipFile(file, "w") as archive:
            for key in sorted(self.parts(), key=self._edited.__contains__):
                if key not in self._written:
                    tree = self._edited.get(key)
                    self.write(key, [self.bytes_of(key) if tree is None else serialised(tree)])
                pieces, is_huge = self._written.pop(key)
                entry = zipfile.ZipInfo(self._names[key])
                entry.compress_type = zipfile.ZIP_DEFLATED
                with archive.open(entry, "w", force_zip64=is_huge) as part:
                    part.writelines(pieces)


def _links_of(part: str) -> str:
    folder, name = posixpath.split(part)
    return posixpath.join(folder, "_rels", f"{name}.rels")


# One worksheet of an xlsx file, scanned as bytes. A tree of a million formatted but empty rows
# takes gigabytes, so only what stands around the rows is ever parsed as one.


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


# Number formats, and codes that are stored as numbers and shown with their zeros: 000007.


def is_code_format(format: Format) -> bool:
    tokens = list(_tokens(str(format))) if isinstance(format, str) else []
    return tokens.count(None) > 1


def as_code(number: int, format: str) -> str:
    tokens = list(_tokens(format))
    digits = list(str(number).zfill(tokens.count(None)))
    shown = [digits.pop() if token is None else token for token in reversed(tokens)][::-1]
    shown.insert(tokens.index(None), "".join(digits))
    return "".join(shown)


def _tokens(format: str) -> Iterator[str | None]:
    """Literal text, and None for each digit; nothing if the format does more than pad."""
    found = []
    for quoted, escaped, plain in _TOKEN.findall(format):
        if plain == ";":
            break
        if plain and plain.isascii() and plain not in "0-() ":
            return iter(())
        found.append(None if plain == "0" else quoted or escaped or plain)
    return iter(found)


def xlsx_formats(package: Package, sheet: SheetXml, wanted: Wanted) -> Formats:
    """The cells whose format is `wanted`. The sheet is read only if the workbook has such a one."""
    styles: dict[str | None, Format] = {}
    for root in map(package.read, package.related(package.workbook, "styles").values()):
        codes = {e.get("numFmtId"): e.get("formatCode") for e in root.iterfind("{*}numFmts/{*}*")}
        for index, style in enumerate(root.iterfind("{*}cellXfs/{*}xf")):
            number = style.get("numFmtId", "0")
            if wanted(format := codes.get(number) or int(number)):
                styles[str(index)] = format
    return {
        (cell.row, cell.column): styles[style]
        for cell in (sheet.filled() if styles else ())
        if (style := attribute(cell.attributes, b"s")) in styles
    }
