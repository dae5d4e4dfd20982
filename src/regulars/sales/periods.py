"""Two periods to compare, and which of their days can be compared."""

from datetime import date, timedelta
from typing import NamedTuple, Self

import numpy as np

from regulars.core.days import YEAR, day_number
from regulars.core.errors import InputError, UnsupportedError
from regulars.history.records import Period
from regulars.sales.days import KnownDays, at
from regulars.sales.order_table import OrderTable

NEARLY_OVER = 3
"""With at most this many days to go, the latest month is the one to look at."""


def month_of(day: date, later: int = 0) -> Period:
    """The calendar month that lies so many after a day's."""
    first, after = (date(n // 12, n % 12 + 1, 1) for n in (day.year * 12 + day.month - 1 + later + k for k in (0, 1)))
    return Period(first=first, last=after - timedelta(1))


def length(period: Period) -> int:
    """Its days."""
    return (period.last - period.first).days + 1


def is_month(period: Period) -> bool:
    """Whether it is exactly one calendar month."""
    return period.first.day == 1 and month_of(period.first).last == period.last


def earlier(period: Period, *, year: bool = False) -> Period:
    """The period just before, or a `year` before. Whole months stay whole months, and other days keep their weekday."""
    first, last = period.first, period.last
    if first.day == 1 and month_of(last).last == last:
        months = 12 if year else (last.year - first.year) * 12 + last.month - first.month + 1
        return Period(first=month_of(first, -months).first, last=month_of(last, -months).last)
    back = timedelta(YEAR if year else length(period))
    return Period(first=first - back, last=last - back)


class Side(NamedTuple):
    """One of two periods."""

    period: Period
    places: np.ndarray
    matched: np.ndarray
    """For each of its days, whether the history knows both it and the same day of the other period."""
    lacking: list[tuple[str, str | None, np.ndarray]]
    """Each source or store that has a gap in either period, with the days on which it is left out of this one."""

    def rows(self, table: OrderTable) -> tuple[np.ndarray, np.ndarray]:
        """The table's rows in the period, and whether each can be compared."""
        first = day_number(self.period.first)
        rows = np.flatnonzero((table.day >= first) & (table.day < first + len(self.places)))
        offsets = table.day[rows] - first
        kept = self.matched[offsets]
        for source, store, days in self.lacking:
            hit = np.flatnonzero(days[offsets])
            theirs = table.column("source", rows[hit]) == source
            if store is not None:
                theirs &= table.column("store", rows[hit]).eq_missing(store)
            kept[hit[theirs.to_numpy()]] = False
        return rows, kept


class Pairing(NamedTuple):
    """Two periods, day against day. Days by which one is longer go with the last day of the other."""

    before: Side
    now: Side

    @classmethod
    def of(cls, known: KnownDays, before: Period, now: Period) -> Self:
        """Leave out of both whatever the history lacks in either."""
        places = [known.place(period.first) + np.arange(length(period)) for period in (before, now)]
        seen, sides = known.missing() < 1, []
        partial = [gap for gap in known.touching(before, now) if not known.is_whole(gap)]
        for period, own, other in zip((before, now), places, places[::-1], strict=True):
            twin = other.take(np.arange(len(own)), mode="clip")
            lacking = [
                (gap.source, gap.store, days)
                for gap in partial
                if (days := _inside(own, gap, known) | _inside(twin, gap, known)).any()
            ]
            sides.append(Side(period, own, at(seen, own) & at(seen, twin), lacking))
        return cls(*sides)

    @property
    def share(self) -> float:
        """Of the later period's days, those that can be compared."""
        return float(self.now.matched.mean())


def _inside(places: np.ndarray, period: Period, known: KnownDays) -> np.ndarray:
    return (places >= known.place(period.first)) & (places <= known.place(period.last))


def latest_period(known: KnownDays) -> Period:
    """The last month that is over, or nearly so. If that cannot be compared, the last weeks or days that can."""
    month = month_of(known.last)
    month = month if (month.last - known.last).days <= NEARLY_OVER else month_of(known.last, -1)
    recent = [Period(first=known.last - timedelta(days - 1), last=known.last) for days in (28, 14, 7)]
    for period in [month, month_of(known.last), *recent]:
        if Pairing.of(known, earlier(period), period).share >= 0.5:
            return period
    ended = max(known.gaps, key=lambda gap: gap.share * bool(gap.given_up)).if_given_up() if known.gaps else ""
    raise UnsupportedError(
        f"The history, from {known.first} to {known.last}, has no two recent weeks to compare. Add more exports.{ended}"
    )


def check_period(known: KnownDays, period: Period, setting: str) -> None:
    """Refuse a period of which the history knows nothing."""
    if period.last < known.first or period.first > known.last:
        raise InputError(
            f"The build's orders run from {known.first} to {known.last}, so it has none from {period.first} to "
            f"{period.last}. Choose other days, or add their export.",
            setting=setting,
        )
