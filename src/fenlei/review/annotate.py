"""Passing a file through, batch by batch, with new columns beside its own."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, compress
from pathlib import Path

import polars as pl

from fenlei.data.dataset import Skipped
from fenlei.data.options import Columns, ReadOptions, listed
from fenlei.io.columns.choose import Chooser, text_columns, texts_and_faults
from fenlei.io.columns.rows import totals_note, totals_rows
from fenlei.io.formats.sheet_names import ALL_SHEETS
from fenlei.io.headers import header
from fenlei.io.hints import ReadHints
from fenlei.io.inputs import Source, source_list, tables_of
from fenlei.io.sources import Stream, skip
from fenlei.io.table import Table, is_unnamed
from fenlei.io.write.output import (
    SHEET_FORMATS,
    Batch,
    Output,
    check_format,
    has_macros,
    joined_objects,
    json_rows,
    opened,
    with_headers,
    with_members,
    write_batches,
)
from fenlei.messages import Message, read_errors, read_notes, write_errors
from fenlei.review.corrections import Question
from fenlei.review.own_columns import make_room, take_apart
from fenlei.runtime.progress import task

KEPT = "$kept"
"""Among the new columns, it says which rows to write."""

# From texts (null where blank) to a frame of new columns, one row for each text.
Annotate = Callable[[pl.Series], pl.DataFrame]

_BATCH_ROWS = 50_000
_PREDICTING = Message("Predicting")


@dataclass
class Annotated:
    rows: int = 0
    text_columns: list[str] = field(default_factory=list)
    encodings: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)


@dataclass
class _Piece:
    """A table that is ready to annotate, with the columns to pass on (None for all)."""

    table: Table
    texts: pl.Series
    text_columns: list[str]
    keep: list[str] | None
    totals: list[int]
    suffix: str
    share_of_file: float
    # Where sheets share one table: the columns of them all.
    shared_columns: list[str] | None = None
    names_sheet: bool = True

    def named(self, added: pl.DataFrame, language: str) -> pl.DataFrame:
        if self.shared_columns is not None and self.names_sheet:
            added = added.with_columns(pl.lit(self.table.sheet).alias(header("sheet", language)))
        return added.rename(lambda name: name + self.suffix)

    def own(self, for_people: bool = True) -> pl.DataFrame:
        """People get an object's fields as columns, and programs get it whole."""
        frame, original = self.table.frame, self.table.original
        if original is not None:
            is_flattened = original.columns != frame.columns
            frame = original if not (is_flattened and for_people) else frame
        if self.keep is None:
            return frame
        sources = (frame, self.table.frame, original)
        return pl.DataFrame(
            [next(f[name] for f in sources if f is not None and name in f) for name in self.keep]
        )


_AnnotatePiece = Callable[[_Piece, pl.Series], pl.DataFrame]


def annotate_file(
    source: Source,
    output: Output,
    annotate: Annotate,
    *,
    options: ReadOptions | None = None,
    trained_columns: Sequence[str] = (),
    keep: Columns = None,
    choices: Sequence[str] | None = None,
    answering: Question | None = None,
    format: str | None = None,
    language: str = "en",
    sheets: Mapping[str, Sequence[str]] | None = None,
    skips_bad_lines: bool = False,
    drops_rows: bool = False,
    doing: str = _PREDICTING,
) -> Annotated:
    """Write one row for each input row: its own columns (or those in `keep`), then the new ones.

    `output` is a path, or a binary stream that takes `format` (CSV by default). In xlsx,
    `choices` become a drop-down on the `corrected` column. With `drops_rows`, see `KEPT`.
    """
    format = check_format(output, format)
    language = language if format in SHEET_FORMATS else "en"

    sources, hints = source_list(source), _hints(options, trained_columns, sheets, skips_bad_lines)
    summary = Annotated(skipped=hints.stream.skipped if hints.stream else [])
    is_one_file = len(sources) == 1 and isinstance(sources[0], str) and Path(sources[0]).is_file()
    with task(doing, 1 if is_one_file else None) as advance:

        def added(piece: _Piece, texts: pl.Series) -> pl.DataFrame:
            frame = with_headers(annotate(texts), format, language)
            advance(piece.share_of_file * len(texts) / max(len(piece.table), 1))
            return frame

        pieces: Iterable[_Piece] = _pieces(sources, hints, keep, answering, summary)
        first = next(iter(pieces))
        pieces, workbook = chain([first], pieces), first.table.workbook
        if format == "xlsx" and (workbook or not drops_rows):
            pieces = list(pieces) if workbook else _fitting_a_sheet(pieces)
        if format == "xlsx" and workbook and all(p.table.workbook is workbook for p in pieces):
            _annotate_workbook(list(pieces), output, added, choices, language, summary)
        else:
            is_all = str(hints.options.sheet).lower() == ALL_SHEETS
            is_several = len(sheets) > 1 if sheets else is_all
            if len(sources) > 1:
                pieces = _of_several_files(pieces)
            if len(sources) > 1 or (is_several and first.table.sheet is not None):
                pieces = _sharing_columns(pieces, format in SHEET_FORMATS)
            batches = (
                _batch(piece, start, added, format, language, summary)
                for piece in pieces
                for start in range(0, len(piece.table), _BATCH_ROWS)
            )
            write_batches(batches, output, format, choices)
    summary.skipped.sort(key=lambda each: each.row if isinstance(each.row, int) else 0)
    return summary


def texts_in(
    source: Source,
    options: ReadOptions,
    trained_columns: Sequence[str] = (),
    sheets: Mapping[str, Sequence[str]] | None = None,
    skips_bad_lines: bool = False,
) -> Iterator[pl.Series]:
    """The texts that `annotate_file` would pass on, batch by batch."""
    hints = _hints(options, trained_columns, sheets, skips_bad_lines)
    for piece in _pieces(source_list(source), hints, None, None, Annotated()):
        for start in range(0, len(piece.texts), _BATCH_ROWS):
            yield piece.texts.slice(start, _BATCH_ROWS)


def _hints(
    options: ReadOptions | None,
    trained_columns: Sequence[str],
    sheets: Mapping[str, Sequence[str]] | None,
    skips_bad_lines: bool,
) -> ReadHints:
    options = replace(options or ReadOptions(), sheet=ALL_SHEETS) if sheets else options
    stream = Stream(skips_bad_lines)
    return ReadHints(options or ReadOptions(), False, trained_columns, stream=stream, sheets=sheets)


def _pieces(
    sources: list[Source],
    hints: ReadHints,
    keep: Columns,
    answering: Question | None,
    summary: Annotated,
) -> Iterator[_Piece]:
    name, columns, kept = "", [], None
    empty = suffix = ""
    stream, share_read = hints.stream or Stream(), 0.0
    for table in chain.from_iterable(tables_of(one, hints) for one in sources):
        if hints.sheets and (table.sheet or "") not in hints.sheets:
            continue
        if not len(table):
            _extend(summary.notes, table.notes)
            empty = table.name
            continue
        sheet = take_apart(table.frame)
        if sheet.quotes_rows and len(sources) > 1:
            continue  # Its rows are in the other files.
        own = replace(table, frame=sheet.frame)
        if table.name != name:
            name = table.name
            named = hints.sheets[table.sheet or ""] if hints.sheets else hints.options.text
            columns = text_columns(own, replace(hints.options, text=named), hints.trained_columns)
            kept = kept_columns(table, keep)
            suffix = answering.suffix(sheet) if answering else ""
            _extend(summary.text_columns, columns)
        _extend(summary.notes, table.notes)
        _extend(summary.encodings, table.encodings)
        # A stretch of JSON may lack a key that the first one had.
        own, table = _with_columns(own, columns), _with_columns(table, kept or [])
        texts, faults = texts_and_faults(own, columns)
        for at, error in sorted(faults.items()):
            skip(stream, table.rows[at], read_notes.BAD_TEXT(), error)
        if faults:
            good = pl.repeat(True, len(table), eager=True).scatter(sorted(faults), False)
            own, table, texts = own.filtered(good), table.filtered(good), texts.filter(good)
        if totals := totals_rows(own):
            texts = texts.set(table.rows.is_in(totals), None)
            _extend(summary.notes, [totals_note(table, totals)])
        summary.rows += len(table)
        yield _Piece(table, texts, columns, kept, totals, suffix, stream.share_read - share_read)
        share_read = stream.share_read
    if not summary.rows:
        raise read_errors.NO_ROWS(name=empty)


def kept_columns(table: Table, keep: Columns) -> list[str] | None:
    names = [
        part.strip()
        for name in listed(keep)
        for part in ([name] if name in table.frame else re.split("[,，]", name))
        if part.strip()
    ]
    whole = [] if table.original is None else table.original.columns
    found = ([name] if name in whole else Chooser(table).named(name, "keep") for name in names)
    return list(dict.fromkeys(chain.from_iterable(found))) if listed(keep) else None


def _with_columns(table: Table, names: Sequence[str]) -> Table:
    present = table.frame.columns + ([] if table.original is None else table.original.columns)
    missing = [pl.lit(None).alias(name) for name in names if name not in present]
    return replace(table, frame=table.frame.with_columns(missing)) if missing else table


def _fitting_a_sheet(pieces: Iterable[_Piece]) -> list[_Piece]:
    """All the pieces, so that one that does not fit is refused before any is annotated."""
    from fenlei.io.write.xlsx_cells import check_fits

    fitting, rows = [], 1
    for piece in pieces:
        check_fits(piece.own(), rows)
        rows += len(piece.table)
        fitting.append(piece)
    return fitting


def _of_several_files(pieces: Iterable[_Piece]) -> Iterator[_Piece]:
    """Their texts go in one column, under the name that the first file has for it."""
    first: list[str] = []
    for piece in pieces:
        table, first = piece.table, first or piece.text_columns
        names = dict(zip(piece.text_columns, first, strict=False))
        if len(first) == len(piece.text_columns) and not set(first) & set(table.frame.columns):
            table = replace(table, frame=table.frame.rename(names), original=None, json_lines=None)
        yield replace(piece, table=table, names_sheet=False)


def _sharing_columns(pieces: Iterable[_Piece], for_people: bool) -> list[_Piece]:
    """Sheets that go into one table may each have columns of their own."""
    pieces = list(pieces)
    names = dict.fromkeys(name for piece in pieces for name in piece.own(for_people).columns)
    return [replace(piece, shared_columns=list(names)) for piece in pieces]


def _annotate_workbook(
    pieces: list[_Piece],
    output: Output,
    annotate: _AnnotatePiece,
    choices: Sequence[str] | None,
    language: str,
    summary: Annotated,
) -> None:
    """Label a copy of a workbook; or a new one, where columns or rows are to stay behind."""
    from fenlei.io.write.xlsx_copy import Addition, write_copy, write_extract

    additions, is_whole = [], pieces[0].keep is None
    for piece in pieces:
        is_text = ~piece.table.rows.is_in(piece.totals)
        texts, table = piece.texts.filter(is_text), piece.table.filtered(is_text)
        summary.rows -= len(piece.texts) - len(texts)
        starts = range(0, len(texts) or 1, _BATCH_ROWS)
        frames = [annotate(piece, texts.slice(start, _BATCH_ROWS)) for start in starts]
        added = pl.concat(frames, how="vertical_relaxed")
        if (kept := added.get_column(KEPT, default=None)) is not None:
            table, added, is_whole = table.filtered(kept), added.filter(kept).drop(KEPT), False
        added, own = piece.named(added, language), piece.own()
        named = _with_our_names(own, table, language)
        renamed = _renamed(named, added, summary)
        headers = dict(zip(own.columns, named.rename(renamed).columns, strict=True))
        additions.append(Addition(table, piece.text_columns, added, headers, list(renamed)))
    if has_macros(output) and not is_whole:
        raise write_errors.XLSM_NEEDS_A_WORKBOOK(path=output)
    with opened(output) as file:
        if is_whole:
            name = pieces[0].table.name.removesuffix(f"[{pieces[0].table.sheet}]")
            summary.notes += write_copy(name, additions, file, choices, has_macros(output))
        else:
            write_extract(additions, file, choices)


def _batch(
    piece: _Piece,
    start: int,
    annotate: _AnnotatePiece,
    format: str,
    language: str,
    summary: Annotated,
) -> Batch:
    added = annotate(piece, piece.texts.slice(start, _BATCH_ROWS))
    own = piece.own(for_people=format in SHEET_FORMATS).slice(start, _BATCH_ROWS)
    lines = piece.table.json_lines and piece.table.json_lines[start : start + _BATCH_ROWS]
    if (kept := added.get_column(KEPT, default=None)) is not None:
        own, added = own.filter(kept) if own.width else own, added.filter(kept).drop(KEPT)
        lines = lines and list(compress(lines, kept))
    added = piece.named(added, language)
    if piece.shared_columns and lines is None:
        own = own.select(
            name if name in own else pl.lit(None).alias(name) for name in piece.shared_columns
        )
    own = _with_our_names(own, piece.table, language)
    renamed = _renamed(own, added, summary)
    batch = Batch(own.rename(renamed).hstack(added) if own.width else added)
    if format == "jsonl" and lines is not None:
        if renamed or piece.keep is not None:
            names = {name: renamed.get(name, name) for name in own.columns}
            lines = [with_members(line, names) for line in lines]
        batch.json_lines = list(map(joined_objects, lines, json_rows(added)))
    return batch


def _with_our_names(own: pl.DataFrame, table: Table, language: str) -> pl.DataFrame:
    """Where the file has no header, the names of its columns are ours too."""
    if language == "en":
        return own
    fixed = table.fixed_columns
    return own.rename(lambda name: header(name, language) if fixed or is_unnamed(name) else name)


def _renamed(own: pl.DataFrame, added: pl.DataFrame, summary: Annotated) -> dict[str, str]:
    renamed = make_room(own.columns, added.columns)
    notes = [read_notes.COLUMN_RENAMED(old=old, new=new) for old, new in renamed.items()]
    _extend(summary.notes, notes)
    return renamed


def _extend(known: list[str], more: Iterable[str]) -> None:
    known.extend(item for item in dict.fromkeys(more) if item not in known)
