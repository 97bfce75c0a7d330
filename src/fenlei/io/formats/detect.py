"""From a file to its tables. The content decides the format, since extensions often mislead."""

import io
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain

import polars as pl

from fenlei.data.dataset import Skipped
from fenlei.data.options import ReadOptions, listed
from fenlei.io import limits
from fenlei.io.cells import as_text
from fenlei.io.decode import UNDECODABLE, Decoded
from fenlei.io.formats.archives import archive_listing
from fenlei.io.formats.delimited import read_delimited
from fenlei.io.formats.foreign import COMPOUND_FILE, ZIP, foreign_kind
from fenlei.io.formats.frames import read_parquet
from fenlei.io.formats.json_files import is_json_lines, read_json, read_json_lines
from fenlei.io.formats.layout import find_layout
from fenlei.io.formats.lines import is_fasttext, read_fasttext, read_pattern, read_plain
from fenlei.io.packing import packed_ending
from fenlei.io.sources import File, extension
from fenlei.io.stream import Stream
from fenlei.io.table import Table, is_unnamed
from fenlei.messages import Message, read_errors, read_notes

_SAMPLE_BYTES = 2**16
_SAMPLE_ROWS = 20
_starts_as_json = re.compile(rb'\s*(?:\[\s*[{"\]]|\[\s*\[\s*"|\{\s*")').match
_is_web_page = re.compile(
    r"(?i)\s*(?:<!doctype html|<html\b[^>]*>\s*(?:<head|<body|<meta|<table))"
).match


@dataclass(frozen=True)
class ReadHints:
    """What the caller knows that helps to tell a table from plain text, and to find its header."""

    options: ReadOptions
    needs_labels: bool = False
    trained_columns: Sequence[str] = ()
    trained_labels: Sequence[str] = ()
    named_classes: Collection[str] = ()
    stream: Stream | None = None
    sheets: Mapping[str, Sequence[str]] | None = None
    """The only sheets to read, each with its text columns. A file without sheets has one, ""."""
    expected_classes: Collection[str] | None = None
    """For data that may have no labels: the classes that are known from elsewhere, if any."""

    @property
    def named_columns(self) -> list[str]:
        return [
            *listed(self.options.text),
            *listed(self.options.label),
            *listed(self.options.group),
        ]

    @property
    def wanted(self) -> list[str]:
        return [
            name for name in (*self.named_columns, *self.trained_columns) if not is_unnamed(name)
        ]

    @property
    def text_columns(self) -> list[str]:
        named = listed(self.options.text) or self.trained_columns
        return [name for name in named if not is_unnamed(name)]


def file_tables(file: File, hints: ReadHints) -> Iterator[Table]:
    """At least one table, which may have no rows."""
    name, raw = file.name, file.blocks(None, hints.stream, hints.options.encoding)
    start = next(raw, b"")
    blocks = chain([start], raw)
    if start.startswith((ZIP, COMPOUND_FILE)):
        tables = _container_tables(name, _whole(name, blocks), hints)
    elif kind := foreign_kind(start):
        raise read_errors.FOREIGN_FILE(name=name, kind=kind)
    elif start.startswith(b"PAR1") and b"\0" in start:
        on_disk = file.path is not None and not packed_ending(name)
        tables = read_parquet(
            name, str(file.path) if on_disk else _whole(name, blocks), hints.stream
        )
    else:
        tables = _text_tables(name, extension(name), blocks, hints)
    first = next(tables, None)
    if first is None:
        raise read_errors.EMPTY_FILE(name=name)
    yield first
    yield from tables


def _container_tables(name: str, content: bytes, hints: ReadHints) -> Iterator[Table]:
    if kind := foreign_kind(content):  # A long document may name its parts only at its end.
        raise read_errors.FOREIGN_FILE(name=name, kind=kind)
    listing = archive_listing(name, content) if content.startswith(ZIP) else None
    if listing is None:
        from fenlei.io.formats.sheets import read_workbook

        sheet = hints.options.sheet
        return iter(
            read_workbook(
                name, content, sheet, hints.wanted, hints.text_columns, hints.sheets or ()
            )
        )
    if len(listing) == 1:
        return file_tables(next(iter(listing.values())), hints)
    from fenlei.io.formats.folders import folder_tables

    return folder_tables(name, listing, hints)


def _text_tables(name: str, kind: str, raw: Iterator[bytes], hints: ReadHints) -> Iterator[Table]:
    options, start = hints.options, next(raw)
    decoded = Decoded(name, chain([start], raw), options.encoding, hints.stream)
    if kind == "json" and not options.pattern:
        decoded.longest_line = limits.MAX_UNPACKED_BYTES  # An array is often one line.
    blocks = iter(decoded)
    first = next(blocks, b"")
    if not first:
        return
    for table in _parse(name, kind, first, blocks, hints):
        table.encodings = [decoded.encoding]
        yield _decodable(table, hints.stream) if hints.stream and decoded.has_marks else table


def _decodable(table: Table, stream: Stream) -> Table:
    if table.json_lines is not None:
        marked = pl.Series([UNDECODABLE in line for line in table.json_lines], dtype=pl.Boolean)
    else:
        cells = (as_text(column).str.contains(UNDECODABLE) for column in table.frame)
        marked = pl.select(pl.any_horizontal(cells)).to_series().fill_null(False)
    stream.skipped += [Skipped(row, read_notes.BAD_BYTES()) for row in table.rows.filter(marked)]
    return table.filtered(~marked)


def _parse(
    name: str, kind: str, first: bytes, rest: Iterator[bytes], hints: ReadHints
) -> Iterator[Table]:
    # The last line of a file arrives by itself if it has no line end.
    while len(first) < _SAMPLE_BYTES and not _must_answer(first, kind, hints):
        if not (more := next(rest, b"")):
            break
        first += more
    blocks, sample = chain([first], rest), _sample(first)
    if hints.options.pattern:
        return read_pattern(name, blocks, hints.options.pattern)
    if is_json_lines(sample, kind):
        return read_json_lines(name, blocks, hints.stream)
    if kind in ("json", "jsonl", "ndjson") or (
        _starts_as_json(first) and _ends_as_json(sample, first)
    ):
        return read_json(name, _whole(name, blocks).decode(), hints.options.sheet)
    if is_fasttext(sample):
        return read_fasttext(name, blocks)
    if kind in ("xls", "xlsx") and sample.lstrip().startswith("<"):
        raise read_errors.WEB_PAGE_AS_WORKBOOK(name=name)
    if _is_web_page(sample) and kind not in ("txt", "csv", "tsv"):
        raise read_errors.FOREIGN_FILE(name=name, kind=Message("a saved web page"))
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


def _whole(name: str, blocks: Iterator[bytes]) -> bytes:
    parts, size = [], 0
    for block in blocks:
        parts.append(block)
        size += len(block)
        if size > limits.MAX_UNPACKED_BYTES:
            raise read_errors.TOO_LARGE_TO_HOLD(name=name, limit=limits.MAX_UNPACKED_BYTES / 2**30)
    return b"".join(parts)
