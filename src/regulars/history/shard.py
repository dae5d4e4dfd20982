"""Clean order lines: the one column vocabulary, and the views of a shard that every analysis shares."""

from collections.abc import Mapping
from datetime import date, datetime, time, timedelta
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from regulars.core.record import once
from regulars.core.runs import run_starts

if TYPE_CHECKING:
    from scipy.sparse import csr_array

LINES: Mapping[str, Any] = {
    "key": pl.UInt64,  # the stable hash of `customer`; for a guest, `order`
    "customer": pl.String,  # null for a guest
    "order": pl.UInt64,  # unique in the shop; an order's lines share their key and time
    "time": pl.Datetime("us"),  # local
    "item": pl.Int32,  # a row of `Orders.items`; null when the line names no product
    "quantity": pl.Float64,  # negative for a return; 1 when the file has none
    "amount": pl.Float64,  # net line total; 0 when the file has no money
    "purchase": pl.Boolean,  # false for a return, a refund, or a logged action other than buying
}
OPTIONAL: Mapping[str, Any] = {
    "undated": pl.Boolean,  # a refund of unknown day, held at its order's time
    **dict.fromkeys(["cost", "profit", "discount", "shipping"], pl.Float64),  # money, for the whole line
    "rating": pl.Float64,
    **dict.fromkeys(["store", "channel", "country", "merchant", "brand", "action"], pl.String),
}
ORIGIN: Mapping[str, Any] = {"number": pl.String, "source": pl.String}
"""The order's id in its export, if it has one, and its source. A shard's file has these, and a `Shard` has not."""
SORTED_BY = ["key", "time", "order", "item", "amount", "quantity"]


def in_shard_order(lines: pl.DataFrame, *ties: str) -> pl.DataFrame:
    """Sort by `SORTED_BY` and then `ties`. Ranking the orders first takes half the time of one sort by every column."""
    of_order, of_line = SORTED_BY[:3], [*SORTED_BY[4:], *ties]
    new = run_starts(*(lines[name].to_numpy() for name in of_order))
    heads = lines[of_order].filter(new).with_row_index().sort(of_order)
    ranks = np.empty(len(heads), np.int64)
    ranks[heads["index"].to_numpy()] = run_starts(*(heads[name].to_numpy() for name in of_order)).cumsum()
    codes = (ranks[new.cumsum() - 1] << 32) + lines["item"].cast(pl.Int64).fill_null(-1).to_numpy()
    places = np.argsort(codes)
    first = run_starts(codes[places])
    tied = ~(first & np.roll(first, -1))
    alike = np.sort(places[tied])
    places[tied] = alike[lines[of_line][alike].select(pl.arg_sort_by(pl.Series(codes[alike]), *of_line)).to_series()]
    return lines[places]


def day_after(day: date) -> datetime:
    """The first moment that is not known at the end of this day."""
    return datetime.combine(day + timedelta(days=1), time())


class Shard:
    """Every line of some customers and guest orders, sorted by `SORTED_BY`."""

    def __init__(self, lines: pl.DataFrame, n_items: int, number: int = 0) -> None:
        self.lines, self.n_items, self.number = lines, n_items, number

    def where(self, condition: pl.Expr | np.ndarray) -> "Shard":
        """The lines that meet a condition, or that a mask keeps."""
        return Shard(self.lines.filter(condition), self.n_items, self.number)

    @once
    def customers(self) -> pl.DataFrame:
        """A row per identified customer with an order, in key order. Every scorer returns rows in this order."""
        lines, starts = self.lines, self._starts
        bought = np.flatnonzero((lines["purchase"] & lines["customer"].is_not_null()).to_numpy())
        orders = bought[run_starts(lines["order"].to_numpy()[bought])]
        edges = np.r_[np.flatnonzero(run_starts(lines["key"].to_numpy()[orders])), len(orders)]
        first, last = orders[edges[:-1]], orders[edges[1:] - 1]
        spend = np.add.reduceat(lines["amount"].to_numpy(), starts)[starts.searchsorted(first, "right") - 1]
        return lines["key", "customer"][first].with_columns(
            orders=np.diff(edges),
            spend=pl.Series(spend).round(4),
            first_order=lines["time"].gather(first).dt.date(),
            last_order=lines["time"].gather(last).dt.date(),
        )

    @once
    def _starts(self) -> np.ndarray:
        """The first line of each key."""
        return np.flatnonzero(run_starts(self.lines["key"].to_numpy()))

    @once
    def rows(self) -> np.ndarray:
        """For each line, its row of `customers`, or -1."""
        keys, mine = self.customers["key"].to_numpy(), self.lines["key"].to_numpy()[self._starts]
        rows = np.full(len(mine), -1, np.int32)
        rows[mine.searchsorted(keys)] = np.arange(len(keys))
        return np.repeat(rows, np.diff(self._starts, append=len(self.lines)))

    @once
    def baskets(self) -> pl.DataFrame:
        """A row per order and product bought in it, guests included: `row` (as in `rows`), `order`, `time`, `item`."""
        lines = self.lines.select("order", "time", "item", "purchase", row=pl.Series(self.rows))
        repeated = (pl.col("order") == pl.col("order").shift()) & (pl.col("item") == pl.col("item").shift())
        bought = lines.filter(pl.col("purchase") & pl.col("item").is_not_null())
        return bought.filter(~repeated.fill_null(False)).select("row", "order", "time", "item")

    @once
    def bought(self) -> "csr_array":
        """Customers × items: the number of the customer's orders that held the item."""
        from scipy.sparse import csr_array

        known = self.baskets.filter(pl.col("row") >= 0)
        cells = known["row"].to_numpy(), known["item"].to_numpy()
        return csr_array((np.ones(len(known), np.float32), cells), shape=(len(self.customers), self.n_items))
