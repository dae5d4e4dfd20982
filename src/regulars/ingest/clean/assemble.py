"""The last round: each customer shard is put together, and the products are described."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple
from uuid import uuid4

import polars as pl

from regulars.engine.spill import Parcel, gather
from regulars.history.ids import distinct
from regulars.history.orders import ITEMS
from regulars.history.shard import LINES, OPTIONAL, SORTED_BY
from regulars.ingest.clean.order_money import AMOUNT, exact_sum
from regulars.ingest.clean.people import describe_people


def add_up(frames: Iterable[pl.DataFrame], *keys: str) -> pl.DataFrame:
    """Sum frames by those of the keys that they have, a few at a time so that they never pile up."""

    def summed(some: list[pl.DataFrame]) -> pl.DataFrame:
        rows = pl.concat(some, how="diagonal_relaxed")
        return rows.group_by(key for key in keys if key in rows).sum()

    held: list[pl.DataFrame] = []
    for frame in frames:
        held = [summed([*held, frame])] if len(held) > 8 else [*held, frame]
    return summed(held)


def fee_codes(labels: pl.DataFrame, left_out: pl.DataFrame) -> dict[str, str]:
    """The codes that are postage or the like wherever they are described, but have lines without a description."""
    if "name" not in labels or left_out.is_empty():
        return {}
    nameless = labels.group_by("item").agg(pl.col("name").count()).filter(name=0)
    return dict(left_out.join(nameless, on="item", how="semi").select("item", "reason").sort("reason").iter_rows())


def missing_codes(labels: pl.DataFrame) -> dict[str, str]:
    """For each name that stood in for a blank code, the one code that it has on other lines."""
    if "name" not in labels:
        return {}
    stand_ins = labels.filter(pl.col("item") == pl.col("name"))
    coded = labels.filter(pl.col("item") != pl.col("name")).join(stand_ins, on="name", how="semi")
    return dict(coded.select("name", "item").unique().unique("name", keep="none").iter_rows())


def name_products(labels: pl.DataFrame, catalogue: pl.DataFrame | None) -> pl.DataFrame:
    """A row per product, sorted: the catalogue's description, or else the one most used. `bought` counts lines."""
    products = labels.group_by("item").agg(pl.col("seen", "bought", "units").sum()).filter(pl.col("seen") > 0)
    for column in (column for column in ("name", "category") if column in labels):
        uses = labels.drop_nulls(column).group_by("item", column).agg(pl.col("seen").sum())
        usual = uses.sort("seen", column, descending=[True, False]).unique("item", keep="first").drop("seen")
        products = products.join(usual, on="item", how="left")
    if catalogue is not None:
        if "name" in catalogue and not catalogue["item"].is_in(products["item"].implode()).any():
            by_name = catalogue.sort("item").with_columns(item=pl.col("name")).drop_nulls("item")
            if by_name["item"].is_in(products["item"].implode()).any():  # the orders give names, not ids
                catalogue = by_name.unique("item", keep="first")
        products = products.join(
            catalogue.with_columns(listed=True), on="item", how="full", coalesce=True, suffix=" listed"
        )
        both = [column for column in ("name", "category") if f"{column} listed" in products]
        products = products.with_columns(pl.coalesce(f"{column} listed", column).alias(column) for column in both)
    absent = {column: pl.lit(None, dtype) for column, dtype in ITEMS.items() if column not in products}
    products = products.with_columns(**absent).with_columns(
        name=pl.coalesce("name", "item"), units=pl.col("units").fill_null(0) / 1e6, bought=pl.col("bought").fill_null(0)
    )
    return products.select(*ITEMS, "bought", *(["listed"] if catalogue is not None else [])).sort("item")


@dataclass(frozen=True)
class Assembly:
    """What every task of this round is told."""

    items: pl.Enum
    codes: dict[str, str]
    """From `missing_codes`."""
    optional: list[str]
    people: pl.Schema | None
    folder: Path


class ShardParts(NamedTuple):
    """What is addressed to one shard."""

    lines: list[Parcel]
    heard: list[Parcel]
    listed: list[Parcel]


class Assembled(NamedTuple):
    """A finished shard, with its sums by product, and by product and unit price."""

    path: Path
    people: Path | None
    sales: pl.DataFrame
    prices: pl.DataFrame


def count_customers(task: tuple[list[Parcel], list[Parcel]]) -> tuple[int, int]:
    """The number of a shard's buyers, and how many of them are in the customer table."""
    buyers, listed = task
    if not buyers:
        return 0, 0
    keys = pl.Series(distinct(gather(buyers)["key"].to_numpy()))
    return len(keys), int(keys.is_in(gather(listed)["key"].implode()).sum()) if listed else 0


def assemble_shard(job: Assembly, parts: ShardParts) -> Assembled:
    """Code the products, sort the lines and write them."""
    schema = pl.Schema({**LINES, **{name: OPTIONAL[name] for name in job.optional}})
    lines = pl.DataFrame(schema=schema)
    if parts.lines:
        item = pl.col("item").replace(job.codes) if job.codes else pl.col("item")
        codes = item.cast(job.items, strict=False).to_physical()
        lines = gather(parts.lines).with_columns(codes).select(schema.names()).cast(schema)
        lines = _one_spelling(lines.sort(*SORTED_BY, "purchase", *job.optional))
    lines.write_ipc(path := job.folder / f"{uuid4().hex}.arrow")

    people = None
    if job.people is not None:
        customers = lines.filter(pl.col("key").ne_missing(pl.col("key").shift()) & pl.col("customer").is_not_null())
        heard, listed = (gather(parcels) if parcels else None for parcels in (parts.heard, parts.listed))
        describe_people(customers, heard, listed, job.people).write_parquet(people := path.with_suffix(".parquet"))
    return Assembled(path, people, *_sales(lines))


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


def price_products(products: pl.DataFrame, sales: pl.DataFrame, prices: pl.DataFrame) -> pl.DataFrame:
    """The products as `ITEMS`. Where the catalogue is silent, the price is the median paid and the cost the mean."""
    half = pl.col("lines").cum_sum().over("item") * 2 >= pl.col("lines").sum().over("item")
    usual = prices.sort("item", "paid").filter(half).group_by("item").agg(pl.col("paid").min())
    found = sales.join(usual, on="item", how="left").rename({"item": "code"})
    rows = products.drop("orders", "revenue").with_columns(code=pl.int_range(pl.len(), dtype=pl.Int32))
    rows = rows.join(found, on="code", how="left", maintain_order="left")
    cost = pl.when(pl.col("costed") > 0).then(pl.col("costs") / pl.col("costed")) if "costs" in rows else pl.lit(None)
    return rows.with_columns(
        price=pl.coalesce("price", "paid"),
        cost=pl.coalesce("cost", cost).round(4),
        orders=pl.col("orders").fill_null(0),
        revenue=(pl.col("revenue").fill_null(0) / 1e6).round(4),
    ).select(ITEMS.names()).cast(ITEMS)  # fmt: skip
