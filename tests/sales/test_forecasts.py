"""The shop's outlook, and forecasts that are kept as they were issued."""

from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest
from planted_sales import build, daily_sales, newcomers
from reports import words_by_page

import regulars
from regulars.sales.days import DailyTotals
from regulars.sales.outlook import forecast_shop

DAY = pl.col("time").dt.date()
ORDERS = newcomers(0, {"a": (700, 2, 0)}, 366).drop("channel")
ORDERS = ORDERS.with_columns(customer=pl.when(pl.col("order") % 9 > 0).then("customer"))
JUNE, SEPTEMBER = date(2024, 6, 30), date(2024, 9, 30)


def seasons(days):
    day = np.arange(days)
    return 40 * np.exp(day / 2000 + 0.5 * np.sin(2 * np.pi * day / 365.25)) * np.array([1, 1, 1, 1, 2, 3, 0])[day % 7]


def test_season_growth_and_weekdays_are_foreseen_better_than_by_last_year():
    rates = seasons(1000)
    totals, known = daily_sales(0, rates[:900])
    outlook = forecast_shop(totals, known)
    assert [one.first.month for one in outlook.months] == [6, 7, 8, 9] and not outlook.caveats
    for month in outlook.months[1:3]:
        assert month.value == pytest.approx(40 * rates[known.places(month)].sum(), rel=0.05)
    assert outlook.months[0].sold == pytest.approx(totals.net[known.places(outlook.months[0])].sum(), abs=0.01)
    later = [one for one in outlook.backtest.months if one.first >= date(2025, 6, 1)]
    assert sum(abs(one.value - one.actual) for one in later) < sum(abs(one.naive - one.actual) for one in later) / 2
    assert later[-1].naive == pytest.approx(totals.net[486:517].sum(), abs=0.01)  # May 2025, for May 2026


def test_the_backtest_holds_what_an_earlier_build_would_have_said():
    totals, known = daily_sales(1, seasons(731))
    then = forecast_shop(
        DailyTotals(*np.array(totals)[:, :639]), known.model_validate(dict(known) | {"last": date(2025, 9, 30)})
    )
    past = {(one.first, one.ahead): one for one in forecast_shop(totals, known).backtest.months}
    for ahead, month in enumerate(then.months, 1):
        assert dict(month).items() <= dict(past[month.first, ahead]).items()


@pytest.mark.parametrize(("orders", "wander"), [(1, 0), (50, 0.015)])
def test_the_range_holds_about_four_months_in_five(orders, wander):
    inside = []
    for seed in range(10):
        rates = orders * np.exp(np.random.default_rng(seed).normal(0, wander, 600).cumsum())
        inside.append(forecast_shop(*daily_sales(seed, rates)).backtest.inside)
    assert 0.72 < np.mean(inside) < 0.93


def test_the_naive_rule_is_used_where_it_clearly_wins():
    days = pl.date_range(date(2024, 1, 1), date(2026, 12, 31), eager=True)
    totals, known = daily_sales(2, np.where(days.dt.day() == 1, 3000, 5) * np.where(days.dt.month() % 2, 1, 3))
    outlook = forecast_shop(totals, known)
    assert outlook.backtest.naive_wins and "naive" in outlook.caveats
    assert outlook.months[0].value == pytest.approx(totals.net[731:762].sum(), abs=0.01)


def add(shop, first, last, **how):
    return regulars.build(ORDERS.filter(DAY.is_between(first, last, "right")), shop, only="value", horizon=90, **how)


def issued(shop):
    return {(one.of, one.issued, one.first): one for one in regulars.forecasts(shop).issued}


def test_forecasts_are_kept_and_checked_through_rebuilds_as_of_and_undo(tmp_path):
    first = add(shop := tmp_path / "shop", date.min, JUNE)
    said, own = issued(shop), ("customers", JUNE, date(2024, 7, 1))
    assert len(said) == 4 and said[own].value == pytest.approx(first.customers["predicted_spend"].sum(), abs=0.01)
    theirs = first.customers["customer"].implode()

    second = add(shop, JUNE, SEPTEMBER)
    now = issued(shop)
    assert [now[key].value for key in said] == [one.value for one in said.values()]
    assert [now["shop", JUNE, date(2024, n, 1)].actual for n in (7, 8, 9)] == pytest.approx(
        [second.receipt.net_by_month[f"2024-0{n}"] for n in (7, 8, 9)]
    )
    since = ORDERS.filter(DAY.is_between(date(2024, 7, 1), JUNE + timedelta(90)), pl.col("customer").is_in(theirs))
    assert (now[own].actual, now[own].actual_buyers) == (
        pytest.approx(since["amount"].sum()),
        since["customer"].n_unique(),
    )
    assert now[own].error == pytest.approx(said[own].value / since["amount"].sum() - 1, abs=1e-4)
    assert "September 2024 came to" in " ".join(words_by_page(second.report)["forecast"])

    build(None, shop)
    assert issued(shop) == now
    regulars.build(None, shop, only="value", horizon=30, as_of=JUNE)  # with hindsight, it may not replace them
    assert issued(shop) == said
    build(None, shop, as_of="2024-08-15")
    replayed = issued(shop)
    assert replayed[own].status == "running" and replayed[own].days_seen == 46
    build(None, shop)
    assert {key: one for key, one in issued(shop).items() if not one.replayed} == now != issued(shop)

    regulars.imports(shop, undo=True)
    build(None, shop)
    assert issued(shop) == said


def test_a_gap_or_a_changed_past_is_no_miss_and_another_shops_forecasts_go(tmp_path):
    build(ORDERS.filter(DAY <= JUNE), shop := tmp_path / "shop")
    build(ORDERS.filter(DAY.is_between(date(2024, 7, 20), SEPTEMBER)), shop)
    assert [one.status for one in issued(shop).values()][:3] == ["gap", "over", "over"]
    build(ORDERS.filter(DAY <= SEPTEMBER), shop, replace=True)
    assert [one.status for one in issued(shop).values()][:3] == ["over"] * 3
    build(ORDERS.filter(DAY <= SEPTEMBER).with_columns(pl.col("amount") + 1, customer=None), shop, source_name="till")
    assert [one.status for one in issued(shop).values()] == ["revised"] * 3 + ["running"] * 3
    build(ORDERS.with_columns(pl.col("amount") * 9), shop, replace=True)
    assert {one.issued for one in issued(shop).values()} == {date(2024, 12, 31)}
