"""How well scores rank people whom the model had not seen: curves, deciles and the sequential test."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from regulars.core.record import Record, once
from regulars.stats.intervals import Estimate, Z, upper_tail

DEPTHS = np.arange(21) / 20


class Evidence(Record):
    """What one ranking achieved. Every figure is in units of the outcome."""

    curve: pl.DataFrame
    """By `depth` of the list mailed: the extra outcome per person on the whole list (`gain`, `low`, `high`)."""
    deciles: pl.DataFrame
    """By `decile`, best first: the `uplift` per person, with `low` and `high`."""
    qini: Estimate
    """The area between the curve and that of a random order."""
    p: float
    """One-sided, from the sequential test that higher scores mean higher uplift."""

    @property
    def random_order(self) -> pl.Series:
        """The `gain` at each depth if the list were in no order."""
        return self.curve["depth"] * self.curve["gain"][-1]

    @property
    def per_mailed(self) -> pl.DataFrame:
        """The curve per person mailed, in place of per person on the list."""
        return self.curve[1:].with_columns(pl.col("gain", "low", "high") / pl.col("depth"))

    def ending_at(self, effect: Estimate) -> Self:
        """With the average uplift of the whole list, which is known better from all its people than from those scored.

        The lead over a random order stays as it is.
        """
        depth, gain, shift = pl.col("depth"), pl.col("gain"), effect.value - self.curve["gain"][-1]
        squared = (pl.col("high") - gain) ** 2
        lead = (squared * (1 - 2 * depth) + depth**2 * squared.last()).clip(0)
        centre = gain + depth * shift
        curve = self.curve.with_columns(
            gain=centre,
            low=centre - (lead + (depth * (effect.value - effect.low)) ** 2).sqrt(),
            high=centre + (lead + (depth * (effect.high - effect.value)) ** 2).sqrt(),
        )
        deciles = self.deciles.with_columns(pl.col("uplift", "low", "high") + shift)
        return self.model_copy(update={"curve": curve, "deciles": deciles})


def effects_of(mailed: np.ndarray, residual: np.ndarray) -> np.ndarray:
    """For each person, a noisy number whose mean over any group chosen by its features is that group's uplift."""
    share, treated, control = mailed.mean(), residual[mailed].mean(), residual[~mailed].mean()
    return treated - control + np.where(mailed, (residual - treated) / share, (control - residual) / (1 - share))


@dataclass(frozen=True)
class Ranking:
    """Scores, arms and residual outcomes, fold by fold. People are ranked within their fold; ties move together."""

    scores: list[np.ndarray]
    mailed: list[np.ndarray]
    residuals: list[np.ndarray]

    @once
    def _effects(self) -> list[np.ndarray]:
        return list(map(effects_of, self.mailed, self.residuals))

    @once
    def _ties(self) -> list[tuple[np.ndarray, np.ndarray]]:
        """For each fold, each person's group of equal scores, and the depths at which the groups end."""
        found = (np.unique(-scores, return_inverse=True, return_counts=True) for scores in self.scores)
        return [(group, np.r_[0, counts.cumsum()] / len(group)) for _, group, counts in found]

    @once
    def _leads(self) -> list[np.ndarray]:
        """How far each person stands ahead of the middle of the list, from -0.5 to 0.5."""
        return [(0.5 - (ends[1:] + ends[:-1]) / 2)[group] for group, ends in self._ties]

    @once
    def _noise(self) -> list[np.ndarray]:
        """Each person's part in the variance, in two rows: as measured, and as if the arms had one variance.

        The larger total is used. The first alone is too small when a small holdout happens to lack buyers.
        """
        rows = []
        for effects, mailed in zip(self._effects, self.mailed, strict=True):
            squares, odds = (effects - effects.mean()) ** 2, mailed.mean() / (1 - mailed.mean())
            rows.append(np.array([squares, squares * np.where(mailed, odds, 1 / odds)]))
        return rows

    def _running(self, values: list[np.ndarray]) -> np.ndarray:
        """A number per person, summed down to each depth."""
        sums = [
            np.interp(DEPTHS, ends, np.r_[0, np.bincount(group, fold).cumsum()])
            for (group, ends), fold in zip(self._ties, values, strict=True)
        ]
        return np.sum(sums, axis=0)

    def _area(self, leads: list[np.ndarray]) -> tuple[float, float]:
        """The covariance of some weights with the uplift, and its standard error."""
        total = sum(lead @ (effects - effects.mean()) for lead, effects in zip(leads, self._effects, strict=True))
        variance = np.sum([noise @ lead**2 for lead, noise in zip(leads, self._noise, strict=True)], axis=0).max()
        people = sum(map(len, leads))
        return total / people, math.sqrt(variance) / people

    def p_value(self) -> float:
        """The sequential test. Later folds count for more, as their models had more to learn from."""
        area, error = self._area([lead * math.sqrt(known) for known, lead in enumerate(self._leads, 1)])
        return upper_tail(area / error) if error else 1.0

    def lead_over(self, other: "Ranking") -> tuple[float, float]:
        """This ranking's Qini area less that of another ranking of the same people, and its standard error."""
        return self._area([a - b for a, b in zip(self._leads, other._leads, strict=True)])

    def evidence(self) -> Evidence:
        """The curve, the deciles and the test."""
        people = sum(map(len, self.scores))
        sums = self._running(self._effects)
        variances = np.array([self._running([noise[row] for noise in self._noise]) for row in range(2)])
        gain, spread = sums / people, Z * np.sqrt(variances.max(axis=0)) / people
        uplift = np.diff(sums[::2]) * 10 / people
        margin = Z * np.sqrt(np.diff(variances[:, ::2]).max(axis=0).clip(0)) * 10 / people
        return Evidence(
            curve=pl.DataFrame({"depth": DEPTHS, "gain": gain, "low": gain - spread, "high": gain + spread}),
            deciles=pl.DataFrame(
                {"decile": range(1, 11), "uplift": uplift, "low": uplift - margin, "high": uplift + margin}
            ),
            qini=Estimate.around(*self._area(self._leads)),
            p=self.p_value(),
        )
