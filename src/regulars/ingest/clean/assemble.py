"""The last round: each customer shard is put together."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import NamedTuple
from uuid import uuid4

import polars as pl
import polars.selectors as cs

from regulars.engine.spill import Parcel, gather
from regulars.history.ids import distinct
from regulars.history.orders import write_shard
from regulars.history.records import REFUSALS
from regulars.history.refusals import REPLACED, standing_refusals
from regulars.history.shard import LINES, OPTIONAL, ORIGIN, in_shard_order
from regulars.ingest.clean.order_money import AMOUNT, exact_sum
from regulars.ingest.clean.people import describe_people

_SUMS = [cs.exclude("last").sum(), cs.by_name("last", require_all=False).max()]


def add_up(frames: Iterable[pl.DataFrame], *keys: str) -> pl.DataFrame:
    """Sum frames by those of the keys that they have, a few at a time so that they never pile up.

    Of `last` the greatest is kept.
    """

    def summed(some: list[pl.DataFrame]) -> pl.DataFrame:
        rows = pl.concat(some, how="diagonal_relaxed")
        return rows.group_by(key for key in keys if key in rows).agg(_SUMS)

    held: list[pl.DataFrame] = []
    for frame in frames:
        held = [summed([*held, frame])] if len(held) > 8 else [*held, frame]
    return summed(held)


@dataclass(frozen=True)
class Assembly:
    """What every task of this round is told."""

    items: pl.Enum
    codes: dict[str, str]
    """From `missing_codes`."""
    optional: list[str]
    sources: list[str]
    """Of each file."""
    people: pl.Schema | None
    lifting: bool
    as_of: date
    folder: Path


class ShardParts(NamedTuple):
    """What is addressed to one shard."""

    lines: list[Parcel]
    heard: list[Parcel]
    listed: list[Parcel]
    refused: list[Parcel]


class Assembled(NamedTuple):
    """A finished shard, with its sums by product, and by product and unit price."""

    path: Path
    people: Path | None
    refusals: pl.DataFrame
    sales: pl.DataFrame
    prices: pl.DataFrame


def count_customers(task: list[list[Parcel]]) -> tuple[int, int, int]:
    """A shard's count of buyers, of those in a customer table that was just given, and of ids that never bought."""
    buyers, listed, others = task
    keys = pl.Series(distinct(gather(buyers)["key"].to_numpy()) if buyers else [], dtype=pl.UInt64)
    people = gather(listed) if listed else pl.DataFrame()
    fresh = keys.is_in(people.drop_nulls("fresh")["key"].implode()).sum() if "fresh" in people else 0
    idle = (~gather(others)["key"].unique().is_in(keys.implode())).sum() if others else 0
    return len(keys), int(fresh), int(idle)


def assemble_shard(job: Assembly, parts: ShardParts) -> Assembled:
    """Code the products, sort the lines and write them."""
    schema = pl.Schema({**LINES, **{name: OPTIONAL[name] for name in job.optional}, **ORIGIN})
    lines = pl.DataFrame(schema=schema)
    if parts.lines:
        item = pl.col("item").replace(job.codes) if job.codes else pl.col("item")
        lines = gather(parts.lines).with_columns(item.cast(job.items, strict=False).to_physical())
        lines = _one_spelling(in_shard_order(lines, "purchase", *job.optional))
        lines = lines.with_columns(source=pl.Series(job.sources).gather(lines["file"]))
    write_shard(lines.select(schema.names()).cast(schema), path := job.folder / f"{uuid4().hex}.parquet")
    heard, listed = (gather(parcels) if parcels else None for parcels in (parts.heard, parts.listed))
    former = gather(parts.refused) if parts.refused else pl.DataFrame(schema=REFUSALS)
    refusals, people = standing_refusals(former, heard, listed, lifting=job.lifting), None
    if job.people is not None:
        customers = lines.filter(pl.col("key").ne_missing(pl.col("key").shift()) & pl.col("customer").is_not_null())
        heard = heard if heard is None else heard.filter(~pl.col("hidden"), pl.col("age") != REPLACED)
        described = describe_people(customers, heard, listed, refusals["key"], job.people, job.as_of)
        described.write_parquet(people := path.with_suffix(".people"))
    return Assembled(path, people, refusals, *_sales(lines))


def _one_spelling(lines: pl.DataFrame) -> pl.DataFrame:
    """An address that was typed in several ways keeps the one with the fewest capitals."""
    key, customer = pl.col("key"), pl.col("customer")
    if lines.select(((key == key.shift()) & (customer != customer.shift())).any()).item():
        return lines.with_columns(customer.max().over("key"))
    return lines


def _sales(lines: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
    quantity, item, order = pl.col("quantity"), pl.col("item"), pl.col("order")
    lines = lines.select(name for name in ("order", "item", "quantity", "amount", "purchase", "cost") if name in lines)
    revenue = lines.group_by("item").agg(revenue=exact_sum(AMOUNT))
    bought = lines.filter("purchase")
    new = (order.ne_missing(order.shift()) | item.ne_missing(item.shift())).alias("new")
    costs = {}
    if "cost" in lines:
        costs = {"costs": exact_sum(pl.col("cost")), "costed": exact_sum(quantity * pl.col("cost").is_not_null())}
    sales = bought.with_columns(new).group_by("item").agg(orders=pl.col("new").sum().cast(pl.Int64), **costs)
    paid = bought.filter((quantity > 0) & (AMOUNT > 0)).group_by("item", paid=(AMOUNT / quantity).round(2))
    return revenue.join(sales, on="item", how="left"), paid.agg(lines=pl.len().cast(pl.Int64))
