"""Number formats, and codes that are stored as numbers and shown with their zeros: 000007."""

import re
from collections.abc import Callable, Iterator

from fenlei.io.formats.ooxml import Package
from fenlei.io.formats.sheet_xml import SheetXml, attribute

# A built-in format is its number.
Format = str | int
GENERAL, TWO_DECIMALS, PERCENT, TEXT = 0, 2, 10, 49
FIRST_CUSTOM = 164
# Each cell's, by its row and column from 1.
Formats = dict[tuple[int, int], Format]
Wanted = Callable[[Format], bool]

_TOKEN = re.compile(r'"([^"]*)"|\\(.)|_.|\[[^\]]*\]|(.)')


def is_code_format(format: Format) -> bool:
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


def xlsx_formats(package: Package, sheet: SheetXml, wanted: Wanted) -> Formats:
    """The cells whose format is `wanted`. The sheet is read only if the workbook has such a one."""
    styles: dict[str | None, Format] = {}
    for root in map(package.read, package.related(package.workbook, "styles").values()):
        codes = {e.get("numFmtId"): e.get("formatCode") for e in root.iterfind("{*}numFmts/{*}*")}
        for index, style in enumerate(root.iterfind("{*}cellXfs/{*}xf")):
            number = style.get("numFmtId", "0")
            if wanted(format := codes.get(number) or int(number)):
                styles[str(index)] = format
    return {
        (cell.row, cell.column): styles[style]
        for cell in (sheet.filled() if styles else ())
        if (style := attribute(cell.attributes, b"s")) in styles
    }
