"""The parts of an xlsx file, for what the workbook library neither reads nor writes."""

import io
import posixpath
import re
import zipfile
from collections.abc import Iterable
from functools import cache
from typing import IO, Any, NamedTuple
from urllib.parse import unquote

from lxml import etree

Element = Any
_CONTENT_TYPES = "[Content_Types].xml"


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
