"""Cells of any type as the text that a person reads."""

import datetime
import json
import re
from collections.abc import Sequence
from itertools import chain
from typing import Any

import polars as pl

_SURROGATE = re.compile("[\ud800-\udfff]")
LARGEST_EXACT = 2**53
# An object with more keys, or deeper down, is a lookup table or a document, not a row's fields.
MOST_FIELDS, DEEPEST = 500, 8
RARE = 20
"""A key is rare if fewer than one row in this many has it."""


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
    return cells.set(is_blank(cells), None)
