"""A shop's clean orders: shards on disk, a catalogue, and a few totals."""

import math
import shutil
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from datetime import date
from functools import partial
from pathlib import Path
from typing import TypeVar

import polars as pl

from regulars.engine import Engine
from regulars.history.shard import ORIGIN, Shard

R = TypeVar("R")

ITEMS = pl.Schema(
    {
        "item": pl.String,  # the shop's own id; rows are sorted by it
        "name": pl.String,  # never null: the id stands in
        "category": pl.String,
        "price": pl.Float64,  # per unit: the catalogue's, or else the usual one paid
        "cost": pl.Float64,  # per unit
        "image": pl.String,  # a picture's address, from the catalogue
        "orders": pl.Int64,  # 0 for a product that is only in the catalogue
        "units": pl.Float64,
        "revenue": pl.Float64,
    }
)


@dataclass(frozen=True)
class Orders:
    """What every analysis starts from. It holds nothing later than `as_of`."""

    engine: Engine
    paths: list[Path]
    """Parquet files of `Shard` lines, split by `shard_of` their key."""
    items: pl.DataFrame
    """The products, as in `ITEMS`. A line's `item` is a row number here."""
    roles: frozenset[str]
    """What the input really gave: `amount` means any money, and `item` any products."""
    first_day: date
    as_of: date
    n_lines: int
    n_orders: int
    n_customers: int
    people: pl.LazyFrame | None = None
    """A row per `customer`, with whichever of `email`, `phone`, `consent` (Boolean) and other attributes are known."""

    def map(self, function: Callable[[Shard], R], label: str) -> Iterator[R]:
        """Yield the function's result for each shard, in key order.

        The function may run on another machine: it takes all it needs as arguments, and never this object.
        """
        return self.engine.map(partial(_apply, function, len(self.items)), list(enumerate(self.paths)), label)

    def sample_share(self, most_lines: int, most_customers: int | None = None, fewest_customers: int = 0) -> float:
        """The share to give `sample`, at most 1, for a sample of about a bounded size.

        Args:
            most_lines: The lines that it may hold.
            most_customers: The customers that it may hold. This bound comes before the other two.
            fewest_customers: So many are sampled even if they have more than `most_lines`.
        """
        customers = max(self.n_customers, 1)
        share = max(most_lines / max(self.n_lines, 1), fewest_customers / customers)
        return min(share, (most_customers or customers) / customers, 1)

    def moved_to(self, folder: Path) -> "Orders":
        """The same orders, with their shards moved into a new folder."""
        folder.mkdir()
        paths = [Path(shutil.move(path, folder / shard_name(n))) for n, path in enumerate(self.paths)]
        return replace(self, paths=paths)

    def sample(self, share: float, *, guests: bool = True) -> Shard:
        """That share of the customers and guest orders, whole, chosen by key. A share of 1 or more is everyone.

        The choice uses the key's high bits, so its low bits are free for splitting the sample.
        """
        keep = pl.col("key") <= pl.lit(min(int(share * 2**64), 2**64 - 1), pl.UInt64)
        if not guests:
            keep &= pl.col("customer").is_not_null()
        paths = self.paths[: math.floor(min(share, 1) * len(self.paths)) + 1]
        return Shard(pl.concat([read_shard(path).filter(keep) for path in paths], rechunk=True), len(self.items))


GROUP_ROWS = 32_000
"""In a Parquet file's row group, which is the least that can be read of it."""


def shard_name(number: int) -> str:
    """That of its file in a build."""
    return f"{number:06}.parquet"


def write_shard(lines: pl.DataFrame, path: Path) -> None:
    """Write a shard's lines, with their `ORIGIN`. Each group's range of keys is noted, for finding one customer."""
    lines.write_parquet(path, compression="zstd", compression_level=1, row_group_size=GROUP_ROWS)


def read_shard(path: Path) -> pl.DataFrame:
    """The lines in a shard's file."""
    return pl.scan_parquet(path, glob=False).drop(*ORIGIN).collect().rechunk()


def named_lines(lines: pl.LazyFrame, items: pl.DataFrame) -> pl.LazyFrame:
    """Lines from shards' files as a user knows them: with the shop's own ids and products' names."""
    lines = lines.rename({"order": "order_key", "number": "order"}).drop("key")
    products = {name: pl.lit(items[name]).gather(pl.col("item")) for name in ("item", "name", "category")}
    first = ["customer", "order", "time", *products, "quantity", "amount", "purchase", "source"]
    return lines.with_columns(**products).select(*first, pl.exclude(*first, "order_key"), "order_key")


def _apply(function: Callable[[Shard], R], n_items: int, task: tuple[int, Path]) -> R:
    number, path = task
    return function(Shard(read_shard(path), n_items, number))
