from datetime import date, datetime

import polars as pl
import pytest

from regulars.campaigns.profit import costing, purchases
from regulars.ingest import ReadSettings
from regulars.pipeline.reading import read

DAY = date(2025, 4, 1)


def profits(margin=None, fallback=None, offered=0.0, **columns):
    """Two people buy goods priced 100 that cost 60. The second pays half."""
    lines = {"order": ["1", "2"], "time": datetime(2025, 4, 1, 12), "customer": ["a", "b"], "amount": [100.0, 50.0]}
    bought = purchases(read(pl.DataFrame(lines | columns), ReadSettings()).orders, DAY, DAY)
    bought, how = bought.sort("spend", descending=True), costing(bought, margin, fallback)
    return how and how.profit(bought, (pl.col("spend") < 100) * offered).to_list()


@pytest.mark.parametrize(
    "known",
    [
        {"cost": 60.0},
        {"cost": 60.0, "offered": 0.5, "fallback": 0.9},
        {"profit": [40.0, -10.0]},
        {"margin": 0.4, "offered": 0.5},
        {"margin": 0.4, "offered": 0.5, "cost": 1.0},
        {"fallback": 0.4, "offered": 0.5, "cost": [60.0, None]},
        {"margin": 0.4, "discount_amount": [0.0, 50.0]},
        {"margin": 0.4, "discount_amount": [0.0, 50.0], "offered": 0.5},
        {"margin": 0.4, "discount_amount": 0.0, "offered": 0.5},
    ],
)
def test_every_way_of_knowing_costs_and_discounts_gives_one_profit(known):
    assert profits(**known) == [40, -10]


def test_a_discount_given_as_a_line_costs_its_whole_amount():
    lines = {"order": ["1", "2", "2"], "customer": list("abb"), "amount": [100.0, 100.0, -50.0]}
    lines["product"] = ["Lamp", "Lamp", "Discount"]
    assert profits(**lines, margin=0.4, offered=0.5) == profits(**lines, cost=[60.0, 60.0, None]) == [40, -10]


def test_profit_is_never_invented():
    assert profits() is None
    assert profits(cost=[60.0, None]) is None
