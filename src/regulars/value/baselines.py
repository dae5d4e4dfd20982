"""Forecasts without a fitted model: the naive rules that a model must beat, and a stand-in for when data is scarce."""

from typing import NamedTuple, Self

import numpy as np

from regulars.core.record import Record
from regulars.value.transactions import PurchaseStats, Transactions

RECENT = 90


class PointForecast(NamedTuple):
    """Each customer's expected spend and orders within a horizon, and their chance of any order."""

    spend: np.ndarray
    orders: np.ndarray
    chance: np.ndarray


class LastPeriod(Record):
    """Spend is the same as last period. The chance of an order is that of those who did as this customer just did."""

    days: int
    after_none: float
    after_order: float

    @classmethod
    def fit(cls, history: Transactions, days: int) -> Self:
        """Count who ordered in the last period, among those who did and did not in the one before."""
        past, known = history.until(history.today - days)
        before, again = _orders(past, days) > 0, _orders(history, days)[known] > 0
        after_none, after_order = ((again[group].sum() + 0.5) / (group.sum() + 1) for group in (~before, before))
        return cls(days=days, after_none=after_none, after_order=after_order)

    def predict(self, stats: PurchaseStats, horizon: int) -> PointForecast:
        """A horizon longer than the period repeats it."""
        periods, orders = horizon / self.days, _orders(stats.history, self.days)
        chance = 1 - (1 - np.where(orders > 0, self.after_order, self.after_none)) ** periods
        return PointForecast(stats.lately(self.days) * periods, orders * periods, chance)


def _orders(history: Transactions, days: int) -> np.ndarray:
    return history.total(history.ordered, history.today - days, days)


class RecentPace(Record):
    """Customers keep their pace of the last 90 days, drawn toward the shop's, and fade as they stay away."""

    shop_gap: float
    """The shop's recent customer-days per repeat order."""

    @classmethod
    def fit(cls, stats: PurchaseStats) -> Self:
        """Half an order in a month is added, so that a shop with no repeats still has a pace."""
        repeats, days = _recent(stats)
        return cls(shop_gap=((days + 1).sum() + 30) / (repeats.sum() + 0.5))

    def predict(self, stats: PurchaseStats, horizon: int) -> PointForecast:
        """The shop's pace counts as one order of evidence, which halves with each 90 days of silence."""
        repeats, days = _recent(stats)
        evidence, stretch = repeats + 0.5 ** (stats.silence / RECENT), horizon / (days + self.shop_gap)
        orders = evidence * stretch
        return PointForecast(orders * stats.spend / stats.count, orders, -np.expm1(-evidence * np.log1p(stretch)))


def _recent(stats: PurchaseStats) -> tuple[np.ndarray, np.ndarray]:
    return stats.total(stats.repeat & (stats.ago < RECENT)), np.minimum(stats.age, RECENT)
