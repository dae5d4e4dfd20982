"""Pareto/NBD (Schmittlein, Morrison and Colombo 1987): orders come at a steady rate until the customer leaves.

`x`, `tx` and `age` are as in `bgnbd`. The parameters are r and α for order rates, and s and β for leaving rates.
The usual closed form is a difference of two hypergeometric functions, which overflows for heavy buyers and has no
handy gradient. The integral behind it is smooth, so Gauss-Legendre quadrature gives both.
"""

from functools import cache

import numpy as np
from scipy.special import digamma, expit, exprel, gammaln

from regulars.value.likelihood import Likelihood, distinct, maximise

NAMES = ("r", "alpha", "s", "beta")
EXACT, QUICK = 20, 7  # points: errors of about 1e-8 and 1e-3
ROWS = 4096  # at a time, so that points × rows stays in cache


@cache
def _rule(points: int) -> tuple[np.ndarray, np.ndarray]:
    nodes, weights = np.polynomial.legendre.leggauss(points)
    return (nodes[:, None] + 1) / 2, weights[:, None] / 2


def _terms(
    a: np.ndarray, m: np.ndarray, b: np.ndarray, n: float, length: np.ndarray | float, points: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Terms that sum to ∫ (1 + t/a)^−m (1 + t/b)^−n dt from 0 to `length`, with the logs of both brackets.

    The range is cut where either factor has all but vanished, and the points are spaced in log(min(a, b) + t).
    """
    nodes, weights = _rule(points)
    drop = 1.5 * points
    end = np.minimum(length, np.minimum(a * np.expm1(np.minimum(drop / m, 50)), b * np.expm1(min(drop / n, 50))))
    near = np.minimum(a, b)
    width = np.log1p(end / near)
    log_near = nodes * width
    log_far = np.log(1 + (np.exp(log_near) - 1) * (near / np.maximum(a, b)))
    log_a, log_b = np.where(a < b, log_near, log_far), np.where(a < b, log_far, log_near)
    return weights * (near * width) * np.exp(log_near - m * log_a - n * log_b), log_a, log_b


def _chunks(count: int) -> list[slice]:
    return [slice(start, start + ROWS) for start in range(0, max(count, 1), ROWS)]


def _integral(a: np.ndarray, m: np.ndarray, b: np.ndarray, n: float, length: np.ndarray, points: int) -> np.ndarray:
    parts = [_terms(a[rows], m[rows], b[rows], n, length[rows], points)[0].sum(0) for rows in _chunks(len(a))]
    return np.concatenate(parts)


def likelihood(x: np.ndarray, tx: np.ndarray, age: np.ndarray, weights: np.ndarray, points: int = EXACT) -> Likelihood:
    """The log-likelihood of these rows."""

    def part(parameters: np.ndarray, rows: slice) -> np.ndarray:
        r, alpha, s, beta = parameters
        shape, a, b, silence = r + x[rows], alpha + tx[rows], beta + tx[rows], age[rows] - tx[rows]
        terms, log_a, log_b = _terms(a, shape, b, s + 1, silence, points)
        end_a, end_b = np.log1p(silence / a), np.log1p(silence / b)
        stayed, left = np.exp(-shape * end_a - s * end_b), terms * (s / b)
        total = stayed + left.sum(0)

        def mean(if_stayed: np.ndarray | float, if_left: np.ndarray | float) -> np.ndarray:
            return (stayed * if_stayed + (left * if_left).sum(0)) / total

        columns = [
            gammaln(shape) - gammaln(r) + r * np.log(alpha) - shape * np.log(a) + s * np.log(beta / b) + np.log(total),
            digamma(shape) - digamma(r) + np.log(alpha / a) - mean(end_a, log_a),
            r / alpha - shape / a * mean(np.exp(-end_a), np.exp(-log_a)),
            np.log(beta / b) - mean(end_b, log_b - 1 / s),
            s / beta - mean(s * np.exp(-end_b), (s + 1) * np.exp(-log_b)) / b,
        ]
        return np.array(columns) @ weights[rows]

    def evaluate(parameters: np.ndarray) -> tuple[float, np.ndarray]:
        sums = np.sum([part(parameters, rows) for rows in _chunks(len(x))], axis=0)
        return sums[0], sums[1:]

    return evaluate


def fit(
    x: np.ndarray, tx: np.ndarray, age: np.ndarray, weights: np.ndarray | None = None, penalty: float = 0
) -> np.ndarray:
    """The likeliest r, α, s and β."""
    x, tx, age, weights = distinct(x, tx, age, weights=weights)
    gap, life = (weights @ age + 1) / (weights @ x + 1), 2 * (weights @ age + 1) / weights.sum()
    return maximise(likelihood, (x, tx, age, weights), [1, gap, 0.5, life], penalty)


def alive(parameters: np.ndarray, x: np.ndarray, tx: np.ndarray, age: np.ndarray) -> np.ndarray:
    """The chance of not having left."""
    return expit(-odds_gone(parameters, x, tx, age, EXACT))


def odds_gone(parameters: np.ndarray, x: np.ndarray, tx: np.ndarray, age: np.ndarray, points: int) -> np.ndarray:
    """The log odds of having left."""
    r, alpha, s, beta = parameters
    a, b, silence = alpha + tx, beta + tx, age - tx
    left = s / b * _integral(a, r + x, b, s + 1, silence, points)
    return (r + x) * np.log1p(silence / a) + s * np.log1p(silence / b) + np.log(left + 1e-300)


def orders(parameters: np.ndarray, x: np.ndarray, age: np.ndarray, horizon: float) -> np.ndarray:
    """Expected orders within the horizon of a customer who has not left."""
    r, alpha, s, beta = parameters
    stretch = np.log1p(horizon / (beta + age))
    return (r + x) / (alpha + age) * (beta + age) * stretch * exprel((1 - s) * stretch)


def chance(parameters: np.ndarray, x: np.ndarray, age: np.ndarray, horizon: float, points: int = EXACT) -> np.ndarray:
    """The chance of an order within the horizon from a customer who has not left."""
    r, alpha, s, beta = parameters
    waiting = _integral(alpha + age, r + x + 1, beta + age, s, np.full(len(x), horizon), points)
    return np.minimum((r + x) / (alpha + age) * waiting, 1)
