"""The tables from which the blend's signals are computed, fitted on orders. None of them names a customer."""

from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.sparse import csr_array

from regulars.core.record import Record
from regulars.engine import mix
from regulars.offers.baskets import DAY, NOTHING, Baskets
from regulars.offers.blend import links
from regulars.offers.blend.layout import MOST_CANDIDATES, N_TRAITS, PARTNER, Link, Signal, Workspace
from regulars.offers.blend.links import scaled
from regulars.offers.blend.rush import hedged, trust_in_recent_sales
from regulars.offers.catalogue import Catalogue
from regulars.offers.neighbours.data import first_in_each_row, rows_of
from regulars.offers.neighbours.top import arrays_of

MOST_SELLERS = 1000
MOST_KEPT_LINES = 600_000  # of past orders
MOST_HOLDERS = 1000
LARGEST_ORDER = 1000
ORDER_HALF_LIFE = 60.0  # days
BUYER_HALF_LIFE = 60.0
SIZE_POWER = 0.6  # a pair in a large order says less
SHRINK = 1.0
ORDER_PENALTY = 1.0
BUYER_PENALTY = 8.0
RECENT = Signal.SOLD_THIS_MONTH, Signal.SOLD_THIS_WEEK, Signal.SOLD_IN_SMALL_ORDERS, Signal.NEW_BUYERS


class Signals(Record):
    """The tables that `candidates.generate_candidates` reads."""

    now: int
    traits: np.ndarray
    """Products × the first `N_TRAITS` signals."""
    rarity: np.ndarray
    """Each product's inverse frequency in orders, with a mean of 1."""
    roots: np.ndarray
    """The damped column norms by which `Link.PAIRED` was divided."""
    links: csr_array
    """A block of rows for each `Link`, with each row's strongest first."""
    orders: csr_array
    """Distinct recent orders × products, heaviest first; a value is the order's weight."""
    holders: csr_array
    """Products × the heaviest of `orders` that hold them."""
    sellers: np.ndarray
    """Recent best sellers: a row for the shop, then one for each segment."""
    segments: np.ndarray
    """Shares of recent orders, with rows as in `sellers`; empty if there are no segments."""
    categories: np.ndarray = NOTHING
    """Each product's `Catalogue.category`."""

    @classmethod
    def fit(
        cls, baskets: Baskets, catalogue: Catalogue, segments: np.ndarray, n_segments: int, *, hedge: bool = False
    ) -> "Signals":
        """Compute the tables from the orders, given each customer's segment number or -1.

        With `hedge`, the sales of a rush count for less. It is not for learning from, which would only undo that.
        """
        now = int(baskets.minutes.max())
        ages = ((now - baskets.minutes) / DAY).astype(np.float32)
        counts = baskets.per_group(baskets.owners, baskets.n_customers, np.ones(len(baskets)))
        traits = _traits(baskets, counts, ages)
        if hedge and (trust := trust_in_recent_sales(baskets, ages)) < 1:
            for signal in RECENT:
                traits[:, signal] = hedged(traits[:, signal], traits[:, Signal.SOLD], trust)
        sold = traits[:, Signal.SOLD] > 0
        rarity = np.log1p(1 / np.maximum(traits[:, Signal.SOLD], 1 / len(baskets))) * sold

        weights = baskets.weights * (_decay(ages, ORDER_HALF_LIFE) + 0.1)
        weights *= (baskets.sizes > 1) & (baskets.sizes <= LARGEST_ORDER)
        weights /= weights[weights > 0].mean() if weights.any() else 1
        paired = scaled(baskets.matrix, np.sqrt(weights / np.maximum(baskets.sizes - 1, 1) ** SIZE_POWER))[weights > 0]
        roots = np.sqrt(np.bincount(paired.indices, paired.data**2, len(sold)) + SHRINK)
        tables = {
            Link.PAIRED: links.cosines(paired, roots),
            Link.EASE: links.ridge(paired, ORDER_PENALTY),
            Link.PEERS: links.ridge(_buyers(baskets, ages), BUYER_PENALTY),
            Link.ADJACENT_IDS: links.id_neighbours(catalogue, sold),
        }
        orders = _distinct(baskets, weights)
        lately = baskets.weights * _decay(ages, 90)
        in_shop, by_segment = baskets.shares(lately)[None], baskets.segment_shares(lately, segments, n_segments)
        selling = np.vstack([traits[:, Signal.SOLD_THIS_MONTH], by_segment]) + 0.1 * traits[:, Signal.SOLD]
        return cls(
            now=now,
            traits=traits,
            rarity=(rarity / rarity[sold].mean()).astype(np.float32),
            roots=roots.astype(np.float32),
            links=_stacked([tables[link] for link in Link]),
            orders=orders,
            holders=first_in_each_row(orders.T.tocsr(), MOST_HOLDERS),
            sellers=np.argsort(-selling, axis=1, kind="stable")[:, : min(MOST_SELLERS, sold.sum())].astype(np.int32),
            segments=np.vstack([in_shop[: bool(n_segments)], by_segment]).astype(np.float32),
            categories=catalogue.category,
        )

    @cached_property
    def packed(self) -> tuple:
        """The tables as the kernels take them."""
        links, holders, orders = map(arrays_of, (self.links, self.holders, self.orders))
        orders = *orders[:2], self.orders.data[self.orders.indptr[:-1]]  # a weight for each order, not each line
        tables = self.traits, self.rarity, self.roots, links, holders, orders, self.sellers, self.segments
        return self.now, *tables, (self.categories, int(self.categories.max(initial=-1)) + 1)

    def workspace(self) -> Workspace:
        """Scratch arrays with room for the most candidates, and a last place that takes whatever does not fit."""
        room = min(len(self.traits), MOST_CANDIDATES) + 1
        return Workspace(
            items=np.zeros(room, np.int32),
            signals=np.zeros((PARTNER + 1, room), np.float32),
            scores=np.zeros(room, np.float32),
            slots=np.full(len(self.traits), -1, np.int32),
            votes=np.zeros(self.orders.shape[0], np.float32),
        )


def _decay(ages: np.ndarray, half_life: float) -> np.ndarray:
    return np.exp2(-np.minimum(ages / half_life, 40))


def _traits(baskets: Baskets, counts: csr_array, ages: np.ndarray) -> np.ndarray:
    matrix, weights = baskets.matrix, baskets.weights
    n_items = matrix.shape[1]
    traits = np.zeros((n_items, N_TRAITS), np.float32)
    for signal, factors in {
        Signal.SOLD: 1,
        Signal.SOLD_THIS_MONTH: _decay(ages, 21),
        Signal.SOLD_THIS_WEEK: _decay(ages, 5),
        Signal.SOLD_A_YEAR_AGO: (ages > 365 - 45) & (ages <= 365) & (ages.max() >= 365),
        Signal.SOLD_IN_SMALL_ORDERS: _decay(ages, 45) * (baskets.sizes > 1) / baskets.sizes,
    }.items():
        traits[:, signal] = baskets.shares((weights * factors).astype(np.float32))

    by_item = matrix.T.tocsr()  # each product's orders, still by customer and then time
    sold = np.flatnonzero(np.diff(by_item.indptr))
    line_ages, owners = ages[by_item.indices], baskets.owners[by_item.indices]
    traits[sold, Signal.DAYS_ON_SALE] = np.minimum(np.maximum.reduceat(line_ages, by_item.indptr[sold]), 180)
    traits[sold, Signal.DAYS_UNSOLD] = np.minimum.reduceat(line_ages, by_item.indptr[sold])
    items = rows_of(by_item)
    first = (owners >= 0) & np.r_[True, (np.diff(owners) != 0) | (np.diff(items) != 0)]
    buyers = np.bincount(counts.indices, minlength=n_items)
    fresh = np.bincount(items[first], _decay(line_ages[first], 21), n_items)
    traits[:, Signal.BUYERS] = buyers / max(baskets.n_customers, 1)
    traits[:, Signal.NEW_BUYERS] = fresh / max(fresh.sum(), 1e-9)
    again = np.bincount(counts.indices, np.log2(np.minimum(counts.data, 16)), n_items)
    traits[:, Signal.REPEAT_RATE] = (again + 3 * again.sum() / max(buyers.sum(), 1)) / (buyers + 3)
    return traits


def _buyers(baskets: Baskets, ages: np.ndarray) -> csr_array:
    """Customers × products, with recent and repeated purchases counting somewhat more, and wide buyers less."""
    matrix = baskets.per_group(baskets.owners, baskets.n_customers, _decay(ages, BUYER_HALF_LIFE) + 0.15)
    matrix.data = np.minimum(matrix.data, 4) ** 0.35
    widths = np.diff(matrix.indptr)
    return scaled(matrix, (widths + 10.0) ** -0.25)[widths > 1]


def _distinct(baskets: Baskets, weights: np.ndarray) -> csr_array:
    """Orders with the same products are one row, with their weights summed. Rows keep no trace of who or when."""
    matrix = baskets.matrix
    prints = np.add.reduceat(mix(matrix.indices.astype(np.uint64)), matrix.indptr[:-1])
    _, rows, groups = np.unique(prints, return_index=True, return_inverse=True)
    totals = np.bincount(groups, weights)
    heaviest = np.argsort(-totals, kind="stable")[: np.count_nonzero(totals)]
    heaviest = heaviest[np.cumsum(baskets.sizes[rows[heaviest]]) <= MOST_KEPT_LINES]
    return scaled(matrix[rows[heaviest]], totals[heaviest] / baskets.sizes[rows[heaviest]])


def _stacked(tables: list[csr_array]) -> csr_array:
    stacked = sparse.vstack(tables, format="csr", dtype=np.float32)
    stacked.indices, stacked.indptr = stacked.indices.astype(np.int32), stacked.indptr.astype(np.int32)
    return stacked
