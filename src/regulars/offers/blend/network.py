"""The small ranking network that scores candidates from their signals, and its optimiser."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from regulars.core.record import Record
from regulars.offers.blend.layout import Signal

BATCH = 64
RATE = 0.015
DECAY = 200  # divided by the number of examples, so that a small shop's network stays nearly linear
EMPTY = -60.0


class RankingNetwork(Record):
    """A candidate's logit is u[0] + Σ outputs[h]·max(u[h], 0), for u = weights · levels + biases.

    A level is sign(x)·log2(1 + scale·|x|) of a signal x, with the logarithm straight between powers of two.
    """

    used: np.ndarray
    """The signals read, padded to a multiple of four."""
    scales: np.ndarray
    weights: np.ndarray
    biases: np.ndarray
    outputs: np.ndarray

    @classmethod
    def of(
        cls, used: Sequence[int], scales: np.ndarray, weights: np.ndarray, biases: np.ndarray, outputs: np.ndarray
    ) -> "RankingNetwork":
        """Pad the arrays and give them the types that the kernel takes."""
        spare = (0, -len(used) % 4)
        return cls(
            used=np.pad(used, spare, "edge").astype(np.int32),
            scales=np.pad(scales, spare).astype(np.float32),
            weights=np.pad(weights, ((0, 0), spare)).astype(np.float32, order="C"),
            biases=biases.astype(np.float32),
            outputs=outputs.astype(np.float32),
        )

    @classmethod
    def linear(cls, terms: Mapping[Signal, tuple[float, float]]) -> "RankingNetwork":
        """Odds of about Π (1 + scale·x)^power, from each signal's scale and power."""
        scales, powers = np.array(list(terms.values())).T
        return cls.of(list(terms), scales, powers[None] * np.log(2), np.zeros(1), np.ones(1))

    @cached_property
    def packed(self) -> tuple:
        """The arrays as the kernels take them."""
        return self.used, self.scales, self.weights, self.biases, self.outputs


class RankingExamples(NamedTuple):
    """Queries, each with its right answers and a sample of its wrong ones."""

    signals: np.ndarray
    """Queries × candidates × signals."""
    offsets: np.ndarray
    """The log of the number of candidates that each stands for; `EMPTY` where a place is empty."""
    truth: np.ndarray
    """Each query's weight, shared among its right answers."""


def levels(values: np.ndarray, scales: np.ndarray) -> np.ndarray:
    """The network's inputs for some signals, as `RankingNetwork` defines them."""
    bits = (1 + np.abs(values) * scales).view(np.int32) - np.int32(127 << 23)
    return np.copysign(bits.astype(np.float32) * np.float32(2.0**-23), values)


class Trainer:
    """Minimises the sampled softmax loss with Adam, on examples that arrive in chunks."""

    def __init__(self, first: RankingExamples, hidden: int) -> None:
        """The first chunk sets the inputs' scales, and drops the signals that it lacks."""
        present = first.offsets > EMPTY
        self.used = np.flatnonzero(np.ptp(first.signals[present], axis=0) > 0).tolist()
        values = first.signals[present][:, self.used]
        self.scales = (
            np.array([1 / np.quantile(np.abs(x[x != 0]), 0.15) for x in values.T]).clip(max=1e7).astype(np.float32)
        )
        inputs = levels(values, self.scales)
        self.centre, self.spread = inputs.mean(axis=0), np.maximum(inputs.std(axis=0), 0.5)
        self.random = np.random.default_rng(0)
        width = len(self.used) + 1
        self.parameters = np.zeros((width + 1, hidden + 1), np.float32)
        self.parameters[:width, 1:] = self.random.standard_normal((width, hidden)) * 0.7 / np.sqrt(width)
        self.parameters[-1] = np.r_[1, np.resize([0.2, -0.2], hidden)]
        self.chunks: list[RankingExamples] = []
        self.add(first)

    def add(self, chunk: RankingExamples) -> None:
        """Keep more examples, as standardised levels followed by a constant."""
        inputs = np.ones((*chunk.truth.shape, len(self.used) + 1), np.float32)
        inputs[..., :-1] = (levels(chunk.signals[..., self.used], self.scales) - self.centre) / self.spread
        self.chunks.append(chunk._replace(signals=inputs))

    def train(self, passes: float, rate: float) -> RankingNetwork:
        """The network after more passes from the present weights, with a learning rate that falls to zero."""
        self.chunks = [RankingExamples(*map(np.concatenate, zip(*self.chunks, strict=True)))]
        examples = self.chunks[0]
        n = len(examples.truth)
        steps = int(passes * max(n / BATCH, min(n / 16, 60)))
        picks = np.concatenate([self.random.permutation(n) for _ in range(steps * BATCH // n + 1)])
        mean, square = np.zeros_like(self.parameters), np.zeros_like(self.parameters)
        for step in range(1, steps + 1):
            rows = picks[(step - 1) * BATCH : step * BATCH]
            slope = gradient(self.parameters, RankingExamples(*(part[rows] for part in examples)))
            mean += 0.1 * (slope - mean)
            square += 0.01 * (slope * slope - square)
            size = rate * (1 - step / (steps + 1))
            self.parameters -= size * mean / (1 - 0.9**step) / (np.sqrt(square / (1 - 0.99**step)) + 1e-6)
            self.parameters[:, 1:] *= 1 - size * DECAY / max(n, 200)
        weights = self.parameters[:-2].T / self.spread
        biases = self.parameters[-2] - weights @ self.centre
        return RankingNetwork.of(self.used, self.scales, weights, biases, self.parameters[-1])


def gradient(parameters: np.ndarray, examples: RankingExamples) -> np.ndarray:
    """The gradient of the mean cross-entropy. `parameters` is inputs × units, above a row of the units' outputs."""
    inputs, outputs = examples.signals.reshape(-1, len(parameters) - 1), parameters[-1]
    units = inputs @ parameters[:-1]
    active = units > 0
    active[:, 0] = True
    units *= active
    logits = (units @ outputs).reshape(examples.truth.shape) + examples.offsets
    odds = np.exp(np.maximum(logits - logits.max(axis=1, keepdims=True), -30))
    expected = odds * (examples.truth.sum(axis=1) / odds.sum(axis=1))[:, None]
    errors = (expected - examples.truth).ravel() / len(odds)
    slope = np.vstack([inputs.T @ (active * errors[:, None]) * outputs, errors @ units])
    slope[-1, 0] = 0
    return slope
