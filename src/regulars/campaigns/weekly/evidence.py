"""What one week shows about each arm, as sums that add up over shards and name nobody."""

from typing import NamedTuple, Self

import numpy as np

from regulars.campaigns.weekly.cohort import ABSENT, NOTHING, Cohort, Mailing, by_arm
from regulars.campaigns.weekly.profiles import DORMANT, Population, Profiles
from regulars.campaigns.weekly.records import WEEK, Message

FLOOR = 0.1  # of the usual orders: added to each variance, since the least forecasts are the least sure
WAKING = 0.3  # of the usual orders: what a coefficient of 1 adds for someone dormant
WILDEST = 4  # an order's profit counts as at most this many usual ones above or below what was expected


class Evidence(NamedTuple):
    """Weighted least squares' sums for each arm: the products of the terms and, last, of the outcome."""

    messages: list[str]
    """The label of each arm after the first."""
    terms: list[str]
    orders: np.ndarray
    """Arms × columns × columns, for the number of orders."""
    values: np.ndarray
    """The same for the profit of an order, beyond what the customer's habits and the known discount imply."""
    counts: np.ndarray
    """Arms × 2: the sum of squares that Poisson orders would have, and the number of buyers."""

    @classmethod
    def of(
        cls,
        profiles: Profiles,
        messages: list[Message],
        arms: np.ndarray,
        lift: np.ndarray | float,
        orders: np.ndarray,
        profit: np.ndarray,
    ) -> Self:
        """From each person's arm (`ABSENT` to leave them out), its expected lift, and their orders and profit."""
        p, terms, discounts = profiles, matrix(profiles), by_arm(messages, "discount")
        variance = p.orders * lift + FLOOR * p.usual_orders
        counted = np.minimum(orders, 4 + 6 * variance)
        by_orders = np.column_stack([order_terms(p, terms), counted.astype(np.float32)])
        by_orders /= np.sqrt(variance).astype(np.float32)[:, None]
        extra = (profit / np.maximum(orders, 1) - p.per_order(discounts[np.maximum(arms, NOTHING)])) / p.unit
        sums, counts = np.zeros((2, len(discounts), *[len(p.terms) + 1] * 2)), np.zeros((len(discounts), 2))
        for arm in range(len(discounts)):
            rows = np.flatnonzero(arms == arm)
            buyers = rows[orders[rows] > 0]
            by_value = np.column_stack([terms[buyers], extra[buyers].clip(-WILDEST, WILDEST)])
            by_value *= np.sqrt(np.minimum(orders[buyers], 3))[:, None]
            for part, x in enumerate([by_orders[rows].astype(float), by_value]):
                sums[part, arm] = x.T @ x
            counts[arm] = (counted[rows] / variance[rows]).sum(), len(buyers)
        return cls([message.label for message in messages], list(p.terms), sums[0], sums[1], counts)

    def plus(self, other: "Evidence") -> "Evidence":
        """With that of other people in the same week."""
        return Evidence(*self[:2], self.orders + other.orders, self.values + other.values, self.counts + other.counts)

    def under(self, messages: list[str], terms: list[str]) -> "Evidence":
        """For just these messages and terms. A term that the week lacked was 0 for everyone."""
        arms = [NOTHING, *(self.messages.index(label) + 1 if label in self.messages else -1 for label in messages)]
        columns = [*(self.terms.index(name) if name in self.terms else -1 for name in terms), len(self.terms)]
        orders, values = (np.pad(sums, (0, 1))[np.ix_(arms, columns, columns)] for sums in (self.orders, self.values))
        return Evidence(messages, terms, orders, values, np.pad(self.counts, (0, 1))[arms, :2])


def week_evidence(population: Population, cohort: Cohort, mailing: Mailing, disturbed: np.ndarray | bool) -> Evidence:
    """Of a week whose orders are known, less the people who were `disturbed` by some other list."""
    profiles = population.profiles(cohort, mailing.known, mailing.first, mailing.messages)
    arms = np.where((mailing.chosen == ABSENT) | disturbed, ABSENT, mailing.sent)
    lift = np.where(arms > NOTHING, mailing.lift, 1)
    return Evidence.of(profiles, mailing.messages, arms, lift, *_outcomes(cohort, mailing.first, mailing.last))


def quiet_evidence(population: Population, cohort: Cohort, first: int) -> Evidence:
    """Of a week before any was planned. It shows where the forecast errs, which then is not put down to a message."""
    profiles = population.profiles(cohort, first - 1, first, [])
    arms = np.where(profiles.orders > 0, NOTHING, ABSENT)
    return Evidence.of(profiles, [], arms, 1, *_outcomes(cohort, first, first + WEEK - 1))


def _outcomes(cohort: Cohort, first: int, last: int) -> tuple[np.ndarray, np.ndarray]:
    return cohort.total(cohort.sales.orders, first, last), cohort.total(cohort.sales.profit, first, last)


def matrix(profiles: Profiles) -> np.ndarray:
    """People × terms."""
    return np.array(list(profiles.terms.values()), np.float32).T


def order_terms(profiles: Profiles, terms: np.ndarray) -> np.ndarray:
    """That matrix in units of orders."""
    scaled = terms * profiles.orders.astype(np.float32)[:, None]
    dormant = [name.startswith(DORMANT) for name in profiles.terms]
    scaled[:, dormant] = terms[:, dormant] * (WAKING * profiles.usual_orders)
    return scaled
