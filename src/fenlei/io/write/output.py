"""Writing a run of frames as one file, in the format that its extension names."""

import io
import json
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO

import polars as pl

from fenlei.io.headers import header
from fenlei.io.sources import extension, packed_ending, packing
from fenlei.io.table import SharedSchema, as_text, cell_text, conformed, stacked
from fenlei.io.write.formulas import made_inert, needs_guard
from fenlei.messages import write_errors
from fenlei.runtime.files import replacing, streaming

Output = str | os.PathLike[str] | IO[bytes]

SHEET_FORMATS = ("xlsx", "csv", "tsv")
"""The formats that people open. The others are for programs, and keep their English keys."""
FORMATS = (*SHEET_FORMATS, "jsonl", "parquet")
_OTHER_NAMES = {"ndjson": "jsonl", "txt": "fasttext", "ft": "fasttext", "xlsm": "xlsx"}
_BINARY = ("xlsx", "parquet")

_raw_value = json.JSONDecoder(strict=False).raw_decode


@dataclass
class Batch:
    frame: pl.DataFrame
    # The same rows as finished JSON, where the input was JSON.
    json_lines: list[str] | None = None


def check_format(path: Output, format: str | None = None, allowed: Sequence[str] = FORMATS) -> str:
    """The format to write: `format` if given, else the one that the extension names."""
    is_path = isinstance(path, str | os.PathLike)
    name = (format or (extension(str(path)) if is_path else "csv")).lower()
    name = _OTHER_NAMES.get(name, name)
    if name not in allowed or (_packed_ending(path) and name in _BINARY):
        endings = ", ".join(".txt (fastText)" if n == "fasttext" else f".{n}" for n in allowed)
        raise write_errors.UNKNOWN_FORMAT(name=format or path, endings=endings)
    return name


def write_table(
    frame: pl.DataFrame,
    path: Output,
    choices: Sequence[str] | None = None,
    *,
    format: str | None = None,
    language: str = "en",
) -> None:
    """Write columns of our own. In xlsx, `choices` become a drop-down on `corrected`."""
    format = check_format(path, format)
    # Without our own columns, nothing else would show that a guard against formulas is ours.
    signed = frame.columns[0] == "text" and needs_guard(frame)
    write_batches([Batch(with_headers(frame, format, language))], path, format, choices, signed)


def write_sheets(sheets: Mapping[str, pl.DataFrame], path: Output) -> None:
    """Tables by their titles. Any format but xlsx has only the first."""
    if (format := check_format(path)) != "xlsx" or has_macros(path):
        write_batches([Batch(next(iter(sheets.values())))], path, format)
        return
    from fenlei.io.write.xlsx_new import NewSheet, write_workbook

    with opened(path) as file:
        write_workbook([NewSheet(*each) for each in sheets.items()], file, None)


def with_headers(frame: pl.DataFrame, format: str, language: str) -> pl.DataFrame:
    return frame.rename(lambda name: header(name, language)) if format in SHEET_FORMATS else frame


def write_batches(
    batches: Iterable[Batch],
    output: Output,
    format: str,
    choices: Sequence[str] | None = None,
    signed: bool = False,
) -> None:
    is_file = isinstance(output, str | os.PathLike)
    if has_macros(output):
        raise write_errors.XLSM_NEEDS_A_WORKBOOK(path=output)
    frames = (batch.frame for batch in batches)
    with opened(output) as file:
        if format == "xlsx":
            from fenlei.io.write.xlsx_new import NewSheet, write_workbook

            write_workbook([NewSheet("data", stacked(list(frames)))], file, choices)
        elif format == "parquet":
            _write_parquet(frames, file, Path(str(output)).parent if is_file else None)
        elif format == "jsonl":
            _write_json_lines(batches, file)
        else:
            # Excel reads a file as UTF-8 only if it has the mark; programs in a pipe want none.
            _write_delimited(frames, file, "," if format == "csv" else "\t", is_file, signed)


@contextmanager
def opened(output: Output) -> Iterator[IO[bytes]]:
    """A stream as it is, or a file that appears only once it is whole."""
    if not isinstance(output, str | os.PathLike):
        with streaming(output) as stream:
            yield stream
        return
    with replacing(output) as temporary, temporary.open("wb") as file:
        if ending := _packed_ending(output):
            with packing(ending, file) as packed:
                yield packed
        else:
            yield file


def has_macros(output: Output) -> bool:
    return isinstance(output, str | os.PathLike) and extension(str(output)) == "xlsm"


def _packed_ending(output: Output) -> str:
    return packed_ending(output) if isinstance(output, str | os.PathLike) else ""


def _write_delimited(
    frames: Iterable[pl.DataFrame], file: IO[bytes], separator: str, mark: bool, signed: bool
) -> None:
    columns: list[str] = []
    for frame in frames:
        chunk = io.BytesIO()
        if not columns:
            columns = frame.columns
            names = made_inert(pl.DataFrame([columns], orient="row"))
            header = names.write_csv(separator=separator, include_header=False)
            header = header.replace(columns[0], f'"{columns[0]}"', 1) if signed else header
            chunk.write(header.encode("utf-8-sig" if mark else "utf-8"))
        own = {column.name: _as_cells(column) for column in frame}
        nothing = pl.Series([None] * len(frame) * (own.keys() != set(columns)))
        cells = pl.DataFrame({name: own.pop(name, nothing) for name in columns})
        if own:
            raise write_errors.LATE_COLUMN(column=next(iter(own)))
        made_inert(cells).write_csv(chunk, separator=separator, include_header=False)
        file.write(chunk.getbuffer())
        file.flush()


def _as_cells(column: pl.Series) -> pl.Series:
    if (kind := column.dtype) == pl.String or kind.is_numeric() or kind in (pl.Date, pl.Boolean):
        return column
    if kind == pl.Datetime(time_zone=None):
        return column.dt.to_string("%Y-%m-%d %H:%M:%S%.f")
    return as_text(column)


def _write_json_lines(batches: Iterable[Batch], file: IO[bytes]) -> None:
    for batch in batches:
        if batch.json_lines is None:
            file.write(json_bytes(batch.frame))
        else:
            # Half a surrogate pair goes back to the escape that it came from.
            file.write("\n".join([*batch.json_lines, ""]).encode(errors="backslashreplace"))
        file.flush()


def _write_parquet(frames: Iterable[pl.DataFrame], file: IO[bytes], beside: Path | None) -> None:
    """Polars cannot append, so the batches wait on disk until their common types are known."""
    with TemporaryDirectory(prefix=".fenlei-", dir=beside) as folder:
        parts: dict[Path, pl.Schema] = {}
        shared = SharedSchema()
        for number, frame in enumerate(frames):
            shared.add(frame)
            part = Path(folder).absolute() / f"{number}.parquet"
            with _as_os_error():
                frame.write_parquet(part, compression="lz4")
            parts[part] = frame.schema
        schema = shared.types()
        with _as_os_error():
            for part, own in parts.items():
                if list(own.items()) != list(schema.items()):
                    conformed(pl.read_parquet(part.read_bytes()), schema).write_parquet(part)
            pl.scan_parquet(list(parts), glob=False, hive_partitioning=False).sink_parquet(file)


@contextmanager
def _as_os_error() -> Iterator[None]:
    """Polars reports a full disk as an error of its own."""
    try:
        yield
    except pl.exceptions.PolarsError as error:
        raise OSError(str(error)) from error


# Rows as JSON, with every value exact.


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
