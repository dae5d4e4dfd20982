"""What is expected of each customer with no message, and the terms on which a message's effect may depend."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy.special import expit

from regulars.campaigns.weekly.cohort import NOTHING, Cohort
from regulars.campaigns.weekly.records import WEEK, Message
from regulars.stats.shares import SharePrior
from regulars.value import gammagamma, pareto
from regulars.value.btyd import FIT_CUSTOMERS, PENALTY

EVERYONE, DORMANT, BARGAIN = "everyone", "dormant", "discount"
MESSAGED, AFTER = "messaged", "after:"
"""The term for having had any message lately, and the start of the name of that for each one."""
LINGERING = np.array([0.4, 0.3, 0.2, 0.1])
"""The shares of a message's later effect that are taken to fall in each of the next weeks."""
MARGIN_ORDERS = 3  # the orders' worth of evidence that the shop's margin and discount add to each person's


class Missing(NamedTuple):
    """Days for which the history lacks a share of the shop's orders."""

    first: int
    last: int
    share: float


def _clock(days: np.ndarray, missing: list[Missing]) -> np.ndarray:
    """The days on a calendar that leaves those out."""
    if not missing:
        return days.astype(float)
    start = min(gap.first for gap in missing) - 1
    lost = np.zeros(max(gap.last for gap in missing) + 1 - start)
    for gap in missing:
        lost[gap.first - start : gap.last + 1 - start] += gap.share
    return days - np.minimum(lost, 1).cumsum()[np.clip(days - start, 0, len(lost) - 1)]


class Habits(NamedTuple):
    """Each person's orders up to a day. One that followed a message counts as 1 / its lift."""

    orders: np.ndarray
    repeats: np.ndarray
    lifespan: np.ndarray
    age: np.ndarray
    full: np.ndarray
    earned: np.ndarray
    """The profit that there would have been at the full price."""
    own_orders: np.ndarray
    """The orders for which no weekly message offered a discount, of which the next three are sums."""
    own_full: np.ndarray
    own_discount: np.ndarray
    bargains: np.ndarray

    @classmethod
    def of(cls, cohort: Cohort, known: int, missing: list[Missing]) -> Self:
        """From the sales up to the day `known`. Time stands still on `missing` days."""
        rows = cohort.sales.day <= known
        who, day, orders, full, discount, profit = (column[rows] for column in cohort.sales)
        lift, offered = (column[rows] for column in cohort.prompted)

        def total(values: np.ndarray) -> np.ndarray:
            return np.bincount(who, values, cohort.size)

        buyer, bought = who[orders > 0], day[orders > 0]
        starts = np.diff(buyer, prepend=-1) != 0
        first, last = np.full((2, cohort.size), known)
        first[buyer[starts]], last[buyer[np.roll(starts, -1)]] = bought[starts], bought[np.roll(starts, -1)]
        start, own = _clock(first, missing), (offered == 0) & (orders > 0)
        return cls(
            orders=total(orders),
            repeats=total(orders * (day > first[who]) / lift),
            lifespan=_clock(last, missing) - start,
            age=_clock(np.array(known), missing) + 1 - start,
            full=total(full),
            earned=total(profit + discount),
            own_orders=total(own * orders),
            own_full=np.maximum(total(own * full), 0),
            own_discount=total(own * discount),
            bargains=total(own * orders * (discount > 0.005 * full)),
        )


class Profiles(NamedTuple):
    """A row per person."""

    orders: np.ndarray
    """Those expected in a week with no message."""
    size: np.ndarray
    """The value of an order at the full price. The next two are shares of it."""
    margin: np.ndarray
    discount: np.ndarray
    """What they usually get without being sent one."""
    unit: np.ndarray
    """The profit of an order of their size at the shop's margin."""
    usual_orders: float
    """Of the shop's average customer."""
    terms: dict[str, np.ndarray]
    """Each is from 0 to 1, and scales their own orders. One that starts with `DORMANT` scales the usual orders."""

    def per_order(self, discount: float | np.ndarray = 0) -> np.ndarray:
        """The profit of an order, under a message's discount."""
        return self.size * (self.margin - np.maximum(self.discount, discount))


@dataclass(frozen=True)
class Population:
    """How a shop's customers vary, toward which each person's few orders are shrunk."""

    timing: np.ndarray
    """Pareto/NBD's parameters, with time in days."""
    sizes: np.ndarray
    """Gamma-Gamma's."""
    usual_orders: float
    usual_size: float
    margin: float
    discount: float
    traits: dict[str, list[str]]
    """The names of each trait's labels."""
    shares: dict[str, SharePrior]
    missing: list[Missing]

    @classmethod
    def fit(cls, sample: Cohort, known: int, traits: dict[str, list[str]], missing: list[Missing]) -> Self:
        """From a fair sample of the customers, and their orders up to the day `known`."""
        habits = Habits.of(sample, known, missing)
        rows = np.flatnonzero(habits.orders)[:FIT_CUSTOMERS]
        h = Habits(*(column[rows] for column in habits))
        timing, paid = pareto.fit(h.repeats.round(1), h.lifespan, h.age, penalty=PENALTY), h.full > 0
        count, full = (h.orders[paid], h.full[paid]) if paid.any() else np.ones((2, 1))
        counts = _counts(sample, habits, known, traits)
        return cls(
            timing=timing,
            sizes=np.asarray(gammagamma.fit(count, full / count, penalty=PENALTY, least_q=2)),
            usual_orders=WEEK * (h.repeats.sum() + 1) / h.age.sum(),
            usual_size=float(np.median(full / count)),
            margin=h.earned[paid].sum() / full.sum(),
            discount=h.own_discount.sum() / max(h.own_full.sum(), 1e-9),
            traits=traits,
            missing=missing,
            shares={name: SharePrior.fit(hits[rows], of[rows]) for name, (hits, of) in counts.items() if hits.any()},
        )

    def profiles(
        self, cohort: Cohort, known: int, first: int, messages: list[Message], *, as_chosen: bool = False
    ) -> Profiles:
        """For the week that starts on the day `first`, from the orders up to the day `known`.

        With `as_chosen`, the holdout is taken to have had what was chosen for it, so that it is chosen for alike.
        """
        h, (r, alpha, _, _) = Habits.of(cohort, known, self.missing), self.timing
        alive = expit(-pareto.odds_gone(self.timing, h.repeats, h.lifespan, h.age, pareto.QUICK))
        pace, away = WEEK * (r + h.repeats) / (alpha + h.age), h.age - h.lifespan - 1
        count = np.maximum(h.orders, 1)
        size = gammagamma.order_value(self.sizes, count, np.maximum(h.full, 0) / count)
        prior = MARGIN_ORDERS * size
        overdue = away * (r + h.repeats) / (alpha + h.lifespan + away / 2)  # in their own usual gaps
        frequent, large = pace / self.usual_orders, size / self.usual_size
        terms: dict[str, np.ndarray] = {
            EVERYONE: np.ones(cohort.size),
            "active": alive,
            "gone": 1 - alive,
            "once": h.orders < 2,
        }
        terms |= {f"overdue:{times:g}": _above(overdue, times, 4) for times in (0.25, 0.5, 1, 2)}
        terms |= {"early": 1 - _above(overdue, 0.7, 4)}
        terms |= {f"recent:{days}": away < days for days in (7, 14, 28)}
        terms |= {f"away:{days}": away >= days for days in (28, 56, 112)}
        terms |= {f"new:{days}": h.age < days for days in (28, 56, 112)} | {"established": h.age >= 182}
        terms |= {"frequent": _above(frequent, 1.6, 4), "rare": 1 - _above(frequent, 1, 4)}
        terms |= {"large": _above(large, 1.1, 8), "largest": _above(large, 1.5, 8), "small": 1 - _above(large, 0.9, 8)}
        counts = _counts(cohort, h, known, self.traits)
        tastes = {name: shares.leaning(*counts[name]) for name, shares in self.shares.items()}
        terms |= tastes | {DORMANT: 1 - alive}
        if BARGAIN in tastes:
            terms |= {"full price": 1 - tastes[BARGAIN], f"{DORMANT}&{BARGAIN}": (1 - alive) * tastes[BARGAIN]}
        terms |= _lately(cohort, first, messages, as_chosen)
        return Profiles(
            orders=alive * pace * (h.orders > 0),
            size=size,
            margin=(h.earned + prior * self.margin) / (np.maximum(h.full, 0) + prior),
            discount=(h.own_discount + prior * self.discount) / (h.own_full + prior),
            unit=size * max(self.margin, 0.1),
            usual_orders=self.usual_orders,
            terms=terms,
        )


def _above(values: np.ndarray, edge: float, steepness: int) -> np.ndarray:
    """A soft step from 0 to 1."""
    return 1 - 1 / (1 + (values / edge) ** steepness)


def _counts(
    cohort: Cohort, habits: Habits, known: int, traits: dict[str, list[str]]
) -> dict[str, tuple[np.ndarray, np.ndarray]]:
    """For each share that is a term, how many of each person's orders or lines had it, and of how many."""
    counts, rows = {BARGAIN: (habits.bargains, habits.own_orders)}, cohort.lines.day <= known
    who = cohort.lines.who[rows].astype(np.int64)
    for trait, names in traits.items():
        width = len(names) + 1
        cells = np.bincount(who * width + cohort.lines.labels[trait][rows] + 1, minlength=cohort.size * width)
        lines = (table := cells.reshape(-1, width)).sum(1)
        counts |= {f"{trait}:{name}": (table[:, column], lines) for column, name in enumerate(names, 1)}
    return counts


def _lately(cohort: Cohort, first: int, messages: list[Message], as_chosen: bool) -> dict[str, np.ndarray]:
    """Each person's `LINGERING` share of the messages that they had in the last weeks: of any, and of each."""
    labels = [message.label for message in messages]
    lately, everyone = np.zeros((len(labels) + 2, cohort.size), np.float32), np.arange(cohort.size)
    for mailing in cohort.mailings:
        if mailing.first < first and (weeks := max(round((first - mailing.first) / WEEK), 1)) <= len(LINGERING):
            rows = np.array([0, *(labels.index(m.label) + 2 if m.label in labels else 1 for m in mailing.messages)])
            arms = np.maximum(mailing.chosen, NOTHING) if as_chosen else mailing.sent
            lately[rows[arms], everyone] += LINGERING[weeks - 1]
    return {MESSAGED: lately[1:].sum(0)} | {AFTER + label: row for label, row in zip(labels, lately[2:], strict=True)}
