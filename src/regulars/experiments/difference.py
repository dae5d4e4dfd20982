"""One metric in one arm against the control: the difference, its interval and its p-value."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from regulars.experiments.adjustment import CHUNK, Residuals, Values, regress
from regulars.experiments.pooling import mixture
from regulars.experiments.randomisation import AsymptoticNull, PermutationNull, permute, variance_of_mean

Sides = Sequence[np.ndarray | Residuals]
"""The arm's values and the control's."""


@dataclass(frozen=True)
class Difference:
    """Arm minus control. What cannot be computed is None, and `note` says why."""

    mean: float | None = None
    control_mean: float | None = None
    difference: float | None = None
    low: float | None = None
    high: float | None = None
    relative: float | None = None
    """The difference as a share of the control's mean, when that is above 0."""
    relative_low: float | None = None
    relative_high: float | None = None
    """None when the control's mean may be 0, so that there is no upper limit."""
    p: float | None = None
    variance_removed: float | None = None
    """The share of the variance that adjustment removed."""
    note: str | None = None


def difference(
    arm: np.ndarray,
    control: np.ndarray,
    *,
    per: tuple[np.ndarray, np.ndarray] | None = None,
    before: tuple[np.ndarray, np.ndarray] | None = None,
    confidence: float = 0.95,
    planned: int | None = None,
) -> Difference:
    """Compare the means of two arrays of finite numbers, a value per person.

    `per` holds each arm's denominators, which make the metric a ratio of sums. `before` holds each arm's people ×
    columns known before the test, whose pooled regression is subtracted (CUPED). With `planned`, the interval and
    p-value stay valid however often the test is looked at, and are tightest at about that many people.
    """
    values = Values(arm, control)
    if per is not None:
        used = [np.flatnonzero(np.logical_or(top, bottom)) for top, bottom in zip(values, per, strict=True)]
        values, per = _rows(values, used), _rows(per, used)
        before = _rows(before, used) if before else None
        if min(per[0].sum(dtype=float), per[1].sum(dtype=float)) <= 0:
            return Difference(note="The denominator adds up to nothing in one arm, so the ratio has no value there.")
    if not len(values.arm) or not len(values.control):
        return Difference(note="One arm has nobody in it.")
    values, alike = (values, values) if per is None else _linearised(values, Values(*per))
    means = [float(side.mean()) for side in values]
    plain = levels(*means)
    if min(len(values.arm), len(values.control)) < 2:
        return replace(plain, note="An arm needs at least two people for an interval. Give a row per person.")
    first = float(alike.arm[0])
    if all(np.abs(part - first).max() <= 1e-12 * abs(first) for part in (alike.arm[:CHUNK], *alike)):
        why = "Everyone has 0" if first == 0 else f"Everyone has the same value, {first:g}"
        return replace(plain, note=f"{why}, so there is nothing to compare.")

    level = None if per is None else float(alike.pooled_mean())
    if before is None:
        return _judged(plain, values, alike, level, 0.0, confidence, planned)
    fit = regress(alike, Values(*before))
    if fit.variance_removed > 1 - 1e-9:
        return replace(plain, note="The columns to adjust by give this metric exactly. Use only earlier facts.")
    left = fit.residuals(values, before)
    adjusted = replace(levels(means[0] - fit.luck[0], means[1] - fit.luck[1]), variance_removed=fit.variance_removed)
    alike_left = left if per is None else fit.residuals(alike, before)
    return _judged(adjusted, left, alike_left, level, fit.variance_of_mean, confidence, planned)


def _rows(pair: tuple[np.ndarray, np.ndarray], used: list[np.ndarray]) -> Values:
    return Values(*(side if len(rows) == len(side) else side[rows] for side, rows in zip(pair, used, strict=True)))


def levels(mean: float, control_mean: float) -> Difference:
    """Two means and their difference, with no interval."""
    relative = mean / control_mean - 1 if control_mean > 0 else None
    return Difference(mean=mean, control_mean=control_mean, difference=mean - control_mean, relative=relative)


def _linearised(tops: Values, bottoms: Values) -> tuple[Values, Values]:
    """Values whose mean is the ratio and whose variance is the delta method's: by arm, and as if the arms were one."""

    def about(top: np.ndarray, bottom: np.ndarray, top_mean: float, bottom_mean: float) -> np.ndarray:
        ratio = top_mean / bottom_mean
        linear = bottom * -ratio  # ratio + (top − ratio × bottom) / bottom_mean, in one array
        linear += top
        linear /= bottom_mean
        return np.add(linear, ratio, out=linear)

    sides, pooled = list(zip(tops, bottoms, strict=True)), (float(tops.pooled_mean()), float(bottoms.pooled_mean()))
    own = Values(*(about(top, bottom, top.mean(), bottom.mean()) for top, bottom in sides))
    return own, Values(*(about(top, bottom, *pooled) for top, bottom in sides))


def _powers(values: np.ndarray | Residuals, centre: float) -> np.ndarray:
    """The sums of the first four powers of the values' distances from a centre."""
    sums = np.zeros(4)
    for start in range(0, len(values), CHUNK):
        first = values[start : start + CHUNK] - centre
        second = first * first
        sums += first.sum(), first @ first, second @ first, second @ second
    return sums


def _judged(
    plain: Difference,
    values: Sides,
    alike: Sides,
    level: float | None,
    shared: float,
    confidence: float,
    planned: int | None,
) -> Difference:
    """Add the intervals and the p-value.

    `alike` holds the values as they would be if the arms did not differ. Where that changes them, `level` is its mean.
    """
    assert plain.mean is not None and plain.control_mean is not None and plain.difference is not None
    sizes = np.array([len(side) for side in values], float)
    people, reach = sizes.sum(), (1 / sizes).sum()
    centre = float(sizes @ [plain.mean, plain.control_mean] / people)
    own = np.array([_powers(side, centre) for side in values])
    pooled = own if level is None else np.array([_powers(side, level) for side in alike])
    _, second, third, fourth = pooled.sum(axis=0) / people
    variances = variance_of_mean(sizes, own[:, 1] - own[:, 0] ** 2 / sizes, second * people / (people - 1))
    error = math.sqrt(variances.sum())

    skew = third / second**1.5 * (sizes[0] ** -2 - sizes[1] ** -2) / reach**1.5
    null: AsymptoticNull | PermutationNull
    if abs(skew) < 0.1 and fourth / second**2 * reach < 0.1:
        null = AsymptoticNull(skew, variances.sum() ** 2 / (variances**2 / (sizes - 1)).sum())
    else:
        null = permute(np.concatenate([side[:] for side in alike], dtype=float), len(alike[0]))
    p, needed = _evidence(null.score(plain.difference / error), confidence, people / planned if planned else None)

    # Where no result could be clear, as with a handful of buyers, Wilson's allowance for unseen buyers stands in.
    unseen = needed * math.sqrt(second * reach) + needed**2 / 2 * math.sqrt(fourth / second) / sizes.min()
    down = null.critical(needed) or max(unseen, plain.difference) / error
    up = null.critical(-needed) or min(-unseen, plain.difference) / error
    limits = [fieller(plain.mean, plain.control_mean, variances, shared, t) for t in (down, up)]
    low, high = plain.difference - down * error, plain.difference - up * error
    return replace(plain, low=low, high=high, relative_low=limits[0], relative_high=limits[1], p=p)


def _evidence(score: float, confidence: float, progress: float | None) -> tuple[float, float]:
    """The two-sided p-value of a normal score, and the score that would just be clear. See `mixture`."""
    if progress is None:
        return float(2 * special.ndtr(-abs(score))), float(special.ndtri((1 + confidence) / 2))
    return mixture(score, progress, confidence)


def fieller(mean: float, base: float, variances: np.ndarray, shared: float, t: float) -> float | None:
    """The relative change R − 1 at which (mean − R·base) / its standard error equals t, if there is one."""
    a = base**2 - t**2 * (variances[1] + shared)
    b = mean * base - t**2 * shared
    c = mean**2 - t**2 * (variances[0] + shared)
    if base <= 0 or a == 0 or b**2 < a * c or (t < 0 and a < 0):
        return None
    ratio = (b - math.copysign(math.sqrt(b**2 - a * c), t)) / a
    if (mean - ratio * base) * t < 0:
        return None
    return float(max(ratio, 0) if mean >= 0 else ratio) - 1
