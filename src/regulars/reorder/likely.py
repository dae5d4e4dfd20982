"""The chance that each customer buys one of some products, whether or not they ever have."""

from functools import partial
from typing import NamedTuple, Self

import numpy as np
import polars as pl

from regulars.core.days import day_number
from regulars.history import Orders, Shard
from regulars.reorder.chances import Cases, ChanceModel, draw, learn
from regulars.reorder.model import training_sample
from regulars.reorder.pairs import FAST, SLOW, USUAL, Purchases

TERMS = [0, 1, 2, 3, 4, 5]
PRIOR_BUYERS = 20
ODDS = 2


class Propensity(NamedTuple):
    """A model for the `wanted` products, a mask of the catalogue."""

    today: int
    wanted: np.ndarray
    affinity: np.ndarray
    model: ChanceModel
    tested: tuple[float | None, float]
    """In the latest window, the share who bought of those who were called likely, if any were, and of everyone."""

    @classmethod
    def fit(cls, orders: Orders, wanted: np.ndarray, days: int) -> Self:
        """Backtest and fit on a sample of the customers."""
        purchases, today = Purchases.of(training_sample(orders)), day_number(orders.as_of)
        learnt = learn(purchases, today, days, partial(_cases, purchases, wanted, days), TERMS, "purchases of it")
        test = learnt.test
        called = test.weight * (learnt.chances >= likely_from(np.average(learnt.chances, weights=test.weight)))
        of_likely = float(np.average(test.bought, weights=called)) if called.any() else None
        tested = of_likely, float(np.average(test.bought, weights=test.weight))
        return cls(today, wanted, _affinity(purchases, wanted, today), learnt.model, tested)

    def chances(self, shard: Shard) -> pl.DataFrame:
        """The `key` and `chance` of each customer in a shard."""
        features = _features(Purchases.of(shard), self.wanted, self.today, self.affinity)
        return shard.customers.select("key", chance=self.model.chances(features).round(4))


def likely_from(mean: float) -> float:
    """The chance from which someone is likely: `ODDS` times the odds of the mean chance of those to choose from."""
    return float(ODDS * mean / (1 + (ODDS - 1) * mean))


def _per_customer(purchases: Purchases, values: np.ndarray) -> np.ndarray:
    return np.bincount(purchases.row, values, purchases.n_customers)


def _affinity(purchases: Purchases, wanted: np.ndarray, today: int) -> np.ndarray:
    """For each product, the log of how much more its buyers have bought the wanted ones than equally keen buyers."""
    known, size = purchases.counts(today) > 0, purchases.n_items
    has = _per_customer(purchases, known & wanted[purchases.item]) > 0
    keenness = np.log2(_per_customer(purchases, known) + 1).astype(int)
    usual = (np.bincount(keenness, has) / np.maximum(np.bincount(keenness), 1))[keenness]
    seen, expected = (np.bincount(purchases.item, known * one[purchases.row], size) for one in (has, usual))
    prior = PRIOR_BUYERS * (has.sum() + 1) / (np.count_nonzero(keenness) + 1) + 1
    return np.log((seen + prior) / (expected + prior))


def _features(purchases: Purchases, wanted: np.ndarray, today: int, affinity: np.ndarray) -> np.ndarray:
    """Features × customers. Taste counts only for those who never bought, as the others' own purchases shaped it."""
    mine, weight = wanted[purchases.item], purchases.counts(today, SLOW)
    faded, fast, slow = (_per_customer(purchases, purchases.counts(today, fade) * mine) for fade in (USUAL, FAST, SLOW))
    taste = _per_customer(purchases, weight * affinity[purchases.item]) / (_per_customer(purchases, weight) + 1)
    visits = purchases.visits(today, USUAL), purchases.visits(today, FAST)
    return np.array([faded, slow, *visits, np.exp(taste * (slow == 0)), _per_customer(purchases, weight), fast], "f4")


def _cases(purchases: Purchases, wanted: np.ndarray, days: int, cut: int) -> Cases:
    features = _features(purchases, wanted, cut, _affinity(purchases, wanted, cut))
    known = np.flatnonzero(purchases.visits(cut))
    drawn, weight = draw(features[0, known], cut)
    bought = _per_customer(purchases, purchases.bought_within(cut, days) & wanted[purchases.item]) > 0
    return Cases(features[:, known[drawn]], bought[known[drawn]], weight, known[drawn])
