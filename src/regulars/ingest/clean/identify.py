"""Which rows make one order, and whose it is.

An order is the rows of one file that share a number, store and customer, with no long gap between their times. So a
till may restart its numbers, and blank cells are filled within an order but never across orders.
"""

from collections.abc import Collection
from datetime import datetime, timedelta

import numpy as np
import polars as pl

from regulars.core.runs import run_starts
from regulars.engine import mix, stable_hash
from regulars.history.ids import among, customer_keys, has_repeats, nearly_sorting

LONGEST_GAP = timedelta(hours=4)
_MAY_REFUND = ("status", "payment_status", "order_refund", "returned", "with_extras")
_WORDS = ("item", "store", "merchant", "brand", "action")
_FIGURES = ("time", "quantity", "amount", "rating")


def identify(rows: pl.DataFrame, cut: datetime, guests: Collection[int]) -> pl.DataFrame:
    """Add `key` and `order`, and fill in `customer`, `store` and `time`. Rows must be in the order of their files.

    `group` holds the rows that share an order's figures, and `family` is shared with its later refunds. Rows that
    differ in `salt`, if they have one, are never of one order.
    """
    rows = rows.with_columns(own_time="time")
    loose = rows["number"].is_null()
    lone = loose & rows["customer"].is_null()
    if guests and loose.any():
        lone |= loose & pl.Series(customer_keys(rows["customer"])).is_in(among(guests))
    if "action" in rows:
        lone |= loose & (rows["action"] != "purchase").fill_null(False)
    columns = [name for name in ("file", "salt", "number", "customer", "time", "store") if name in rows]
    changes = pl.any_horizontal(pl.col(name).ne_missing(pl.col(name).shift()) for name in columns)
    starts = rows.select(changes).to_series() | lone | lone.shift(fill_value=True)

    heads = rows.select(*columns, lone=lone, content=_content(rows, lone), back=pl.col("amount") < 0).filter(starts)
    before, heads = heads, _orders(heads, cut, guests)
    wanted = [name for name in columns if not heads[name].equals(before[name])] + ["key", "order"]
    wanted += ["family"] * any(name in rows for name in _MAY_REFUND)
    runs = pl.Series(np.cumsum(starts.to_numpy(), dtype=np.uint32) - 1)
    return rows.with_columns(heads[name].gather(runs) for name in wanted).with_columns(group="order")


def _content(rows: pl.DataFrame, wanted: pl.Series) -> pl.Expr:
    """For rows without an order number, a hash of what they say and of which repeat of that they are."""
    if not wanted.any():
        return pl.lit(0, pl.UInt64)
    some = rows.filter(wanted)
    words = pl.concat_str(pl.lit(""), *(name for name in _WORDS if name in rows), separator="\x1f", ignore_nulls=True)
    said = stable_hash(some.select(words).to_series()) ^ mix(customer_keys(some["customer"]))
    for name in _FIGURES:
        figures = some[name].to_physical().cast(pl.Float64) if name in some else pl.zeros(1, eager=True)
        said = mix(said ^ (figures.fill_null(0.0).to_numpy() + 0.0).view(np.uint64))
    content = np.zeros(len(rows), np.uint64)
    content[wanted.to_numpy()] = mix(said + _repeats(said))
    return pl.lit(pl.Series(content))


def _repeats(codes: np.ndarray) -> np.ndarray:
    """Numbers the copies of each code from 0."""
    by_code, places = np.argsort(codes), np.arange(len(codes), dtype=np.uint64)
    ranked = codes[by_code]
    repeats = np.empty_like(places)
    repeats[by_code] = places - np.maximum.accumulate(places * run_starts(ranked))
    return repeats


def side_by_side(rows: pl.DataFrame) -> pl.DataFrame:
    """Bring the rows of each order number together, in their order. `identify` is then several times as fast."""
    codes = rows["number"].hash().to_numpy()
    return rows if np.count_nonzero(codes[1:] != codes[:-1]) < 0.8 * len(rows) else rows[nearly_sorting(codes)]


def _orders(heads: pl.DataFrame, cut: datetime, guests: Collection[int]) -> pl.DataFrame:
    """Identify runs of rows that agree on everything that identifies an order."""
    numbered = pl.col("number").is_not_null()
    day = pl.col("time").dt.epoch("d").cast(pl.Int64).reinterpret(signed=False)
    tag = pl.when(numbered).then(pl.Series(stable_hash(heads["number"]))).when("lone").then("content").otherwise(day)
    tag = tag.fill_null(0) ^ pl.col("salt") if "salt" in heads else tag.fill_null(0)
    heads = heads.with_columns(tag=tag, visit=pl.lit(0, pl.UInt32))
    if scattered := has_repeats(heads["tag"]):
        heads = _filled(heads, cut)

    person = pl.Series(customer_keys(heads["customer"])).set(heads["customer"].is_null(), None)
    heads = heads.with_columns(person=person)
    if guests:
        heads = heads.with_columns(pl.when(~pl.col("person").is_in(among(guests))).then(pl.col("person", "customer")))
    place = heads["tag"].to_numpy()
    if "store" in heads:
        stores = stable_hash(heads.select(pl.when(numbered).then("store")).to_series())
    else:
        stores = stable_hash(pl.Series([""]))
    place = mix(place ^ mix(stores))
    family = mix(place ^ heads["person"].fill_null(0).to_numpy())
    heads = heads.with_columns(family=pl.Series(family))
    if scattered:
        late = pl.col("time") >= cut
        heads = heads.with_columns(
            pl.when(pl.col("time").is_not_null()).then(pl.col("time").min().over("family", "visit", late)).alias("time")
        )
    moment = heads["time"].cast(pl.Int64).fill_null(0).to_numpy().view(np.uint64)
    heads = heads.with_columns(order=pl.Series(mix(family ^ moment)))
    return heads.with_columns(key=pl.col("person").fill_null(pl.col("order")))


def _filled(heads: pl.DataFrame, cut: datetime) -> pl.DataFrame:
    """Number the visits made under each order number, and fill blanks from the rows of the same visit."""
    numbered, time = pl.col("number").is_not_null(), pl.col("time")

    def fill(rows: pl.DataFrame, name: str, *within: str) -> pl.DataFrame:
        if name not in rows or rows[name].null_count() in (0, len(rows)):
            return rows
        nearest = pl.col(name).forward_fill().backward_fill().over(within)
        return rows.with_columns(pl.when(numbered).then(nearest).otherwise(name).alias(name))

    if not heads["number"].count():
        return heads
    heads = fill(heads, "time", "file", "tag")
    moved = pl.any_horizontal(pl.col(name) != pl.col(name).shift() for name in ("file", "tag"))
    apart = moved | (time.diff() > LONGEST_GAP) | ((time >= cut) & (time.shift() < cut))
    visits = heads.select("file", "tag", "time").with_row_index().sort("file", "tag", "time")
    visit = np.empty(len(heads), np.uint32)
    visit[visits["index"].to_numpy()] = visits.select(apart.fill_null(True).cum_sum()).to_series().to_numpy()
    heads = heads.with_columns(visit=pl.when(numbered).then(pl.Series(visit)).otherwise(0))
    stores = ["store"] if "store" in heads else []
    heads = fill(fill(heads, "store", "visit"), "customer", "visit", *stores)
    if stores and heads["file"].min() != heads["file"].max():  # a file may begin with an order's later, blank lines
        heads = fill(
            heads.with_columns(buyer=pl.col("customer").fill_null(pl.col("visit").cast(str))),
            "store",
            "tag",
            "time",
            "buyer",
        )
    unclaimed = pl.col("back") & numbered & pl.col("customer").is_null()
    if heads.select(unclaimed.any()).item():  # a later refund that gives only the order's number
        buyer = pl.col("customer").filter(~pl.col("back") & (time < cut))
        only = pl.when(buyer.n_unique() == 1).then(buyer.first()).over("tag", *stores)
        heads = heads.with_columns(customer=pl.when(unclaimed).then(only).otherwise("customer"))
    return heads
