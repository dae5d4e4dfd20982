"""How Welch's t would fall if people were dealt to the arms again and the arm made no difference.

Judging t against this, rather than against Student's distribution, is the studentised randomisation test (Janssen
1997). It holds its level for rare, skewed spend and small arms, and in large samples when the arms' variances differ.
Past one pass over the values, its cost does not grow with the number of people.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special

PERMUTATIONS = 19_999
BAND = 0.15  # values within about 15% of each other, measured from the median, are dealt as alike
SINGLED_OUT = 12  # this many values at each end keep a band each
SURE = 37.0  # the largest normal score whose tail a float can hold


def variance_of_mean(people: Any, squares: Any, pooled_variance: float) -> Any:
    """From an arm's sum of squared deviations. An arm whose values are all alike still has some doubt."""
    return np.maximum(squares / (people - 1), pooled_variance / people) / people


@dataclass(frozen=True)
class AsymptoticNull:
    """The distribution in large samples: Student's, after Hall's (1992) cubic has removed the skew."""

    skew: float
    freedom: float

    def score(self, t: float) -> float:
        """The normal score whose tail is as likely as the tail beyond t."""
        even = t + self.skew * t**2 / 3 + self.skew**2 * t**3 / 27 + self.skew / 6
        return math.copysign(min(-special.ndtri(special.stdtr(self.freedom, -abs(even))), SURE), even)

    def critical(self, score: float) -> float | None:
        """The t beyond which the score is passed."""
        even = math.copysign(special.stdtrit(self.freedom, special.ndtr(-min(abs(score), SURE))), score)
        even -= self.skew / 6
        root = math.cbrt(1 + self.skew * even)
        return 3 * even / (root**2 + root + 1)


@dataclass(frozen=True)
class PermutationNull:
    """The distribution found by dealing. Past the furthest deal, the score grows only as the square root of t."""

    ts: np.ndarray
    """In rising order."""

    def score(self, t: float) -> float:
        """The normal score whose tail is as likely as the tail from t outwards; 0 if neither tail is under half."""
        for sign in (1, -1):
            ts, seen = self._towards(sign), sign * t
            beyond = len(ts) - np.searchsorted(ts, seen - 1e-9 * max(abs(seen), 1))  # ties count against
            score = -special.ndtri((beyond + 1) / (len(ts) + 1))
            if not beyond and ts[-1] > 0:
                score *= math.sqrt(seen / ts[-1])
            if score > 0:
                return sign * min(float(score), SURE)
        return 0.0

    def critical(self, score: float) -> float | None:
        """The t beyond which the score is passed, or None if no result could pass it."""
        sign = 1 if score > 0 else -1
        ts = self._towards(sign)
        allowed = int(special.ndtr(-abs(score)) * (len(ts) + 1) + 1e-6)
        t = float(ts[-max(allowed, 1)])
        if t <= 0 or (t >= ts[-1] * (1 - 1e-9) and ts[-2] >= t * (1 - 1e-9)):
            return None
        stretch = 1 if allowed else float(score / special.ndtri(1 / (len(ts) + 1))) ** 2
        return sign * t * stretch * (1 + 1e-8)  # a tie with it is not clear

    def _towards(self, sign: int) -> np.ndarray:
        return self.ts if sign > 0 else -self.ts[::-1]


def permute(values: np.ndarray, in_arm: int) -> PermutationNull:
    """Deal the pooled values many times: `in_arm` of them to the arm, and the rest to the control."""
    sizes, sums, squares = _bands(values)
    people, in_control = len(values), len(values) - in_arm
    random = np.random.default_rng(0)
    places, left = np.full(PERMUTATIONS, min(in_arm, in_control)), people  # the smaller arm is filled, band by band
    total, square = np.zeros(PERMUTATIONS), np.zeros(PERMUTATIONS)
    for band in np.argsort(sizes, kind="stable"):
        size = int(sizes[band])
        if size == left:
            taken = places
        elif left == people:
            taken = _evenly(size, int(places[0]), people)
        elif size <= 8:
            taken = np.zeros(PERMUTATIONS, np.int64)
            for dealt in range(size):
                taken += random.random(PERMUTATIONS) * (left - dealt) < places - taken
        else:
            taken = random.hypergeometric(places, left - places, size)
        total += taken * (sums[band] / size)
        square += taken * (squares[band] / size)
        places, left = places - taken, left - size

    small, large = min(in_arm, in_control), max(in_arm, in_control)
    rest, rest_square = sums.sum() - total, squares.sum() - square
    pooled = (squares.sum() - sums.sum() ** 2 / people) / (people - 1)
    variance = variance_of_mean(small, square - total**2 / small, pooled)
    variance += variance_of_mean(large, rest_square - rest**2 / large, pooled)
    ts = (total / small - rest / large) / np.sqrt(variance)
    return PermutationNull(np.sort(ts if in_arm <= in_control else -ts))


def _evenly(size: int, places: int, people: int) -> np.ndarray:
    """The first band's hypergeometric counts at evenly spaced quantiles, so that for a rate the test is Fisher's."""
    counts = np.arange(max(0, size + places - people), min(size, places) + 1)
    cells = counts, size - counts, places - counts, people - size - places + counts
    chances = special.softmax(-sum(special.gammaln(cell + 1) for cell in cells))
    return counts[np.searchsorted(chances.cumsum(), (np.arange(PERMUTATIONS) + 0.5) / PERMUTATIONS)]


def _bands(values: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Group the values into a few dozen narrow bands: each one's size, sum and sum of squares, about the median."""
    ordered = np.sort(values)
    ordered -= ordered[len(ordered) // 2]
    below, above = np.searchsorted(ordered, 0, "left"), np.searchsorted(ordered, 0, "right")
    sides = [side for side in (-ordered[:below], ordered[above:]) if len(side)]
    unit = max(side[len(side) // 2] for side in sides) / 2
    steps = unit * np.sinh(np.arange(BAND, np.arcsinh(max(-ordered[0], ordered[-1]) / unit), BAND))
    ends = np.r_[ordered[: SINGLED_OUT + 1], ordered[-SINGLED_OUT:]]
    starts = np.unique(np.r_[below, above, np.searchsorted(ordered, np.r_[steps, -steps, ends])])
    starts = starts[starts < len(ordered)]
    sums = np.add.reduceat(ordered, starts)
    return np.diff(starts, append=len(ordered)), sums, np.add.reduceat(np.square(ordered, out=ordered), starts)
