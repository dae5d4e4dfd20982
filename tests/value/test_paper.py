import numpy as np
import polars as pl
import pytest

import regulars
from regulars.ingest import read_orders
from regulars.simulate.buyers import simulate_buyers
from regulars.value.paper import PaperModel, Windows, one_hot, paper_value
from regulars.value.settings import ValueSettings


def experiment(table, people=None, **settings):
    orders, _ = read_orders(table)
    attributes = None if people is None else one_hot(people)
    windows = Windows(365, True, attributes, ValueSettings(paper_searches=2, **settings))
    return PaperModel.fit(orders.sample(1), orders.as_of, windows, returners_only=True).result


def test_the_value_formula():
    # 2 orders a customer, and churn of a half: (order × 2 / 0.5) × revenue × 5%
    assert paper_value(np.array([100, 600]), np.array([1, 3])) == pytest.approx([2000, 24_000])
    assert np.isfinite(paper_value(np.array([100, 600]), np.array([2, 3]))).all()  # no churn at all


def test_attributes_with_many_values_and_addresses_are_dropped():
    ids = [str(n) for n in range(20)]
    people = pl.DataFrame({"customer": ids, "city": ids, "email": ["a@b.c"] * 20, "tier": ["gold", "tin"] * 10})
    assert one_hot(people).columns == ["tier: gold", "tier: tin", "key"]


@pytest.mark.parametrize(("customer", "low", "high"), [("Customer ID", 0.77, 0.86), ("Customer Name", 0.44, 0.57)])
def test_superstore_is_predictable_only_by_id(data, customer, low, high):
    sales = pl.read_csv(data / "global_superstore.csv", encoding="latin-1")
    table = sales.select(
        customer=customer,
        order="Order ID",
        time=pl.col("Order Date").str.to_date("%d-%m-%Y"),
        amount="Sales",
        profit="Profit",
    )
    result = experiment(table, sales.select("Segment", customer=customer).unique())
    assert low < result.accuracy["Forest, tuned"] < high
    assert result.accuracy["Always the commonest class"] == pytest.approx(0.5, abs=0.01)
    recalled = (result.by_class["Recall"] * result.by_class["Customers"]).sum()
    assert recalled / result.customers == pytest.approx(result.accuracy["Forest, tuned"])


def test_the_method_runs_from_the_command_line(cli, tmp_path):
    simulate_buyers(600, 1000, joining=(-0.5, 0.6)).write_parquet(orders := tmp_path / "orders.parquet")
    settings = "--set", "value.method=paper", "--set", "value.paper_searches=1"
    assert cli("build", orders, "--out", tmp_path / "shop", "--only", "value", *settings).code == 0
    shop = regulars.load(tmp_path / "shop")
    means = dict(shop.customers.group_by("value_class").agg(pl.col("predicted_spend").mean()).rows())
    assert means["High"] > 3 * means["Low"]
    report = shop.report.read_text(encoding="utf-8")
    assert "AdaBoost" in report and f">{shop.customers['customer'][0]}<" not in report


def test_too_little_history_says_why(tmp_path):
    table = simulate_buyers(8, 100)
    shop = regulars.build(table, tmp_path / "shop", only="value", settings={"value": {"method": "paper"}})
    assert "Use the default method" in shop.summary.why_absent("value")
