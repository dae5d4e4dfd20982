"""Campaigns and repeat buyers, from the history."""

from datetime import date

import polars as pl
import pytest
from polars.testing import assert_frame_equal
from shopkeeping import daily

import regulars
from regulars import InputError
from regulars.simulate.chain import pizza_chain

JANUARY, FEBRUARY = daily("2025-01-01", "2025-01-31"), daily("2025-02-01", "2025-03-05")


@pytest.fixture
def planned(shop):
    shop.add(JANUARY)
    regulars.plan_campaign(shop.path, "spring", assume_consent=True, holdout=0.4)
    return shop


def test_a_campaign_is_measured_from_the_history_as_from_the_export(planned, cli):
    assert "complete up to 2025-01-31" in cli("campaign", "measure", planned.path).err
    from_file = regulars.measure_campaign(planned.path, planned.file(FEBRUARY)).result
    assert planned.imports().last_day == date(2025, 1, 31)
    planned.add(FEBRUARY, as_of="2025-02-03")
    assert from_file.over
    from_history = regulars.measure_campaign(planned.path).result
    assert from_history.model_copy(update={"source": "export"}) == from_file


def test_a_gap_in_the_window_is_not_taken_for_silence(planned, caplog):
    day = pl.col("time").dt.day()
    planned.add(FEBRUARY.filter(day > 20))
    with pytest.raises(InputError, match="lacks the orders from 2025-02-01 to 2025-02-20"):
        regulars.measure_campaign(planned.path)
    planned.add(FEBRUARY.head(100))
    for as_of in (None, "2025-02-28"):
        result = regulars.measure_campaign(planned.path, as_of=as_of).result
        assert (result.over, result.last_day) == (False, date(2025, 2, 10))
    assert "from 2025-02-11 to 2025-02-20" in caplog.text
    planned.imports(closed="2025-02-11..2025-02-20")
    assert regulars.measure_campaign(planned.path).result.over


def test_repeat_buyers_come_from_the_history_less_those_erased(shop, cli):
    orders = pizza_chain(customers=500, days=300).orders
    early = pl.col("time").dt.month() < 6
    shop.add(orders.filter(early))
    built = shop.add(orders.filter(~early))
    pairs = regulars.predict_repeat(built, model="naive").pairs
    assert_frame_equal(pairs, regulars.predict_repeat(orders, model="naive").pairs)
    regulars.erase(shop.path, pairs["customer"][0])
    assert cli("repeat", shop.path, "--out", shop.home / "repeat", "--model", "naive").code == 0
    assert set(pl.read_parquet(shop.home / "repeat" / "pairs.parquet")["customer"]) == set(pairs["customer"][1:])
