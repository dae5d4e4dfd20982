"""Simulated shops of awkward shapes, with about ten lines a customer over two years."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

CHUNK = 5_000_000


class Shape(NamedTuple):
    items: int = 3000
    basket: int = 3
    guests: float = 0.0
    """The share of orders with no customer."""
    whale: float = 0.0
    """The share of orders from one account."""
    described: bool = False
    """Whether lines also have a store, a channel, a country, a category and a discount."""


SHAPES = {
    "usual": Shape(),
    "wide catalogue": Shape(items=200_000),
    "one huge customer": Shape(whale=0.5),
    "500-line orders": Shape(basket=500),
    "mostly guests": Shape(guests=0.95),
}


def order_lines(shape: Shape, lines: int, chunk: int = 0) -> pl.DataFrame:
    """About that many lines. Different chunks share products, but no customer or order."""
    rng = np.random.default_rng(chunk)
    orders = lines // shape.basket
    customers = max(orders // 2, 1)
    joined = rng.uniform(0, 730, customers)
    stay = np.minimum(rng.exponential(400, customers), 730 - joined)
    weight = rng.gamma(0.7, 1, customers) * stay
    buyer = rng.choice(customers, orders, p=weight / weight.sum())
    day = joined[buyer] + rng.random(orders) * stay[buyer]
    buyer[rng.random(orders) < shape.whale] = 0
    order = np.repeat(np.arange(orders), 1 + rng.poisson(shape.basket - 1, orders))
    taste = buyer[order] % 9 * (shape.items // 9) * (rng.random(len(order)) < 0.6)
    item = ((shape.items * rng.random(len(order)) ** 4).astype(int) + taste) % shape.items
    table = pl.DataFrame(
        {
            "order": order + chunk * CHUNK,
            "customer": buyer[order] + chunk * CHUNK,
            "guest": (rng.random(orders) < shape.guests)[order],
            "time": (1_700_006_400 + day[order] * 86400).astype(int),
            "item": item,
            "quantity": 1 + rng.poisson(0.3, len(order)),
        }
    )
    described = {
        "store": pl.format("Store {}", (pl.col("customer") + pl.col("order") % 2) % 40),
        "channel": pl.lit(pl.Series(["web", "app", "till"])).gather(pl.col("order") % 3),
        "country": pl.lit(pl.Series(["DK", "SE", "NO", "DE"])).gather(pl.col("customer") % 4),
        "category": pl.format("Aisle {}", pl.col("item") % 30),
        "discount": (pl.col("order") % 5 == 0) * 1.5,
    }
    return table.select(
        "order",
        "quantity",
        customer=pl.when(~pl.col("guest")).then(pl.format("C{}", "customer")),
        time=pl.from_epoch("time"),
        item=pl.format("P{}", "item"),
        amount=pl.col("quantity") * (2.5 + pl.col("item") % 23),
        **(described if shape.described else {}),
    )


def write_orders(path: Path, shape: Shape, lines: int) -> None:
    """Write a CSV a chunk at a time, so that any size fits in memory."""
    with path.open("wb") as file:
        for chunk, done in enumerate(range(0, lines, CHUNK)):
            table = order_lines(shape, min(CHUNK, lines - done), chunk)
            table.write_csv(file, include_header=not chunk, datetime_format="%Y-%m-%d %H:%M:%S")
