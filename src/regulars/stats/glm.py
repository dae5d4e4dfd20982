"""Penalised generalised linear models by Newton's method, on any design that can give Xβ, X'v and X'WX.

With an L1 penalty it is the proximal Newton method of Lee, Sun and Saunders (2014).
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from regulars.core.errors import UnsupportedError

MOST_STEPS, MOST_HALVINGS = 200, 40
BLOCK = 20_000  # rows at a time, where a copy of all would be large

LossTerms = tuple[float, np.ndarray, np.ndarray]
"""The summed loss; then for each row, minus its first derivative by the score, and its second derivative."""
Family = Callable[[np.ndarray, np.ndarray], LossTerms]
"""From outcomes and scores."""


class ConvergenceError(UnsupportedError):
    """A fit did not reach its optimum, so there are no coefficients to use."""


def binomial(y: np.ndarray, score: np.ndarray) -> LossTerms:
    """Outcomes from 0 to 1, whose scores are log odds."""
    held = np.minimum(score, 700)  # where exp still fits in a float
    both = 1 + (odds := np.exp(held))
    mean = np.divide(odds, both, out=odds)
    return np.log(both).sum() - y @ held, y - mean, np.divide(mean, both, out=both)


def poisson(y: np.ndarray, score: np.ndarray) -> LossTerms:
    """Outcomes of 0 or more, with a variance in proportion to the mean. Scores are logs of means."""
    mean = np.exp(score)
    return mean.sum() - y @ score, y - mean, mean


def tweedie(y: np.ndarray, score: np.ndarray, power: float) -> LossTerms:
    """As `poisson`, with a variance in proportion to a `power` of the mean, between 1 and 2."""
    rising, falling = np.exp((2 - power) * score), y * np.exp((1 - power) * score)
    loss = rising.sum() / (2 - power) + falling.sum() / (power - 1)
    return loss, falling - rising, (2 - power) * rising + (power - 1) * falling


class Design(Protocol):
    """A matrix X of rows × terms, which need never be written out."""

    def scores(self, beta: np.ndarray) -> np.ndarray:
        """Xβ."""

    def moments(self, values: np.ndarray) -> np.ndarray:
        """X'v."""

    def gram(self, weights: np.ndarray) -> np.ndarray:
        """X'WX."""


@dataclass(frozen=True)
class Dense:
    """The `Design` of a plain array. Products keep to its precision, so a large one in float32 is never copied."""

    x: np.ndarray

    def scores(self, beta: np.ndarray) -> np.ndarray:
        return (self.x @ beta.astype(self.x.dtype)).astype(float)

    def moments(self, values: np.ndarray) -> np.ndarray:
        return (values.astype(self.x.dtype) @ self.x).astype(float)

    def gram(self, weights: np.ndarray) -> np.ndarray:
        total, roots = np.zeros((self.x.shape[1],) * 2), np.sqrt(weights).astype(self.x.dtype)
        for start in range(0, len(self.x), BLOCK):
            block = self.x[start : start + BLOCK] * roots[start : start + BLOCK, None]
            total += block.T @ block
        return total


class Glm:
    """A model and the point that its search has reached. Each `fit` goes on from there, so a path is cheap.

    Args:
        design: The terms, with a column of ones if there is to be an intercept.
        y: Each row's outcome.
        family: `binomial`, `poisson`, or `tweedie` with its power.
        start: The coefficients to search from.
        offset: What is added to each row's score.
    """

    def __init__(
        self, design: Design, y: np.ndarray, family: Family, start: np.ndarray, offset: np.ndarray | float = 0
    ) -> None:
        self.design, self.y, self.family = design, np.asarray(y, float), family
        score = offset + design.scores(start)
        self._move_to(start, score, family(self.y, score))
        self.refresh()

    def _move_to(self, beta: np.ndarray, score: np.ndarray, found: LossTerms) -> None:
        self.beta, self.score, (self.loss, self.residuals, self.weights) = beta, score, found
        self.gradient, self._exact = self.design.moments(self.residuals), False

    def refresh(self) -> np.ndarray:
        """Make `information`, the loss's Hessian, exact. It costs several steps, so `fit` mostly updates it by BFGS."""
        if not self._exact:
            self.information, self._exact = self.design.gram(self.weights), True
        return self.information

    def newton_step(self, l2: np.ndarray, l1: np.ndarray | None = None, tolerance: float = 1e-6) -> np.ndarray:
        """The change in `beta` that is best for a quadratic approximation of the loss. The arguments are `fit`'s."""
        hessian, slope = self.information + np.diag(l2), self.gradient - l2 * self.beta
        if l1 is None:
            try:
                return np.linalg.solve(hessian, slope)
            except np.linalg.LinAlgError:
                raise _not_converged("its terms cannot be told apart") from None
        from regulars.stats.lasso import descend

        descend(hessian, slope, l1, target := self.beta.copy(), tolerance * 1e-4)
        return target - self.beta

    def fit(self, l2: np.ndarray, l1: np.ndarray | None = None, tolerance: float = 1e-6) -> np.ndarray:
        """The coefficients that minimise the summed loss + ½ Σ l2·β² + Σ l1·|β|.

        Args:
            l2: Each term's ridge penalty.
            l1: Each term's lasso penalty.
            tolerance: The search ends with a step that promises less than about this fall in the objective.

        Raises:
            ConvergenceError: If no such step is reached.
        """

        def penalty(beta: np.ndarray) -> float:
            return l2 @ beta**2 / 2 + (0 if l1 is None else l1 @ np.abs(beta))

        before = np.inf
        for _ in range(MOST_STEPS):
            step = self.newton_step(l2, l1, tolerance)
            if abs(promise := step @ self.information @ step + l2 @ step**2) < tolerance:
                return self.beta + step
            gradient, size = self.gradient, self._line_search(step, penalty)
            slow = size < 1 or promise > before / 10
            better = None if slow else updated_hessian(self.information, step, gradient - self.gradient)
            self.information = self.refresh() if better is None else better
            before = promise
        raise _not_converged(f"it was still moving after {MOST_STEPS} steps")

    def _line_search(self, step: np.ndarray, penalty: Callable[[np.ndarray], float]) -> float:
        """Take the step, halved until the objective does not rise. Returns the share of it that was taken."""
        change, objective = self.design.scores(step), self.loss + penalty(self.beta)
        for size in 0.5 ** np.arange(MOST_HALVINGS):
            with np.errstate(over="ignore", invalid="ignore"):  # an overshoot fails the test below
                found = self.family(self.y, score := self.score + size * change)
            if found[0] + penalty(beta := self.beta + size * step) <= objective + 1e-12 * abs(objective):
                self._move_to(beta, score, found)
                return size
        raise _not_converged("no step improved it")


def updated_hessian(hessian: np.ndarray, step: np.ndarray, seen: np.ndarray) -> np.ndarray | None:
    """BFGS's update for a step over which the gradient rose by `seen`. None if the loss was not convex along it."""
    foreseen = hessian @ step
    if min(seen @ step, foreseen @ step) <= 0:
        return None
    return hessian + np.outer(seen, seen) / (seen @ step) - np.outer(foreseen, foreseen) / (foreseen @ step)


def _not_converged(why: str) -> ConvergenceError:
    return ConvergenceError(
        f"A regression did not converge: {why}. Look for impossible values, such as a huge amount, and correct them."
    )
