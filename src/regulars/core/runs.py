"""Runs of equal neighbours in arrays."""

import numpy as np


def run_starts(key: np.ndarray, *others: np.ndarray) -> np.ndarray:
    """True where a run of equal keys begins."""
    begins = np.ones(len(key), bool)
    np.not_equal(key[1:], key[:-1], out=begins[1:])
    for other in others:
        begins[1:] |= other[1:] != other[:-1]
    return begins
