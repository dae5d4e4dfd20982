"""The whole forecast: the base, its corrections, the shop's level and the ranges."""

from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np
from scipy.special import expit

from regulars.core.record import Record
from regulars.value.accounts import LargeAccounts
from regulars.value.baselines import LastPeriod, PointForecast, RecentPace
from regulars.value.btyd import BtydForecast, BtydModel
from regulars.value.corrections import Corrections, odds
from regulars.value.level import Level, fit_levels
from regulars.value.ranges import SpendIntervals
from regulars.value.settings import Method
from regulars.value.snapshots import Snapshot, ratio, take_snapshots
from regulars.value.transactions import Transactions


class Forecast(NamedTuple):
    """What is expected of each customer, and how that came about."""

    point: PointForecast
    btyd: BtydForecast
    correction: np.ndarray | float = 1.0
    """The corrections' factor for spend."""
    parts: np.ndarray | None = None
    """Its logarithm by reason, as reasons × customers."""
    level: np.ndarray | float = 1.0
    """The factor for the shop's season and growth."""


class Forecaster(Record):
    """A fitted method. What a method does not use is None."""

    method: Method
    horizon: int
    base: BtydModel
    ranges: SpendIntervals
    rule: LastPeriod | RecentPace | None = None
    corrections: Corrections | None = None
    scale: float = 1
    """Keeps the corrections from changing the shop's total, which is the level's job."""
    spend_level: Level | None = None
    order_level: Level | None = None
    accounts: LargeAccounts | None = None

    @classmethod
    def fit(cls, history: Transactions, method: Method, horizon: int, tried: int) -> Self:
        """Fit for a horizon, learning from snapshots whose own horizon is `tried`."""
        history = history.without_dominance()
        base = BtydModel.fit(history, method if method == "bg-nbd" or method == "pareto-nbd" else "tempered")
        plain = cls(method=method, horizon=horizon, base=base, ranges=SpendIntervals.assumed())
        now = base.forecast(history, horizon)
        if method == "recent-pace":
            return plain.model_copy(update={"rule": RecentPace.fit(now.stats)})
        snapshots = take_snapshots(history, base, tried)
        if method == "last-period":
            plain = plain.model_copy(update={"rule": LastPeriod.fit(history, tried)})
        if method != "boosted":
            return plain._with_ranges(snapshots, tried)
        level, order_level = fit_levels(now, horizon, snapshots, tried)
        fitted = {"corrections": Corrections.fit(snapshots, tried), "spend_level": level, "order_level": order_level}
        model = plain.model_copy(update=fitted)._with_ranges(snapshots, tried)
        corrected = model._forecast(now, horizon, 1, 1).point.spend
        accounts = LargeAccounts.fit(now, corrected, level.factor)
        return model.model_copy(update={"scale": ratio(now.spend, corrected), "accounts": accounts})

    def forecast(self, history: Transactions) -> Forecast:
        """For each customer of the history, from its last day."""
        btyd = self.base.forecast(history, self.horizon)
        level = self.accounts.levels(btyd) if self.accounts else 1.0
        return self._forecast(btyd, self.horizon, level, self.order_level.factor if self.order_level else 1.0)

    def _forecast(self, btyd: BtydForecast, horizon: int, level: np.ndarray | float, busy: float) -> Forecast:
        if self.rule:
            return Forecast(self.rule.predict(btyd.stats, horizon), btyd)
        factor, parts, shift = self.corrections.apply(btyd, horizon) if self.corrections else (1.0, None, 0.0)
        chance = expit(odds(btyd, busy) + shift)
        point = PointForecast(btyd.spend * factor * self.scale * level, btyd.orders * factor * busy, chance)
        return Forecast(point, btyd, factor * self.scale, parts, level)

    def _with_ranges(self, snapshots: list[Snapshot], tried: int) -> Self:
        if not snapshots:
            return self
        levels = [(s.spend_level, s.order_level) if self.method == "boosted" else (1, 1) for s in snapshots]
        points = [self._forecast(s.btyd, tried, *level).point for s, level in zip(snapshots, levels, strict=True)]
        spend, orders = np.concatenate([(s.spend, s.orders) for s in snapshots], axis=1)
        return self.model_copy(
            update={"ranges": SpendIntervals.fit(PointForecast(*np.concatenate(points, axis=1)), spend, orders > 0)}
        )

    def lifetime(self, forecast: Forecast, years: float, discount_rate: float) -> np.ndarray:
        """Discounted spend: the forecast within the horizon, then the corrected base with no season or growth."""
        btyd, days = forecast.btyd, 365 * years
        steps = np.union1d(np.linspace(0, days, 13), [min(self.horizon, days)])
        total, so_far = np.zeros(len(btyd.size)), np.zeros(len(btyd.size))
        within = forecast.point.spend / self.base.orders(btyd.stats.repeats, btyd.stats.age, self.horizon)
        beyond = btyd.alive * btyd.size * forecast.correction
        for begins, ends in pairwise(steps):
            orders = self.base.orders(btyd.stats.repeats, btyd.stats.age, ends)
            worth = (1 + discount_rate) ** -((begins + ends) / 2 / 365)
            total += (orders - so_far) * (within if ends <= self.horizon else beyond) * worth
            so_far = orders
        return total
