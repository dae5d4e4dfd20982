"""Each customer's own rhythm, which gives their stage and the likely day of their next order.

Gaps between orders are taken as Weibull, with the customer's own mean and evenness, drawn toward the shop's while
they have few orders.
"""

from typing import NamedTuple, Self

import numpy as np

from regulars.core.record import Record
from regulars.value.transactions import PurchaseStats

STAGES = ("new", "active", "slipping", "lapsed")
NEW, ACTIVE, SLIPPING, LAPSED = range(4)
UNUSUAL = 0.1  # a customer is slipping once fewer than this share of their gaps would last so long
SHORTEST_SILENCE, SHORTEST_LAPSE, NEW_DAYS = 14, 60, 30


class WeibullGaps(NamedTuple):
    """Per customer: the usual days between orders, and the Weibull shape, which is higher the more even they are."""

    gap: np.ndarray
    shape: np.ndarray

    @property
    def scale(self) -> np.ndarray:
        """The gap over Γ(1 + 1/shape), by a parabola that is within 1.5% for these shapes."""
        inverse = 1 / self.shape
        return self.gap / (1 - 0.46 * inverse * (1 - inverse))


class GapPrior(Record):
    """The shop's typical customer."""

    gap: float
    unevenness: float

    @classmethod
    def fit(cls, stats: PurchaseStats) -> Self:
        """Take the middle of the customers who have enough orders to tell."""
        returned = stats.repeats > 0
        gaps, uneven = stats.lifespan[returned] / stats.repeats[returned], stats.unevenness[stats.count > 2]
        gap = np.median(np.r_[gaps, [NEW_DAYS] * max(3 - len(gaps), 0)])
        return cls(gap=gap, unevenness=(np.minimum(uneven, 2).sum() + 3) / (len(uneven) + 3))

    def gaps(self, stats: PurchaseStats) -> WeibullGaps:
        """The shop's customer counts as three gaps for the evenness, and one for the mean, or less if gaps are even."""
        evidence = np.maximum(stats.repeats - 1, 0)
        uneven = (np.nan_to_num(stats.unevenness) * evidence + 3 * self.unevenness) / (evidence + 3)
        weight = np.clip(uneven, 0.01, 1)
        gap = (stats.lifespan + weight * self.gap) / (stats.repeats + weight)
        return WeibullGaps(gap, np.clip(np.maximum(uneven, 1e-4) ** -0.543, 0.8, 12))  # Justus' rule: shape ≈ CV^−1.086


def stages(stats: PurchaseStats, gaps: WeibullGaps) -> np.ndarray:
    """Each customer's place in `STAGES`."""
    unusual = gaps.scale * (-np.log(UNUSUAL)) ** (1 / gaps.shape)
    slips = np.maximum(np.clip(unusual, 1.5 * gaps.gap, np.maximum(365, 1.5 * gaps.gap)), SHORTEST_SILENCE)
    lapses = np.maximum(np.minimum(3 * slips, np.maximum(365, 1.5 * slips)), SHORTEST_LAPSE)
    stage = np.where((stats.repeats == 0) | (stats.age < NEW_DAYS), NEW, ACTIVE)
    return np.where(stats.silence > lapses, LAPSED, np.where(stats.silence > slips, SLIPPING, stage))


def days_to_next(stats: PurchaseStats, gaps: WeibullGaps, within: int, chance: np.ndarray) -> np.ndarray:
    """The wait from today after which a customer is as likely as not to have ordered, given the silence so far.

    `chance` is that of any order `within` so many days. Where it is under a half, the wait is all of them. One who is
    far overdue has broken their rhythm, so their wait is never put below a share of the excess.
    """
    scale, silence, share = gaps.scale, stats.silence, 0.5 / np.maximum(chance, 0.5001)
    so_far, at_end = ((silence + 0.5) / scale) ** gaps.shape, ((silence + within + 0.5) / scale) ** gaps.shape
    wait = scale * (so_far - np.log1p(share * np.expm1(so_far - at_end))) ** (1 / gaps.shape) - silence
    broken = np.minimum((silence - gaps.gap) / 3, within / 2)
    return np.where(chance < 0.5, within, np.clip(np.maximum(wait, broken).round(), 1, within))


def days_by_average_gap(stats: PurchaseStats, shop_gap: float, within: int) -> np.ndarray:
    """The naive rule: the last order plus the customer's average gap, or tomorrow if that has passed."""
    gap = np.where(stats.repeats > 0, stats.lifespan / np.maximum(stats.repeats, 1), shop_gap)
    return np.clip((gap - stats.silence).round(), 1, within)
