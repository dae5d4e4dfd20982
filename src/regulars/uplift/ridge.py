"""Additive models whose columns are each shrunk as far as the data warrant (empirical Bayes)."""

from dataclasses import dataclass

import numpy as np

from regulars.core.record import Record
from regulars.uplift.binned import Binned
from regulars.uplift.columns import Column

WAVES = 3
"""Curves that a column of numbers may follow, besides a straight line through its ranks."""
POOLING = 1.0
"""How many terms' worth of evidence pulls each column's prior variance toward that of all columns."""
MOST_BINS = 1000
"""The time of a fit grows with the cube of this. It is about 50 columns of numbers."""


class Additive(Record):
    """A constant plus a value for each bin."""

    constant: float
    values: np.ndarray

    def predict(self, people: Binned) -> np.ndarray:
        """The sum for each person."""
        return self.constant + people.look_up(self.values)


@dataclass(frozen=True)
class Basis:
    """The terms that columns enter as. `blocks[column][bin, term]` is centred; a `group` shares a prior variance."""

    blocks: list[np.ndarray]
    group: np.ndarray

    @classmethod
    def of(cls, columns: list[Column], people: Binned, fewest: float = 1) -> "Basis":
        """Lines and curves for numbers, indicators for blanks and for categories of at least `fewest` people."""
        counts = people.totals(np.ones(len(people)))
        blocks, group = [], []
        for number, column in enumerate(columns):
            share = counts[people.span(number)] / len(people)
            common = (share * len(people) >= fewest) & (share < 1)
            main, extra = _shapes(share, common) if column.ordered else (np.eye(column.size)[:, common], [])
            block = np.column_stack([main, *extra])
            blocks.append(block - share @ block)
            group += [2 * number] * main.shape[1] + [2 * number + 1] * len(extra)
        return cls(blocks, np.array(group, int))

    def project(self, by_bin: np.ndarray) -> np.ndarray:
        """Totals by bin, along the first axis, as totals by term."""
        parts = np.split(by_bin, np.cumsum([len(block) for block in self.blocks])[:-1])
        return np.concatenate([block.T @ part for block, part in zip(self.blocks, parts, strict=True)])

    def moments(self, people: Binned, values: np.ndarray) -> np.ndarray:
        """X'v, with the constant first."""
        return np.r_[values.sum(), self.project(people.totals(values))]

    def gram(self, people: Binned, weights: np.ndarray) -> np.ndarray:
        """X'WX, with the constant first."""
        edge = self.moments(people, weights)
        return np.block([[edge], [edge[1:, None], self.project(self.project(people.pair_totals(weights)).T)]])

    def model(self, beta: np.ndarray) -> Additive:
        """Coefficients, with the constant first, as a value for each bin."""
        parts = np.split(beta[1:], np.cumsum([block.shape[1] for block in self.blocks])[:-1])
        values = [block @ part for block, part in zip(self.blocks, parts, strict=True)]
        return Additive(constant=beta[0], values=np.concatenate(values))


def _shapes(share: np.ndarray, common: np.ndarray) -> tuple[np.ndarray, list[np.ndarray]]:
    """A line through a column's ranks; then ever fainter cosine waves, and an indicator for blanks."""
    present = np.r_[0, share[1:]] / max(share[1:].sum(), 1e-12)
    rank = np.cumsum(present) - present / 2
    steps = int(common[1:].sum()) - 1
    shapes = [2 * rank, *(np.cos(np.pi * k * rank) * 1.5 / k for k in range(2, min(steps, WAVES + 1) + 1))]
    shapes = [np.r_[0, shape[1:] - present @ shape] for shape in shapes]
    blank = [np.eye(len(share))[0]] if common[0] else []
    return np.column_stack(shapes)[:, : int(steps > 0)], [*shapes[1:], *blank]


def screen(columns: list[Column], people: Binned, signals: list[np.ndarray]) -> list[int]:
    """The columns to fit on. Where there are too many, those that say most, each alone, about any of the signals."""
    if people.bins <= MOST_BINS:
        return list(range(len(columns)))
    basis, counts = Basis.of(columns, people), people.totals(np.ones(len(people)))
    sizes = np.concatenate([counts[people.span(n)] @ block**2 for n, block in enumerate(basis.blocks)])
    terms, places = np.bincount(basis.group // 2, minlength=len(columns)), []
    for signal in signals:
        z_squared = basis.moments(people, signal)[1:] ** 2 / (sizes * signal.var()).clip(1e-300)
        strength = (np.bincount(basis.group // 2, z_squared, len(columns)) - terms) / np.sqrt(terms.clip(1))
        places.append(np.argsort(np.argsort(-strength, kind="stable")))
    order = np.argsort(np.min(places, axis=0), kind="stable")
    return sorted(order[np.diff(people.starts)[order].cumsum() <= MOST_BINS].tolist())


def shrink(
    gram: np.ndarray, moments: np.ndarray, group: np.ndarray, prior: np.ndarray | None = None, rounds: int = 6
) -> tuple[np.ndarray, np.ndarray]:
    """Ridge coefficients and their prior variances, by MacKay's updates. The noise must have variance 1.

    The constant, which comes first, is not shrunk.
    """
    floor = 0.02 / gram[0, 0]
    variance = np.full(len(group), 10 / gram[0, 0]) if prior is None else prior
    for _ in range(rounds if len(group) else 0):
        covariance = np.linalg.inv(gram + np.diag(np.r_[0, 1 / variance]))
        size = np.bincount(group, (covariance @ moments)[1:] ** 2)
        freedom = np.bincount(group, 1 - np.diag(covariance)[1:] / variance).clip(1e-9)
        shared = (np.sqrt(size * freedom).sum() / freedom.sum()) ** 2  # by roots, so that no one column sets it
        variance = np.maximum((size + POOLING * shared) / (freedom + POOLING), floor)[group]
    return np.linalg.solve(gram + np.diag(np.r_[0, 1 / variance]), moments), variance


def mean_of(score: np.ndarray, binary: bool) -> np.ndarray:
    """From the logit of a chance, or the log of money."""
    return 1 / (1 + np.exp(-score.clip(-30, 30))) if binary else np.exp(score.clip(-30, 30))


def slope_of(mean: np.ndarray, binary: bool) -> np.ndarray:
    """How fast the mean moves with its logit or log. The outcome's variance is taken to be in proportion."""
    return mean * (1 - mean) if binary else mean


def fit_response(
    basis: Basis, people: Binned, outcome: np.ndarray, binary: bool, guess: np.ndarray | None = None
) -> Additive:
    """A logistic model of buying, or a log-linear one of money, by Newton's method from a guess at each mean."""
    outcome = outcome.clip(0)
    level = (outcome.sum() + 0.5) / (len(outcome) + 1) if binary else max(outcome.mean(), 1e-9)
    start = np.full(len(outcome), level) if guess is None else (guess * level / guess.mean())
    score = np.log(start) - np.log((1 - start).clip(0.02)) if binary else np.log(start)
    if np.ptp(outcome) == 0:
        return Additive(constant=score.mean(), values=np.zeros(people.bins))
    prior = None
    for step in range(12):
        mean = mean_of(score, binary)
        weights = slope_of(mean, binary)
        noise = 1.0 if binary else max(((outcome - mean) ** 2).sum() / weights.sum(), 1e-6 * level)
        gram, moments = basis.gram(people, weights), basis.moments(people, weights * score + outcome - mean)
        beta, prior = shrink(gram / noise, moments / noise, basis.group, prior, rounds=(3, 2, 0)[min(step, 2)])
        model = basis.model(beta)
        moves = model.constant + people.add_up(model.values) - score
        if step and np.average(moves**2, weights=weights) < 0.02:
            break
        score += moves.clip(-2, 2)  # a full step can overshoot where buyers are rare
    return model


def fit_effect(basis: Basis, people: Binned, residual: np.ndarray, dose: np.ndarray, weights: np.ndarray) -> Additive:
    """The additive f for which `residual` is nearest to `dose` × f, in weighted squares (the R-learner's loss)."""
    information = weights * dose**2
    pull = weights * dose * residual
    noise = max((pull**2).sum() / information.sum(), 1e-12)  # as measured, since the arms' variances may differ
    gram, moments = basis.gram(people, information) / noise, basis.moments(people, pull) / noise
    return basis.model(shrink(gram, moments, basis.group)[0])
