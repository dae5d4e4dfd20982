"""The small ranking network that scores candidates from their signals."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from regulars.core.record import Record
from regulars.offers.blend.layout import Signal

BATCH = 64
DECAY = 200  # divided by the number of examples, so that a small shop's network stays nearly linear
EMPTY = -60.0
STEP = 1 / 256
"""The examples' standardised levels are kept as 16-bit multiples of this, which halves what training has to read."""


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

    @classmethod
    def room_for(cls, queries: int, candidates: int, signals: int, kind: type = np.float32) -> "RankingExamples":
        """Arrays that are yet to be written. They take memory only as they are."""
        offsets, truth = np.empty((2, queries, candidates), np.float32)
        return cls(np.empty((queries, candidates, signals), kind), offsets, truth)

    def rows(self, start: int, stop: int) -> "RankingExamples":
        """A view of some of the queries."""
        return RankingExamples(*(part[start:stop] for part in self))
