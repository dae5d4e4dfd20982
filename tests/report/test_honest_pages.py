"""Pages claim no more than their figures support."""

import polars as pl
import pytest
from reports import page_of
from shopkeeping import daily

import regulars
from regulars.core.blocks import Chart, Series
from regulars.core.text import told_apart
from regulars.pipeline.builds import load_findings
from regulars.report.charts import figure
from regulars.report.pages import value
from regulars.report.pages.data import data_page
from regulars.simulate.chain import pizza_chain


@pytest.fixture(scope="module")
def small():
    return regulars.build(pizza_chain(29, days=200).orders, only=["value", "repeat"])


def test_a_curve_that_ends_on_its_first_day_gives_no_repeat_rate(small):
    assert load_findings(small.build, "repeat").days == 1
    assert page_of(small, "Second order").lead.startswith("Too few customers are new")


def test_a_top_tenth_of_a_few_people_is_counted(small):
    assert page_of(small, "Value").lead.endswith("the top tenth (3 customers).")


@pytest.mark.parametrize(("ordered", "said"), [(0.95, True), (0.2, False)])
def test_slipping_says_when_most_of_them_come_back_anyway(small, ordered, said):
    found = load_findings(small.build, "value")
    stages = found.backtest.by_stage.with_columns(ordered=ordered, customers=100)
    found = found.model_copy(update={"backtest": found.backtest.model_copy(update={"by_stage": stages})})
    page = value.pages(found, small.folder.path)[1]
    assert ("95 of 100 ordered" in page.lead) == said
    assert [("come back" in advice.why) for advice in page.advice.values()] == [said, said]


def test_ticks_do_not_round_to_the_same_label_and_money_starts_at_zero():
    small = figure(Chart("hbar", "", ["a"], [Series("", [0.012])], ".0%"))["layout"]["xaxis"]
    assert (small["tickformat"], small["hoverformat"]) == (".4~%", ".0%")
    layout = figure(Chart("line", "", range(3), [Series("", [350, 380, 420])], "money"))["layout"]
    assert (layout["yaxis"]["rangemode"], layout["xaxis"]["tickvals"]) == ("tozero", [0, 1, 2])


def test_a_month_of_one_day_is_not_drawn():
    page = data_page(regulars.inspect(daily("2025-01-01", "2025-03-01")))
    (chart,) = (block for block in page.blocks if isinstance(block, Chart))
    assert list(chart.x) == ["2025-01-01", "2025-02-01"]


def test_the_receipt_accounts_for_every_id_beside_its_count():
    orders = daily("2025-01-01", "2025-01-20")
    refund = orders.head(1).with_columns(order=pl.col("order") + 50, customer=pl.lit("gone"), amount=-3.0)
    receipt = regulars.inspect(pl.concat([orders, refund]))
    assert (receipt.customers, receipt.ids_without_order) == (37, 1)
    assert "Of 38 customer ids, the count leaves out 1 " in receipt.headline()[-1].text


def test_products_of_one_name_are_told_apart():
    assert told_apart(["Milk", "Tea", "Milk", "Tea"], "1232") == ["Milk (1)", "Tea", "Milk (3)", "Tea"]
