"""Training one situation's ranking network on holdout cases, with hard negative sampling."""

from typing import NamedTuple

import numpy as np

from regulars.offers.baskets import NO_SEGMENT
from regulars.offers.blend.layout import CandidateLimits, Signal
from regulars.offers.blend.network import BATCH, EMPTY, STEP, RankingExamples, RankingNetwork
from regulars.offers.blend.signals import Signals
from regulars.offers.holdout import HoldoutCases
from regulars.offers.neighbours.top import arrays_of

FEWEST_CASES = 40
CHUNK = 1000
RATE = 0.037  # for one pass over the examples; more passes take smaller steps
OPENING = 3, 0.045  # the passes and rate for the first rough network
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


class Sizes(NamedTuple):
    """What sets the cost of learning one network."""

    cases: int
    """Wanted before the test. More are added after it."""
    sampled: int
    """Candidates kept of each case."""
    hidden: int
    """Rectified units. With the linear one they should be a multiple of eight, which BLAS multiplies fastest."""
    passes: float
    """Over the examples. A cart's one right answer teaches less than a customer's many, so it needs more."""


class Trainer:
    """Minimises the sampled softmax loss, on up to `most` examples that arrive in chunks."""

    def __init__(self, first: RankingExamples, hidden: int, most: int) -> None:
        """The first chunk sets the inputs' scales, and drops the signals that it lacks."""
        values = first.signals[first.offsets > EMPTY]
        self.used = np.flatnonzero(np.ptp(values, axis=0) > 0)
        sizes = np.abs(values.T[self.used])
        self.scales = np.array([1 / np.quantile(x[x > 0], 0.15) for x in sizes]).clip(max=1e7).astype(np.float32)
        width, self.random = len(self.used) + 1, np.random.default_rng(0)
        self.centre, self.spread = np.zeros_like(self.scales), np.ones_like(self.scales)
        first = first._replace(signals=first.signals.take([*self.used, 0], axis=2))
        self._standardise(first.signals, levels := np.empty(first.signals.shape, np.int16))
        known = levels[first.offsets > EMPTY][:, :-1] * np.float32(STEP)
        self.centre, self.spread = known.mean(axis=0), np.maximum(known.std(axis=0), 0.5)
        self.parameters = np.zeros((width + 1, hidden + 1), np.float32)
        self.parameters[:width, 1:] = self.random.standard_normal((width, hidden)) * 0.7 / np.sqrt(width)
        self.parameters[-1] = np.r_[1, np.resize([0.2, -0.2], hidden)]
        self.examples, self.count = RankingExamples.room_for(most, first.truth.shape[1], width, np.int16), 0
        self.add(first)

    def add(self, chunk: RankingExamples) -> None:
        """Keep more examples, which have the signals that are `used` and then a spare one, for the constant."""
        inputs, offsets, truth = self.examples.rows(self.count, self.count + len(chunk.truth))
        self._standardise(chunk.signals, inputs)
        offsets[:], truth[:], self.count = chunk.offsets, chunk.truth, self.count + len(truth)

    def train(self, passes: float, rate: float) -> RankingNetwork:
        """The network after more passes from the present weights."""
        from regulars.offers.blend.learning import descend

        n = self.count
        steps = int(passes * max(n / BATCH, min(n / 16, 60)))
        picks = np.concatenate([self.random.permutation(n) for _ in range(steps * BATCH // n + 1)])
        descend(self.parameters, tuple(self.examples.rows(0, n)), picks[: steps * BATCH].reshape(steps, BATCH), rate)
        weights = self.parameters[:-2].T / self.spread
        biases = self.parameters[-2] - weights @ self.centre
        return RankingNetwork.of(self.used.tolist(), self.scales, weights, biases, self.parameters[-1])

    def _standardise(self, signals: np.ndarray, inputs: np.ndarray) -> None:
        from regulars.offers.blend.learning import standardise

        queries, candidates, width = signals.shape
        columns = np.c_[[self.scales, self.centre, 1 / (self.spread * STEP)], [0, -1, 1 / STEP]].astype(np.float32)
        flat = queries, candidates * width
        standardise(signals.reshape(flat), *np.tile(columns, candidates), inputs.reshape(flat))


class NetworkLearner:
    """Trains `network`. It scores new cases with the weights so far, so that the negatives it samples are hard ones."""

    def __init__(self, limits: CandidateLimits, sizes: Sizes, most: int) -> None:
        """It may be given up to `most` cases in all."""
        self.limits, self._sizes, self._most, self.network = limits, sizes, most, DEFAULT_NETWORK
        self._trainer: Trainer | None = None
        self._random = np.random.default_rng(0)

    def add(self, signals: Signals, cases: HoldoutCases) -> None:
        """Keep examples from these cases. The first few hundred train a rough network, which picks the rest."""
        if self._trainer is None:
            opening = max(len(cases) // 8, 400)
            first, cases = self._examples(signals, cases[:opening]), cases[opening:]
            if len(first.truth) < FEWEST_CASES or not np.ptp(first.signals, axis=1).any():
                return
            self._trainer = Trainer(first, self._sizes.hidden, self._most)
            self.network = self._trainer.train(*OPENING)
        for start in range(0, len(cases), CHUNK):
            self._trainer.add(self._examples(signals, cases[start : start + CHUNK]))

    def train(self, effort: float = 1) -> None:
        """Train further on every example kept. `effort` scales the passes and the learning rate."""
        if self._trainer is not None:
            passes = self._sizes.passes
            self.network = self._trainer.train(passes * effort, RATE / passes**0.5 * effort)

    def finish(self) -> None:
        """Train a little more, for the examples added since, and let the examples go."""
        self.train(0.5)
        self._trainer = None

    def _examples(self, fitted: Signals, cases: HoldoutCases) -> RankingExamples:
        from regulars.offers.blend.learning import sample_examples

        segments, *_ = queries = cases.queries.packed()
        segments[::SEGMENT_DROPOUT] = NO_SEGMENT
        used = np.append(self._trainer.used, 0) if self._trainer else np.arange(len(Signal))
        examples = RankingExamples.room_for(len(cases), self._sizes.sampled, len(used))
        plan = tuple(self.limits), self.network.packed, used
        focus = bool(self._trainer and not cases.queries.carts.nnz)
        asked = queries, arrays_of(cases.truth), focus, int(self._random.integers(2**31))
        return examples.rows(
            0, sample_examples(fitted.packed, plan, *asked, tuple(fitted.workspace()), tuple(examples))
        )
