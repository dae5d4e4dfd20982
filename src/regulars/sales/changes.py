"""What changed: a period's sales against another's, split exactly into its causes."""

from collections.abc import Sequence
from datetime import date
from functools import partial
from itertools import permutations
from pathlib import Path
from typing import Literal

import numpy as np
import polars as pl

from regulars.analysis import Caveats
from regulars.core.days import YEAR
from regulars.core.record import Record
from regulars.history import Orders
from regulars.history.records import Period
from regulars.sales.change_tallies import (
    GROUPS,
    MOST_MOVERS,
    REFUNDS,
    ChangeTally,
    CustomerKind,
    SideTally,
    columns_for,
)
from regulars.sales.days import KnownDays, TradingDays, at
from regulars.sales.order_table import OrderTable, map_orders
from regulars.sales.periods import Pairing, Side, earlier, month_of
from regulars.sales.surprise import Surprise, daily_change, judge

LEAST_COMPARED = 0.1
"""With less of the earlier period's sales left to compare, a percentage would say nothing of the shop."""


class GroupSales(Record):
    """What one kind of customer bought in a period. Each guest order counts as a customer."""

    customers: int
    orders: int
    sales: float


class ChangePart(Record):
    """One cause of the change. For a kind of customer, `customers`, `frequency` and `size` add up to its `change`."""

    part: Literal["unmatched days", "trading days"] | CustomerKind
    change: float
    before: GroupSales | None = None
    now: GroupSales | None = None
    customers: float | None = None
    frequency: float | None = None
    size: float | None = None


class Mover(Record):
    """A product, store, channel or account, on the days that can be compared."""

    name: str | None
    """None for an account in a build's findings, which name nobody."""
    before: float
    now: float
    change: float


class SalesChange(Record):
    """A period against an earlier one. Without money, orders are counted."""

    period: Period
    against: Period
    before: float
    now: float
    """All net sales that the history has in each, as in the receipt."""
    parts: list[ChangePart]
    """They add up to `now` less `before`."""
    compared_days: int
    """Those of `period` that the history knows in both."""
    compared_before: float
    compared_now: float
    orders: tuple[int, int]
    """On those days: before, and now."""
    growth: float | None
    """On those days, as a share. None if there is too little to compare with."""
    growth_per_day: float | None
    """The same, had both periods had the same trading days."""
    products: list[Mover]
    stores: list[Mover]
    channels: list[Mover]
    accounts: list[Mover]
    """Each list has those that rose most and those that fell most, the largest move first."""
    caveats: Caveats
    """`part period`, `history starts`, `gap`, `not known new` and `new source`."""


class MonthSoFar(Record):
    """The days of the latest month, against the same days of the month before."""

    period: Period
    now: float
    growth_per_day: float | None
    orders: int | None = None


class SalesChanges(SalesChange):
    """A period against the one before, and against a year before."""

    money: bool
    lapse_days: int
    surprise: Surprise | None
    last_year: SalesChange | None
    so_far: MonthSoFar | None = None


def pairings_for(known: KnownDays, period: Period) -> list[Pairing]:
    """With the period before and, if the history has some of it, the same period a year before."""
    recent, yearly = (Pairing.of(known, earlier(period, year=year), period) for year in (False, True))
    apart = yearly.before.period.last < period.first and yearly.before.period != recent.before.period
    return [recent, yearly] if apart and yearly.share > 0 and yearly.share >= recent.share / 2 else [recent]


def tally_changes(pairings: Sequence[Pairing], known: KnownDays, n_items: int, table: OrderTable) -> list[ChangeTally]:
    """One shard's tally for each pairing."""
    whole: dict[Period, SideTally] = {}  # the later period is in every pairing

    def tally(side: Side) -> SideTally:
        if side.lacking or not side.matched.all():
            return SideTally.of(table, side, known, n_items)
        if side.period not in whole:
            whole[side.period] = SideTally.of(table, side, known, n_items)
        return whole[side.period]

    return [ChangeTally.of(table, tally(before), tally(now)) for before, now in pairings]


def find_changes(orders: Orders, known: KnownDays, trading: TradingDays, period: Period) -> SalesChanges:
    """Read the orders and explain a period."""
    pairings = pairings_for(known, period)
    task, columns = partial(tally_changes, pairings, known, len(orders.items)), columns_for(pairings, orders.roles)
    shards = list(map_orders(orders, task, columns, "Comparing"))
    return explain_changes(orders, known, trading, pairings, shards, naming=True)


def explain_changes(
    orders: Orders,
    known: KnownDays,
    trading: TradingDays,
    pairings: Sequence[Pairing],
    shards: Sequence[list[ChangeTally]],
    *,
    naming: bool = False,
) -> SalesChanges:
    """From every shard's tallies to the answer. Without `naming`, the accounts have no names."""
    tallies = [ChangeTally.total(own) for own in zip(*shards, strict=True)]
    recent, *yearly = (
        _explain(pairing, tally, known, trading, orders, naming)
        for pairing, tally in zip(pairings, tallies, strict=True)
    )
    surprise = None
    if recent.growth_per_day is not None:
        sales = max(recent.compared_before, recent.compared_now, 1e-9) * (recent.compared_before + recent.compared_now)
        chance = float(np.sqrt(2 * tallies[0].squares.sum() / max(sales, 1e-9)))
        surprise = judge(recent.growth_per_day, chance, pairings[0], known, trading)
    return SalesChanges(
        **dict(recent),
        money="amount" in orders.roles,
        lapse_days=known.lapse_days,
        surprise=surprise,
        last_year=next(iter(yearly), None),
        so_far=_so_far(known, trading) if earlier(month_of(known.last)) == recent.period else None,
    )


def _explain(
    pairing: Pairing, tally: ChangeTally, known: KnownDays, trading: TradingDays, orders: Orders, naming: bool
) -> SalesChange:
    (before, now), (then, since) = tally.totals.round(4), tally.groups[:, :, -1].sum(1).round(4)
    days = [at(trading.weights(np.arange(trading.span)) * ~trading.shut, s.places[s.matched]).sum() for s in pairing]
    stretch = days[1] / days[0] if all(days) else 1.0
    parts = [ChangePart(part="trading days", change=round(then * (stretch - 1), 4))]
    if not all(side.matched.all() and not side.lacking for side in pairing):
        parts.insert(0, ChangePart(part="unmatched days", change=round(now - since - (before - then), 4)))
    parts += [
        _part(n, tally.groups[0, n], tally.groups[1, n], stretch)
        for n in range(len(GROUPS))
        if tally.groups[:, n].any()
    ]
    comparable = then > 0 and (then >= LEAST_COMPARED * before or not pairing.now.lacking)
    products = pl.DataFrame({"name": orders.items["name"], "before": tally.items[0, 1:], "now": tally.items[1, 1:]})
    places = {name: _movers(sums.fill_null("(none)")) for name, sums in tally.places.items() if len(sums) > 1}
    return SalesChange(
        period=pairing.now.period,
        against=pairing.before.period,
        before=before,
        now=now,
        parts=parts,
        compared_days=int(pairing.now.matched.sum()),
        compared_before=then,
        compared_now=since,
        orders=tuple(tally.groups[:, :, 2].sum(1)),
        growth=round(since / then - 1, 6) if comparable else None,
        growth_per_day=round(since / then / stretch - 1, 6) if comparable else None,
        products=_movers(products.group_by("name").sum()),
        stores=places.get("store", []),
        channels=places.get("channel", []),
        accounts=_accounts(tally.accounts, orders.paths if naming else None),
        caveats=_caveats(pairing, known, customers=any(part.part == "new" for part in parts)),
    )


def _part(group: int, before: np.ndarray, now: np.ndarray, stretch: float) -> ChangePart:
    """A group's change once the earlier period is stretched to the later one's trading days.

    More days bring more customers only as far as customers order once; the rest order more often.
    """
    (people, once, orders, sales), change = before, now[3] - before[3] * stretch
    split = np.array([change, 0, 0])
    if orders and now[2]:
        people *= stretch ** (once / people if GROUPS[group] == "returning" else 1)
        old = np.array([people, orders * stretch / people, sales / orders])
        split = _shapley(old, np.array([now[0], now[2] / now[0], now[3] / now[2]]))
    sold = [GroupSales(customers=row[0], orders=row[2], sales=round(row[3], 4)) for row in (before, now)]
    causes = {} if group == REFUNDS else dict(zip(("customers", "frequency", "size"), split.round(4), strict=True))
    return ChangePart(part=GROUPS[group], change=round(change, 4), before=sold[0], now=sold[1], **causes)


def _shapley(old: np.ndarray, new: np.ndarray) -> np.ndarray:
    """Each factor's share in the change of their product, averaged over every order in which they could change."""
    shares, turns = np.zeros(len(old)), list(permutations(range(len(old))))
    for turn in turns:
        factors = old.copy()
        for n in turn:
            was, factors[n] = factors.prod(), new[n]
            shares[n] += factors.prod() - was
    return shares / len(turns)


def _movers(sums: pl.DataFrame) -> list[Mover]:
    change = (pl.col("now") - pl.col("before")).round(4)
    ranked = sums.with_columns(pl.col("before", "now").round(4), change=change).sort("change", "name")
    ends = [*ranked.head(MOST_MOVERS).to_dicts(), *ranked.tail(MOST_MOVERS).to_dicts()]
    movers = {row["name"]: Mover(**row) for row in ends if row["change"]}
    return sorted(movers.values(), key=lambda one: -abs(one.change))


def _accounts(sums: pl.DataFrame, shards: list[Path] | None) -> list[Mover]:
    """The customers who moved most. Their ids are looked up only if the `shards` are given."""
    sums = sums.with_columns(name=pl.col("key").cast(pl.String).str.zfill(20))
    movers = _movers(sums.select("name", "before", "now"))
    where = {name: (shard, line) for name, shard, line in sums.select("name", "shard", "line").iter_rows()}
    places = [where[one.name] for one in movers]
    names = [None] * len(movers)
    if shards and movers:
        ids = (pl.scan_parquet(shards[n], glob=False).select("customer").slice(line, 1) for n, line in places)
        names = pl.concat(ids).collect().to_series().to_list()
    return [one.model_copy(update={"name": name}) for one, name in zip(movers, names, strict=True)]


def _caveats(pairing: Pairing, known: KnownDays, *, customers: bool) -> Caveats:
    before, now, caveats = pairing.before.period, pairing.now.period, Caveats()
    if now.last > known.last:
        caveats["part period"] = {"last": known.last.isoformat()}
    if before.first < known.first:
        caveats["history starts"] = {"first": known.first.isoformat()}
    so_far = min(before.last, before.first + (known.last - now.first)) if now.last > known.last else before.last
    if gaps := known.touching(Period(first=before.first, last=so_far), now):
        gap = max(gaps, key=lambda gap: gap.expected)
        place = None if known.is_whole(gap) else gap.store or gap.source
        caveats["gap"] = {"first": str(gap.first), "last": str(gap.last), "place": place, "others": len(gaps) - 1}
        caveats["gap"]["share"] = max(gap.share for gap in gaps)
    sure = known.surely_new()
    early = known.place(before.first) < min(2 * known.lapse_days, YEAR)
    if customers and (early or not all(sure[side.places[side.matched]].all() for side in pairing)):
        caveats["not known new"] = {}
    start = max(before.first, min(known.sources.values(), default=date.min))
    if begun := [name for name, first in known.sources.items() if (first - start).days > 6 and first <= now.last]:
        caveats["new source"] = {"source": begun[0], "first": known.sources[begun[0]].isoformat()}
    return caveats


def _so_far(known: KnownDays, trading: TradingDays) -> MonthSoFar | None:
    month = month_of(known.last)
    if known.last.day < 7:
        return None
    change = daily_change(Pairing.of(known, earlier(month), month), trading)
    days = known.places(month)
    return MonthSoFar(
        period=Period(first=month.first, last=known.last),
        now=round(trading.net[days].sum(), 4),
        orders=round(trading.orders[days].sum()),
        growth_per_day=None if change is None else round(float(np.expm1(change)), 6),
    )
