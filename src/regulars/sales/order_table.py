"""A shard's lines summed to orders, and its customers' first orders: the views that every question here starts from."""

from collections.abc import Callable, Collection, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple, TypeVar

import numpy as np
import polars as pl

from regulars.core.record import once
from regulars.core.runs import run_starts
from regulars.history import Orders

R = TypeVar("R")
NEVER = 10**7
"""Stands for the day of an order that there has not been: negative for a previous one."""
HOUR = 3_600 * 10**6
DAY = 24 * HOUR
_ALWAYS = ("key", "order", "time", "amount", "purchase")


class OrderTable:
    """Arrays with a row for each order or refund, by customer and then by time. Days count from 1970.

    Without `money`, each order is worth 1.
    """

    def __init__(self, lines: pl.DataFrame, *, money: bool) -> None:
        self.lines, self.money = lines, money
        order = lines["order"].to_numpy()
        self.start = np.flatnonzero(run_starts(order))
        """Each order's first line."""
        self.key, self.time = (lines[name].to_physical().to_numpy().take(self.start) for name in ("key", "time"))
        self.guest, self.day = self.key == order.take(self.start), self.time // DAY
        self.bought = np.ones(len(self.start), bool)
        if not (purchase := lines["purchase"]).all():
            others = np.searchsorted(self.start, (~purchase).arg_true().to_numpy(), "right") - 1
            self.bought = np.bincount(others, minlength=len(self.start)) < self.size

    @once
    def size(self) -> np.ndarray:
        """Each row's number of lines."""
        return np.diff(self.start, append=len(self.lines))

    @once
    def amounts(self) -> np.ndarray:
        """Each line's."""
        return self.lines["amount"].to_numpy()

    @once
    def items(self) -> np.ndarray:
        """Each line's product, or -1."""
        items = self.lines["item"]
        return (items.fill_null(-1) if items.has_nulls() else items).to_numpy()

    @once
    def net(self) -> np.ndarray:
        """What each row came to."""
        return np.add.reduceat(self.amounts, self.start) if self.money else self.bought.astype(float)

    def column(self, name: str, rows: np.ndarray) -> pl.Series:
        """What the first line of each of those rows has in a column."""
        return self.lines[name].gather(self.start[rows])

    def lines_of(self, rows: np.ndarray) -> np.ndarray:
        """The numbers of those rows' lines."""
        sizes = self.size[rows]
        return np.repeat(self.start[rows] - (np.cumsum(sizes) - sizes), sizes) + np.arange(sizes.sum())

    def previous_days(self, rows: np.ndarray) -> np.ndarray:
        """For each of those rows, the day of its customer's order before it."""
        before = rows - 1
        if not self.bought.all():
            orders = np.r_[-1, np.flatnonzero(self.bought)]
            before = orders[np.searchsorted(orders, rows) - 1]
        return np.where((before >= 0) & (self.key[before] == self.key[rows]), self.day[before], -NEVER)

    @once
    def firsts(self) -> np.ndarray:
        """The row of each customer's first order. Customers are numbered in this order, as in `Shard.customers`."""
        theirs = self.bought & ~self.guest
        if theirs.all():
            return np.flatnonzero(run_starts(self.key))
        return np.flatnonzero(theirs)[run_starts(self.key[theirs])]

    @once
    def later(self) -> "LaterRows":
        """The customers' other rows, from the day of their first order on."""
        reach = np.diff(self.firsts, append=len(self.key))
        owner = np.repeat(np.arange(len(reach)), reach - 1)
        rows = np.arange(len(owner)) + owner + (self.firsts[0] + 1 if len(reach) else 0)
        if not (theirs := self.key[rows] == self.key[self.firsts][owner]).all():  # guests lie between customers
            rows, owner = rows[theirs], owner[theirs]
        if len(reach) and not self.bought.all():  # where orders have no time of day, a refund may sort before its order
            others = np.flatnonzero(~self.bought[: self.firsts[-1]])
            buyer = np.searchsorted(self.firsts, others)
            early = (self.key[others] == self.key[self.firsts[buyer]]) & (self.day[others] == self.joined[buyer])
            rows, owner = np.r_[rows, others[early]], np.r_[owner, buyer[early]]
        return LaterRows(rows, owner, self.day[rows] - self.joined[owner])

    @once
    def joined(self) -> np.ndarray:
        """The day of each customer's first order."""
        return self.day[self.firsts]


class LaterRows(NamedTuple):
    """Some `rows`, with the number of each one's `owner`, and its `age`: the days since their first order."""

    rows: np.ndarray
    owner: np.ndarray
    age: np.ndarray

    def where(self, mask: np.ndarray) -> "LaterRows":
        """Those that a mask keeps."""
        kept = np.flatnonzero(mask)
        return LaterRows(self.rows[kept], self.owner[kept], self.age[kept])


def map_orders(
    orders: Orders, function: Callable[[OrderTable], R], columns: Collection[str], label: str
) -> Iterator[R]:
    """Yield the function's result for each shard, of whose further columns only those named are read."""
    task = partial(_apply, function, list(dict.fromkeys([*_ALWAYS, *columns])), "amount" in orders.roles)
    return orders.engine.map(task, orders.paths, label)


def _apply(function: Callable[[OrderTable], R], columns: list[str], money: bool, path: Path) -> R:
    return function(OrderTable(pl.read_parquet(path, columns=columns, glob=False), money=money))


def sample_share(orders: Orders) -> float:
    """All of a shop of moderate size, and otherwise the share that holds about a million lines."""
    if orders.n_lines <= 2_000_000 and orders.n_customers <= 100_000:
        return 1.0
    return orders.sample_share(1_000_000, 50_000, 5_000 if orders.n_customers > 1_000 else 0)


def sample_orders(orders: Orders) -> tuple[OrderTable, float]:
    """Everyone, or in a large shop a bounded sample of whole customers and guest orders; and its share."""
    share = sample_share(orders)
    return OrderTable(orders.sample(share).lines, money="amount" in orders.roles), share


def add_up(frames: Iterator[pl.DataFrame] | list[pl.DataFrame], *keys: str) -> pl.DataFrame:
    """Shards' sums as one table, sorted by its keys."""
    return pl.concat(frames).group_by(keys).sum().sort(keys, nulls_last=True)
