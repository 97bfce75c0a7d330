"""Reading rows that are to be counted month by month, with any labels that people gave them."""

from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any, cast

import polars as pl

from fenlei.data.annotations import Annotations, Source
from fenlei.data.class_tree import SEPARATOR
from fenlei.data.options import ReadOptions, listed
from fenlei.io import inputs, limits
from fenlei.io.columns.choose import Chooser
from fenlei.io.columns.fields import obvious_time_column, times
from fenlei.io.columns.labels import interpret
from fenlei.io.hints import ReadHints
from fenlei.io.table import Table, column_names, filled_text
from fenlei.messages import policy_errors, policy_notes
from fenlei.reading.extract import ExtractedRows, extract
from fenlei.reading.read import whole_tables
from fenlei.review.own_columns import take_apart

_FEWEST_SHARED = 5


@dataclass(frozen=True)
class PeriodRows:
    """Each text's `labels` are a list, or None if nobody checked it. Where the period has
    been handed over already, `final` has each text's classes there, and those are what counts.
    A sheet that was labelled before has its own answers, as lists or None, in `answered`.

    The other columns may be unknown. `parts` are what the tally is broken down by, and `positions`
    the rows' own in their table.
    """

    name: str
    texts: list[str]
    labels: list[Any]
    final: list[list[str]] | None = None
    answered: list[Any] | None = None
    people: list[str | None] | None = None
    weights: list[float | None] | None = None
    times: list[datetime | None] | None = None
    parts: list[str | None] | None = None
    positions: list[int] | None = None


def read_periods(
    source: inputs.Source, hints: ReadHints, by: str | None = None
) -> tuple[list[PeriodRows], list[str]]:
    """The months of the date column; or with several files and no such option, the files.
    Files that all have dates go in the order of those."""
    tables = whole_tables(source, hints, limits.MAX_ROWS_IN_TRENDS)
    names = column_names(table.name for table in tables)  # Data frames all have one name.
    tables = [replace(table, name=name) for table, name in zip(tables, names, strict=True)]
    parts = [
        extract(table, hints, None if _has_labels(table, hints) else False, None)
        for table in tables
    ]
    frames = [_with_period(part, hints, len(parts) == 1, by).drop_nulls("text") for part in parts]
    if hints.options.time is not None:
        _refuse_twins(frames, names)
    elif all(each["day"].count() for each in frames):  # A wildcard puts 10月 before 2月.
        frames.sort(key=lambda each: cast(datetime, each["day"].median()))
    frame = pl.concat(frames)
    notes = list(dict.fromkeys(note for part in parts for note in part.table.notes))
    if undated := frame["period"].null_count():
        notes.append(policy_notes.UNDATED(rows=undated))
    options = hints.options
    if any(part.has_levels for part in parts):
        options = replace(options, levels=SEPARATOR)
    labels, answers = (_meanings(frame[name], options) for name in ("label", "answer"))
    frame = frame.drop_nulls("period").sort("month", maintain_order=True)
    return [
        PeriodRows(
            str(name),
            own["text"].to_list(),
            list(map(labels.get, own["label"])),
            answered=list(map(answers.get, own["answer"])) if answers else None,
            people=_known(own["group"]),
            weights=_known(own["weight"]),
            times=_known(own["day"]),
            parts=own["part"].to_list() if by else None,
            positions=own["position"].to_list(),
        )
        for (name,), own in frame.group_by("period", maintain_order=True)
    ], notes


def _refuse_twins(frames: list[pl.DataFrame], names: list[str]) -> None:
    """Such as a month's file beside its labelled copy. A routine text alone is no sign of that."""
    if len(frames) < 2:
        return
    keys = [each.select(key=pl.struct("text", "day").hash()).unique() for each in frames]
    rows = pl.concat(each.with_columns(file=at) for at, each in enumerate(keys))
    rows = rows.filter(pl.col("key").is_duplicated())
    pairs = rows.join(rows, "key").filter(pl.col("file") < pl.col("file_right"))
    for one, other, shared in sorted(pairs.group_by("file", "file_right").len().rows()):
        if shared >= _FEWEST_SHARED and 2 * shared > min(len(keys[one]), len(keys[other])):
            raise policy_errors.COUNTED_TWICE(one=names[one], other=names[other], rows=shared)


def _meanings(cells: pl.Series, options: ReadOptions) -> dict[str, Any]:
    counts = dict(cells.drop_nulls().value_counts().iter_rows())
    return interpret(counts, (), options).meanings if counts else {}


def _known(column: pl.Series) -> list[Any] | None:
    return column.to_list() if column.count() else None


def _has_labels(table: Table, hints: ReadHints) -> bool:
    """Any other column of categories, such as a channel, must not pass for the classes."""
    sheet = take_apart(table.frame)
    own = map(Chooser(replace(table, frame=sheet.frame)).find, hints.trained_labels)
    return sheet.is_ours or bool(listed(hints.options.label)) or any(own)


def _with_period(
    part: ExtractedRows, hints: ReadHints, is_alone: bool, by: str | None
) -> pl.DataFrame:
    table = replace(part.table, frame=part.sheet.frame)
    dates = part.rows["time"]
    column = part.time_column
    if column is None and (obvious := obvious_time_column(table, part.text_columns)):
        dates, column = times(table, obvious, strict=False), obvious if is_alone else None
    if column and not dates.count():
        raise policy_errors.NO_DATED_ROW(name=table.name, column=column)
    month = dates.dt.strftime("%Y-%m") if column else pl.lit(None, pl.String)
    period = month if column else pl.lit(table.name.encode(errors="replace").decode())
    labels = Annotations(part.annotations).latest(len(part.rows), Source.FILE, Source.PERSON)
    nothing = pl.lit(None, pl.String)
    is_answered = part.sheet.is_prediction and not part.sheet.is_picked
    return part.rows.select(
        "text",
        "group",
        "weight",
        label=labels["label"],
        answer=part.sheet.predicted if is_answered else nothing,
        part=filled_text(table.frame[Chooser(table).named(by, "by")[0]]).str.strip_chars()
        if by
        else nothing,
        day=dates,
        position=pl.int_range(pl.len()),
        month=month,
        period=period,
    )
