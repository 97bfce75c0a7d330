"""Passing a file through, batch by batch, with new columns beside its own."""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain

import polars as pl

from fenlei.data.options import Columns, ReadOptions, listed
from fenlei.io.columns.choose import Chooser
from fenlei.io.columns.extract import checked_text, text_columns
from fenlei.io.formats.detect import ReadHints
from fenlei.io.inputs import Source, source_list, tables_of
from fenlei.io.review.headers import header
from fenlei.io.review.own_columns import make_room, take_apart
from fenlei.io.table import Table, is_unnamed
from fenlei.io.write.output import (
    SHEET_FORMATS,
    Batch,
    Output,
    check_format,
    json_rows,
    opened,
    with_headers,
    write_batches,
)
from fenlei.messages import read_errors, read_notes

# From texts (None where blank) to a frame of new columns, one row for each text.
Annotate = Callable[[list[str | None]], pl.DataFrame]

_BATCH_ROWS = 50_000


@dataclass
class Annotated:
    rows: int = 0
    text_columns: list[str] = field(default_factory=list)
    encodings: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


@dataclass
class _Piece:
    """A table that is ready to annotate, with the columns to pass on (None for all)."""

    table: Table
    texts: pl.Series
    keep: list[str] | None

    @property
    def own(self) -> pl.DataFrame:
        return self.table.frame if self.keep is None else self.table.frame[self.keep]


def annotate_file(
    source: Source,
    output: Output,
    annotate: Annotate,
    *,
    options: ReadOptions | None = None,
    trained_columns: Sequence[str] = (),
    keep: Columns = None,
    choices: Sequence[str] | None = None,
    format: str | None = None,
    language: str = "en",
) -> Annotated:
    """Write one row for each input row: its own columns (or those in `keep`), then the new ones.

    `output` is a path, or a binary stream that takes `format` (CSV by default). In xlsx,
    `choices` become a drop-down on the `corrected` column.
    """
    format = check_format(output, format)
    language = language if format in SHEET_FORMATS else "en"

    def added(texts: list[str | None]) -> pl.DataFrame:
        return with_headers(annotate(texts), format, language)

    hints = ReadHints(options or ReadOptions(), False, trained_columns)
    summary = Annotated()
    sources = source_list(source)
    tables = chain.from_iterable(tables_of(one, hints) for one in sources)
    pieces: Iterable[_Piece] = _pieces(tables, hints, keep, summary)
    if format == "xlsx":
        pieces = _fitting_a_sheet(pieces)
        original = pieces[0].table.xlsx
        if original and all(p.table.xlsx is original and p.table.header_row for p in pieces):
            _annotate_copy(original, pieces, output, added, choices, summary)
            return summary
    batches = (
        _batch(piece, start, added, format == "jsonl", language, summary)
        for piece in pieces
        for start in range(0, len(piece.table), _BATCH_ROWS)
    )
    write_batches(batches, output, format, choices)
    return summary


def _pieces(
    tables: Iterable[Table], hints: ReadHints, keep: Columns, summary: Annotated
) -> Iterator[_Piece]:
    name, columns, kept = "", [], None
    empty = ""
    for table in tables:
        _extend(summary.notes, table.notes)
        if not len(table):
            empty = table.name
            continue
        own = replace(table, frame=take_apart(table.frame).frame)
        if table.name != name:
            name = table.name
            columns = text_columns(own, hints.options, hints.trained_columns)
            kept = _kept(table, keep)
            _extend(summary.text_columns, columns)
        _extend(summary.encodings, table.encodings)
        # A stretch of JSON may lack a key that the first one had.
        own, table = _with_columns(own, columns), _with_columns(table, kept or [])
        summary.rows += len(table)
        yield _Piece(table, checked_text(own, columns), kept)
    if not summary.rows:
        raise read_errors.NO_ROWS(name=empty)


def _kept(table: Table, keep: Columns) -> list[str] | None:
    names = [
        part.strip()
        for name in listed(keep)
        for part in ([name] if name in table.frame else re.split("[,，]", name))
        if part.strip()
    ]
    return Chooser(table).named(names, "keep") if listed(keep) else None


def _with_columns(table: Table, names: Sequence[str]) -> Table:
    missing = [pl.lit(None).alias(name) for name in names if name not in table.frame]
    return replace(table, frame=table.frame.with_columns(missing)) if missing else table


def _fitting_a_sheet(pieces: Iterable[_Piece]) -> list[_Piece]:
    """All the pieces, so that one that does not fit is refused before any is annotated."""
    from fenlei.io.write.xlsx_cells import check_fits

    fitting, rows = [], 1
    for piece in pieces:
        check_fits(piece.own, rows)
        rows += len(piece.table)
        fitting.append(piece)
    return fitting


def _annotate_copy(
    original: bytes,
    pieces: list[_Piece],
    output: Output,
    annotate: Annotate,
    choices: Sequence[str] | None,
    summary: Annotated,
) -> None:
    from fenlei.io.write.xlsx_copy import Addition, write_copy

    additions = []
    for piece in pieces:
        starts = range(0, len(piece.texts), _BATCH_ROWS)
        frames = [annotate(piece.texts.slice(start, _BATCH_ROWS).to_list()) for start in starts]
        added = pl.concat(frames, how="vertical_relaxed")
        _renamed(piece.own, added, summary)
        additions.append(Addition(piece.table, added, piece.keep))
    with opened(output) as file:
        write_copy(original, additions, file, choices)


def _batch(
    piece: _Piece, start: int, annotate: Annotate, as_json: bool, language: str, summary: Annotated
) -> Batch:
    added = annotate(piece.texts.slice(start, _BATCH_ROWS).to_list())
    own = piece.own.slice(start, _BATCH_ROWS)
    if language != "en":  # Where the file has no header, the names of its columns are ours too.
        fixed = piece.table.fixed_columns
        own = own.rename(lambda name: header(name, language) if fixed or is_unnamed(name) else name)
    renamed = _renamed(own, added, summary)
    batch = Batch(added.select(*own.rename(renamed), *added.columns))
    if as_json and piece.table.json_lines is not None:
        lines = piece.table.json_lines[start : start + _BATCH_ROWS]
        if renamed or piece.keep is not None:
            lines = [_rewritten(line, own.columns, renamed) for line in lines]
        batch.json_lines = [_joined(*pair) for pair in zip(lines, json_rows(added), strict=True)]
    return batch


def _renamed(own: pl.DataFrame, added: pl.DataFrame, summary: Annotated) -> dict[str, str]:
    renamed = make_room(own.columns, added.columns)
    notes = [read_notes.COLUMN_RENAMED(old=old, new=new) for old, new in renamed.items()]
    _extend(summary.notes, notes)
    return renamed


def _rewritten(line: str, columns: Sequence[str], renamed: dict[str, str]) -> str:
    record = {key.strip(): value for key, value in json.loads(line, strict=False).items()}
    kept = {renamed.get(name, name): record[name] for name in columns if name in record}
    return json.dumps(kept, ensure_ascii=False)


def _joined(first: str, second: str) -> str:
    """Two JSON objects as one."""
    members = first.strip()[1:-1].strip()
    return f"{{{members},{second[1:]}" if members else second


def _extend(known: list[str], more: Iterable[str]) -> None:
    known.extend(item for item in dict.fromkeys(more) if item not in known)
