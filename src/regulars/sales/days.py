"""The shop's days: which of them the history knows, and what was sold on each."""

from datetime import date
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from regulars.core.days import day_number, day_of
from regulars.core.record import Record
from regulars.history.coverage import Coverage, MissingDays
from regulars.history.records import Period
from regulars.sales.order_table import OrderTable

LAPSES = (60, 90, 180, 365)
LONGEST_HOLIDAY = 14
"""Empty days inside an export are more likely a holiday than lost orders, up to this many in a row."""
SURELY_SHUT = 7
"""A day with no orders was no trading day if it would usually bring this many."""


class KnownDays(Record):
    """What can be said of the days from `first` to `last` before adding anything up."""

    first: date
    last: date
    gaps: list[MissingDays]
    sources: dict[str, date]
    """The first day of each."""
    lapse_days: int
    """A customer who orders after a longer absence is won back."""
    new_from: date
    """Before this day, a first order in the history may well be an old customer's."""

    @classmethod
    def of(cls, covered: Coverage | None, first: date, as_of: date, sample: OrderTable, lapse: int | None) -> Self:
        """From the history's coverage, and the gaps between the orders of a sample."""
        covered = covered or Coverage()
        sources = {source.source: source.first for source in covered.sources if source.first <= as_of}
        first, last = (min(sources.values()), min(as_of, covered.last_day)) if sources else (first, as_of)
        repeats = sample.later.rows[sample.bought[sample.later.rows]]
        waits = sample.day[repeats] - sample.previous_days(repeats)
        usual = np.quantile(waits[waits > 0], 0.9) if waits.any() else LAPSES[1]
        lapse = lapse or next((days for days in LAPSES if days >= usual), LAPSES[-1])
        identified = max(day_number(first), sample.joined.min() if len(sample.joined) else 0)
        new_from = day_of(identified + min(max(usual, 30), 180, max(day_number(last) - identified + 1, 0) // 4))
        known = cls(first=first, last=last, gaps=[], sources=sources, lapse_days=lapse, new_from=new_from)
        return known.with_gaps(covered.gaps)

    def with_gaps(self, gaps: list[MissingDays]) -> Self:
        """The same days, with other gaps."""
        fields = {name: getattr(self, name) for name in type(self).model_fields}
        return self.model_validate(fields | {"gaps": [gap for gap in gaps if gap.first <= self.last]})

    @property
    def origin(self) -> int:
        """The number of the first day, which is place 0 in every array by day."""
        return day_number(self.first)

    @property
    def span(self) -> int:
        """How many days there are."""
        return (self.last - self.first).days + 1

    def place(self, day: date) -> int:
        """A day's place in the arrays, which may lie outside them."""
        return (day - self.first).days

    def places(self, period: Period) -> slice:
        """The part of the arrays that a period takes."""
        return slice(max(self.place(period.first), 0), max(self.place(period.last) + 1, 0))

    def touching(self, *periods: Period) -> list[MissingDays]:
        """The gaps in any of those periods."""
        return [gap for gap in self.gaps if any(gap.first <= one.last and gap.last >= one.first for one in periods)]

    def is_whole(self, gap: MissingDays) -> bool:
        """Whether a gap is the whole shop's."""
        return gap.store is None and len(self.sources) < 2

    def missing(self, *, holidays: bool = True) -> np.ndarray:
        """The share of each day's orders that the history lacks. Without `holidays`, those count as known."""
        return self._missing[int(holidays)]

    @cached_property
    def _missing(self) -> np.ndarray:
        shares = np.zeros((2, self.span))
        for gap in self.gaps:
            holiday = gap.exported and (gap.last - gap.first).days < LONGEST_HOLIDAY
            shares[int(holiday) :, self.places(gap)] += 1 if self.is_whole(gap) else gap.share
        return np.where(shares > 0.9, 1, shares)

    def surely_new(self) -> np.ndarray:
        """Whether a first order on each day is a newcomer's: not at the start, nor in or just after a large gap."""
        lacking, wait = self.missing(holidays=False) >= 0.5, max(self.place(self.new_from), 0)
        sure, owed = np.arange(self.span) >= wait, 0
        for day in range(int(lacking.argmax()), self.span) if lacking.any() else ():
            sure[day] &= not (lacking[day] or owed)
            owed = min(owed + 1, wait) if lacking[day] else max(owed - 1, 0)
        return sure


def at(values: np.ndarray, places: np.ndarray) -> np.ndarray:
    """The values at those places, and zero outside them."""
    return np.concatenate([none := np.zeros(1, values.dtype), values, none]).take(places + 1, mode="clip")


class DailyTotals(NamedTuple):
    """Arrays by day, from the first known one."""

    net: np.ndarray
    orders: np.ndarray
    squares: np.ndarray
    """The sum of the squares of the orders' values, which is the variance that chance gives to `net`."""

    @classmethod
    def of(cls, table: OrderTable, known: KnownDays) -> Self:
        """Those of one shard."""
        places = np.clip(table.day - known.origin + 1, 0, known.span + 1)
        values = table.net, table.bought, table.net**2
        return cls(*(np.bincount(places, value, known.span + 2)[1:-1].astype(float) for value in values))


class TradingDays:
    """How much each day counts for, judged only by the first `span` days."""

    def __init__(self, daily: DailyTotals, known: KnownDays, span: int | None = None) -> None:
        self.span = span = span or known.span
        self.net, self.orders, self.squares = (values[:span] for values in daily)
        self.seen = 1 - known.missing()[:span]
        recent = np.arange(max(span - 364, 0), span)
        days = np.bincount(recent % 7, self.seen[recent], 7)
        orders, net = (np.bincount(recent % 7, values[recent], 7) for values in (self.orders, self.net))
        usual = self._pattern(orders, days, orders.sum())[np.arange(span) % 7]
        self._week = self._pattern(net.clip(0), days, net.sum() ** 2 / (self.squares[recent].sum() or 1))
        nearby = [np.convolve(values, np.ones(57))[28 : 28 + span] for values in (self.orders, usual * self.seen)]
        self.shut = (self.orders == 0) & (usual * nearby[0] >= SURELY_SHUT * nearby[1].clip(1e-9))
        self.open = self.weights(np.arange(span)) * self.seen * ~self.shut
        """How much of an average day each one was, as far as it is known."""

    def weights(self, places: np.ndarray) -> np.ndarray:
        """What the weekdays of some days usually sell, where the average day sells 1. They may lie ahead."""
        return self._week[places % 7]

    @staticmethod
    def _pattern(sums: np.ndarray, days: np.ndarray, orders: float) -> np.ndarray:
        """Each weekday against the average, drawn toward 1 as far as it rests on few orders."""
        if not sums.sum() or not days.all():
            return np.ones(7)
        rates = sums / days / (sums / days).mean()
        noise, spread = 7 / max(orders, 1e-9), rates.var(ddof=1)
        return 1 + (rates - 1) * max(1 - noise / spread, 0) if spread else np.ones(7)
