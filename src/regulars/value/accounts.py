"""How far a shop's few very large accounts share in its seasons.

They often buy all year round while everyone else peaks. Since they rule the squared error, giving them the shop's
whole rise or fall is costly.
"""

from typing import Self

import numpy as np

from regulars.core.record import Record
from regulars.value.btyd import BtydForecast
from regulars.value.level import DailySales

LARGE = 15  # times the average customer's forecast, at which a customer counts half as a large account
PERIOD = 28
FOLLOW, FOLLOW_DOUBT = 0.5, 0.5  # what is assumed before the shop's own history is read


class LargeAccounts(Record):
    """Shares out the shop's level: a large account gets it to the power of `follow`, and the rest make up the total."""

    large: float
    follow: float
    """Their rise for each 1% that the other customers rise."""
    level: float
    scale: float = 1

    @classmethod
    def fit(cls, btyd: BtydForecast, spend: np.ndarray, level: float) -> Self:
        """`spend` is each customer's forecast before the level."""
        large = LARGE * max(btyd.spend.mean(), 1e-9)
        accounts = cls(large=large, follow=_follow(btyd, _largeness(btyd, large)), level=level)
        shared_out = spend @ accounts.levels(btyd)
        return accounts.model_copy(update={"scale": level * spend.sum() / shared_out}) if shared_out else accounts

    def levels(self, btyd: BtydForecast) -> np.ndarray:
        """The factor for each customer's spend."""
        return self.scale * self.level ** (1 + (self.follow - 1) * _largeness(btyd, self.large))


def _largeness(btyd: BtydForecast, large: float) -> np.ndarray:
    return btyd.spend**2 / (btyd.spend**2 + large**2)


def _follow(btyd: BtydForecast, largeness: np.ndarray) -> float:
    """The slope of the large accounts' busyness on the others', period by period, drawn toward `FOLLOW`."""
    theirs, others = (DailySales(btyd, money=True, weights=weights) for weights in (largeness, 1 - largeness))
    if not theirs.squares.any():
        return FOLLOW

    def by_period(daily: np.ndarray) -> np.ndarray:
        return daily[: len(daily) // PERIOD * PERIOD].reshape(-1, PERIOD).sum(1)

    swing = by_period(others.repeats - others.expected) / np.maximum(by_period(others.expected), 1e-9)
    lump = theirs.squares.sum() / theirs.repeats.sum()  # the variance of their sales, per unit expected
    expected = by_period(theirs.expected) / lump
    excess = by_period(theirs.repeats) / lump - expected * (1 + swing)  # over what following in full would give
    purity = np.average(largeness, weights=largeness * btyd.spend)  # smaller customers dilute what can be seen
    signal, prior = purity * swing, 1 / FOLLOW_DOUBT**2
    apart = (signal @ excess + (FOLLOW - 1) * prior) / (signal**2 @ expected + prior)
    return float(np.clip(1 + apart, 0, 1.5))
