from datetime import date, timedelta

import pytest
from shopkeeping import SmallShop

import regulars


def read(*days, **how):
    receipt = regulars.inspect({"customer": ["a"] * len(days), "date": list(days), "amount": [1] * len(days)}, **how)
    return receipt.first_day, receipt.last_day


@pytest.mark.parametrize("form", ["%y-%m-%d", "%y/%m/%d 10:30", "%d-%m-%y", "%m/%d/%y 10:30"])
@pytest.mark.parametrize(
    ("first", "days", "step"),
    [(date(2025, 1, 13), 5, 1), (date(2024, 12, 30), 3, 1), (date(2025, 1, 14), 3, 20), (date(2019, 1, 1), 150, 11)],
)
def test_the_order_that_keeps_the_days_together_is_the_right_one(form, first, days, step):
    every = [first + timedelta(n * step) for n in range(days)]
    assert read(*(day.strftime(form) for day in every)) == (every[0], every[-1])


def test_a_short_year_that_comes_last_is_read():
    assert read("14-01-15", "03-02-20", "28-03-25") == (date(2015, 1, 14), date(2025, 3, 28))
    monthly = [f"15-{month:02}-{year}" for year in (23, 24) for month in range(1, 13)]
    assert read(*monthly) == (date(2023, 1, 15), date(2024, 12, 15))


def test_days_that_either_order_would_scatter_are_asked_about():
    days = "22-01-14", "23-06-02", "24-11-25"
    with pytest.raises(regulars.InputError, match=r"year comes first or last.*--date-order ymd"):
        read(*days)
    assert read(*days, date_order="ymd") == (date(2022, 1, 14), date(2024, 11, 25))
    assert read(*days, date_order="dmy") == (date(2002, 6, 23), date(2025, 11, 24))
    assert read("25-01-13", date_order="ymd")[0] == date(2025, 1, 13)


def test_a_single_day_is_read_as_the_earlier_exports_were(tmp_path):
    shop, header = SmallShop(tmp_path), "order,date,customer,item,amount\n"
    shop.add(header + "".join(f"{day},25-01-{day},k{day},Tea,2\n" for day in range(13, 18)))
    assert shop.add(header + "18,25-01-18,k13,Tea,2\n").receipt.last_day == date(2025, 1, 18)
