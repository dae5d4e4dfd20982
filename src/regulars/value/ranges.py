"""An 80% range for each customer's spend: 0 if they do not order, and a spread learned from the past if they do."""

from typing import Self

import numpy as np
from scipy.special import gammaincinv

from regulars.core.record import Record
from regulars.value.baselines import PointForecast

LOW, HIGH = 0.1, 0.9
SHARES = np.linspace(0, HIGH, 19)
GROUPS = 6
FEWEST_BUYERS = 40  # in a group


def _if_ordering(point: PointForecast) -> tuple[np.ndarray, np.ndarray]:
    chance = np.maximum(point.chance, 1e-9)
    return point.spend / chance, np.maximum(point.orders / chance, 1)


class SpendIntervals(Record):
    """Buyers' spend over what was expected of them, in groups by expected orders, since more orders average out."""

    edges: np.ndarray
    quantiles: np.ndarray
    """Groups × `SHARES`."""

    @classmethod
    def assumed(cls) -> Self:
        """For want of a past: a Gamma spread that narrows with the number of orders."""
        orders = 2.0 ** np.arange(GROUPS)
        shapes = 1 / (0.1 + 0.6 / orders[:, None])
        return cls(edges=orders[1:] * 0.75, quantiles=gammaincinv(shapes, SHARES) / shapes)

    @classmethod
    def fit(cls, point: PointForecast, spend: np.ndarray, ordered: np.ndarray) -> Self:
        """Learn from earlier guesses and what followed them."""
        usable = ordered & (point.spend > 0)
        expected, orders = (column[usable] for column in _if_ordering(point))
        if not (groups := min(GROUPS, len(orders) // FEWEST_BUYERS)):
            return cls.assumed()
        edges = np.unique(np.quantile(orders, np.arange(1, groups) / groups))
        ratios, group = spend[usable] / expected, np.searchsorted(edges, orders)
        members = [ratios[group == n] for n in range(len(edges) + 1)]
        return cls(edges=edges, quantiles=np.array([np.quantile(m if len(m) else ratios, SHARES) for m in members]))

    def bounds(self, point: PointForecast) -> tuple[np.ndarray, np.ndarray]:
        """The 10th and 90th percentiles, widened where needed to hold the expected spend."""
        expected, orders = _if_ordering(point)
        group, flat = np.searchsorted(self.edges, orders), self.quantiles.ravel()

        def percentile(share: float) -> np.ndarray:
            place = (1 - (1 - share) / np.maximum(point.chance, 1e-9)) / SHARES[1]
            below = np.clip(place, 0, len(SHARES) - 2).astype(np.intp)
            cell = group * len(SHARES) + below
            return np.where(place > 0, flat[cell] + (flat[cell + 1] - flat[cell]) * (place - below), 0) * expected

        return np.minimum(percentile(LOW), point.spend), np.maximum(percentile(HIGH), point.spend)
