"""Labelling a copy of the user's workbook. Parts that need not change are not touched.

New columns go beside the table only where that is plainly safe. Otherwise the sheet stays as it
is, and its rows are labelled on a sheet of their own.
"""

import io
from collections.abc import Iterator, Sequence
from functools import partial
from typing import IO, Any, NamedTuple

import polars as pl

from fenlei.io.formats.grids import Book
from fenlei.io.formats.number_formats import TEXT
from fenlei.io.formats.ooxml import Area, Package, child, column_letters, section
from fenlei.io.formats.sheet_names import COPY_MARK, LABELLED_ENDING
from fenlei.io.formats.sheet_xml import SheetXml, attribute
from fenlei.io.table import Table, is_unnamed
from fenlei.io.write import xlsx_sheet
from fenlei.io.write.xlsx_cells import cell_xml, check_fits, flagged_rows
from fenlei.io.write.xlsx_new import NewSheet, OutputBook, formatted_cells, write_workbook
from fenlei.io.write.xlsx_room import Formula, Place, workbook_formulas
from fenlei.messages import FenleiError, workbook_notes, write_errors

_WORKBOOK_TYPES = {
    False: "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet.main+xml",
    True: "application/vnd.ms-excel.sheet.macroEnabled.main+xml",
}
_AFTER_NAMES = (
    "definedNames calcPr oleSize customWorkbookViews pivotCaches smartTagPr smartTagTypes "
    "webPublishing fileRecoveryPr webPublishObjects extLst"
)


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
        cells = formatted_cells(book, self.table, list(self.headers))
        return NewSheet(title, own.hstack(self.columns) if own.width else self.columns, cells)


def write_extract(
    additions: Sequence[Addition], file: IO[bytes], choices: Sequence[str] | None
) -> None:
    """A new workbook with these rows and columns alone, so that nothing else can travel in it."""
    book = Book(additions[0].table.name, additions[0].table.workbook or b"")
    sheets = [each.as_new_sheet(book, str(each.table.sheet)) for each in additions]
    write_workbook(sheets, file, choices)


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
