"""The days that each source covers, and the gaps: days whose orders are not known, which is not the same as none."""

from collections.abc import Iterator, Sequence
from datetime import date, timedelta
from typing import NamedTuple

import numpy as np
import polars as pl

from regulars.core.record import Record
from regulars.core.shell import typed
from regulars.core.text import counted
from regulars.history.records import History, Period
from regulars.history.settings import Closure
from regulars.history.spans import IMPLAUSIBLE_ORDERS, Calendar, Silence

UNCOVERED_ORDERS, UNCOVERED_DAYS = 7, 28
"""Days that no export covers pass for a lull, unless they are that many or usually bring that many orders."""
STEADY_DAYS = 10
"""A store's silence says something only if it sold on this many of the days nearby, and on at least half of them."""
SERIOUS_SHARE = 0.05
"""Gaps that together hide less of the shop's orders are listed, but hold nothing up."""
RECENT_DAYS = 90


class MissingDays(Period):
    """A gap in one source, or in one of its stores."""

    source: str
    store: str | None
    exported: bool
    """Whether the days lie inside an export, where they are empty."""
    expected: int
    """About how many orders such days bring."""
    share: float
    """Those orders, of all the shop's."""
    given_up: date | None = None
    """If it lasts to the history's end, the first of its days on which the shop goes on elsewhere."""

    def if_given_up(self) -> str:
        """A sentence to follow a message, with the remedy for a source or store that has ended."""
        place = self.store or self.source
        closing = f"“regulars imports SHOP --closed {self.given_up}.. --source {typed([place])}”"
        return f" If {place!r} was given up or replaced, say so with {closing}." if self.given_up else ""


class SourceDays(Period):
    """From the first day that a source covers to the last."""

    source: str
    stores: list[str]
    orders: int


class Seen(Record):
    """How far into a window the orders are known."""

    last_day: date | None
    """None if not even its first day is."""
    complete: bool
    gap: MissingDays | None = None
    """What stops them, unless that is only the end of the exports."""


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

    def closure_for(self, gap: MissingDays) -> Closure:
        """What the owner would say of a gap in which nothing was sold."""
        first, last = (gap.given_up, None) if gap.given_up else (gap.first, gap.last)
        return Closure(first=first, last=last, source=self.place_of(gap))

    def lacking(self, gap: MissingDays, what: str = "history") -> str:
        """A gap, for a message."""
        days = f"on {gap.first}" if gap.first == gap.last else f"from {gap.first} to {gap.last}"
        place = self.place_of(gap)
        whose = f"of the {'store' if gap.store else 'source'} {place!r} " if place else ""
        return f"The {what} lacks the orders {whose}{days}"

    def serious_gaps(self, first: date, last: date) -> list[MissingDays]:
        """Those that touch these days, and open while `SERIOUS_SHARE` of the orders is missing. The earliest leads."""
        return [
            gap
            for gap in self.gaps
            if gap.first <= last and gap.last >= first
            if sum(other.share for other in self.gaps if other.first <= gap.first <= other.last) >= SERIOUS_SHARE
        ]

    def seen(self, first: date, last: date, as_of: date | None = None) -> Seen:
        """How much of those days is covered, up to the first serious gap. `as_of` vouches for quiet days at the end."""
        until = min(as_of or self.last_day, last)
        gap = next(iter(self.serious_gaps(first, until)), None) if until >= first else None
        until = gap.first - timedelta(1) if gap else until
        return Seen(last_day=until if until >= first else None, complete=until == last, gap=gap)

    def warnings(self, as_of: date | None = None, *, recent: bool = False) -> list[str]:
        """One about the serious gaps up to a day, if there are any. It names the latest that no export covers."""
        as_of = as_of or self.last_day
        if not (gaps := self.serious_gaps(as_of - timedelta(RECENT_DAYS) if recent else date.min, as_of)):
            return []
        named = max(gaps, key=lambda gap: (not gap.exported, gap.last, gap.expected))
        others = f", and has {counted(len(gaps) - 1, 'more gap')}" if len(gaps) > 1 else ""
        otherwise = ", or say that the shop was closed: “regulars imports” shows how" * (not named.given_up)
        return [
            f"{self.lacking(named)}{others}. Anyone who bought then looks quieter than they were. Add those days' "
            f"exports{otherwise}.{named.if_given_up()}"
        ]


class _Hull(NamedTuple):
    """An export's days from the first to the last, and its stores."""

    period: Period
    stores: list[str | None]


def coverage(history: History, closed: Sequence[Closure] = (), since: date | None = None) -> Coverage:
    """The days that a history covers, given those on which the owner says that the shop was `closed`.

    If the shop is known to have traded `since` some day, any days from then to the first export can be a gap too.
    """
    imported = {one.number: one.day for one in history.imports}
    hulls: dict[str, list[_Hull]] = {}
    unfinished: dict[str, list[Period]] = {}
    for export in (export for export in history.exports if export.spans):
        first, last = export.spans[0].first, export.spans[-1].last
        if last == imported[export.added]:  # that day was not over
            unfinished.setdefault(export.source, []).append(Period(first=last, last=last))
            last -= timedelta(1)
        if first <= last:
            hulls.setdefault(export.source, []).append(_Hull(Period(first=first, last=last), export.stores))
    end = max((period.last for own in hulls.values() for period, _ in own), default=date.min)
    begin = min((period.first for own in hulls.values() for period, _ in own), default=date.max)
    sources, gaps = [], list[MissingDays]()
    for name, own in sorted(hulls.items()):
        days, first = history.days.filter(source=name), min(period.first for period, _ in own)
        stores, last = days["store"].drop_nulls().unique().sort().to_list(), max(period.last for period, _ in own)
        sources.append(SourceDays(source=name, first=first, last=last, stores=stores, orders=int(days["orders"].sum())))
        opening = min(since or first, first) if first == begin else first
        shop = Calendar.of(history.days["day"], history.days["orders"], opening, end)
        gaps += _gaps(name, days, own, unfinished.get(name, []), shop, closed, late=opening < first)
    gaps = [_lasting(gap, sources) if gap.last == end and (gap.store or not gap.exported) else gap for gap in gaps]
    return Coverage(sources=sources, gaps=sorted(gaps, key=lambda gap: (gap.first, gap.source, gap.store or "")))


def _lasting(gap: MissingDays, sources: list[SourceDays]) -> MissingDays:
    """Days between one source's end and the next one's start are missing even if the first was given up."""
    resumed = min(source.first for source in sources if source.last >= gap.first)
    return gap.model_copy(update={"given_up": max(gap.first, resumed)})


def _gaps(
    source: str,
    days: pl.DataFrame,
    hulls: list[_Hull],
    unfinished: list[Period],
    shop: Calendar,
    closed: Sequence[Closure],
    *,
    late: bool,
) -> Iterator[MissingDays]:
    """Those of the whole source, then those that only one store has.

    An export of several stores leaves out any that sold nothing, so it covers them all. One of none says nothing.
    A `late` source is judged from the calendar's first day, and others from their first sale.
    """
    stores, whole = days.partition_by("store", as_dict=True), shop.period(0, len(shop.orders))
    unknown, storeless = list[Period](), [period for period, held in hulls if not any(held)]
    for store, own in [(None, days), *((s, own) for (s,), own in stores.items() if s and len(stores) > 1)]:
        calendar = Calendar.of(own["day"], own["orders"], whole.first, whole.last)
        covered = calendar.mask([period for period, held in hulls if store in (None, *held) or len(held) > 1])
        shut = [_while_shut(one, own["day"]) for one in closed if one.holds_for(source, store)]
        begun = (np.cumsum(covered & (calendar.orders > 0)) > 0) | (late and store is None)
        judged = ~calendar.mask([*shut, *unknown]) & begun
        found = [
            MissingDays(
                **dict(calendar.period(silence.start, silence.stop)),
                source=source,
                store=store,
                exported=exported,
                expected=round(silence.expected),
                share=round(calendar.orders[silence.nearby].sum() / max(shop.orders[silence.nearby].sum(), 1), 4),
            )
            for exported, silent in ((True, covered & (calendar.orders == 0)), (False, ~covered))
            for silence in calendar.silences(silent & judged, covered & judged)
            if _is_gap(silence, calendar, exported, None if store else unfinished)
        ]
        unknown += [] if store else [*found, *storeless]
        yield from found


def _is_gap(silence: Silence, calendar: Calendar, exported: bool, unfinished: list[Period] | None) -> bool:
    """A store has no `unfinished` days of its own."""
    if unfinished is None:
        steady = np.count_nonzero(calendar.orders[silence.nearby]) >= max(STEADY_DAYS, len(silence.nearby) / 2)
        return bool(steady) and (silence.implausible if exported else silence.expected >= IMPLAUSIBLE_ORDERS)
    if exported:
        return silence.implausible
    cut_short = bool(calendar.mask(unfinished)[silence.start : silence.stop].any())
    return cut_short or silence.expected >= UNCOVERED_ORDERS or silence.stop - silence.start >= UNCOVERED_DAYS


def _while_shut(closure: Closure, selling: pl.Series) -> Period:
    """A closure for good ends if sales resume."""
    resumed = selling.filter(selling > closure.first).sort()
    return Period(first=closure.first, last=closure.last or (resumed[0] - timedelta(1) if len(resumed) else date.max))
