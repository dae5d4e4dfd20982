"""The chance of a purchase in the coming days, learnt from earlier windows of the same length.

The first feature is always a faded count of past purchases. The naive rule goes by that alone.
"""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple, Self

import numpy as np
from scipy.special import expit

from regulars.core.days import YEAR
from regulars.core.errors import UnsupportedError
from regulars.core.record import Record
from regulars.reorder.pairs import Purchases
from regulars.stats.boosting import Sample, train_booster
from regulars.stats.glm import Dense, Glm, binomial
from regulars.stats.intervals import clearly_beats, clustered_ratio
from regulars.stats.trees import Trees

WINDOWS, MOST_CASES = 8, 20_000
SHORTEST_PAST = 14
FEWEST_BOUGHT, FEWEST_FOR_TREES = 20, 300
ROUNDS = 40
MISSES_KEPT = 15
"""For each purchase expected among unlikely cases; more tell the trees little. Their offset makes up for the rest."""
TREES = {
    "objective": "binary",
    "num_leaves": 16,
    "learning_rate": 0.2,
    "min_sum_hessian_in_leaf": 20,
    "lambda_l2": 50,
    "max_bin": 63,
    "bin_construct_sample_cnt": 10_000,
    "feature_fraction": 0.4,
}


class Cases(NamedTuple):
    """What was known of some pairs or people on a day, and whether each then bought."""

    features: np.ndarray
    """Features × cases."""
    bought: np.ndarray
    weight: np.ndarray
    """How many cases each stands for. A fit ignores it: cases are drawn by their features, which biases no chance."""
    customer: np.ndarray


def draw(faded: np.ndarray, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """The places of about `MOST_CASES`, with high faded counts the likeliest, and how many each stands for."""
    chance = (faded.astype(float) + 0.1) ** 1.5 if len(faded) > MOST_CASES else np.ones(len(faded))
    for _ in range(4 * (len(faded) > MOST_CASES)):
        chance = np.minimum(chance * MOST_CASES / chance.sum(), 1)
    drawn = np.flatnonzero(np.random.default_rng(abs(seed)).random(len(faded)) < chance)
    return drawn, 1 / chance[drawn]


class ChanceModel(Record):
    """A logistic regression on the logs of a few features, corrected by trees where there is enough to learn from."""

    terms: list[int]
    beta: np.ndarray
    trees: Trees | None = None

    @classmethod
    def fit(cls, windows: Sequence[Cases], terms: Sequence[int]) -> Self:
        """Fit on every window. With only one of `terms`, it is the naive rule."""
        x, y, _, _ = (np.concatenate(parts, axis=-1) for parts in zip(*windows, strict=True))
        design, start = _design(x, terms), np.zeros(len(terms) + 1)
        beta = Glm(Dense(design), y, binomial, start).fit(np.r_[0.01, np.ones(len(terms))], tolerance=1e-3)
        if len(terms) == 1 or y.sum() < FEWEST_FOR_TREES:
            return cls(terms=list(terms), beta=beta)
        log_odds = design @ beta
        log_share = np.minimum(log_odds + np.log(MISSES_KEPT), 0)
        kept = (y > 0) | (np.random.default_rng(0).random(len(y)) < np.exp(log_share))
        booster = train_booster(TREES, ROUNDS, Sample(x.T[kept], y[kept], (log_odds - log_share)[kept]))
        return cls(terms=list(terms), beta=beta, trees=Trees.from_booster(booster))

    @property
    def naive(self) -> bool:
        """Whether it goes by the faded count alone."""
        return len(self.terms) == 1

    def log_odds(self, features: np.ndarray) -> np.ndarray:
        """For features × cases."""
        return _design(features, self.terms) @ self.beta + (self.trees.predict(features) if self.trees else 0)

    def chances(self, features: np.ndarray) -> np.ndarray:
        """The same, from 0 to 1."""
        return expit(self.log_odds(features))


def _design(features: np.ndarray, terms: Sequence[int]) -> np.ndarray:
    return np.c_[np.ones(features.shape[1]), np.log(features[list(terms)].T.astype(float) + 0.02)]


def _losses(bought: np.ndarray, log_odds: np.ndarray) -> np.ndarray:
    return np.logaddexp(0, np.where(bought, -log_odds, log_odds))


def cut_offs(purchases: Purchases, today: int, days: int) -> list[int]:
    """The days after which an earlier window began, latest first, and the same day last year.

    They fall on today's weekday. A window with under half the usual number of trading days is left out, since the
    shop was shut or its orders are missing.
    """
    step, open_days = 7 * math.ceil(days / 7), np.unique(purchases.visit_day)
    back = sorted({*range(step, (WINDOWS + 1) * step, step), max(YEAR, step)})
    cuts = np.array([today - one for one in back if len(open_days) and today - one >= open_days[0] + SHORTEST_PAST])
    trading = np.searchsorted(open_days, cuts + days, "right") - np.searchsorted(open_days, cuts, "right")
    return cuts[trading >= np.median(trading) / 2].tolist() if len(cuts) else []


class Learnt(NamedTuple):
    """The model to use, and the backtest by which it was chosen."""

    model: ChanceModel
    day: int
    test: Cases
    chances: np.ndarray
    """For the test's cases, from a model of the chosen kind that knew only what came before."""


def learn(
    purchases: Purchases, today: int, days: int, cases: Callable[[int], Cases], terms: Sequence[int], what: str
) -> Learnt:
    """Backtest on the latest window beside the naive rule, then fit whichever is to be used on all the windows.

    Args:
        purchases: Of the customers to learn from.
        today: The last day that is known.
        days: The length of a window.
        cases: Gives those of the window after a day.
        terms: The features for the regression, starting with 0.
        what: The purchases that are predicted, for the message if there are too few.
    """
    if len(cuts := cut_offs(purchases, today, days)) < 2:
        least = 14 * math.ceil(days / 7) + SHORTEST_PAST + 1
        raise UnsupportedError(f"Chances for {days} days need at least {least} days of orders, to learn and to test.")
    test, *earlier = windows = [cases(cut) for cut in cuts]
    earlier = [one for one, cut in zip(earlier, cuts[1:], strict=True) if cut + days <= cuts[0]]
    if (bought := sum(int(one.bought.sum()) for one in earlier)) < FEWEST_BOUGHT or not len(test.bought):
        raise UnsupportedError(
            f"There are too few {what} to learn from. Chances need at least {FEWEST_BOUGHT} in earlier windows of "
            f"{days} days, and there were {bought}. More orders, or more days ahead, would give more."
        )
    ours, naive = (ChanceModel.fit(earlier, these).log_odds(test.features) for these in (terms, [0]))
    lead = test.weight * (_losses(test.bought, ours) - _losses(test.bought, naive))
    customers = np.unique(test.customer, return_inverse=True)[1]
    if customers.max() and clearly_beats(*clustered_ratio(lead, test.weight, customers)):
        terms, ours = [0], naive
    return Learnt(ChanceModel.fit(windows, terms), cuts[0], test, expit(ours))
