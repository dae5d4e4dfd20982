"""Additive models whose columns are each shrunk as far as the data warrant (empirical Bayes)."""

from dataclasses import dataclass

import numpy as np

from regulars.core.record import Record
from regulars.stats.glm import Glm, binomial, poisson
from regulars.uplift.binned import Binned
from regulars.uplift.columns import Column

WAVES = 3
"""Curves that a column of numbers may follow, besides a straight line through its ranks."""
POOLING = 1.0
"""How many terms' worth of evidence pulls each column's prior variance toward that of all columns."""
LAST_MOVE = 0.1
"""A fit ends with a Newton step that moves the scores by less than this. What is left is about its square."""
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
    """The `Design` of some people: a constant, then the terms that their columns enter as.

    `blocks[column][bin, term]` is centred, and the terms of a `group` share a prior variance.
    """

    people: Binned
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
        return cls(people, blocks, np.array(group, int))

    def take(self, people: np.ndarray) -> "Basis":
        """The same terms for some of the people, by position."""
        return Basis(self.people.take(people), self.blocks, self.group)

    def project(self, by_bin: np.ndarray) -> np.ndarray:
        """Totals by bin, along the first axis, as totals by term."""
        parts = np.split(by_bin, np.cumsum([len(block) for block in self.blocks])[:-1])
        return np.concatenate([block.T @ part for block, part in zip(self.blocks, parts, strict=True)])

    def scores(self, beta: np.ndarray) -> np.ndarray:
        return beta[0] + self.people.add_up(self.model(beta).values)

    def moments(self, values: np.ndarray) -> np.ndarray:
        return np.r_[values.sum(), self.project(self.people.totals(values))]

    def gram(self, weights: np.ndarray) -> np.ndarray:
        edge = self.moments(weights)
        return np.block([[edge], [edge[1:, None], self.project(self.project(self.people.pair_totals(weights)).T)]])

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
        z_squared = basis.moments(signal)[1:] ** 2 / (sizes * signal.var()).clip(1e-300)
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


def fit_response(basis: Basis, outcome: np.ndarray, binary: bool, start: np.ndarray | None = None) -> np.ndarray:
    """The coefficients of a logistic model of buying, or a log-linear one of money, sought from those of a like one.

    The prior variances are estimated at the start, and again at the optimum that they give.
    """
    outcome, flat = outcome.clip(0), np.zeros(1 + len(basis.group))
    level = (outcome.sum() + 0.5) / (len(outcome) + 1) if binary else max(outcome.mean(), 1e-9)
    flat[0] = np.log(level / (1 - level) if binary else level)
    if np.ptp(outcome) == 0:
        return flat
    model, prior = Glm(basis, outcome, binomial if binary else poisson, flat if start is None else start), None
    for rounds in (3, 2):
        gram, weight = model.refresh(), model.weights.sum()
        noise = 1.0 if binary else max(model.residuals @ model.residuals / weight, 1e-6 * level)
        _, prior = shrink(gram / noise, (gram @ model.beta + model.gradient) / noise, basis.group, prior, rounds)
        beta = model.fit(np.r_[0, noise / prior], tolerance=LAST_MOVE**2 * weight)
    return beta


def fit_effect(basis: Basis, residual: np.ndarray, dose: np.ndarray, weights: np.ndarray) -> Additive:
    """The additive f for which `residual` is nearest to `dose` × f, in weighted squares (the R-learner's loss)."""
    information = weights * dose**2
    pull = weights * dose * residual
    noise = max((pull**2).sum() / information.sum(), 1e-12)  # as measured, since the arms' variances may differ
    gram, moments = basis.gram(information) / noise, basis.moments(pull) / noise
    return basis.model(shrink(gram, moments, basis.group)[0])
