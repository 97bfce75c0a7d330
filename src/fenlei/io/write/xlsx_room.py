"""Whether new columns can join a user's table: sorting must move them, and no formula see them."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from fenlei.io import limits
from fenlei.io.formats.ooxml import Area, Element, Package, child, unquoted
from fenlei.io.formats.sheet_xml import SheetXml
from fenlei.messages import workbook_notes

_SHEET = r"""(?:'(?:[^']|'')+'|[^\s'!(),;=+\-*/^&<>{}"%]+)"""
_CELL = r"\$?[A-Z]{1,3}\$?\d+"
_REFERENCE = re.compile(
    rf'"[^"]*"|(?<![\w.$])(?:({_SHEET})!)?'
    rf"({_CELL}(?::(?:{_SHEET}!)?{_CELL})?|\$?[A-Z]{{1,3}}:\$?[A-Z]{{1,3}}|\$?\d+:\$?\d+)(?![\w(\[])",
    re.IGNORECASE,
)
# Outside cells: in validations, conditional formats, sparklines, charts and tables.
_FORMULA_TAGS = [
    f"{{*}}{name}" for name in ("f", "formula", "formula1", "formula2", "calculatedColumnFormula")
]
_FILTER_NAME = "_xlnm._FilterDatabase"


class Formula(NamedTuple):
    """`filled` is the range that shares it, and `home` the sheet that it is on."""

    text: str
    filled: str | None
    home: str | None


@dataclass
class Place:
    """The user's columns on a sheet, and the `added` ones. Both start at the header's row."""

    package: Package
    formulas: set[Formula]
    title: str
    xml: SheetXml
    used_columns: Sequence[int]
    text_columns: Sequence[int]
    added: Area

    def __post_init__(self) -> None:
        self.part, self.outline = self.package.sheets()[self.title], self.xml.outline()
        self._table_parts = list(self.package.related(self.part, "table").values())
        self._tables = [self.package.read(part) for part in self._table_parts]
        self._texts = [self.added._replace(left=at, right=at) for at in self.text_columns]

    def obstacle(self, names: Sequence[str], renamed: Sequence[int]) -> str | None:
        """Why columns with these names cannot be added, if the headers `renamed` change too."""
        if not self._sorts_together():
            return workbook_notes.SORTED_APART()
        bottom = max([self.added.bottom, *(Area.of(t.get("ref")).bottom for t in self._tables)])
        added, top = self.added._replace(bottom=bottom), self.added.top
        heads = [Area(top, column, top, column) for column in renamed]
        merges = _areas(self.outline.iterfind("{*}mergeCells/{*}*"))
        if added.right > limits.MAX_COLUMNS or _any_meet(merges, [added]):
            return workbook_notes.NO_ROOM()
        taken = {c.get("name").casefold() for t in self._tables for c in t.find("{*}tableColumns")}
        if taken & set(map(str.casefold, names)) or _any_meet(merges, heads):
            return workbook_notes.HEADER_TAKEN()
        if self._is_refreshed():
            return workbook_notes.TEXTS_ARE_FORMULAS()
        for row, column, _, content in self.xml.filled():
            if row > bottom:
                break
            if added.holds(row, column):
                return workbook_notes.NO_ROOM()
            for _, filled in self.xml.formulas(content):
                area = [Area.of(filled) if filled else Area(row, column, row, column)]
                if _any_meet(area, [text._replace(top=top + 1) for text in self._texts]):
                    return workbook_notes.TEXTS_ARE_FORMULAS()
                if _any_meet(area, heads):
                    return workbook_notes.HEADER_TAKEN()
                if _any_meet(area, [added]):
                    return workbook_notes.REACHED()
        return workbook_notes.REACHED() if self._is_reached([added, *heads]) else None

    def widen(self, names: Sequence[str]) -> None:
        """Take the new columns into the table or the filter, and into the sorting that it keeps."""
        for root in (self.outline, *map(self.package.edit, self._table_parts)):
            for element in root.iter("{*}table", "{*}autoFilter", "{*}sortState"):
                if element.get("ref"):
                    element.set("ref", str(self._widened(element.get("ref"))))
            for columns in root.iterfind("{*}tableColumns"):
                last = max(int(column.get("id")) for column in columns)
                for number, name in enumerate(names, last + 1):
                    child(columns, "tableColumn", id=number, name=name)
                columns.set("count", str(len(columns)))
        if self._filter_names(self.package.read(self.package.workbook)):
            for name in self._filter_names(self.package.edit(self.package.workbook)):
                name.text = self._widened(name.text.rpartition("!")[2]).on(self.title)

    def _widened(self, reference: str) -> Area:
        area = Area.of(reference)
        is_ours = _any_meet([area], self._texts)
        return area._replace(right=max(area.right, self.added.right)) if is_ours else area

    def _filter_names(self, workbook: Element) -> list[Element]:
        """LibreOffice sorts by this name's range, and not by the filter's."""
        titles = [sheet.get("name") for sheet in workbook.iterfind("{*}sheets/{*}sheet")]
        own = f"{{*}}definedNames/{{*}}*[@localSheetId='{titles.index(self.title)}']"
        return [
            name
            for name in workbook.iterfind(own)
            if name.get("name") == _FILTER_NAME and "#REF!" not in (name.text or "#REF!")
        ]

    def _sorts_together(self) -> bool:
        """A sort moves a table, a filter's range, or else a block with no empty column in it."""
        ranges = _areas([*self._tables, *self.outline.iter("{*}autoFilter")])
        if not ranges:
            return set(range(min(self.text_columns), self.added.left)) <= set(self.used_columns)
        area, last = ranges[0], self.added.left - 1
        return (
            len(set(ranges)) == 1
            and area.top == self.added.top
            and area.left <= min(self.text_columns)
            and (area.right == last if self._tables else area.right >= last)
            and all(table.get("headerRowCount") != "0" for table in self._tables)
        )

    def _is_refreshed(self) -> bool:
        """A query or a pivot table lays out its rows anew, and leaves other columns behind."""
        return any(
            table.get("tableType", "worksheet") != "worksheet" for table in self._tables
        ) or (any(self.package.related(self.part, kind) for kind in ("queryTable", "pivotTable")))

    def _is_reached(self, changed: list[Area]) -> bool:
        for rule in self.outline.iter("{*}dataValidation"):
            cells = rule.get("sqref") or rule.findtext("{*}sqref") or ""
            if _any_meet(list(map(Area.of, cells.split())), changed[:1]):
                return True
        # What these reach is known only when they run; a table as a whole grows with our columns.
        unbounded = [r"(?:INDIRECT|OFFSET)\("] + [
            re.escape(table.get("displayName"))
            + r"(?:(?![\w.\[!(])|\[(?:#[^\]]*|@|(?:\[#[^\]]*\],?)*)\])"
            for table in self._tables
        ]
        is_unbounded = re.compile(rf"(?i)(?<![\w.])(?:{'|'.join(unbounded)})").search
        return any(
            is_unbounded(each.text) or _any_meet(_references(each, self.title), changed)
            for each in self.formulas
        )


def workbook_formulas(package: Package) -> set[Formula]:
    formulas, trees = set[Formula](), list[tuple[str | None, Element]]()
    for title, part in package.sheets().items():
        xml = SheetXml(package.bytes_of(part))
        formulas.update(Formula(text, filled, title) for text, filled in xml.formulas())
        tables = map(package.read, package.related(part, "table").values())
        trees += [(title, root) for root in (xml.outline(), *tables)]
    charts = (part for part in package.parts() if re.search(r"charts/[^/]+\.xml$", part))
    for home, root in [*trees, *((None, package.read(part)) for part in charts)]:
        formulas.update(Formula(each.text or "", None, home) for each in root.iter(*_FORMULA_TAGS))
    for name in package.read(package.workbook).iter("{*}definedName"):
        if not name.get("name").startswith("_xlnm."):  # A filter, or what is printed.
            formulas.add(Formula(name.text or "", None, None))
    return formulas


def _references(formula: Formula, title: str) -> list[Area]:
    """The areas of the sheet `title` that a formula reads, wherever it is copied."""
    text, filled, home = formula
    if home != title and "!" not in text:
        return []
    areas, copies = [], Area.of(filled or "A1")
    for sheet, reference in _REFERENCE.findall(text):
        name = unquoted(sheet) or home or ""
        if reference and (":" in name or name.casefold() == title.casefold()):
            area = Area.of(re.sub(r":.*!", ":", reference))
            end = reference.rpartition(":")[2]
            right = area.right + (copies.right - copies.left) * (not re.match(r"\$\D", end))
            bottom = area.bottom + (copies.bottom - copies.top) * (not re.search(r"\$\d", end))
            areas.append(area._replace(bottom=bottom, right=right))
    return areas


def _areas(elements: Sequence[Element] | Iterator[Element]) -> list[Area]:
    return [Area.of(each.get("ref")) for each in elements if each.get("ref")]


def _any_meet(areas: Sequence[Area], others: Sequence[Area]) -> bool:
    return any(area.meets(other) for area in areas for other in others)
