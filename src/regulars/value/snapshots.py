"""Earlier days from which a forecast can be made and then checked against what followed."""

from dataclasses import dataclass

import numpy as np

from regulars.value.btyd import BtydForecast, BtydModel
from regulars.value.transactions import PurchaseStats, Transactions

SNAPSHOTS = 8
FEWEST_CUSTOMERS = 10


@dataclass(frozen=True)
class Snapshot:
    """The base's view on an earlier day, and each customer's spend and days with an order in the horizon after it."""

    btyd: BtydForecast
    spend: np.ndarray
    orders: np.ndarray

    @property
    def spend_level(self) -> float:
        """What was spent over what the base expected."""
        return ratio(self.spend, self.btyd.spend)

    @property
    def order_level(self) -> float:
        """The same for orders."""
        return ratio(self.orders, self.btyd.orders)


def ratio(actual: np.ndarray, expected: np.ndarray) -> float:
    """One total over another, kept within a factor of 20 so that a closed month does not break a logarithm."""
    return float(np.clip(actual.sum() / max(expected.sum(), 1e-12), 0.05, 20))


def take_snapshots(history: Transactions, base: BtydModel, horizon: int) -> list[Snapshot]:
    """Evenly spaced snapshots, latest first, that reach back two years or two horizons at most."""
    latest = history.today - horizon
    earliest = max(history.start + (latest - history.start) // 3, latest - max(730, 2 * horizon))
    stats, snapshots = PurchaseStats(history, base.giant), []
    for day in np.unique(np.linspace(earliest, latest, SNAPSHOTS).astype(int))[::-1].tolist():
        past, known = history.until(day)
        if past.customers >= FEWEST_CUSTOMERS:
            followed = (stats.ago < history.today - day) & (stats.ago >= latest - day)
            spend, orders = stats.total(stats.value * followed)[known], stats.total(followed)[known]
            snapshots.append(Snapshot(base.forecast(past, horizon), spend, orders))
    return snapshots
