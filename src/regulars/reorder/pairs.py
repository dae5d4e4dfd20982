"""Each customer's purchases of each product, and what they say of that pair at the end of any day."""

from collections.abc import Iterator
from functools import cache
from typing import NamedTuple, Self

import numpy as np
import polars as pl

from regulars.core.days import YEAR
from regulars.core.runs import run_starts
from regulars.history import Shard

FEATURES = [
    *("faded", "faded_fast", "faded_slow", "count", "since_last", "since_first", "last_gap", "mean_gap", "overdue"),
    *("last_quantity", "share_of_visits", "visits_missed", "lifetime_share"),
    *("visits", "visits_fast", "since_visit", "reorder_share"),
    *("product_repeat", "product_trend", "product_season", "product_sales"),
]
FAST, USUAL, SLOW = 30, 120, 480
"""The days over which a count fades to 1/e."""


class Purchases(NamedTuple):
    """The days on which each customer bought each product, and on which they ordered at all. Days are day numbers."""

    row: np.ndarray
    item: np.ndarray
    starts: np.ndarray
    """Where each pair of `row` and `item` begins in the next three arrays, and then where the last one ends."""
    pair: np.ndarray
    day: np.ndarray
    quantity: np.ndarray
    visitor: np.ndarray
    visit_day: np.ndarray
    visit: np.ndarray
    """For each of `day`, its place in `visitor` and `visit_day`."""
    n_customers: int
    n_items: int

    @classmethod
    def of(cls, shard: Shard) -> Self:
        """Those of a shard's identified customers."""
        lines = shard.lines.select(
            "item", "quantity", "purchase", day=pl.col("time").dt.date().to_physical(), row=pl.Series(shard.rows)
        ).filter("purchase", pl.col("row") >= 0)
        row, day = lines["row"].to_numpy(), lines["day"].to_numpy()
        item = lines["item"].fill_null(-1).to_numpy()
        new_visit = run_starts(row, day)
        named = np.flatnonzero(item >= 0)
        code = row[named].astype(np.int64) * shard.n_items + item[named]
        order = named[np.argsort(code, kind="stable")]
        new_pair = run_starts(row[order], item[order])
        new_day = new_pair | run_starts(day[order])
        quantity = np.bincount(new_day.cumsum() - 1, lines["quantity"].to_numpy()[order])
        first, each = order[new_pair], order[new_day]
        return cls(
            row=row[first],
            item=item[first],
            starts=np.r_[np.flatnonzero(new_pair[new_day]), len(each)],
            pair=new_pair[new_day].cumsum() - 1,
            day=day[each],
            quantity=quantity,
            visitor=row[new_visit],
            visit_day=day[new_visit],
            visit=(new_visit.cumsum() - 1)[each],
            n_customers=len(shard.customers),
            n_items=shard.n_items,
        )

    def counts(self, today: int, fade: int | None = None) -> np.ndarray:
        """For each pair, the days on which it was bought up to today, each perhaps faded by its age."""
        return np.bincount(self.pair, _weights(today - self.day, fade), len(self.row))

    def visits(self, today: int, fade: int | None = None) -> np.ndarray:
        """The same for each customer's days with an order."""
        return np.bincount(self.visitor, _weights(today - self.visit_day, fade), self.n_customers)

    def bought_within(self, today: int, days: int) -> np.ndarray:
        """For each pair, whether it was bought in so many days after today."""
        return np.bincount(self.pair[(self.day > today) & (self.day <= today + days)], minlength=len(self.row)) > 0

    def last_visit(self, today: int) -> np.ndarray:
        """For each customer who had ordered by today, the place of their last visit until then."""
        return np.searchsorted(self.visitor, np.arange(self.n_customers)) + self.visits(today).astype(int) - 1


def _weights(age: np.ndarray, fade: int | None) -> np.ndarray:
    return age >= 0 if fade is None else _fading(fade).take(age + 1, mode="clip")


@cache
def _fading(days: int) -> np.ndarray:
    """By age plus one, so that what lies ahead counts for nothing."""
    return np.r_[0, np.exp(-np.arange(20 * days) / days)]


def product_features(purchases: Purchases, today: int, days: int) -> np.ndarray:
    """The last four `FEATURES` × products, for a forecast of so many days. Few sales are drawn toward the shop's."""
    item, count, size = purchases.item[purchases.pair], purchases.counts(today), purchases.n_items
    known = count > 0
    later_visits = (purchases.last_visit(today)[purchases.row] - purchases.visit[purchases.starts[:-1]])[known]
    repeats = np.bincount(purchases.item[known], count[known] - 1, size)
    chances = np.bincount(purchases.item[known], later_visits, size)
    repeat = (repeats + 2) / (chances + 2 * (chances.sum() + 1) / (repeats.sum() + 1))

    def sold(weights: np.ndarray) -> np.ndarray:
        return np.bincount(item, weights, size)

    def against(now: np.ndarray, before: np.ndarray) -> np.ndarray:
        return (now + 2) / (before * (now.sum() + 1) / (before.sum() + 1) + 2)

    age = today - purchases.day
    usual, season = sold(_weights(age, USUAL)), np.full(size, np.nan)
    if days <= YEAR and age.max(initial=0) >= YEAR + FAST:
        then = age - YEAR
        season = against(sold((then < 0) & (then >= -max(days, FAST))), sold(_weights(then, FAST)))
    return np.array([repeat, against(sold(_weights(age, FAST // 3)), usual), season, usual / (usual.sum() + 1)])


def pair_features(purchases: Purchases, today: int, chosen: np.ndarray, products: np.ndarray) -> np.ndarray:
    """`FEATURES` × the `chosen` pairs, each of which had been bought by today."""
    features = np.empty((len(FEATURES), len(chosen)), np.float32)
    for row, values in zip(features, _each_feature(purchases, today, chosen, products), strict=True):
        row[:] = values
    return features


def _each_feature(purchases: Purchases, today: int, chosen: np.ndarray, products: np.ndarray) -> Iterator[np.ndarray]:
    """One at a time, so that they are never all held in double precision."""
    counts, row, first = purchases.counts(today), purchases.row[chosen], purchases.starts[chosen]
    count, day = counts[chosen], purchases.day
    last = first + count.astype(int) - 1
    again = np.where(count > 1, 1, np.nan)
    since_last, mean_gap = today - day[last], again * (day[last] - day[first]) / np.maximum(count - 1, 1)
    units = np.bincount(purchases.pair, purchases.quantity * (day <= today), len(counts))[chosen]
    last_visit, visits = purchases.last_visit(today)[row], purchases.visits(today, USUAL)[row]
    faded = purchases.counts(today, USUAL)[chosen]
    bought, distinct = (np.bincount(purchases.row, one, purchases.n_customers)[row] for one in (counts, counts > 0))
    yield faded
    yield purchases.counts(today, FAST)[chosen]
    yield purchases.counts(today, SLOW)[chosen]
    yield count
    yield since_last
    yield today - day[first]
    yield again * (day[last] - day[np.maximum(last - 1, first)])
    yield mean_gap
    yield (since_last + 1) / mean_gap
    yield again * purchases.quantity[last] * count / np.maximum(units, 1e-9)
    yield faded / (visits + 0.5)
    yield last_visit - purchases.visit[last]
    yield count / (last_visit - purchases.visit[first] + 2)
    yield visits
    yield purchases.visits(today, FAST)[row]
    yield today - purchases.visit_day[last_visit]
    yield 1 - distinct / bought
    yield from products.astype(np.float32).take(purchases.item[chosen], axis=1)
