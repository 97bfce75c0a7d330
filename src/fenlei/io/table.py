"""What every reader yields: a stretch of rows under column names."""

import datetime
import json
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, compress
from typing import Any

import polars as pl

from fenlei.messages import read_errors, read_notes

_SURROGATE = re.compile("[\ud800-\udfff]")
LARGEST_EXACT = 2**53
# An object with more keys, or deeper down, is a lookup table or a document, not a row's fields.
MOST_FIELDS, DEEPEST = 500, 8
RARE = 20
"""A key is rare if fewer than one row in this many has it."""

_BLANK_LABEL = read_notes.BLANK_LABEL()


# Cells of any type as the text that a person reads.


def cell_text(value: Any) -> str | None:
    """A value as a person reads it: the number 1.0 is `1`, and a missing value is None."""
    if value is None or isinstance(value, str):
        return value and _SURROGATE.sub("\ufffd", value)
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        if value != value:
            return None
        return str(int(value)) if value.is_integer() and abs(value) < 1e21 else repr(float(value))
    if isinstance(value, list | tuple | dict):
        return cell_text(json.dumps(value, ensure_ascii=False, default=str))
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    return str(value)


def as_text(column: pl.Series) -> pl.Series:
    """`cell_text` of a whole column."""
    if column.dtype == pl.String:
        return column
    if column.dtype.is_integer() or column.dtype in (pl.Categorical, pl.Enum, pl.Null, pl.Boolean):
        return column.cast(pl.String)
    if column.dtype == pl.Datetime("ns", None):  # Python's own times stop at microseconds.
        return column.dt.to_string("%Y-%m-%d %H:%M:%S%.f")
    if column.dtype in (pl.Datetime("ns", "*"), pl.Duration("ns")):
        return column.dt.to_string("iso")
    if column.dtype == pl.Time:
        return column.dt.to_string("%H:%M:%S%.f")
    if column.dtype == pl.Float32:  # Widening 0.1 directly would give 0.10000000149.
        column = column.cast(pl.String).cast(pl.Float64)
    return pl.Series(column.name, [cell_text(value) for value in column.to_list()], pl.String)


def typed_column(name: str, values: Sequence[Any]) -> pl.Series:
    """Python values in their own type where they share one, and otherwise as text."""
    kinds = set(map(type, values)) - {type(None)}
    try:
        if kinds <= {str}:
            return pl.Series(name, values, pl.String if kinds else pl.Null)
        if kinds == {int, float} and all(abs(value or 0) < LARGEST_EXACT for value in values):
            return pl.Series(name, values, pl.Float64, strict=False)
        if kinds == {datetime.date, datetime.datetime}:
            moments = [day and datetime.datetime.fromisoformat(day.isoformat()) for day in values]
            return pl.Series(name, moments)
        if len(kinds) == 1 and _is_regular(values):
            column = pl.Series(name, values)
            # Parquet cannot hold an empty object.
            if (
                column.dtype != pl.Object
                and "Struct({})" not in str(column.dtype)
                and (not column.dtype.is_nested() or column.to_list() == list(values))
            ):
                return column
    except (TypeError, ValueError, OverflowError, RuntimeError, pl.exceptions.PolarsError):
        pass  # Lists of mixed values, huge integers, halves of surrogate pairs.
    return pl.Series(name, [cell_text(value) for value in values], pl.String)


def _is_regular(values: Sequence[Any], depth: int = 0) -> bool:
    """Whether objects share their keys and fill their rows. In a typed column, every row has
    every key, so others would take memory for each pair of the two."""
    filled = [value for value in values if value is not None]
    kinds = set(map(type, filled))
    if not kinds & {dict, list}:
        return True
    if len(kinds) > 1 or depth > DEEPEST:
        return False
    if list in kinds:
        return _is_regular(list(chain.from_iterable(filled)), depth + 1)
    keys = filled[0].keys()
    is_dense = len(keys) <= MOST_FIELDS and len(filled) * RARE >= len(values)
    return (
        is_dense
        and all(value.keys() == keys for value in filled)
        and all(_is_regular([value and value[key] for value in values], depth + 1) for key in keys)
    )


def trimmed(cell: str) -> str:
    """Without the spaces and invisible padding at its ends."""
    return cell.strip().strip("\0\u200b\ufeff").strip()


def is_blank(column: pl.Series) -> pl.Series:
    """Which cells of a text column hold nothing that can be seen."""
    return ~column.str.contains(r"[^\s\x00\x{200b}\x{feff}]").fill_null(False)


def filled_text(column: pl.Series) -> pl.Series:
    """`as_text`, with null for each blank cell."""
    cells = as_text(column)
    return cells.set(blank, None) if (blank := is_blank(cells)).any() else cells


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

    def __post_init__(self) -> None:
        for column in self.frame.columns:
            if column.startswith("^") and column.endswith("$"):  # Polars takes it for a pattern.
                raise read_errors.PATTERN_AS_NAME(name=self.name, column=column)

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


# One schema for stretches of a file whose column types differ.


class SharedSchema:
    """A column of mixed types, as JSON allows, becomes text."""

    def __init__(self) -> None:
        self._kinds: dict[str, set[pl.DataType]] = {}
        self._too_long_for_floats: set[str] = set()

    def add(self, frame: pl.DataFrame) -> None:
        for column in frame:
            self._kinds.setdefault(column.name, set()).add(column.dtype)
            is_whole = column.dtype == pl.Int64
            if is_whole and not column.is_between(-LARGEST_EXACT, LARGEST_EXACT).all():
                self._too_long_for_floats.add(column.name)

    def types(self) -> dict[str, pl.DataType]:
        shared: dict[str, pl.DataType] = {}
        for name, found in self._kinds.items():
            found = (found - {pl.Null()}) or found
            if found == {pl.Int64(), pl.Float64()} and name not in self._too_long_for_floats:
                found = {pl.Float64()}
            shared[name] = next(iter(found)) if len(found) == 1 else pl.String()
        return shared


def conformed(frame: pl.DataFrame, schema: dict[str, pl.DataType]) -> pl.DataFrame:
    present = set(frame.columns)

    def column(name: str, dtype: pl.DataType) -> pl.Series:
        if name not in present:
            return pl.Series(name, [], dtype).extend_constant(None, len(frame))
        return as_text(frame[name]) if dtype == pl.String else frame[name].cast(dtype)

    return pl.DataFrame([column(name, dtype) for name, dtype in schema.items()])


def stacked(frames: Sequence[pl.DataFrame]) -> pl.DataFrame:
    if len(frames) == 1:
        return frames[0]
    schema = SharedSchema()
    for frame in frames:
        schema.add(frame)
    types = schema.types()
    return pl.concat([conformed(frame, types) for frame in frames])
