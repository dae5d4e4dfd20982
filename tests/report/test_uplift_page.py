"""The Whom to mail page."""

from pathlib import Path

import polars as pl
import pytest

from regulars.core.blocks import Chart, Details
from regulars.report.document import render
from regulars.report.pages.uplift import uplift_page
from regulars.simulate.campaigns import simulate_campaign
from regulars.uplift import UpliftSettings, fit

SETTINGS = UpliftSettings(arm="arm", control="holdout", outcome="bought", ignore=("spend",))
TABLE = simulate_campaign(15_000).table


def charts(blocks):
    for block in blocks:
        if isinstance(block, Details):
            yield from charts(block.blocks)
        elif isinstance(block, Chart):
            yield block


def test_the_page_draws_the_evidence():
    result = fit(TABLE, SETTINGS.changed(cost=0.5, margin=10))
    qini, deciles, profit, average = charts(uplift_page(result).blocks)
    assert [series.name for series in qini.series] == ["Default model", "Likeliest buyers first", "Random order"]
    gain = qini.series[0].y
    assert gain[-1] == pytest.approx(1000 * result.arms[0].effect.value) == pytest.approx(qini.series[1].y[-1])
    assert deciles.series[0].y[0] == pytest.approx(gain[2] / 100) == pytest.approx(average.series[0].y[1])
    assert profit.series[0].y[10] == pytest.approx(10 * gain[10] - 0.5 * 500)


def test_the_profit_of_mailing_everyone_is_where_its_chart_ends():
    result = fit(TABLE, SETTINGS.changed(cost=0.5, margin=10))
    page, expected = uplift_page(result), [1000 * (10 * end - 0.5) for end in result.arms[0].effect]
    (line,) = list(charts(page.blocks))[2].series
    assert [line.y[-1], line.low[-1], line.high[-1]] == pytest.approx(expected)
    assert "everyone would have made a profit of {:,.0f} ({:,.0f} to {:,.0f})".format(*expected) in str(page.blocks)


@pytest.mark.parametrize(("model", "table"), [("lo-pniv", "Significant at the 10%"), ("lo-lasso", "The largest coeff")])
def test_the_thesis_tables_appear_and_markup_stays_text(model, table):
    marked = TABLE.with_columns(pl.col("channel").replace("app", "<img src=x>"))
    html = render("", "", [uplift_page(fit(marked, SETTINGS.changed(model=model)))])
    for part in (
        table,
        "PNIV",
        "channel, bin by bin",
        "Confusion matrix, test set",
        "Predicted chances",
        "&lt;img src",
    ):
        assert part in html
    assert "<img src=x>" not in html


def test_arms_that_were_not_randomised_get_no_curves():
    page = uplift_page(fit(TABLE.filter((pl.col("arm") == "mail") | (pl.col("orders") < 6)), SETTINGS), Path("mailing"))
    assert not list(charts(page.blocks))
    assert "most of all in orders" in page.blocks[0].text
