"""The thesis's four similarities (its formulas 1 to 4), as top-k searches that never hold all the pairs.

Rows are compared over columns: products over customers for `item-knn`, customers over products for `user-knn`.
Pearson removes each row's mean, and adjusted cosine each column's. On ratings both look only at the columns that the
two rows share; on binary and count data they count the zeros, or they would be 0/0. A neighbour shares at least one
column, and has a positive similarity.
"""

import numpy as np
from scipy.sparse import csr_array, eye_array

from regulars.offers.neighbours.data import rows_of, with_values
from regulars.offers.neighbours.settings import NeighbourSettings
from regulars.offers.neighbours.top import SimilarityTerms, Top, arrays_of, top_product

_MOST_PAIRS = 2_000_000  # correlations of ratings held at once


class NeighbourSearch:
    """Finds the nearest neighbours of rows among the columns of `members`."""

    def __init__(self, members: csr_array, settings: NeighbourSettings) -> None:
        self.settings = settings
        self.length, self.width = members.shape
        self.shared_only = settings.data == "rating" and settings.similarity in ("pearson", "adjusted-cosine")
        if settings.similarity == "adjusted-cosine":
            counted = np.diff(members.indptr) if self.shared_only else self.width
            self.means = members @ np.ones(self.width) / np.maximum(counted, 1)
        if self.shared_only:
            self.members = self._centred(members, rows_of(members))
        else:
            scale, self.terms = self._scale_and_terms(members.T)
            self.members = self._scaled(members, scale[members.indices])

    def nearest(self, rows: csr_array, k: int, skip: csr_array | None = None, threads: int | None = None) -> Top:
        """For each row, its k most similar members."""
        if self.shared_only:
            return self._correlated(self._centred(rows, rows.indices), k, skip)
        scale, terms = self._scale_and_terms(rows)
        rows = self._scaled(rows, scale[rows_of(rows)])
        match self.settings.similarity:
            case "cosine":
                both = None
            case "jaccard":
                both = SimilarityTerms(terms, self.terms, jaccard=True)
            case _:
                both = SimilarityTerms(terms[:, ::-1], self.terms)
        return top_product(rows, self.members, k, skip=skip, terms=both, threads=threads)

    def _scaled(self, matrix: csr_array, scale: np.ndarray) -> csr_array:
        return with_values(matrix, 1.0 if self.settings.similarity == "jaccard" else scale * matrix.data)

    def _scale_and_terms(self, rows: csr_array) -> tuple[np.ndarray, np.ndarray]:
        """With x scaled by s, centring changes x·y by a[x]·b[y] + b[x]·a[y]. This gives s, and a beside b."""
        similarity, ones = self.settings.similarity, np.ones(self.length)

        def total(values: np.ndarray, weights: np.ndarray = ones) -> np.ndarray:
            return with_values(rows, values) @ weights

        squares = total(np.ones_like(rows.data) if similarity == "jaccard" else np.square(rows.data))
        if similarity == "pearson":  # Σ(x - x̄)(y - ȳ) = x·y - Σx·Σy / n
            a = total(rows.data)
            b = a / (2 * max(self.length, 1))
        elif similarity == "adjusted-cosine":  # Σ(x - m)(y - m) = x·y - (x·m - m·m / 2) - (y·m - m·m / 2)
            a = total(rows.data, self.means) - self.means @ self.means / 2
            b = np.ones_like(a)
        else:
            a, b = squares, np.zeros_like(squares)
        spread = squares - 2 * a * b
        scale = np.divide(1, np.sqrt(np.abs(spread)), out=np.zeros_like(spread), where=spread > 1e-9)
        terms = np.stack([a, b], axis=1) * (1 if similarity == "jaccard" else scale[:, None])
        return scale.astype(np.float32), terms.astype(np.float32)

    def _centred(self, matrix: csr_array, columns: np.ndarray) -> csr_array:
        if self.settings.similarity == "pearson":  # the kernel centres each pair
            return matrix
        return with_values(matrix, matrix.data - self.means[columns])

    def _correlated(self, rows: csr_array, k: int, skip: csr_array | None) -> Top:
        from regulars.offers.neighbours.kernel import fill_correlations

        members, same = arrays_of(self.members), eye_array(self.width, dtype=np.float32, format="csr")
        centre, step = self.settings.similarity == "pearson", max(_MOST_PAIRS // max(self.width, 1), 1)
        tops = []
        for start in range(0, max(rows.shape[0], 1), step):
            block = rows[start : start + step]
            n = block.shape[0]
            at, index, value = np.zeros(n + 1, np.int32), *(np.empty(n * self.width, t) for t in (np.int32, np.float32))
            fill_correlations(
                arrays_of(block), members, self.width, centre, float(self.settings.shrink), (at, index, value)
            )
            found = csr_array((value[: at[-1]], index[: at[-1]], at), shape=(n, self.width))
            tops.append(
                top_product(found, same, k, skip=None if skip is None else skip[start : start + step], threads=1)
            )
        return Top.stacked(tops)
