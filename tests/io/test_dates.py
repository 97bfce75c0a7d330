from datetime import date, datetime

import polars as pl
import pytest

from fenlei import FenleiError, read


def table(**columns):
    return pl.DataFrame({"text": ["one", "two"], "label": ["a", "a"], **columns})


@pytest.mark.parametrize(
    "cells",
    [
        ["2025-03-04", "2025-3-14 00:00:00"],
        ["2025/3/4", "2025.03.14"],
        ["2025年3月4日", "2025年03月14日 0:00"],
        [20250304, 20250314],
        ["4/3/2025", "14/3/2025"],
        ["03/04/2025", "03/14/2025"],
        [date(2025, 3, 4), date(2025, 3, 14)],
        [datetime(2025, 3, 4), datetime(2025, 3, 14)],
    ],
)
def test_dates_are_found_as_people_write_them(cells):
    data = read(table(出生日期=["1950-01-01"] * 2, 受理时间=cells))
    assert data.times == [datetime(2025, 3, 4), datetime(2025, 3, 14)]
    assert data.time_column == "受理时间"


@pytest.mark.parametrize("cells", [[20250304, 20250314], ["2019.5", "2020.7"], ["a", "b"]])
def test_numbers_under_another_name_are_not_dates(cells):
    assert read(table(number=cells)).times is None


def test_a_date_that_reads_both_ways_is_never_guessed():
    rows = table(date=["01/02/2025", "03/04/2025"])
    assert read(rows).times is None
    with pytest.raises(FenleiError, match=r"row 1: '01/02/2025' in date"):
        read(rows, time="date")
