"""The paper's profile of each segment, from tallies that add up over shards."""

from typing import NamedTuple

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from regulars.history import Shard
from regulars.segments.model import Segments, purchases, units_bought
from regulars.segments.spectral import UNPLACED, by_cluster

_UNIT = 10_000  # spend has four decimals, and whole numbers add up alike in any order


class Profile(NamedTuple):
    """What each segment bought."""

    sizes: pl.DataFrame
    """A row per segment, largest first: its id and name, `customers`, `orders` and `revenue`."""
    products: pl.DataFrame
    """A row per segment and product that it bought, most ordered first, with the columns of the paper's picture 4.
    `lift` is the share of the segment who bought the product, over that share of all customers."""
    unplaced: int
    """The customers who bought nothing that places them."""


class Tally(NamedTuple):
    """Sums over customers: three of segments × items, their number, orders and spend by segment, and a count."""

    orders: csr_array
    units: csr_array
    buyers: csr_array
    sizes: np.ndarray
    unplaced: int


UNKNOWN = Profile(pl.DataFrame(), pl.DataFrame(), 0)


def profile_segments(model: Segments, sums: Tally, items: pl.DataFrame) -> Profile:
    """What each segment's customers bought, from the sum of every shard's `tally_segments`."""
    people, count, spend = map(pl.Series, sums.sizes)
    sizes = model.key().with_columns(
        customers=people.cast(int), orders=count.cast(int), revenue=(spend / _UNIT).round(2)
    )
    sizes = sizes.filter(pl.col("customers") > 0).sort("customers", "segment", descending=[True, False])
    return Profile(sizes, _products(model, sums, sizes, items), sums.unplaced)


def tally_segments(model: Segments, shard: Shard) -> Tally:
    """Count one shard."""
    placed = model.grouping.model.labels(purchases(shard, model.grouping.settings))
    labels, count = model.grouping.completed(placed), len(model.segments)
    sums = [by_cluster(matrix, labels, count) for matrix in (shard.bought, units_bought(shard), shard.bought.sign())]
    weights = None, shard.customers["orders"], (shard.customers["spend"] * _UNIT).round()
    sizes = np.array([np.bincount(labels, values, count) for values in weights], float)
    return Tally(*sums, sizes=sizes, unplaced=int(np.sum(placed == UNPLACED)))  # type: ignore[misc]


def _products(model: Segments, sums: Tally, sizes: pl.DataFrame, items: pl.DataFrame) -> pl.DataFrame:
    cells = sums.orders.tocoo()
    for matrix in (sums.units, sums.buyers):
        matrix.sum_duplicates()  # which sorts it: otherwise each look-up goes through a whole row
    table = pl.DataFrame(
        {
            "segment": model.key()["segment"].gather(cells.row),
            "item": items["item"].gather(cells.col),
            "name": items["name"].gather(cells.col),
            "orders": cells.data.astype(np.int64),
            "units": sums.units[cells.row, cells.col].round(4),
            "buyers": sums.buyers[cells.row, cells.col],
            "usual_share": sums.buyers.sum(axis=0)[cells.col] / sizes["customers"].sum(),
        }
    ).join(sizes.select("segment", "customers"), on="segment")
    orders, units, share = (pl.col(name) / pl.col("customers") for name in ("orders", "units", "buyers"))
    return table.select(
        "segment",
        "item",
        "name",
        "orders",
        orders.alias("orders_per_customer"),
        "units",
        units_per_customer=units,
        share_of_customers=share,
        lift=share / pl.col("usual_share"),
    ).sort("segment", "orders", "item", descending=[False, True, False])
