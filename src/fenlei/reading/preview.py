"""A first look at a file, for a person to confirm its sheets and columns."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from fenlei.data.options import ReadOptions
from fenlei.io.columns.choose import Chooser
from fenlei.io.formats.sheet_names import ALL_SHEETS
from fenlei.io.hints import ReadHints
from fenlei.io.inputs import tables_of
from fenlei.io.table import Table, as_text
from fenlei.messages import FenleiError, read_errors
from fenlei.review.own_columns import take_apart

_ROWS_SHOWN, _CHARACTERS_SHOWN, _COLUMNS_SHOWN = 5, 80, 200
_FEWEST_ROWS_TO_OFFER = 10


@dataclass(frozen=True)
class SheetPreview:
    """`text` and `label` are the likely columns, if that is clear. `columns` has the first cells
    of those and of the first others. A file without sheets has one, named ""."""

    name: str
    is_data: bool
    columns: dict[str, list[str]]
    width: int
    text: list[str]
    label: list[str]
    has_corrections: bool


def preview_sheets(
    path: str, options: ReadOptions, trained_columns: Sequence[str]
) -> tuple[list[SheetPreview], Table]:
    """Every sheet that has rows, and the first table."""
    hints = ReadHints(replace(options, sheet=options.sheet or ALL_SHEETS), False, trained_columns)
    data = _first_tables(path, hints)
    if not data:
        raise read_errors.NO_ROWS(name=path)
    first, tables = next(iter(data.values())), data
    if not options.sheet and set(first.sheets) - data.keys():
        tables = _first_tables(path, replace(hints, sheets=dict.fromkeys(first.sheets, ())))
    # A person confirms this, so a sheet about as long as the data is offered too.
    enough = max(_FEWEST_ROWS_TO_OFFER, min(map(len, data.values())) / 2)
    previews = [_preview(each, name in data, trained_columns) for name, each in tables.items()]
    return [
        replace(each, is_data=True) if each.text and len(tables[each.name]) >= enough else each
        for each in previews
    ], first


def _first_tables(path: str, hints: ReadHints) -> dict[str, Table]:
    tables = {}
    for table in filter(len, tables_of(path, hints)):
        tables[table.sheet or ""] = table
        if table.sheet is None:
            break
    return tables


def _preview(table: Table, is_data: bool, trained_columns: Sequence[str]) -> SheetPreview:
    sheet = take_apart(table.frame)
    chooser, text, label = Chooser(replace(table, frame=sheet.frame)), [], []
    with suppress(FenleiError):
        text = chooser.text([], trained_columns)
    with suppress(FenleiError):
        label = chooser.label(text) if text and not sheet.is_ours else []
    names = sheet.frame.columns
    shown = {*names[:_COLUMNS_SHOWN], *text, *label}
    cells = (as_text(sheet.frame[name].head(_ROWS_SHOWN)) for name in names if name in shown)
    columns = {each.name: [(cell or "")[:_CHARACTERS_SHOWN] for cell in each] for each in cells}
    return SheetPreview(table.sheet or "", is_data, columns, len(names), text, label, sheet.is_ours)
