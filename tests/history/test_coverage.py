"""The days that a shop covers, and its gaps."""

import json
import shlex
from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest
from shopkeeping import daily

import regulars
from regulars.app.messages import in_words
from regulars.history.coverage import MissingDays
from regulars.history.spans import find_spans

JANUARY, FEBRUARY, MARCH = (daily(f"2025-0{n}-01", f"2025-0{n}-{last}") for n, last in ((1, 31), (2, 28), (3, 31)))


def gaps(shop):
    return [(gap.store or gap.source, str(gap.first), str(gap.last), gap.exported) for gap in shop.imports().gaps]


def test_a_month_that_was_left_out_is_a_gap_until_it_is_added(shop):
    shop.add(JANUARY)
    built = shop.add(MARCH)
    assert gaps(shop) == [("orders", "2025-02-01", "2025-02-28", False)]
    assert shop.imports().gaps[0].expected == 280
    assert "from 2025-02-01 to 2025-02-28" in built.receipt.warnings[0]
    assert "No export covers them" in built.report.read_text(encoding="utf-8")
    assert (shop.add(FEBRUARY).receipt.warnings, gaps(shop)) == ([], [])


def test_a_silence_inside_an_export_is_a_gap_until_the_shop_is_said_to_have_closed(shop, cli):
    shop.add(JANUARY.filter(~pl.col("time").dt.day().is_in([6, 15, 16, 17, 18])))
    assert gaps(shop) == [("orders", "2025-01-15", "2025-01-18", True)]
    (command,) = (line for line in cli("imports", shop.path).out.splitlines() if "--closed" in line)
    assert cli(*shlex.split(command)[1:]).code == 0
    assert json.loads(cli("imports", shop.path, "--json").out)["gaps"] == []
    assert (
        shop.add(JANUARY.head(100), replace=True).receipt.warnings == shop.add(JANUARY.tail(130)).receipt.warnings[1:]
    )
    assert gaps(shop) == [("orders", "2025-01-11", "2025-01-14", False)]


@pytest.mark.parametrize(
    "flags",
    [
        ["--closed", "2025-02-03..2025-02-01"],
        ["--closed", "soon"],
        ["--closed", "2025-01-10..2025-01-20"],
        ["--closed", "2025-01-10.."],
        ["--source", "x"],
        ["--closed", "2025-02-01", "--source", "nowhere"],
    ],
)
def test_a_mistaken_closure_is_refused(shop, cli, flags):
    shop.add(JANUARY)
    assert (cli("imports", shop.path, *flags).code, shop.imports().closed) == (2, [])


def test_days_off_between_weekly_exports_are_no_gap(shop):
    for monday in (6, 13, 20):
        shop.add(daily(f"2025-01-{monday:02}", f"2025-01-{monday + 4}"))
    assert gaps(shop) == []


def test_the_day_of_import_is_not_over(shop, monkeypatch):
    class Day(date):
        @classmethod
        def today(cls):
            return date(2025, 1, 31)

    monkeypatch.setattr("regulars.pipeline.importing.date", Day)
    shop.add(JANUARY)
    assert (str(shop.imports().sources[0].last), gaps(shop)) == ("2025-01-30", [])
    monkeypatch.setattr("regulars.pipeline.importing.date", date)
    shop.add(FEBRUARY)
    assert gaps(shop) == [("orders", "2025-01-31", "2025-01-31", False)]
    shop.add(daily("2025-01-31", "2025-02-02"))
    assert gaps(shop) == []


def test_a_store_or_source_that_lags_is_a_gap_until_it_is_closed_for_good(shop):
    shop.add(*(JANUARY.with_columns(store=pl.lit(name)) for name in ("North", "South")))
    shop.add(JANUARY, source_name="web")
    shop.add(FEBRUARY.with_columns(store=pl.lit("North")))
    assert gaps(shop) == [(name, "2025-02-01", "2025-02-28", False) for name in ("South", "web")]
    assert shop.imports().serious_gaps(date(2025, 1, 20), date(2025, 1, 31)) == []
    shop.imports(closed="2025-02-01..", source_name="south")
    assert [gap[0] for gap in gaps(shop)] == ["web"]


@pytest.mark.parametrize(("start", "left"), [("2025-02-01", []), ("2025-02-11", ["2025-02-10"])])
def test_a_source_that_another_took_over_from_is_closed_by_the_command_that_is_named(shop, cli, start, left):
    shop.add(JANUARY, source_name="old till")
    built = shop.add(daily(start, "2025-03-31").rename({"time": "date", "customer": "client"}))
    remedy = f"--closed {start}.. --source 'old till'"
    refused, listed = cli("changes", shop.path), cli("imports", shop.path).out
    assert remedy in built.receipt.warnings[0] and remedy in listed and remedy in " ".join(refused.err.split())
    assert in_words(built.receipt.warnings[0]).endswith("mark it as closed for good, under “Your data”.")
    assert cli("imports", shop.path, *shlex.split(remedy)).code == cli("changes", shop.path).code == 0
    shop.add(daily("2025-04-01", "2025-04-30").rename({"time": "date", "customer": "client"}))
    assert [gap[2] for gap in gaps(shop)] == left


def test_a_closure_for_good_ends_when_sales_resume(shop):
    shop.add(JANUARY)
    shop.imports(closed="2025-02-01..")
    shop.add(MARCH, daily("2025-05-01", "2025-05-31"))
    assert gaps(shop) == [("orders", "2025-04-01", "2025-04-30", False)]


def test_a_chains_stores_have_the_same_gaps_in_monthly_exports_as_in_one(shop):
    months = pl.concat([JANUARY, FEBRUARY, MARCH]).with_columns(store=pl.format("S{}", pl.col("order") % 3))
    rush = daily("2025-01-20", "2025-01-24", each=30, start=50).with_columns(store=pl.lit("Pop-up"))
    orders = pl.concat([months.filter((pl.col("store") != "S0") | (pl.col("time").dt.month() != 2)), rush])
    for month in orders.sort("time").with_columns(month=pl.col("time").dt.month()).partition_by("month"):
        shop.add(month.drop("month"))
    assert gaps(shop) == [("S0", "2025-02-01", "2025-02-28", True)]
    shop.add(orders, replace=True)
    assert gaps(shop) == [("S0", "2025-02-01", "2025-02-28", True)]


@pytest.mark.parametrize(("missing", "serious"), [(1, False), (2, True)])
def test_small_stores_hold_a_campaign_up_only_together(shop, missing, serious):
    chain = daily("2025-01-01", "2025-02-28", each=30).with_columns(store=(pl.col("order") % 100).cast(pl.String))
    january = pl.col("time").dt.month() == 1
    shop.add(chain.filter(january))
    regulars.plan_campaign(shop.path, "thanks", assume_consent=True, start=date(2025, 2, 1), days=20, holdout=0.5)
    built = shop.add(chain.filter(~january, pl.col("order") % 100 >= missing))
    assert (len(gaps(shop)), bool(built.receipt.warnings)) == (missing, serious)
    if serious:
        with pytest.raises(regulars.InputError, match="lacks the orders of the store '0'"):
            regulars.measure_campaign(shop.path, name="thanks")
    else:
        assert regulars.measure_campaign(shop.path, name="thanks").result.over


def test_a_recent_gap_is_told_wherever_people_are_chosen(shop):
    shop.add(daily("2024-06-01", "2024-06-30"), daily("2024-10-01", "2025-01-31"))
    assert "lacks" not in str(regulars.plan_campaign(shop.path, "a", assume_consent=True, dry_run=True))
    built, words = shop.add(MARCH), "lacks the orders from 2025-02-01 to 2025-02-28"
    assert f"{words}, and has 1 more gap." in built.receipt.warnings[0]
    assert f"{words}. " in built.report.read_text(encoding="utf-8").split('id="your-data"')[0]
    assert f"{words}. " in regulars.plan_campaign(shop.path, "a", assume_consent=True, dry_run=True).notes[-1]


@pytest.mark.parametrize("rate", [0.1, 0.5, 2, 20])
def test_chance_alone_rarely_splits_a_year(rate):
    days, rng = [date(2024, 1, 1) + timedelta(n) for n in range(365)], np.random.default_rng(0)
    years = (pl.DataFrame({"day": days, "sales": rng.poisson(rate, 365), "amended": 0}) for _ in range(100))
    assert sum(len(find_spans(year.filter(pl.col("sales") > 0))) > 1 for year in years) <= 2


def test_a_lull_in_a_tiny_shop_and_a_market_days_store_are_no_gaps(shop):
    shop.add(
        JANUARY.gather_every(30).with_columns(store=pl.lit("Main")),
        JANUARY[100:103].with_columns(store=pl.lit("Stall")),
    )
    shop.add(FEBRUARY[110:].gather_every(30).with_columns(store=pl.lit("Main")))
    assert gaps(shop) == []


def test_a_stores_name_stays_text_in_the_command_that_closes_it():
    name, day = "Joe's $HOME", date(2025, 2, 1)
    gap = MissingDays(first=day, last=day, source="till", store=name, exported=True, expected=9, share=1, given_up=day)
    assert f"--source {shlex.quote(name)}”" in gap.if_given_up()
