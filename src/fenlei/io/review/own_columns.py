"""The columns that `predict` and `audit` add to a sheet, and telling them from the user's."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import polars as pl

from fenlei.io.table import as_text, is_blank

CORRECTED = "corrected"
_PREDICT = {"predicted", "confidence", "review"}
_AUDIT = {"text", "label", "suggested"}
_is_added = re.compile(
    r"predicted|confidence|review|reason|spot_check|explanation|top_\d+(_confidence)?"
).fullmatch
_MOVED = "_original"


@dataclass
class Sheet:
    """A table taken apart. `frame` has the user's own columns, under their own names."""

    frame: pl.DataFrame
    corrected: pl.Series | None = None
    predicted: pl.Series | None = None
    flagged: pl.Series | None = None
    spot_checked: pl.Series | None = None
    is_audit: bool = False

    @property
    def is_prediction(self) -> bool:
        return self.predicted is not None


def make_room(columns: Sequence[str], added: Collection[str]) -> dict[str, str]:
    """New names for the user's columns that ours would replace: `review` is `review_original`."""
    renamed = {}
    for name in added:
        while name in columns:
            renamed[name] = name + _MOVED
            name += _MOVED
    return renamed


def take_apart(frame: pl.DataFrame) -> Sheet:
    columns = frame.columns
    corrected = _filled(frame[CORRECTED]) if CORRECTED in columns else None
    if _PREDICT.issubset(columns):
        ours = {name for name in columns[columns.index("predicted") :] if _is_added(name)}
        ours |= _PREDICT | {CORRECTED, "spot_check"}.intersection(columns)
        moved = {
            name: name.removesuffix(_MOVED)
            for name in columns
            if name.endswith(_MOVED) and name.partition(_MOVED)[0] in ours
        }
        # A sheet that was predicted again holds the earlier one, corrections and all.
        inner = take_apart(frame.drop(ours).rename(moved))
        if inner.corrected is not None:
            corrected = (
                inner.corrected if corrected is None else corrected.fill_null(inner.corrected)
            )
        spot = _is_true(frame["spot_check"]) if "spot_check" in columns else None
        predicted = _filled(frame["predicted"])
        return Sheet(inner.frame, corrected, predicted, _is_true(frame["review"]), spot)
    if _AUDIT.issubset(columns) and (corrected is not None or {"row", "reason"}.issubset(columns)):
        return Sheet(frame.select("text", "label"), corrected, is_audit=True)
    if corrected is not None and "predicted" in columns:  # Our other columns were deleted.
        return Sheet(frame.drop("predicted", CORRECTED), corrected, _filled(frame["predicted"]))
    return Sheet(frame)


def _filled(column: pl.Series) -> pl.Series:
    cells = as_text(column)
    return cells.set(is_blank(cells), None)


def _is_true(column: pl.Series) -> pl.Series:
    words = ["true", "1", "yes", "是", "真", "wahr", "vrai", "verdadero"]
    return as_text(column).str.strip_chars().str.to_lowercase().is_in(words).fill_null(False)
