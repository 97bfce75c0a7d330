"""A sheet's labels as annotations: who gave each, and how its row came to be checked."""

from functools import lru_cache
from typing import Any

import numpy as np
import polars as pl

from fenlei.data.agreement import agrees_too_seldom
from fenlei.data.annotations import Annotations, Sampling, Source
from fenlei.io.columns.labels import classes_in
from fenlei.io.columns.names import name_key
from fenlei.io.headers import header
from fenlei.io.table import Table, filled_text
from fenlei.messages import review_notes
from fenlei.messages.language import LANGUAGES
from fenlei.review.own_columns import ReviewSheet, is_true

_MACHINE_COLUMNS = ("machine_label", "labelled_by", "asked_at_random")


def without_machine_columns(frame: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The frame without the columns that `label` adds; and those, as `label`, `by` and `sampling`.

    A file that was labelled again has the earlier columns too, renamed. The latest label counts.
    """
    keys, rounds, taken = {name_key(column): column for column in frame.columns}, [], list[str]()
    for language in LANGUAGES:
        names = [header(name, language) for name in _MACHINE_COLUMNS]
        while label := keys.get(name_key(names[0])):
            by, drawn = (keys.get(name_key(name)) for name in names[1:])
            sampling = _named(Sampling.AS_FOUND)
            if drawn:
                is_random = pl.when(is_true(frame[drawn]))
                sampling = is_random.then(_named(Sampling.RANDOM)).otherwise(
                    _named(Sampling.CHOSEN)
                )
            cells = filled_text(frame[by]) if by else pl.lit(None, pl.String)
            own = frame.select(label=filled_text(frame[label]), by=cells, sampling=sampling)
            rounds.append((frame.get_column_index(label), own))
            taken += filter(None, (label, by, drawn))
            names = [name + header("_original", language) for name in names]
    if rounds:
        latest, *earlier = (own for _, own in sorted(rounds, key=lambda each: -each[0]))
        for own in earlier:
            has = latest["label"].is_not_null()
            latest = pl.DataFrame([column.zip_with(has, own[column.name]) for column in latest])
        return frame.drop(taken), latest
    kinds: dict[str, Any] = {"label": pl.String, "by": pl.String, "sampling": pl.Enum(Sampling)}
    return frame, pl.DataFrame(schema=kinds)


def annotations_in(
    table: Table,
    sheet: ReviewSheet,
    rows: pl.DataFrame,
    corrected: pl.Series,
    machine: pl.DataFrame,
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The rows without their `label` column, and the labels in that and in `corrected`."""
    given, flagged, spot = rows["label"], sheet.flagged, sheet.spot_checked
    is_spot = pl.lit(False) if spot is None else pl.lit(spot)
    sampling = _named(Sampling.AS_FOUND)
    if corrected.count() and _lists_only_mistakes(sheet, corrected.fill_null(given)):
        table.notes.append(review_notes.ONLY_MISTAKES(name=table.name))
        sampling, flagged = _named(Sampling.CHOSEN), None
    elif sheet.is_picked and spot is not None:
        sampling = pl.when(is_spot).then(_named(Sampling.RANDOM)).otherwise(_named(Sampling.CHOSEN))
    elif flagged is not None:
        unflagged = pl.when(is_spot).then(_named(Sampling.SPOT_CHECK)).otherwise(sampling)
        sampling = pl.when(flagged).then(_named(Sampling.FLAGGED)).otherwise(unflagged)
    elif sheet.is_audit:  # It shows the old label only to say what is doubted.
        given = given.set(corrected.is_null(), None)
    by = pl.lit(table.name.encode(errors="replace").decode())
    people = {Source.FILE: given} | ({Source.PERSON: corrected} if corrected.count() else {})
    frames = {
        source: pl.DataFrame({"label": cells}).with_columns(sampling=sampling, by=by)
        for source, cells in people.items()
    } | {Source.MACHINE: machine}
    annotations = Annotations.joined(
        frame.with_columns(
            row=pl.int_range(pl.len()), source=pl.lit(source, pl.Enum(Source))
        ).drop_nulls("label")
        for source, frame in frames.items()
    )
    flags = pl.lit(None, pl.Boolean) if flagged is None else flagged
    return rows.drop("label").with_columns(
        flagged=flags, is_quoted=sheet.is_audit
    ), annotations.frame


def _named(sampling: Sampling) -> pl.Expr:
    return pl.lit(sampling, pl.Enum(Sampling))


def _lists_only_mistakes(sheet: ReviewSheet, checked: pl.Series) -> bool:
    """Whether the person left right predictions blank, in the whole sheet or in a kind of row.

    `checked` has the class that they gave each row.
    """
    if sheet.predicted is None or sheet.is_picked:
        return False
    has_class = checked.is_not_null().to_numpy()
    pairs = zip(checked.drop_nulls(), sheet.predicted.filter(has_class).fill_null(""), strict=True)
    agrees, confidence = np.zeros(len(checked), bool), np.full(len(checked), 0.5)
    agrees[has_class] = [_classes(one) == _classes(other) for one, other in pairs]
    if sheet.confidence is not None:
        confidence = sheet.confidence.to_numpy()
    if has_class.any() and not (has_class.all() or agrees.any()):
        return True
    kinds = (each.to_numpy() for each in (sheet.flagged, sheet.spot_checked) if each is not None)
    return any(
        not has_class[kind].all()
        and agrees_too_seldom(confidence[kind & has_class], agrees[kind & has_class])
        for kind in (np.ones(len(checked), bool), *kinds)
    )


@lru_cache(4096)
def _classes(cell: str) -> set[str]:
    return classes_in([cell])
