from datetime import date

import pytest

import regulars


def read(*days):
    return regulars.inspect({"customer": ["a"] * len(days), "date": list(days), "amount": [1] * len(days)})


@pytest.mark.parametrize("clock", ["", " 10:30"])
def test_a_short_year_that_comes_first_is_not_taken_for_a_day(clock):
    with pytest.raises(regulars.InputError, match="four-digit years"):
        read(*(day + clock for day in ("25-01-14", "25-02-03", "25-03-28")))


def test_a_short_year_that_comes_last_is_read():
    receipt = read("14-01-15", "03-02-20", "28-03-25")
    assert (receipt.first_day, receipt.last_day) == (date(2015, 1, 14), date(2025, 3, 28))
