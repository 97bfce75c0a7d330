"""The columns that say when each row arrived, and how much it counts."""

import re
from collections.abc import Sequence
from datetime import datetime

import polars as pl

from fenlei.io.table import Table, filled_text
from fenlei.messages import policy_errors, review_errors

_COLUMNS_TRIED = 50
_SAMPLE_ROWS = 50
_MONTHS = "january february march april may june july august september october november december"
MONTH = "|".join(["sept", *(f"{name[:3]}(?:{name[3:]})?" for name in _MONTHS.split())])
_CLOCK = (
    r"(?:[日号]?[ T,]*(?<half>[上下]午)? ?(?<hour>\d{1,2})[:：时](?<minute>\d{1,2})"
    r"(?:[:.\d]* ?(?<noon>[apAP])[mM])?)?"
)
_DAY, _YEAR = r"(?<day>\d{1,2})(?:st|nd|rd|th)?", rf"(?<year>\d{{4}}|\d\d\b){_CLOCK}"
_NAMED_MONTH = (
    rf"(?i)\A(?:[a-z]+,? )?{_DAY}[-/ ]?(?<month>{MONTH})[-/., ]*{_YEAR}",
    rf"(?i)\A(?:[a-z]+,? )?(?<month>{MONTH})[-/. ]+{_DAY}[-/, ]+{_YEAR}",
    rf"(?i)\A(?<month>{MONTH})[-/., ]+(?<year>\d{{4}})\z",
)
# Excel counts days from here. A number is taken for one only between 1982 and 2064.
_EXCEL_START, _SERIAL = datetime(1899, 12, 30), r"\A[345]\d{4}(?:\.\d+)?\z"
_YEAR_FIRST = (
    rf"\A(?<year>\d{{4}})[-/.年](?<month>\d{{1,2}})(?:[-/.月](?<day>\d{{1,2}}){_CLOCK}|月?\z)",
    r"\A(?<year>19\d\d|20\d\d)(?<month>\d\d)(?<day>\d\d)?(?:(?<hour>\d\d)(?<minute>\d\d)\d*)?\z",
)
_YEAR_LAST = [
    rf"\A(?<{first}>\d{{1,2}})[-/.](?<{second}>\d{{1,2}})[-/.](?<year>\d{{4}}){_CLOCK}"
    for first, second in (("day", "month"), ("month", "day"))
]
_names_a_time = re.compile(r"(?i)date|time|created|month|日期|时间|時間|月份").search
_names_a_birth = re.compile(r"(?i)birth|\bdob\b|出生|生日").search


def obvious_time_column(table: Table, taken: Sequence[str]) -> str | None:
    """The first column of dates, preferring one that is called so. A birthday is none."""
    free = [name for name in table.frame.columns[:_COLUMNS_TRIED] if name not in taken]
    for name in sorted(free, key=lambda name: not _names_a_time(name)):
        sample = _cells(table.frame[name].drop_nulls().head(_SAMPLE_ROWS)).drop_nulls()
        # Bare digits, or a year and a month, may as well be a serial number or a measurement.
        is_plain = _names_a_time(name) or sample.str.contains(r"\A\d+\D\d+\D\d|[a-zA-Z]{3}").all()
        may_be = len(sample) and is_plain and not _names_a_birth(name)
        if may_be and _parsed(sample).count() >= 0.9 * len(sample):
            return name
    return None


def times(table: Table, column: str, strict: bool) -> pl.Series:
    """Null where a cell is blank. With `strict`, a cell that is no date is an error."""
    cells = _cells(table.frame[column])
    parsed = _parsed(cells)
    if strict and (unread := parsed.is_null() & cells.is_not_null()).any():
        row, cell = table.rows.filter(unread)[0], cells.filter(unread)[0][:30]
        raise review_errors.NOT_A_DATE(name=table.name, row=row, cell=cell, column=column)
    return parsed


def _cells(column: pl.Series) -> pl.Series:
    cells = column.cast(pl.String) if column.dtype in (pl.Date, pl.Datetime) else column
    return filled_text(cells).str.strip_chars()


def _parsed(cells: pl.Series) -> pl.Series:
    """A date with its year last is read only if the column shows whether day or month leads."""
    readings = [_read(cells, _YEAR_FIRST[0])]
    if readings[0].count() < cells.count():
        readings += [_read(cells, form) for form in (_YEAR_FIRST[1], *_NAMED_MONTH)]
        days = cells.str.extract(_SERIAL, 0).cast(pl.Float64, strict=False)
        readings.append((days * 86_400e6).round().cast(pl.Duration("us")) + _EXCEL_START)
        fewer, more = sorted((_read(cells, form) for form in _YEAR_LAST), key=pl.Series.count)
        readings += [more] * (more.count() > fewer.count())
    return pl.select(pl.coalesce(readings)).to_series()


def _read(cells: pl.Series, form: str) -> pl.Series:
    parts = cells.str.extract_groups(form).struct.unnest()
    year, month, day, hour, minute, half, noon = (
        pl.col(name) if name in parts else pl.lit(None, pl.String)
        for name in ("year", "month", "day", "hour", "minute", "half", "noon")
    )
    numbers = {name[:3]: str(number) for number, name in enumerate(_MONTHS.split(), 1)}
    is_late = pl.coalesce(half, noon).is_in(["下午", "p", "P"])
    hour = hour.cast(pl.Int32, strict=False)
    written = pl.format(
        "{}-{}-{} {}:{}",
        year.str.replace(r"\A([0-6]\d)\z", "20$1").str.replace(r"\A(\d\d)\z", "19$1"),
        month.str.to_lowercase().str.head(3).replace(numbers),
        day.fill_null("1"),
        pl.coalesce(hour % 12 + 12 * is_late.cast(pl.Int32), hour, 0),
        minute.fill_null("0"),
    )
    return parts.select(
        written.str.to_datetime("%Y-%m-%d %H:%M", strict=False, time_unit="us")
    ).to_series()


def weights(table: Table, column: str) -> pl.Series:
    """A blank cell counts as 1."""
    cells = filled_text(table.frame[column]).str.normalize("NFKC").str.strip_chars()
    plain = cells.fill_null("1")
    plain = plain.str.replace_all(",", "").zip_with(
        plain.str.contains(r"\A[1-9]\d{0,2}(,\d{3})+(\.\d+)?\z"), plain
    )
    numbers = plain.cast(pl.Float64, strict=False)
    if (wrong := ~(numbers.is_finite() & (numbers >= 0)).fill_null(False)).any():
        row, cell = table.rows.filter(wrong)[0], cells.filter(wrong)[0][:30]
        raise policy_errors.NOT_A_WEIGHT(name=table.name, row=row, cell=cell, column=column)
    return numbers


def categories_in(cells: pl.Series) -> list[str]:
    """The values of a column such as a channel or a district; none for one of free text."""
    sample = cells.gather_every(1 + len(cells) // 10_000).drop_nulls().str.strip_chars()
    values = sample.unique(maintain_order=True)
    return values.to_list() if len(values) <= min(len(sample) / 4, 500) else []
