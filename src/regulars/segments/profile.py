"""The paper's profile of each segment, from tallies that add up over shards."""

from collections.abc import Iterable
from functools import reduce
from operator import add
from typing import NamedTuple

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from regulars.history import Shard
from regulars.segments.model import Segments, purchases, units_bought
from regulars.segments.spectral import UNPLACED, by_cluster


class Tally(NamedTuple):
    """Sums over customers: three of segments × items, and a count."""

    orders: csr_array
    units: csr_array
    buyers: csr_array
    unplaced: int


def tally(model: Segments, shard: Shard) -> Tally:
    """What each segment's customers in this shard bought."""
    placed = model.grouping.model.labels(purchases(shard, model.grouping.settings))
    labels, count = model.grouping.completed(placed), len(model.segments)
    sums = [by_cluster(matrix, labels, count) for matrix in (shard.bought, units_bought(shard), shard.bought.sign())]
    return Tally(*sums, unplaced=int(np.sum(placed == UNPLACED)))  # type: ignore[misc]


def total(tallies: Iterable[Tally]) -> Tally:
    """The sum of shards' tallies."""
    return reduce(lambda so_far, more: Tally(*map(add, so_far, more)), tallies)


def segment_sizes(model: Segments, customers: pl.LazyFrame) -> pl.DataFrame:
    """A row per segment, largest first: its id and name, `customers`, `orders` and `revenue`."""
    sums = customers.group_by("segment").agg(
        customers=pl.len().cast(pl.Int64), orders=pl.col("orders").sum(), revenue=pl.col("spend").sum().round(2)
    )
    return model.key().join(sums.collect(), on="segment").sort("customers", "segment", descending=[True, False])


def profile_table(model: Segments, sums: Tally, sizes: pl.DataFrame, items: pl.DataFrame) -> pl.DataFrame:
    """A row per segment and product that it bought, most ordered first, with the columns of the paper's picture 4.

    `lift` is the share of the segment who bought the product, over that share of all customers.
    """
    cells = sums.orders.tocoo()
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
