"""Keeping forecasts as they were issued, and setting them against what has happened since."""

from collections.abc import Collection, Sequence
from datetime import date
from typing import Literal

import numpy as np

from regulars.history.records import IssuedForecast
from regulars.sales.days import DailyTotals, KnownDays
from regulars.sales.order_table import OrderTable
from regulars.sales.periods import length

BASIS_DAYS, REVISION = 91, 0.1
"""A forecast is no longer judged once the sales of so many days before it have changed by such a share."""


class CheckedForecast(IssuedForecast):
    """A forecast, and what its days have brought so far."""

    actual: float
    actual_buyers: int | None
    days_seen: int
    status: Literal["running", "over", "gap", "revised"]
    """It is not judged if the history has a `gap` in its days, or has been `revised` in the days before it."""
    error: float | None
    """Once it is over: the forecast less the actual, as a share of the actual."""
    inside: bool | None
    """Once it is over: whether the actual lay in its range, if it had one."""


def basis_of(day: date, daily: DailyTotals, known: KnownDays) -> float:
    """The sales of the weeks up to a day."""
    stop = max(known.place(day) + 1, 0)
    return round(float(daily.net[max(stop - BASIS_DAYS, 0) : stop].sum()), 2)


def with_issued(kept: Sequence[IssuedForecast], new: Sequence[IssuedForecast]) -> list[IssuedForecast]:
    """The forecasts to keep, given those of a new build, oldest first.

    Until a later order is known, building the same day again corrects its forecast. After that it stands as issued.
    """
    standing = {(one.of, one.issued) for one in kept}
    new = [one for one in new if not (one.replayed and (one.of, one.issued) in standing)]
    replaced = {(one.of, one.issued) for one in new}
    together = [*(one for one in kept if (one.of, one.issued) not in replaced), *new]
    return sorted(together, key=lambda one: (one.issued, one.of, one.first))


def known_customers(horizons: Collection[int], known: KnownDays, table: OrderTable) -> dict[int, np.ndarray]:
    """For each horizon, two rows by day: what those who had ordered by that day spent in the horizon after it, and
    how many of them ordered. An order counts for a run of such days, so only the runs' ends are added up.
    """

    def runs(since: np.ndarray, day: np.ndarray, horizon: int, values: np.ndarray | None) -> np.ndarray:
        ends = (np.clip(end - known.origin, 0, known.span) for end in (np.clip(since, day - horizon, day), day))
        starts, stops = (np.bincount(end, values, known.span + 1) for end in ends)
        return np.cumsum(starts - stops)[:-1]

    if not horizons:
        return {}
    rows, _, age = table.later
    day, orders = table.day[rows], rows[table.bought[rows]]
    net, since = table.net[rows], table.previous_days(orders)
    return {
        days: np.stack([runs(day - age, day, days, net), runs(since, table.day[orders], days, None)])
        for days in horizons
    }


def is_revised(one: IssuedForecast, daily: DailyTotals, known: KnownDays, *, money: bool) -> bool:
    """Whether the history now tells another story of the days before a forecast."""
    return one.money != money or abs(basis_of(one.issued, daily, known) - one.basis) > REVISION * abs(one.basis)


def check(
    one: IssuedForecast, daily: DailyTotals, known: KnownDays, customers: dict[int, np.ndarray], *, money: bool
) -> CheckedForecast:
    """One forecast against the history. `customers` is the whole shop's `known_customers`."""
    days = known.places(one)
    missing, actual, buyers = known.missing(holidays=False)[days], daily.net[days].sum(), None
    if one.of == "customers":
        place = known.place(one.issued)
        actual, buyers = customers[length(one)][:, place] if 0 <= place < known.span - 1 else (0, 0)
    status: Literal["running", "over", "gap", "revised"] = "running" if one.last > known.last else "over"
    if is_revised(one, daily, known, money=money):
        status = "revised"
    elif missing.sum() > 0.05 * length(one):
        status = "gap"
    over = status == "over"
    return CheckedForecast(
        **dict(one),
        actual=round(float(actual), 2) + 0.0,
        actual_buyers=buyers,
        days_seen=len(missing),
        status=status,
        error=round(one.value / actual - 1, 4) if over and actual > 0.005 else None,
        inside=bool(one.low <= actual <= one.high) if over and one.low is not None and one.high is not None else None,
    )
