"""A shop that is played a week at a time, whose customers answer messages in ways that are known."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import date, timedelta

import numpy as np
import polars as pl

CATEGORIES = ["Bread", "Cheese", "Fish", "Fruit", "Tea", "Wine"]
MARGIN = 0.45
Trait = Callable[["WeeklyShop"], np.ndarray | float]


@dataclass(frozen=True)
class SimulatedMessage:
    """A message, and what it does to those who get it."""

    name: str
    cost: float = 0.04
    discount: float = 0
    lift: Trait = lambda _: 0
    """The share that it adds to their orders that week."""
    wakes: Trait = lambda _: 0
    """The orders that it adds for one who has left."""
    enlarges: Trait = lambda _: 0
    """The share that it adds to the size of an order."""
    borrowed: float = 0
    """The share of its lift that is taken from the next three weeks."""


class WeeklyShop:
    """Customers with a pace, an order size, tastes and a love of discounts, who join and leave.

    Args:
        messages: What may be sent. Arm 0 is no message, and these count from 1.
        size: The customers that it will ever have.
        past: The weeks that are played with no message, to give it a history.
        strength: What every effect is multiplied by.
        fatigue: The share of their orders that people lose for each message of the last three weeks.
    """

    def __init__(
        self,
        messages: list[SimulatedMessage],
        size: int,
        *,
        past: int = 60,
        strength: float = 1,
        fatigue: float = 0,
        first_day: date = date(2023, 1, 2),
        seed: int = 0,
    ) -> None:
        self.messages, self.size, self.strength, self.fatigue = messages, size, strength, fatigue
        self.first_day, self.week, self.random = first_day, 0, (random := np.random.default_rng(seed))
        self.pace = random.lognormal(-2.4, 0.8, size).clip(max=1)
        self.basket = random.gamma(4, 10, size) + 5
        self.tastes = random.dirichlet(np.linspace(0.5, 0.2, len(CATEGORIES)), size)
        self.thrift = random.beta(0.4, 0.9, size)
        self.leaving = random.gamma(1, 0.012, size)
        self.joined = random.integers(-past // 4, past + 12, size).clip(0)
        self.active, self.away = np.ones(size, bool), np.zeros(size)
        self.owed = np.zeros((3, size))
        """For each of the last three weeks, the share of their orders that its message takes from this one."""
        self.costs, self.discounts = np.array([(0, 0), *((m.cost, m.discount) for m in messages)]).T
        self.history = pl.concat([self.play(np.zeros(size, int)) for _ in range(past)])

    @property
    def today(self) -> date:
        """The first day of the week that is played next."""
        return self.first_day + timedelta(weeks=self.week)

    @property
    def rate(self) -> np.ndarray:
        """The orders that each would place this week had they never had a message."""
        season = 1 + 0.2 * np.sin(self.week / 52 * 2 * np.pi)
        return season * self.pace * np.where(self.active, 1, 0.02) * (self.joined < self.week)

    def gains(self) -> np.ndarray:
        """Arms × people: the extra profit to expect of each choice, in this week and later."""
        orders, sizes, debts = self._responses()
        profit = self._profit(orders, sizes) - 3 * debts * self.rate * self.basket * self._kept()[0]
        return profit - profit[0]

    def gained(self, arms: np.ndarray) -> float:
        """The profit to expect this week under these choices, beyond that if there had never been a message."""
        profit = self._profit(*self._responses()[:2])[arms, np.arange(self.size)]
        return float((profit - self.rate * self.basket * self._kept()[0]).sum())

    def play(self, arms: np.ndarray) -> pl.DataFrame:
        """One week's order lines, given each person's arm. `who` is the customer's number."""
        random, everyone = self.random, np.arange(self.size)
        orders, sizes, debts = (table[arms, everyone] for table in self._responses())
        buyer = np.repeat(everyone, random.poisson(orders) + (self.joined == self.week))
        found = 0.15 * (random.random(len(buyer)) < self._finds()[buyer])
        off = np.where(self.discounts[arms[buyer]] > 0, self.discounts[arms[buyer]], found)
        value, lines = sizes[buyer] * random.gamma(5, 1 / 5, len(buyer)), random.integers(1, 4, len(buyer))
        order = np.repeat(np.arange(len(buyer)), lines)
        place = np.arange(len(order)) - (lines.cumsum() - lines)[order] + 1
        who, full = buyer[order], place * (value / (lines * (lines + 1) / 2))[order]
        category = (random.random((len(who), 1)) > self.tastes[who].cumsum(1)[:, :-1]).sum(1)
        names = pl.Series(CATEGORIES).gather(category)
        table = pl.DataFrame(
            {
                "who": who,
                "order": self.week * 10**7 + order,
                "time": np.datetime64(self.today) + random.integers(7, size=len(buyer))[order],
                "customer": "C" + pl.Series(who).cast(pl.String),
                "item": names + " " + pl.Series(random.integers(1, 6, len(who))).cast(pl.String),
                "category": names,
                "amount": (full * (1 - off[order])).round(2),
                "discount": (full * off[order]).round(2),
                "cost": (full * (1 - MARGIN)).round(2),
            }
        )
        self.away += 1
        self.away[buyer] = 0
        self.active &= (random.random(self.size) > self.leaving) | (self.joined >= self.week)
        self.owed = np.vstack([self.owed[1:], debts])
        self.week += 1
        return table

    def _finds(self) -> np.ndarray:
        """The chance that an order has a discount that no message gave."""
        return 0.03 + 0.7 * self.thrift

    def _kept(self) -> np.ndarray:
        """Arms × people: the share of the full price that is profit."""
        return MARGIN - np.where(self.discounts[:, None] > 0, self.discounts[:, None], 0.15 * self._finds())

    def _profit(self, orders: np.ndarray, sizes: np.ndarray) -> np.ndarray:
        return orders * sizes * self._kept() - self.costs[:, None]

    def _responses(self) -> np.ndarray:
        """Orders, their size, and the share that is taken from each of the next weeks: each as arms × people."""
        rate, left = self.rate, np.maximum(1 - self.owed.sum(0), 0)
        table = np.zeros((3, len(self.costs), self.size))
        table[0], table[1] = rate * left, self.basket
        for arm, message in enumerate(self.messages, 1):
            lift = self.strength * message.lift(self)
            table[0, arm] += rate * lift + self.strength * message.wakes(self) * ~self.active
            table[1, arm] *= 1 + self.strength * message.enlarges(self)
            table[2, arm] = message.borrowed * lift / 3 + self.fatigue
        return table.clip(min=[[[0]], [[0]], [[-1]]])


MIXED = [
    SimulatedMessage("nudge", lift=lambda s: 0.45 * (s.away >= 5) - 0.05 * (s.away < 1), wakes=lambda _: 0.004),
    SimulatedMessage("coupon", discount=0.2, lift=lambda s: 0.1 + 1.6 * s.thrift, wakes=lambda s: 0.03 * s.thrift),
    SimulatedMessage("wine-club", lift=lambda s: 0.7 * s.tastes[:, 5], enlarges=lambda s: 0.25 * s.tastes[:, 5]),
]
"""Messages that each suit some people."""
NARROW = [
    SimulatedMessage("welcome", lift=lambda s: 0.6 * (s.week - s.joined < 10)),
    SimulatedMessage("catalogue", cost=0.3, lift=lambda s: 0.3 * (s.basket > 55)),
    SimulatedMessage("tea-news", lift=lambda s: 0.5 * (s.tastes[:, 4] > 0.4) - 0.03),
    SimulatedMessage("tenth-off", discount=0.1, lift=lambda s: 0.1 + 0.9 * (s.thrift > 0.5) * (s.away > 3)),
    SimulatedMessage("dud", cost=0.2),
]
"""Messages that each suit few."""
SIZE_ONLY = [SimulatedMessage("bundle", enlarges=lambda s: 0.2 * (s.basket < 40)), SimulatedMessage("dud", cost=0.1)]
FORWARD = [
    SimulatedMessage("flash-sale", discount=0.1, lift=lambda _: 0.6, borrowed=1),
    SimulatedMessage("news", lift=lambda _: 0.12),
]
"""The sale looks the better in its own week, and only brings orders forward."""
RUINOUS = [SimulatedMessage("voucher", discount=0.2, lift=lambda _: 1.5, borrowed=1)]
USELESS = [SimulatedMessage("hello", cost=0), SimulatedMessage("hello-again", cost=0)]
