"""The thesis's measures (its section 2.6): the confusion matrix, accuracy, precision, recall and a moving average."""

from collections.abc import Sequence
from typing import Self

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from regulars.core.blocks import Table
from regulars.core.record import Record
from regulars.offers.neighbours.data import with_values
from regulars.offers.neighbours.top import Top
from regulars.stats.metrics import BinaryConfusion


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
        return Table(title=title, data=pl.DataFrame({"Actually": self.classes} | columns))


def moving_average(values: Sequence[float] | np.ndarray, window: int) -> np.ndarray:
    """The mean of each value and the `window - 1` before it. The first few have fewer to draw on."""
    totals = np.concatenate([[0], np.cumsum(values, dtype=np.float64)])
    ends = np.arange(1, len(totals))
    starts = np.maximum(ends - window, 0)
    return (totals[ends] - totals[starts]) / (ends - starts)


def hits(top: Top, hidden: csr_array) -> np.ndarray:
    """For each row, how many of its offers are cells stored in `hidden`."""
    offered = with_values(top.sparse(hidden.shape[1]), 1.0)
    return offered.multiply(with_values(hidden, 1.0)).sum(axis=1).astype(int)
