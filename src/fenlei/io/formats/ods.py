"""Reading an ods file. The workbook library would spell out every repeated empty cell."""

import datetime
import io
import re
import zipfile
from dataclasses import dataclass, field
from typing import Any

from lxml import etree
from python_calamine import CellError, CellErrorType

from fenlei.io.formats.number_formats import PERCENT, Formats
from fenlei.io.formats.ooxml import Area, Element

_TABLE, _OFFICE, _TEXT, _STYLE = (
    f"{{urn:oasis:names:tc:opendocument:xmlns:{name}:1.0}}"
    for name in ("table", "office", "text", "style")
)
_CALC = "{urn:org:documentfoundation:names:experimental:calc:xmlns:calcext:1.0}"
_SPACES = {f"{_TEXT}s": " ", f"{_TEXT}tab": "\t", f"{_TEXT}line-break": "\n"}
_MOST_SPACES = 1000
_is_padded = re.compile(r"[^\d.,:/%]*0\d[\d\- ]*").fullmatch
_duration = re.compile(r"(-?)P(?:(\d+)D)?T?(?:(\d+)H)?(?:(\d+)M)?(?:([\d.]+)S)?").fullmatch


@dataclass
class OdsSheet:
    """Each value is stored once, with the area over which it is repeated."""

    values: list[tuple[Area, Any]] = field(default_factory=list)
    merges: list[Area] = field(default_factory=list)
    formats: Formats = field(default_factory=dict)
    is_hidden: bool = False


def ods_sheets(content: bytes) -> dict[str, OdsSheet] | None:
    """None for a workbook of another kind."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        if "content.xml" not in archive.namelist():
            return None
        xml = io.BytesIO(archive.read("content.xml"))
    sheets, sheet, row, hiding = {}, OdsSheet(), 1, set()
    tags = [f"{_TABLE}table-row", f"{_TABLE}table", f"{_STYLE}table-properties"]
    for _, element in etree.iterparse(xml, tag=tags, resolve_entities=False, huge_tree=True):
        if element.tag == tags[0]:
            row = _read_row(element, row, sheet)
            element.clear()
        elif element.tag == tags[1]:
            sheet.is_hidden = element.get(f"{_TABLE}style-name") in hiding
            if element.getparent().tag == f"{_OFFICE}spreadsheet":
                sheets[element.get(f"{_TABLE}name", "")] = sheet
            sheet, row = OdsSheet(), 1
        elif element.get(f"{_TABLE}display") == "false":
            hiding.add(element.getparent().get(f"{_STYLE}name"))
    return sheets


def _read_row(element: Element, row: int, sheet: OdsSheet) -> int:
    """Returns the next row's number."""
    column, bottom = 1, row + _count(element, "rows-repeated") - 1
    for cell in element.iterchildren(f"{_TABLE}*"):
        right = column + _count(cell, "columns-repeated") - 1
        height, width = _count(cell, "rows-spanned"), _count(cell, "columns-spanned")
        if height * width > 1:
            sheet.merges.append(Area(row, column, row + height - 1, column + width - 1))
        kind = cell.get(f"{_OFFICE}value-type")
        if (kind or len(cell)) and (value := _value(cell, kind)) != "":
            sheet.values.append((Area(row, column, bottom, right), value))
        if kind == "percentage":
            sheet.formats[row, column] = PERCENT
        column = right + 1
    return bottom + 1


def _value(cell: Element, kind: str | None) -> Any:
    shown = "\n".join(map(_text, cell.iterchildren(f"{_TEXT}p")))
    if cell.get(f"{_CALC}value-type") == "error":
        return CellError(CellErrorType.Other, shown)
    if (number := cell.get(f"{_OFFICE}value")) is not None:
        return shown if _is_padded(shown) else float(number)
    if kind == "boolean":
        return cell.get(f"{_OFFICE}boolean-value", "").lower() == "true"
    try:
        if kind == "date":
            moment = datetime.datetime.fromisoformat(cell.get(f"{_OFFICE}date-value", ""))
            return moment if moment.time() != datetime.time() else moment.date()
        if kind == "time" and (parts := _duration(cell.get(f"{_OFFICE}time-value", ""))):
            days, hours, minutes, seconds = (float(part or 0) for part in parts.groups()[1:])
            span = datetime.timedelta(days, seconds, hours=hours, minutes=minutes)
            if parts[1] or span.days:
                return -span if parts[1] else span
            return (datetime.datetime.min + span).time()
    except (ValueError, OverflowError):  # A year that Python's dates cannot hold.
        return shown
    return cell.get(f"{_OFFICE}string-value") or shown


def _text(element: Element) -> str:
    if element.tag in _SPACES:
        return _SPACES[element.tag] * min(int(element.get(f"{_TEXT}c", 1)), _MOST_SPACES)
    return (element.text or "") + "".join(_text(part) + (part.tail or "") for part in element)


def _count(element: Element, what: str) -> int:
    return int(element.get(f"{_TABLE}number-{what}", 1))
