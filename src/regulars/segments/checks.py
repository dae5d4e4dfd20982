"""Are the segments real, how many are there, and would other customers have given the same ones?"""

from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

import numpy as np
from scipy.sparse import csr_array

from regulars.core.record import Record
from regulars.segments.embedding import fit_embedding
from regulars.segments.settings import SegmentSettings
from regulars.segments.spectral import UNPLACED, by_cluster, place
from regulars.stats.metrics import adjusted_rand_index

Rows = TypeVar("Rows", np.ndarray, csr_array)

HIDDEN = 0.2
COUNTS, PATIENCE = range(2, 25), 6
TOO_MANY = 40  # k segments cost (k / 40)² of the best gain: the eighth must add 1%, and the sixteenth 2%
LEAST_GAIN = 0.01
STAYING = 4  # standard errors by which a new count must win: it is the luckiest of several, and is tried every week
CHECKED_CUSTOMERS = 50_000
_BLENDS = np.array([0.1, 0.3, 0.5, 0.7, 0.9, 0.97])  # a segment's own best sellers, against the shop's


class Gain(Record):
    """How much better a number of segments predicts hidden purchases than the shop's best sellers do."""

    count: int
    nats: float
    """The rise in log-likelihood per hidden product."""
    error: float
    """Its standard error, over customers."""

    @property
    def real(self) -> bool:
        """Whether it is both large enough to matter and more than luck."""
        return self.nats >= max(LEAST_GAIN, 2.5 * self.error)


def sample_rows(matrix: Rows, most: int) -> Rows:
    """At most that many rows, drawn at random but always the same."""
    if matrix.shape[0] <= most:
        return matrix
    return matrix[np.sort(np.random.default_rng(0).choice(matrix.shape[0], most, replace=False))]


def measure_gains(bought: csr_array, counts: Sequence[int], settings: SegmentSettings) -> Iterator[Gain]:
    """Hide some customer-product pairs, cluster on the rest, and score each number of segments on the hidden."""
    bought = sample_rows(bought, CHECKED_CUSTOMERS)
    fold = np.random.default_rng(0).random(bought.nnz) // HIDDEN
    turns, weights = [], np.zeros(bought.shape[0])
    for turn in range(1 if bought.shape[0] > 10_000 else 2):  # a small shop's figures are noisier
        seen, hidden = _keeping(bought, fold != turn), _keeping(bought, fold == turn)
        hidden = _keeping(hidden, seen.sum(axis=0)[hidden.indices] > 0).log1p()
        if hidden.nnz:
            turns.append(_rises(seen, hidden, counts, settings))
            weights += hidden.sum(axis=1)
    for count, each_turn in zip(counts, zip(*turns, strict=True), strict=False):
        rises = np.sum(each_turn, axis=0)
        nats = rises.sum() / weights.sum()
        yield Gain(count=count, nats=nats, error=float(np.linalg.norm(rises - nats * weights) / weights.sum()))


def _rises(
    seen: csr_array, hidden: csr_array, counts: Sequence[int], settings: SegmentSettings
) -> Iterator[np.ndarray]:
    """For each count, the rise in log-likelihood of each customer's hidden products, summed by their weights."""
    from regulars.segments.kmeans import kmeans

    embedding = fit_embedding(seen, max(counts), settings)
    all_points, liked = embedding.points(seen), seen.log1p()
    overall = liked.sum(axis=0, dtype=np.float64) / liked.sum(dtype=np.float64)
    row, item = hidden.tocoo().coords
    for count in counts:
        points = embedding.leading(all_points, count)
        labels = place(points, kmeans(points[points.any(axis=1)], count, starts=3))
        tastes = by_cluster(liked, labels, count).toarray()
        tastes /= np.maximum(tastes.sum(axis=1, keepdims=True), 1e-12)
        lift = np.where(labels[row] == UNPLACED, 1, tastes[labels[row], item] / overall[item])
        blended = np.log1p(np.outer(_BLENDS, lift - 1)) * hidden.data
        yield np.bincount(row, blended[blended.sum(axis=1).argmax()], seen.shape[0])


def _keeping(matrix: csr_array, keep: np.ndarray) -> csr_array:
    return csr_array((matrix.data[keep], matrix.indices[keep], np.r_[0, np.cumsum(keep)][matrix.indptr]), matrix.shape)


def choose_count(bought: csr_array, settings: SegmentSettings, earlier: int | None = None) -> tuple[int, list[Gain]]:
    """The number of segments, with the gains behind it. Unless it was given, no real gain means one segment.

    An `earlier` number stays until the best one beats it by more than luck could. Numbers are tried from the smallest
    up, until `PATIENCE` of them have done no better.
    """
    gains: list[Gain] = []
    for gain in measure_gains(bought, [settings.count] if settings.count else COUNTS, settings):
        gains.append(gain)
        if (best := _best(gains, earlier)) and gain.count >= max(best + PATIENCE, earlier or 0):
            break
    return settings.count or _best(gains, earlier) or 1, gains


def _best(gains: list[Gain], earlier: int | None) -> int | None:
    real = [gain for gain in gains if gain.real]
    most = max((gain.nats for gain in real), default=0)

    def worth(gain: Gain) -> float:
        return gain.nats - most * (gain.count / TOO_MANY) ** 2 + STAYING * gain.error * (gain.count == earlier)

    return max(real, key=worth).count if real else None


def stability(bought: csr_array, fit: Callable[[csr_array], Callable[[csr_array], np.ndarray]]) -> float | None:
    """Fit on two samples with no customer in common, label both with each fit, and give the adjusted Rand index.

    It is 1 for the same groups and 0 for chance. None means that both fits put everyone together, or everyone apart.
    """
    both = bought[np.random.default_rng(1).permutation(bought.shape[0])[: 2 * CHECKED_CUSTOMERS]]
    labels = np.array([fit(half)(both) for half in (both[0::2], both[1::2])])
    first, second = labels[:, (labels != UNPLACED).all(axis=0)]
    trivial = {len(np.unique(first)), len(np.unique(second))} in ({1}, {len(first)})
    return None if trivial else adjusted_rand_index(first, second)
