"""A shop's value model: fitted and backtested on a sample of its customers, then applied to each shard."""

from typing import Self

import numpy as np
import polars as pl

from regulars.core.days import day_number
from regulars.core.errors import UnsupportedError
from regulars.core.record import Record
from regulars.history import Orders, Shard
from regulars.value.backtest import backtest
from regulars.value.classes import CLASSES, cuts, grade, named
from regulars.value.cohorts import RetentionCohorts
from regulars.value.findings import ValueBacktest
from regulars.value.interpurchase import SLIPPING, STAGES
from regulars.value.predictor import Prediction, Predictor, too_little
from regulars.value.reasons import AS_BEFORE, AWAY, REASON, Reasons
from regulars.value.settings import Method, ValueSettings
from regulars.value.transactions import Transactions

HORIZONS = (30, 90, 180, 365)
MOST_CUSTOMERS, MOST_LINES, FEWEST_SAMPLED = 40_000, 4_000_000, 5_000


def training_sample(orders: Orders) -> Shard:
    """Everyone, or in a large shop a bounded share of the customers."""
    if not orders.n_customers:
        raise UnsupportedError(
            "Forecasts need to know who placed each order. Export a customer id or email with the orders, and name it "
            "with --map customer=COLUMN."
        )
    return orders.sample(orders.sample_share(MOST_LINES, MOST_CUSTOMERS, FEWEST_SAMPLED), guests=False)


class ValueModel(Record):
    """Everything that scoring and the report need."""

    settings: ValueSettings
    start: int
    today: int
    money: bool
    """False when orders are counted in place of money."""
    costs: pl.DataFrame | None
    horizon: int
    tried: int
    """The horizon of the snapshots and the backtest: the same, or a third of the history if that is shorter."""
    share: float
    """Of the shop's customers, in the sample."""
    scarce: str | None
    """Why the simple rule is used, if it is."""
    predictor: Predictor
    reasons: Reasons
    class_cuts: list[float]
    score_cuts: dict[str, list[float]]
    backtest: ValueBacktest | None
    cohorts: RetentionCohorts

    @classmethod
    def fit(cls, orders: Orders, sample: Shard, settings: ValueSettings) -> Self:
        """Backtest on the sample, and then fit on all of its history."""
        money, costs = "amount" in orders.roles, orders.items.select("cost")
        unit_costs = costs["cost"] if costs["cost"].is_not_null().any() else None
        days = day_number(orders.first_day), day_number(orders.as_of)
        history = Transactions.of(sample, *days, money=money, costs=unit_costs).without_stray_start()
        longest = max(history.span // 3, 1)  # one horizon to test on, one to learn from, and one of history before that
        horizon = settings.horizon or max(days for days in HORIZONS if days <= max(longest, HORIZONS[0]))
        tried = min(horizon, longest)
        method: Method = "boosted" if settings.method in ("auto", "paper") else settings.method
        test = backtest(history, method, tried, settings.classes, choose=method != settings.method)
        predictor = Predictor.fit(history, method, horizon, tried, test.naive if test else frozenset())
        prediction = predictor.predict(history)
        return cls(
            settings=settings,
            start=history.start,
            today=history.today,
            money=money,
            costs=None if unit_costs is None else costs,
            horizon=horizon,
            tried=tried,
            share=history.customers / orders.n_customers,
            scarce=too_little(history),
            predictor=predictor,
            reasons=Reasons.fit(prediction.forecast.btyd),
            class_cuts=cuts(prediction.spend.round(2 if money else 4), settings.classes),
            score_cuts={name: cuts(values, 5) for name, values in _rfm(sample, prediction, money).items()},
            backtest=test,
            cohorts=RetentionCohorts.of(history),
        )

    @property
    def extrapolated(self) -> bool:
        """Whether the horizon is longer than the history can backtest."""
        return self.tried < self.horizon

    @property
    def method(self) -> Method:
        """What forecasts spend."""
        return "last-period" if "spend" in self.predictor.naive else self.predictor.model.method

    def score(self, shard: Shard) -> pl.DataFrame:
        """The value columns, for `shard.customers`."""
        costs = None if self.costs is None else self.costs["cost"]
        history = Transactions.of(shard, self.start, self.today, money=self.money, costs=costs)
        found, digits = self.predictor.predict(history), 2 if self.money else 4
        spend, stage = found.spend.round(digits), found.stage
        next_order = pl.Series((self.today + found.wait).astype(np.int32)).cast(pl.Date)
        table = pl.DataFrame(
            {
                "predicted_spend": spend,
                "spend_low": found.low.round(digits),
                "spend_high": found.high.round(digits),
                "value_class": named("", grade(spend, self.class_cuts), CLASSES[self.settings.classes]),
                "p_order": found.chance.round(4),
                "next_order": next_order.set(pl.Series(found.chance < 0.5), None),
                "stage": named("", stage, STAGES),
                "value_at_risk": (self._shortfall(found) * (stage >= SLIPPING)).round(digits),
            }
        )
        if found.margin is not None:
            table = table.with_columns(predicted_margin=found.margin.round(digits))
        if years := self.settings.years:
            forecast = found.forecast._replace(point=found.forecast.point._replace(spend=found.spend))
            lifetime = self.predictor.model.lifetime(forecast, years, self.settings.discount_rate)
            table = table.with_columns(lifetime_value=lifetime.round(digits))
        scores = {name: 1 + grade(v, self.score_cuts[name]) for name, v in _rfm(shard, found, self.money).items()}
        table = table.with_columns(**scores)
        if self.method == "last-period":
            table = table.with_columns(reason_1=pl.lit(AS_BEFORE, REASON), reason_2=pl.lit(None, REASON))
        else:
            table = table.with_columns(self.reasons.columns(found.forecast, stage))
        unsaid = pl.lit(pl.Series(stage >= SLIPPING)) & (pl.col("reason_1") != AWAY)
        return table.with_columns(reason_2=pl.when(unsaid).then(pl.lit(AWAY, REASON)).otherwise("reason_2"))

    def _shortfall(self, found: Prediction) -> np.ndarray:
        """The spend in a horizon that was expected on the day of each customer's last order, less today's forecast.

        That of a one-time buyer is mostly the shop's average, so no more is at risk than their own orders have shown.
        """
        forecast, stats = found.forecast, found.forecast.btyd.stats
        orders = self.predictor.model.base.orders(stats.repeats, stats.lifespan, self.horizon)
        then = orders * forecast.btyd.size * forecast.level * np.maximum(forecast.correction, 1)
        shown = stats.spend * np.maximum(self.horizon / (stats.age + 1), 1)
        return np.clip(then - found.spend, 0, shown)


def _rfm(shard: Shard, found: Prediction, money: bool) -> dict[str, np.ndarray]:
    """The three measures, each higher for a better customer."""
    orders, spend = shard.customers["orders"].to_numpy(), shard.customers["spend"].to_numpy()
    recency = -found.forecast.btyd.stats.silence
    return {"recency_score": recency, "frequency_score": orders, "monetary_score": spend if money else orders}
