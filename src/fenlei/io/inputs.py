"""Whatever a user gives as data (files, folders, frames, standard input) as a run of tables.

The content of a file decides its format, since extensions often mislead.
"""

import io
import os
import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

import polars as pl

from fenlei.data.dataset import Skipped
from fenlei.io import limits
from fenlei.io.decode import UNDECODABLE, Decoded
from fenlei.io.folders import archive_listing, folder_listing, folder_tables
from fenlei.io.formats.delimited import read_delimited
from fenlei.io.formats.foreign import COMPOUND_FILE, foreign_kind
from fenlei.io.formats.frames import is_frame, read_frame, read_parquet
from fenlei.io.formats.json_files import is_json_lines, read_json, read_json_lines
from fenlei.io.formats.lines import is_fasttext, read_fasttext, read_pattern, read_plain
from fenlei.io.formats.sniffing import find_layout
from fenlei.io.hints import ReadHints
from fenlei.io.sources import (
    STANDARD_INPUT,
    ZIP,
    File,
    Stream,
    packed_ending,
    refuse_oversized,
)
from fenlei.io.table import Table, as_text
from fenlei.messages import read_errors, read_notes

_SAMPLE_BYTES = 2**16
_SAMPLE_ROWS = 20
_ON_ONE_LINE = ("json", "xls")  # A whole document often is.
_starts_as_json = re.compile(rb'\s*(?:\[\s*[{"\]]|\[\s*\[\s*"|\{\s*")').match
_is_markup = re.compile(r"(?i)\s*<(?:!doctype html|html|\?xml|table|meta|head|style)\b").match
_is_excel_xml = re.compile(r"<(?:\w+:)?Workbook\b[^>]*office:spreadsheet").search

# A path, "-" for standard input, or a pandas or Polars frame.
Source = Any


def file_tables(file: File, hints: ReadHints) -> Iterator[Table]:
    """At least one table, which may have no rows."""
    name, raw = file.name, file.blocks(None, hints.stream)
    start = next(raw, b"")
    blocks = chain([start], raw)
    if start.startswith((ZIP, COMPOUND_FILE)):
        tables = _container_tables(file, _whole(file, blocks), hints)
    elif kind := foreign_kind(start):
        raise read_errors.FOREIGN_FILE(name=name, kind=kind)
    elif start.startswith(b"PAR1") and b"\0" in start:
        on_disk = file.path is not None and not packed_ending(name)
        source = str(file.path) if on_disk else _whole(file, blocks)
        tables = read_parquet(name, source, hints.stream)
    else:
        tables = _text_tables(file, blocks, hints)
    if (first := next(tables, None)) is None:
        raise read_errors.EMPTY_FILE(name=name)
    yield first
    yield from tables


def _container_tables(file: File, content: bytes, hints: ReadHints) -> Iterator[Table]:
    name, options = file.name, hints.options
    if kind := foreign_kind(content):  # A long document may name its parts only at its end.
        raise read_errors.FOREIGN_FILE(name=name, kind=kind)
    refuse_oversized([File(name, lambda: io.BytesIO(content))], file.size or len(content))
    archive = archive_listing(name, content, options.encoding) if content.startswith(ZIP) else None
    if archive is None:
        yield from _workbook_tables(name, content, hints)
        return
    listing, names = archive
    if len(listing) == 1:
        yield from file_tables(next(iter(listing.values())), hints)
        return
    for table in folder_tables(name, listing, hints, file_tables):
        yield _as_decoded(table, names) if table.fixed_columns and names.notes else table


def _workbook_tables(name: str, content: bytes, hints: ReadHints) -> Iterator[Table]:
    from fenlei.io.formats.sheets import read_workbook

    sheet, only = hints.options.sheet, hints.sheets or ()
    return iter(read_workbook(name, content, sheet, hints.wanted, hints.text_columns, only))


def _text_tables(file: File, raw: Iterator[bytes], hints: ReadHints) -> Iterator[Table]:
    decoded = Decoded(file.name, raw, hints.options.encoding, hints.stream)
    if file.extension in _ON_ONE_LINE and not hints.options.pattern:
        decoded.longest_line = limits.unpacked_limit(file.size or limits.MAX_UNPACKED_BYTES)
    blocks = iter(decoded)
    first = next(blocks, b"")
    if not first:
        return
    for table in _parse(file, first, blocks, hints):
        table.encodings = [decoded.encoding]
        table = _as_decoded(table, decoded)
        yield _decodable(table, hints.stream) if hints.stream and decoded.has_marks else table


def _as_decoded(table: Table, decoded: Decoded) -> Table:
    doubtful = decoded.encoding if decoded.is_in_doubt else table.doubtful_encoding
    return replace(table, notes=decoded.notes + table.notes, doubtful_encoding=doubtful)


def _decodable(table: Table, stream: Stream) -> Table:
    if table.json_lines is not None:
        marked = pl.Series([UNDECODABLE in line for line in table.json_lines], dtype=pl.Boolean)
    else:
        cells = (as_text(column).str.contains(UNDECODABLE) for column in table.frame)
        marked = pl.select(pl.any_horizontal(cells)).to_series().fill_null(False)
    stream.skipped += [Skipped(row, read_notes.BAD_BYTES()) for row in table.rows.filter(marked)]
    return table.filtered(~marked)


def _parse(file: File, first: bytes, rest: Iterator[bytes], hints: ReadHints) -> Iterator[Table]:
    name, kind = file.name, file.extension
    # The last line of a file arrives by itself if it has no line end.
    while len(first) < _SAMPLE_BYTES and not _must_answer(first, kind, hints):
        if not (more := next(rest, b"")):
            break
        first += more
    blocks, sample = chain([first], rest), _sample(first)
    if hints.options.pattern:
        return read_pattern(name, blocks, hints.options.pattern)
    if is_json_lines(sample, kind):
        return read_json_lines(name, blocks, hints.wanted, hints.stream)
    looks_like_json = _starts_as_json(first) and _ends_as_json(sample, first)
    if looks_like_json or kind in ("json", "jsonl", "ndjson"):
        text = _whole(file, blocks).decode()
        return read_json(name, text, hints.wanted, hints.options.sheet, hints.stream)
    if is_fasttext(sample):
        return read_fasttext(name, blocks)
    is_table = kind in ("xls", "xlsx", "et") and sample.lstrip().startswith("<")
    if is_table or (_is_markup(sample) and kind not in ("txt", "csv", "tsv")):
        from fenlei.io.formats.markup import as_workbook

        content = as_workbook(name, _whole(file, blocks), bool(_is_excel_xml(sample)))
        return _workbook_tables(name, content, hints)
    expect_table = hints.needs_labels or bool(hints.named_columns)
    layout = find_layout(sample, kind, hints.wanted, expect_table)
    if layout is None:
        return read_plain(name, blocks)
    return read_delimited(name, blocks, layout, hints.stream)


def _must_answer(start: bytes, kind: str, hints: ReadHints) -> bool:
    """Whether a pipe has paused after more than a header or the opening of a JSON document."""
    text = start.decode().strip()
    if not (hints.stream and hints.stream.is_paused and text.strip("[{ \r\n")):
        return False
    if hints.options.pattern or is_json_lines(text, kind):
        return True
    if _starts_as_json(start):
        return False
    layout = None if "\n" in text else find_layout(text, kind, hints.wanted, expect_table=True)
    return not (layout and layout.header and (layout.width > 1 or hints.named_columns))


def _sample(block: bytes) -> str:
    """The first rows. It does not end inside a quoted cell, unless one seems never to close."""
    size = quotes = 0
    row_ends = []
    for line in io.BytesIO(block):
        size, quotes = size + len(line), quotes + line.count(b'"')
        if quotes % 2 == 0:
            row_ends.append(size)
        if size > _SAMPLE_BYTES * (1 if len(row_ends) > _SAMPLE_ROWS else 8):
            return block[: row_ends[-1] if len(row_ends) > 2 else size].decode()
    return block.decode()


def _ends_as_json(sample: str, block: bytes) -> bool:
    """Tells a JSON document from texts of which the first merely starts like one."""
    return len(sample.encode()) < len(block) or sample.rstrip().endswith(("]", "}"))


def _whole(file: File, blocks: Iterator[bytes]) -> bytes:
    parts, size = [], 0
    for block in blocks:
        parts.append(block)
        size += len(block)
        if size > limits.MAX_UNPACKED_BYTES:
            limit = limits.MAX_UNPACKED_BYTES / 2**30
            raise read_errors.TOO_LARGE_TO_HOLD(name=file.name, limit=limit)
        limits.check_unpacked_size(file.name, size, file.size or size)
    return b"".join(parts)


def source_list(sources: Source) -> list[Source]:
    """Paths become strings, and frames stay as they are. A path that is given twice, as by a
    wildcard, counts only where it comes last."""
    several = list(sources) if isinstance(sources, list | tuple | Iterator) else [sources]
    if not several:
        raise read_errors.NO_DATA()
    for source in several:
        if not is_frame(source) and not _is_path(source):
            raise read_errors.NOT_A_SOURCE(source=repr(source)[:60])
    found = [source if is_frame(source) else os.fspath(source) for source in several]
    keys = [os.path.realpath(own) if isinstance(own, str) else at for at, own in enumerate(found)]
    return [found[at] for at in sorted({key: at for at, key in enumerate(keys)}.values())]


def tables_of(source: Source, hints: ReadHints) -> Iterator[Table]:
    if not isinstance(source, str):
        return iter([read_frame(source)])
    if source != STANDARD_INPUT and os.path.isdir(source):  # noqa: PTH112 (never raises)
        return folder_tables(str(Path(source)), folder_listing(Path(source)), hints, file_tables)
    return file_tables(File.at(source), hints)


def _is_path(source: object) -> bool:
    return isinstance(source, str | os.PathLike) and bool(source) and "\0" not in str(source)
