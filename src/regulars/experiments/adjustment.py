"""CUPED (Deng and others, 2013): subtract what was predictable before the test, which narrows the intervals."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

CHUNK = 1 << 15  # people at a time, so that the working arrays stay in the processor's cache


class Values(NamedTuple):
    """A number or row per person, in each of the two arms."""

    arm: np.ndarray
    control: np.ndarray

    def pooled_mean(self) -> np.ndarray:
        return np.add(*(side.sum(axis=0, dtype=float) for side in self)) / (len(self.arm) + len(self.control))


class Regression(NamedTuple):
    """A metric on earlier facts. It never sees the arms, so the randomisation test stays exact."""

    centre: np.ndarray
    slopes: np.ndarray
    variance_removed: float
    variance_of_mean: float
    """Of the part that was subtracted: doubt about the level that both arms share."""
    luck: tuple[float, float]
    """The mean of that part in each arm."""

    def residuals(self, values: Values, before: tuple[np.ndarray, np.ndarray]) -> "list[Residuals]":
        """Those of each arm."""
        return [Residuals(side, facts, self) for side, facts in zip(values, before, strict=True)]


@dataclass(frozen=True)
class Residuals:
    """Each person's value, less what their facts predict beyond the average. Only a slice that is asked for is made."""

    values: np.ndarray
    facts: np.ndarray
    fit: Regression

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, rows: slice) -> np.ndarray:
        return self.values[rows] - np.dot(self.facts[rows] - self.fit.centre, self.fit.slopes)


def regress(values: Values, before: Values) -> Regression:
    """Least squares over both arms together."""
    sizes, totals = [len(side) for side in values], [facts.sum(axis=0) for facts in before]
    centre, level = (totals[0] + totals[1]) / sum(sizes), values.pooled_mean()
    gram, cross, squares = np.zeros((len(centre), len(centre))), np.zeros(len(centre)), 0.0
    for side, facts in zip(values, before, strict=True):
        for start in range(0, len(side), CHUNK):
            x, y = facts[start : start + CHUNK] - centre, side[start : start + CHUNK] - level
            gram += np.dot(x.T, x)
            cross += np.dot(y, x)
            squares += y @ y
    scale = np.sqrt(np.diag(gram))
    scale[scale <= 1e-9 * np.abs(centre)] = np.inf  # a constant column explains nothing
    slopes = np.linalg.lstsq(gram / np.outer(scale, scale), cross / scale, rcond=1e-10)[0] / scale
    explained = float(slopes @ cross)
    arm, control = (float((total / max(n, 1) - centre) @ slopes) for total, n in zip(totals, sizes, strict=True))
    return Regression(centre, slopes, explained / squares, explained / sum(sizes) ** 2, (arm, control))
