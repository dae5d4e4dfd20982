"""One customer's orders and favourites, from their lines."""

from datetime import date, datetime

import polars as pl

from regulars.core.record import Record

MOST_FAVOURITES = 10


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


def orders_in(lines: pl.DataFrame) -> tuple[list[CustomerOrder], list[CustomerOrder]]:
    """Their orders and their refunds, oldest first, from lines as `scan_lines` gives them."""
    heads = [pl.first(name) for name in ("order", "time", "store", "channel") if name in lines]
    sold = pl.col("purchase") | (pl.col("amount") != 0) | (pl.col("quantity") < 0)  # as against a logged click
    rows = (
        lines.filter(sold)
        .group_by("order_key", maintain_order=True)
        .agg(*heads, pl.sum("amount").round(4), pl.any("purchase"), lines=pl.struct(*OrderLine.model_fields))
    )
    orders, refunds = (rows.filter(purchase=bought).to_dicts() for bought in (True, False))
    return list(map(CustomerOrder.model_validate, orders)), list(map(CustomerOrder.model_validate, refunds))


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
