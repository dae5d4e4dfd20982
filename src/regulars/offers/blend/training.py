"""Training one situation's ranking network on holdout cases, with hard negative sampling."""

import numpy as np

from regulars.offers.baskets import NO_SEGMENT
from regulars.offers.blend.layout import PARTNER, CandidateLimits, Signal
from regulars.offers.blend.network import EMPTY, RATE, RankingExamples, RankingNetwork, Trainer
from regulars.offers.blend.signals import Signals
from regulars.offers.holdout import HoldoutCase

SAMPLED = 48
MOST_RIGHT = 16
FEWEST_CASES = 40
CHUNK = 2000
PASSES = 6.0
FOCUS = 0.5
TOP = 10
SEGMENT_DROPOUT = 5  # one case in this many loses its segment, as a customer who came after the build has none
DEFAULT_NETWORK = RankingNetwork.linear(
    {
        Signal.SOLD: (1e4, 0.3),
        Signal.SOLD_THIS_MONTH: (1e4, 0.3),
        Signal.OWN_ORDERS: (4, 0.5),
        Signal.OWN_SEASON: (4, 0.5),
        Signal.GIVEN_CART: (100, 0.9),
        Signal.PAIRED_WITH_OWN: (10, 0.5),
    }
)
"""Serves where there is too little to learn from, and picks the first negatives."""


class NetworkLearner:
    """Trains `network`. It scores new cases with the weights so far, so that the negatives it samples are hard ones."""

    def __init__(self, limits: CandidateLimits, hidden: int) -> None:
        self.limits, self._hidden, self.network = limits, hidden, DEFAULT_NETWORK
        self._trainer: Trainer | None = None
        self._random = np.random.default_rng(0)

    def add(self, signals: Signals, cases: list[HoldoutCase]) -> None:
        """Keep examples from these cases. The first few hundred train a rough network, which picks the rest."""
        if self._trainer is None:
            opening = max(len(cases) // 8, 400)
            first, cases = self._examples(signals, cases[:opening]), cases[opening:]
            if len(first.truth) < FEWEST_CASES or not np.ptp(first.signals, axis=1).any():
                return
            self._trainer = Trainer(first, self._hidden)
            self.network = self._trainer.train(PASSES / 2, 3 * RATE)
        for start in range(0, len(cases), CHUNK):
            self._trainer.add(self._examples(signals, cases[start : start + CHUNK]))

    def train(self, effort: float = 1) -> None:
        """Train further on every example kept. `effort` scales the passes and the learning rate."""
        if self._trainer is not None:
            self.network = self._trainer.train(PASSES * effort, RATE * effort)

    def finish(self) -> None:
        """Train a little more, for the examples added since, and let the examples go."""
        self.train(0.5)
        self._trainer = None

    def _examples(self, fitted: Signals, cases: list[HoldoutCase]) -> RankingExamples:
        from regulars.offers.blend.candidates import generate_candidates
        from regulars.offers.blend.scoring import score_candidates

        workspace, n = fitted.workspace(), 0
        packed = fitted.packed, tuple(self.limits)
        signals = np.zeros((len(cases), SAMPLED, len(Signal)), np.float32)
        offsets = np.full((len(cases), SAMPLED), EMPTY, np.float32)
        truth, bought = np.zeros_like(offsets), np.zeros(len(workspace.slots), bool)
        for number, case in enumerate(cases):
            query = case.query if number % SEGMENT_DROPOUT else case.query._replace(segment=NO_SEGMENT)
            first, count = generate_candidates(*packed, query[:5], tuple(workspace))
            bought[case.truth] = True
            right = np.flatnonzero(bought[workspace.items[first:count]])
            bought[case.truth] = False
            if not 0 < len(right) < count - first:
                continue
            score_candidates(self.network.packed, workspace.signals, first, count, workspace.scores)
            focus = FOCUS if self._trainer and not len(case.query.cart) else 0
            places, masses, n_right = _sample(workspace.scores[first:count], right, focus, self._random)
            signals[n, : len(places)] = workspace.signals[:PARTNER, places + first].T
            offsets[n, : len(places)] = np.log(masses)
            truth[n, :n_right] = masses[:n_right] / min(len(case.truth), TOP) / len(right) ** 0.25
            n += 1
        return RankingExamples(signals[:n], offsets[:n], truth[:n])


def _sample(
    chances: np.ndarray, right: np.ndarray, focus: float, random: np.random.Generator
) -> tuple[np.ndarray, np.ndarray, int]:
    """Places of right answers and then of wrong ones, the weight of each, and how many are right.

    With a `focus`, candidates far below the top count less, right and wrong alike, which leaves their odds unbiased.
    """
    stakes = np.ones_like(chances)
    if focus and len(chances) > TOP:
        stakes = np.minimum(1, chances / np.partition(chances, -TOP)[-TOP] + 1e-4) ** focus
    kept, kept_for = _priority_sample(stakes[right], MOST_RIGHT, random)
    sizes = (chances + np.float32(0.1 / len(chances))) * stakes
    sizes[right] = 0
    wrong, wrong_for = _priority_sample(sizes, SAMPLED - len(kept), random)
    places = np.concatenate([right[kept], wrong])
    return places, np.concatenate([kept_for, wrong_for]) * stakes[places], len(kept)


def _priority_sample(sizes: np.ndarray, n: int, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """At most n places, the larger more often, and how many each stands for (Duffield, Lund and Thorup's scheme)."""
    if len(sizes) <= n:
        places = np.flatnonzero(sizes)
        return places, np.ones(len(places))
    priorities = sizes / (1 - random.random(len(sizes), np.float32))
    bar = np.partition(priorities, -n - 1)[-n - 1]
    places = np.flatnonzero(priorities > bar)
    return places, np.maximum(1, bar / sizes[places])
