"""What each list cost and offered to those whom it reached, so that every verdict counts the others' too."""

from collections.abc import Iterable, Iterator
from datetime import date
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import polars as pl

from regulars.campaigns.weekly.records import sent_weeks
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
    for number, one in store.campaigns().items():
        went = number != but and one.counts_as_sent and not one.awaits_push
        if went and (one.cost or one.discount) and first <= one.end and one.start <= last:
            keys = store.table(number, "features", ["key", "mailed"]).filter("mailed")["key"].sort().to_numpy()
            yield SentMessage(day_number(one.start), day_number(one.end), one.cost or 0, one.discount or 0, keys)


def weekly_deliveries(weeks: "WeekStore", first: date, last: date) -> Iterator[SentMessage]:
    """The weekly messages with a discount that holds on some of those days."""
    for week, start, end, _ in sent_weeks(weeks.sent()):
        if first <= end and start <= last and any(message.discount for message in week.messages):
            choices = weeks.choices(week.start, ["key", "arm", "held_out"]).filter(~pl.col("held_out"))
            for arm, message in enumerate(week.messages, 1):
                if message.discount:
                    keys = choices.filter(arm=arm)["key"].sort().to_numpy()
                    yield SentMessage(day_number(start), day_number(end), message.cost, message.discount, keys)


def best_discounts(deliveries: Iterable[SentMessage], keys: np.ndarray, days: np.ndarray) -> np.ndarray:
    """The largest that each of those people held on each of those days."""
    best = np.zeros(len(keys))
    for one in (one for one in deliveries if one.discount):
        rows = np.flatnonzero((days >= one.first) & (days <= one.last))
        rows = rows[one.reached(keys[rows])]
        best[rows] = np.maximum(best[rows], one.discount)
    return best
