"""k-means: Lloyd's steps from greedy k-means++ seeds. Importing this loads Numba.

Loading scikit-learn for this would take longer than finding a small shop's segments.
"""

import math
from typing import NamedTuple

import numpy as np

from regulars.core.jit import kernel

SEARCH_POINTS = 5000  # starts are compared on this many points, and only the best is run on all
NEARLY = 1.03  # earlier groups are kept while their squared error is within this factor of the best
MOST_STEPS = 300
SETTLED = 1e-4  # of the points' variance: a smaller squared move of the centres is the last
BLOCK = 256


class _Run(NamedTuple):
    error: float
    centres: np.ndarray


def kmeans(points: np.ndarray, count: int, starts: int, earlier: np.ndarray | None = None) -> np.ndarray:
    """The centres of the best of several runs: fewer than `count` if there are fewer distinct points.

    A run from the `earlier` labels of the points wins if it is nearly as good.
    """
    random, scale = np.random.default_rng(0), np.abs(points).max()
    columns = np.divide(points.T, scale, dtype=np.float32, order="C")
    some = columns.take(random.permutation(len(points))[:SEARCH_POINTS], axis=1)
    settled = SETTLED * float(some.var(axis=1).mean())

    def run(these: np.ndarray, centres: np.ndarray) -> _Run:
        centres = np.array(centres, np.float32, order="C")
        state = np.full(these.shape[1], -1, np.int32), np.zeros((len(centres), len(these) + 1))
        return _Run(_lloyd(these, centres, settled, *state), centres)

    best = min((run(some, _seeds(some, count, random)) for _ in range(starts)), key=lambda one: one.error)
    if len(points) > SEARCH_POINTS:
        best = run(columns, best.centres)
    if earlier is not None and len(best.centres) == count and np.isin(np.arange(count), earlier).all():
        kept = run(columns, np.array([columns[:, earlier == label].mean(axis=1) for label in range(count)]))
        best = kept if kept.error <= NEARLY * best.error else best
    return best.centres.astype(float) * scale


def _seeds(columns: np.ndarray, count: int, random: np.random.Generator) -> np.ndarray:
    """Each next centre is the best of a few points, drawn by their squared distance from the centres so far."""
    columns = columns.astype(float)
    lengths, chosen, nearest = np.square(columns).sum(axis=0), [], np.full(columns.shape[1], np.inf)
    trials = random.integers(len(nearest), size=1)
    while True:
        distances = np.minimum(-2 * columns[:, trials].T @ columns + lengths + lengths[trials, None], nearest)
        chosen.append(trials[best := distances.sum(axis=1).argmin()])
        nearest = distances[best] * (distances[best] > 1e-10)  # the rest is rounding
        if len(chosen) == count or not nearest.any():
            return columns[:, chosen].T
        totals = nearest.cumsum()
        trials = totals.searchsorted(random.random(2 + int(math.log(count))) * totals[-1], "right")


@kernel
def _lloyd(columns: np.ndarray, centres: np.ndarray, settled: float, labels: np.ndarray, sums: np.ndarray) -> float:
    """Move the centres until they settle, and return the squared error. A centre that has no point stays.

    `sums` holds each cluster's sum of points and then their number. Only the points that move are added and taken away.
    """
    width, n = columns.shape
    distances, least, nearest = np.empty(BLOCK, np.float32), np.empty(BLOCK, np.float32), np.empty(BLOCK, np.int32)
    for _ in range(MOST_STEPS):
        error = moved = 0.0
        for start in range(0, n, BLOCK):
            size = min(BLOCK, n - start)
            for cluster in range(len(centres)):
                for at in range(size):
                    distances[at] = 0
                for axis in range(width):
                    values, centre = columns[axis][start : start + size], centres[cluster, axis]
                    for at in range(size):
                        distances[at] += (values[at] - centre) * (values[at] - centre)
                for at in range(size):
                    nearer = (cluster == 0) | (distances[at] < least[at])
                    least[at] = distances[at] if nearer else least[at]
                    nearest[at] = np.int32(cluster) if nearer else nearest[at]
            for at in range(size):
                old, new = labels[start + at], nearest[at]
                error += least[at]
                if old != new:
                    labels[start + at] = new
                    for axis in range(width + 1):
                        value = columns[axis, start + at] if axis < width else np.float32(1)
                        sums[new, axis] += value
                        sums[old, axis] -= value * (old >= 0)
        for cluster in range(len(centres)):
            for axis in range(width if sums[cluster, width] else 0):
                mean = np.float32(sums[cluster, axis] / sums[cluster, width])
                moved += (mean - centres[cluster, axis]) * (mean - centres[cluster, axis])
                centres[cluster, axis] = mean
        if moved <= settled:
            break
    return error
