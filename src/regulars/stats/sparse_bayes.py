"""Bayesian linear regression in which most coefficients are near 0 and a few are large.

The prior of each is a mixture of normals. Expectation propagation (Minka 2001) gives a normal posterior.
"""

import numpy as np

STEPS, DAMPING = 15, 0.5
PRIOR_COUNT = 30  # how many coefficients' worth of evidence the given weights are


def sparse_posterior(
    precision: np.ndarray, shift: np.ndarray, scales: np.ndarray, weights: np.ndarray, groups: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The posterior mean and covariance of the coefficients.

    Args:
        precision: X'WX, where W is the inverse of each row's variance.
        shift: X'Wy.
        scales: Coefficients × components: the standard deviation of each normal in the prior.
        weights: Their shares, in the same shape.
        groups: A number from 0 for each coefficient. Those of one group learn their shares together.
    """
    variances, shares, sizes = scales**2, weights, np.bincount(groups)[groups, None]
    tightness, pull = 1 / (weights * variances).sum(1), np.zeros(len(shift))
    for _ in range(STEPS):
        covariance = np.linalg.inv(precision + np.diag(tightness))
        mean, variance = covariance @ (shift + pull), covariance.diagonal()
        # What the data and all the other priors say of each coefficient, in natural parameters.
        others, leaning = np.maximum(1 / variance - tightness, 1e-9)[:, None], (mean / variance - pull)[:, None]
        within = 1 / (others + 1 / variances)
        logs = np.log(shares) + np.log(within / variances) / 2 + leaning**2 * within / 2
        belongs = np.exp(logs - logs.max(1, keepdims=True))
        belongs /= belongs.sum(1, keepdims=True)
        centre = (belongs * leaning * within).sum(1)
        spread = (belongs * (within + (leaning * within - centre[:, None]) ** 2)).sum(1)
        wanted = np.maximum(1 / spread - others[:, 0], 1 / variances.max(1))
        tightness = tightness ** (1 - DAMPING) * wanted**DAMPING
        pull += DAMPING * (centre * (others[:, 0] + tightness) - leaning[:, 0] - pull)
        counts = np.stack([np.bincount(groups, column)[groups] for column in belongs.T], 1)
        shares = (counts + PRIOR_COUNT * weights) / (sizes + PRIOR_COUNT)
    covariance = np.linalg.inv(precision + np.diag(tightness))
    return covariance @ (shift + pull), covariance
