from datetime import UTC, date, datetime

import polars as pl
import pytest

from regulars.core.days import day_number, day_of, minute_of, time_of


@pytest.mark.parametrize("day", [date(1969, 12, 31), date(1970, 1, 1), date(2024, 2, 29)])
def test_days_are_numbered_as_polars_numbers_them(day):
    assert day_number(day) == pl.Series([day]).to_physical().item()
    assert day_of(day_number(day)) == day


def test_a_time_keeps_its_local_minute():
    assert time_of(minute_of(datetime(2024, 2, 29, 23, 59, 30, tzinfo=UTC))) == datetime(2024, 2, 29, 23, 59)
