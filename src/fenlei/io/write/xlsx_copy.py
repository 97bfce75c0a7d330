"""Adding columns to a copy of the user's workbook. Parts that need not change are not touched."""

from collections.abc import Sequence
from copy import deepcopy
from typing import IO, NamedTuple

import polars as pl

from fenlei.io import limits
from fenlei.io.formats.ooxml import (
    Area,
    Element,
    Package,
    child,
    column_letters,
    numbered_cells,
    numbered_rows,
)
from fenlei.io.formats.sheet_names import CLASSES_SHEET, labelled_title
from fenlei.io.review.headers import header, is_header
from fenlei.io.table import Table
from fenlei.io.write import xlsx_cells, xlsx_sheet
from fenlei.io.write.xlsx_styles import GENERAL, TEXT, TWO_DECIMALS, Styles
from fenlei.io.write.xlsx_tables import rename_column, widen_filters
from fenlei.messages import FenleiError, read_notes, write_errors

_WORKBOOK_TYPES = {
    False: "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet.main+xml",
    True: "application/vnd.ms-excel.sheet.macroEnabled.main+xml",
}
_LONGEST_INLINE_LIST = 255


class Addition(NamedTuple):
    """`columns` has a row for each of the table's. `renamed` are its own that have our names."""

    table: Table
    text_column: str
    columns: pl.DataFrame
    renamed: dict[str, str]


def write_copy(
    additions: Sequence[Addition],
    file: IO[bytes],
    choices: Sequence[str] | None,
    language: str,
    macros: bool,
) -> list[str]:
    """Returns notes. With `macros` the copy is an xlsm file, and otherwise an xlsx."""
    name, notes = additions[0].table.name, list[str]()
    try:
        package = Package(additions[0].table.workbook or b"")
        if not macros and package.remove("vbaProject"):
            notes.append(read_notes.MACROS_LEFT_OUT(name=name))
        package.set_type(package.workbook, _WORKBOOK_TYPES[macros])
        styles = Styles(package)
        headed = [_with_header(package, addition, language, notes) for addition in additions]
        listed = _choice_list(package, choices) if choices else None
        for addition in headed:
            _add_columns(package, addition, styles, listed)
    except FenleiError:
        raise
    except (
        SyntaxError,
        LookupError,
        ValueError,
        StopIteration,
    ) as error:  # XML that Excel forgives.
        raise write_errors.CANNOT_COPY_WORKBOOK(name=name, cause=error) from error
    package.save(file)
    return notes


def _add_columns(package: Package, addition: Addition, styles: Styles, choices: str | None) -> None:
    table, text_column, columns, renamed = addition
    part, top = package.sheets()[str(table.sheet)], table.header_row or 1
    sheet = xlsx_sheet.Sheet(package.edit(part))
    first = max(table.frame.width, sheet.last_column(top)) + 1
    last, numbers = first + columns.width - 1, table.rows.to_list()
    if last > limits.MAX_COLUMNS:
        raise write_errors.SHEET_COLUMNS(limit=limits.MAX_COLUMNS)
    xlsx_cells.check_fits(columns, top)
    for old, new in renamed.items():
        column = table.frame.columns.index(old) + 1
        row = next((area.top for area in sheet.merges if area.holds(top, column)), top)
        sheet.write(row, column, [new], [sheet.style(row, column)])
        rename_column(package, part, top, column, new)
    formats = [
        TEXT if is_header(name, "corrected") else TWO_DECIMALS if dtype.is_float() else GENERAL
        for name, dtype in columns.schema.items()
    ]
    names = table.frame.columns  # In a sheet that we wrote, the text column may have another name.
    text = names.index(text_column) + 1 if text_column in names else len(names)
    for number, values, flagged in zip(
        numbers, columns.iter_rows(), xlsx_cells.flagged_rows(columns), strict=True
    ):
        beside = sheet.style(number, text)
        sheet.write(number, first, values, [styles.cell(beside, flagged, each) for each in formats])
    bottom = max(numbers, default=top)
    heads = widen_filters(package, part, text, Area(top, first, bottom, last), columns.columns)
    sheet.write(top, first, heads, [sheet.style(top, text)] * columns.width)
    sheet.set_widths(first, xlsx_cells.widths(columns))
    sheet.extend_to(bottom, last)
    if choices and TEXT in formats:
        column = first + formats.index(TEXT)
        sheet.add_drop_down(Area(top + 1, column, bottom, column), choices)


def _with_header(package: Package, addition: Addition, language: str, notes: list[str]) -> Addition:
    """A header cannot go above the first row without moving every cell that formulas point to."""
    table = addition.table
    if table.header_row:
        return addition
    part = package.sheets()[str(table.sheet)]
    old, (title, new) = package.read(part), _add_sheet(package, labelled_title(str(table.sheet)))
    for columns in old.iterfind("{*}cols"):
        new.insert(0, deepcopy(columns))
    for number, row in numbered_rows(old.iterfind("{*}sheetData/{*}row")):
        row.set("r", str(number + 1))
        for column, cell in list(numbered_cells(row)):
            cell.set("r", f"{column_letters(column)}{number + 1}")
            cell[:] = [each for each in cell if not each.tag.endswith("}f")]
    new.find("{*}sheetData")[:] = old.find("{*}sheetData")[:]
    for area in xlsx_sheet.Sheet(old).merges:
        merges = xlsx_sheet.section(new, "mergeCells")
        child(merges, "mergeCell", ref=area._replace(top=area.top + 1, bottom=area.bottom + 1))
    names = [header(name, language) for name in table.frame.columns]
    xlsx_sheet.Sheet(new).write(table.rows[0], 1, names, [None] * len(names))
    notes.append(read_notes.LABELLED_ON_NEW_SHEET(sheet=table.sheet, new=title))
    _open_at_last_sheet(package, part)
    copied = Table(table.name, table.frame, table.rows + 1, sheet=title, header_row=table.rows[0])
    return addition._replace(table=copied)


def _open_at_last_sheet(package: Package, instead_of: str) -> None:
    """Two selected sheets would be edited together, so the old one must give way."""
    view = package.edit(package.workbook).find("{*}bookViews/{*}workbookView")
    parts = list(package.sheets().values())
    if view is not None and parts.index(instead_of) == int(view.get("activeTab", 0)):
        view.set("activeTab", str(len(parts) - 1))
        if b"tabSelected" in package.bytes_of(instead_of):
            for shown in package.edit(instead_of).iterfind("{*}sheetViews/{*}sheetView"):
                shown.attrib.pop("tabSelected", None)


def _choice_list(package: Package, choices: Sequence[str]) -> str:
    """A list inside a rule takes no comma and few names; any other goes on a hidden sheet."""
    inline = ",".join(choices)
    is_plain = inline.isprintable() and not any(set(each) & set(',;"=_') for each in choices)
    if is_plain and len(inline.encode("utf-16-le")) <= 2 * _LONGEST_INLINE_LIST:
        return f'"{inline}"'
    title, root = _add_sheet(package, CLASSES_SHEET, state="hidden")
    sheet = xlsx_sheet.Sheet(root)
    for row, choice in enumerate(choices, 1):
        sheet.write(row, 1, [choice], [None])
    return f"'{title}'!$A$1:$A${len(choices)}"


def _add_sheet(package: Package, wanted: str, **state: str) -> tuple[str, Element]:
    """It goes last, since names and views refer to sheets by their places."""
    sheets = package.edit(package.workbook).find("{*}sheets")
    taken = {sheet.get("name").lower() for sheet in sheets}
    titles = (wanted, *(f"{wanted[:27]} {number}" for number in range(2, len(taken) + 3)))
    title = next(each for each in titles if each.lower() not in taken)
    root = package.new_root("worksheet")
    child(root, "sheetData")
    number = max(int(sheet.get("sheetId", 0)) for sheet in sheets) + 1
    link = next(name for name in sheets[0].attrib if name.endswith("}id"))
    entry = child(sheets, "sheet", name=title, sheetId=number, **state)
    entry.set(link, package.add("worksheet", root))
    return title, root
