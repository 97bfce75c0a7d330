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
_ROWS_REPEATED, _COLUMNS_REPEATED, _HEIGHT, _WIDTH = (
    f"{_TABLE}number-{what}"
    for what in ("rows-repeated", "columns-repeated", "rows-spanned", "columns-spanned")
)
_KIND, _NUMBER, _STRING = (_OFFICE + name for name in ("value-type", "value", "string-value"))
_CALC_KIND = "{urn:org:documentfoundation:names:experimental:calc:xmlns:calcext:1.0}value-type"
_ANY_CELL, _PARAGRAPH = f"{_TABLE}*", f"{_TEXT}p"
_SPACES = {f"{_TEXT}s": " ", f"{_TEXT}tab": "\t", f"{_TEXT}line-break": "\n"}
_MOST_SPACES = 1000
_is_padded = re.compile(r"[^\d.,:/%]*0\d[\d\- ]*").fullmatch
_duration = re.compile(r"(-?)P(?:(\d+)D)?T?(?:(\d+)H)?(?:(\d+)M)?(?:([\d.]+)S)?").fullmatch


@dataclass
class ListedSheet:
    """Each value is stored once, with the area over which it is repeated."""

    values: list[tuple[Area, Any]] = field(default_factory=list)
    merges: list[Area] = field(default_factory=list)
    formats: Formats = field(default_factory=dict)
    is_hidden: bool = False


def ods_sheets(content: bytes) -> dict[str, ListedSheet] | None:
    """None for a workbook of another kind."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        if "content.xml" not in archive.namelist():
            return None
        xml = io.BytesIO(archive.read("content.xml"))
    sheets, sheet, row, hiding = {}, ListedSheet(), 1, set()
    tags = [f"{_TABLE}table-row", f"{_TABLE}table", f"{_STYLE}table-properties"]
    for _, element in etree.iterparse(xml, tag=tags, resolve_entities=False, huge_tree=True):
        if element.tag == tags[0]:
            row = _read_row(element, row, sheet)
            element.clear()
        elif element.tag == tags[1]:
            sheet.is_hidden = element.get(f"{_TABLE}style-name") in hiding
            if element.getparent().tag == f"{_OFFICE}spreadsheet":
                sheets[element.get(f"{_TABLE}name", "")] = sheet
            sheet, row = ListedSheet(), 1
        elif element.get(f"{_TABLE}display") == "false":
            hiding.add(element.getparent().get(f"{_STYLE}name"))
    return sheets


def _read_row(element: Element, row: int, sheet: ListedSheet) -> int:
    """Returns the next row's number."""
    column, bottom = 1, row + int(element.get(_ROWS_REPEATED, 1)) - 1
    for cell in element.iterchildren(_ANY_CELL):
        stated = dict(cell.items())
        right = column + int(stated.get(_COLUMNS_REPEATED, 1)) - 1
        if _HEIGHT in stated or _WIDTH in stated:
            height, width = int(stated.get(_HEIGHT, 1)), int(stated.get(_WIDTH, 1))
            merge = Area(row, column, row + height - 1, column + width - 1)
            sheet.merges += [merge] * (height * width > 1)
        if (_KIND in stated or len(cell)) and (value := _value(cell, stated)) != "":
            sheet.values.append((Area(row, column, bottom, right), value))
        if stated.get(_KIND) == "percentage":
            sheet.formats[row, column] = PERCENT
        column = right + 1
    return bottom + 1


def _value(cell: Element, stated: dict[str, str]) -> Any:
    shown = "\n".join([_text(part) for part in cell if part.tag == _PARAGRAPH])
    if stated.get(_CALC_KIND) == "error":
        return CellError(CellErrorType.Other, shown)
    if _NUMBER in stated:
        return shown if _is_padded(shown) else float(stated[_NUMBER])
    if (kind := stated.get(_KIND)) == "boolean":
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
    return stated.get(_STRING) or shown


def _text(element: Element) -> str:
    if element.text and not len(element):
        return str(element.text)
    if element.tag in _SPACES:
        return _SPACES[element.tag] * min(int(element.get(f"{_TEXT}c", 1)), _MOST_SPACES)
    return (element.text or "") + "".join(_text(part) + (part.tail or "") for part in element)
