"""The thesis's holdout test of both models, beside a naive rule."""

from collections.abc import Mapping

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from regulars.core.blocks import Block, Chart, Series, Table, Text
from regulars.core.display import Shown
from regulars.core.errors import UnsupportedError
from regulars.core.record import Record
from regulars.offers.neighbours.data import only, rows_of, split_at_random
from regulars.offers.neighbours.fit import OFFERS, fit_item_knn, fit_user_knn, testable
from regulars.offers.neighbours.measures import Confusion, hits, moving_average
from regulars.offers.neighbours.models import Neighbours, RatingBaseline
from regulars.offers.neighbours.settings import NeighbourSettings
from regulars.offers.neighbours.top import Top, top_product

_FEWEST_CUSTOMERS = 10
_POINTS = 40


class KnnMetrics(Record):
    """How one model did. The first class of `confusion` is the one sought: bought, or liked."""

    model: str
    k: int | None
    confusion: Confusion
    accuracy: float
    """The thesis's formula 5: right offers among all offers or, on ratings, right calls of liked or not."""
    mae: float | None
    moving_accuracy: list[float]

    @property
    def precision(self) -> float | None:
        """The share of the products put forward that were bought, or liked."""
        return self.confusion.outcomes(self.confusion.classes[0]).precision

    @property
    def recall(self) -> float | None:
        """The share of the products bought, or liked, that were put forward."""
        return self.confusion.outcomes(self.confusion.classes[0]).recall


class Evaluation(Shown, Record):
    """`item-knn`, `user-knn` and a naive rule, tested on products that were new to each customer."""

    settings: NeighbourSettings
    by_time: bool
    customers: int
    liked_from: float | None
    grades: list[KnnMetrics]
    places: list[float]
    """Where `moving_accuracy` was read: the share of the customers passed, from the shortest history up."""

    def blocks(self) -> list[Block]:
        """The measures, their moving average, and each model's confusion matrix."""
        rows = [
            {"Model": g.model, "k": g.k, "Accuracy": g.accuracy, "Precision": g.precision, "Recall": g.recall}
            | ({} if g.mae is None else {"MAE": g.mae})
            for g in self.grades
        ]
        formats = dict.fromkeys(["Accuracy", "Precision", "Recall"], ".1%") | {"MAE": ".3f"}
        moving = Chart(
            kind="line",
            title="Accuracy as a moving average",
            x=self.places,
            series=[Series(name=g.model, y=g.moving_accuracy, reference=g.k is None) for g in self.grades],
            x_title="Customers, from the shortest history to the longest",
            x_format=".0%",
            y_format=".0%",
        )
        matrices = [g.confusion.table(f"Confusion matrix of {g.model}") for g in self.grades if g.k]
        return [Text(text=self._method()), Table(data=pl.DataFrame(rows), formats=formats), moving, *matrices]

    def _method(self) -> str:
        held = "the latest part" if self.by_time else "a random third"
        start = (
            f"With {self.settings.similarity} similarity on {self.settings.data} data, {held} of the data was held "
            f"out, and {self.customers:,} customers were tested on products new to them."
        )
        if self.liked_from is None:
            return (
                f"{start} Each got {OFFERS} offers. Accuracy is the share of those places that held a later purchase."
            )
        return f"{start} A rating of {self.liked_from:.2f}, the average, or more counts as liked."


def evaluate(
    matrix: csr_array,
    settings: NeighbourSettings | None = None,
    later: csr_array | None = None,
    most_customers: int = 1000,
    models: Mapping[str, Neighbours] | None = None,
) -> Evaluation:
    """Test `item-knn`, `user-knn` and a naive rule on held-out cells. k is chosen without those.

    Args:
        matrix: Customers × items: counts of orders, or ratings.
        settings: The similarity, the kind of data and k.
        later: The same customers and items at a later time, to test on. By default a random third of the matrix.
        most_customers: How many to test at most.
        models: Models already fitted on the matrix, by name, to test as they are.
    """
    settings = settings or NeighbourSettings()
    known, hidden = split_at_random(matrix) if later is None else (matrix, _new_cells(later, matrix))
    rows = testable(known, hidden, most_customers)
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
