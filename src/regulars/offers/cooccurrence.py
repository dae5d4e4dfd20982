"""Products that are bought together, and whether more often than chance would have it."""

import math
from functools import cached_property

import numpy as np
import polars as pl
from scipy.sparse import csr_array, eye_array

from regulars.core.record import Record
from regulars.core.text import told_apart
from regulars.offers.baskets import Baskets
from regulars.offers.neighbours import top_product
from regulars.offers.neighbours.data import only, rows_of
from regulars.offers.neighbours.top import arrays_of
from regulars.stats.intervals import TAIL

LARGEST_ORDER = 1000
PARTNERS = 100
OFTEN = 3  # orders
SHOWN = 15


class Cooccurrence(Record):
    """Each product's most frequent companions."""

    counts: csr_array
    """Products × products: the orders that held both, where those are at least `OFTEN`."""
    orders: np.ndarray
    """For each product, the orders that held it."""
    company: np.ndarray
    """For each product, the other lines in those orders."""
    n_orders: int

    @classmethod
    def none(cls, n_items: int) -> "Cooccurrence":
        """No pairs at all, for a backtest, which asks for no reasons."""
        return cls(
            counts=csr_array((n_items, n_items)), orders=np.zeros(n_items), company=np.zeros(n_items), n_orders=0
        )

    @classmethod
    def fit(cls, baskets: Baskets) -> "Cooccurrence":
        """Count the orders that hold each pair."""
        matrix = baskets.matrix[baskets.sizes <= LARGEST_ORDER]
        n_orders, n_items = matrix.shape
        itself = eye_array(n_items, dtype=np.float32, format="csr")
        counts = top_product(matrix.T.tocsr(), matrix, PARTNERS, skip=itself).sparse(n_items)
        return cls(
            counts=only(counts, counts.data >= OFTEN),
            orders=np.bincount(matrix.indices, minlength=n_items),
            company=(np.diff(matrix.indptr) - 1.0) @ matrix,
            n_orders=n_orders,
        )

    @cached_property
    def packed(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each pair's lift, for the kernels: its count over that if orders of the same sizes were dealt at random."""
        starts, partners, counts = arrays_of(self.counts)
        chance = self.company[rows_of(self.counts)] * self.company[partners] / self.company.sum()
        return starts, partners, (counts / chance).astype(np.float32)

    def strongest(self, names: list[str], ids: list[str]) -> pl.DataFrame:
        """The pairs with the most orders above chance, each with the rarer product first. A product leads one pair."""
        first, second, both = rows_of(self.counts), self.counts.indices, self.counts.data.astype(np.int64)
        orders = self.orders
        chance = orders[first] * orders[second] / max(self.n_orders, 1)
        rarer = (orders[first] < orders[second]) | ((orders[first] == orders[second]) & (first < second))
        surprise = both * np.log(both / chance) - (both - chance)  # Chernoff's bound on a Poisson tail, as -log p
        pairs = max(math.comb(np.count_nonzero(orders >= OFTEN), 2), 1)  # each could have been the lucky one
        kept = np.flatnonzero(rarer & (both > chance) & (surprise > math.log(pairs / TAIL)) & (both >= 5))
        kept = kept[np.argsort((chance - both)[kept], kind="stable")]
        kept = kept[np.sort(np.unique(first[kept], return_index=True)[1])[:SHOWN]]
        shown = [*first[kept], *second[kept]]
        named = pl.Series(told_apart((names[n] for n in shown), (ids[n] for n in shown)), dtype=pl.String)
        return pl.DataFrame(
            {
                "product": named[: len(kept)],
                "partner": named[len(kept) :],
                "orders": both[kept],
                "share": both[kept] / orders[first[kept]],
                "lift": both[kept] / chance[kept],
            }
        ).sort("orders", descending=True, maintain_order=True)
