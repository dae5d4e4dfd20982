"""Some customers' orders and the weekly messages that they were given, as arrays. Days are counted from 1970."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from regulars.campaigns.weekly.records import Message
from regulars.core.record import once

ABSENT, NOTHING = -1, 0
"""The arm of someone who was not in a week's draw, and of someone who was given no message. Messages count from 1."""


class Sales(NamedTuple):
    """What people bought and returned on each day, sorted by person and then by day."""

    who: np.ndarray
    day: np.ndarray
    orders: np.ndarray
    full: np.ndarray
    """The value at the full price."""
    discount: np.ndarray
    profit: np.ndarray


class Lines(NamedTuple):
    """A row per line bought. For each trait, such as category, `labels` has a row of its names or else -1."""

    who: np.ndarray
    day: np.ndarray
    labels: dict[str, np.ndarray]


class Mailing(NamedTuple):
    """One week that was sent. Its arrays have a row for every person in the cohort."""

    known: int
    """The last day whose orders were known when it was planned."""
    first: int
    last: int
    messages: list[Message]
    chosen: np.ndarray
    """Each person's arm. For those held out it is the one that they would have had."""
    held_out: np.ndarray
    lift: np.ndarray
    """What the chosen arm was expected to multiply their orders by."""
    baseline: np.ndarray
    """The profit that was expected of them with no message."""

    @property
    def sent(self) -> np.ndarray:
        """The arm that each was really given."""
        return np.maximum(self.chosen, NOTHING) * ~self.held_out


class Postage(NamedTuple):
    """What a campaign cost to send, on a day, to each person of the cohort whom it `reached`."""

    day: int
    cost: float
    reached: np.ndarray


def by_arm(messages: list[Message], name: str) -> np.ndarray:
    """The `cost` or the `discount` of each arm."""
    return np.array([0.0, *(getattr(message, name) for message in messages)])


@dataclass
class Cohort:
    """People, numbered from 0 in the order of their `keys`. The mailings are in order, and do not overlap."""

    keys: np.ndarray
    sales: Sales
    lines: Lines
    mailings: list[Mailing]
    postage: list[Postage] = field(default_factory=list)

    @property
    def size(self) -> int:
        return len(self.keys)

    def total(self, values: np.ndarray, first: int, last: int) -> np.ndarray:
        """Each person's sum of a column of the sales, over some days."""
        rows = np.flatnonzero((self.sales.day >= first) & (self.sales.day <= last))
        return np.bincount(self.sales.who[rows], values[rows], self.size).astype(float)

    @once
    def prompted(self) -> tuple[np.ndarray, np.ndarray]:
        """For each row of the sales, the lift and the discount of the message that its customer had that week."""
        return prompts(self.mailings, self.sales.who, self.sales.day)


def prompts(mailings: list[Mailing], who: np.ndarray, day: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The lift and the discount of the message that each of these people had on each of these days; else 1 and 0."""
    lift, discount = np.ones(len(who)), np.zeros(len(who))
    recent = np.flatnonzero(day >= mailings[0].first) if mailings else np.zeros(0, int)
    recent = recent[np.argsort(day[recent], kind="stable")]
    days = day[recent]
    for mailing in mailings:
        rows = recent[np.searchsorted(days, mailing.first) : np.searchsorted(days, mailing.last, "right")]
        arms = mailing.sent[who[rows]]
        lift[rows] = np.where(arms == NOTHING, 1, mailing.lift[who[rows]])
        discount[rows] = by_arm(mailing.messages, "discount")[arms]
    return lift, discount
