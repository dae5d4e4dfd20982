"""Each person's true share of something, from a few trials, under a prior that is fitted to everyone."""

from dataclasses import dataclass
from typing import Self

import numpy as np

MOST_TRIALS = 40  # more are scaled down to this many
GRID = np.sin(np.linspace(0.03, np.pi / 2 - 0.03, 21)) ** 2
STEPS = 150


@dataclass(frozen=True)
class SharePrior:
    """The nonparametric maximum-likelihood prior (Kiefer and Wolfowitz 1956), on a grid.

    Unlike a beta prior, it finds that people fall into lovers and others when they do.
    """

    table: np.ndarray
    """The `leaning` for each number of trials and of hits."""

    @classmethod
    def fit(cls, hits: np.ndarray, trials: np.ndarray) -> Self:
        """By expectation-maximisation, from each person's hits and trials."""
        n, k = np.divmod(np.arange((MOST_TRIALS + 1) ** 2), MOST_TRIALS + 1)
        likelihood = GRID ** k[:, None] * (1 - GRID) ** np.maximum(n - k, 0)[:, None]
        cells, people = np.unique(_cells(hits, trials), return_counts=True)
        seen, weights = likelihood[cells], np.full(len(GRID), 1 / len(GRID))
        for _ in range(STEPS):
            weights = (weights * (people / (seen @ weights) @ seen) + 0.1) / (people.sum() + 0.1 * len(GRID))
        low, high = np.interp([0.1, 0.9], np.cumsum(weights) - weights / 2, GRID)
        scaled = np.clip((GRID - low) / max(high - low, 0.2), 0, 1)
        return cls(((likelihood @ (weights * scaled)) / (likelihood @ weights)).astype(np.float32))

    def leaning(self, hits: np.ndarray, trials: np.ndarray) -> np.ndarray:
        """Each person's expected share, on a scale from 0 at the lowest tenth of people to 1 at the highest."""
        return self.table[_cells(hits, trials)]


def _cells(hits: np.ndarray, trials: np.ndarray) -> np.ndarray:
    kept = np.minimum(trials, MOST_TRIALS)
    return (kept * (MOST_TRIALS + 1) + np.rint(hits * kept / np.maximum(trials, 1))).astype(np.intp)
