"""Reading JSON Lines and JSON arrays."""

import json
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any

import polars as pl

from fenlei.io import limits
from fenlei.io.formats.records import lines_of
from fenlei.io.table import Table, cell_text, column_names, numbered, typed_column
from fenlei.messages import read_errors

# Exports often leave real tabs inside strings.
_parse = json.JSONDecoder(strict=False).decode


def is_json_lines(start: str, extension: str) -> bool:
    lines = [line for line in lines_of(start) if line.strip()]
    try:
        first = _parse(lines[0])
    except (ValueError, IndexError, RecursionError):
        return extension in ("jsonl", "ndjson") and bool(lines) and lines[0].strip()[0] != "["
    if len(lines) == 1 and (isinstance(first, list) or _unwrapped(first) is not first):
        return False
    return isinstance(first, dict) or extension in ("jsonl", "ndjson", "json")


def read_json_lines(name: str, blocks: Iterable[bytes]) -> Iterator[Table]:
    first = 1
    for block in blocks:
        lines = lines_of(block.decode())
        rows = [number for number, line in enumerate(lines, first) if line and not line.isspace()]
        first += len(lines)
        lines = [line for line in lines if line and not line.isspace()]
        try:
            values = _parse(f"[{','.join(lines)}]")
        except (ValueError, RecursionError):
            values = []
        if len(values) != len(lines):
            values = [_load(name, line, row) for line, row in zip(lines, rows, strict=True)]
        if values:
            table = _table(name, values, pl.Series(rows, dtype=pl.Int64))
            table.json_lines = lines if isinstance(values[0], dict) else None
            yield table


def read_json(name: str, text: str) -> Iterator[Table]:
    """Rows count from 1, in the order of the array."""
    values = _unwrapped(_load(name, text, 1))
    values = values if isinstance(values, list) else [values]
    if values:
        table = _table(name, values, numbered(len(values)))
        if isinstance(values[0], dict):
            table.json_lines = [cell_text(value) or "" for value in values]
        yield table


def _load(name: str, text: str, first_line: int) -> Any:
    try:
        return _parse(text)
    except json.JSONDecodeError as error:
        raise read_errors.INVALID_JSON(
            name=name, line=first_line + error.lineno - 1, column=error.colno, cause=error.msg
        ) from None
    except (RecursionError, ValueError):
        raise read_errors.JSON_TOO_DEEP(name=name, line=first_line) from None


def _unwrapped(value: Any) -> Any:
    """The rows of `{"data": [...]}` or of a table stored by columns, as pandas writes it."""
    if not isinstance(value, dict) or not value:
        return value
    parts = list(value.values())
    arrays = [
        part for part in parts if isinstance(part, list) and part and isinstance(part[0], dict)
    ]
    if len(arrays) == 1 and not {"text", "label"} & value.keys():
        return arrays[0]
    if all(isinstance(part, dict) and part.keys() == parts[0].keys() for part in parts):
        return [{name: column[row] for name, column in value.items()} for row in parts[0]]
    if all(isinstance(part, list) and len(part) == len(parts[0]) for part in parts):
        return [dict(zip(value, row, strict=True)) for row in zip(*parts, strict=True)]
    return value


def _table(name: str, values: list[Any], rows: pl.Series) -> Table:
    kind = type(values[0]) if isinstance(values[0], dict | list) else str
    for row, value in zip(rows, values, strict=True):
        if not isinstance(value, kind) and not (value is None and kind is str):
            raise read_errors.NOT_AN_OBJECT(name=name, row=row)
    if kind is str:
        return Table(name, typed_column("text", values).to_frame(), rows, fixed_columns=True)
    records = values if kind is dict else [dict(enumerate(value)) for value in values]
    keys = list(dict.fromkeys(chain.from_iterable(records)))
    limits.check_width(name, len(keys))
    names = column_names(keys if kind is dict else [None] * len(keys))
    columns = [
        typed_column(column, [record.get(key) for record in records])
        for column, key in zip(names, keys, strict=True)
    ]
    return Table(name, pl.DataFrame(columns), rows)
