"""One Bayesian regression of an outcome on terms, with coefficients for everyone, for any message and for each."""

from typing import NamedTuple

import numpy as np

from regulars.campaigns.weekly.profiles import AFTER, MESSAGED
from regulars.stats.sparse_bayes import sparse_posterior

SCALES = np.array([0.005, 0.08, 0.3, 1])
"""The standard deviations in a coefficient's prior, as shares of a large effect."""
SPARSE, LIKELY = np.array([0.88, 0.06, 0.04, 0.02]), np.array([0.2, 0.3, 0.3, 0.2])
"""Their weights for most terms, and for one that is expected to matter."""
WEEKLY_LEVEL = 0.1  # the standard deviation of the level that each week has of its own
HOPEFUL = 300  # the information about a message at which the prior's mean has faded by half


class Sums(NamedTuple):
    """One week's part in a regression."""

    products: np.ndarray
    """Arms × columns × columns, as in `Evidence`. The first term is everyone's."""
    rows: np.ndarray
    """By arm: what the sum of squared errors is divided by, for their variance."""
    weight: float


class Prior(NamedTuple):
    """What is believed before any week."""

    large: float
    """A large coefficient, for everyone."""
    larges: np.ndarray
    """The same for each message."""
    hopes: np.ndarray
    """Messages × terms: the mean."""
    noise: float
    """The variance of an error."""
    borrowing: np.ndarray | bool = False
    """For each message, whether it may well take from the weeks that follow, as a discount takes orders."""


class Effects(NamedTuple):
    """The posterior."""

    base: np.ndarray
    """By term, for everyone."""
    mean: np.ndarray
    """Messages × terms: what each adds in the week of its sending."""
    later: np.ndarray
    """What each adds in the weeks that follow. It is below 0 if it tires people, or only brings orders forward."""
    covariance: np.ndarray
    """Messages × terms × terms: of `mean`, with `later` added to its first term."""


def fit_effects(weeks: list[Sums], messages: list[str], terms: list[str], prior: Prior) -> Effects:
    """With no weeks, it is the prior."""
    width, arms = len(terms), len(messages) + 1
    blocks = np.zeros((arms, arms + 1))  # everyone's, any message's, then each message's
    blocks[:, 0], blocks[1:, 1], blocks[1:, 2:] = 1, 1, np.eye(arms - 1)
    precision, shift = _normal_equations(weeks, blocks, width, prior.noise)

    after, messaged = [terms.index(AFTER + label) for label in messages], terms.index(MESSAGED)
    scales = np.r_[prior.large, prior.large / 2, prior.larges][:, None, None] * SCALES * np.ones((width, 1))
    scales[0, after] /= np.where(prior.borrowing, 1, 2).reshape(-1, 1)
    scales[0, messaged] /= 2
    scales[1:, after] = 1e-4  # as good as left out
    hopes = np.vstack([np.zeros((2, width)), prior.hopes])
    likely = hopes != 0
    likely[:, 0], likely[0, after] = True, prior.borrowing
    groups = np.where(likely, 3, np.minimum(np.arange(arms + 1), 2)[:, None])
    groups[1:, after] = 4
    hopes *= HOPEFUL / (HOPEFUL + np.maximum(precision.diagonal()[::width, None], 0))
    weights = np.where(likely.reshape(-1, 1), LIKELY, SPARSE)
    mean, covariance = sparse_posterior(
        precision, shift - precision @ hopes.ravel(), scales.reshape(weights.shape), weights, groups.ravel()
    )

    mean, covariances = mean.reshape(-1, width) + hopes, []
    for message, own in enumerate(after):
        picks = np.kron(np.r_[0, blocks[message + 1, 1:]], np.eye(width))
        picks[0, [own, messaged]] = 1
        covariances.append(picks @ covariance @ picks.T)
    return Effects(mean[0], mean[1] + mean[2:], mean[0, after] + mean[0, messaged], np.array(covariances))


def _normal_equations(weeks: list[Sums], blocks: np.ndarray, width: int, noise: float) -> tuple[np.ndarray, np.ndarray]:
    """X'WX and X'Wy over all the blocks, with each week's own level integrated out."""
    squares, rows = np.zeros((2, len(blocks)))
    for sums, count, weight in weeks:
        squares += weight * (sums[:, -1, -1] - sums[:, 0, -1] ** 2 / (sums[:, 0, 0] + 1e-9))
        rows += weight * count
    noises = (squares + 200 * (squares.sum() + 20 * noise) / (rows.sum() + 20)) / (rows + 200)

    size = blocks.shape[1] * width
    pooled, levels = np.zeros((len(blocks), width + 1, width + 1)), np.zeros((len(weeks), size + 1))
    for level, (sums, _, weight) in zip(levels, weeks, strict=True):
        sums = sums * (weight / noises)[:, None, None]
        pooled += sums
        level[:] = np.r_[(blocks.T @ sums[:, 0, :-1]).ravel(), sums[:, 0, -1].sum()]
        level /= np.sqrt(sums[:, 0, 0].sum() + WEEKLY_LEVEL**-2)
    precision = np.einsum("ab,ac,aij->bicj", blocks, blocks, pooled[:, :-1, :-1], optimize=True).reshape(size, size)
    shared = levels[:, :-1].T @ levels
    return precision - shared[:, :-1], (blocks.T @ pooled[:, :-1, -1]).ravel() - shared[:, -1]
