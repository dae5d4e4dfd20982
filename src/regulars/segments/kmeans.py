"""k-means for a few thousand short points, which takes less time than importing scikit-learn's."""

import numpy as np

SEARCH_POINTS = 5000  # starts are compared on this many points, and only the best is run on all
NEARLY = 1.03  # earlier groups are kept while their squared error is within this factor of the best


def nearest(points: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """The number of each point's nearest centre."""
    closeness = points @ centres.T
    closeness -= np.einsum("ij,ij->i", centres, centres) / 2
    return closeness.argmax(axis=1)


def kmeans(points: np.ndarray, count: int, starts: int, earlier: np.ndarray | None = None) -> np.ndarray:
    """The centres of the best of several runs: fewer than `count` if there are fewer distinct points.

    A run from the `earlier` labels of the points wins if it is nearly as good.
    """
    rng = np.random.default_rng(0)
    some = points[rng.permutation(len(points))[:SEARCH_POINTS]]
    runs = [_settle(some, _spread_out(some, count, rng)) for _ in range(starts)]
    best = min(runs, key=lambda centres: _error(some, centres))
    best = best if len(some) == len(points) else _settle(points, best)
    if earlier is None or not np.isin(np.arange(count), earlier).all():
        return best
    kept = _settle(points, np.array([points[earlier == label].mean(axis=0) for label in range(count)]))
    return kept if _error(points, kept) <= NEARLY * _error(points, best) else best


def _error(points: np.ndarray, centres: np.ndarray) -> float:
    return np.square(points - centres[nearest(points, centres)]).sum()


def _spread_out(points: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """Greedy k-means++: each centre is the best of a few points drawn by their squared distance from those so far."""
    squares = np.einsum("ij,ij->i", points, points)
    chosen = [rng.integers(len(points))]
    gaps = np.square(points - points[chosen[0]]).sum(axis=1)
    while len(chosen) < count and gaps.max() > 1e-10 * squares.max():
        reach = np.cumsum(gaps)
        drawn = np.searchsorted(reach, rng.random(3 + int(np.log(count))) * reach[-1])
        after = np.clip(squares[drawn, None] - 2 * points[drawn] @ points.T + squares, 0, gaps)
        best = after.sum(axis=1).argmin()
        chosen.append(drawn[best])
        gaps = after[best]
    return points[chosen]


def _settle(points: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """Lloyd's steps, until hardly a point changes sides. Sums are updated only for the points that moved."""
    labels = nearest(points, centres)
    members = np.eye(len(centres))
    sums = members[labels].T @ points
    for _ in range(100):
        sizes = np.bincount(labels, minlength=len(centres))[:, None]
        centres = np.where(sizes > 0, sums / np.maximum(sizes, 1), centres)
        before, labels = labels, nearest(points, centres)
        moved = np.flatnonzero(labels != before)
        if len(moved) <= len(points) // 1000:
            break
        sums += (members[labels[moved]] - members[before[moved]]).T @ points[moved]
    return centres[np.unique(labels)]
