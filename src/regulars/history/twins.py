"""Finding the rows of different files that may be of one order.

A version is an order's rows in one file. Versions are twins if they have the same store and number at the same time.
A row without a number is a version of its own, whose twins say the same. No hash that is made here is kept.
"""

from datetime import timedelta
from functools import reduce

import polars as pl

from regulars.history.merge_plan import MergePlan

NUMBERED = pl.col("number").is_not_null()
ORDER_DAY = pl.col("time").dt.date()
HAS_CLOCK = pl.col("time") != pl.col("time").dt.truncate("1d")
MINUTE = pl.col("own_time").dt.truncate("1m")  # a spreadsheet drops the seconds when it saves
_SECOND = pl.col("own_time").dt.second()
CLOCK_SHIFT = timedelta(hours=12)
"""The most by which two exports' clocks may differ. A day later, it may be a regular with the day's first number."""
PAYMENT_DELAY = timedelta(days=2)
"""The most by which an export and an API may differ on when an order was made."""
_ORDER_MONEY = ("order_subtotal", "order_discount", "order_total", "order_refund")


def comparable(rows: pl.DataFrame, plan: MergePlan) -> pl.DataFrame:
    """What identified rows are compared by. Names, addresses and the like may differ between versions that agree.

    `said` is a hash of a line's product, units and money. `marks` and `figures` hold its order's status and totals.
    """

    def column(name: str, blank: object, dtype: type[pl.DataType] = pl.String) -> pl.Expr:
        return pl.col(name).fill_null(blank) if name in rows else pl.lit(blank, dtype)

    def cents(name: str) -> pl.Expr:
        return (column(name, 0.0, pl.Float64) * 100).round().cast(pl.Int64)

    statuses = [column(name, "") for name in ("status", "payment_status", "cancelled")]
    marks = [pl.any_horizontal(status == word for status in statuses) for word in ("cancelled", "refunded")]
    marks += [column(name, False, pl.Boolean) for name in ("void", "returned")]
    words = (column(name, "") for name in ("item", "merchant", "brand", "action"))
    return rows.select(
        *("file", "line", "number", "order", "time", "item"),
        *plan.files.select("new", "rank", "source", "salt", "unique")[rows["file"]],
        row=pl.int_range(pl.len(), dtype=pl.UInt32),
        own_time=pl.coalesce("own_time", "time"),
        store=plan.store_of(column("store", "")),
        written_store=plan.store_of(column("written_store", "")),
        person=pl.when(pl.col("customer").is_not_null()).then("key"),
        cents=cents("amount"),
        subtotal=cents("order_subtotal"),
        back=(pl.col("amount") < 0).fill_null(False) | (pl.col("quantity") < 0),
        said=_hash(cents("amount"), cents("quantity"), cents("rating"), *words) // (1 << 22),  # so that sums fit
        marks=pl.sum_horizontal(mark.cast(pl.Int32) * (1 << n) for n, mark in enumerate(marks)),
        figures=pl.sum_horizontal(cents(name).abs() for name in _ORDER_MONEY),
        example=pl.coalesce("number", ORDER_DAY.cast(pl.String)),
    )


def with_twins(rows: pl.DataFrame) -> pl.DataFrame:
    """The `comparable` rows that have a time, with their `twin`."""
    rows, place = rows.drop_nulls("time"), pl.col("place")
    numbered = _by_number(rows.filter(NUMBERED)).with_columns(place=_hash(*map(pl.col, ("number", "store", "salt"))))
    numbered = _on_one_clock(_with_clocks(numbered))
    start = pl.col("time").dt.truncate("1m")
    opens = (place != place.shift()) | (start > MINUTE.cum_max().over(place).shift())  # lines may have their own times
    numbered = numbered.sort(place, start).with_columns(twin=opens.fill_null(True).cum_sum().cast(pl.UInt64))

    vague = pl.when(pl.col("person").is_null() & ~HAS_CLOCK).then("source")  # any till sells a tea on any day
    content = _hash(*map(pl.col, ("said", "person", "store", "salt")), MINUTE, vague)
    loose = rows.filter(~NUMBERED).with_columns(place=content)
    loose = loose.with_columns(rough=_SECOND.max().over(place, "file") == 0)
    loose = loose.with_columns(place=_hash(place, pl.when(~pl.col("rough").any().over(place)).then(_SECOND)))
    copy = copy_number(place, pl.when("new").then("file"))  # stored rows were settled, so their copies are all real
    return pl.concat([numbered, loose.drop("rough").with_columns(twin=_hash(place, copy))])


def _by_number(rows: pl.DataFrame) -> pl.DataFrame:
    """Give the versions of an order whose number is `unique` one store and time, on which exports and APIs differ.

    They must be days apart at most, or one customer's, since two shops' exports may have been added as one source.
    """
    if not rows["unique"].any():
        return rows
    same = ["source", "number", "refund"]
    rows = rows.with_columns(refund=pl.col("back").all().over("file", "order"))
    latest = rows.filter("unique").sort("rank", "line").unique(same, keep="last")
    latest = latest.select(*same, at="time", there="store", whose="person")
    rows = rows.join(latest, on=same, how="left", maintain_order="left")
    near = (pl.col("time") - pl.col("at")).abs() <= PAYMENT_DELAY
    is_it = near | ((pl.col("person") == pl.col("whose")) & ~pl.col("refund"))
    moved = {name: pl.when(is_it).then("at").otherwise(name) for name in ("time", "own_time")}
    rows = rows.with_columns(**moved, store=pl.when(is_it).then("there").otherwise("store"))
    return rows.drop("refund", "at", "there", "whose")


def _with_clocks(rows: pl.DataFrame) -> pl.DataFrame:
    """Give an order that has only its day the time that another export of its source has for it, if there is one."""
    if rows.select(HAS_CLOCK.all() | ~HAS_CLOCK.any()).item():
        return rows
    same = ["place", "source", "person", "day"]
    rows = rows.with_columns(day=ORDER_DAY)
    clocks = rows.filter(HAS_CLOCK).select(*same, clock="time").unique().unique(same, keep="none")
    rows = rows.join(clocks, on=same, how="left", nulls_equal=True, maintain_order="left")
    clock = pl.when(~HAS_CLOCK).then("clock")
    timed = {name: pl.coalesce(clock, name) for name in ("time", "own_time")}
    return rows.with_columns(**timed).drop("day", "clock")


def _on_one_clock(rows: pl.DataFrame) -> pl.DataFrame:
    """Give one time to a customer's order that has the same number and lines, some hours apart, in several exports."""
    same, time = ["place", "source", "person"], pl.col("time")
    known = rows.drop_nulls("person").filter(time.min().over("place") != time.max().over("place"))
    versions = known.group_by(*same, "file", "time").agg(pl.sum("said")).sort("time")
    versions = versions.with_columns(run=(time.diff() > CLOCK_SHIFT).fill_null(True).cum_sum().over(*same, "said"))
    alike = [*same, "said", "run"]
    shifts = versions.filter((pl.len() == pl.n_unique("file")).over(alike))
    shifts = shifts.select(*same, "file", "time", shift=time - time.min().over(alike))
    rows = rows.join(shifts, on=[*same, "file", "time"], how="left", maintain_order="left")
    return rows.with_columns(pl.col("time", "own_time") - pl.col("shift").fill_null(timedelta())).drop("shift")


def copy_number(*within: str | pl.Expr) -> pl.Expr:
    """Numbers from 0 the rows that are alike in those columns."""
    return pl.int_range(pl.len(), dtype=pl.UInt32).over(*within)


def _hash(*columns: pl.Expr) -> pl.Expr:
    return reduce(lambda mixed, column: mixed.hash().xor(column.hash(1)), columns)
