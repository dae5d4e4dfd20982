"""What one shard adds to the comparison of two periods."""

from collections.abc import Sequence
from typing import Literal, NamedTuple, Self, get_args

import numpy as np
import polars as pl

from regulars.core.runs import run_starts
from regulars.sales.days import KnownDays
from regulars.sales.order_table import NEVER, OrderTable, add_up
from regulars.sales.periods import Pairing, Side

CustomerKind = Literal["new", "returning", "won back", "guests", "refunds"]
GROUPS: tuple[CustomerKind, ...] = get_args(CustomerKind)
"""The last is for customers who only had money back in a period."""
NEW, RETURNING, WON_BACK, GUESTS, REFUNDS = range(5)
MOST_MOVERS = 5


class SideTally(NamedTuple):
    """One period in one shard. Only `total` has days that cannot be compared."""

    total: float
    rows: np.ndarray
    net: np.ndarray
    groups: np.ndarray
    items: np.ndarray

    @classmethod
    def of(cls, table: OrderTable, side: Side, known: KnownDays, n_items: int) -> Self:
        """Only the period's own lines are added up."""
        rows, kept = side.rows(table)
        kinds, sizes, lines = _kinds(table, rows, known), table.size[rows], table.lines_of(rows)
        amounts, items = table.amounts[lines], np.zeros(n_items + 1)
        net = np.add.reduceat(amounts, np.cumsum(sizes) - sizes) if table.money else table.net[rows]
        total = float(net.sum())
        if not kept.all():
            rows, kinds, net, amounts = rows[kept], kinds[kept], net[kept], amounts * np.repeat(kept, sizes)
        if "item" in table.lines and table.money:
            items += np.bincount(table.items[lines] + 1, amounts, n_items + 1)
        return cls(total, rows, net, _groups(table, rows, kinds, net), items)


class ChangeTally(NamedTuple):
    """Each array's first axis is the period: before, then now. Only `totals` has days that cannot be compared."""

    totals: np.ndarray
    groups: np.ndarray
    """For each of `GROUPS`: its customers, those of them with one order, its orders and its sales."""
    squares: np.ndarray
    """The variance that chance gives to the sales."""
    items: np.ndarray
    """Sales by product, after those of lines that name none."""
    places: dict[str, pl.DataFrame]
    """By `name` of store or channel, its sales `before` and `now`."""
    accounts: pl.DataFrame
    """The `key`, `before` and `now` of the customers who moved most, and a `line` of theirs in the shard."""

    @classmethod
    def of(cls, table: OrderTable, before: SideTally, now: SideTally) -> Self:
        """Those of one shard."""
        places = [name for name in ("store", "channel") if name in table.lines]
        return cls(
            totals=np.array([before.total, now.total]),
            groups=np.stack([before.groups, now.groups]),
            squares=np.array([np.square(side.net).sum() for side in (before, now)]),  # BLAS's threads would spin
            items=np.stack([before.items, now.items]),
            places={name: _places(table, name, before, now) for name in places},
            accounts=_accounts(table, before, now),
        )

    @classmethod
    def total(cls, shards: Sequence[Self]) -> Self:
        """The whole shop's."""
        return cls(
            totals=np.sum([shard.totals for shard in shards], 0),
            groups=np.sum([shard.groups for shard in shards], 0),
            squares=np.sum([shard.squares for shard in shards], 0),
            items=np.sum([shard.items for shard in shards], 0),
            places={name: add_up([shard.places[name] for shard in shards], "name") for name in shards[0].places},
            accounts=pl.concat(shard.accounts.with_columns(shard=n) for n, shard in enumerate(shards)),
        )


def columns_for(pairings: Sequence[Pairing], roles: frozenset[str]) -> list[str]:
    """The further columns that a tally reads."""
    wanted = [name for name in ("item", "store", "channel") if name in roles]
    return wanted + ["source"] * any(side.lacking for pairing in pairings for side in pairing)


def _kinds(table: OrderTable, rows: np.ndarray, known: KnownDays) -> np.ndarray:
    """The group of each row in a period: its customer's, by how long they had been away when they first ordered in it.

    Days that the history lacks do not count as time away.
    """
    guest, run = table.guest[rows], np.cumsum(run_starts(table.key[rows])) - 1
    orders = np.flatnonzero(table.bought[rows] & ~guest)
    orders = orders[run_starts(run[orders])]
    previous = table.previous_days(rows[orders])
    day, lost = table.day[rows[orders]], np.cumsum(known.missing(holidays=False))
    unseen = lost.take(day - known.origin, mode="clip") - lost.take(previous - known.origin, mode="clip")
    kinds = np.full(len(rows), REFUNDS)
    kinds[run[orders]] = np.select(
        [previous == -NEVER, day - previous - unseen > known.lapse_days], [NEW, WON_BACK], RETURNING
    )
    return np.where(guest, GUESTS, kinds[run])


def _groups(table: OrderTable, rows: np.ndarray, kinds: np.ndarray, net: np.ndarray) -> np.ndarray:
    bought = table.bought[rows]
    ordering, first = kinds[bought], run_starts(table.key[rows[bought]])
    counted = ordering[first], ordering[first & np.roll(first, -1)], ordering
    counts = [np.bincount(some, minlength=len(GROUPS)) for some in counted]
    return np.column_stack([*counts, np.bincount(kinds, net, len(GROUPS))]).astype(float)


def _places(table: OrderTable, name: str, before: SideTally, now: SideTally) -> pl.DataFrame:
    sales = {"before": np.r_[before.net, 0 * now.net], "now": np.r_[0 * before.net, now.net]}
    return pl.DataFrame({"name": table.column(name, np.r_[before.rows, now.rows]), **sales}).group_by("name").sum()


def _accounts(table: OrderTable, before: SideTally, now: SideTally) -> pl.DataFrame:
    """Of equal moves, the lowest keys lead at the bottom and the highest at the top, as they do across shards."""
    rows = np.r_[before.rows, now.rows]
    order = np.argsort(rows, kind="stable")
    order = order[~table.guest[rows[order]]]
    rows, net, later = rows[order], np.r_[before.net, now.net][order], order >= len(before.rows)
    starts = np.flatnonzero(run_starts(table.key[rows]))
    then, since = np.add.reduceat(net * ~later, starts), np.add.reduceat(net * later, starts)
    ends = np.arange(len(moves := (since - then).round(4)))
    if len(moves) > 2 * MOST_MOVERS:
        low, high = np.partition(moves, [MOST_MOVERS - 1, -MOST_MOVERS])[[MOST_MOVERS - 1, -MOST_MOVERS]]
        ends = np.flatnonzero((moves <= low) | (moves >= high))
        ends = ends[np.argsort(moves[ends], kind="stable")][np.r_[:MOST_MOVERS, -MOST_MOVERS:0]]
    own = rows[starts[ends]]
    return pl.DataFrame({"key": table.key[own], "before": then[ends], "now": since[ends], "line": table.start[own]})
