"""Models that learn, from snapshots, for whom the base expects too much or too little."""

from functools import partial
from typing import Any, Self

import numpy as np
from scipy.special import logit

from regulars.core.days import YEAR
from regulars.core.progress import log
from regulars.core.record import Record
from regulars.stats.boosting import Target, train_boosters
from regulars.stats.glm import ConvergenceError, Dense, Glm, binomial, tweedie
from regulars.stats.trees import Trees
from regulars.value.btyd import BtydForecast
from regulars.value.snapshots import Snapshot

FREQUENCY, SIZE, RECENCY, TREND, SEASON, RETURNS = range(6)
FEATURES = {
    "orders": FREQUENCY,
    "rate": FREQUENCY,
    "unevenness": FREQUENCY,
    "age": FREQUENCY,
    "joined": FREQUENCY,
    "size": SIZE,
    "size_against_own": SIZE,
    "silence": RECENCY,
    "orders_missed": RECENCY,
    "alive": RECENCY,
    "orders_30": TREND,
    "orders_120": TREND,
    "spend_30": TREND,
    "spend_120": TREND,
    "orders_last_year": SEASON,
    "spend_last_year": SEASON,
    "refunded": RETURNS,
    "last_size": SIZE,
    "orders_10": TREND,
}
"""Each feature, with the reason that it counts toward."""
LOGGED = {
    **dict.fromkeys(["orders", "rate", "orders_30", "orders_120", "spend_30", "spend_120"], 0),
    **{"spend_last_year": 0, "alive": 0.02, "size": 0.05, "size_against_own": 0.2, "refunded": 1, "joined": 30},
    **{"silence": 7, "orders_missed": 0.5, "age": 14, "unevenness": 0.3, "orders_last_year": 0},
    **{"last_size": 0.3, "orders_10": 0},
}
"""The regression's features, each with what is added before taking its logarithm.

Saved models know features and terms by their place, so new ones go last.
"""
RISING = [int(reason in (TREND, SEASON)) for reason in FEATURES.values()]
"""The features of which more never means less spend. Trees that are free to say otherwise learn noise."""

FEWEST_ROWS, MOST_ROWS = 1_000, 100_000
MOST_CHANGE = np.log(5)
ROUNDS, RIDGE = 56, 50
BOOSTING: dict[str, Any] = {
    "num_leaves": 8,
    "learning_rate": 0.075,
    "max_delta_step": 0.7,
    "min_data_in_leaf": 150,
    "lambda_l2": 50,
    "feature_fraction": 0.6,
    "max_bin": 63,
    "bin_construct_sample_cnt": 30_000,
}
POWER = 1.6  # Tweedie's: nearer 1, the trees chase the luck of a few large customers


def features(btyd: BtydForecast, horizon: int) -> np.ndarray:
    """`FEATURES` × customers. Recent and last year's buying are measured against what the base would expect."""
    stats, rate, size = btyd.stats, btyd.rate, btyd.size
    span = stats.history.span
    columns = {
        "orders": stats.count,
        "rate": rate,
        "unevenness": stats.unevenness,
        "age": stats.age,
        "joined": np.clip(span - stats.age, 0, 90),  # those seen in the first weeks were customers before the file
        "size": size / btyd.usual_size,
        "size_against_own": stats.spend / stats.count / size,
        "last_size": stats.value[stats.last] / size,
        "silence": stats.silence,
        "orders_missed": stats.silence * rate,
        "alive": btyd.alive,
        "refunded": stats.refunded / (stats.refunded + stats.spend + size),
    }

    def compare(name: str, weights: np.ndarray, days: np.ndarray) -> None:
        expected = rate * days + 1
        columns[f"orders_{name}"] = (stats.total(weights) + 1) / expected
        columns[f"spend_{name}"] = (stats.total(weights * stats.value) / size + 1) / expected

    for half_life in (10, 30, 120):
        fading = 0.5 ** (np.arange(stats.age.max(initial=0) + 1) / half_life)
        compare(str(half_life), fading[stats.ago], np.cumsum(fading)[stats.age.astype(np.intp)])
    end = max(YEAR - horizon, 0)
    days = np.where(stats.age >= end, np.minimum(stats.age, YEAR) - end, np.nan)
    compare("last_year", (stats.ago < YEAR) & (stats.ago >= end), days)
    return np.array([columns[name] for name in FEATURES], np.float32)


def odds(btyd: BtydForecast, order_level: float) -> np.ndarray:
    """The base's log odds of an order, in a period when the shop is so many times as busy as it expects."""
    return logit(np.clip(btyd.chance, 1e-5, 1 - 1e-4)) + np.log(order_level)


def _terms(columns: np.ndarray) -> np.ndarray:
    """The features of `LOGGED`, as logarithms. An unknown last year counts as an ordinary one."""
    rows = [list(FEATURES).index(name) for name in LOGGED]
    return np.nan_to_num(np.log(columns[rows] + np.array(list(LOGGED.values()), np.float32)[:, None]))


class Linear(Record):
    """Arrays are terms × 1. Terms are held within the range seen in training, so an odd customer cannot run away."""

    bias: float
    slopes: np.ndarray
    centre: np.ndarray
    low: np.ndarray
    high: np.ndarray

    @classmethod
    def fit(cls, terms: np.ndarray, target: np.ndarray, offset: np.ndarray, power: float | None) -> Self:
        """A ridge regression on top of the offset: Tweedie with that power, or else logistic."""
        centre, ridge = terms.mean(1, float, keepdims=True), np.r_[1.0, [RIDGE] * len(terms)]
        design = Dense(np.vstack([np.ones(len(target)), terms - centre]).T)
        family = partial(tweedie, power=power) if power else binomial
        fitted = Glm(design, target, family, np.zeros(len(ridge)), offset).fit(ridge)
        low, high = terms.min(1, keepdims=True), terms.max(1, keepdims=True)
        return cls(bias=fitted[0], slopes=fitted[1:, None], centre=centre, low=low, high=high)

    def explain(self, terms: np.ndarray) -> np.ndarray:
        """Terms × rows: what each term adds to `bias`."""
        return (np.clip(terms[: len(self.slopes)], self.low, self.high) - self.centre) * self.slopes


class Correction(Record):
    """The mean of boosted trees, which find thresholds, and a regression, which is steadier for the largest buyers."""

    trees: Trees
    linear: Linear

    def explain(self, columns: np.ndarray, terms: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The change for each customer, and its parts as reasons × customers."""
        parts = self.trees.explain(columns, list(FEATURES.values()))
        for name, part in zip(LOGGED, self.linear.explain(terms), strict=False):
            parts[FEATURES[name]] += part
        return (self.trees.bias + self.linear.bias + parts.sum(0, float)) / 2, parts / 2


class Corrections(Record):
    """One correction for the logarithm of spend and one for the log odds of an order."""

    spend: Correction
    chance: Correction
    tried: int
    """The horizon that they were learned for."""

    @classmethod
    def fit(cls, snapshots: list[Snapshot], horizon: int) -> Self | None:
        """Learn with each snapshot's own level removed, so that a busy season is not taken for a kind of customer."""
        rows = sum(len(snapshot.spend) for snapshot in snapshots)
        if rows < FEWEST_ROWS:
            return None
        step = -(-rows // MOST_ROWS)  # each snapshot gives different customers

        def gather(parts: list[np.ndarray]) -> np.ndarray:
            return np.concatenate([part[..., n % step :: step] for n, part in enumerate(parts)], axis=-1)

        columns = gather([features(s.btyd, horizon) for s in snapshots])
        spend, orders = gather([s.spend for s in snapshots]), gather([s.orders for s in snapshots])
        if not spend.any():
            return None
        unit = spend.sum() / orders.sum()
        # The floor keeps the rare return of a written-off customer from outweighing everyone else.
        expected = np.maximum(gather([s.btyd.spend * s.spend_level for s in snapshots]), 0.02 * spend.mean())
        log_odds = gather([odds(s.btyd, s.order_level) for s in snapshots])
        for_spend = {"objective": "tweedie", "tweedie_variance_power": POWER, "monotone_constraints": RISING}
        targets = {
            POWER: Target(for_spend, spend / unit, np.log(expected / unit)),
            None: Target({"objective": "binary"}, np.minimum(orders, 1), log_odds),
        }
        terms = _terms(columns)
        try:
            linears = [Linear.fit(terms, label, offset, power) for power, (_, label, offset) in targets.items()]
        except ConvergenceError as error:
            log.warning("The value model goes without its learned corrections. %s", error)
            return None
        trees = map(Trees.from_booster, train_boosters(BOOSTING, ROUNDS, columns.T, list(targets.values())))
        of_spend, of_chance = (Correction(trees=one, linear=line) for one, line in zip(trees, linears, strict=True))
        return cls(spend=of_spend, chance=of_chance, tried=horizon)

    def apply(self, btyd: BtydForecast, horizon: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The factor for each customer's spend, its logarithm's parts by reason, and the change in their log odds."""
        columns = features(btyd, horizon)
        change, parts = self.spend.explain(columns, terms := _terms(columns))
        reach = (self.tried / horizon) ** 0.25  # what held for a short horizon holds less for a longer one
        change, parts = change * reach, parts * reach
        named = dict(zip(FEATURES, columns, strict=True))
        facts = {
            TREND: named["spend_30"] + named["spend_120"] - 2,
            SEASON: named["spend_last_year"] - 1,
            RETURNS: -named["refunded"],
        }
        for reason, fact in facts.items():  # a reason is given only where it is true of the customer
            parts[reason] *= parts[reason] * fact > 0
        return np.exp(np.clip(change, -MOST_CHANGE, MOST_CHANGE)), parts, self.chance.explain(columns, terms)[0]
