"""Rows as JSON, with every value exact."""

import io
import json
from collections.abc import Iterator, Mapping

import polars as pl

from fenlei.io.table import cell_text

_raw_value = json.JSONDecoder(strict=False).raw_decode


def json_bytes(frame: pl.DataFrame) -> bytes:
    """One object a line. Bytes are in Base64, and NaN, which JSON lacks, is null."""
    objects = [
        pl.Series(column.name, map(cell_text, column), pl.String)
        for column in frame
        if column.dtype == pl.Object
    ]
    frame = frame.with_columns(objects)
    encoded = [
        _encoded(pl.nth(at), dtype).alias(name)
        for at, (name, dtype) in enumerate(frame.schema.items())
        if "Binary" in str(dtype)
    ]
    chunk = io.BytesIO()
    frame.with_columns(encoded).write_ndjson(chunk)
    return chunk.getvalue()


def json_rows(frame: pl.DataFrame) -> list[str]:
    return json_bytes(frame).decode().split("\n")[:-1]


def joined_objects(first: str, second: str) -> str:
    members = first.strip()[1:-1].strip()
    return f"{{{members},{second[1:]}" if members else second


def with_members(line: str, names: Mapping[str, str]) -> str:
    """An object with only these members or dotted paths, renamed, and their values as written."""
    members = dict(_members(line))
    found = {new: _at_path(members, old) for old, new in names.items()}
    pairs = (f"{json.dumps(key, ensure_ascii=False)}: {raw}" for key, raw in found.items() if raw)
    return f"{{{', '.join(pairs)}}}"


def _at_path(members: dict[str, str], path: str) -> str | None:
    if path in members:
        return members[path]
    for key, raw in members.items():
        if path.startswith(f"{key}.") and raw.startswith("{"):
            return _at_path(dict(_members(raw)), path[len(key) + 1 :])
    return None


def _members(text: str) -> Iterator[tuple[str, str]]:
    at = text.index("{") + 1
    while text[at := _skipped(text, at)] != "}":
        key, at = _raw_value(text, at)
        start = _skipped(text, at)
        at = _raw_value(text, start)[1]
        yield key.strip(), text[start:at]


def _skipped(text: str, at: int) -> int:
    while text[at] in " \t\r\n,:":
        at += 1
    return at


def _encoded(value: pl.Expr, dtype: object) -> pl.Expr:
    if isinstance(dtype, pl.Array):
        value, dtype = value.arr.to_list(), pl.List(dtype.inner)
    if isinstance(dtype, pl.List):
        return value.list.eval(_encoded(pl.element(), dtype.inner))
    if isinstance(dtype, pl.Struct):
        fields = (_encoded(pl.field(each.name), each.dtype) for each in dtype.fields)
        return value.struct.with_fields(fields)
    return value.bin.encode("base64") if dtype == pl.Binary else value
