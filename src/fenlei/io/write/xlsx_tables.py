"""Keeping Excel tables and filters in step with the columns that are added or renamed."""

import re
from collections.abc import Sequence

from fenlei.io.formats.ooxml import Area, Element, Package, child

_FORMULAS = "f formula formula1 formula2 definedName calculatedColumnFormula totalsRowFormula"


def widen_filters(
    package: Package, sheet: str, text_column: int, added: Area, names: Sequence[str]
) -> list[str]:
    """Sorting by a filter that leaves out our columns would part rows from their predictions.

    Returns the headers to write, which a table must share.
    """
    heads = list(names)
    for own in package.edit(sheet).iterfind("{*}autoFilter[@ref]"):
        if Area.of(own.get("ref")).holds(added.top, text_column):
            _widen(own, added.right)
    for part in package.related(sheet, "table").values():
        table = package.read(part)
        area = Area.of(table.get("ref"))
        # A table that a query fills has as many columns as the query.
        is_plain = table.get("tableType", "worksheet") == "worksheet"
        if (
            is_plain
            and area.left <= text_column
            and (area.top, area.right + 1) == (added.top, added.left)
        ):
            table = package.edit(part)
            for element in (table, *table.iterfind("{*}autoFilter[@ref]")):
                _widen(element, added.right)
            heads = [_add_column(table.find("{*}tableColumns"), name) for name in names]
    return heads


def rename_column(package: Package, sheet: str, row: int, column: int, name: str) -> None:
    """If this header cell is a table's, rename its column there and in every formula."""
    tables = package.related(sheet, "table").values()
    for part in tables:
        area = Area.of(package.read(part).get("ref"))
        if area.top == row and area.holds(row, column):
            table = package.edit(part)
            entry = table.find("{*}tableColumns")[column - area.left]
            _rename_in_formulas(package, table.get("displayName"), entry.get("name"), name)
            entry.set("name", name)


def _widen(element: Element, right: int) -> None:
    area = Area.of(element.get("ref"))
    element.set("ref", str(area._replace(right=max(area.right, right))))


def _add_column(columns: Element, name: str) -> str:
    """Excel takes `Review` and `review` for one name. fenlei ignores a space after a header."""
    while name.lower() in {column.get("name").lower() for column in columns}:
        name += " "
    number = max(int(column.get("id")) for column in columns) + 1
    child(columns, "tableColumn", id=number, name=name)
    columns.set("count", str(len(columns)))
    return name


def _rename_in_formulas(package: Package, table: str, old: str, new: str) -> None:
    reference = re.compile(rf"(?i)(?<![\w.]){re.escape(table)}\[(?:[^\[\]]|\[[^\[\]]*\])*\]")
    sheets = list(package.sheets().values())
    tables = [part for sheet in sheets for part in package.related(sheet, "table").values()]
    for part in (package.workbook, *sheets, *tables):
        if any(f"[{old}]" in formula.text for formula in _formulas(package.read(part))):
            for formula in _formulas(package.edit(part)):
                formula.text = reference.sub(
                    lambda found: found[0].replace(f"[{old}]", f"[{new}]"), formula.text
                )


def _formulas(root: Element) -> list[Element]:
    tags = (f"{{*}}{name}" for name in _FORMULAS.split())
    return [each for each in root.iter(*tags) if each.text]
