"""The loops over people. `codes` has a row of bin numbers per column, and `starts` says where its bins begin."""

import numpy as np
from numba import njit

BLOCK = 4096
"""People taken at a time, so that their weights stay in the processor's cache."""


@njit(cache=True, nogil=True)
def add_up(codes: np.ndarray, starts: np.ndarray, values: np.ndarray, out: np.ndarray) -> None:
    """Add to each person the values of their bins."""
    for first in range(0, len(out), BLOCK):
        sums = out[first : first + BLOCK]
        for column in range(len(codes)):
            bins, table = codes[column, first : first + BLOCK], values[starts[column] :]
            for person in range(len(sums)):
                sums[person] += table[bins[person]]


@njit(cache=True, nogil=True)
def totals(codes: np.ndarray, starts: np.ndarray, weights: np.ndarray, out: np.ndarray) -> None:
    """Add each person's weight to their bins."""
    for first in range(0, len(weights), BLOCK):
        block = weights[first : first + BLOCK]
        for column in range(len(codes)):
            bins, table = codes[column, first : first + BLOCK], out[starts[column] :]
            for person in range(len(block)):
                table[bins[person]] += block[person]


@njit(cache=True, nogil=True)
def pair_totals(codes: np.ndarray, starts: np.ndarray, weights: np.ndarray, out: np.ndarray) -> None:
    """Add each person's weight to each pair of their bins, above the diagonal."""
    for column in range(len(codes)):
        for other in range(column + 1, len(codes)):
            rows, bins, table = codes[column], codes[other], out[starts[column] :, starts[other] :]
            for person in range(len(weights)):
                table[rows[person], bins[person]] += weights[person]


@njit(cache=True, nogil=True)
def leaf_totals(codes: np.ndarray, starts: np.ndarray, leaves: np.ndarray, pairs: np.ndarray, out: np.ndarray) -> None:
    """Add each person's two numbers to their bins, leaf by leaf."""
    for column in range(len(codes)):
        bins, table = codes[column], out[starts[column] :]
        for person in range(len(leaves)):
            table[bins[person], leaves[person], 0] += pairs[person, 0]
            table[bins[person], leaves[person], 1] += pairs[person, 1]


@njit(cache=True, nogil=True)
def descend(hessian: np.ndarray, slope: np.ndarray, penalty: np.ndarray, beta: np.ndarray, tolerance: float) -> None:
    """Coordinate descent on a quadratic with L1 penalties. `slope` is minus its gradient at `beta`; both move."""
    for _ in range(5000):
        largest = 0.0
        for term in range(len(beta)):
            curvature = hessian[term, term]
            if curvature <= 0:
                continue
            pull = slope[term] + curvature * beta[term]
            shrunk = max(abs(pull) - penalty[term], 0.0) / curvature
            step = (shrunk if pull > 0 else -shrunk) - beta[term]
            if step != 0:
                beta[term] += step
                for other in range(len(beta)):
                    slope[other] -= step * hessian[term, other]
                largest = max(largest, curvature * step * step)
        if largest < tolerance:
            return
