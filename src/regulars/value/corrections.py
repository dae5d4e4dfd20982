"""Small boosted trees that learn, from snapshots, for whom the base expects too much or too little."""

from typing import Any, Self

import numpy as np
from scipy.special import logit

from regulars.core.boosting import REPEATABLE, lightgbm
from regulars.core.record import Record
from regulars.core.trees import Trees
from regulars.value.base import Outlook
from regulars.value.history import YEAR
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
}
"""Each feature, with the reason that it counts toward."""

FEWEST_ROWS, MOST_ROWS = 1_000, 100_000
MOST_CHANGE = np.log(5)
ROUNDS = 80
BOOSTING: dict[str, Any] = {
    "num_leaves": 8,
    "learning_rate": 0.05,
    "max_delta_step": 0.7,
    "min_data_in_leaf": 150,
    "lambda_l2": 50,
    "feature_fraction": 0.6,
    "max_bin": 63,
    "num_threads": 1,
}
POWER = 1.6  # Tweedie's: nearer 1, the trees chase the luck of a few large customers


def features(outlook: Outlook, horizon: int) -> np.ndarray:
    """`FEATURES` × customers. Recent and last year's buying are measured against what the base would expect."""
    habits, rate, size = outlook.habits, outlook.rate, outlook.size
    span = habits.history.span
    columns = {
        "orders": habits.count,
        "rate": rate,
        "unevenness": habits.unevenness,
        "age": habits.age,
        "joined": np.minimum(span - habits.age, 90),  # those seen in the first weeks were customers before the file
        "size": size,
        "size_against_own": habits.spend / habits.count / size,
        "silence": habits.silence,
        "orders_missed": habits.silence * rate,
        "alive": outlook.alive,
        "refunded": habits.refunded / (habits.refunded + habits.spend + size),
    }

    def compare(name: str, weights: np.ndarray, days: np.ndarray) -> None:
        expected = rate * days + 1
        columns[f"orders_{name}"] = (habits.total(weights) + 1) / expected
        columns[f"spend_{name}"] = (habits.total(weights * habits.value) / size + 1) / expected

    for half_life in (30, 120):
        fading = 0.5 ** (np.arange(habits.age.max(initial=0) + 1) / half_life)
        compare(str(half_life), fading[habits.ago], np.cumsum(fading)[habits.age.astype(np.intp)])
    end = max(YEAR - horizon, 0)
    days = np.where(habits.age >= end, np.minimum(habits.age, YEAR) - end, np.nan)
    compare("last_year", (habits.ago < YEAR) & (habits.ago >= end), days)
    return np.array([columns[name] for name in FEATURES], np.float32)


def odds(outlook: Outlook, order_level: float) -> np.ndarray:
    """The base's log odds of an order, in a period when the shop is so many times as busy as it expects."""
    return logit(np.clip(outlook.chance, 1e-5, 1 - 1e-4)) + np.log(order_level)


class Corrections(Record):
    """One model for the logarithm of spend and one for the log odds of an order."""

    spend: Trees
    chance: Trees

    @classmethod
    def fit(cls, snapshots: list[Snapshot], horizon: int) -> Self | None:
        """Learn with each snapshot's own level removed, so that a busy season is not taken for a kind of customer."""
        rows = sum(len(snapshot.spend) for snapshot in snapshots)
        if rows < FEWEST_ROWS:
            return None
        step = -(-rows // MOST_ROWS)  # each snapshot gives different customers

        def gather(parts: list[np.ndarray]) -> np.ndarray:
            return np.concatenate([part[..., n % step :: step] for n, part in enumerate(parts)], axis=-1)

        table = gather([features(s.outlook, horizon) for s in snapshots]).T
        spend, ordered = gather([s.spend for s in snapshots]), gather([s.orders > 0 for s in snapshots])
        if not spend.any():
            return None
        expected = gather([s.outlook.spend * s.spend_level for s in snapshots])
        unit = spend.sum() / gather([s.orders for s in snapshots]).sum()
        tweedie = {"objective": "tweedie", "tweedie_variance_power": POWER}
        return cls(
            spend=_boost(table, spend / unit, np.log(np.maximum(expected, 0.02 * np.mean(spend)) / unit), tweedie),
            chance=_boost(
                table, ordered, gather([odds(s.outlook, s.order_level) for s in snapshots]), {"objective": "binary"}
            ),
        )

    def apply(self, outlook: Outlook, horizon: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The factor for each customer's spend, its logarithm's parts by reason, and the change in their log odds."""
        columns = features(outlook, horizon)
        parts = self.spend.explain(columns, list(FEATURES.values()))
        change = np.clip(self.spend.bias + parts.sum(0, float), -MOST_CHANGE, MOST_CHANGE)
        named = dict(zip(FEATURES, columns, strict=True))
        facts = {
            TREND: named["spend_30"] + named["spend_120"] - 2,
            SEASON: named["spend_last_year"] - 1,
            RETURNS: -named["refunded"],
        }
        for reason, fact in facts.items():  # a reason is given only where it is true of the customer
            parts[reason] *= parts[reason] * fact > 0
        return np.exp(change), parts, self.chance.predict(columns)


def _boost(table: np.ndarray, target: np.ndarray, offset: np.ndarray, objective: dict[str, Any]) -> Trees:
    rows = lightgbm().Dataset(table, target.astype(float), init_score=offset)
    return Trees.from_booster(lightgbm().train(REPEATABLE | BOOSTING | objective, rows, ROUNDS))
