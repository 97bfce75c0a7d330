"""Changing one worksheet's XML in place."""

from collections.abc import Sequence
from copy import deepcopy
from typing import Any

from fenlei.io.formats.ooxml import (
    Area,
    Element,
    child,
    column_letters,
    numbered_cells,
    numbered_rows,
)
from fenlei.io.write.xlsx_cells import escaped, fits

_KEEP_SPACES = "{http://www.w3.org/XML/1998/namespace}space"
# The order of a worksheet's sections, which Excel insists on.
_SECTIONS = (
    "cols sheetData sheetCalcPr sheetProtection protectedRanges scenarios autoFilter sortState "
    "dataConsolidate customSheetViews mergeCells phoneticPr conditionalFormatting dataValidations "
    "hyperlinks printOptions pageMargins pageSetup headerFooter rowBreaks colBreaks "
    "customProperties cellWatches ignoredErrors smartTags drawing legacyDrawing legacyDrawingHF "
    "drawingHF picture AlternateContent oleObjects controls webPublishItems tableParts extLst"
)


def section(root: Element, name: str) -> Element:
    found = root.find(f"{{*}}{name}")
    return child(root, name, _SECTIONS.partition(name)[2]) if found is None else found


class Sheet:
    """Rows and columns count from 1."""

    def __init__(self, root: Element) -> None:
        self._root, self._data = root, section(root, "sheetData")
        self._rows = dict(numbered_rows(self._data.iterchildren("{*}row")))
        self._last_row = max(self._rows, default=0)
        self.merges = [Area.of(each.get("ref")) for each in root.iterfind("{*}mergeCells/{*}*")]

    def last_column(self, top: int) -> int:
        """The last that holds a value or a formula, or is merged from row `top` down."""
        ends = [area.right for area in self.merges if area.bottom >= top]
        for row in self._rows.values():
            ends.append(max((at for at, cell in numbered_cells(row) if len(cell)), default=0))
        return max(ends, default=0)

    def style(self, row: int, column: int) -> str | None:
        cells = numbered_cells(self._rows[row]) if row in self._rows else ()
        return next((cell.get("s") for at, cell in cells if at == column), None)

    def write(
        self, number: int, first: int, values: Sequence[Any], styles: Sequence[str | None]
    ) -> None:
        """Put these cells in the place of any that were there."""
        row, end = self._row(number), first + len(values)
        row.attrib.pop("spans", None)
        following = row.find("{*}extLst")
        for column, cell in reversed(list(numbered_cells(row))):
            if column < first:
                break
            if column < end:
                row.remove(cell)
            else:
                following = cell
        for column, (value, style) in enumerate(zip(values, styles, strict=True), first):
            cell = _cell(row, f"{column_letters(column)}{number}", value, style)
            if following is not None:
                following.addprevious(cell)

    def set_widths(self, first: int, widths: Sequence[float]) -> None:
        """One width or hidden state often covers every column to the right of the table."""
        columns, last = section(self._root, "cols"), first + len(widths) - 1
        for old in list(columns):
            low, high = int(old.get("min")), int(old.get("max"))
            if low <= last and high >= first:
                columns.remove(old)
                for start, end in ((low, first - 1), (last + 1, high)):
                    if start <= end:
                        columns.append(deepcopy(old))
                        columns[-1].attrib.update({"min": str(start), "max": str(end)})
        for number, width in enumerate(widths, first):
            child(columns, "col", min=number, max=number, width=width, customWidth=1)
        columns[:] = sorted(columns, key=lambda column: int(column.get("min")))

    def extend_to(self, bottom: int, right: int) -> None:
        for size in self._root.iterfind("{*}dimension"):
            old = Area.of(size.get("ref", "A1"))
            new = old._replace(bottom=max(old.bottom, bottom), right=max(old.right, right))
            size.set("ref", str(new))

    def add_drop_down(self, area: Area, choices: str) -> None:
        """Other values are allowed: a correction may be a new class, or several."""
        rules = section(self._root, "dataValidations")
        rule = child(rules, "dataValidation", type="list", allowBlank=1, sqref=area)
        child(rule, "formula1").text = choices
        rules.set("count", str(len(rules)))

    def _row(self, number: int) -> Element:
        if number not in self._rows:
            row = child(self._data, "row", r=number)
            if number < self._last_row:
                later = next(at for at in range(number, self._last_row + 1) if at in self._rows)
                self._rows[later].addprevious(row)
            self._rows[number], self._last_row = row, max(self._last_row, number)
        return self._rows[number]


def _cell(row: Element, address: str, value: Any, style: str | None) -> Element:
    cell = child(row, "c", r=address)
    if style is not None:
        cell.set("s", style)
    if isinstance(value, bool):
        cell.set("t", "b")
        child(cell, "v").text = str(int(value))
    elif isinstance(value, int | float) and fits(value):
        child(cell, "v").text = repr(value)
    elif value is not None:
        cell.set("t", "inlineStr")
        text = child(child(cell, "is"), "t")
        text.text = escaped(value)
        text.set(_KEEP_SPACES, "preserve")
    return cell
