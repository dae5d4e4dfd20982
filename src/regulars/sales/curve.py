"""How a newcomer's spend builds up with age, from which young customers are completed."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from regulars.sales.days import KnownDays, at
from regulars.sales.lifetimes import Lifetimes

LONGEST = 1095
FEWEST = 20
"""So many newcomers must have reached an age for it to count as seen."""
STRETCH = 3
"""Spend is extrapolated up to this many times the age that has been seen."""
DRIFT, GUESS = 0.15, 0.35
"""The relative errors allowed for seasons and trends in what is forecast, and for what is extrapolated."""
_EDGES = np.r_[1, 8, 15, np.arange(30, LONGEST, 30), LONGEST]
_COHORT_DAYS, _COHORT_SPREAD = 30, 0.3


@dataclass(frozen=True)
class SpendCurve:
    """A chain ladder: what newcomers buy and get refunded at each age, each cohort at a level of its own."""

    origin: int
    seen: np.ndarray
    """The share of each day's orders that the history has."""
    new: np.ndarray
    """Whether the customers who first ordered on each day are learnt from."""
    all_new: bool
    """Whether even the first months' are, since there are too few others."""
    first_day: float
    bought: np.ndarray
    refunded: np.ndarray
    """Per newcomer and day, between each two of `_EDGES`."""
    reach: int
    """The days that enough newcomers have had."""
    noise: float
    """The squared relative error of `bought`, were it seen in one newcomer only."""
    ages: np.ndarray
    """The days that each newcomer has had, ascending."""

    @classmethod
    def fit(cls, customers: Lifetimes, known: KnownDays, span: int | None = None) -> Self:
        """Learn from the first `span` days: by default, all of them."""
        span = span or known.span
        seen, new = 1 - known.missing(holidays=False)[:span], known.surely_new()[:span]
        joined = customers.joined - known.origin
        if all_new := bool(at(new, joined).sum() < max(FEWEST, 0.1 * at(seen > 0, joined).sum())):
            new = seen > 0
        chosen = at(new, joined)
        ages = np.sort(span - joined[chosen])
        reach = int(ages[-min(FEWEST, (len(ages) + 1) // 2)]) if len(ages) else 0
        later, first_day = customers.later, customers.first_day[chosen].sum() / max(len(ages), 1)
        seen_yet = (later.age < LONGEST) & (joined[later.owner] + later.age < span)
        owner, age, net, _ = later.where(chosen[later.owner] & seen_yet)

        days, steps = np.flatnonzero(new), len(_EDGES) - 1
        exposure = np.zeros((span // _COHORT_DAYS + 1, steps))
        newcomers = np.bincount(joined[chosen], minlength=span)[days, None]
        np.add.at(exposure, days // _COHORT_DAYS, newcomers * _days_seen(seen, days, LONGEST))
        step = np.searchsorted(_EDGES, age, "right") - 1
        cells, rates, noises = joined[owner] // _COHORT_DAYS * steps + step, [], []
        for money in (net.clip(0), (-net).clip(0)):
            sums = np.bincount(cells, money, exposure.size).reshape(exposure.shape)
            each = np.bincount(owner, money)
            lump = (each**2).sum() / each.sum() if each.any() else 1.0
            rates.append(_extended(_ladder(sums, exposure, lump / _COHORT_SPREAD**2), reach))
            noises.append(lump * len(ages) / each.sum() if each.any() else 0.0)
        return cls(known.origin, seen, new, all_new, first_day, rates[0], rates[1], reach, noises[0], ages)

    @property
    def longest(self) -> int:
        """The most days that can be estimated."""
        return min(STRETCH * self.reach, LONGEST) if self.reach >= 14 else self.reach

    def totals(self, days: int) -> tuple[float, float]:
        """What a newcomer buys, and gets refunded, after their first day and within so many."""
        widths = np.diff(_EDGES.clip(max=days))
        return float(widths @ self.bought), float(widths @ self.refunded)

    def worth(self, days: int) -> float:
        """A newcomer's net spend in their first days."""
        bought, refunded = self.totals(days)
        return self.first_day + bought - refunded

    def developed(self, days: int) -> tuple[np.ndarray, np.ndarray]:
        """For a first order on each day: the shares of those `totals` that the history has had the chance to see."""
        seen = _days_seen(self.seen, np.arange(len(self.seen)), days)
        bought, refunded = (
            seen @ rates / total if total > 0 else np.ones(len(seen))
            for rates, total in zip((self.bought, self.refunded), self.totals(days), strict=True)
        )
        return bought, refunded

    def doubt(self, days: int, developed: float) -> float:
        """The relative error that the curve adds to the later spend of customers so far developed on average."""
        total, witnessed = self.totals(days)[0], min(days, self.reach)
        guessed = 1 - self.totals(witnessed)[0] / total if total > 0 else 0
        witnesses = max((self.ages >= witnessed * 0.75).sum(), 1)
        return float(np.sqrt((1 - developed) ** 2 * (DRIFT**2 + self.noise / witnesses) + (GUESS * guessed) ** 2))


def _days_seen(seen: np.ndarray, joined: np.ndarray, days: int) -> np.ndarray:
    """For first orders on some days, the days of each step of age that the history has, up to an age."""
    return np.diff(np.r_[0, np.cumsum(seen)].take(joined[:, None] + _EDGES.clip(max=days), mode="clip"))


def _ladder(sums: np.ndarray, exposure: np.ndarray, prior: float) -> np.ndarray:
    """Rates by age, fitted in turn with the cohorts' levels, which are drawn toward 1 by `prior` money."""
    levels = np.ones(len(sums))
    for _ in range(25):
        rates = sums.sum(0) / (levels @ exposure).clip(1e-9)
        levels = (sums.sum(1) + prior) / (exposure @ rates + prior)
    return rates * (exposure.sum(0) > 1e-6)


def _extended(rates: np.ndarray, reach: int) -> np.ndarray:
    """Past the ages that have been seen, the rate goes on fading about as it did in their later two thirds."""
    middles = (_EDGES[:-1] + _EDGES[1:]) / 2
    if reach < 14 or reach >= LONGEST:
        return rates
    spent = np.interp(np.array([1, 2, 3]) * reach / 3, _EDGES, np.r_[0, np.cumsum(rates * np.diff(_EDGES))])
    middle, last = np.diff(spent) / (reach / 3)
    fading = np.clip(np.log(middle / last) / np.log(5 / 3), 0, 1.5) if min(middle, last) > 0 else 0.5
    ahead = last * (middles / (reach * 5 / 6)) ** -((fading + 0.5) / 2)
    return np.where(middles <= reach, rates, ahead)
