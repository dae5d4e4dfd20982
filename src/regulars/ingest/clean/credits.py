"""Credit notes with numbers of their own, which may account for an order that is also marked as refunded."""

from collections.abc import Iterable

import polars as pl

from regulars.ingest.clean.order_money import AMOUNT, RETURNED, exact_sum


def open_refunds(rows: pl.DataFrame, refunded: pl.DataFrame | None) -> pl.DataFrame | None:
    """Money back by `family`: refunds without a row, and each `credit` whose number is not that of a sale."""
    if refunded is None:
        return None
    some = rows.filter(pl.col("family").is_in(pl.col("family").filter(RETURNED).implode()))
    credits = some.filter(RETURNED.all().over("family"))
    both = pl.concat(
        part.select("family", "customer", "key", "time", "amount", credit=part is credits)
        for part in (credits, refunded)
    )
    return both.group_by("family", "credit").agg(
        buyer=pl.col("key").filter(pl.col("customer").is_not_null()).min().fill_null(0),
        time=pl.col("time").min(),
        cents=(exact_sum(AMOUNT) / 1e4).round().cast(pl.Int64),
    )


def credited(parts: Iterable[pl.DataFrame | None]) -> list[int]:
    """The refunded orders that a credit note accounts for: it has the same buyer and money, and each is used once."""
    if not (frames := [part for part in parts if part is not None]):
        return []
    turn = pl.int_range(pl.len()).over("buyer", "cents", "credit")
    rows = pl.concat(frames).filter(pl.col("cents") < 0).sort("time", "family", descending=True).with_columns(turn=turn)
    matched = rows.filter(~pl.col("credit")).join(rows.filter("credit"), on=["buyer", "cents", "turn"])
    return sorted(matched.filter(pl.col("time") <= pl.col("time_right"))["family"])
