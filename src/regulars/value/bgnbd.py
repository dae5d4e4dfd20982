"""BG/NBD (Fader, Hardie and Lee 2005): orders come at a steady rate, and after each repeat the customer may leave.

In the formulas, `x` is the number of repeat orders, `tx` the time from first order to last, and `age` the time from
first order to now. The parameters are r and α for the rates, and a and b for the chance of leaving.
"""

import numpy as np
from scipy.special import betaln, digamma, expit, gammaln, hyp2f1

from regulars.value.likelihood import Likelihood, distinct, maximise

NAMES = ("r", "alpha", "a", "b")


def likelihood(x: np.ndarray, tx: np.ndarray, age: np.ndarray, weights: np.ndarray) -> Likelihood:
    """The log-likelihood of these rows. Gamma functions are taken once for each distinct `x`."""
    counts, of_row = np.unique(x, return_inverse=True)
    per_count, repeated = np.bincount(of_row, weights), x > 0

    def evaluate(parameters: np.ndarray) -> tuple[float, np.ndarray]:
        r, alpha, a, b = parameters
        shape, till_now, till_last = r + x, alpha + age, alpha + tx
        log_now, log_silence = np.log(till_now), np.log(till_now / till_last)
        before_last = b + np.maximum(counts - 1, 0)
        odds = np.where(repeated, np.log(a / before_last)[of_row] + shape * log_silence, -np.inf)
        either = np.maximum(odds, 0) + np.log1p(np.exp(-np.abs(odds)))
        gone = weights * np.exp(odds - either)
        shared = gammaln(r + counts) - gammaln(r) + r * np.log(alpha) + betaln(a, b + counts) - betaln(a, b)
        both = digamma(a + b) - digamma(a + b + counts)
        gradient = [
            per_count @ (digamma(r + counts) - digamma(r) + np.log(alpha)) - weights @ log_now + gone @ log_silence,
            per_count.sum() * r / alpha - (weights - gone) @ (shape / till_now) - gone @ (shape / till_last),
            per_count @ both + gone.sum() / a,
            per_count @ (both + digamma(b + counts) - digamma(b)) - gone @ (1 / before_last)[of_row],
        ]
        return per_count @ shared + weights @ (either - shape * log_now), np.array(gradient)

    return evaluate


def fit(
    x: np.ndarray, tx: np.ndarray, age: np.ndarray, weights: np.ndarray | None = None, penalty: float = 0
) -> np.ndarray:
    """The likeliest r, α, a and b."""
    x, tx, age, weights = distinct(x, tx, age, weights=weights)
    gap = (weights @ age + 1) / (weights @ x + 1)
    return maximise(likelihood, (x, tx, age, weights), [1, gap, 1, 3], penalty)


def alive(parameters: np.ndarray, x: np.ndarray, tx: np.ndarray, age: np.ndarray) -> np.ndarray:
    """The chance of not having left. The model makes it 1 until the first repeat order."""
    r, alpha, a, b = parameters
    odds = np.log(a / (b + np.maximum(x - 1, 0))) + (r + x) * np.log((alpha + age) / (alpha + tx))
    return np.where(x > 0, expit(-odds), 1)


def orders(parameters: np.ndarray, x: np.ndarray, age: np.ndarray, horizon: float) -> np.ndarray:
    """Expected orders within the horizon of a customer who has not left.

    This is the paper's equation 10 after Euler's transformation, which keeps it finite for heavy buyers.
    """
    r, alpha, a, b = parameters
    a += 2e-6 * (abs(a - 1) < 1e-6 or abs(a + b - 1) < 1e-6)  # at these the formula is 0 / 0
    share, c = horizon / (alpha + age + horizon), a + b + x - 1
    with np.errstate(all="ignore"):
        expected = c / (a - 1) * (1 - (1 - share) ** (a - 1) * hyp2f1(a + b - 1 - r, a - 1, c, share))
    if (hard := ~np.isfinite(expected) | (max(r, a, b) > 50)).any():
        expected[hard] = _orders_by_quadrature(a, b + x[hard], r + x[hard], horizon / (alpha + age[hard]))
    return expected


def _orders_by_quadrature(a: float, b: np.ndarray, shape: np.ndarray, stretch: np.ndarray) -> np.ndarray:
    """E[(1 − (1 + p·stretch)^−shape) / p] for p ~ Beta(a, b), where ₂F₁ overflows or loses its digits.

    The trapezoid rule runs over logit(p), on points that spread out from the mode.
    """
    mode, width = np.log(a / b), np.minimum(np.sqrt(1 / a + 1 / b), 1)
    peak = a * np.log(a / (a + b)) + b * np.log(b / (a + b))
    total, mass = np.zeros(len(b)), np.zeros(len(b))
    for step in np.arange(-np.arcsinh(10 + 30 / a), np.arcsinh(10 + 30 / b.min()), 0.15):
        logit = mode + width * np.sinh(step)
        weight = np.cosh(step) * np.exp(-a * np.logaddexp(0, -logit) - b * np.logaddexp(0, logit) - peak)
        p = np.maximum(expit(logit), 1e-100)
        total += weight * -np.expm1(-shape * np.log1p(p * stretch)) / p
        mass += weight
    return total / mass


def chance(parameters: np.ndarray, x: np.ndarray, age: np.ndarray, horizon: float) -> np.ndarray:
    """The chance of an order within the horizon from a customer who has not left."""
    r, alpha, _, _ = parameters
    return -np.expm1(-(r + x) * np.log1p(horizon / (alpha + age)))
