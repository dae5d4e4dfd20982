"""Who gets which arm. It rests on a stable hash, so it is the same on every machine and in every row order."""

from collections.abc import Mapping

import numpy as np
import polars as pl

from regulars.core.errors import InputError
from regulars.engine import hash_text, mix, stable_hash


def assign(ids: pl.Series, shares: Mapping[str, float], test: str) -> pl.Series:
    """Each id's arm in the named test. An id keeps its arm while the name and the shares stay the same."""
    arms, edges = _edges(shares)
    return pl.Series("arm", arms).gather(np.searchsorted(edges, stable_hash(ids, test) / 2.0**64, side="right"))


def assign_one(person: str, shares: Mapping[str, float], test: str) -> str:
    """`assign` for one id."""
    arms, edges = _edges(shares)
    place = hash_text(person, test) / 2.0**64
    return arms[sum(edge <= place for edge in edges)]


def draw_holdout(keys: np.ndarray, count: int, campaign: str) -> np.ndarray:
    """Mark exactly `count` of these distinct 64-bit keys, independently of any other campaign's draw."""
    lots = mix(keys ^ np.uint64(hash_text(campaign, "holdout")))
    return lots <= np.partition(lots, count - 1)[count - 1] if count else np.zeros(len(keys), bool)


def _edges(shares: Mapping[str, float]) -> tuple[list[str], list[float]]:
    """The arms in name order, and the points of 0 to 1 at which each gives way to the next."""
    if not all(0 <= share < float("inf") for share in shares.values()) or not any(shares.values()):
        raise InputError(f"The arms' shares are {dict(shares)}. Give shares of 0 or more, with one above 0.")
    arms = sorted(arm for arm, share in shares.items() if share)
    total = sum(shares[arm] for arm in arms)
    return arms, [sum(shares[arm] for arm in arms[:end]) / total for end in range(1, len(arms))]
