"""What a task of cleaning notes for the checks of sense, and the rows that the user has set aside."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from regulars.ingest.clean.order_money import AMOUNT
from regulars.ingest.settings import SetAside

LARGEST = 60
"""The lines that are noted for their amounts."""
BUCKETS = 4096
"""Customers are counted in so many groups. One who has a large share of all orders stands out of any."""
DAY = pl.col("time").dt.date()
ORDER_NAME = pl.col("number").fill_null("#" + (pl.col("order") % 10**8).cast(pl.String))
"""What an order is called in a `SetAside`."""


class Outliers(NamedTuple):
    """The lines with the `largest` amounts, and the `orders` and `lines` of known customers by their bucket."""

    largest: pl.DataFrame
    orders: np.ndarray
    lines: np.ndarray


def bucket_of(keys: np.ndarray) -> np.ndarray:
    """The bucket of each customer's key."""
    return (keys & (BUCKETS - 1)).astype(np.intp)


def described(rows: pl.DataFrame) -> pl.DataFrame:
    """Identified rows, as a question shows them."""
    product = pl.coalesce(name for name in ("name", "item") if name in rows)
    return rows.select("file", "line", day=DAY, order=ORDER_NAME, product=product, amount=AMOUNT)


def outliers_in(rows: pl.DataFrame, orders: pl.DataFrame) -> Outliers:
    """Of the rows that stand, and their orders."""
    sizes = np.abs(rows["amount"].to_numpy())
    floor = np.sort(sizes[:: max(1, len(sizes) // 5_000)])[-LARGEST:][:1].sum()  # so that few need be ranked
    places = np.flatnonzero(sizes > floor)
    places = np.r_[places, np.flatnonzero(sizes == floor)[:LARGEST]] if len(places) < LARGEST else places
    known = orders.select("key", "lines").filter(orders["known"])
    buckets = bucket_of(known["key"].to_numpy())
    return Outliers(
        described(rows[places[np.argsort(sizes[places])[-LARGEST:]]]),
        np.bincount(buckets, minlength=BUCKETS),
        np.bincount(buckets, known["lines"].to_numpy(), BUCKETS),
    )


def is_set_aside(marks: Sequence[SetAside]) -> pl.Expr:
    """Whether an identified row is one of those."""
    days = [mark.day for mark in marks if mark.order is None]
    floors = {f"{mark.day} {mark.order}": -1.0 if mark.over is None else mark.over for mark in marks if mark.order}
    near = DAY.is_in(pl.Series([mark.day for mark in marks], dtype=pl.Date).implode())
    name = pl.when(near).then(DAY).cast(pl.String) + " " + ORDER_NAME
    floor = name.replace_strict(floors or {"": 0.0}, default=None, return_dtype=pl.Float64)
    return (DAY.is_in(pl.Series(days, dtype=pl.Date).implode()) | (AMOUNT.abs() > floor)).fill_null(False)
