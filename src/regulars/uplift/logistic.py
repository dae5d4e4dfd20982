"""Lo's logistic model, logit p = β0 + xβ1 + Tβ2 + Txβ3, fitted plainly or along the lasso's path.

A category enters as indicators and a number as itself. The interactions are never built: in the control arm the
coefficients are (β0, β1) and in the mailed arm (β0 + β2, β1 + β3), so each arm's count tables give the derivatives.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl

from regulars.core.record import Record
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
    def of(cls, columns: list[Column], table: pl.DataFrame) -> tuple["DesignSpec", "Design"]:
        """Learn the scales and the indicators from the training rows, and give those rows' design too."""
        numbers = [column.numbers(table[column.name]) for column in columns if column.ordered]
        known = [x[~np.isnan(x)] if np.isfinite(x).any() else np.zeros(1) for x in numbers]
        people = _indicators(columns, table)
        counts = people.totals(np.ones(len(table)))
        for number, column in enumerate(columns):
            counts[people.starts[number] + (1 if column.ordered else counts[people.span(number)].argmax())] = 0
        centres, scales = [x.mean() for x in known], [x.std() or 1.0 for x in known]
        terms = cls(columns=columns, centres=centres, scales=scales, used=np.flatnonzero(counts))
        return terms, Design(people, terms.used, terms._scaled(table))

    def names(self) -> list[str]:
        """A name for each entry of (1, x)."""
        bins = [f"{c.name} = {label}" for c in self.columns for label in (["(blank)", ""] if c.ordered else c.labels())]
        return ["Intercept", *(bins[n] for n in self.used), *(c.name for c in self.columns if c.ordered)]

    def design(self, table: pl.DataFrame) -> "Design":
        """The rows (1, x) of a table."""
        return Design(_indicators(self.columns, table), self.used, self._scaled(table))

    def _scaled(self, table: pl.DataFrame) -> np.ndarray:
        numbers = [column.numbers(table[column.name]) for column in self.columns if column.ordered]
        scaled = [(x - centre) / scale for x, centre, scale in zip(numbers, self.centres, self.scales, strict=True)]
        return np.nan_to_num(np.array(scaled).reshape(len(scaled), len(table)))


def _indicators(columns: list[Column], table: pl.DataFrame) -> Binned:
    """Categories' bins; for a number, only whether it is blank."""
    codes = [column.encode(table[column.name]).clip(max=1 if column.ordered else column.size) for column in columns]
    return Binned.of(codes, [2 if column.ordered else column.size for column in columns], len(table))


@dataclass(frozen=True)
class Design:
    """The matrix with rows (1, indicators, numbers), held as bins and a row of `dense` for each number."""

    people: Binned
    used: np.ndarray
    dense: np.ndarray

    def take(self, people: np.ndarray) -> "Design":
        """Some of the people, by position."""
        return Design(self.people.take(people), self.used, self.dense.take(people, axis=1))

    def chances(self, beta: np.ndarray, *, compiled: bool = True) -> np.ndarray:
        """Each person's chance of buying under one arm's coefficients."""
        values = np.zeros(self.people.bins)
        values[self.used] = beta[1 : 1 + len(self.used)]
        score = self.people.add_up(values) if compiled else self.people.look_up(values)
        score += beta[0]
        for coefficient, numbers in zip(beta[1 + len(self.used) :], self.dense, strict=True):
            score += coefficient * numbers
        return mean_of(score, binary=True)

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


class Likelihood:
    """The mean log-likelihood of Lo's model on some people."""

    def __init__(self, design: Design, mailed: np.ndarray, bought: np.ndarray) -> None:
        arms = np.flatnonzero(~mailed), np.flatnonzero(mailed)
        self.designs, self.bought = [design.take(at) for at in arms], [bought[at] for at in arms]
        self.people, self.width = len(bought), 1 + len(design.used) + len(design.dense)

    def start(self) -> np.ndarray:
        """The best coefficients without any feature."""
        control, mailed = (np.log(max(y.sum(), 0.5) / max(len(y) - y.sum(), 0.5)) for y in self.bought)
        beta = np.zeros(2 * self.width)
        beta[[0, self.width]] = control, mailed - control
        return beta

    def chances(self, beta: np.ndarray) -> list[np.ndarray]:
        """The fitted chances in each arm."""
        return [design.chances(part) for design, part in zip(self.designs, by_arm(beta), strict=True)]

    def gradient(self, chances: list[np.ndarray]) -> np.ndarray:
        """The first derivatives."""
        control, mailed = (x.moments(y - p) for x, y, p in zip(self.designs, self.bought, chances, strict=True))
        return np.r_[control + mailed, mailed] / self.people

    def hessian(self, chances: list[np.ndarray]) -> np.ndarray:
        """Minus the second derivatives."""
        control, mailed = (x.gram(p * (1 - p)) for x, p in zip(self.designs, chances, strict=True))
        return np.block([[control + mailed, mailed], [mailed, mailed]]) / self.people

    def loss(self, chances: list[np.ndarray]) -> float:
        """Minus the mean log-likelihood."""
        return (
            -sum(np.log(np.where(y, p, 1 - p)).sum() for y, p in zip(self.bought, chances, strict=True)) / self.people
        )

    def squared_error(self, beta: np.ndarray) -> float:
        """The thesis's average squared error."""
        return sum(((y - p) ** 2).sum() for y, p in zip(self.bought, self.chances(beta), strict=True)) / self.people


def fit_plain(likelihood: Likelihood) -> tuple[np.ndarray, np.ndarray]:
    """Maximum-likelihood coefficients and their standard errors, by Newton's method with step halving.

    A vanishing ridge keeps both finite where columns repeat each other or a category has no buyers.
    """
    beta, ridge = likelihood.start(), 1e-6 / likelihood.people
    chances = likelihood.chances(beta)
    loss = likelihood.loss(chances)
    for _ in range(40):
        hessian = likelihood.hessian(chances) + ridge * np.eye(len(beta))
        gradient = likelihood.gradient(chances) - ridge * beta
        step = np.linalg.solve(hessian, gradient)
        if step @ gradient * likelihood.people < 1e-8:
            break
        for pace in 0.5 ** np.arange(20):
            chances = likelihood.chances(moved := beta + pace * step)
            if (after := likelihood.loss(chances) + ridge * moved @ moved / 2) <= loss:
                break
        beta, loss = moved, after
    return beta, np.sqrt(np.abs(np.diag(np.linalg.inv(hessian))) / likelihood.people)


def penalties(likelihood: Likelihood, count: int = 30) -> np.ndarray:
    """From the smallest penalty that keeps every feature out, down to a thousandth of it."""
    largest = np.abs(likelihood.gradient(likelihood.chances(likelihood.start()))).max()
    return max(largest, 1e-12) * np.geomspace(1, 1e-3, count)


def lasso_path(likelihood: Likelihood, path: np.ndarray, tolerance: float = 1e-9) -> Iterator[np.ndarray]:
    """The optimum at each penalty, by proximal Newton. β0 and β2 are not penalised.

    A Hessian costs several gradients, so it is kept up to date by BFGS, and worked out afresh only when steps stop
    shrinking quickly. The search ends when a step promises less than `tolerance` in the objective.
    """
    from regulars.uplift.kernels import descend

    beta = likelihood.start()
    penalised = np.arange(len(beta)) % likelihood.width > 0
    chances = likelihood.chances(beta)
    gradient, hessian = likelihood.gradient(chances), likelihood.hessian(chances)
    for penalty in path:
        before = np.inf
        for _ in range(100):
            descend(hessian, gradient.copy(), penalty * penalised, target := beta.copy(), tolerance * 1e-4)
            step = target - beta
            promise = step @ hessian @ step
            if promise < tolerance:
                break
            step /= max(1, np.abs(step).max())  # a longer step can overshoot in a rare category
            beta = beta + step
            chances = likelihood.chances(beta)
            earlier, gradient = gradient, likelihood.gradient(chances)
            seen, foreseen = earlier - gradient, hessian @ step
            if promise > before / 10 or seen @ step <= 0:
                hessian = likelihood.hessian(chances)
            else:
                hessian += np.outer(seen, seen) / (seen @ step) - np.outer(foreseen, foreseen) / (foreseen @ step)
            before = promise
        yield target
