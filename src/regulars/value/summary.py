"""From a table of orders to the row per customer that the classic models take."""

from datetime import date, datetime
from typing import Any

import numpy as np
import polars as pl

from regulars.core.days import day_number
from regulars.core.errors import InputError
from regulars.core.frames import from_pandas
from regulars.core.numbering import number
from regulars.core.runs import run_starts


def summarise(
    orders: Any,
    *,
    customer: str = "customer",
    time: str = "time",
    amount: str = "amount",
    as_of: date | str | None = None,
    period_days: float = 1,
) -> pl.DataFrame:
    """A row per `customer`, sorted by customer.

    A customer's purchases on one day are one order, and a negative amount is a refund, never an order. `frequency`
    counts the repeat orders and `monetary_value` is their mean, less later refunds. `recency` is the time from first
    order to last, and `age` from first order to `as_of`.

    Args:
        orders: A Polars, pandas or Arrow table of orders or lines.
        customer: Its column of customers' ids.
        time: Its column of dates or times.
        amount: Its column of money. Without one there is no `monetary_value`.
        as_of: The last day that counts. By default the orders' last.
        period_days: The days in one unit of `recency` and `age`, such as 7 for weeks.
    """
    table = _columns(orders, {"customer": customer, "time": time, "amount": amount})
    if not isinstance(table[time].dtype, pl.Date | pl.Datetime):
        raise InputError(f"The column {time!r} holds {table[time].dtype}. Convert it to dates or times first.")
    if (priced := amount in table) and not table[amount].dtype.is_numeric():
        raise InputError(f"The column {amount!r} holds {table[amount].dtype}. Convert it to numbers first.")
    if not period_days > 0:
        raise InputError(f"period_days is {period_days}. Give a number above 0, such as 7 for weeks.")

    value = pl.col(amount).cast(float).fill_nan(0).fill_null(0) if priced else pl.lit(0.0)
    lines = table.select(customer=customer, day=pl.col(time).dt.date().to_physical(), value=value).drop_nulls()
    if as_of is not None:
        today = _day(as_of)
        lines = lines.filter(pl.col("day") <= today)
    if not (lines["value"] >= 0).any():
        raise InputError("No order with a customer and a time was found. Check those columns, and as_of.")
    day, values = lines["day"].to_numpy(), lines["value"].to_numpy()
    names, who = _numbered(lines["customer"])
    visits = ((who << 32) + (day - day.min()))[values >= 0]
    visits.sort()
    visits = visits[run_starts(visits)]
    counts = np.bincount(visits >> 32, minlength=len(names))
    ends = np.cumsum(counts)
    first, last = ((visits.take(rows, mode="clip") & 0xFFFFFFFF) + day.min() for rows in (ends - counts, ends - 1))
    columns = {
        "customer": names,
        "frequency": counts - 1,
        "recency": (last - first) / period_days,
        "age": ((day.max() if as_of is None else today) - first) / period_days,
    }
    if priced:
        repeat_spend = np.bincount(who, values * (day > first.astype(np.int32)[who]), len(names))
        columns["monetary_value"] = (np.maximum(repeat_spend, 0) * (counts > 1) / np.maximum(counts - 1, 1)).round(8)
    # The second key decides nothing, but Polars sorts text on two keys in under half the time.
    return pl.DataFrame(columns).filter(counts > 0).sort("customer", "frequency")


def _columns(orders: Any, roles: dict[str, str]) -> pl.DataFrame:
    """Only the named columns, since pandas' others may hold mixed types that cannot be converted."""
    if isinstance(orders, pl.LazyFrame):
        orders = orders.collect()
    if not hasattr(orders, "iloc"):
        orders = pl.DataFrame(orders)
    for role, name in roles.items():
        if name not in orders.columns and (role, name) != ("amount", "amount"):
            raise InputError(f"The orders have no column {name!r}, only {list(orders.columns)}. Name it with {role}=.")
    named = orders[[name for name in orders.columns if name in roles.values()]]
    return named if isinstance(named, pl.DataFrame) else from_pandas(named)


def _day(as_of: date | str) -> int:
    try:
        return day_number(datetime.fromisoformat(str(as_of)))
    except ValueError:
        raise InputError(f"as_of is {as_of!r}. Give a date, or text such as '2025-12-31'.") from None


def _numbered(customers: pl.Series) -> tuple[pl.Series, np.ndarray]:
    """The distinct customers, and each row's place among them."""
    places, firsts = number(customers.hash().to_numpy())
    return customers.gather(firsts), places.astype(np.int64)
