"""The sales questions in a build: one light pass over the orders, and one sample."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from regulars.core.errors import UnsupportedError
from regulars.history import Orders
from regulars.history.coverage import Coverage
from regulars.history.records import IssuedForecast
from regulars.sales import products
from regulars.sales.change_tallies import ChangeTally, columns_for
from regulars.sales.changes import explain_changes, pairings_for, tally_changes
from regulars.sales.days import DailyTotals, KnownDays, TradingDays
from regulars.sales.findings import Forecasts, MonthSales, SalesBasis, SalesFindings
from regulars.sales.grouping import Grouping, groupings
from regulars.sales.hours import describe_hours, tally_hours
from regulars.sales.issued import basis_of, check, is_revised, known_customers, with_issued
from regulars.sales.lifetimes import Lifetimes
from regulars.sales.order_table import OrderTable, add_up, map_orders, sample_orders
from regulars.sales.outlook import SalesOutlook, forecast_shop
from regulars.sales.payback import Worth, find_worth, margin_from_costs
from regulars.sales.periods import Pairing, latest_period, length, month_of
from regulars.sales.places import KINDS, OF_ORDERS, PlaceComparer, Places, kinds_of_place, place_sales
from regulars.sales.settings import SalesSettings
from regulars.sales.worth import WorthStudy

MOST_MONTHS, MOST_GROUPS, FEWEST_IN_GROUP = 25, 30, 10
_READ = ("customer", "item", "quantity", "discount", *KINDS, *products.COLUMNS)


class ShardSales(NamedTuple):
    """What one shard adds to each question."""

    daily: DailyTotals
    changes: list[ChangeTally]
    places: dict[str, pl.DataFrame]
    known_customers: dict[int, np.ndarray]
    products: np.ndarray
    hours: np.ndarray


@dataclass(frozen=True)
class _Pass:
    known: KnownDays
    pairings: list[Pairing]
    horizons: set[int]
    codes: np.ndarray
    costs: pl.Series | None
    lifetimes: Path | None

    def __call__(self, table: OrderTable) -> ShardSales:
        known, codes = self.known, self.codes
        if self.lifetimes:
            Lifetimes.of(table).write(table.column("customer", table.firsts), self.lifetimes)
        return ShardSales(
            DailyTotals.of(table, known),
            tally_changes(self.pairings, known, len(codes), table),
            {name: place_sales(name, table) for name in KINDS if name in table.lines},
            known_customers(self.horizons, known, table),
            products.tally_products(known, codes, self.costs, table) if len(codes) else np.zeros(0),
            tally_hours(known, table),
        )


class SalesJob(NamedTuple):
    """What the sales questions are asked of."""

    orders: Orders
    settings: SalesSettings
    coverage: Coverage | None
    net: float
    """The receipt's."""
    customers: pl.LazyFrame
    """The build's customer table."""
    horizon: int | None
    """The days that its `predicted_spend` is for, if it has that column."""
    kept: Sequence[IssuedForecast] = ()
    replaced: bool = False
    """Whether the history has just been started afresh, so that forecasts of some other shop are to go."""
    lifetimes: Path | None = None
    """The folder in which to keep every customer's `Lifetimes`."""


def analyse_sales(job: SalesJob) -> tuple[SalesFindings, SalesBasis, list[IssuedForecast]]:
    """The findings, what later questions start from, and the forecasts to keep."""
    orders, money, costs = job.orders, "amount" in job.orders.roles, job.orders.items["cost"]
    sample, share = sample_orders(orders)
    known = KnownDays.of(job.coverage, orders.first_day, orders.as_of, sample, job.settings.lapse_days)
    pairings, study = [], None
    with suppress(UnsupportedError):
        pairings = pairings_for(known, latest_period(known))
    with suppress(UnsupportedError):
        study = WorthStudy(orders, known, Lifetimes.of(sample), share)

    codes, horizons = products.name_codes(orders.items), {length(one) for one in job.kept if one.of == "customers"}
    task = _Pass(known, pairings, horizons, codes, costs if costs.count() else None, job.lifetimes)
    columns = [name for name in _READ if name in sample.lines]
    columns += columns_for([*pairings, products.trend_pairing(known)], orders.roles)
    shards = list(map_orders(orders, task, columns, "Adding up sales"))

    daily = DailyTotals(*np.sum([shard.daily for shard in shards], 0).round(4))
    trading, changes = TradingDays(daily, known), [shard.changes for shard in shards]
    outlook = forecast_shop(daily, known)
    kept = [one for one in job.kept if not (job.replaced and is_revised(one, daily, known, money=money))]
    kept = with_issued(kept, _issue(job, outlook, daily, known))
    spent = {days: np.sum([shard.known_customers[days] for shard in shards], 0) for days in horizons}
    issued = [check(one, daily, known, spent, money=money) for one in kept if one.issued <= orders.as_of]
    sold = np.sum([shard.products for shard in shards], 0)
    margin = margin_from_costs(sample.lines, costs)
    worth = _worth(study, job, margin) if study else []
    findings = SalesFindings(
        changes=explain_changes(orders, known, trading, pairings, changes) if pairings else None,
        worth=worth,
        places=_places(job, study, shards),
        forecasts=Forecasts(as_of=known.last, money=money, past=_months(daily, known), outlook=outlook, issued=issued),
        products=products.describe_products(sold, orders.items, codes, known, sample) if len(codes) else None,
        hours=describe_hours(np.sum([shard.hours for shard in shards], 0), known, trading, money=money),
    )
    return findings, SalesBasis(known=known, daily=np.array(daily), share=share, margin=margin), kept


def _issue(job: SalesJob, outlook: SalesOutlook | None, daily: DailyTotals, known: KnownDays) -> list[IssuedForecast]:
    """This build's forecasts: the shop's months, and the total of its customers' own."""
    as_of = job.orders.as_of
    later = bool(job.coverage and job.coverage.last_day > as_of)
    shared: dict[str, Any] = {"money": "amount" in job.orders.roles, "replayed": later}
    found = [
        IssuedForecast(
            of="shop",
            issued=known.last,
            basis=basis_of(known.last, daily, known),
            **month.model_dump(exclude={"sold", "naive"}),
            **shared,
        )
        for month in (outlook.months if outlook else [])
    ]
    if job.horizon:
        value, buyers = job.customers.select(pl.col("predicted_spend", "p_order").cast(float).sum()).collect().row(0)
        days: dict[str, Any] = {"issued": as_of, "first": as_of + timedelta(1), "last": as_of + timedelta(job.horizon)}
        figures = {"value": round(value, 2), "buyers": round(buyers, 1), "basis": basis_of(as_of, daily, known)}
        found.append(IssuedForecast(of="customers", **days, **figures, **shared))
    return found


def _months(daily: DailyTotals, known: KnownDays) -> list[MonthSales]:
    missing, found = known.missing(holidays=False), []
    for month in (month_of(known.last, back) for back in range(1 - MOST_MONTHS, 1)):
        days = known.places(month)
        if month.last >= known.first:
            whole = month.last <= known.last and (1 - missing[days]).sum() >= 0.9 * length(month)
            found.append(MonthSales(**dict(month), sales=round(daily.net[days].sum(), 4), whole=whole))
    return found


def _worth(study: WorthStudy, job: SalesJob, margin: float | None) -> list[Worth]:
    """By each grouping of the orders' own that has several groups of some size, keeping only the largest groups."""

    def by(name: str | None) -> Worth:
        grouping = Grouping.named(name, job.orders)
        return find_worth(study, grouping, job.settings, margin, None, everyone=False, most=MOST_GROUPS)

    found = [by(name) for name in groupings(job.orders) if name not in OF_ORDERS]
    return [one for one in found if sum(group.newcomers >= FEWEST_IN_GROUP for group in one.groups) > 1] or [by(None)]


def _places(job: SalesJob, study: WorthStudy | None, shards: list[ShardSales]) -> Places:
    sales = {by: add_up([shard.places[by] for shard in shards], "name") for by in shards[0].places}
    comparer = PlaceComparer(job.orders, job.net, job.customers, study, everyone=False)
    return comparer.compare(kinds_of_place(job.orders), sales)
