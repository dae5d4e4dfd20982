"""One customer's orders and favourites, from their lines."""

from datetime import date, datetime

import polars as pl

from regulars.core.record import Record

MOST_FAVOURITES = 10
_SOLD = pl.col("purchase") | (pl.col("amount") != 0) | (pl.col("quantity") < 0)  # as against a logged click


class OrderLine(Record):
    """One line of an order or a refund."""

    item: str | None
    name: str | None
    quantity: float
    amount: float


class CustomerOrder(Record):
    """An order or a refund, with its net amount."""

    order: str | None
    """Its id in the export, if it has one."""
    time: datetime
    amount: float
    store: str | None = None
    channel: str | None = None
    lines: list[OrderLine]


class Favourite(Record):
    """A product that they have bought, net of returns."""

    item: str
    name: str
    orders: int
    units: float
    spend: float
    last_bought: date


class DueProduct(Record):
    """A product that they are due to buy again."""

    item: str
    name: str
    chance: float
    last_bought: date


def orders_in(lines: pl.DataFrame, *, bought: bool) -> list[CustomerOrder]:
    """The orders in which they `bought`, or else their refunds, oldest first, from `named_lines`."""
    heads = [pl.first(name) for name in ("order", "time", "store", "channel") if name in lines]
    rows = (
        lines.filter(_SOLD)
        .group_by("order_key", maintain_order=True)
        .agg(*heads, pl.sum("amount").round(4), pl.any("purchase"), lines=pl.struct(*OrderLine.model_fields))
    )
    return list(map(CustomerOrder.model_validate, rows.filter(purchase=bought).to_dicts()))


def latest_orders(lines: pl.DataFrame, most: int) -> tuple[pl.DataFrame, int]:
    """The lines of their last few orders and refunds, and how many of those they have in all."""
    keys = lines.select(pl.col("order_key").filter(_SOLD).unique(maintain_order=True)).to_series()
    return lines.filter(pl.col("order_key").is_in(keys.tail(most).implode())), len(keys)


def favourites_in(lines: pl.DataFrame) -> list[Favourite]:
    """The products in most of their orders, and of equals those on which they spent most."""
    bought = pl.col("purchase")
    rows = lines.drop_nulls("item").group_by("item", "name")
    found = rows.agg(
        orders=pl.col("order_key").filter(bought).n_unique(),
        units=pl.col("quantity").filter(bought | (pl.col("quantity") < 0)).sum().round(4),
        spend=pl.sum("amount").round(4),
        last_bought=pl.col("time").filter(bought).max().dt.date(),
    )
    kept = found.filter(pl.col("orders") > 0, pl.col("units") > 0)
    ranked = kept.sort("orders", "spend", "item", descending=[True, True, False])
    return list(map(Favourite.model_validate, ranked.head(MOST_FAVOURITES).to_dicts()))
