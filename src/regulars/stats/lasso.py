"""The inner loop of a lasso. It has a module of its own so that other fits do not wait for Numba."""

import numpy as np

from regulars.core.jit import kernel


@kernel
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
