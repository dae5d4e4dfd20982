"""The spectral embedding of customers, without the customer × customer matrix.

With rows X, the cosine similarity is XXᵀ and the degrees are d = X(Xᵀ1). The leading eigenvectors of
D^(-1/2) XXᵀ D^(-1/2) are the left singular vectors U of B = D^(-1/2) X. As U = BVΣ⁻¹, the items' vectors VΣ⁻¹ embed
any customer, whether or not they were fitted on. The balanced weighting uses UΣ = BV, so weak directions count less.
"""

from typing import Literal

import numpy as np
from scipy.sparse import csr_array

from regulars.core.record import Record
from regulars.segments.settings import SegmentSettings

HALF_TRUST = 30  # a customer with this many distinct products counts half when fitting
DENSE_UP_TO = 400  # columns for which a full eigendecomposition is the quicker
_NOTHING = 1e-6  # relative to the largest: rounding error rather than a direction


class Embedding(Record):
    """Turns what customers bought into points."""

    geometry: Literal["ng-jordan-weiss", "shi-malik", "euclidean"]
    rarity: np.ndarray | None
    """Each item's inverse document frequency; None leaves the counts as they are."""
    directions: np.ndarray
    """Items × dimensions, the strongest first."""
    totals: np.ndarray
    """Xᵀ1, which gives a customer's degree."""
    extra_degree: float

    def points(self, bought: csr_array) -> np.ndarray:
        """A point per row. It is zero for a customer who bought nothing that places them."""
        rows = weigh(bought, self.rarity)
        points = rows @ self.directions
        if self.geometry == "ng-jordan-weiss":
            return unit_length(points)
        if self.geometry == "shi-malik":  # D^(-1/2) U, for the unit row
            points *= _inverse(rows @ self.totals + self.extra_degree * _lengths(rows))[:, None]
        return points

    def leading(self, points: np.ndarray, dimensions: int) -> np.ndarray:
        """These points as an embedding with fewer dimensions would give them."""
        return unit_length(points[:, :dimensions]) if self.geometry == "ng-jordan-weiss" else points[:, :dimensions]


def fit_embedding(bought: csr_array, dimensions: int, settings: SegmentSettings) -> Embedding:
    """Find up to that many dimensions, from a customers × items matrix without stored zeros."""
    balanced = settings.weighting == "balanced"
    buyers, variety = np.bincount(bought.indices, minlength=bought.shape[1]), np.diff(bought.indptr)
    rarity = np.log1p(bought.shape[0] / np.maximum(buyers, 1)) * (buyers > 0) if balanced else None
    rows, totals, extra = weigh(bought, rarity), np.zeros(0), 0.0
    if settings.distance == "cosine":
        trust = np.sqrt(variety / (variety + HALF_TRUST)) if balanced else 1
        rows = _scaled(rows, trust * _inverse(_lengths(rows)))
        totals = rows.sum(axis=0)
        degrees = rows @ totals
        extra = float(degrees.mean()) if balanced else 0.0
        rows = _scaled(rows, np.sqrt(_inverse(degrees + extra)))
    strengths, sold = _singular_vectors(rows[:, buyers > 0], dimensions)
    sold[np.linalg.norm(sold, axis=1) < _NOTHING] = 0  # items of an island too small to have its own dimension
    directions = np.zeros((bought.shape[1], len(strengths)))
    directions[buyers > 0] = sold if balanced or settings.distance == "euclidean" else sold / strengths
    geometry = settings.variant if settings.distance == "cosine" else settings.distance
    return Embedding(geometry=geometry, rarity=rarity, directions=directions, totals=totals, extra_degree=extra)


def weigh(bought: csr_array, rarity: np.ndarray | None) -> csr_array:
    """log(1 + count) × rarity, so that neither a bulk buyer nor a staple decides the segments."""
    counts = bought.data.astype(np.float64)
    values = counts if rarity is None else np.log1p(counts) * rarity[bought.indices]
    return csr_array((values, bought.indices, bought.indptr), bought.shape)


def unit_length(points: np.ndarray) -> np.ndarray:
    """Each row scaled to length 1; a row of zeros stays."""
    return points * _inverse(np.sqrt(np.einsum("ij,ij->i", points, points)))[:, None]


def _inverse(values: np.ndarray) -> np.ndarray:
    return np.divide(1, values, out=np.zeros(len(values)), where=values > 0)


def _lengths(rows: csr_array) -> np.ndarray:
    return np.sqrt(rows.power(2).sum(axis=1))


def _scaled(rows: csr_array, factors: np.ndarray) -> csr_array:
    return csr_array((rows.data * np.repeat(factors, np.diff(rows.indptr)), rows.indices, rows.indptr), rows.shape)


def _singular_vectors(matrix: csr_array, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The largest singular values that are not zero, and their right vectors, found on the matrix's shorter side."""
    wide = matrix.shape[0] < matrix.shape[1]
    tall = matrix.T if wide else matrix
    side = tall.shape[1]
    if side <= DENSE_UP_TO:
        values, vectors = np.linalg.eigh((tall.T @ tall).toarray())
    else:
        from scipy.sparse.linalg import LinearOperator, eigsh

        across = tall.T
        gram = LinearOperator((side, side), matvec=lambda vector: across @ (tall @ vector), dtype=np.float64)
        values, vectors = eigsh(gram, count, which="LA", tol=1e-8, v0=np.random.default_rng(0).random(side))
    best = np.argsort(-values, kind="stable")[:count]
    best = best[values[best] > _NOTHING**2 * values.max()]
    strengths, vectors = np.sqrt(values[best]), vectors[:, best]
    vectors *= np.sign(vectors[np.abs(vectors).argmax(axis=0), np.arange(len(best))])
    return strengths, tall @ vectors / strengths if wide else vectors
