"""A ridge regression on top of an offset: the smooth half of the corrections."""

from typing import Self

import numpy as np
from scipy.special import expit

from regulars.core.record import Record

RIDGE = 50


class Linear(Record):
    """Arrays are terms × 1. Terms are held within the range seen in training, so an odd customer cannot run away."""

    bias: float
    slopes: np.ndarray
    centre: np.ndarray
    low: np.ndarray
    high: np.ndarray

    @classmethod
    def fit(cls, terms: np.ndarray, target: np.ndarray, offset: np.ndarray, power: float | None) -> Self:
        """Fisher scoring of a Tweedie model with a log link or, with no `power`, a logistic one."""
        centre = terms.mean(1, float, keepdims=True)
        design = np.vstack([np.ones(len(target)), terms - centre])
        fitted, ridge = np.zeros(len(design)), np.diag([1.0, *[RIDGE] * len(terms)])
        for _ in range(25):
            score = offset + fitted @ design
            if power is None:
                mean = expit(score)
                weight, slope = mean * (1 - mean), target - mean
            else:
                weight = np.exp((2 - power) * score)
                slope = weight * (target * np.exp(-score) - 1)
            step = np.linalg.solve((design * weight) @ design.T + ridge, design @ slope - ridge @ fitted)
            fitted += step / max(1, 2 * np.abs(step).max())
            if np.abs(step).max() < 1e-4:
                break
        low, high = terms.min(1, keepdims=True), terms.max(1, keepdims=True)
        return cls(bias=fitted[0], slopes=fitted[1:, None], centre=centre, low=low, high=high)

    def explain(self, terms: np.ndarray) -> np.ndarray:
        """Terms × rows: what each term adds to `bias`."""
        return (np.clip(terms, self.low, self.high) - self.centre) * self.slopes
