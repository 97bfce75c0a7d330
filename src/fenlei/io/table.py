"""What every reader yields: a stretch of rows under column names."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from itertools import compress
from typing import Any

import polars as pl

from fenlei.io.cells import cell_text
from fenlei.messages import read_notes

_BLANK_LABEL = read_notes.BLANK_LABEL()


@dataclass
class Table:
    """A long file arrives as several tables with the same `name`."""

    name: str
    frame: pl.DataFrame
    # The number that the user sees for each row, or a document's path.
    rows: pl.Series
    encodings: list[str] = field(default_factory=list)
    # The encoding in which its labels were read, if another is about as likely.
    doubtful_encoding: str | None = None
    notes: list[str] = field(default_factory=list)
    # True where the format itself says which part is `text` and which is `label`.
    fixed_columns: bool = False
    no_label_reason: str = _BLANK_LABEL
    # Each row as its JSON source, so that JSON passes through to JSON untouched.
    json_lines: list[str] | None = None
    # The columns as the file has them, if `frame` flattens its objects or blanks its error cells.
    original: pl.DataFrame | None = None
    # The columns in which some cell is a list or an object, whatever their type in `frame`.
    structured: set[str] = field(default_factory=set)
    # The columns that hold labels, where the tool that wrote the file says so.
    annotations: list[str] = field(default_factory=list)
    # The sheet or split that holds the table, and all that its file offers.
    sheet: str | None = None
    sheets: list[str] = field(default_factory=list)
    # In a workbook: the header's row, and the totals row of an Excel table.
    header_row: int | None = None
    totals_row: int | None = None
    # Where each column is in its sheet, from 1.
    column_numbers: list[int] = field(default_factory=list)
    # The whole workbook, so that an output can be a copy of it.
    workbook: bytes | None = field(default=None, repr=False)

    def __len__(self) -> int:
        return len(self.rows)

    def filtered(self, kept: pl.Series) -> "Table":
        return replace(
            self,
            frame=self.frame.filter(kept),
            rows=self.rows.filter(kept),
            json_lines=self.json_lines and list(compress(self.json_lines, kept)),
            original=None if self.original is None else self.original.filter(kept),
        )


def numbered(count: int, first: int = 1) -> pl.Series:
    return pl.int_range(first, first + count, eager=True)


def column_names(cells: Iterable[Any]) -> list[str]:
    """Distinct names. A column with none is `column 3`, and a second `note` is `note (2)`."""
    names: dict[str, None] = {}
    for number, cell in enumerate(cells, 1):
        name = wanted = (cell_text(cell) or "").strip() or f"column {number}"
        copy = 1
        while name in names:
            copy += 1
            name = f"{wanted} ({copy})"
        names[name] = None
    return list(names)


def is_unnamed(column: str) -> bool:
    return re.fullmatch(r"column \d+|第 \d+ 列", column) is not None
