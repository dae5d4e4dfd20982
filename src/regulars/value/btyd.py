"""The probabilistic base of the forecast: Pareto/NBD for orders, times Gamma-Gamma for their size."""

from dataclasses import dataclass
from typing import Literal, Self

import numpy as np
from scipy.special import expit

from regulars.core.record import Record
from regulars.value import bgnbd, gammagamma, pareto
from regulars.value.transactions import PurchaseStats, Transactions

Kind = Literal["tempered", "pareto-nbd", "bg-nbd"]

SIZE_HALF_LIFE = 120
PATIENCE = 1.5
FIT_CUSTOMERS = 10_000  # ample for four parameters
PENALTY = 0.25  # holds the parameters of a small or odd shop near plausible values


@dataclass(frozen=True)
class BtydForecast:
    """What the base expects of each customer."""

    stats: PurchaseStats
    alive: np.ndarray
    rate: np.ndarray
    """Orders a day, if they have not left."""
    size: np.ndarray
    """The value of an order."""
    orders: np.ndarray
    chance: np.ndarray
    prior_orders: float
    """The orders' worth of evidence that the shop's average adds to each rate."""
    usual_size: float

    @property
    def spend(self) -> np.ndarray:
        """Within the horizon."""
        return self.orders * self.size


class BtydModel(Record):
    """The fitted parameters, with time in days."""

    timing: tuple[float, ...]
    sizes: tuple[float, ...]
    giant: float
    kind: Kind
    """`tempered` is Pareto/NBD that is slower to write a customer off, and weighs recent order sizes more."""
    unpaid: tuple[float, float] | None = None
    """The worth of the next order from someone who has had one for nothing, and from someone who has had more."""

    @classmethod
    def fit(cls, history: Transactions, kind: Kind = "tempered") -> Self:
        """Fit to the first customers, who are in hash order and so a fair sample."""
        stats = PurchaseStats(history, giant := history.giant())
        columns = (column[:FIT_CUSTOMERS] for column in (stats.repeats, stats.lifespan, stats.age))
        timing = (bgnbd if kind == "bg-nbd" else pareto).fit(*columns, penalty=PENALTY)
        count, spend = stats.count[stats.spend > 0], stats.spend[stats.spend > 0]
        sizes = gammagamma.fit(count, spend / count, penalty=PENALTY, least_q=2) if len(count) else [1, 2, 1e-9]
        unpaid = _after_unpaid(stats) if kind == "tempered" else None
        return cls(timing=tuple(timing), sizes=tuple(sizes), giant=giant, kind=kind, unpaid=unpaid)

    def orders(self, repeats: np.ndarray, age: np.ndarray, days: float) -> np.ndarray:
        """Expected orders in the next days from customers who have not left."""
        return (bgnbd if self.kind == "bg-nbd" else pareto).orders(np.array(self.timing), repeats, age, days)

    def forecast(self, history: Transactions, horizon: int) -> BtydForecast:
        """Apply the models to each customer."""
        stats, timing = PurchaseStats(history, self.giant), np.array(self.timing)
        x, tx, age = stats.repeats, stats.lifespan, stats.age
        if self.kind == "bg-nbd":
            alive, chance = bgnbd.alive(timing, x, tx, age), bgnbd.chance(timing, x, age, horizon)
        else:
            gone = pareto.odds_gone(timing, x, tx, age, pareto.QUICK)
            alive = expit(-_tempered(gone) if self.kind == "tempered" else -gone)
            chance = pareto.chance(timing, x, age, horizon, pareto.QUICK)
        p, q, gamma = self.sizes
        usual = p * gamma / (q - 1)
        trust = (stats.spend + usual) / (stats.refunded + stats.spend + usual)  # a reversed order promises nothing
        count, mean = _recent_sizes(stats) if self.kind == "tempered" else (stats.count, stats.spend / stats.count)
        size = gammagamma.order_value(np.array(self.sizes), count, mean, trust)
        if self.unpaid:
            learnt = np.maximum(np.where(stats.count == 1, *self.unpaid), usual * 1e-6)
            size = np.where(stats.spend + stats.refunded > 0, size, learnt)
        rate = (timing[0] + x) / (timing[1] + age)
        return BtydForecast(
            stats, alive, rate, size, alive * self.orders(x, age, horizon), alive * chance, timing[0], usual
        )


def _after_unpaid(stats: PurchaseStats) -> tuple[float, float]:
    """The mean of the orders that followed only unpaid ones, drawn toward nothing while there are few."""
    paid = stats.history.sums["bought"][stats.history.ordered] > 0
    first = (stats.last - stats.count + 1)[stats.who]
    before = np.cumsum(paid) - paid
    follows, second = stats.repeat & (before == before[first]), np.arange(len(paid)) == first + 1
    after_one, after_more = (stats.value[follows & these] for these in (second, ~second))
    return float(after_one.sum() / (len(after_one) + 5)), float(after_more.sum() / (len(after_more) + 5))


def _tempered(gone: np.ndarray) -> np.ndarray:
    """Log odds of having left, grown only slowly past even.

    With a steady rate, a daily buyer's month away is proof of leaving. Real ones take holidays and come back.
    """
    return np.minimum(gone, PATIENCE * np.log1p(np.maximum(gone, 0) / PATIENCE))


def _recent_sizes(stats: PurchaseStats) -> tuple[np.ndarray, np.ndarray]:
    """The effective number of orders, and their mean value, when each counts for less the older it is."""
    weights = np.exp2((stats.silence[stats.who] - stats.ago) / SIZE_HALF_LIFE)
    total = stats.total(weights)
    return total**2 / stats.total(weights**2), stats.total(weights * stats.value) / total
