"""A shard's lines summed to orders, and its customers' first orders: the views that every question here starts from."""

from collections.abc import Callable, Collection, Iterator
from functools import partial
from pathlib import Path
from typing import TypeVar

import numpy as np
import polars as pl

from regulars.core.record import once
from regulars.history import Orders

R = TypeVar("R")
NEVER = 10**7
"""Stands for the day of an order that there has not been: negative for a previous one."""
HOUR = 3_600 * 10**6
DAY = 24 * HOUR
_ALWAYS = ("key", "order", "time", "amount", "purchase")


def opens(values: np.ndarray) -> np.ndarray:
    """Whether each value differs from the one before."""
    differs = np.ones(len(values), bool)
    np.not_equal(values[1:], values[:-1], out=differs[1:])
    return differs


class OrderTable:
    """Arrays with a row for each order or refund, by customer and then by time. Days count from 1970.

    Without `money`, each order is worth 1.
    """

    def __init__(self, lines: pl.DataFrame, *, money: bool) -> None:
        self.lines, self.money = lines, money
        order, purchase = lines["order"].to_numpy(), lines["purchase"]
        self.start = np.flatnonzero(opens(order))
        """Each order's first line."""
        self.size = np.diff(self.start, append=len(order))
        self.key = lines["key"].to_numpy()[self.start]
        self.guest = self.key == order[self.start]
        self.time = lines["time"].to_physical().to_numpy()[self.start]
        self.day = self.time // DAY
        self.bought = np.ones(len(self.start), bool)
        if not purchase.all():
            others = np.searchsorted(self.start, (~purchase).arg_true().to_numpy(), "right") - 1
            self.bought = np.bincount(others, minlength=len(self.start)) < self.size
        self.net = np.add.reduceat(lines["amount"].to_numpy(), self.start) if money else self.bought.astype(float)

    def column(self, name: str, rows: np.ndarray) -> pl.Series:
        """What the first line of each of those rows has in a column."""
        return self.lines[name].gather(self.start[rows])

    def lines_of(self, rows: np.ndarray) -> np.ndarray:
        """The numbers of those rows' lines."""
        sizes = self.size[rows]
        return np.repeat(self.start[rows] - (np.cumsum(sizes) - sizes), sizes) + np.arange(sizes.sum())

    @once
    def purchases(self) -> np.ndarray:
        """The rows that are orders of identified customers."""
        return np.flatnonzero(self.bought & ~self.guest)

    @once
    def is_first(self) -> np.ndarray:
        """For each of `purchases`, whether it is its customer's first."""
        return opens(self.key[self.purchases])

    @once
    def firsts(self) -> np.ndarray:
        """The row of each customer's first order. Customers are numbered in this order, as in `Shard.customers`."""
        return self.purchases[self.is_first]

    @once
    def previous(self) -> np.ndarray:
        """For each of `purchases`, the day of its customer's order before."""
        return np.where(self.is_first, -NEVER, np.roll(self.day[self.purchases], 1))

    @once
    def owner(self) -> np.ndarray:
        """Each row's customer, or -1 for a guest and for anyone who never bought."""
        run = np.cumsum(opens(self.key)) - 1
        customers = np.full(len(run), -1)
        customers[run[self.firsts]] = np.arange(len(self.firsts))
        return customers[run]

    @once
    def joined(self) -> np.ndarray:
        """The day of each customer's first order."""
        return self.day[self.firsts]

    @once
    def age(self) -> np.ndarray:
        """For each row, the days since its customer's first order. It is negative where there is no `owner`."""
        return self.day - np.append(self.joined, NEVER)[self.owner]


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
