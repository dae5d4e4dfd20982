"""From a table of orders to the row per customer that the classic models take."""

from datetime import date
from typing import Any

import polars as pl

from regulars.core.errors import InputError


def summarise(
    orders: Any,
    *,
    customer: str = "customer",
    time: str = "time",
    amount: str = "amount",
    as_of: date | str | None = None,
    period_days: float = 1,
) -> pl.DataFrame:
    """A row per `customer` of a Polars, pandas or Arrow table of orders or lines, sorted by customer.

    A day on which a customer's net spend is above 0 is an order; without an amount column, every day is. `frequency`
    counts the repeat orders and `monetary_value` is their mean, less later refunds. `recency` is the time from first
    order to last, and `age` from first order to `as_of`, both in periods of `period_days`.
    """
    table = orders.collect() if isinstance(orders, pl.LazyFrame) else pl.DataFrame(orders)
    for role, name in {"customer": customer, "time": time}.items():
        if name not in table:
            raise InputError(f"The orders have no column {name!r}, only {table.columns}. Name it with {role}=.")
    if not isinstance(table[time].dtype, pl.Date | pl.Datetime):
        raise InputError(f"The column {time!r} holds {table[time].dtype}. Convert it to dates or times first.")
    if (priced := amount in table) and not table[amount].dtype.is_numeric():
        raise InputError(f"The column {amount!r} holds {table[amount].dtype}. Convert it to numbers first.")
    if not priced and amount != "amount":
        raise InputError(f"The orders have no column {amount!r}, only {table.columns}. Name it with amount=.")
    if not period_days > 0:
        raise InputError(f"period_days is {period_days}. Give a number above 0, such as 7 for weeks.")

    value = pl.col(amount).cast(float).fill_nan(0).fill_null(0) if priced else pl.lit(1.0)
    lines = table.select(customer=customer, day=pl.col(time).dt.date(), value=value).drop_nulls()
    last = pl.lit(date.fromisoformat(as_of) if isinstance(as_of, str) else as_of or lines["day"].max()).cast(pl.Date)
    days = lines.lazy().filter(pl.col("day") <= last).group_by("customer", "day").agg(pl.col("value").sum())
    bought = pl.col("value") > 1e-9
    customers = (
        days.with_columns(day=pl.when(bought).then("day"))
        .group_by("customer")
        .agg(
            frequency=pl.col("day").count().cast(pl.Int64) - 1,
            first=pl.col("day").min(),
            last=pl.col("day").max(),
            total=pl.col("value").sum(),
            opening=pl.col("value").get(pl.col("day").arg_min()),
        )
        .filter(pl.col("frequency") >= 0)
    )
    mean = pl.when(pl.col("frequency") > 0).then((pl.col("total") - pl.col("opening")) / pl.col("frequency"))
    return (
        customers.select(
            "customer",
            "frequency",
            recency=(pl.col("last") - pl.col("first")).dt.total_days() / period_days,
            age=(last - pl.col("first")).dt.total_days() / period_days,
            **({"monetary_value": mean.otherwise(0).clip(0).round(8)} if priced else {}),
        )
        .sort("customer")
        .collect()
    )
