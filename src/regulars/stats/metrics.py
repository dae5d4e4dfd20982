"""How well predictions did on held-out cases."""

from typing import Any, Self

import numpy as np
import polars as pl

from regulars.core.record import Record


class BinaryConfusion(Record):
    """Cases by whether they were predicted to be positive and whether they were. A share of no cases is None."""

    true_positive: int
    false_negative: int
    false_positive: int
    true_negative: int

    @classmethod
    def of(cls, actual: np.ndarray, predicted: np.ndarray, **fields: Any) -> Self:
        """Count two Boolean arrays. `fields` are those that a subclass adds."""
        tn, fp, fn, tp = np.bincount(2 * actual + predicted, minlength=4).tolist()
        return cls(true_positive=tp, false_negative=fn, false_positive=fp, true_negative=tn, **fields)

    def balanced(self) -> Self:
        """The same, weighted so that the actual positives and negatives count equally."""
        positives, negatives = self.true_positive + self.false_negative, self.false_positive + self.true_negative
        weights = {"true_positive": negatives, "false_negative": negatives}
        weights |= {"false_positive": positives, "true_negative": positives}
        return self.model_copy(update={cell: getattr(self, cell) * weight for cell, weight in weights.items()})

    @property
    def accuracy(self) -> float | None:
        """The share of cases that were classed rightly."""
        return _share(self.true_positive + self.true_negative, self.false_positive + self.false_negative)

    @property
    def error_rate(self) -> float | None:
        """The share that were classed wrongly."""
        return _share(self.false_positive + self.false_negative, self.true_positive + self.true_negative)

    @property
    def precision(self) -> float | None:
        """The share of predicted positives that were right."""
        return _share(self.true_positive, self.false_positive)

    @property
    def recall(self) -> float | None:
        """The share of actual positives that were found."""
        return _share(self.true_positive, self.false_negative)

    @property
    def f1(self) -> float | None:
        """The harmonic mean of precision and recall."""
        return _share(2 * self.true_positive, self.false_positive + self.false_negative)


def _share(part: int, rest: int) -> float | None:
    return part / (part + rest) if part + rest else None


def log_loss(actual: np.ndarray, log_odds: np.ndarray) -> float:
    """The mean negative log-likelihood of Boolean outcomes."""
    return float(np.logaddexp(0, np.where(actual, -log_odds, log_odds)).mean())


def gini(score: np.ndarray, actual: np.ndarray) -> float | None:
    """How well a score ranks amounts: 1 is perfect and 0 is chance. None if the amounts are all equal."""
    got, best = ((pl.Series(by).rank().to_numpy() - (len(by) + 1) / 2) @ actual for by in (score, actual))
    return float(got / best) if np.ptp(actual) > 0 else None


def auc(actual: np.ndarray, score: np.ndarray, less: np.ndarray | None = None) -> tuple[float, float]:
    """The area under the ROC curve, and DeLong's standard error.

    Args:
        actual: Boolean outcomes, of both kinds. With only one case of a kind, the error is NaN.
        score: Higher for a likelier positive. Ties count half.
        less: Another score for the same cases. The result is then the lead over it.
    """
    sides = _placements(actual, score)
    if less is not None:
        sides = [ours - theirs for ours, theirs in zip(sides, _placements(actual, less), strict=True)]
    variance = sum(side.var(ddof=1) / len(side) if len(side) > 1 else np.nan for side in sides)
    return float(sides[0].mean()), float(np.sqrt(variance))


def _placements(actual: np.ndarray, score: np.ndarray) -> list[np.ndarray]:
    """For each positive the share of the negatives that it outranks, and the converse. Either mean is the AUC."""

    def below(values: np.ndarray, others: np.ndarray) -> np.ndarray:
        others = np.sort(others)
        return (np.searchsorted(others, values) + np.searchsorted(others, values, "right")) / (2 * len(others))

    return [below(score[actual], score[~actual]), 1 - below(score[~actual], score[actual])]


def adjusted_rand_index(first: np.ndarray, second: np.ndarray) -> float:
    """Hubert and Arabie's agreement of two labellings from 0 up: 1 for the same groups, and 0 for chance."""
    groups = first.astype(np.int64) * (second.max() + 1) + second, first, second, np.zeros_like(first)
    sizes = (np.unique(labels, return_counts=True)[1].astype(float) for labels in groups)
    both, one, other, pairs = (size @ (size - 1) / 2 for size in sizes)
    chance = one * other / pairs
    return float((both - chance) / ((one + other) / 2 - chance))
