"""What each list cost and offered to those whom it reached, so that every verdict counts the others' too."""

from collections.abc import Iterable, Iterator
from datetime import date
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import polars as pl

from regulars.campaigns.records import Campaign
from regulars.campaigns.weekly.records import Week, sent_weeks
from regulars.core.days import day_number

if TYPE_CHECKING:  # they load SQLAlchemy
    from regulars.campaigns.store import Store
    from regulars.campaigns.weekly.store import WeekStore


class SentMessage(NamedTuple):
    """One message that went out, and the days on which its discount holds."""

    first: int
    last: int
    cost: float
    discount: float
    keys: np.ndarray
    """Of those who were sent it, sorted."""

    def reached(self, keys: np.ndarray) -> np.ndarray:
        """Whether each of those people was sent it."""
        return np.searchsorted(self.keys, keys, "right") > np.searchsorted(self.keys, keys)


def campaign_deliveries(
    store: "Store", first: date, last: date = date.max, *, but: int | None = None
) -> Iterator[SentMessage]:
    """The campaigns with a cost or a discount whose windows meet those days, `but` the one of that number."""
    for number, one in _campaigns(store, first, last, but):
        if one.cost or one.discount:
            keys = store.table(number, "features", ["key", "mailed"]).filter("mailed")["key"].sort().to_numpy()
            yield SentMessage(day_number(one.start), day_number(one.end), one.cost or 0, one.discount or 0, keys)


def weekly_deliveries(weeks: "WeekStore", first: date, last: date) -> Iterator[SentMessage]:
    """The weekly messages with a discount that holds on some of those days."""
    for week, start, end in _discount_weeks(weeks, first, last):
        choices = weeks.choices(week.start, ["key", "arm", "held_out"]).filter(~pl.col("held_out"))
        for arm, message in enumerate(week.messages, 1):
            if message.discount:
                keys = choices.filter(arm=arm)["key"].sort().to_numpy()
                yield SentMessage(day_number(start), day_number(end), message.cost, message.discount, keys)


def lists_beside(store: "Store", weeks: "WeekStore", number: int, first: date, last: date) -> list[str]:
    """`Result.beside` for a campaign's days: other lists' discounts, and campaigns that were drawn with no cap."""
    campaigns = (one for _, one in _campaigns(store, first, last, number) if one.discount or one.cap_days is None)
    return [
        *(f"{one.name} {one.start}..{one.end} {one.discount or 0:g}" for one in campaigns),
        *(f"{week.name} {start}..{min(end, last)}" for week, start, end in _discount_weeks(weeks, first, last)),
    ]


def _campaigns(store: "Store", first: date, last: date, but: int | None) -> Iterator[tuple[int, Campaign]]:
    for number, one in store.campaigns().items():
        if number != but and one.counts_as_sent and not one.awaits_push and first <= one.end and one.start <= last:
            yield number, one


def _discount_weeks(weeks: "WeekStore", first: date, last: date) -> Iterator[tuple[Week, date, date]]:
    for week, start, end, _ in sent_weeks(weeks.sent()):
        if first <= end and start <= last and any(message.discount for message in week.messages):
            yield week, start, end


def best_discounts(deliveries: Iterable[SentMessage], keys: np.ndarray, days: np.ndarray) -> np.ndarray:
    """The largest that each of those people held on each of those days."""
    best = np.zeros(len(keys))
    for one in (one for one in deliveries if one.discount):
        rows = np.flatnonzero((days >= one.first) & (days <= one.last))
        rows = rows[one.reached(keys[rows])]
        best[rows] = np.maximum(best[rows], one.discount)
    return best
