"""The loops over people. `codes` has a row of bin numbers per column, and `starts` says where its bins begin."""

import numpy as np

from regulars.core.jit import kernel

BLOCK = 4096
"""People taken at a time, so that their weights stay in the processor's cache."""


@kernel
def add_up(codes: np.ndarray, starts: np.ndarray, values: np.ndarray, out: np.ndarray) -> None:
    """Add to each person the values of their bins."""
    for first in range(0, len(out), BLOCK):
        sums = out[first : first + BLOCK]
        for column in range(len(codes)):
            bins, table = codes[column, first : first + BLOCK], values[starts[column] :]
            for person in range(len(sums)):
                sums[person] += table[bins[person]]


@kernel
def totals(codes: np.ndarray, starts: np.ndarray, weights: np.ndarray, out: np.ndarray) -> None:
    """Add each person's weight to their bins."""
    for person in range(len(weights)):
        weight = weights[person]
        for column in range(len(codes)):
            out[np.uint32(starts[column] + codes[column, person])] += weight


@kernel
def pair_totals(codes: np.ndarray, starts: np.ndarray, skip: np.ndarray, weights: np.ndarray, out: np.ndarray) -> None:
    """Add each person's weight to each pair of their bins, above the diagonal, but for one bin to skip a column."""
    bins = np.empty(len(codes), np.uint32)
    for person in range(len(weights)):
        count, weight = 0, weights[person]
        for column in range(len(codes)):
            found = starts[column] + codes[column, person]
            bins[count] = found
            count += found != skip[column]
        for first in range(count):
            row = out[bins[first]]
            for second in range(first + 1, count):
                row[bins[np.uint32(second)]] += weight
