"""Naming new sheets, and choosing among sheets or a JSON file's splits by `--sheet`."""

import re
from collections.abc import Collection
from itertools import count

from fenlei.io.columns.names import name_key
from fenlei.io.table import Table
from fenlei.messages import Message, read_errors
from fenlei.messages.usage_errors import unknown

ALL_SHEETS = "all"
CLASSES_SHEET = "fenlei classes"
LABELLED_ENDING = " (fenlei)"
COPY_MARK = "_fenlei.copy_to_row_"
"""Starts the hidden name, in a labelled sheet, that points to the sheet of which it is a copy.
It ends with that sheet's last row. A spreadsheet keeps it right when either is renamed."""

_LONGEST_TITLE = 31
_FORBIDDEN = re.compile(r"[\x00-\x1f\[\]:*?/\\]|^'|'$")


def free_title(wanted: str, taken: Collection[str] = (), ending: str = "") -> str:
    """One that Excel allows. It counts a character beyond U+FFFF twice, and ignores case."""
    used = {"", "history", *map(str.casefold, taken)}

    def title(number: int) -> str:
        end = f"{ending} {number}" if number > 1 else ending
        start = wanted.encode("utf-16-le")[: 2 * (_LONGEST_TITLE - len(end))]
        return _FORBIDDEN.sub("_", start.decode("utf-16-le", "ignore") + end)

    return next(each for each in map(title, count(1)) if each.casefold() not in used)


def named_sheet(titles: list[str], sheet: str | int | None) -> str | None:
    wanted = str(sheet)
    if sheet is None or wanted.lower() == ALL_SHEETS:
        return None
    matches = [title for title in titles if name_key(title) == name_key(wanted)]
    if matches:
        return wanted if wanted in matches else matches[0]
    if wanted.isdecimal() and 1 <= int(wanted) <= len(titles):
        return titles[int(wanted) - 1]
    raise unknown(Message("sheet"), wanted, [*titles, ALL_SHEETS])


def one_or_all(name: str, tables: list[Table], every: bool) -> list[Table]:
    """Several tables are read only if `every` one was asked for."""
    if len(tables) > 1:
        if not every:
            sizes = [Message("{sheet} ({rows:,} rows)", sheet=t.sheet, rows=len(t)) for t in tables]
            raise read_errors.SEVERAL_SHEETS(name=name, sheets=sizes)
        for table in tables:
            table.name = f"{name}[{table.sheet}]"
    return tables
