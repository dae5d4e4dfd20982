"""From past weeks' evidence to the profit that each message is expected to add for each person, and how surely.

The number of orders and the profit of an order are two regressions. A message's discount and cost are known.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from regulars.campaigns.weekly.cohort import by_arm
from regulars.campaigns.weekly.effects import Effects, Prior, Sums, fit_effects
from regulars.campaigns.weekly.evidence import Evidence, matrix, order_terms
from regulars.campaigns.weekly.profiles import BARGAIN, Profiles
from regulars.campaigns.weekly.records import Message

HALF_LIFE = 52
"""The weeks after which evidence counts for half."""
QUIET_WEEKS = 8
"""So many weeks before the first also count as evidence, as if they were a `HALF_LIFE` older."""
TRIAL_ORDERS = 50
"""A message has had a first trial once it has gone to people who would have placed about this many orders."""
LARGE_LIFT, LARGE_VALUE = 0.5, 0.2
HOPE = 0.1
"""What a message is at first taken to add to orders. A discount is also taken to pay with those who love one."""
PROBATION = 2
"""The weeks of orders that it takes to see whether a discount's extra orders were only brought forward."""


class Lesson(NamedTuple):
    """A week's evidence, and how many weeks ago it was."""

    evidence: Evidence
    age: float


class Gains(NamedTuple):
    """People × arms. The first arm is no message, which gains 0."""

    mean: np.ndarray
    """The extra profit, after the message's cost and discount."""
    error: np.ndarray
    lift: np.ndarray
    """What it multiplies that week's orders by."""
    stake: np.ndarray
    """What its discount gives away on orders that would have come anyway, times how `unproven` it is."""


@dataclass(frozen=True)
class Learner:
    """What is believed of each message."""

    messages: list[Message]
    terms: list[str]
    orders: Effects
    values: Effects
    novelty: np.ndarray
    """By arm: from 1 for a message that has never been sent, toward 0."""
    unproven: np.ndarray
    """By arm: 1 during its `PROBATION`, and then halving with each week of its orders."""

    @classmethod
    def fit(cls, lessons: list[Lesson], messages: list[Message], terms: list[str], margin: float) -> Self:
        """`margin` is the shop's, as a share of the full price."""
        labels, discounts = [message.label for message in messages], by_arm(messages, "discount")[1:]
        weeks = [(one.evidence.under(labels, terms), 0.5 ** (one.age / HALF_LIFE)) for one in lessons]
        paying = np.minimum(discounts / np.maximum(margin - discounts, 1e-9), 1)  # the lift that pays for the discount
        hopes = np.zeros((len(messages), len(terms)))
        hopes[:, 0] = HOPE
        if BARGAIN in terms:
            hopes[:, terms.index(BARGAIN)] = paying
        else:
            hopes[:, 0] += paying / 2
        orders = [_levelled(week, weight) for week, weight in weeks]
        values = [Sums(week.values, week.counts[:, 1], weight) for week, weight in weeks]
        seen = sum((weight * week.orders[:, 0, 0] for week, weight in weeks), np.zeros(len(messages) + 1))
        tried = sum((week.orders[:, 0, 0] > 0 for week, _ in weeks), np.zeros(len(messages) + 1))
        return cls(
            messages,
            terms,
            fit_effects(
                orders, labels, terms, Prior(LARGE_LIFT, LARGE_LIFT + paying, hopes, noise=1, borrowing=discounts > 0)
            ),
            fit_effects(values, labels, terms, Prior(LARGE_VALUE, LARGE_VALUE + paying / 4, 0 * hopes, noise=0.3)),
            np.r_[0, (1 + seen[1:] / TRIAL_ORDERS) ** -2],
            np.minimum(0.5 ** (tried + 1 - PROBATION), 1),
        )

    def gains(self, profiles: Profiles) -> Gains:
        """For people who have the terms that it was fitted for."""
        p, terms = profiles, matrix(profiles)
        scaled = order_terms(p, terms)
        orders = np.maximum(p.orders + _times(scaled, self.orders.base), 0.2 * p.orders)
        correction = p.unit * _times(terms, self.values.base)
        usual = p.per_order() + correction
        mean, error, lift, stake = np.zeros((4, len(orders), len(self.messages) + 1), np.float32)
        lift[:, 0] = 1
        for m, message in enumerate(self.messages):
            prompted = np.maximum(orders + _times(scaled, self.orders.mean[m]), 0)
            value = p.per_order(message.discount) + correction + p.unit * _times(terms, self.values.mean[m])
            later = p.orders * (self.orders.later[m] * usual + self.values.later[m] * p.unit)
            mean[:, m + 1] = prompted * value - orders * usual + later - message.cost
            error[:, m + 1] = np.sqrt(
                value**2 * _variance(scaled, self.orders.covariance[m])
                + (prompted * p.unit) ** 2 * _variance(terms, self.values.covariance[m])
            )
            lift[:, m + 1] = (prompted + 1e-9) / (orders + 1e-9)
            stake[:, m + 1] = p.orders * (p.per_order() - p.per_order(message.discount)) * self.unproven[m + 1]
        return Gains(mean, error, lift.clip(0.25, 8).astype(np.float16), stake)


def _times(x: np.ndarray, coefficients: np.ndarray) -> np.ndarray:
    return x @ coefficients.astype(np.float32)


def _variance(x: np.ndarray, covariance: np.ndarray) -> np.ndarray:
    return np.maximum(np.einsum("ij,ij->i", _times(x, covariance), x), 0)


def _levelled(week: Evidence, weight: float) -> Sums:
    """The sums for orders beyond the forecast, in units of that week's level, which a season may double."""
    level = max((week.orders[0, 0, -1] + 30) / (week.orders[0, 0, 0] + 30), 0.1)
    change = np.eye(week.orders.shape[1])
    change[-1, -1], change[0, -1] = 1 / level, -1
    return Sums(change.T @ week.orders @ change * level, week.counts[:, 0] / level, weight)
