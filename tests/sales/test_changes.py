"""What changed, against independent counts and planted causes."""

import json
from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest
from planted_sales import CHAIN, at_noon, build, daily_sales
from reports import words_by_page
from shopkeeping import daily

import regulars
from regulars.sales.days import TradingDays
from regulars.sales.periods import Pairing, earlier, month_of
from regulars.sales.surprise import daily_change, judge

DAY = pl.col("time").dt.date()


def parts_of(found):
    assert sum(part.change for part in found.parts) == pytest.approx(found.now - found.before, abs=0.01)
    for part in (part for part in found.parts if part.customers is not None):
        assert part.customers + part.frequency + part.size == pytest.approx(part.change, abs=0.001)
    return {part.part: part for part in found.parts}


def steady(first="2025-01-01", last="2025-04-30"):
    return daily(first, last).with_columns(amount=pl.lit(5.0))


@pytest.mark.parametrize("month", ["2024-02", "2024-12", "2025-03", "2025-06"])
def test_the_parts_add_up_to_the_receipts_months(chain, month):
    found, months = regulars.changes(chain, month), chain.receipt.net_by_month
    for one in filter(None, [found, found.last_year]):
        assert (one.before, one.now) == pytest.approx((months[f"{one.against.first:%Y-%m}"], months[month]))
        parts_of(one)
    assert bool(found.last_year) == month.startswith("2025")


def test_each_kind_of_customer_and_each_mover_agrees_with_pandas(chain):
    found, lines = regulars.changes(chain, "2025-03"), CHAIN.orders.to_pandas()
    lines["month"], lines["day"] = lines.time.dt.strftime("%Y-%m"), lines.time.dt.normalize()
    bought, parts = lines[lines.quantity > 0], parts_of(found)
    for month, side in (("2025-02", "before"), ("2025-03", "now")):
        own = lines[lines.month == month]
        first = bought[bought.month == month].groupby("customer").day.min()
        away = (first - bought[bought.month < month].groupby("customer").day.max().reindex(first.index)).dt.days
        kinds = away.map(
            lambda days: "new" if np.isnan(days) else "won back" if days > found.lapse_days else "returning"
        )
        kind = own.customer.map(kinds).fillna("refunds").where(own.customer.notna(), "guests")
        for name in ("new", "returning", "won back", "guests"):
            ours, orders = getattr(parts[name], side), own[(kind == name) & (own.quantity > 0)]
            assert ours.sales == pytest.approx(own.amount[kind == name].sum())
            assert ours.orders == orders.order.nunique()
            assert ours.customers == (orders.order if name == "guests" else orders.customer).nunique() > 0
    signed = lines.amount * lines.month.map({"2025-02": -1, "2025-03": 1}).fillna(0)
    for column, movers in {"name": found.products, "store": found.stores, "customer": found.accounts}.items():
        moves = signed.groupby(lines[column]).sum().sort_values()
        assert {one.name: one.change for one in movers} == pytest.approx({**moves[:5], **moves[-5:]})


def test_a_shorter_month_is_all_trading_days():
    found = regulars.changes(build(steady()), "2025-02")
    parts = parts_of(found)
    assert parts["trading days"].change == pytest.approx(-150) == found.now - found.before
    assert (found.growth_per_day, found.surprise.verdict) == (0, "chance")


def test_weekdays_count_for_what_they_sell():
    orders = steady(last="2025-06-30").filter(pl.col("time").dt.weekday() != 7)
    orders = orders.with_columns(amount=pl.when(pl.col("time").dt.weekday() == 6).then(50.0).otherwise(5.0))
    found = regulars.changes(build(orders), "2025-06")  # May has five Saturdays, and June four
    assert found.growth < -0.15 and found.growth_per_day == pytest.approx(0, abs=0.003)


def test_larger_orders_and_newcomers_are_told_apart():
    april = date(2025, 4, 1) <= DAY
    dearer = steady().with_columns(amount=pl.when(april).then(6.0).otherwise(5.0))
    arrivals = pl.DataFrame({"order": range(20), "time": at_noon(np.arange(20) + 460), "item": "Tea 1", "amount": 7.0})
    orders = pl.concat([dearer, arrivals.with_columns(customer=pl.format("n{}", "order"))], how="diagonal")
    parts = parts_of(regulars.changes(build(orders)))
    assert (parts["new"].change, parts["new"].customers) == (140, 140)
    returning = parts["returning"]
    assert (returning.size, returning.customers, returning.frequency) == pytest.approx((300, 0, 0), abs=1)


def test_a_part_month_is_no_fall(tmp_path):
    shop = build(steady(last="2025-04-09"))
    found = regulars.changes(shop, "2025-04")
    assert (found.before, found.now, found.growth, found.compared_days) == (1550, 450, 0, 9)
    assert parts_of(found)["unmatched days"].change == -1100
    assert "level with the same days of March" in str(found)
    opening = regulars.changes(shop)
    assert opening.period.first == date(2025, 3, 1) and opening.so_far.growth_per_day == 0
    assert next(iter(words_by_page(shop.report))) == "what-changed"


def test_a_gap_is_no_fall_in_its_month_nor_a_rise_in_the_next(tmp_path):
    build(steady(last="2025-03-10"), tmp_path / "shop")
    shop = build(steady("2025-03-25"), tmp_path / "shop")
    for month in ("2025-03", "2025-04"):
        found = regulars.changes(shop, month)
        assert found.growth_per_day == 0 and found.caveats["gap"]["first"] == "2025-03-11"
        assert all(abs(part.change) < 0.01 for name, part in parts_of(found).items() if "days" not in name)


def test_a_closure_counts_at_once_as_it_will_after_the_next_build(tmp_path):
    build(steady(last="2025-04-10"), tmp_path / "shop")
    shop = build(steady("2025-04-25", "2025-04-30"), tmp_path / "shop")

    def answers():
        asked = [ask(shop) for ask in (regulars.changes, regulars.worth, regulars.hours)]
        pages = words_by_page(shop.report)
        return [one.as_json() for one in asked], regulars.forecasts(shop).outlook, pages["what-changed"]

    assert "gap" in regulars.changes(shop).caveats and "lacks the orders" in shop.report.read_text(encoding="utf-8")
    regulars.imports(shop, closed="2025-04-11..2025-04-24")
    found, at_once = regulars.changes(shop), answers()
    assert "gap" not in found.caveats and found.compared_days == 30 and found.growth < -0.4
    assert "lacks the orders" not in shop.report.read_text(encoding="utf-8")
    build(None, tmp_path / "shop")
    assert answers() == at_once


def test_a_month_that_is_missing_is_not_compared_and_wins_nobody_back(tmp_path):
    build(steady(last="2025-02-28"), tmp_path / "shop")
    shop = build(steady("2025-06-01", "2025-07-31"), tmp_path / "shop")
    for month in ("2025-03", "2025-06"):
        found = regulars.changes(shop, month)
        assert found.growth is found.surprise is None and "too little" in str(found)
        parts_of(found)
    assert "won back" not in parts_of(regulars.changes(shop, "2025-07"))


def test_one_stores_gap_leaves_only_that_store_out():
    north, south = (daily("2025-01-01", "2025-04-30", start=n * 50).with_columns(amount=pl.lit(5.0)) for n in (0, 1))
    south = south.filter(~DAY.is_between(date(2025, 4, 5), date(2025, 4, 20))).with_columns(store=pl.lit("South"))
    found = regulars.changes(build(pl.concat([north.with_columns(store=pl.lit("North")), south])))
    assert found.compared_days == 30 and found.caveats["gap"]["place"] == "South"
    assert found.compared_now == 1500 + 14 * 50 and abs(found.growth_per_day) < 0.015
    parts_of(found)


def test_any_period_and_json(chain, cli):
    done = cli("changes", chain.folder.path, "--start", "2025-05-05", "--end", "2025-05-18", "--json")
    found = json.loads(done.out)
    for name, first in (("now", date(2025, 5, 5)), ("before", date(2025, 4, 21))):
        sold = CHAIN.orders.filter(DAY.is_between(first, first + timedelta(13)))["amount"].sum()
        assert found[name] == pytest.approx(sold)
    assert found["last_year"]["against"] == {"first": "2024-05-06", "last": "2024-05-19"}
    assert sum(part["change"] for part in found["parts"]) == pytest.approx(found["now"] - found["before"], abs=0.01)


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("--month 2025-13", "YYYY-MM"),
        ("--month 2026-01", "run from 2024-01-01 to 2025-06-09"),
        ("--month 2025-01 --start 2025-01-01", "either"),
        ("--end 2025-01-01", "--start"),
        ("--start 2025-02-01 --end 2025-01-01", "before"),
        ("--start 0025-02-01", "year"),
    ],
)
def test_a_bad_period_is_refused(chain, cli, flags, words):
    done = cli("changes", chain.folder.path, *flags.split())
    assert done.code == 2 and words in done.err


def test_without_amounts_orders_are_counted():
    found = regulars.changes(build(steady().drop("amount")), "2025-03")
    assert (found.before, found.now, found.money) == (280, 310, False) and "310 orders" in str(found)


def verdict(seed, rates):
    totals, known = daily_sales(seed, rates)
    trading, month = TradingDays(totals, known), month_of(known.last)
    pairing = Pairing.of(known, earlier(month), month)
    return judge(np.expm1(daily_change(pairing, trading)), 0.04, pairing, known, trading).verdict


def test_unusual_is_seldom_said_of_nothing_and_is_said_of_a_real_fall():
    def wandering(seed):
        return 50 * np.exp(np.random.default_rng(seed).normal(0, 0.012, 547).cumsum())

    assert sum(verdict(seed, wandering(seed)) == "unusual" for seed in range(60)) <= 6
    fall = np.r_[np.ones(517), np.full(30, 0.7)]
    assert sum(verdict(seed, wandering(seed) * fall) == "unusual" for seed in range(20)) >= 17


def test_a_peak_that_came_last_year_too_is_the_season():
    rates = np.full(731, 50.0)
    rates[335:366] = rates[700:] = 100
    assert verdict(0, rates) == "seasonal"
