from datetime import date

import polars as pl
import pytest

from regulars.simulate.chain import pizza_chain
from regulars.simulate.menu import menu


@pytest.fixture(scope="module")
def chain():
    return pizza_chain(customers=3000, days=730, seed=1)


def test_the_seed_decides_everything():
    first, again, other = (pizza_chain(50, 60, seed) for seed in (1, 1, 2))
    assert all(a.equals(b) for a, b in zip(first, again, strict=True))
    assert not first.orders.equals(other.orders)


@pytest.mark.parametrize(("customers", "days"), [(1, 1), (2, 400), (300, 1)])
def test_every_customer_orders_within_the_days_asked(customers, days):
    orders = pizza_chain(customers, days).orders
    assert orders["customer"].drop_nulls().n_unique() == customers
    assert 0 <= (orders["time"].max().date() - date(2024, 1, 1)).days < days


def test_it_is_an_ordinary_export(chain):
    orders = chain.orders
    assert orders["time"].is_sorted()
    assert orders.select("order", "time", "customer", "store", "channel").n_unique() == orders["order"].n_unique()
    assert 0.05 < orders["customer"].is_null().mean() < 0.1
    assert 0.005 < (orders["amount"] < 0).mean() < 0.015
    assert (orders["amount"] - orders["price"] * orders["quantity"]).abs().max() < 0.005
    assert set(orders["item"]) == set(chain.items["item"])
    assert chain.people["email"].str.ends_with("@example.com").all()


def test_customers_order_at_their_rate_until_they_leave(chain):
    seen = chain.orders.filter(pl.col("quantity") > 0).group_by("customer")
    seen = seen.agg(n=pl.col("order").n_unique(), last=pl.col("time").max().dt.date())
    both = chain.truth.join(seen, on="customer")
    assert (both["last"] <= both["left"]).all()
    expected = both["rate"] * (both["left"].clip(upper_bound=date(2025, 12, 30)) - both["joined"]).dt.total_days()
    assert (both["n"] - 1).sum() == pytest.approx(expected.sum(), rel=0.03)


def test_tastes_and_seasons_show_in_the_orders(chain):
    lines = chain.orders.join(chain.truth, on="customer").join(menu().select("item", liked_by="taste"), on="item")
    assert (lines["taste"] == lines["liked_by"]).mean() > 0.75
    iced, month = lines["name"] == "Iced Tea", lines["time"].dt.month()
    assert iced.filter(month == 7).mean() > 3 * iced.filter(month == 12).mean()
