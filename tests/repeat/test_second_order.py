from datetime import date, timedelta
from functools import partial

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from reports import page_of

import regulars
from regulars.ingest.intake import Intake
from regulars.pipeline.builds import load_findings

START = date(2024, 1, 1)


def orders(customers=3000, days=400):
    """Those who start with beans order again at four times the daily rate of the others."""
    rng = np.random.default_rng(0)
    first, item = rng.integers(days, size=customers), rng.choice(["beans", "mug", "tea", "jam"], customers)
    second = first + rng.geometric(np.where(item == "beans", 0.012, 0.003))
    lines = pl.DataFrame(
        {
            "customer": [f"c{n}" for n in range(customers)] * 2,
            "time": np.datetime64(START) + np.append(first, second),
            "item": np.tile(item, 2),
            "amount": 10.0,
        }
    )
    return lines.filter(pl.col("time") < START + timedelta(days))


@pytest.fixture(scope="module")
def shop():
    return regulars.build(orders(), only="repeat")


def test_only_recent_one_order_customers_are_scored(shop):
    recent = (pl.col("orders") == 1) & (pl.col("first_order") > shop.summary.as_of - timedelta(90))
    assert shop.customers.filter(recent)["p_second_order", "returner"].null_count().row(0) == (0, 0)
    assert shop.customers.filter(~recent)["p_second_order", "returner"].count().row(0) == (0, 0)


def test_chances_and_audiences_follow_the_first_product(shop):
    scored = shop.customers.drop_nulls("returner").join(orders(), on="customer")
    for rows, rate, returner in (
        (pl.col("item") == "beans", 0.012, "likely"),
        (pl.col("item") != "beans", 0.003, "unlikely"),
    ):
        assert scored.filter(rows)["p_second_order"].mean() == pytest.approx(1 - (1 - rate) ** 90, abs=0.07)
        assert (scored.filter(rows)["returner"] == returner).mean() > 0.9


def test_the_page_gives_the_wait_the_product_and_the_action(shop):
    page = page_of(shop, "Second order")
    assert int(page.lead.split("%")[0].split()[-1]) == pytest.approx(100 - 25 * 0.988**90 - 75 * 0.997**90, abs=2.5)
    assert next(block for block in page.blocks if "First products most" in getattr(block, "title", "")).x[0] == "beans"
    (action,) = load_findings(shop.build, "repeat").actions
    planned = regulars.plan_campaign(shop, "x", dry_run=True, **action.audience.model_dump(exclude_defaults=True))
    assert planned.matched == shop.customers["returner"].count()


def test_a_sample_scores_everyone_whatever_the_shards(monkeypatch):
    monkeypatch.setattr("regulars.repeat.analysis.SAMPLE_CUSTOMERS", 1500)
    one = regulars.build(orders(), only="repeat")
    monkeypatch.setattr("regulars.pipeline.reading.Intake", partial(Intake, shards=7))
    assert_frame_equal(one.customers, regulars.build(orders(), only="repeat").customers, check_exact=True)
    assert load_findings(one.build, "repeat").share == 0.5
    assert one.customers["returner"].count() > 500


@pytest.mark.parametrize(
    ("lines", "reason"),
    [
        (orders(200, 10), "The history is 10 days long"),
        (orders(12), "at least 20 of each"),
        (orders().unique("customer", keep="first"), "0 came back"),
        (orders().filter(pl.col("time").min().over("customer") < date(2024, 4, 1)), "Nobody first bought"),
    ],
)
def test_without_enough_to_learn_from_the_page_says_why(lines, reason):
    shop = regulars.build(lines, only="repeat")
    assert shop.customers["p_second_order", "returner"].count().row(0) == (0, 0)
    assert any(reason in getattr(block, "text", "") for block in page_of(shop, "Second order").blocks)
    assert not load_findings(shop.build, "repeat").actions
