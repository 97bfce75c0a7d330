"""Codes that a workbook stores as numbers and shows with their zeros, as in 000007."""

import io
import re
from collections.abc import Callable, Iterator

from fenlei.io.formats.ooxml import Package, numbered_cells

# Each cell's number format, by its row and column from 0. A built-in format is its number.
Formats = dict[tuple[int, int], str | int]

_TOKEN = re.compile(r'"([^"]*)"|\\(.)|_.|\[[^\]]*\]|(.)')


def is_code_format(format: str | int) -> bool:
    tokens = list(_tokens(str(format))) if isinstance(format, str) else []
    return tokens.count(None) > 1


def as_code(number: int, format: str) -> str:
    tokens = list(_tokens(format))
    digits = list(str(number).zfill(tokens.count(None)))
    shown = [digits.pop() if token is None else token for token in reversed(tokens)][::-1]
    shown.insert(tokens.index(None), "".join(digits))
    return "".join(shown)


def _tokens(format: str) -> Iterator[str | None]:
    """Literal text, and None for each digit; nothing if the format does more than pad."""
    found = []
    for quoted, escaped, plain in _TOKEN.findall(format):
        if plain == ";":
            break
        if plain and plain.isascii() and plain not in "0-() ":
            return iter(())
        found.append(None if plain == "0" else quoted or escaped or plain)
    return iter(found)


def xlsx_formats(package: Package, title: str, wanted: Callable[[str | int], bool]) -> Formats:
    """The cells whose format is `wanted`. The sheet is read only if the workbook has such a one."""
    styles: dict[str, str | int] = {}
    for root in map(package.read, package.related(package.workbook, "styles").values()):
        codes = {e.get("numFmtId"): e.get("formatCode") for e in root.iterfind("{*}numFmts/{*}*")}
        for index, style in enumerate(root.iterfind("{*}cellXfs/{*}xf")):
            number = style.get("numFmtId", "0")
            if wanted(format := codes.get(number) or int(number)):
                styles[str(index)] = format
    return {
        (number - 1, column - 1): styles[cell.get("s")]
        for number, row in (package.rows(package.sheets()[title]) if styles else ())
        for column, cell in numbered_cells(row)
        if cell.get("s") in styles
    }


def xls_code_formats(content: bytes, title: str) -> Formats:
    import xlrd

    try:
        book = xlrd.open_workbook(
            file_contents=content, formatting_info=True, on_demand=True, logfile=io.StringIO()
        )
        formats = [book.format_map[style.format_key].format_str for style in book.xf_list]
        codes = {at: format for at, format in enumerate(formats) if is_code_format(format)}
        if not codes:
            return {}
        sheet = book.sheet_by_name(title)
    except Exception:  # xlrd is stricter than the library that has read the cells themselves.
        return {}
    return {
        (row, column): codes[style]
        for row in range(sheet.nrows)
        for column in range(sheet.ncols)
        if (style := sheet.cell_xf_index(row, column)) in codes
    }
