"""Learning from checked sheets: which label each row ends with, and what it stands for."""

import polars as pl

from fenlei.io.columns.extract import Rows
from fenlei.text.normalise import normalise

UNCHECKED = "an unchecked prediction; fill in `corrected` to use it"
NOT_CORRECTED = "an audit row with nothing in `corrected`"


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
    notes = [f"Corrections read: {corrections:,}. Older labels changed by them: {changed:,}."]
    return frame.drop("key", "before", "repeat"), notes if corrections else []


def sampling_weights(rows: Rows) -> tuple[pl.Series, list[str]]:
    """How many of a prediction sheet's rows each checked row stands for.

    Checked flagged rows stand for all flagged rows, and checked spot-check rows for the unflagged
    ones. Any other checked row was picked by the user, not by chance, so it stands for itself.
    """
    frame, flagged, spot = rows.frame, rows.sheet.flagged, rows.sheet.spot_checked
    weights, notes = pl.repeat(1.0, len(frame), eager=True), []
    if flagged is None:
        return weights, []
    usable = frame["text"].is_not_null()
    checked = frame["corrected"].is_not_null() | frame["label"].is_not_null()
    sampled = spot if spot is not None else pl.repeat(False, len(frame), eager=True)
    strata = {
        "flagged for review": usable & flagged,
        "not flagged": usable & ~flagged & (sampled | ~checked),
    }
    for name, members in strata.items():
        size, seen = int(members.sum()), int((members & checked).sum())
        if seen:
            weights = weights.set(members, size / seen)
        elif size:
            notes.append(
                f"{rows.table.name}: no checked row stands for the {size:,} rows {name}, so a "
                "score says nothing about them."
            )
    return weights, notes
