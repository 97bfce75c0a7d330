"""Reading JSON Lines and JSON arrays."""

import gc
import json
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from itertools import compress
from types import NoneType
from typing import Any

import polars as pl

from fenlei.io import limits
from fenlei.io.columns.names import is_known
from fenlei.io.formats.lines import lines_of
from fenlei.io.formats.nested import Fields, flattened
from fenlei.io.formats.sheet_names import named_sheet, one_or_all
from fenlei.io.sources import Stream, skip
from fenlei.io.table import Table, cell_text, column_names, numbered, typed_column
from fenlei.messages import FenleiError, read_errors, read_notes

# Exports often leave real tabs inside strings.
_decode = json.JSONDecoder(strict=False).decode
_OTHER_KEYS = "other keys"


def _parse(text: str) -> Any:
    value = _decode(text)
    rows = len(value) if isinstance(value, list) else 0
    level = [value] * (text.count("{") + text.count("[") > rows + 1)  # Flat rows need no look.
    for _ in range(limits.MAX_JSON_DEPTH + 1):
        level = gc.get_referents(*level)  # All that these lists and objects hold, at C's speed.
    if level:
        raise RecursionError
    return value


def is_json_lines(start: str, extension: str) -> bool:
    lines = [line for line in lines_of(start) if line.strip()]
    try:
        first = _parse(lines[0])
    except (ValueError, IndexError, RecursionError):
        if len(lines) > 2 and all(line[:2] + line.rstrip()[-1] == '{"}' for line in lines[1:-1]):
            return True  # Only the first line is bad.
        return extension in ("jsonl", "ndjson") and bool(lines) and lines[0].strip()[0] != "["
    if len(lines) == 1 and (isinstance(first, list) or _splits(first)):
        return False
    return isinstance(first, dict) or extension in ("jsonl", "ndjson", "json")


def read_json_lines(
    name: str, blocks: Iterable[bytes], wanted: Collection[str], stream: Stream | None
) -> Iterator[Table]:
    first, kind = 1, None
    for block in blocks:
        lines = lines_of(block.decode())
        rows = [number for number, line in enumerate(lines, first) if line and not line.isspace()]
        start, first = first, first + len(lines)
        if len(rows) < len(lines):
            lines = [lines[row - start] for row in rows]
        try:
            values = _parse(f"[{','.join(lines)}]")
        except (ValueError, RecursionError):
            values = []
        if len(values) != len(lines):
            values = [_load_line(name, *each, stream) for each in zip(lines, rows, strict=True)]
        kinds = Counter[type]()
        for own, count in Counter(map(type, values)).items():
            kinds[_kind(own)] += count
        has_bad = kinds.pop(FenleiError, 0)
        kind = kind or max(kinds, key=kinds.__getitem__, default=None)
        if has_bad or kinds.keys() - {kind}:
            found = list(map(_kind, map(type, values)))
            good = [own is kind for own in found]
            for row, own in zip(rows, found, strict=True):
                if own not in (kind, FenleiError):
                    error = read_errors.NOT_AN_OBJECT(name=name, row=row)
                    skip(stream, row, read_notes.NOT_AN_OBJECT(), error)
            values, lines = list(compress(values, good)), list(compress(lines, good))
            rows = list(compress(rows, good))
        if values:
            table = _table(name, values, pl.Series(rows, dtype=pl.Int64), wanted, stream)
            table.json_lines = lines if isinstance(values[0], dict) else None
            yield table


def read_json(
    name: str, text: str, wanted: Collection[str], sheet: str | int | None, stream: Stream | None
) -> Iterator[Table]:
    """Rows count from 1, in the order of the array. Named splits are chosen as sheets are."""
    document = _load(name, text, 1)
    splits = _splits(document) or {"": document if isinstance(document, list) else [document]}
    chosen = named_sheet(list(splits), sheet) if len(splits) > 1 else None
    tables = []
    for title, values in splits.items():
        if values and chosen in (None, title):
            table = _table(name, values, numbered(len(values)), wanted, stream)
            if isinstance(values[0], dict):
                table.json_lines = [cell_text(value) or "" for value in values]
            if len(splits) > 1:
                table.sheet, table.sheets = title, list(splits)
            tables.append(table)
    return iter(one_or_all(name, tables, every=sheet is not None))


def _kind(own: type) -> type:
    """A null is an empty text."""
    return str if own is NoneType else own


def _load_line(name: str, line: str, row: int, stream: Stream | None) -> Any:
    """Its value, or the error of a line that was skipped."""
    try:
        return _load(name, line, row)
    except FenleiError as error:
        skip(stream, row, read_notes.BAD_JSON(), error)
        return error


def _load(name: str, text: str, first_line: int) -> Any:
    try:
        return _parse(text)
    except json.JSONDecodeError as error:
        raise read_errors.INVALID_JSON(
            name=name, line=first_line + error.lineno - 1, column=error.colno, cause=error.msg
        ) from None
    except (RecursionError, ValueError):
        raise read_errors.JSON_TOO_DEEP(
            name=name, line=first_line, limit=limits.MAX_JSON_DEPTH
        ) from None


def _splits(document: Any) -> dict[str, list[Any]]:
    """The tables in an object, by name; none if the object is itself a row."""
    if not isinstance(document, dict) or not document:
        return {}
    if rows := _stored_by_columns(document):
        return {"": rows}
    if any(
        is_known(key) and isinstance(document[key], str)
        for key in document.keys() - {"name", "date", "url"}
    ):
        return {}
    splits = {
        title: rows
        for title, part in document.items()
        if (rows := part if _is_array(part, dict | list) else _lists_as_rows(part))
    }
    return splits or ({"": rows} if (rows := _stored_by_keys(document)) else {})


def _is_array(value: Any, of: Any) -> bool:
    return isinstance(value, list) and bool(value) and isinstance(value[0], of)


def _stored_by_columns(document: dict[str, Any]) -> list[Any] | None:
    """pandas' `split` form, or a list for each column."""
    names, rows = document.get("columns"), document.get("data")
    if _is_array(names, str | int) and _is_array(rows, list):
        assert isinstance(names, list) and isinstance(rows, list)
        names = column_names(None if isinstance(name, int) else name for name in names)
        return [
            dict(zip(names, row, strict=False)) if isinstance(row, list) else row for row in rows
        ]
    return _lists_as_rows(document)


def _lists_as_rows(columns: Any) -> list[Any] | None:
    parts = list(columns.values()) if isinstance(columns, dict) else []
    if not parts or not all(
        isinstance(part, list) and len(part) == len(parts[0]) for part in parts
    ):
        return None
    if all(_is_array(part, dict | list) for part in parts) or _are_classes(columns):
        return None
    return [dict(zip(columns, row, strict=True)) for row in zip(*parts, strict=True)]


def _are_classes(document: dict[str, Any]) -> bool:
    """Whether each key has a list of different texts, and none is a column's name."""
    return len(document) > 2 and all(
        not is_known(key) and _is_array(part, str) and len(set(map(str, part))) * 2 > len(part)
        for key, part in document.items()
    )


def _stored_by_keys(document: dict[str, Any]) -> list[Any] | None:
    """A list of texts for each class, or pandas' `index` and `columns` forms."""
    parts = list(document.values())
    if all(_is_array(part, str) for part in parts):
        return [{"text": text, "label": key} for key, part in document.items() for text in part]
    if not all(isinstance(part, dict) for part in parts):
        return None
    if all(map(str.isdecimal, document)) != all(map(str.isdecimal, parts[0])):
        by_rows = all(map(str.isdecimal, document))
    else:
        by_rows = any(map(is_known, parts[0])) and not any(map(is_known, document))
    if by_rows:
        return parts
    if all(part.keys() == parts[0].keys() for part in parts):
        return [{name: column[row] for name, column in document.items()} for row in parts[0]]
    return None


def _table(
    name: str, values: list[Any], rows: pl.Series, wanted: Collection[str], stream: Stream | None
) -> Table:
    kind = type(values[0]) if isinstance(values[0], dict | list) else str
    if odd := set(map(type, values)) - ({str, NoneType} if kind is str else {kind}):
        place = next(at for at, value in enumerate(values) if type(value) in odd)
        raise read_errors.NOT_AN_OBJECT(name=name, row=rows[place])
    if kind is str:
        return Table(name, typed_column("text", values).to_frame(), rows, fixed_columns=True)
    records = values if kind is dict else [dict(enumerate(value)) for value in values]
    fields = Fields(wanted)
    keys, are_all = fields.keys("", records, len(records))
    limits.check_width(name, len(keys))
    cells = [[record.get(key) for record in records] for key in keys]
    names = keys if kind is dict else [None] * len(keys)
    if not are_all:
        taken, names = set(keys), [*names, _OTHER_KEYS]
        others = ({key: each[key] for key in each if key not in taken} for each in records)
        cells.append([cell_text(each or None) for each in others])
    columns = dict(zip(column_names(names), cells, strict=True))
    # Whole objects are slow to type, and only a file that is passed on needs them.
    untyped = {name for name, own in columns.items() if not stream and dict in map(type, own[:9])}
    typed = columns | dict.fromkeys(untyped, [None] * len(rows))
    frame = pl.DataFrame([typed_column(*column) for column in typed.items()])
    table = Table(name, frame, rows, structured=set() if are_all else {frame.columns[-1]})
    table = flattened(table, columns, fields)
    limits.check_width(name, table.frame.width)
    return table
