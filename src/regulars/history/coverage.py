"""The days that each source covers, and the gaps: days whose orders are not known, which is not the same as none."""

from collections.abc import Iterator, Sequence
from datetime import date, timedelta
from typing import Any

import numpy as np
import polars as pl

from regulars.core.record import Record
from regulars.history.records import History, Period
from regulars.history.settings import Closure
from regulars.history.spans import FEWEST_DAYS, IMPLAUSIBLE_ORDERS, Calendar, implausible

UNCOVERED_ORDERS, UNCOVERED_DAYS = 7, 28
"""Days that no export covers pass for a lull, unless they are that many or usually bring that many orders."""


class MissingDays(Period):
    """A gap in one source, or in one of its stores."""

    source: str
    store: str | None
    exported: bool
    """Whether the days lie inside an export, where they are empty."""
    expected: int
    """About how many orders such days bring."""


class SourceDays(Period):
    """From the first day that a source covers to the last."""

    source: str
    stores: list[str]
    orders: int


class Coverage(Record):
    """What the history covers."""

    sources: list[SourceDays] = []
    gaps: list[MissingDays] = []

    @property
    def last_day(self) -> date:
        """The last that any source covers."""
        return max((source.last for source in self.sources), default=date.min)

    def place_of(self, gap: MissingDays) -> str | None:
        """The store or source that a gap is in, unless that is the whole shop."""
        return gap.store or (gap.source if len(self.sources) > 1 else None)

    def lacking(self, gap: MissingDays) -> str:
        """A gap, for a message."""
        days = f"on {gap.first}" if gap.first == gap.last else f"from {gap.first} to {gap.last}"
        return f"The history lacks the orders {f'of {place!r} ' if (place := self.place_of(gap)) else ''}{days}"

    def first_gap(self, first: date, last: date) -> MissingDays | None:
        """The earliest gap that touches those days."""
        return next((gap for gap in self.gaps if gap.first <= last and gap.last >= first), None)


def coverage(history: History, closed: Sequence[Closure] = ()) -> Coverage:
    """The days that a history covers, given those on which the owner says that the shop was `closed`."""
    imported = {one.number: one.day for one in history.imports}
    hulls: dict[str, list[tuple[Period, list[str | None]]]] = {}
    unfinished: dict[str, list[Period]] = {}
    for export in (export for export in history.exports if export.spans):
        first, last = export.spans[0].first, export.spans[-1].last
        if last == imported[export.added]:  # that day was not over
            unfinished.setdefault(export.source, []).append(Period(first=last, last=last))
            last -= timedelta(1)
        if first <= last:
            hulls.setdefault(export.source, []).append((Period(first=first, last=last), export.stores))
    end = max((period.last for own in hulls.values() for period, _ in own), default=date.min)
    sources, gaps = [], list[MissingDays]()
    for name, own in sorted(hulls.items()):
        days, first = history.days.filter(source=name), min(period.first for period, _ in own)
        stores, last = days["store"].drop_nulls().unique().sort().to_list(), max(period.last for period, _ in own)
        sources.append(SourceDays(source=name, first=first, last=last, stores=stores, orders=int(days["orders"].sum())))
        gaps += _gaps(name, days, own, unfinished.get(name, []), Period(first=first, last=end), closed)
    return Coverage(sources=sources, gaps=sorted(gaps, key=lambda gap: (gap.first, gap.source, gap.store or "")))


def _gaps(
    source: str,
    days: pl.DataFrame,
    hulls: list[tuple[Period, list[str | None]]],
    unfinished: list[Period],
    whole: Period,
    closed: Sequence[Closure],
) -> Iterator[MissingDays]:
    """Those of the whole source, then those that only one store has."""
    stores = days.partition_by("store", as_dict=True)
    unknown: list[Period] = []
    for store, own in [(None, days), *((s, own) for (s,), own in stores.items() if s and len(stores) > 1)]:
        calendar = Calendar.of(own["day"], own["orders"], whole.first, whole.last)
        covered = calendar.mask([period for period, held in hulls if store is None or store in held])
        shut = [Period(first=c.first, last=c.last or date.max) for c in closed if c.holds_for(source, store)]
        judged = ~calendar.mask([*shut, *unknown]) & (np.cumsum(covered & (calendar.orders > 0)) > 0)
        found = []
        for exported, silent in ((True, covered & (calendar.orders == 0)), (False, ~covered)):
            for start, stop, length, expected in calendar.silences(silent & judged, covered & judged):
                if exported:
                    is_gap = implausible(length, expected)
                elif store is None:
                    is_gap = expected >= UNCOVERED_ORDERS or stop - start >= UNCOVERED_DAYS
                    is_gap |= bool(calendar.mask(unfinished)[start:stop].any())
                else:  # an export of several stores leaves out those that sold nothing
                    is_gap = expected >= IMPLAUSIBLE_ORDERS and int(np.count_nonzero(calendar.orders)) >= FEWEST_DAYS
                if is_gap:
                    facts: dict[str, Any] = {
                        "source": source,
                        "store": store,
                        "exported": exported,
                        "expected": round(expected),
                    }
                    found.append(MissingDays(**dict(calendar.period(start, stop)), **facts))
        unknown += found if store is None else []
        yield from found
