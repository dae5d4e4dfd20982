"""The thesis's holdout test of both models, beside a naive rule."""

from collections.abc import Mapping

import numpy as np
from scipy.sparse import csr_array

from regulars.core.errors import UnsupportedError
from regulars.offers.neighbours.data import only, rows_of, split_at_random
from regulars.offers.neighbours.fit import fit_item_knn, fit_user_knn, hits, testable
from regulars.offers.neighbours.measures import OFFERS, Confusion, Evaluation, KnnMetrics, moving_average
from regulars.offers.neighbours.models import Neighbours, RatingBaseline
from regulars.offers.neighbours.settings import NeighbourSettings
from regulars.offers.neighbours.top import Top, top_product

_FEWEST_CUSTOMERS, _MOST_CUSTOMERS = 10, 1000
_POINTS = 40


def evaluate(
    matrix: csr_array,
    settings: NeighbourSettings | None = None,
    later: csr_array | None = None,
    models: Mapping[str, Neighbours] | None = None,
) -> Evaluation:
    """Test `item-knn`, `user-knn` and a naive rule on held-out cells. k is chosen without those.

    Args:
        matrix: Customers × items: counts of orders, or ratings.
        settings: The similarity, the kind of data and k.
        later: The same customers and items at a later time, to test on. By default a random third of the matrix.
        models: Models already fitted on the matrix, by name, to test as they are.
    """
    settings = settings or NeighbourSettings()
    known, hidden = split_at_random(matrix) if later is None else (matrix, _new_cells(later, matrix))
    rows = testable(known, hidden, _MOST_CUSTOMERS)
    if len(rows) < _FEWEST_CUSTOMERS:
        raise UnsupportedError(
            f"Testing neighbours needs {_FEWEST_CUSTOMERS} customers who went on to new products; "
            f"there are {len(rows)}. Give a longer history."
        )
    rows = rows[np.argsort(np.diff(known.indptr)[rows], kind="stable")]
    window = max(len(rows) // 5, 1)
    points = np.unique(np.linspace(window - 1, len(rows) - 1, _POINTS).astype(int))
    test = _HeldOutRows(known[rows], hidden[rows], window, points)
    models = models or {"item-knn": fit_item_knn(known, settings), "user-knn": fit_user_knn(known, settings)}
    if settings.data == "rating":
        liked_from = float(known.data.mean(dtype=np.float64))
        grades = [
            test.ratings(name, model.settings.k, model.predict(test.histories, test.hidden), liked_from)
            for name, model in models.items()
        ]
        averages = RatingBaseline.fit(known).expected(test.histories, test.hidden)
        grades.append(test.ratings("product and customer averages", None, averages, liked_from))
    else:
        liked_from = None
        grades = [
            test.offers(name, model.settings.k, model.top(test.histories, OFFERS, skip=test.histories))
            for name, model in models.items()
        ]
        grades.append(test.offers("best sellers", None, _best_sellers(known, test.histories)))
    return Evaluation(
        settings=settings,
        by_time=later is not None,
        customers=len(rows),
        liked_from=liked_from,
        grades=grades,
        places=((points + 1) / len(rows)).tolist(),
    )


class _HeldOutRows:
    """The tested customers' histories, and what was hidden of them."""

    def __init__(self, histories: csr_array, hidden: csr_array, window: int, points: np.ndarray) -> None:
        self.histories, self.hidden, self.window, self.points = histories, hidden, window, points

    def offers(self, model: str, k: int | None, top: Top) -> KnnMetrics:
        found, offered = hits(top, self.hidden), int((top.columns >= 0).sum())
        right, missed = int(found.sum()), self.hidden.nnz - int(found.sum())
        rest = int(np.prod(self.hidden.shape, dtype=np.int64)) - self.histories.nnz - offered - missed
        confusion = Confusion(classes=["bought", "not bought"], counts=[[right, missed], [offered - right, rest]])
        moving = self._moving(found, np.full(len(found), OFFERS))
        accuracy = right / (OFFERS * len(found))
        return KnnMetrics(model=model, k=k, confusion=confusion, accuracy=accuracy, mae=None, moving_accuracy=moving)

    def ratings(self, model: str, k: int | None, predicted: np.ndarray, liked_from: float) -> KnnMetrics:
        actual, called = self.hidden.data < liked_from, predicted < liked_from
        confusion = Confusion.of(["liked", "not liked"], actual, called)
        moving = self._moving(np.bincount(rows_of(self.hidden), actual == called), np.diff(self.hidden.indptr))
        mae = float(np.abs(predicted - self.hidden.data).mean())
        return KnnMetrics(
            model=model, k=k, confusion=confusion, accuracy=confusion.accuracy, mae=mae, moving_accuracy=moving
        )

    def _moving(self, right: np.ndarray, tries: np.ndarray) -> list[float]:
        return (moving_average(right, self.window) / moving_average(tries, self.window))[self.points].tolist()


def _best_sellers(known: csr_array, histories: csr_array) -> Top:
    buyers = csr_array(np.bincount(known.indices, minlength=known.shape[1])[None])
    return top_product(csr_array(np.ones((histories.shape[0], 1))), buyers, OFFERS, skip=histories)


def _new_cells(later: csr_array, known: csr_array) -> csr_array:
    now, before = (rows_of(part).astype(np.int64) * known.shape[1] + part.indices for part in (later, known))
    return only(later, ~np.isin(now, before, assume_unique=True))
