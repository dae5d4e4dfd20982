"""The share of today's new buyers who will come back, which moves with the shop's age and the season.

Each example has a `cutoff`, and the days from then until its next purchase, its `wait`.
"""

import numpy as np

from regulars.core.days import YEAR

ENOUGH_RETURNS = 200
"""To estimate a rate from the latest cut-offs alone."""
FEWEST_RETURNS = 30
"""To estimate one from a single cut-off."""


def latest(cutoff: np.ndarray, returned: np.ndarray) -> np.ndarray:
    """The rows of the latest cut-offs that together hold enough returns."""
    days = np.sort(cutoff[returned])
    return cutoff >= (days[-ENOUGH_RETURNS] if len(days) >= ENOUGH_RETURNS else cutoff.min())


def latest_rate(cutoff: np.ndarray, wait: np.ndarray, today: int, horizon: int) -> float:
    """The share back within the horizon, as a period life table: each stretch from the latest cut-offs that saw it."""
    watched, away, start = np.minimum(today - cutoff, horizon), 1.0, 0
    for end in np.unique(watched[watched > 0]):
        if (waiting := (watched >= end) & (wait > start)).any():
            returned = wait[waiting] <= end
            away *= 1 - returned[latest(cutoff[waiting], returned)].mean()
        start = end
    return float(np.clip(1 - away, 1e-4, 1 - 1e-4))


def expected_rate(cutoff: np.ndarray, wait: np.ndarray, today: int, horizon: int) -> float:
    """A mean of the latest rate and that of a year ago, weighted by how close each came a horizon earlier."""

    def rate_on(day: int) -> float | None:
        returned = wait[cutoff == day] <= horizon
        return float(returned.mean()) if day + horizon <= today and returned.sum() >= FEWEST_RETURNS else None

    recent, seasonal, before = latest_rate(cutoff, wait, today, horizon), rate_on(today - YEAR), today - horizon
    if seasonal is None:
        return recent
    actual, seasonal_before = rate_on(before), rate_on(before - YEAR)
    if actual is None or seasonal_before is None:
        return (recent + seasonal) / 2
    errors = np.array([latest_rate(cutoff, wait, before, horizon), seasonal_before]) / actual - 1
    return min(float(np.average([recent, seasonal], weights=1 / (errors**2 + 0.1**2))), 1 - 1e-4)
