"""Choosing among a workbook's sheets, or a JSON file's splits, by `--sheet`."""

from fenlei.io.columns.names import name_key
from fenlei.io.table import Table
from fenlei.messages import Message, read_errors
from fenlei.messages.usage_errors import unknown

ALL_SHEETS = "all"
CLASSES_SHEET = "fenlei classes"


def labelled_title(title: str) -> str:
    """The name of the labelled copy of a sheet that has no header. Excel allows 31 characters."""
    return f"{title[:22]} (fenlei)"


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
