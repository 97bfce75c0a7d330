"""Labelling a copy of the user's workbook. Parts that need not change are not touched.

New columns go beside the table only where that is plainly safe. Otherwise the sheet stays as it is,
and its rows are labelled on a sheet of their own.
"""

import io
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import IO, Any, NamedTuple

import polars as pl

from fenlei.io import limits
from fenlei.io.formats.grids import Book
from fenlei.io.formats.number_formats import TEXT
from fenlei.io.formats.ooxml import Area, Element, Package, child, column_letters, section, unquoted
from fenlei.io.formats.sheet_names import COPY_MARK, LABELLED_ENDING
from fenlei.io.formats.sheet_xml import SheetXml, attribute
from fenlei.io.table import Table, is_unnamed
from fenlei.io.write import xlsx_new, xlsx_sheet
from fenlei.io.write.xlsx_cells import cell_xml, check_fits, flagged_rows
from fenlei.io.write.xlsx_new import NewSheet, OutputBook
from fenlei.messages import FenleiError, workbook_notes, write_errors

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

_WORKBOOK_TYPES = {
    False: "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet.main+xml",
    True: "application/vnd.ms-excel.sheet.macroEnabled.main+xml",
}
_AFTER_NAMES = (
    "definedNames calcPr oleSize customWorkbookViews pivotCaches smartTagPr smartTagTypes "
    "webPublishing fileRecoveryPr webPublishObjects extLst"
)


# Whether new columns can join a user's table: sorting must move them, and no formula see them.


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


class Addition(NamedTuple):
    """`columns` has a row for each of the table's. `headers` has each of the table's own columns
    that is passed on, with the header that it gets; the `renamed` ones had a name of ours."""

    table: Table
    text_columns: list[str]
    columns: pl.DataFrame
    headers: dict[str, str]
    renamed: list[str]

    def as_new_sheet(self, book: Book, title: str) -> NewSheet:
        own = self.table.frame[list(self.headers)].rename(self.headers)
        cells = xlsx_new.formatted_cells(book, self.table, list(self.headers))
        return NewSheet(title, own.hstack(self.columns) if own.width else self.columns, cells)


def write_extract(
    additions: Sequence[Addition], file: IO[bytes], choices: Sequence[str] | None
) -> None:
    """A new workbook with these rows and columns alone, so that nothing else can travel in it."""
    book = Book(additions[0].table.name, additions[0].table.workbook or b"")
    sheets = [each.as_new_sheet(book, str(each.table.sheet)) for each in additions]
    xlsx_new.write_workbook(sheets, file, choices)


def write_copy(
    name: str,
    additions: Sequence[Addition],
    file: IO[bytes],
    choices: Sequence[str] | None,
    macros: bool,
) -> list[str]:
    """Returns notes. With `macros` the copy is an xlsm file, and otherwise an xlsx."""
    try:
        book, notes = Book(name, additions[0].table.workbook or b""), list[str]()
        package, titles = (book.xlsx, {}) if book.xlsx else _converted(book)
        if not book.xlsx:
            notes.append(workbook_notes.CONVERTED(name=name))
        if not macros:
            if any(
                package.related(package.workbook, f"xl{each}Macrosheet") for each in ("", "Intl")
            ):
                raise write_errors.MACRO_SHEETS(name=name)
            if package.remove("vbaProject"):
                notes.append(workbook_notes.MACROS_LEFT_OUT(name=name))
        package.set_type(package.workbook, _WORKBOOK_TYPES[macros])
        # All places are judged first, by the workbook as the user made it.
        sheets = [titles.get(str(each.table.sheet), str(each.table.sheet)) for each in additions]
        places = list(map(partial(_place, package, workbook_formulas(package)), sheets, additions))
        causes = list(map(_obstacle, places, additions))
        output = OutputBook(package)
        copies = [cause and _add_copy(output, at) for at, cause in zip(places, causes, strict=True)]
        listed = output.choice_list(choices)
        for addition, place, cause, copy in zip(additions, places, causes, copies, strict=True):
            if copy:
                root = output.fill(addition.as_new_sheet(book, copy), listed)
                xlsx_sheet.hide_as_in(place.outline, root, addition.table.column_numbers)
                where = {"sheet": place.title, "new": copy, "cause": cause}
                notes.append(workbook_notes.LABELLED_ON_NEW_SHEET(**where))
            else:
                _add_columns(output, place, addition, listed)
        output.save(file)
    except FenleiError:
        raise
    except (SyntaxError, LookupError, ValueError, StopIteration) as error:  # Excel forgives these.
        raise write_errors.CANNOT_COPY_WORKBOOK(name=name, cause=error) from error
    return notes


def _converted(book: Book) -> tuple[Package, dict[str, str]]:
    """An xls or ods workbook as xlsx, and the title that each sheet has there."""
    output = OutputBook()
    titles = {title: output.copy_sheet(book, title) for title in book.worksheets}
    for title in book.visible[:1]:
        output.open_at(titles[title])
    output.save(content := io.BytesIO())
    return Package(content.getvalue()), titles


def _place(package: Package, formulas: set[Formula], title: str, addition: Addition) -> Place:
    table, top = addition.table, addition.table.header_row or 1
    numbers = dict(zip(table.frame.columns, table.column_numbers, strict=True))
    own = table.frame if table.original is None else table.original
    used = [numbers[each.name] for each in own if each.count() or not is_unnamed(each.name)]
    # In a sheet that we labelled before, a text column may have another name.
    texts = [numbers[name] for name in addition.text_columns if name in numbers] or used[:1]
    last = max(used + texts)
    added = Area(top, last + 1, max(table.rows, default=top), last + addition.columns.width)
    xml = SheetXml(package.bytes_of(package.sheets()[title]))
    return Place(package, formulas, title, xml, used, texts, added)


def _obstacle(place: Place, addition: Addition) -> str | None:
    if not addition.table.header_row:  # A row for one would move every cell that formulas name.
        return workbook_notes.NO_HEADER()
    return place.obstacle(addition.columns.columns, list(_renamed_headers(addition)))


def _renamed_headers(addition: Addition) -> dict[int, str]:
    numbers = dict(zip(addition.table.frame.columns, addition.table.column_numbers, strict=True))
    return {numbers[name]: addition.headers[name] for name in addition.renamed}


def _add_columns(output: OutputBook, place: Place, addition: Addition, choices: str | None) -> None:
    frame, added, text = addition.columns, place.added, place.text_columns[-1]
    check_fits(frame, added.top)
    columns = range(added.left, added.right + 1)
    formats = xlsx_sheet.column_formats(frame)

    def header(old: dict[int, bytes]) -> dict[int, str]:
        names = _renamed_headers(addition) | dict(zip(columns, frame.columns, strict=True))
        return {
            column: cell_xml(
                f"{column_letters(column)}{added.top}",
                name,
                attribute(old.get(text if column in columns else column, b""), b"s"),
            )
            for column, name in names.items()
        }

    def answer(row: int, values: Sequence[Any], flagged: bool, old: dict[int, bytes]) -> Any:
        beside = attribute(old.get(text, b""), b"s")
        # The cell for typing in stays editable on a protected sheet.
        styles = (output.styles.cell(each, flagged, beside, each == TEXT) for each in formats)
        return {
            column: cell_xml(f"{column_letters(column)}{row}", value, style)
            for column, value, style in zip(columns, values, styles, strict=True)
        }

    def changes() -> Iterator[xlsx_sheet.RowChange]:
        yield added.top, header
        for row in zip(addition.table.rows, frame.iter_rows(), flagged_rows(frame), strict=True):
            yield row[0], partial(answer, *row)

    place.widen(frame.columns)
    xlsx_sheet.lay_out(place.outline, added, frame, choices)
    rows = xlsx_sheet.changed_rows(place.xml, changes())
    is_huge = len(place.xml.bytes) > 2**30
    output.package.write(place.part, xlsx_sheet.with_rows(place.outline, rows), is_huge)


def _add_copy(output: OutputBook, place: Place) -> str:
    """An empty sheet, marked as the one to read in this one's place. Returns its title."""
    package, title = output.package, output.add_sheet(place.title, LABELLED_ENDING)
    workbook, titles = package.edit(package.workbook), output.titles()
    mark = {"name": f"{COPY_MARK}{place.xml.last_row()}", "localSheetId": titles.index(title)}
    name = child(section(workbook, "definedNames", _AFTER_NAMES), "definedName", hidden=1, **mark)
    name.text = Area(1, 1, 1, 1).on(place.title)
    view = workbook.find("{*}bookViews/{*}workbookView")
    if view is not None and int(view.get("activeTab", 0)) == titles.index(place.title):
        output.open_at(title)
        # Two selected sheets would be edited together, so the old one must give way.
        views = place.outline.iterfind("{*}sheetViews/{*}sheetView")
        if [view.attrib.pop("tabSelected") for view in views if view.get("tabSelected")]:
            rows = xlsx_sheet.changed_rows(place.xml, ())
            package.write(place.part, xlsx_sheet.with_rows(place.outline, rows))
    return title
