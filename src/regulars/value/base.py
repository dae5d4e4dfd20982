"""The probabilistic base of the forecast: Pareto/NBD for orders, times Gamma-Gamma for their size."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from regulars.core.record import Record
from regulars.value import bgnbd, gammagamma, pareto
from regulars.value.history import Habits, History

FIT_CUSTOMERS = 10_000  # ample for four parameters
PENALTY = 0.25  # holds the parameters of a small or odd shop near plausible values


@dataclass(frozen=True)
class Outlook:
    """What the base expects of each customer."""

    habits: Habits
    alive: np.ndarray
    rate: np.ndarray
    """Orders a day, if they have not left."""
    size: np.ndarray
    """The value of an order."""
    orders: np.ndarray
    chance: np.ndarray
    prior_orders: float
    """The orders' worth of evidence that the shop's average adds to each rate."""

    @property
    def spend(self) -> np.ndarray:
        """Within the horizon."""
        return self.orders * self.size


class Base(Record):
    """The fitted parameters, with time in days."""

    timing: tuple[float, float, float, float]
    sizes: tuple[float, float, float]
    giant: float
    leaves_after_order: bool
    """BG/NBD in place of Pareto/NBD."""

    @classmethod
    def fit(cls, history: History, *, leaves_after_order: bool = False) -> Self:
        """Fit to the first customers, who are in hash order and so a fair sample."""
        habits = Habits(history, giant := history.giant())
        columns = (column[:FIT_CUSTOMERS] for column in (habits.repeats, habits.lifespan, habits.age))
        timing = (bgnbd if leaves_after_order else pareto).fit(*columns, penalty=PENALTY)
        count, spend = habits.count[habits.spend > 0], habits.spend[habits.spend > 0]
        sizes = gammagamma.fit(count, spend / count, penalty=PENALTY, least_q=2) if len(count) else [1, 2, 1e-9]
        return cls(timing=tuple(timing), sizes=tuple(sizes), giant=giant, leaves_after_order=leaves_after_order)

    def orders(self, repeats: np.ndarray, age: np.ndarray, days: float) -> np.ndarray:
        """Expected orders in the next days from customers who have not left."""
        return (bgnbd if self.leaves_after_order else pareto).orders(np.array(self.timing), repeats, age, days)

    def outlook(self, history: History, horizon: int) -> Outlook:
        """Apply the models to each customer."""
        habits, timing = Habits(history, self.giant), np.array(self.timing)
        x, tx, age = habits.repeats, habits.lifespan, habits.age
        if self.leaves_after_order:
            alive, chance = bgnbd.alive(timing, x, tx, age), bgnbd.chance(timing, x, age, horizon)
        else:
            alive = pareto.alive(timing, x, tx, age, pareto.QUICK)
            chance = pareto.chance(timing, x, age, horizon, pareto.QUICK)
        p, q, gamma = self.sizes
        usual = p * gamma / (q - 1)
        trust = 1 - habits.refunded / (habits.refunded + habits.spend + usual)  # a reversed order promises nothing
        size = gammagamma.order_value(np.array(self.sizes), habits.count, habits.spend / habits.count, trust)
        rate = (timing[0] + x) / (timing[1] + age)
        return Outlook(habits, alive, rate, size, alive * self.orders(x, age, horizon), alive * chance, timing[0])
