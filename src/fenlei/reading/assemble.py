"""Putting the rows of every file together as one Dataset."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from itertools import compress
from typing import Any

import numpy as np
import polars as pl

from fenlei.data.dataset import Dataset, Skipped
from fenlei.data.levels import SEPARATOR
from fenlei.data.options import ReadOptions
from fenlei.data.policy import Policy
from fenlei.io.columns import labels as label_rules
from fenlei.io.columns.labels import Labels, Meanings
from fenlei.io.columns.names import is_id
from fenlei.messages import FenleiError, Message, read_errors, read_notes, review_notes
from fenlei.reading.extract import ExtractedRows
from fenlei.review.corrections import lists_only_mistakes
from fenlei.text.normalise import normalise


def assemble(
    parts: list[ExtractedRows], options: ReadOptions, labelled: bool | None, for_training: bool
) -> Dataset:
    data = Dataset([], None)
    described = [
        part for part in parts if not (part.sheet.is_audit or part.sheet.is_picked)
    ] or parts
    data.text_columns = max((part.text_columns for part in described), key=len)
    data.label_columns = _distinct(name for part in described for name in part.label_columns)
    data.encodings = _distinct(name for part in parts for name in part.table.encodings)
    data.notes = _distinct(note for part in parts for note in part.table.notes)
    if any(part.has_levels for part in parts):
        options = replace(options, levels=options.levels or SEPARATOR)
    data.policy = Policy(options.levels or None)
    has_labels = _has_labels(parts, required=bool(labelled))
    frame = pl.concat([_with_origin(part, number, parts) for number, part in enumerate(parts)])
    if has_labels and any(part.sheet.is_audit or part.sheet.is_prediction for part in parts):
        frame = _corrected(frame, parts, data)
    usable = frame["text"].is_not_null()
    meanings: Meanings = {}
    strays: list[str] = []
    if has_labels:
        read = _interpreted(frame.filter(usable), options, data)
        meanings, multilabel, strays = read.meanings, read.multilabel, read.strays
        blank = [cell for cell, found in meanings.items() if found is None]
        usable &= frame["label"].is_not_null() & ~frame["label"].is_in(blank)
    if not usable.all():
        data.skipped = _skipped(frame.filter(~usable), parts, set(strays))
        spare = frame.filter(~usable & ~pl.col("audit")).drop_nulls("text")
        data.unlabelled, data.unlabelled_rows = spare["text"].to_list(), spare["row"].to_list()
        data.unlabelled_groups = None if options.group is None else spare["group"].to_list()
        frame = frame.filter(usable)
    if frame.is_empty():
        raise _nothing_usable(parts, data.skipped)
    if has_labels:
        is_named = options.label and not any(map(is_id, data.label_columns))
        if for_training and not (multilabel or options.classes or is_named):
            _refuse_identifiers(frame, meanings, data)
        if options.classes:
            frame = _only_chosen(frame, meanings, options, for_training, data)
        label_rules.refuse_too_many(len(label_rules.classes_of(meanings)))
        data.labels = _labels(frame["label"], meanings, multilabel)
    data.texts, data.rows = frame["text"].to_list(), frame["row"].to_list()
    if options.group is not None:
        data.groups = _groups(frame)
    if frame["time"].count():
        data.times = frame["time"].to_list()
        data.time_column = next(part.time_column for part in parts if part.time_column)
    if "weight" in frame:
        data.sampling_weights = frame["weight"].to_list()
    if frame["given_weight"].count():
        return replace(data, weights=frame["given_weight"].fill_null(1).to_list())
    return data


def _has_labels(parts: list[ExtractedRows], required: bool) -> bool:
    found = [bool(part.label_columns) or part.frame["corrected"].count() > 0 for part in parts]
    has_picks = any(part.sheet.is_picked for part in parts)  # The rows they came from need none.
    for part, has in zip(parts, found, strict=True):
        if required and not (has or has_picks or part.sheet.is_prediction):
            if part.table.fixed_columns or part.table.frame.width == 1:
                raise read_errors.NO_LABELS(name=part.table.name)
            raise read_errors.NO_LABEL_COLUMN(
                name=part.table.name, columns=part.sheet.frame.columns
            )
    return required or any(found)


def _with_origin(part: ExtractedRows, number: int, parts: list[ExtractedRows]) -> pl.DataFrame:
    row = pl.col("row")
    if len(parts) > 1 and part.frame["row"].dtype != pl.String:
        row = pl.lit(f"{part.table.name.encode(errors='replace').decode()}:") + row.cast(pl.String)
    kinds = {"audit": part.sheet.is_audit, "picked": part.sheet.is_picked}
    return part.frame.with_columns(row=row, part=number, **kinds)


def _corrected(frame: pl.DataFrame, parts: list[ExtractedRows], data: Dataset) -> pl.DataFrame:
    weights, notes = sampling_weights(parts)
    if notes or (weights != 1).any():
        frame = frame.with_columns(weight=weights)
    data.notes += notes
    frame, summary = apply_corrections(frame)
    data.notes += summary
    if summary and not data.label_columns:
        data.label_columns = ["corrected"]
    return frame


def _interpreted(frame: pl.DataFrame, options: ReadOptions, data: Dataset) -> Labels:
    counts = dict(frame["label"].drop_nulls().value_counts().iter_rows())
    corrections: set[str] = set()
    if "is_correction" in frame:
        corrections = set(counts) - set(frame.filter(~pl.col("is_correction"))["label"].unique())
    read = label_rules.interpret(counts, corrections, options)
    meanings = read.meanings
    data.notes += read.notes
    older = label_rules.classes_of({cell: meanings[cell] for cell in set(counts) - corrections})
    if older and (new := sorted(label_rules.classes_of(meanings) - older)):
        data.notes.append(read_notes.ONLY_IN_CORRECTIONS(classes=new))
    return read


def _skipped(frame: pl.DataFrame, parts: list[ExtractedRows], strays: set[str]) -> list[Skipped]:
    def no_label(part: ExtractedRows) -> str:
        if part.sheet.is_audit:
            return read_notes.NOT_CORRECTED()
        if part.sheet.is_picked:
            return review_notes.NOT_LABELLED_YET()
        return read_notes.UNCHECKED() if part.sheet.is_prediction else part.table.no_label_reason

    blank = read_notes.BLANK_TEXT()
    stray = read_notes.STRAY_LABELS()
    reasons = list(map(no_label, parts))
    return [
        Skipped(row, blank if text is None else stray if label in strays else reasons[part])
        for row, text, label, part in frame.select("row", "text", "label", "part").iter_rows()
    ]


def _nothing_usable(parts: list[ExtractedRows], skipped: list[Skipped]) -> FenleiError:
    reasons = Counter(entry.reason for entry in skipped)
    why = [Message("{rows:,} skipped ({why})", rows=n, why=why) for why, n in reasons.items()]
    blank = reasons.keys() & {read_notes.BLANK_TEXT, read_notes.BLANK_LABEL}
    error = read_errors.ONLY_BLANK_ROWS if blank else read_errors.NO_USABLE_ROWS
    return error(names=[p.table.name for p in parts[:5]], why=why or [Message("all are blank")])


def _refuse_identifiers(frame: pl.DataFrame, meanings: Meanings, data: Dataset) -> None:
    if "is_correction" not in frame:  # A few checked rows may well all differ.
        classes = len(label_rules.classes_of(meanings))
        label_rules.refuse_identifiers(", ".join(data.label_columns), classes, len(frame))


def _only_chosen(
    frame: pl.DataFrame, meanings: Meanings, options: ReadOptions, must_exist: bool, data: Dataset
) -> pl.DataFrame:
    classes = label_rules.classes_of(meanings)
    chosen = label_rules.chosen_classes(options.classes or (), classes, must_exist)
    for cell, found in meanings.items():
        meanings[cell] = [label for label in found or [] if label in chosen] or None
    kept = frame.filter(pl.col("label").is_in([cell for cell in meanings if meanings[cell]]))
    if kept.is_empty():
        raise read_errors.NO_CHOSEN_CLASS()
    data.notes.append(read_notes.CLASSES_LEFT_OUT(rows=len(frame) - len(kept)))
    return kept


def _labels(cells: pl.Series, meanings: Meanings, multilabel: bool) -> list[Any]:
    """Rows share one string for each class, which saves time and memory."""
    values = np.empty(len(meanings), object)
    for index, found in enumerate(meanings.values()):
        values[index] = found if multilabel else found and found[0]
    labels = values[cells.cast(pl.Enum(list(meanings))).to_physical().to_numpy()].tolist()
    return [list(found) for found in labels] if multilabel else labels


def _groups(frame: pl.DataFrame) -> list[str | None]:
    """A row with a blank group is a group by itself. That of a picked row may yet be found."""
    alone = pl.when(~pl.col("picked")).then(pl.format("(row {})", pl.col("row")))
    return frame.select(pl.coalesce("group", alone)).to_series().to_list()


def _distinct(items: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(items))


def apply_corrections(frame: pl.DataFrame) -> tuple[pl.DataFrame, list[str]]:
    """Relabel every copy of a corrected text, and drop the audit rows that repeat other rows.

    `frame` is all the files' rows in order, with a Boolean column `audit`. It gains the column
    `is_correction`.
    """
    keys = [text and normalise(text) for text in frame["text"].to_list()]
    if frame["body"].count():  # A sheet may have a text without its title.
        bodies = zip(frame["body"].to_list(), keys, strict=True)
        whole = {normalise(body): key for body, key in bodies if body}
        keys = [whole.get(key, key) for key in keys]
    frame = frame.with_columns(key=pl.Series(keys, dtype=pl.String))
    latest = pl.col("corrected").drop_nulls().last().over("key")
    has_label = pl.col("corrected").is_not_null() | (
        pl.col("label").is_not_null() & ~pl.col("audit")
    )
    is_repeat = pl.col("audit") & (has_label & ~pl.col("audit")).any().over("key")
    frame = frame.with_columns(
        before="label",
        label=pl.when(has_label).then(pl.coalesce(latest, "label")),
        is_correction=latest.is_not_null(),
        repeat=is_repeat,
    )
    corrections = frame["corrected"].count()
    frame = frame.filter(~pl.col("repeat"))
    changed = (frame["label"] != frame["before"]).sum()
    notes: list[str] = [read_notes.CORRECTIONS(read=corrections, changed=changed)]
    return frame.drop("key", "before", "repeat"), notes if corrections else []


def sampling_weights(parts: list[ExtractedRows]) -> tuple[pl.Series, list[str]]:
    """How many rows each checked row stands for, and notes on the rows that none stands for.

    A sheet in which a kind of row went unchecked cannot be weighted back. Its rows then count in
    no score, unless there are no others. One that lists only mistakes never counts.
    """
    weights, notes = zip(*map(_own_weights, parts), strict=True)
    unfair = [lists_only_mistakes(part.sheet, _given(part)) for part in parts]
    weights = tuple(each * (not is_unfair) for each, is_unfair in zip(weights, unfair, strict=True))
    notes = tuple([] if is_unfair else own for own, is_unfair in zip(notes, unfair, strict=True))
    said: list[str] = [
        review_notes.ONLY_MISTAKES(name=p.table.name) for p in compress(parts, unfair)
    ]
    counted = [each * (not gaps) for each, gaps in zip(weights, notes, strict=True)]
    labelled = pl.concat([_is_checked(part) & (not part.sheet.is_audit) for part in parts])
    if pl.concat(counted).filter(labelled).sum():
        return pl.concat(counted), said
    return pl.concat(weights), said + [note for own in notes for note in own]


def _own_weights(rows: ExtractedRows) -> tuple[pl.Series, list[str]]:
    """Checked flagged rows stand for all flagged rows, and checked spot-check rows for the
    unflagged ones. Any other checked row was chosen by the user, so it stands for itself."""
    frame, flagged, spot = rows.frame, rows.sheet.flagged, rows.sheet.spot_checked
    weights, notes = pl.repeat(1.0, len(frame), eager=True), list[str]()
    if rows.sheet.is_picked and spot is not None:
        return spot.cast(pl.Float64), []  # Only its random rows are like new ones.
    if flagged is None or not (checked := _is_checked(rows)).any():
        return weights, []
    usable = frame["text"].is_not_null()
    sampled = spot if spot is not None else pl.repeat(False, len(frame), eager=True)
    strata = {
        read_notes.NO_FLAGGED_ROW_CHECKED: usable & flagged,
        read_notes.NO_UNFLAGGED_ROW_CHECKED: usable & ~flagged & (sampled | ~checked),
    }
    for unchecked, members in strata.items():
        size, seen = int(members.sum()), int((members & checked).sum())
        if seen:
            weights = weights.set(members, size / seen)
        elif size:
            notes.append(unchecked(name=rows.table.name, rows=size))
    return weights, notes


def _is_checked(rows: ExtractedRows) -> pl.Series:
    return _given(rows).is_not_null()


def _given(rows: ExtractedRows) -> pl.Series:
    return rows.frame["corrected"].fill_null(rows.frame["label"])
