"""Spectral clustering: k-means on the embedding, and on a small menu a last step by likelihood."""

from collections.abc import Callable
from typing import Literal

import numpy as np
from scipy.sparse import csr_array

from regulars.core.record import Record
from regulars.segments.embedding import Embedding, fit_embedding
from regulars.segments.settings import SegmentSettings

UNPLACED = -1
STARTS = 10
PAIRS_TO_POLISH = 10  # customer-product pairs per cluster and product; with fewer, polishing fits noise
_BLOCK = 20_000


class Clusters(Record):
    """Fitted clusters, which label any customer."""

    method: Literal["spectral"] = "spectral"
    embedding: Embedding
    centres: np.ndarray

    @property
    def count(self) -> int:
        """The number of clusters."""
        return len(self.centres)

    def labels(self, bought: csr_array) -> np.ndarray:
        """Each row's cluster, or `UNPLACED` if nothing in it tells."""
        return in_blocks(lambda rows: place(self.embedding.points(rows), self.centres), bought)


class PolishedClusters(Record):
    """Clusters as shares of the menu: a customer belongs to the one likeliest to have bought what they did."""

    method: Literal["polished"] = "polished"
    log_lifts: np.ndarray
    """Items × clusters: the log of the item's share in the cluster over its share in the shop."""

    @property
    def count(self) -> int:
        """The number of clusters."""
        return self.log_lifts.shape[1]

    def labels(self, bought: csr_array) -> np.ndarray:
        """Each row's cluster, or `UNPLACED` if nothing in it tells."""
        return in_blocks(self._labels, bought)

    def _labels(self, bought: csr_array) -> np.ndarray:
        evidence = bought.log1p() @ self.log_lifts
        return np.where(evidence.any(axis=1), evidence.argmax(axis=1), UNPLACED)


def in_blocks(label: Callable[[csr_array], np.ndarray], bought: csr_array) -> np.ndarray:
    """Label a few rows at a time, which bounds memory."""
    labels = np.empty(bought.shape[0], np.int32)
    for start in range(0, len(labels), _BLOCK):
        labels[start : start + _BLOCK] = label(bought[start : start + _BLOCK])
    return labels


def place(points: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """Each point's nearest centre, or `UNPLACED` for a point of zeros."""
    closeness = points @ centres.T - np.square(centres).sum(axis=1) / 2
    return np.where(points.any(axis=1), closeness.argmax(axis=1), UNPLACED)


def fit_clusters(
    bought: csr_array, count: int, settings: SegmentSettings, earlier: np.ndarray | None = None
) -> Clusters | PolishedClusters:
    """Cluster the rows of a matrix without stored zeros, keeping to their `earlier` labels if those are still good."""
    from regulars.segments.kmeans import kmeans  # labelling does without Numba

    embedding = fit_embedding(bought, count, settings)
    points = embedding.points(bought)
    placed = points.any(axis=1)
    centres = kmeans(points[placed], count, STARTS, None if earlier is None else earlier[placed])
    clusters = Clusters(embedding=embedding, centres=centres)
    wanted = settings.polish and settings.weighting == "balanced" and settings.distance == "cosine"
    cells = clusters.count * np.count_nonzero(np.bincount(bought.indices))
    if wanted and clusters.count > 1 and bought.nnz >= PAIRS_TO_POLISH * cells:
        return _polished(bought, place(points, clusters.centres), clusters.count)
    return clusters


def _polished(bought: csr_array, labels: np.ndarray, count: int) -> PolishedClusters:
    tastes = by_cluster(bought.log1p(), labels, count).toarray()
    overall = tastes.sum(axis=0) / tastes.sum()
    expected = np.outer(tastes.sum(axis=1), overall)
    lifts = np.divide(tastes, expected, out=np.ones_like(tastes), where=expected > 0)
    return PolishedClusters(log_lifts=np.log1p(0.9 * (lifts - 1)).T.copy())  # no one purchase rules a cluster out


def by_cluster(matrix: csr_array, labels: np.ndarray, count: int) -> csr_array:
    """Clusters × items: the sum of each cluster's rows. Unplaced rows are left out."""
    rows = np.flatnonzero(labels != UNPLACED)
    return csr_array((np.ones(len(rows)), (labels[rows], rows)), shape=(count, len(labels))) @ matrix
