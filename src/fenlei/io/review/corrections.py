"""Learning from checked sheets: which label each row ends with, and what it stands for."""

import polars as pl

from fenlei.io.columns.extract import ExtractedRows
from fenlei.messages import read_notes
from fenlei.text.normalise import normalise


def apply_corrections(frame: pl.DataFrame) -> tuple[pl.DataFrame, list[str]]:
    """Relabel every copy of a corrected text, and drop the audit rows that repeat other rows.

    `frame` is all the files' rows in order, with a Boolean column `audit`. It gains the column
    `is_correction`.
    """
    keys = [text and normalise(text) for text in frame["text"].to_list()]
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


def sampling_weights(rows: ExtractedRows) -> tuple[pl.Series, list[str]]:
    """How many of a prediction sheet's rows each checked row stands for.

    Checked flagged rows stand for all flagged rows, and checked spot-check rows for the unflagged
    ones. Any other checked row was picked by the user, not by chance, so it stands for itself.
    """
    frame, flagged, spot = rows.frame, rows.sheet.flagged, rows.sheet.spot_checked
    weights, notes = pl.repeat(1.0, len(frame), eager=True), list[str]()
    if flagged is None:
        return weights, []
    usable = frame["text"].is_not_null()
    checked = frame["corrected"].is_not_null() | frame["label"].is_not_null()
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
