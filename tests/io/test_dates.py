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
        ["4 Mar 2025", "14 March 2025"],
        ["04-MAR-25", "Fri, 14 Mar 2025 00:00:00"],
        ["Mar 4, 2025 12:00 AM", "March 14th 2025"],
        [45720, 45730],
        ["45720.0", "14Mar2025"],
        [date(2025, 3, 4), date(2025, 3, 14)],
        [datetime(2025, 3, 4), datetime(2025, 3, 14)],
    ],
)
def test_dates_are_found_as_people_write_them(cells):
    data = read(table(出生日期=["1950-01-01"] * 2, 受理时间=cells))
    assert data.times == [datetime(2025, 3, 4), datetime(2025, 3, 14)]
    assert data.time_column == "受理时间"


@pytest.mark.parametrize(
    "cells", [[20250304, 20250314], ["2019.5", "2020.7"], ["a", "b"], [45720, 45730]]
)
def test_numbers_under_another_name_are_not_dates(cells):
    assert read(table(number=cells)).times is None


def test_a_date_that_reads_both_ways_is_never_guessed():
    rows = table(date=["01/02/2025", "03/04/2025"])
    assert read(rows).times is None
    with pytest.raises(FenleiError, match=r"row 1: '01/02/2025' in date"):
        read(rows, time="date")


@pytest.mark.parametrize(
    "cell", ["45720.625", "Mar 4, 2025 3:00 PM", "2025/3/4 下午3:00", "2025-03-04T15:00:00Z"]
)
def test_the_time_of_day(cell):
    assert read(table(date=[cell] * 2)).times == [datetime(2025, 3, 4, 15)] * 2


def test_month_names(reported):
    path = reported / "date-month-name.csv"
    assert {time.month for time in read(path).times} == set(range(1, 8))
    days = pl.read_csv(path).select(
        "内容", 受理=pl.col("日期").head(2).sample(40, with_replacement=True, seed=0)
    )
    assert read(days, labelled=None).labels is None
