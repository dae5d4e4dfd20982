"""Fitting either model, with k chosen by holdout when the settings leave it open."""

from typing import TypeVar

import numpy as np
from scipy.sparse import csr_array

from regulars.offers.neighbours.data import evenly_spaced, split_at_random, with_values
from regulars.offers.neighbours.measures import OFFERS
from regulars.offers.neighbours.models import ItemKnn, UserKnn
from regulars.offers.neighbours.settings import NeighbourSettings
from regulars.offers.neighbours.top import Top

Model = TypeVar("Model", ItemKnn, UserKnn)
KS = (10, 25, 50, 100, 200)
RATING_KS = (*KS, 400, 800)  # few of any neighbours have rated a given product, so ratings need more
USUAL_K = 50  # when there is too little data for a holdout
_MOST_LEARNT = 600_000  # cells that the trial model is fitted on
_MOST_ASKED = 50_000  # cells in the histories that it is tried on
_MOST_CUSTOMERS_ASKED = 1000


def fit_item_knn(matrix: csr_array, settings: NeighbourSettings | None = None) -> ItemKnn:
    """Fit `item-knn`.

    Args:
        matrix: Customers × items: counts of orders, or ratings.
        settings: The similarity, the kind of data and k. Without a k, one is chosen by holdout.
    """
    return _fit(ItemKnn, matrix, settings or NeighbourSettings())


def fit_user_knn(matrix: csr_array, settings: NeighbourSettings | None = None) -> UserKnn:
    """Fit `user-knn`. The arguments are those of `fit_item_knn`."""
    return _fit(UserKnn, matrix, settings or NeighbourSettings())


def testable(known: csr_array, hidden: csr_array, most: int) -> np.ndarray:
    """At most that many of the rows with both a history and something to find."""
    return evenly_spaced(np.flatnonzero((np.diff(known.indptr) > 0) & (np.diff(hidden.indptr) > 0)), most)


def hits(top: Top, hidden: csr_array) -> np.ndarray:
    """For each row, how many of its offers are cells stored in `hidden`."""
    offered = with_values(top.sparse(hidden.shape[1]), 1.0)
    return offered.multiply(with_values(hidden, 1.0)).sum(axis=1).astype(int)


def _fit(kind: type[Model], matrix: csr_array, settings: NeighbourSettings) -> Model:
    if settings.k:
        return kind.fit(matrix, settings, settings.k)
    trials = _try_each_k(kind, matrix, settings)
    pick = min if settings.data == "rating" else max
    k = pick(trials, key=lambda trial: trial[1])[0] if trials else USUAL_K
    return kind.fit(matrix, settings, k).model_copy(update={"trials": trials})


def _try_each_k(kind: type[Model], matrix: csr_array, settings: NeighbourSettings) -> list[tuple[int, float]]:
    """One fit on a sample serves every k, since a shorter list of neighbours is the start of a longer one."""
    per_customer = max(matrix.nnz / max(matrix.shape[0], 1), 1)
    sample = matrix[evenly_spaced(np.arange(matrix.shape[0]), int(_MOST_LEARNT / per_customer) + 1)]
    known, hidden = split_at_random(sample, seed=1)
    rows = testable(known, hidden, int(np.clip(_MOST_ASKED / per_customer, 200, _MOST_CUSTOMERS_ASKED)))
    if len(rows) < 20:
        return []
    ks = RATING_KS if settings.data == "rating" else KS
    widest, histories, hidden = kind.fit(known, settings, ks[-1]), known[rows], hidden[rows]

    def quality(model: Model) -> float:
        if settings.data == "rating":
            return float(np.abs(model.predict(histories, hidden) - hidden.data).mean())
        return float(hits(model.top(histories, OFFERS, skip=histories), hidden).mean() / OFFERS)

    return [(k, quality(widest := widest.with_k(k))) for k in reversed(ks)][::-1]
