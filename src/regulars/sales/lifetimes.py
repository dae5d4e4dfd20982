"""Each customer's first day and later orders: all that their worth needs. A build keeps it, to spare the lines."""

from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
import polars as pl

from regulars.core.runs import run_starts
from regulars.sales.order_table import OrderTable

_LATER = ("age", "net", "bought")


class LaterOrders(NamedTuple):
    """Orders and refunds after the first day, by the number of their `owner`. `age` is the days since that day."""

    owner: np.ndarray
    age: np.ndarray
    net: np.ndarray
    bought: np.ndarray

    def where(self, mask: np.ndarray) -> "LaterOrders":
        """Those that a mask keeps."""
        kept = np.flatnonzero(mask)
        return LaterOrders(*(values.take(kept) for values in self))


class Lifetimes(NamedTuple):
    """Some customers, in key order."""

    joined: np.ndarray
    first_day: np.ndarray
    """The day of each one's first order, and their net spend on it."""
    later: LaterOrders
    labels: pl.DataFrame
    """Their `key`, and whichever their first order has of a main `item`, a `store`, a `channel` and a `discount`."""

    @classmethod
    def of(cls, table: OrderTable) -> Self:
        """Those of the table's customers."""
        firsts, (rows, owner, age) = table.firsts, table.later
        later = LaterOrders(owner, age, table.net[rows], table.bought[rows])
        same_day = later.where(age == 0)
        first_day = table.net[firsts] + np.bincount(same_day.owner, same_day.net, len(firsts))
        labels = [table.column(name, firsts) for name in ("key", "store", "channel") if name in table.lines]
        lines, whose = table.lines_of(firsts), np.repeat(np.arange(len(firsts)), table.size[firsts])
        if "discount" in table.lines:
            given = np.bincount(whose, table.lines["discount"].gather(lines).fill_null(0), len(firsts))
            labels.append(pl.Series("discount", given > 0))
        labels.append(_main_products(table.items.take(lines), table.amounts.take(lines), whose, len(firsts)))
        return cls(table.joined, first_day, later.where(age > 0), pl.DataFrame(labels))

    @classmethod
    def read(cls, labels: Collection[str], paths: Path | list[Path], share: float = 1) -> Self:
        """With only those labels, and only the `share` of the customers that `Orders.sample` takes."""
        rows = pl.scan_parquet(paths, glob=False)
        if share < 1:
            rows = rows.filter(pl.col("key") <= pl.lit(int(share * 2**64), pl.UInt64))
        table = rows.select("joined", "first_day", *_LATER, *labels).collect()
        owner = np.repeat(np.arange(len(table)), table["age"].list.len().to_numpy())
        later = LaterOrders(owner, *(table[name].explode(empty_as_null=False).to_numpy() for name in _LATER))
        return cls(table["joined"].to_numpy(), table["first_day"].to_numpy(), later, table.select(labels))

    def write(self, customers: pl.Series, folder: Path) -> None:
        """As one of a folder's files, which sort by key. The `customers` are there so that erasure finds their rows."""
        if len(self.joined):
            later = pl.DataFrame(self.later._asdict()).set_sorted("owner").group_by("owner").agg(*_LATER)
            everyone = pl.DataFrame({"owner": np.arange(len(self.joined), dtype=self.later.owner.dtype)})
            later = everyone.join(later, on="owner", how="left", maintain_order="left")
            table = self.labels.with_columns(customers, joined=self.joined, first_day=self.first_day)
            table = table.hstack(later.select(pl.col(_LATER).fill_null([])))
            table = table.cast({"joined": pl.Int32, "age": pl.List(pl.Int32)})
            table.write_parquet(folder / f"{table['key'][0]:016x}.parquet", compression="lz4")


def _main_products(items: np.ndarray, amounts: np.ndarray, order: np.ndarray, orders: int) -> pl.Series:
    """The product on each order's largest line; of equal lines the first by id, and -1 for none."""
    amounts, largest = np.where(items < 0, -np.inf, amounts), np.full(orders, -np.inf)
    np.maximum.at(largest, order, amounts)
    tied = np.flatnonzero(amounts == largest.take(order))
    return pl.Series("item", items.take(tied[run_starts(order.take(tied))]))
