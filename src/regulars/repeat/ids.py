"""Entities as 64-bit ids that are the same in every shard, and as small numbers within one."""

from collections.abc import Mapping

import numpy as np
import polars as pl

from regulars.core.numbering import number
from regulars.engine import stable_hash


def ids_of(names: pl.Series) -> np.ndarray:
    """An id for each name; 0 where there is none."""
    codes, firsts = number(names.hash().to_numpy())  # Polars' hash only tells the names apart
    once = names.gather(firsts)
    return (stable_hash(once) * once.is_not_null().to_numpy()).take(codes)


def joint(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """The id of two things together; 0 where either is missing."""
    both = left * np.uint64(0x9E3779B97F4A7C15)  # both are hashes already, so an odd factor is mixing enough
    both += right
    both[(left == 0) | (right == 0)] = 0
    return both


def entity_ids(entity: str, ids: Mapping[str, np.ndarray]) -> np.ndarray:
    """The ids of an entity such as `merchant_brand`, from those of its sides."""
    left, _, right = entity.partition("_")
    return joint(ids[left], ids[right]) if right else ids[left]


def first_together(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Where two ids first appear together."""
    firsts = number(both := joint(left, right))[1]
    return firsts[both[firsts] != 0]


def distinct(ids: np.ndarray) -> np.ndarray:
    """Each id once, in order of appearance."""
    return ids[number(ids)[1]]


def positions(ids: np.ndarray, among: np.ndarray) -> np.ndarray:
    """Where each id is among some distinct ids, or -1."""
    codes = number(np.concatenate([among, ids]))[0][len(among) :]
    return np.where(codes < len(among), codes, np.int32(-1))
