"""Drawing noisy group means toward their common mean: the normal hierarchical model, integrated over a grid."""

import numpy as np

_SPREADS = np.geomspace(0.005, 20, 40)


def shrink(means: np.ndarray, variances: np.ndarray, scale: float) -> tuple[np.ndarray, np.ndarray]:
    """Each group's posterior mean and variance.

    How much groups truly differ is itself uncertain, most of all when they are few, and the variances allow for that.

    Args:
        means: One for each group.
        variances: Of those means.
        scale: A plausible standard deviation between the groups' true means, for its half-Cauchy prior.
    """
    between = (scale * _SPREADS[:, None]) ** 2
    weights = 1 / (variances + between)
    precision = weights.sum(1, keepdims=True)
    centre = (weights * means).sum(1, keepdims=True) / precision
    fit = (np.log(weights) - weights * (means - centre) ** 2).sum(1) - np.log(precision[:, 0])
    chance = np.exp((fit - fit.max()) / 2) * _SPREADS / (1 + _SPREADS**2)
    chance /= chance.sum()
    pull = variances * weights
    drawn = means + pull * (centre - means)
    mean = chance @ drawn
    return mean, chance @ (variances * (1 - pull) + pull**2 / precision + (drawn - mean) ** 2)
