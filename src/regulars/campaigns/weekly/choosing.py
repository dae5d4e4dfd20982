"""From gains to each person's probability of each arm, and a draw from those within limits."""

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
STAKE = 0.05
"""The share of a week's expected profit that unproven discounts may give away on orders that would have come anyway."""
TICKETS = 10_000  # probabilities are whole numbers of these, so those that are stored are exact
BLOCK = 50_000
CHEAPEST = 1e-4  # the least price that is tried


class Draw(NamedTuple):
    """For each person."""

    arm: np.ndarray
    probability: np.ndarray
    best: np.ndarray
    """The arm with the highest gain, at the prices of spending and stakes."""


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
    baseline: np.ndarray,
) -> Draw:
    """An arm for everyone. Spending and stakes are priced just high enough that those not held out keep within limits.

    Args:
        allowed: People × arms. No message is always allowed.
        lot: Each person's random number, from 0 up to 1.
        costs: Of each arm, as is `novelty`.
        baseline: The profit expected of each person with no message.
    """
    floor = np.float32(CURIOSITY + NOVELTY * np.maximum(novelty - novelty[1:].min(), 0))
    charges = gains.stake, np.broadcast_to(costs, gains.mean.shape)
    limits = np.array([STAKE * baseline[~held_out].clip(0).sum(dtype=float), np.inf if budget is None else budget])

    def at(prices: np.ndarray, people: int = len(lot)) -> Draw:
        parts = []
        for b in (slice(start, min(start + BLOCK, people)) for start in range(0, max(people, 1), BLOCK)):
            price = np.float32(prices[0] * charges[0][b] + prices[1] * costs)
            parts.append(_draw(gains.mean[b] - price, gains.error[b], allowed[b], floor, lot[b]))
        return Draw(*map(np.concatenate, zip(*parts, strict=True)))

    def over(drawn: Draw) -> np.ndarray:
        sent, share = np.flatnonzero(~held_out[: len(drawn.arm)]), max(len(drawn.arm), 1) / max(len(lot), 1)
        return np.array([charge[sent, drawn.arm[sent]].sum(dtype=float) for charge in charges]) > limits * share + 1e-9

    def least(later: tuple[float, ...] = ()) -> np.ndarray:
        """The prices that just keep the limits, given the `later` ones. The first people are a fair sample."""
        if len(later) == len(limits):
            return np.array(later)

        def fits(prices: np.ndarray) -> bool:
            return not over(at(prices, min(len(lot), BLOCK)))[-1 - len(later)]

        if fits(prices := least((0, *later))):
            return prices
        low, high = CHEAPEST, 1e12
        for _ in range(20):
            middle = (low * high) ** 0.5
            low, high = (low, middle) if fits(least((middle, *later))) else (middle, high)
        return least((high, *later))

    prices, rise = least(), 0.002
    while (broken := over(drawn := at(prices))).any():
        prices, rise = np.maximum(prices, CHEAPEST * broken) * (1 + rise * broken), 2 * rise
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
