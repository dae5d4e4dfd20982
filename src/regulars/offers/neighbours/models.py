"""`item-knn` and `user-knn`: scores for one customer, top products for many, and predicted ratings.

A history is a row of a customers × items matrix of order counts, or of ratings for a model of ratings.
"""

from collections.abc import Sequence
from typing import Self

import numpy as np
from scipy.sparse import csr_array, eye_array

from regulars.core.errors import InputError
from regulars.core.record import Record, once
from regulars.offers.neighbours.data import as_data, evenly_spaced, first_in_each_row, prepared, rows_of, with_values
from regulars.offers.neighbours.settings import NeighbourSettings
from regulars.offers.neighbours.similarity import NeighbourSearch
from regulars.offers.neighbours.top import Top, top_product

Codes = Sequence[int] | np.ndarray
_PRIOR_RATINGS = 5  # an average is pulled toward the wider one as if by this many ratings
_PRIOR_SIMILARITY = 0.5  # and the neighbours' rating toward the baseline as if by a neighbour this similar
_MOST_CELLS = 4_000_000  # kept by user-knn
_STEP = 4096  # customers or ratings worked on at once


class RatingBaseline(Record):
    """A rating before neighbours are asked: the product's average, plus how generous the customer is."""

    averages: np.ndarray
    lowest: float
    highest: float

    @classmethod
    def fit(cls, ratings: csr_array) -> Self:
        """Learn each product's average."""
        values = ratings.data.astype(np.float64) if ratings.nnz else np.zeros(1)
        gaps = _damped_means(ratings.indices, ratings.data - values.mean(), ratings.shape[1])
        return cls(averages=values.mean() + gaps, lowest=values.min(), highest=values.max())

    def expected(self, histories: csr_array, cells: csr_array) -> np.ndarray:
        """The baseline for each stored cell, given the ratings in the same row of `histories`."""
        above = histories.data - self.averages[histories.indices]
        generosity = _damped_means(rows_of(histories), above, histories.shape[0])
        return self.averages[cells.indices] + generosity[rows_of(cells)]

    def residuals(self, ratings: csr_array) -> csr_array:
        """How far each rating lies above its baseline."""
        return with_values(ratings, ratings.data - self.expected(ratings, ratings))


class Neighbours(Record):
    """The base of `ItemKnn` and `UserKnn`. `settings.k` is always set."""

    settings: NeighbourSettings
    baseline: RatingBaseline | None
    trials: list[tuple[int, float]] = []
    """Each k that the holdout tried, with its precision, or its MAE on ratings."""

    def top(self, histories: csr_array, n: int, skip: csr_array | None = None) -> Top:
        """Each history's best products and their scores.

        Args:
            histories: Customers × items.
            n: How many products for each.
            skip: Customers × items, whose stored cells are not to be offered.
        """
        raise NotImplementedError

    def predict(self, histories: csr_array, asked: csr_array) -> np.ndarray:
        """The rating that each row's customer would give, for each cell stored in `asked`.

        It is the baseline plus the neighbours' departures from theirs, weighted by similarity.
        """
        if self.baseline is None:
            raise InputError(f'A model of {self.settings.data} data predicts no ratings. Set data = "rating".')
        similar, whose, residuals, which = self._neighbour_ratings(self.baseline, histories, asked)
        rated, predicted = with_values(residuals, 1.0), self.baseline.expected(histories, asked)
        for start in range(0, asked.nnz, _STEP):
            part = slice(start, start + _STEP)
            weights = similar[whose[part]].sorted_indices()
            total, weight = (weights.multiply(side[which[part]]).sum(axis=1) for side in (residuals, rated))
            predicted[part] += total / (weight + _PRIOR_SIMILARITY)
        return predicted.clip(self.baseline.lowest, self.baseline.highest)

    def with_k(self, k: int) -> Self:
        """The same model with fewer neighbours."""
        return self.model_copy(update={"settings": self.settings.changed(k=k)})

    def _neighbour_ratings(
        self, baseline: RatingBaseline, histories: csr_array, asked: csr_array
    ) -> tuple[csr_array, np.ndarray, csr_array, np.ndarray]:
        """Rows of similarities and each asked cell's row there; the same for the neighbours' residuals."""
        raise NotImplementedError

    def _cart_value(self) -> float:
        return self.baseline.highest if self.baseline else 1.0


class ItemKnn(Neighbours):
    """A product scores the sum of its similarities to those in the history."""

    neighbours: csr_array
    """Items × items: each row holds the item's k most similar, best first."""

    @classmethod
    def fit(cls, matrix: csr_array, settings: NeighbourSettings, k: int) -> Self:
        """Find every item's k neighbours."""
        matrix, n_items = prepared(matrix, settings), matrix.shape[1]
        itself = eye_array(n_items, dtype=np.float32, format="csr")
        found = NeighbourSearch(matrix, settings).nearest(matrix.T.tocsr(), k, skip=itself)
        baseline = RatingBaseline.fit(matrix) if settings.data == "rating" else None
        return cls(settings=settings.changed(k=k), baseline=baseline, neighbours=found.sparse(n_items))

    def scores(self, items: Codes, values: Sequence[float] | np.ndarray, cart: Codes = ()) -> np.ndarray:
        """Every item's score for one history and a cart, which weighs as much as the whole history."""
        weights = as_data(np.asarray(values), self.settings)
        each = max(float(weights.sum()) / max(len(cart), 1), self._cart_value())
        sources = np.concatenate([items, cart]).astype(np.int64)
        return _weighted_rows(self.neighbours, sources, np.concatenate([weights, np.full(len(cart), each)]))

    def top(self, histories: csr_array, n: int, skip: csr_array | None = None) -> Top:
        """Each history's n best products, less the cells stored in `skip`."""
        return top_product(prepared(histories, self.settings), self.neighbours, n, skip=skip)

    def with_k(self, k: int) -> Self:
        """The same model with fewer neighbours."""
        return super().with_k(k).model_copy(update={"neighbours": first_in_each_row(self.neighbours, k)})

    def _neighbour_ratings(
        self, baseline: RatingBaseline, histories: csr_array, asked: csr_array
    ) -> tuple[csr_array, np.ndarray, csr_array, np.ndarray]:
        return self.neighbours, asked.indices, baseline.residuals(histories), rows_of(asked)


class UserKnn(Neighbours):
    """A product scores the sum, over the k most similar customers, of similarity × what they bought of it."""

    customers: csr_array
    """The histories of a bounded sample of customers, with no ids."""

    @classmethod
    def fit(cls, matrix: csr_array, settings: NeighbourSettings, k: int) -> Self:
        """Keep the customers among whom neighbours are sought."""
        active = np.flatnonzero(np.diff(matrix.indptr))
        most = min(settings.most_customers, max(len(active) * _MOST_CELLS // max(matrix.nnz, 1), 1))
        baseline = RatingBaseline.fit(matrix) if settings.data == "rating" else None
        kept = prepared(matrix[evenly_spaced(active, most)], settings)
        return cls(settings=settings.changed(k=k), baseline=baseline, customers=kept)

    def without(self, items: np.ndarray) -> "UserKnn":
        """The model less one history of just these distinct items, if it kept any."""
        held = with_values(self.customers, 1.0) @ np.isin(np.arange(self.customers.shape[1]), items)
        same = np.flatnonzero((held == len(items)) & (np.diff(self.customers.indptr) == len(items)))
        others = self.customers[np.delete(np.arange(len(held)), same[:1])]
        return UserKnn(settings=self.settings, baseline=self.baseline, trials=self.trials, customers=others)

    @once
    def _search(self) -> NeighbourSearch:
        return NeighbourSearch(self.customers.T.tocsr(), self.settings)

    def nearest(self, histories: csr_array, threads: int | None = None) -> Top:
        """Each history's k most similar rows of `customers`."""
        return self._search.nearest(prepared(histories, self.settings), self.settings.k or 1, threads=threads)

    def scores(self, items: Codes, values: Sequence[float] | np.ndarray, cart: Codes = ()) -> np.ndarray:
        """Every item's score for one history and a cart, whose new items count as bought once or rated highest."""
        both, first = np.unique(np.concatenate([items, cart]).astype(np.int32), return_index=True)
        held = np.concatenate([values, np.full(len(cart), self._cart_value())])[first]
        found = self.nearest(csr_array((held, both, [0, len(both)]), shape=(1, self.customers.shape[1])), threads=1)
        real = found.columns >= 0
        return _weighted_rows(self.customers, found.columns[real], found.scores[real])

    def top(self, histories: csr_array, n: int, skip: csr_array | None = None) -> Top:
        """Each history's n best products, less the cells stored in `skip`."""
        tops = []
        for start in range(0, max(histories.shape[0], 1), _STEP):
            part = slice(start, start + _STEP)
            similar = self.nearest(histories[part]).sparse(self.customers.shape[0])
            tops.append(top_product(similar, self.customers, n, skip=None if skip is None else skip[part]))
        return Top.stacked(tops)

    def _neighbour_ratings(
        self, baseline: RatingBaseline, histories: csr_array, asked: csr_array
    ) -> tuple[csr_array, np.ndarray, csr_array, np.ndarray]:
        similar = self.nearest(histories).sparse(self.customers.shape[0])
        return similar, rows_of(asked), baseline.residuals(self.customers).T.tocsr(), asked.indices


def _damped_means(groups: np.ndarray, values: np.ndarray, n: int) -> np.ndarray:
    return np.bincount(groups, values, n) / (np.bincount(groups, minlength=n) + _PRIOR_RATINGS)


def _weighted_rows(matrix: csr_array, rows: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """`weights @ matrix[rows]`, without the cost of making sparse arrays for a single call."""
    starts = matrix.indptr[rows]
    lengths = matrix.indptr[rows + 1] - starts
    cells = np.arange(lengths.sum()) + np.repeat(starts - np.cumsum(lengths) + lengths, lengths)
    votes = matrix.data[cells] * np.repeat(weights, lengths)
    return np.bincount(matrix.indices[cells], votes, matrix.shape[1]).astype(np.float32)
