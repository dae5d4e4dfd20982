"""95% intervals, and the one rule by which a backtest says that one method clearly beat another."""

import math
from statistics import NormalDist
from typing import Any, NamedTuple, Self

import numpy as np

TAIL = 0.025
"""The chance that the truth lies beyond one given end of an interval."""
Z = 1.96  # the standard errors from the centre to each end


class Estimate(NamedTuple):
    """A figure with its 95% interval."""

    value: float
    low: float
    high: float

    @classmethod
    def around(cls, value: float, error: float) -> Self:
        """From a standard error."""
        return cls(value, value - Z * error, value + Z * error)

    @property
    def error(self) -> float:
        """The standard error that the interval's width implies."""
        return (self.high - self.low) / (2 * Z)


def clearly_beats(lead: float, error: float, comparisons: int = 1) -> bool:
    """Whether one method's lead over another is beyond chance.

    Where no method is truly ahead, the chance that any of the comparisons says so is at most `TAIL` (Bonferroni).
    That takes 1.96 standard errors for one comparison, 2.5 for four and 2.8 for ten.

    Args:
        lead: How much better it did on the same held-out cases.
        error: The standard error of that lead.
        comparisons: How many such leads are looked at on those cases.
    """
    return bool(lead > NormalDist().inv_cdf(1 - TAIL / comparisons) * error + 1e-9)  # rounding is no lead


def upper_tail(z: float) -> float:
    """The chance that a standard normal exceeds z."""
    return math.erfc(z / math.sqrt(2)) / 2


def wilson(share: Any, trials: Any) -> tuple[Any, Any]:
    """Wilson's interval for a share of so many independent trials: numbers, arrays or Polars expressions."""
    pull = Z**2 / trials
    centre, half = share + pull / 2, (pull * (share * (1 - share) + pull / 4)) ** 0.5
    return (centre - half) / (1 + pull), (centre + half) / (1 + pull)


def clopper_pearson(hits: np.ndarray, trials: np.ndarray, comparisons: int = 1) -> tuple[np.ndarray, np.ndarray]:
    """Exact intervals for the shares `hits` / `trials`, wide enough that so many `comparisons` all hold at once."""
    from scipy.special import betaincinv

    low = np.where(hits > 0, betaincinv(hits, trials - hits + 1, TAIL / comparisons), 0)
    return low, np.where(hits < trials, betaincinv(hits + 1, trials - hits, 1 - TAIL / comparisons), 1)


def clustered_ratio(tops: np.ndarray, bottoms: np.ndarray, clusters: np.ndarray) -> tuple[float, float]:
    """Σ tops / Σ bottoms, and its standard error when rows of one cluster go together. Clusters count from 0."""
    value, n = tops.sum() / bottoms.sum(), clusters.max() + 1
    residuals = np.bincount(clusters, tops - value * bottoms)
    return float(value), float(np.sqrt(n / (n - 1) * residuals @ residuals) / bottoms.sum())


def clustered_share(tops: np.ndarray, bottoms: np.ndarray, clusters: np.ndarray) -> Estimate:
    """A `clustered_ratio` from 0 to 1, with Wilson's interval at the sample size that its standard error implies."""
    value, error = clustered_ratio(tops, bottoms, clusters)
    trials = value * (1 - value) / error**2 if error > 1e-9 else len(np.unique(clusters[bottoms > 0]))
    low, high = wilson(value, trials)
    return Estimate(value, float(np.clip(low, 0, value)), float(np.clip(high, value, 1)))
