"""From gains to each person's probability of each arm, and a draw from those within a budget."""

from typing import Any, NamedTuple

import numpy as np

from regulars.campaigns.weekly.learner import Gains
from regulars.engine.hashing import hash_text, mix

BOLDNESS = 12
"""The log odds against an arm for each standard error by which it trails the best. Thompson sampling has about 1.7."""
CURIOSITY, NOVELTY = 0.01, 0.3
"""The odds of an arm that trails by z standard errors are at least the first over 1 + z², so that bad luck buries
none. The second is added for a new message among ones that are well known."""
RESTING = 0.01
"""The least chance of no message."""
TICKETS = 10_000  # probabilities are whole numbers of these, so those that are stored are exact
BLOCK = 100_000


class Draw(NamedTuple):
    """For each person."""

    arm: np.ndarray
    probability: np.ndarray
    best: np.ndarray
    """The arm with the highest gain, at the budget's price of spending."""


def lots(keys: np.ndarray, purpose: str) -> np.ndarray:
    """A fixed number from 0 up to 1 for each key. Those for different purposes are independent."""
    return (mix(keys ^ np.uint64(hash_text(purpose))) >> np.uint64(11)) / 2.0**53


def holdout_lots(keys: np.ndarray) -> np.ndarray:
    """Those whose lot is under the holdout's share are in it, every week."""
    return lots(keys, "the standing holdout")


def draw(
    gains: Gains,
    allowed: np.ndarray,
    lot: np.ndarray,
    held_out: np.ndarray,
    costs: np.ndarray,
    novelty: np.ndarray,
    budget: float | None,
) -> Draw:
    """An arm for everyone, with spending priced just high enough that those not held out cost at most the budget.

    Args:
        allowed: People × arms. No message is always allowed.
        lot: Each person's random number, from 0 up to 1.
        costs: Of each arm, as is `novelty`.
    """
    floor = np.float32(CURIOSITY + NOVELTY * np.maximum(novelty - novelty[1:].min(), 0))

    def at(price: float, people: int = len(lot)) -> Draw:
        blocks = [slice(start, min(start + BLOCK, people)) for start in range(0, max(people, 1), BLOCK)]
        parts = [
            _draw(gains.mean[b] - np.float32(price * costs), gains.error[b], allowed[b], floor, lot[b]) for b in blocks
        ]
        return Draw(*map(np.concatenate, zip(*parts, strict=True)))

    def fits(drawn: Draw) -> bool:
        share = len(drawn.arm) / max(len(lot), 1)
        return budget is None or costs[drawn.arm[~held_out[: len(drawn.arm)]]].sum() <= budget * share + 1e-9

    if fits(drawn := at(0)):
        return drawn
    low, high = 1e-4, 1e12
    for _ in range(20):  # on the first people, who are in hash order and so a fair sample
        middle = (low * high) ** 0.5
        low, high = (low, middle) if fits(at(middle, min(len(lot), BLOCK))) else (middle, high)
    rise = 0.01
    while not fits(drawn := at(high)):
        high, rise = high * (1 + rise), 2 * rise
    return drawn


def _draw(mean: np.ndarray, error: np.ndarray, allowed: np.ndarray, floor: Any, lot: np.ndarray) -> Draw:
    mean, everyone = np.where(allowed, mean, -np.inf), np.arange(len(lot))
    best = mean.argmax(1)
    z = (mean[everyone, best, None] - mean) / (np.hypot(error, error[everyone, best, None]) + 1e-6)
    odds = np.exp(-BOLDNESS * z) + floor / (1 + np.minimum(z, 1e6) ** 2)
    tickets = (odds * ((1 - RESTING) * TICKETS / odds.sum(1, keepdims=True))).astype(np.int32)
    tickets[:, 0] += TICKETS - tickets.sum(1)
    arm = (tickets.cumsum(1) <= (lot * TICKETS)[:, None]).sum(1)
    return Draw(arm.astype(np.int8), tickets[everyone, arm] / TICKETS, best.astype(np.int8))
