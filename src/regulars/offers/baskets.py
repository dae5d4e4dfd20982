"""A shard's orders as arrays, and each customer's own purchases."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from regulars.core.record import once
from regulars.history import Shard

DAY = 1440  # times are whole minutes since 1970
NO_SEGMENT = -1
NOTHING = np.empty(0, np.int32)
UNRATED = np.empty(0, np.float32)
MOST_IN_A_WEEK = 5
LEAST_CAP = 20


def _minutes(times: pl.Series) -> np.ndarray:
    return (times.dt.epoch("s") // 60).cast(pl.Int32).to_numpy(writable=True)


class Query(NamedTuple):
    """A model's input: the cart, and the customer's purchases with their times, oldest first, as catalogue rows."""

    cart: np.ndarray
    items: np.ndarray
    minutes: np.ndarray
    segment: int = NO_SEGMENT
    new_only: bool = False
    ratings: np.ndarray = UNRATED
    """The rating given with each purchase, or NaN; empty where the shop has no ratings."""

    def with_purchases(self, items: list[int], minutes: list[int]) -> "Query":
        """A copy with these purchases added, in time order."""
        times = np.append(self.minutes, minutes).astype(np.int32)
        order = np.argsort(times, kind="stable")
        ratings = np.append(self.ratings, [np.nan] * len(items))[order] if len(self.ratings) else UNRATED
        bought = np.append(self.items, items).astype(np.int32)
        return self._replace(items=bought[order], minutes=times[order], ratings=ratings)


class PurchaseHistory(NamedTuple):
    """Every product of every order of some customers, in key order. Nothing else saved for offers names a customer."""

    keys: np.ndarray
    segments: np.ndarray
    starts: np.ndarray
    """Customer r's purchases are at `starts[r]` up to `starts[r + 1]`."""
    items: np.ndarray
    minutes: np.ndarray
    ratings: np.ndarray

    @classmethod
    def of(cls, shard: Shard, segments: np.ndarray) -> "PurchaseHistory":
        """The purchases of a shard's customers, given each one's segment number."""
        known = shard.baskets.filter(pl.col("row") >= 0)
        starts = np.searchsorted(known["row"].to_numpy(), np.arange(len(shard.customers) + 1)).astype(np.int64)
        ratings = UNRATED
        if "rating" in shard.lines:
            given = shard.lines.group_by("order", "item").agg(pl.col("rating").max().cast(pl.Float32))
            ratings = known.join(given, on=["order", "item"], how="left", maintain_order="left")["rating"].to_numpy()
        lines = known["item"].to_numpy(writable=True), _minutes(known["time"]), ratings
        return cls(shard.customers["key"].to_numpy(), segments.astype(np.int32), starts, *lines)

    def row(self, key: int) -> int | None:
        """The row of the customer with this `customer_key`, or None."""
        row = int(self.keys.searchsorted(np.uint64(key)))
        return row if row < len(self.keys) and self.keys.item(row) == key else None

    def query(self, row: int | None, canonical: np.ndarray | None, cart: np.ndarray, new_only: bool) -> Query:
        """The query for the customer in a row, or with None for a guest. The catalogue's `canonical` merges aliases."""
        if row is None:
            return Query(cart, NOTHING, NOTHING, NO_SEGMENT, new_only)
        span = slice(*self.starts[row : row + 2].tolist())
        items = self.items[span] if canonical is None else canonical.take(self.items[span])
        return Query(cart, items, self.minutes[span].copy(), self.segments.item(row), new_only, self.ratings[span])

    def merged(self, canonical: np.ndarray) -> "PurchaseHistory":
        """A copy with each alias replaced by its product, as in `Catalogue.canonical`."""
        return self._replace(items=canonical[self.items], minutes=self.minutes.copy())

    def only(self, keys: np.ndarray) -> "PurchaseHistory":
        """A copy with just the customers who have one of these sorted keys. Nobody else's purchases are read."""
        rows = self.keys.searchsorted(keys)
        rows = rows[rows < self.keys.searchsorted(keys, "right")]
        starts, theirs = _laid_together(self.starts[rows], self.starts[rows + 1] - self.starts[rows])
        lines = (values[theirs] if len(values) else values for values in (self.items, self.minutes, self.ratings))
        return PurchaseHistory(self.keys[rows], self.segments[rows], starts, *lines)

    def without(self, row: int) -> "PurchaseHistory":
        """A copy without the customer in this row."""
        start, stop = self.starts[row : row + 2]
        starts = np.concatenate([self.starts[:row], self.starts[row + 1 :] - (stop - start)])
        lines = (np.delete(values, slice(start, stop)) for values in (self.items, self.minutes, self.ratings))
        return PurchaseHistory(np.delete(self.keys, row), np.delete(self.segments, row), starts, *lines)


@dataclass(frozen=True)
class Queries:
    """Many of `Query`, as arrays that a kernel can go through."""

    history: PurchaseHistory
    """With aliases merged."""
    rows: np.ndarray
    """Each query's customer in `history`, or -1 for a guest."""
    carts: csr_array
    """Queries × products."""
    new_only: bool

    def __getitem__(self, rows: slice | np.ndarray) -> "Queries":
        return Queries(self.history, self.rows[rows], self.carts[rows], self.new_only)

    def __iter__(self) -> Iterator[Query]:
        carts = np.split(self.carts.indices.astype(np.int32), self.carts.indptr[1:-1])
        for row, cart in zip(self.rows.tolist(), carts, strict=False):
            yield self.history.query(row if row >= 0 else None, None, cart, self.new_only)

    def packed(self) -> tuple:
        """Fresh arrays for `candidates.query_at`. The first holds the segments."""
        history, carts = self.history, (self.carts.indptr.astype(np.int64), self.carts.indices.astype(np.int32))
        segments = np.append(history.segments, NO_SEGMENT)[self.rows].astype(np.int64)
        return segments, *carts, *self._spans(), history.items, history.minutes, self.new_only

    def bought(self) -> csr_array:
        """Queries × products, 1 where the customer had bought the product."""
        starts, stops = self._spans()
        ends, lines = _laid_together(starts, stops - starts)
        matrix = csr_array((np.ones(len(lines), np.float32), self.history.items[lines], ends), self.carts.shape)
        matrix.sum_duplicates()
        return matrix.sign()

    def _spans(self) -> tuple[np.ndarray, np.ndarray]:
        starts = self.history.starts
        return starts[self.rows] * (self.rows >= 0), starts[self.rows + 1]


def _laid_together(starts: np.ndarray, sizes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For some spans of an array: where each begins once they are laid end to end, and the places that they cover."""
    ends = np.r_[0, sizes.cumsum()]
    return ends, np.repeat(starts - ends[:-1], sizes) + np.arange(ends[-1])


@dataclass(frozen=True)
class Baskets:
    """A row per order, guests included, by customer and then time."""

    matrix: csr_array
    """Orders × products, 1 where the order held the product or an alias of it."""
    owners: np.ndarray
    """The row of each order's customer in the shard's `customers`, or -1."""
    minutes: np.ndarray
    n_customers: int

    @classmethod
    def of(cls, shard: Shard, canonical: np.ndarray) -> "Baskets":
        """The orders of a shard, with aliases merged as in `Catalogue.canonical`."""
        lines = shard.baskets
        firsts = np.flatnonzero(lines["order"].ne_missing(lines["order"].shift()).to_numpy())
        cells = np.ones(len(lines), np.float32), canonical[lines["item"].to_numpy()], np.r_[firsts, len(lines)]
        matrix = csr_array(cells, shape=(len(firsts), shard.n_items))
        matrix.sum_duplicates()
        matrix.data[:] = 1
        return cls(matrix, lines["row"].to_numpy()[firsts], _minutes(lines["time"][firsts]), len(shard.customers))

    def __len__(self) -> int:
        return len(self.owners)

    @once
    def sizes(self) -> np.ndarray:
        """The number of products in each order."""
        return np.diff(self.matrix.indptr)

    @once
    def weights(self) -> np.ndarray:
        """How much each order counts in what other people are offered, so that one account cannot flood it.

        An account counts for at most five orders a week, and in all for three times the orders of the customer at the
        95th percentile, or for twenty if that is more.
        """
        known = self.owners >= 0
        weights = np.ones(len(self), np.float32)
        if known.any():
            owners, weeks = self.owners[known], self.minutes[known] // (7 * DAY)
            runs = np.cumsum(np.r_[False, (np.diff(owners) != 0) | (np.diff(weeks) != 0)])
            weekly = np.minimum(1, MOST_IN_A_WEEK / np.bincount(runs)[runs])
            totals = np.bincount(owners, weekly)
            cap = max(LEAST_CAP, 3 * np.quantile(totals[totals > 0], 0.95, method="lower"))
            weights[known] = weekly * np.minimum(1, cap / totals[owners])
        return weights

    def per_group(self, groups: np.ndarray, n_groups: int, weights: np.ndarray) -> csr_array:
        """Groups × products: the summed weights of the orders that held it, given each order's group or -1."""
        orders = np.flatnonzero(groups >= 0)
        members = csr_array((weights[orders].astype(np.float32), (groups[orders], orders)), (n_groups, len(self)))
        sums = members @ self.matrix
        sums.sort_indices()
        return sums

    def shares(self, weights: np.ndarray) -> np.ndarray:
        """For each product, the weighted share of the orders that held it."""
        return weights @ self.matrix / max(weights.sum(), 1e-9)

    def segment_shares(self, weights: np.ndarray, segments: np.ndarray, n_segments: int) -> np.ndarray:
        """Segments × products: `shares` within each segment, given each customer's segment number or -1."""
        groups = np.append(segments, NO_SEGMENT)[self.owners]
        totals = np.bincount(groups + 1, weights, n_segments + 1)[1:, None]
        return (self.per_group(groups, n_segments, weights).toarray() / np.maximum(totals, 1e-9)).astype(np.float32)
