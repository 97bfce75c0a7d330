"""What the workbook library does not tell about an ods file."""

import io
import re
import zipfile
from dataclasses import dataclass, field

from lxml import etree

# The first and last cell, as (row, column) from 0.
Merge = tuple[tuple[int, int], tuple[int, int]]

_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_VALUE = "{urn:oasis:names:tc:opendocument:xmlns:office:1.0}value"
_is_padded = re.compile(r"[^\d.,:/%]*0\d[\d\- ]*").fullmatch


@dataclass
class OdsSheet:
    merges: list[Merge] = field(default_factory=list)
    # Numbers that are shown with leading zeros: the cells of each, and its text.
    codes: list[tuple[range, range, str]] = field(default_factory=list)


def ods_sheets(content: bytes) -> dict[str, OdsSheet] | None:
    """None for a workbook of another kind."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        if "content.xml" not in archive.namelist():
            return None
        xml = io.BytesIO(archive.read("content.xml"))
    sheets, sheet, row, column = {}, OdsSheet(), 0, 0
    for _, element in etree.iterparse(xml, tag=f"{_TABLE}*", resolve_entities=False):
        tag = element.tag.removeprefix(_TABLE)
        if tag in ("table-cell", "covered-table-cell"):
            height, width = _count(element, "rows-spanned"), _count(element, "columns-spanned")
            if height > 1:
                sheet.merges.append(((row, column), (row + height - 1, column + width - 1)))
            columns = range(column, column + _count(element, "columns-repeated"))
            if element.get(_VALUE) and _is_padded(shown := element.findtext("{*}p") or ""):
                rows = range(row, row + _count(element.getparent(), "rows-repeated"))
                sheet.codes.append((rows, columns, shown))
            column = columns.stop
        elif tag == "table-row":
            row, column = row + _count(element, "rows-repeated"), 0
            element.clear()
        elif tag == "table":
            sheets[element.get(f"{_TABLE}name", "")] = sheet
            sheet, row = OdsSheet(), 0
    return sheets


def _count(element: etree._Element, what: str) -> int:
    return int(element.get(f"{_TABLE}number-{what}", 1))
