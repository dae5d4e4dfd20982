"""The thesis's measures (its section 2.6): the confusion matrix, accuracy, precision, recall and a moving average."""

from collections.abc import Sequence
from typing import Self

import numpy as np
import polars as pl

from regulars.core.blocks import Block, Chart, Series, Table, Text
from regulars.core.display import Shown
from regulars.core.record import Record
from regulars.offers.neighbours.settings import NeighbourSettings
from regulars.stats.metrics import BinaryConfusion

OFFERS = 10


class Confusion(Record):
    """Counts with the actual classes as rows and the predicted as columns."""

    classes: list[str]
    counts: list[list[int]]

    @classmethod
    def of(cls, classes: list[str], actual: np.ndarray, predicted: np.ndarray) -> Self:
        """Count pairs of class numbers."""
        n = len(classes)
        cells = np.bincount(actual.astype(int) * n + predicted.astype(int), minlength=n * n)
        return cls(classes=classes, counts=cells.reshape(n, n).tolist())

    @property
    def accuracy(self) -> float:
        """The share of all predictions that were right."""
        return float(np.trace(self.counts) / max(np.sum(self.counts), 1))

    def outcomes(self, name: str) -> BinaryConfusion:
        """How one class fared against the rest."""
        counts, at = np.array(self.counts), self.classes.index(name)
        right, predicted, actual = int(counts[at, at]), int(counts[:, at].sum()), int(counts[at].sum())
        neither = int(counts.sum()) - predicted - actual + right
        return BinaryConfusion(
            true_positive=right, false_negative=actual - right, false_positive=predicted - right, true_negative=neither
        )

    def table(self, title: str) -> Table:
        """The matrix for a reader."""
        predicted = zip(self.classes, zip(*self.counts, strict=True), strict=True)
        columns = {f"Predicted {name}": list(counts) for name, counts in predicted}
        return Table(pl.DataFrame({"Actually": self.classes} | columns), title)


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
        series = [Series(g.model, g.moving_accuracy, reference=g.k is None) for g in self.grades]
        x_title = "Customers, from the shortest history to the longest"
        moving = Chart("line", "Accuracy as a moving average", self.places, series, ".0%", x_title, ".0%")
        matrices = [g.confusion.table(f"Confusion matrix of {g.model}") for g in self.grades if g.k]
        return [Text(self._method()), Table(pl.DataFrame(rows), formats=formats), moving, *matrices]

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


def moving_average(values: Sequence[float] | np.ndarray, window: int) -> np.ndarray:
    """The mean of each value and the `window - 1` before it. The first few have fewer to draw on."""
    totals = np.concatenate([[0], np.cumsum(values, dtype=np.float64)])
    ends = np.arange(1, len(totals))
    starts = np.maximum(ends - window, 0)
    return (totals[ends] - totals[starts]) / (ends - starts)
