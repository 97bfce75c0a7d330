"""What the workbook library does not give of an xls file: formats, and far cells at small cost."""

import datetime
import io
import re
import struct
from typing import Any

from python_calamine import CellError, CellErrorType

from fenlei.io.formats.number_formats import Formats, Wanted
from fenlei.io.formats.ods import ListedSheet
from fenlei.io.formats.ooxml import Area

# A sheet's DIMENSIONS record: its first row, the row after its last, and the same for columns.
_DIMENSIONS = re.compile(rb"\0\x02\x0e\0(..\0\0..[\0\1]\0.\0.[\0\1])\0\0", re.DOTALL)
_DAYS_TO_YEAR_9999 = 2_956_000


def largest_rectangle(content: bytes) -> int:
    """The most cells, filled or not, between A1 and the last cell of a sheet."""
    stated = (struct.unpack("<IIHH", record) for record in _DIMENSIONS.findall(content))
    return max((rows * columns for _, rows, _, columns in stated), default=0)


def xls_sheets(content: bytes) -> dict[str, ListedSheet] | None:
    """The filled cells alone. None if xlrd, which is stricter than the library, refuses them."""
    import xlrd

    try:
        book = _opened(content)
        sheets = book.sheets()
    except Exception:
        return None
    return {
        sheet.name: ListedSheet(
            [
                (Area(row + 1, column + 1, row + 1, column + 1), _value(cell, book.datemode))
                for row in range(sheet.nrows)
                for column, cell in enumerate(sheet.row(row))
                if cell.ctype != xlrd.XL_CELL_EMPTY and cell.value != ""
            ],
            [
                Area(top + 1, left + 1, bottom, right)
                for top, bottom, left, right in sheet.merged_cells
            ],
            is_hidden=bool(sheet.visibility),
        )
        for sheet in sheets
    }


def _value(cell: Any, date_mode: int) -> Any:
    import xlrd

    if cell.ctype == xlrd.XL_CELL_BOOLEAN:
        return bool(cell.value)
    if cell.ctype == xlrd.XL_CELL_ERROR:
        return CellError(CellErrorType.Other, xlrd.error_text_from_code.get(cell.value, "#N/A"))
    if cell.ctype != xlrd.XL_CELL_DATE or not 0 <= cell.value < _DAYS_TO_YEAR_9999:
        return cell.value
    moment = xlrd.xldate_as_datetime(cell.value, date_mode)
    if cell.value < 1:
        return moment.time()
    return moment if moment.time() != datetime.time() else moment.date()


def xls_formats(content: bytes, title: str, wanted: Wanted) -> Formats:
    import xlrd

    try:
        book = _opened(content)
        keys = [style.format_key for style in book.xf_list]
        formats = [key and (book.format_map[key].format_str or key) for key in keys]
        styles = {at: format for at, format in enumerate(formats) if wanted(format)}
        if not styles:
            return {}
        sheet = book.sheet_by_name(title)
    except Exception:  # xlrd is stricter than the library that has read the cells themselves.
        return {}
    return {
        (row + 1, column + 1): styles[style]
        for row in range(sheet.nrows)
        for column, kind in enumerate(sheet.row_types(row))
        if kind not in (xlrd.XL_CELL_EMPTY, xlrd.XL_CELL_BLANK)
        and (style := sheet.cell_xf_index(row, column)) in styles
    }


def _opened(content: bytes) -> Any:
    import xlrd

    options = {"formatting_info": True, "on_demand": True, "ragged_rows": True}
    return xlrd.open_workbook(file_contents=content, logfile=io.StringIO(), **options)
