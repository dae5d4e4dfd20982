"""Who takes the shop's swings. Often the largest customers order all year, and occasional ones make the season."""

from typing import Self

import numpy as np

from regulars.core.record import Record
from regulars.value.base import Outlook
from regulars.value.snapshots import Snapshot

RIDGE = 0.05  # swings much smaller than this, summed as squared logarithms, teach nothing
MOST = 0.8  # no customer swings less than 0.2 or more than 1.8 times as much as the shop


def _standing(outlook: Outlook) -> np.ndarray:
    return np.log(outlook.rate * outlook.size + 1e-12)


class Sway(Record):
    """A customer's spend moves as the shop's level to the power 1 + `slope` × (their log pace − `centre`)."""

    slope: float
    centre: float
    usual_level: float
    """The mean log level of the snapshots, at which the corrections were learned."""

    @classmethod
    def fit(cls, snapshots: list[Snapshot], now: Outlook) -> Self | None:
        """Regress each snapshot's lean toward large customers on its level."""
        usable = [snapshot for snapshot in snapshots if snapshot.spend.any()]
        if len(usable) < 4:
            return None
        levels, leans = np.log([snapshot.spend_level for snapshot in usable]), []
        for snapshot in usable:
            standing, expected = _standing(snapshot.outlook), snapshot.outlook.spend
            standing -= np.average(standing, weights=expected)
            leans.append(
                np.average(standing, weights=snapshot.spend) / (np.average(standing**2, weights=expected) + 0.1)
            )
        swings = levels - levels.mean()
        slope = swings @ leans / (swings @ swings + RIDGE)
        return cls(slope=slope, centre=np.average(_standing(now), weights=now.spend), usual_level=levels.mean())

    def factor(self, outlook: Outlook, level: float) -> np.ndarray:
        """What each customer's spend is multiplied by, beyond the level itself."""
        power = np.clip(self.slope * (_standing(outlook) - self.centre), -MOST, MOST)
        return np.exp(power * (np.log(level) - self.usual_level))
