"""Lo's logistic model, logit p = β0 + xβ1 + Tβ2 + Txβ3, fitted plainly or along the lasso's path.

A category enters as indicators and a number as itself. The interactions are never built: in the control arm the
coefficients are (β0, β1) and in the mailed arm (β0 + β2, β1 + β3), so each arm's count tables give the derivatives.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl

from regulars.core.progress import log
from regulars.core.record import Record
from regulars.stats.glm import ConvergenceError, Glm, binomial
from regulars.uplift.binned import Binned
from regulars.uplift.columns import Column
from regulars.uplift.ridge import mean_of


class DesignSpec(Record):
    """How features become x. Numbers are standardised; a blank counts as the mean and has an indicator."""

    columns: list[Column]
    centres: list[float]
    scales: list[float]
    used: np.ndarray
    """The bins that have an indicator: all that occur, but for the commonest of each column."""

    @classmethod
    def of(cls, columns: list[Column], table: pl.DataFrame) -> tuple["DesignSpec", "ArmDesign"]:
        """Learn the scales and the indicators from the training rows, and give those rows' design too."""
        numbers = [column.numbers(table[column.name]) for column in columns if column.ordered]
        known = [x[~np.isnan(x)] if np.isfinite(x).any() else np.zeros(1) for x in numbers]
        people = _indicators(columns, table)
        counts = people.totals(np.ones(len(table)))
        for number, column in enumerate(columns):
            counts[people.starts[number] + (1 if column.ordered else counts[people.span(number)].argmax())] = 0
        centres, scales = [x.mean() for x in known], [x.std() or 1.0 for x in known]
        terms = cls(columns=columns, centres=centres, scales=scales, used=np.flatnonzero(counts))
        return terms, ArmDesign(people, terms.used, terms._scaled(table))

    def names(self) -> list[str]:
        """A name for each entry of (1, x)."""
        bins = [f"{c.name} = {label}" for c in self.columns for label in (["(blank)", ""] if c.ordered else c.labels())]
        return ["Intercept", *(bins[n] for n in self.used), *(c.name for c in self.columns if c.ordered)]

    def design(self, table: pl.DataFrame) -> "ArmDesign":
        """The rows (1, x) of a table."""
        return ArmDesign(_indicators(self.columns, table), self.used, self._scaled(table))

    def _scaled(self, table: pl.DataFrame) -> np.ndarray:
        numbers = [column.numbers(table[column.name]) for column in self.columns if column.ordered]
        scaled = [(x - centre) / scale for x, centre, scale in zip(numbers, self.centres, self.scales, strict=True)]
        return np.nan_to_num(np.array(scaled).reshape(len(scaled), len(table)))


def _indicators(columns: list[Column], table: pl.DataFrame) -> Binned:
    """Categories' bins; for a number, only whether it is blank."""
    codes = [column.encode(table[column.name]).clip(max=1 if column.ordered else column.size) for column in columns]
    return Binned.of(codes, [2 if column.ordered else column.size for column in columns], len(table))


@dataclass(frozen=True)
class ArmDesign:
    """The matrix with rows (1, indicators, numbers), held as bins and a row of `dense` for each number."""

    people: Binned
    used: np.ndarray
    dense: np.ndarray

    def take(self, people: np.ndarray) -> "ArmDesign":
        """Some of the people, by position."""
        return ArmDesign(self.people.take(people), self.used, self.dense.take(people, axis=1))

    def scores(self, beta: np.ndarray, *, compiled: bool = True) -> np.ndarray:
        """Each person's log odds of buying under one arm's coefficients."""
        values = np.zeros(self.people.bins)
        values[self.used] = beta[1 : 1 + len(self.used)]
        score = self.people.add_up(values) if compiled else self.people.look_up(values)
        score += beta[0]
        for coefficient, numbers in zip(beta[1 + len(self.used) :], self.dense, strict=True):
            score += coefficient * numbers
        return score

    def moments(self, values: np.ndarray) -> np.ndarray:
        """X'v."""
        return np.r_[values.sum(), self.people.totals(values)[self.used], self.dense @ values]

    def gram(self, weights: np.ndarray) -> np.ndarray:
        """X'WX."""
        edge, first_dense = self.moments(weights), 1 + len(self.used)
        gram = np.empty((len(edge), len(edge)))
        gram[0] = gram[:, 0] = edge
        gram[1:first_dense, 1:first_dense] = self.people.pair_totals(weights)[np.ix_(self.used, self.used)]
        for term, numbers in enumerate(self.dense, first_dense):
            gram[term] = gram[:, term] = self.moments(weights * numbers)
        return gram


def by_arm(beta: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The control's and the mailed arm's coefficients, from (β0, β1, β2, β3)."""
    main, interaction = np.split(beta, 2)
    return main, main + interaction


class LoProblem:
    """The `Design` of Lo's model on some people, the control's first, and whether each `bought`."""

    def __init__(self, design: ArmDesign, mailed: np.ndarray, bought: np.ndarray) -> None:
        arms = np.flatnonzero(~mailed), np.flatnonzero(mailed)
        self.designs, self.bought = [design.take(at) for at in arms], bought[np.concatenate(arms)]
        self.controls, self.width = len(arms[0]), 1 + len(design.used) + len(design.dense)

    def scores(self, beta: np.ndarray) -> np.ndarray:
        return np.concatenate([x.scores(part) for x, part in zip(self.designs, by_arm(beta), strict=True)])

    def moments(self, values: np.ndarray) -> np.ndarray:
        control, mailed = map(ArmDesign.moments, self.designs, np.split(values, [self.controls]))
        return np.r_[control + mailed, mailed]

    def gram(self, weights: np.ndarray) -> np.ndarray:
        control, mailed = map(ArmDesign.gram, self.designs, np.split(weights, [self.controls]))
        return np.block([[control + mailed, mailed], [mailed, mailed]])

    def model(self) -> Glm:
        """The model, starting from the best coefficients without any feature."""
        arms = np.split(self.bought, [self.controls])
        control, mailed = (np.log(max(y.sum(), 0.5) / max(len(y) - y.sum(), 0.5)) for y in arms)
        start = np.zeros(2 * self.width)
        start[[0, self.width]] = control, mailed - control
        return Glm(self, self.bought, binomial, start)

    def squared_error(self, beta: np.ndarray) -> float:
        """The thesis's average squared error."""
        return float(np.mean((self.bought - mean_of(self.scores(beta), binary=True)) ** 2))


def fit_plain(model: Glm) -> tuple[np.ndarray, np.ndarray]:
    """Maximum-likelihood coefficients and their standard errors.

    A vanishing ridge keeps both finite where columns repeat each other or a category has no buyers.
    """
    beta = model.fit(ridge := np.full(len(model.beta), 1e-6), tolerance=1e-8)
    return beta, np.sqrt(np.abs(np.diag(np.linalg.inv(model.refresh() + np.diag(ridge)))))


def penalties(model: Glm) -> np.ndarray:
    """Per person: from the smallest penalty that keeps every feature out, down to a thousandth of it."""
    return max(np.abs(model.gradient).max() / len(model.y), 1e-12) * np.geomspace(1, 1e-3, 30)


def lasso_path(model: Glm, path: np.ndarray) -> Iterator[np.ndarray]:
    """The optimum at each penalty, up to any that does not converge, as in glmnet. β0 and β2 are not penalised."""
    people, terms = len(model.y), len(model.beta)
    penalised = np.arange(terms) % (terms // 2) > 0
    for number, penalty in enumerate(path):
        try:
            yield model.fit(np.zeros(terms), people * penalty * penalised, tolerance=1e-9 * people)
        except ConvergenceError:
            if not number:
                raise
            log.warning("The lasso did not converge at a penalty of %.2g, so only larger ones are compared.", penalty)
            return
