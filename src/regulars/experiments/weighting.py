"""Arms that were not drawn at random, made alike on what was known before.

Overlap weights (Li, Morgan and Zaslavsky, 2018) count each person by their chance of having been in the other arm, so
the estimate is for people who could have been in either. A weighted regression then removes what imbalance is left.
"""

import math
from dataclasses import replace

import numpy as np
from scipy import special

from regulars.experiments.adjustment import Values
from regulars.experiments.difference import Difference, fieller, levels
from regulars.stats.glm import Dense, Glm, binomial

KNOTS = (0.1, 0.3, 0.5, 0.7, 0.9)
PEOPLE_PER_TERM = 10
FEWEST = 20
"""The people to whom each weighted arm, and all the weights together, must be equal for there to be an estimate."""


class Weighting:
    """The weights of two arms, from each one's people × earlier facts."""

    def __init__(self, arm: np.ndarray, control: np.ndarray) -> None:
        self.facts, self.in_arm = np.vstack([arm, control]), np.arange(len(arm) + len(control)) < len(arm)
        self.terms = _terms(self.facts, min(len(arm), len(control)) // PEOPLE_PER_TERM)
        size = self.terms.shape[1]
        beta = Glm(Dense(self.terms), self.in_arm, binomial, np.zeros(size)).fit(np.full(size, 0.01), tolerance=1e-10)
        self.weights = np.abs(self.in_arm - special.expit(self.terms @ beta))

    def _sides(self, values: np.ndarray) -> Values:
        return Values(values[self.in_arm], values[~self.in_arm])

    def _means(self, values: np.ndarray) -> list[np.ndarray]:
        return [w @ side / w.sum() for w, side in zip(self._sides(self.weights), self._sides(values), strict=True)]

    @property
    def effective_people(self) -> list[float]:
        """For the arm and the control, how many people of equal weight would tell as much."""
        return [float(w.sum() ** 2 / max(w @ w, 1e-300)) for w in self._sides(self.weights)]

    def balance(self) -> list[dict[str, float]]:
        """For each fact, the arms' means and their gap in standard deviations, as they are and when weighted."""
        sides = self._sides(self.facts)
        spread = np.sqrt((sides.arm.var(axis=0) + sides.control.var(axis=0)) / 2)
        spread = np.where(spread > 0, spread, np.maximum(self.facts.std(axis=0), 1e-300))
        found = dict[str, np.ndarray]()
        for prefix, (arm, control) in {
            "": [s.mean(axis=0) for s in sides],
            "weighted_": self._means(self.facts),
        }.items():
            found |= {f"{prefix}mean": arm, f"{prefix}control_mean": control, f"{prefix}gap": (arm - control) / spread}
        return [{name: round(float(values[n]), 6) for name, values in found.items()} for n in range(len(spread))]

    def difference(self, values: Values, per: tuple[np.ndarray, np.ndarray] | None, confidence: float) -> Difference:
        """As `difference`, but with no p-value: the interval allows for chance, and not for what was not measured."""
        if min(fewest := min(self.effective_people), self.weights.sum()) < FEWEST:
            return Difference(note="Too few people in the two arms were alike beforehand to compare them.")
        y = np.concatenate(values)
        if per is not None:  # values whose weighted mean is each arm's ratio
            tops, bottoms = self._means(y), self._means(bottom := np.concatenate(per))
            if min(map(float, bottoms)) <= 0:
                return Difference(note="The denominator adds up to nothing in one arm.")
            ratio, scale = np.where(self.in_arm, *np.divide(tops, bottoms)), np.where(self.in_arm, *bottoms)
            y = ratio + (y - ratio * bottom) / scale
        weighted, both = self.terms * self.weights[:, None], np.column_stack([self.in_arm, y])
        arm, rest = (both - self.terms @ np.linalg.lstsq(weighted.T @ self.terms, weighted.T @ both, rcond=1e-12)[0]).T
        share = self.weights * arm / (self.weights @ arm**2)
        gap, mean = float(share @ rest), float(self._means(y)[0])
        free = sum(self.effective_people) / max(sum(self.effective_people) - self.terms.shape[1] - 1, 1)
        variances = np.array([side.sum() * free for side in self._sides((share * (rest - gap * arm)) ** 2)])
        t = float(special.stdtrit(fewest - 1, (1 + confidence) / 2))
        reach, ends = t * math.sqrt(variances.sum()), [fieller(mean, mean - gap, variances, 0, e) for e in (t, -t)]
        return replace(
            levels(mean, mean - gap), low=gap - reach, high=gap + reach, relative_low=ends[0], relative_high=ends[1]
        )


def _terms(facts: np.ndarray, most: int) -> np.ndarray:
    """A constant and each fact, standardised; with bends at some of its quantiles, if there are people enough."""
    knots = next((k for k in (KNOTS, KNOTS[1::2], KNOTS[2:3]) if facts.shape[1] * (1 + len(k)) <= most), ())
    columns = list(facts.T)
    for fact in facts.T:
        bends = np.unique(np.quantile(fact, knots, method="lower"))
        columns += [np.minimum(fact, bend) for bend in bends if fact.min() < bend < fact.max()]
    varied = [(column - column.mean()) / column.std() for column in columns if np.ptp(column) > 0]
    return np.column_stack([np.ones(len(facts)), *varied])
