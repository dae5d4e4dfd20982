"""Gamma-Gamma (Fader, Hardie and Lee 2005): order sizes vary about each customer's own mean.

`x` is a number of orders and `mean` their average value. The parameters are p for the variation between a customer's
orders, and q and γ for that between customers.
"""

import numpy as np
from scipy.special import betaln, digamma

from regulars.value.likelihood import Likelihood, distinct, maximise

NAMES = ("p", "q", "gamma")
LEAST_Q = 1.001  # at 1 and below, the average customer's order is infinite


def likelihood(x: np.ndarray, mean: np.ndarray, weights: np.ndarray) -> Likelihood:
    """The log-likelihood of these rows. Gamma functions are taken once for each distinct `x`."""
    counts, of_row = np.unique(x, return_inverse=True)
    per_count, total, orders = np.bincount(of_row, weights), x * mean, weights * x
    log_means = weights @ np.log(mean)

    def evaluate(parameters: np.ndarray) -> tuple[float, np.ndarray]:
        p, q, gamma = parameters
        own, shared = orders @ np.log1p(gamma / total), weights @ np.log1p(total / gamma)
        both, inverse = digamma(p * counts + q), 1 / (gamma + total)
        gradient = [
            per_count @ (counts * (both - digamma(p * counts))) - own,
            per_count @ (both - digamma(q)) - shared,
            q * (weights.sum() / gamma - weights @ inverse) - p * (orders @ inverse),
        ]
        return -per_count @ betaln(p * counts, q) - p * own - q * shared - log_means, np.array(gradient)

    return evaluate


def fit(
    x: np.ndarray, mean: np.ndarray, weights: np.ndarray | None = None, penalty: float = 0, least_q: float = LEAST_Q
) -> np.ndarray:
    """The likeliest p, q and γ, from rows whose `x` and `mean` are above 0."""
    x, mean, weights = distinct(x, mean, weights=weights)
    start = [3, 4, np.exp(np.average(np.log(mean), weights=weights))]
    return maximise(likelihood, (x, mean, weights), start, penalty, [0, least_q, 0])


def order_value(parameters: np.ndarray, x: np.ndarray, mean: np.ndarray, trust: np.ndarray | float = 1) -> np.ndarray:
    """The expected value of a customer's orders: their own mean drawn toward the shop's, times `trust`."""
    p, q, gamma = parameters
    return p * (gamma * trust + x * mean) / (p * x + q - 1)
