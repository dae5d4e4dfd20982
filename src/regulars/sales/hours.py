"""When the shop is busy: weekday by hour."""

from datetime import timedelta

import numpy as np

from regulars.core.days import day_number
from regulars.core.record import Record
from regulars.history.records import Period
from regulars.sales.days import KnownDays, TradingDays
from regulars.sales.order_table import DAY, HOUR, OrderTable
from regulars.stats.intervals import clearly_beats

MOST_DAYS = 364
UNTIMED = 24
"""The column for orders at midnight sharp, which is how a date without a time is held."""


class WeekdaySales(Record):
    """One weekday's totals."""

    weekday: str
    days: int
    """How many of them the shop traded on."""
    orders: int
    sales: float
    about_busiest: bool
    """Whether chance could explain how far it falls short of the busiest weekday."""
    orders_by_hour: list[int]
    sales_by_hour: list[float]
    """From midnight. They leave out orders with no time of day, and are empty if most have none."""


class BusyHours(Period):
    """The last year at most. The weekdays' sales add up to the shop's on those days."""

    money: bool
    weekdays: list[WeekdaySales]


def hours_period(known: KnownDays) -> Period:
    """The days that are looked at."""
    return Period(first=max(known.last - timedelta(MOST_DAYS - 1), known.first), last=known.last)


def tally_hours(known: KnownDays, table: OrderTable) -> np.ndarray:
    """One shard's orders and sales, each by weekday from Monday and by hour."""
    period = hours_period(known)
    rows = np.flatnonzero((table.day >= day_number(period.first)) & (table.day <= day_number(period.last)))
    clock = table.time[rows] - table.day[rows] * DAY
    cells = (table.day[rows] + 3) % 7 * 25 + np.where(clock, clock // HOUR, UNTIMED)
    return np.stack([np.bincount(cells, values[rows], 7 * 25).reshape(7, 25) for values in (table.bought, table.net)])


def describe_hours(sums: np.ndarray, known: KnownDays, trading: TradingDays, *, money: bool) -> BusyHours:
    """From the whole shop's `tally_hours`."""
    period, (orders, sales) = hours_period(known), sums.round(4)
    places = np.arange(known.place(period.first), known.span)
    days = np.bincount((places + known.origin + 3) % 7, ((trading.seen > 0) & ~trading.shut)[places], 7)
    timed = orders[:, :UNTIMED].sum() > orders.sum() / 2 and np.count_nonzero(orders[:, :UNTIMED].sum(0)) > 2
    rates, variances = (orders.sum(1) / days.clip(1) ** power for power in (1, 2))
    best = rates.argmax()
    names = "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"
    weekdays = [
        WeekdaySales(
            weekday=name,
            days=days[n],
            orders=orders[n].sum(),
            sales=round(sales[n].sum(), 4),
            about_busiest=not clearly_beats(rates[best] - rates[n], np.sqrt(variances[best] + variances[n]), 6),
            orders_by_hour=orders[n, :UNTIMED].tolist() if timed else [],
            sales_by_hour=sales[n, :UNTIMED].tolist() if timed else [],
        )
        for n, name in enumerate(names)
    ]
    return BusyHours(**dict(period), money=money, weekdays=weekdays)
