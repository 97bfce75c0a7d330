"""Learning from checked sheets: which label each row ends with, and what it stands for."""

from itertools import compress

import polars as pl

from fenlei.io.columns.extract import ExtractedRows
from fenlei.io.review.checking import lists_only_mistakes
from fenlei.messages import read_notes, review_notes
from fenlei.text.normalise import normalise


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
