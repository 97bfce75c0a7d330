"""What the workbook library does not tell about a zipped workbook: its size, and ods merges."""

import io
import re
import zipfile
from typing import IO
from xml.etree.ElementTree import iterparse

from fenlei.io import limits
from fenlei.messages import read_errors

# The first and last cell, as (row, column) from 0.
Merge = tuple[tuple[int, int], tuple[int, int]]

_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
# A cell past column Z with something in it.
_FAR_CELL = re.compile(rb'<c r="([A-Z]{2,3})\d+"[^>/]*>')
_FILLED_ROW = re.compile(rb'<c r="[A-Z]+(\d{4,})"[^>/]*>')


def inspect_zipped(name: str, content: bytes) -> dict[str, list[Merge]] | None:
    """Refuse what would exhaust the memory. For ods, return each sheet's merged cells."""
    if not content.startswith(b"PK"):
        return None
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        members = archive.namelist()
        size = sum(member.file_size for member in archive.infolist())
        limits.check_unpacked_size(name, size, len(content))
        if "content.xml" in members:
            with archive.open("content.xml") as sheets:
                return _ods_merges(sheets)
        if not any(member.startswith("xl/") for member in members):
            raise read_errors.NOT_A_WORKBOOK(name=name)
        for member in members:
            if re.fullmatch(r"xl/worksheets/[^/]+\.xml", member):
                _check_area(name, archive.read(member))
    return None


def _check_area(name: str, sheet: bytes) -> None:
    """A sheet is loaded as a full rectangle, so one stray cell far away can take gigabytes."""
    letters = max(set(_FAR_CELL.findall(sheet)), key=lambda found: (len(found), found), default=b"")
    columns = sum((letter - 64) * 26**power for power, letter in enumerate(reversed(letters)))
    if columns * limits.SHEET_ROWS > limits.MAX_SHEET_CELLS:
        rows = max(map(int, _FILLED_ROW.findall(sheet)), default=0)
        if rows * columns > limits.MAX_SHEET_CELLS:
            raise read_errors.SHEET_TOO_LARGE(
                name=name, column=letters.decode(), row=rows, limit=limits.MAX_SHEET_CELLS
            )


def _ods_merges(sheets: IO[bytes]) -> dict[str, list[Merge]]:
    merges: dict[str, list[Merge]] = {}
    found: list[Merge] = []
    row = column = 0
    for _, element in iterparse(sheets):
        tag = element.tag.removeprefix(_TABLE)
        if tag in ("table-cell", "covered-table-cell"):
            height = int(element.get(f"{_TABLE}number-rows-spanned", 1))
            width = int(element.get(f"{_TABLE}number-columns-spanned", 1))
            if height > 1:
                found.append(((row, column), (row + height - 1, column + width - 1)))
            column += int(element.get(f"{_TABLE}number-columns-repeated", 1))
        elif tag == "table-row":
            row, column = row + int(element.get(f"{_TABLE}number-rows-repeated", 1)), 0
            element.clear()
        elif tag == "table":
            merges[element.get(f"{_TABLE}name", "")] = found
            found, row = [], 0
    return merges
