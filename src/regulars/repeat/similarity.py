"""How well a target suits a customer, from the principal components of who deals with whom."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from regulars.repeat.actions import Actions
from regulars.repeat.ids import positions

RANK = 48


@dataclass(frozen=True)
class TargetEmbedding:
    """A vector per target: those with the same customers point the same way."""

    ids: np.ndarray
    vectors: np.ndarray


def fit_target_embedding(sample: Actions, cutoff: int) -> TargetEmbedding:
    """The leading right singular vectors of customers × targets, by subspace iteration."""
    customers, targets, weights = _interactions(sample, cutoff)
    (rows, row), (ids, column) = (np.unique(side, return_inverse=True) for side in (customers, targets))
    weights /= np.sqrt(np.bincount(row, weights**2))[row] * np.bincount(column)[column] ** 0.25
    matrix = csr_array((weights, (row, column)), shape=(len(rows), len(ids)))
    vectors = np.random.default_rng(0).normal(size=(len(ids), min(RANK, len(ids) // 3 + 1)))
    for _ in range(4):
        vectors = np.linalg.qr(matrix.T @ (matrix @ vectors))[0]
    return TargetEmbedding(ids, vectors)


def similarities(
    actions: Actions, embedding: TargetEmbedding, ids: dict[str, np.ndarray], cutoff: int
) -> dict[str, np.ndarray]:
    """Compare each link's target with the other targets that its customer had dealt with."""
    customers, targets, weights = _interactions(actions, cutoff)
    keys, link_row = np.unique(ids["customer"], return_inverse=True)
    row, column = positions(customers, keys), positions(targets, embedding.ids)
    known = (row >= 0) & (column >= 0)
    vectors = np.vstack([embedding.vectors, np.zeros(embedding.vectors.shape[1])])  # the last is for unknown targets
    matrix = csr_array((weights[known], (row[known], column[known])), shape=(len(keys), len(vectors)))
    link_column = positions(ids[actions.scope.target], embedding.ids)
    target = vectors[link_column]
    others = (matrix @ vectors)[link_row] - matrix[link_row, link_column][:, None] * target
    affinity = (others * target).sum(axis=1)
    lengths = np.linalg.norm(others, axis=1) * np.linalg.norm(target, axis=1)
    return {"affinity": affinity, "likeness": affinity / np.where(lengths > 1e-9, lengths, np.nan)}


def _interactions(actions: Actions, cutoff: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The customer and target of each pair with any action by the cut-off, and the log of its count."""
    target = actions.ids[actions.scope.target]
    lines = np.flatnonzero((actions.day <= cutoff) & (target != 0))
    counts = np.bincount(actions.pair[lines])
    firsts = actions.least(np.arange(len(target)), lines)[: len(counts)][counts > 0]
    return actions.ids["customer"][firsts], target[firsts], np.log1p(counts[counts > 0])
