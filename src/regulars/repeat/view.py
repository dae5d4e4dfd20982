"""The tallies of one entity, link by link, as a feature's formula sees them."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from regulars.repeat.tallies import DATED, OVERALL, PERIODS

WINDOWS = {
    "all": (0, None, ""),
    "1d": (0, 1, "on the last day"),
    "7d": (0, 7, "in the last 7 days"),
    "30d": (0, 30, "in the last 30 days"),
    "90d": (0, 90, "in the last 90 days"),
    "month2": (30, 60, "in the month before last"),
    "month3": (60, 90, "three months back"),
}
"""Each window's span in days before the cut-off, and its words."""
_EDGES = (0, *PERIODS, None)


def ratio(top: np.ndarray, bottom: np.ndarray) -> np.ndarray:
    """A quotient, which is missing where the bottom is not positive."""
    return top / np.where(bottom > 0, bottom, np.nan)


@dataclass(frozen=True)
class TallyView:
    """Each tally is an attribute: `view.purchases`. The dated ones cover the view's window."""

    tallies: Mapping[str, np.ndarray]
    """For each entity, tallies × links."""
    facts: Mapping[str, np.ndarray]
    """What is known of each link apart from tallies."""
    target: str
    entity: str
    window: str = "all"

    def __getattr__(self, name: str) -> np.ndarray:
        table = self.tallies[self.entity]
        if name in OVERALL:
            return table[OVERALL.index(name)]
        start, end, _ = WINDOWS[self.window]
        periods = table[len(OVERALL) + DATED.index(name) :: len(DATED)]
        return periods[_EDGES.index(start) : _EDGES.index(end)].sum(axis=0)

    def of(self, entity: str) -> "TallyView":
        """Another entity of the same links."""
        return replace(self, entity=entity)

    def during(self, window: str) -> "TallyView":
        """The same entity in another window."""
        return replace(self, window=window)

    def side(self, which: int) -> "TallyView":
        """One side of an entity such as `merchant_brand`."""
        return self.of(self.entity.split("_")[which])

    @property
    def actions(self) -> np.ndarray:
        """Clicks, cart additions, favourites and purchases together."""
        return self.clicks + self.carts + self.favourites + self.purchases

    @property
    def wider(self) -> "TallyView | None":
        """The entity to lean on where this one has little history."""
        if self.entity == "shop":
            return None
        if "_" in self.entity:
            return self.side(0)
        if self.entity == "item":
            return self.of(next(name for name in ("merchant_category", self.target) if name in self.tallies))
        return self.of("shop")

    def rate(self, top: str, bottom: str, weight: float) -> np.ndarray:
        """One tally over another, drawn toward the wider entity's rate as if by `weight` more of the bottom one."""
        prior = self.wider.rate(top, bottom, weight) if self.wider else 0
        return (getattr(self, top) + weight * prior) / (getattr(self, bottom) + weight)

    @property
    def rebuys(self) -> np.ndarray:
        """Purchase days after each buyer's first."""
        return self.purchase_days - self.buyers

    def growth(self, late: str, early: str) -> np.ndarray:
        """The log of purchase days in one window over those in another, less the same for the whole shop."""
        shop = self.of("shop")
        usual = (shop.during(late).purchase_days + 1) / (shop.during(early).purchase_days + 1)
        return np.log((self.during(late).purchase_days + 2 * usual) / (self.during(early).purchase_days + 2) / usual)
