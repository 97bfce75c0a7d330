"""Putting the rows of every file together as one Dataset."""

from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import replace
from typing import Any

import polars as pl

from fenlei.data.annotations import Annotations, Rows, resolve
from fenlei.data.class_tree import SEPARATOR, ClassTree
from fenlei.data.dataset import Dataset, Skipped
from fenlei.data.options import ReadOptions, listed
from fenlei.data.policy import Policy
from fenlei.io.columns import labels as label_rules
from fenlei.io.columns.fields import categories_in
from fenlei.io.columns.labels import Labels
from fenlei.io.columns.names import is_id
from fenlei.io.hints import ReadHints
from fenlei.io.table import Table, column_names, filled_text
from fenlei.messages import (
    FenleiError,
    Message,
    read_errors,
    read_notes,
    review_notes,
    teacher_notes,
)
from fenlei.reading.extract import ExtractedRows
from fenlei.review.rounds import rounds_of


def assemble(
    parts: list[ExtractedRows], hints: ReadHints, labelled: bool | None, for_training: bool
) -> Dataset:
    options = hints.options
    described = [part for part in parts if not part.sheet.quotes_rows] or parts
    label_columns = _distinct(name for part in described for name in part.label_columns)
    if any(part.has_levels for part in parts):
        options = replace(options, levels=options.levels or SEPARATOR)
    has_labels = _has_labels(parts, required=bool(labelled))
    resolution = resolve(*gathered(parts))
    frame, labels, strays = resolution.frame, None, []
    notes = _distinct(note for part in parts for note in part.table.notes) + resolution.notes
    usable = pl.col("text").is_not_null()
    if has_labels:
        named = hints.named_classes if for_training else None  # A model knows its own classes.
        read = _interpreted(frame.filter(usable), options, named)
        labels, strays, notes = _labels(read), read.strays, notes + read.notes
        usable &= pl.col("label").is_in(list(labels)).fill_null(False)
    is_taught = pl.col("text").is_not_null() & pl.col("machine_label").is_not_null()
    # Beside a machine's labels, the rows that it was not asked about are no news.
    is_waiting = (
        pl.col("text").is_not_null() & pl.col("label").is_null() & is_taught.any().over("batch")
    )
    skipped = _skipped(frame.filter(~usable & ~is_waiting), parts, set(strays))
    if len(skipped) == len(frame):
        raise _nothing_usable(parts, skipped)
    if has_labels:
        is_named = options.label and not any(map(is_id, label_columns))
        # A few checked rows may well all differ.
        is_free = read.multilabel or options.classes or any(part.sheet.is_ours for part in parts)
        is_free = is_free or frame["machine_label"].count() > 0
        if for_training and not (is_named or is_free):
            classes = len(label_rules.classes_of(read.meanings))
            label_rules.refuse_identifiers(
                ", ".join(label_columns), classes, len(frame) - len(skipped)
            )
        if options.classes:
            read = _only_chosen(read, options, must_exist=for_training)
            labels = _labels(read)
            kept = frame.filter(~usable | pl.col("label").is_in(list(labels)))
            if len(kept) == len(skipped):
                raise read_errors.NO_CHOSEN_CLASS()
            notes.append(read_notes.CLASSES_LEFT_OUT(rows=len(frame) - len(kept)))
            resolution = replace(resolution, frame=kept)
        label_rules.refuse_too_many(len(label_rules.classes_of(read.meanings)))
    data = resolution.dataset(labels, has_groups=options.group is not None)
    data.notes, data.skipped, data.policy = (
        notes,
        skipped + data.skipped,
        Policy(ClassTree(separator=options.levels or None)),
    )
    data.text_columns = max((part.text_columns for part in described), key=len)
    data.label_columns = label_columns or ["corrected"] * frame["is_correction"].any()
    data.categories = _categories(described) if len(listed(options.text)) > 1 else []
    data.encodings = _distinct(name for part in parts for name in part.table.encodings)
    if data.times:
        data.time_column = next(part.time_column for part in parts if part.time_column)
    if data.machine:
        data.notes.append(teacher_notes.READ(rows=len(data.machine), name=data.machine.labelled_by))
    return data


def _categories(parts: list[ExtractedRows]) -> list[str]:
    columns = (part.sheet.frame[name] for part in parts for name in part.text_columns)
    return _distinct(cell for column in columns for cell in categories_in(filled_text(column)))


def gathered(parts: list[ExtractedRows]) -> tuple[Rows, Annotations]:
    """Each table is a batch. Among several, a row's place names its table."""
    frames, names = [], [part.table.name for part in parts]
    annotations, first = [], 0
    rounds = rounds_of([(part.sheet, part.rows["text"]) for part in parts])
    # Data frames all have one name, which would make them one person.
    for number, (part, round, by) in enumerate(
        zip(parts, rounds, column_names(names), strict=True)
    ):
        place = place_among(len(parts), part.table, "place")
        frames.append(part.rows.with_columns(place=place, batch=pl.lit(number, pl.Int32)))
        own = part.annotations
        if round:
            own = round.marking(own, by.encode(errors="replace").decode())
        if any(rounds):
            repeated = round.names if round and not round.settles else pl.lit(None, pl.String)
            frames[-1] = frames[-1].with_columns(round=repeated)
        annotations.append(own.with_columns(pl.col("row") + first))
        first += len(part.rows)
    return Rows.of(pl.concat(frames), names), Annotations.joined(annotations)


def place_among(tables: int, table: Table, column: str) -> pl.Expr:
    if tables == 1 or table.rows.dtype == pl.String:
        return pl.col(column)
    name = table.name.encode(errors="replace").decode()
    return pl.lit(f"{name}:") + pl.col(column).cast(pl.String)


def _has_labels(parts: list[ExtractedRows], required: bool) -> bool:
    found = [bool(part.label_columns or len(part.annotations)) for part in parts]
    has_picks = any(part.sheet.is_picked for part in parts)  # The rows they came from need none.
    for part, has in zip(parts, found, strict=True):
        if required and not (has or has_picks or part.sheet.is_prediction):
            if part.table.fixed_columns or part.table.frame.width == 1:
                raise read_errors.NO_LABELS(name=part.table.name)
            raise read_errors.NO_LABEL_COLUMN(
                name=part.table.name, columns=part.sheet.frame.columns
            )
    return required or any(found)


def _interpreted(
    frame: pl.DataFrame, options: ReadOptions, named: Collection[str] | None
) -> Labels:
    cells = pl.concat([frame["label"], frame["machine_label"].alias("label")])
    counts = dict(cells.drop_nulls().value_counts().iter_rows())
    if not frame["is_correction"].any():
        return label_rules.interpret(counts, set(), options)
    older = set(frame.filter(~pl.col("is_correction"))["label"].drop_nulls().unique())
    older |= set(frame["machine_label"].drop_nulls().unique())
    read = label_rules.interpret(counts, set(counts) - older, options)
    known = label_rules.classes_of({cell: read.meanings[cell] for cell in older})
    new = sorted(label_rules.classes_of(read.meanings) - known - set(named or ()))
    if known and new and named is not None:
        read.notes.append(read_notes.ONLY_IN_CORRECTIONS(classes=new))
    return read


def _labels(read: Labels) -> dict[str, Any]:
    meanings = ((cell, found) for cell, found in read.meanings.items() if found is not None)
    return {cell: found if read.multilabel else found[0] for cell, found in meanings}


def _only_chosen(read: Labels, options: ReadOptions, must_exist: bool) -> Labels:
    classes = label_rules.classes_of(read.meanings)
    chosen = label_rules.chosen_classes(options.classes or (), classes, must_exist)
    meanings = {
        cell: [label for label in found or [] if label in chosen] or None
        for cell, found in read.meanings.items()
    }
    return replace(read, meanings=meanings)


def _skipped(frame: pl.DataFrame, parts: list[ExtractedRows], strays: set[str]) -> list[Skipped]:
    def no_label(part: ExtractedRows) -> str:
        if part.sheet.is_audit:
            return read_notes.NOT_CORRECTED()
        if part.sheet.is_picked:
            return review_notes.NOT_LABELLED_YET()
        return read_notes.UNCHECKED() if part.sheet.is_prediction else part.table.no_label_reason

    blank, stray = read_notes.BLANK_TEXT(), read_notes.STRAY_LABELS()
    reasons, tied = list(map(no_label, parts)), review_notes.TIED()
    rows = frame.select("place", "text", "label", "batch", "is_tied").iter_rows()
    return [
        Skipped(place, tied)
        if is_tied
        else Skipped(place, blank if text is None else stray if label in strays else reasons[batch])
        for place, text, label, batch, is_tied in rows
    ]


def _nothing_usable(parts: list[ExtractedRows], skipped: list[Skipped]) -> FenleiError:
    reasons = Counter(entry.reason for entry in skipped)
    why = [Message("{rows:,} skipped ({why})", rows=n, why=why) for why, n in reasons.items()]
    blank = reasons.keys() & {read_notes.BLANK_TEXT, read_notes.BLANK_LABEL}
    error = read_errors.ONLY_BLANK_ROWS if blank else read_errors.NO_USABLE_ROWS
    return error(names=[p.table.name for p in parts[:5]], why=why or [Message("all are blank")])


def _distinct(items: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(items))
