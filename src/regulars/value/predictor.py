"""Every prediction about a customer, from methods that were fitted together on one history."""

from typing import NamedTuple, Self

import numpy as np

from regulars.core.record import Record
from regulars.value.forecaster import Forecast, Forecaster
from regulars.value.interpurchase import GapPrior, days_by_average_gap, days_to_next, stages
from regulars.value.settings import Method
from regulars.value.transactions import PurchaseStats, Transactions

FEWEST_DAYS, FEWEST_REPEATERS = 42, 15
MARGIN_ORDERS = 5  # the orders' worth of weight given to the shop's own margin


def too_little(history: Transactions) -> str | None:
    """Why no model can be fitted, if none can."""
    repeaters = int((history.total(history.ordered) > 1).sum())
    if history.span < FEWEST_DAYS:
        return f"A model needs {FEWEST_DAYS} days of history, and there {_are(history.span)}."
    if repeaters < FEWEST_REPEATERS:
        return (
            f"A model needs {FEWEST_REPEATERS} customers who ordered on two days or more, and there {_are(repeaters)}."
        )
    return None


def _are(count: int) -> str:
    return "is 1" if count == 1 else f"are {count or 'none'}"


class Prediction(NamedTuple):
    """Arrays with a value per customer."""

    forecast: Forecast
    spend: np.ndarray
    low: np.ndarray
    high: np.ndarray
    chance: np.ndarray
    wait: np.ndarray
    """The days after which they are as likely as not to have ordered. It means nothing if `chance` is under a half."""
    stage: np.ndarray
    margin: np.ndarray | None


class Predictor(Record):
    """The model, beside the naive rule that stands in for it wherever `naive` says."""

    model: Forecaster
    last_period: Forecaster | None
    rhythm: GapPrior
    margin_rate: float | None
    naive: frozenset[str] = frozenset()
    """Any of `spend`, `chance`, `day` and `margin`."""

    @classmethod
    def fit(cls, history: Transactions, method: Method, horizon: int, tried: int, naive: frozenset[str]) -> Self:
        """Fit `method`, or the simple rule if there is too little data for it."""
        model = Forecaster.fit(history, "recent-pace" if too_little(history) else method, horizon, tried)
        rule = Forecaster.fit(history, "last-period", horizon, tried) if naive & {"spend", "chance"} else None
        costed = history.sums["costed"].sum() if "costed" in history.sums else 0
        rate = history.sums["margin"].sum() / costed if costed > 0 else None
        rhythm = GapPrior.fit(PurchaseStats(history, model.base.giant))
        return cls(model=model, last_period=rule, rhythm=rhythm, margin_rate=rate, naive=naive)

    def predict(self, history: Transactions) -> Prediction:
        """For the model's horizon."""
        forecast, within = self.model.forecast(history), self.model.horizon
        stats, point, ranges = forecast.btyd.stats, forecast.point, self.model.ranges
        chance = point.chance
        if self.last_period:
            rule = self.last_period.forecast(history).point
            point, ranges = (rule, self.last_period.ranges) if "spend" in self.naive else (point, ranges)
            chance = rule.chance if "chance" in self.naive else chance
        gaps = self.rhythm.gaps(stats)
        if "day" in self.naive:
            wait = days_by_average_gap(stats, self.rhythm.gap, within)
        else:
            wait = days_to_next(stats, gaps, within, chance)
        margin = None if self.margin_rate is None else point.spend * self._margin_rates(stats, self.margin_rate)
        return Prediction(forecast, point.spend, *ranges.bounds(point), chance, wait, stages(stats, gaps), margin)

    def _margin_rates(self, stats: PurchaseStats, shop_rate: float) -> np.ndarray | float:
        if "margin" in self.naive:
            return shop_rate
        margin, costed = (stats.history.total(stats.history.sums[name]) for name in ("margin", "costed"))
        own = np.divide(margin, costed, out=np.full(len(margin), shop_rate), where=costed > 0.005)
        evidence = stats.count * np.clip(costed / (stats.spend + stats.refunded + 1e-9), 0, 1)
        return shop_rate + np.clip(own - shop_rate, -1, 1) * evidence / (evidence + MARGIN_ORDERS)
