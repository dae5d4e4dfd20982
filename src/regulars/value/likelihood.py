"""Maximum likelihood on weighted distinct rows."""

from collections.abc import Callable, Sequence

import numpy as np

from regulars.core.runs import run_starts
from regulars.stats.glm import updated_hessian

Likelihood = Callable[[np.ndarray], tuple[float, np.ndarray]]
"""From parameters to the total log-likelihood and its gradient."""

REACH = 10.0  # a parameter stays within e^10 of its start, since data without drop-out or variety has no finite optimum
FLAT = 1e-6  # the gradient, per customer, at which a search ends
ROUGH_ROWS = 300, 5_000  # the fewest and most for the first fit, which otherwise takes a tenth


def distinct(*columns: np.ndarray, weights: np.ndarray | None = None) -> list[np.ndarray]:
    """The distinct rows of some columns, followed by the total weight of each.

    Sorting on one blend of the columns brings equal rows together. A chance tie only leaves a row listed twice.
    """
    order = np.argsort(sum(column * np.pi**n for n, column in enumerate(columns)))
    ordered = [column[order] for column in columns]
    firsts = np.flatnonzero(run_starts(*ordered))
    totals = np.diff(firsts, append=len(order)) if weights is None else np.add.reduceat(weights[order], firsts)
    return [*(column[firsts].astype(float) for column in ordered), totals.astype(float)]


def maximise(
    make: Callable[..., Likelihood],
    rows: Sequence[np.ndarray],
    start: Sequence[float],
    penalty: float,
    least: Sequence[float] | None = None,
) -> np.ndarray:
    """The positive parameters that maximise `make(*rows)`, less `penalty` × Σ log²(parameter / start).

    The last of `rows` is the weights. Many rows are first fitted on a few of them, whose curvature then takes Newton's
    method to the answer in a handful of passes over them all.
    """
    from scipy.optimize import approx_fprime, minimize

    origin, cost = np.array(start, float), penalty / rows[-1].sum()
    lowest = np.log(np.maximum(np.array(least or 0) / origin, np.exp(-REACH)))

    def loss_of(part: Sequence[np.ndarray]) -> Likelihood:
        likelihood, weight = make(*part), part[-1].sum()

        def loss(logs: np.ndarray) -> tuple[float, np.ndarray]:
            value, gradient = likelihood(parameters := origin * np.exp(logs))
            return cost * logs @ logs - value / weight, 2 * cost * logs - gradient * parameters / weight

        return loss

    def search(loss: Likelihood, logs: np.ndarray) -> np.ndarray:
        options = {"ftol": 1e-12, "gtol": FLAT, "maxiter": 300}
        return minimize(loss, logs, jac=True, bounds=[(low, REACH) for low in lowest], options=options).x

    whole, logs = loss_of(rows), np.zeros(len(origin))
    if (stride := len(rows[0]) // np.clip(len(rows[0]) // 10, *ROUGH_ROWS)) > 3:
        rough = loss_of([column[::stride].copy() for column in rows])
        logs = search(rough, logs)
        curvature, (value, gradient) = approx_fprime(logs, lambda at: rough(at)[1], 1e-5), whole(logs)
        for _ in range(10):
            tried = np.clip(logs - np.linalg.lstsq(curvature, gradient)[0], lowest, REACH)
            if not (found := whole(tried))[0] < value:
                break
            if (better := updated_hessian(curvature, tried - logs, found[1] - gradient)) is not None:
                curvature = better
            logs, (value, gradient) = tried, found
            if np.abs(gradient).max() < FLAT:
                return origin * np.exp(logs)
    return origin * np.exp(search(whole, logs))
