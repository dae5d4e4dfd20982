"""Which days an export covers, and which runs of empty days are too long to be chance."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, timedelta
from typing import NamedTuple

import numpy as np
import polars as pl

from regulars.history.records import Period

NEARBY = 28
"""The days on either side of a silence that say how busy the shop was."""
IMPLAUSIBLE_ORDERS, IMPLAUSIBLE_DAYS = 15, 3
"""A silence inside an export is implausible if it lasts that many trading days, and hides that many orders."""
FEWEST_DAYS = 5
"""Orders on fewer days count as spread over this many: one market day is no daily rate."""
STRAY_SHARE = 0.05


class Silence(NamedTuple):
    """A run of days without orders, by its places in a calendar."""

    start: int
    stop: int
    trading_days: int
    expected: float
    """The orders that such days usually bring."""
    nearby: np.ndarray
    """The places of the days which say so."""

    @property
    def implausible(self) -> bool:
        """Whether it is more than a holiday or a lull."""
        return self.trading_days >= IMPLAUSIBLE_DAYS and self.expected >= IMPLAUSIBLE_ORDERS


@dataclass(frozen=True)
class Calendar:
    """Orders on each of a run of days."""

    first: date
    orders: np.ndarray

    @classmethod
    def of(cls, days: pl.Series, orders: pl.Series, first: date, last: date) -> "Calendar":
        """From the orders on some days, of which those outside `first` to `last` are left out."""
        places, length = (days - pl.Series([first])).dt.total_days().to_numpy(), (last - first).days + 1
        inside = (places >= 0) & (places < length)
        return cls(first, np.bincount(places[inside], orders.to_numpy()[inside], length))

    def period(self, start: int, stop: int) -> Period:
        """The days at those places, `stop` not included."""
        return Period(first=self.first + timedelta(int(start)), last=self.first + timedelta(int(stop) - 1))

    def mask(self, periods: list[Period]) -> np.ndarray:
        """Whether each day lies in one of the periods."""
        inside = np.zeros(len(self.orders), bool)
        for period in periods:
            inside[max((period.first - self.first).days, 0) : max((period.last - self.first).days + 1, 0)] = True
        return inside

    def trading(self) -> np.ndarray:
        """Whether each day's weekday has orders. One that was empty twice and never had any is a day off."""
        weekday = np.arange(len(self.orders)) % 7
        busy = np.flatnonzero(self.orders)
        seen = np.bincount(weekday[busy[0] : busy[-1] + 1] if len(busy) else weekday, minlength=7)
        sold = np.bincount(weekday, self.orders, 7)
        return ((sold > 0.01 * sold.sum()) | (seen < 2) | (sold.sum() < 20))[weekday]

    def silences(self, silent: np.ndarray, known: np.ndarray) -> Iterator[Silence]:
        """Each run of `silent` days, judged by the `known` trading days nearby."""
        trading = self.trading()
        for start, stop in runs(silent):
            near = np.r_[max(start - NEARBY, 0) : start, stop : min(stop + NEARBY, len(silent))]
            near, days = near[(known & trading)[near]], int(trading[start:stop].sum())
            yield Silence(start, stop, days, days * float(self.orders[near].sum()) / max(len(near), FEWEST_DAYS), near)


def runs(days: np.ndarray) -> list[tuple[int, int]]:
    """The start and stop of each run of true values."""
    edges = np.flatnonzero(np.diff(np.r_[False, days, False])).tolist()
    return list(zip(edges[::2], edges[1::2], strict=True))


def find_spans(days: pl.DataFrame) -> list[Period]:
    """The periods that an export covers, from each `day` that has `sales`, and how many of them are `amended`.

    An export may list old orders because they were refunded or cancelled, so those never open its span.
    """
    opening = days.filter(pl.col("sales") > pl.col("amended"))["day"]
    if opening.is_empty():
        return []
    first, last = opening.min(), days.filter(pl.col("sales") > 0)["day"].max()
    assert isinstance(first, date) and isinstance(last, date)
    whole = Calendar.of(days["day"], days["sales"], first, last)
    core = whole.period(_strays(whole.orders), len(whole.orders) - _strays(whole.orders[::-1]))
    calendar = Calendar.of(days["day"], days["sales"], core.first, core.last)
    covered = np.ones(len(calendar.orders), bool)
    for silence in list(calendar.silences(calendar.orders == 0, covered)):
        covered[silence.start : silence.stop] = not silence.implausible
    return [calendar.period(*run) for run in runs(covered)]


def _strays(orders: np.ndarray) -> int:
    """How many of the first days are to be passed over, as they hold a few orders that lie apart from the rest."""
    total, before = orders.sum(), np.r_[0, orders.cumsum()]
    few = min(max(2, STRAY_SHARE * total), total / 3)
    for start, stop in reversed([run for run in runs(orders == 0) if before[run[0]] <= few]):
        inner, outer, empty = orders[stop : stop + NEARBY], orders[:start], stop - start
        thin = outer[outer > 0].mean() <= max(2, inner[inner > 0].mean() / 4)
        if thin and empty >= (3 if total >= 10 else 14) and empty * inner.mean() >= 4:
            return stop
    return 0
