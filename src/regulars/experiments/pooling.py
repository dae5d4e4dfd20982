"""Adding up the rounds of a programme, with an interval that holds however often it is looked at."""

import math
from collections.abc import Sequence
from typing import Literal

import numpy as np

from regulars.core.record import Record
from regulars.experiments.adjustment import Values, regress

TIGHTEST = 8.2  # a 95% normal-mixture boundary is narrowest at this many times its prior's worth of people


class Round(Record):
    """What one arm gained over its holdout, in total, and the variance of that figure."""

    value: float
    variance: float


class Pooled(Record):
    """A total to date. The chance that its interval ever misses the truth, at any look, is at most 5%."""

    value: float
    low: float
    high: float
    p: float

    @property
    def verdict(self) -> Literal["worked", "hurt", "cannot tell"]:
        return "worked" if self.low > 0 else "hurt" if self.high < 0 else "cannot tell"


def round_of(arm: np.ndarray, control: np.ndarray, before: tuple[np.ndarray, np.ndarray] | None = None) -> Round:
    """From a value per person, with at least two people on each side. `before` is as in `difference`.

    The variance is the larger of the arms' own and that of one crowd dealt at random. The first alone is too small
    just when a small holdout happens to lack large orders, which is also when the arm looks best.
    """
    values = Values(arm, control)
    if before is not None and np.ptp(np.concatenate(values)) > 0:
        values = Values(*(side[:] for side in regress(values, Values(*before)).residuals(values, before)))
    own = sum(side.var(ddof=1) / len(side) for side in values)
    dealt = np.concatenate(values).var(ddof=1) * (1 / len(arm) + 1 / len(control))
    gap = values.arm.mean() - values.control.mean()
    return Round(value=float(gap * len(arm)), variance=float(max(own, dealt) * len(arm) ** 2))


def pool(rounds: Sequence[Round], planned: int = 6) -> Pooled:
    """The total of rounds, oldest first, whose holdouts were each drawn afresh. It is tightest after `planned`.

    Each round is compared within itself, so seasons, audiences and holdout shares may differ between them.
    """
    total = Round(value=sum(one.value for one in rounds), variance=sum(one.variance for one in rounds))
    return running(total, next((one for one in rounds if one.variance), total), planned)


def running(total: Round, first: Round, planned: int = 12) -> Pooled:
    """A total that grows, tightest when its variance is `planned` times that of the `first` look.

    With a standing holdout the same people are compared every time, so the periods are not independent: `total` must
    then be the `round_of` each person's sum to date. Habits that persist only make the interval safer.
    """
    if not total.variance:
        return Pooled(value=total.value, low=min(total.value, 0), high=max(total.value, 0), p=1)
    error = math.sqrt(total.variance)
    p, needed = mixture(total.value / error, total.variance / (planned * (first.variance or total.variance)))
    return Pooled(value=total.value, low=total.value - needed * error, high=total.value + needed * error, p=p)


def mixture(score: float, progress: float, confidence: float = 0.95) -> tuple[float, float]:
    """The always-valid p-value of a normal score, and the score that would just be clear.

    This is Robbins' normal mixture, whose likelihood ratio passes 1/α at any look with chance at most α. `progress`
    is the information so far, as a share of that at which the boundary is to be tightest.
    """
    r = TIGHTEST * progress
    p = min(1.0, math.sqrt(1 + r) * math.exp(-(score**2) * r / (2 + 2 * r)))
    return p, math.sqrt((1 + 1 / r) * math.log((1 + r) / (1 - confidence) ** 2))
