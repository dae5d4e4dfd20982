from datetime import date, datetime

import polars as pl
import pytest

from regulars.history.split import split_at

TIMES = [datetime(2024, 3, 1), datetime(2024, 3, 1, 23, 59, 59, 999_999), datetime(2024, 3, 2), datetime(2024, 3, 3)]


@pytest.mark.parametrize("dtype", [pl.Datetime("us"), pl.Date])
def test_a_day_is_known_to_its_last_moment(dtype):
    split = split_at(pl.DataFrame({"time": TIMES}).cast(dtype), date(2024, 3, 1))
    assert split.known.tolist() == [True, True, False, False]
    assert split.later.tolist() == [False, False, True, True]


def test_a_row_at_the_very_time_is_later():
    assert split_at(pl.DataFrame({"time": TIMES}), TIMES[1]).known.tolist() == [True, False, False, False]


def test_an_undated_refund_of_an_earlier_order_is_on_neither_side():
    split = split_at(pl.DataFrame({"time": TIMES, "undated": [None, True, True, False]}), date(2024, 3, 1))
    assert split.known.tolist() == [True, False, False, False]
    assert split.later.tolist() == [False, False, True, True]
