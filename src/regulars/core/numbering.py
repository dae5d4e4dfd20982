"""Numbering hashes by their first appearance."""

import numpy as np


def number(hashes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Number 64-bit hashes in order of appearance. Returns each one's number, and where each first appears.

    A hash table in whole-array steps, kept for its speed (`benchmarks/libraries.py`): the first row claims each slot,
    and the few rows that lose theirs to another hash are matched by sorting.
    """
    rows, bits = np.arange(len(hashes), dtype=np.int32), min(len(hashes).bit_length() + 1, 23)
    slots, claims = (hashes >> np.uint64(64 - bits)).view(np.int64), np.empty(1 << bits, np.int32)
    claims[slots[::-1]] = rows[::-1]
    example = claims.take(slots)
    lost = np.flatnonzero(hashes.take(example) != hashes)
    _, earliest, among = np.unique(hashes[lost], return_index=True, return_inverse=True)
    example[lost] = lost[earliest][among]
    firsts = np.flatnonzero(example == rows)
    rows[firsts] = np.arange(len(firsts), dtype=np.int32)
    return rows.take(example), firsts
