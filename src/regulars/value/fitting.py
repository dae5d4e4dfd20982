"""Maximum likelihood on weighted distinct rows."""

from collections.abc import Callable, Sequence

import numpy as np
import polars as pl

Likelihood = Callable[[np.ndarray], tuple[float, np.ndarray]]
"""From parameters to the total log-likelihood and its gradient."""

REACH = 10.0  # a parameter stays within e^10 of its start, since data without drop-out or variety has no finite optimum


def distinct(*columns: np.ndarray, weights: np.ndarray | None = None) -> list[np.ndarray]:
    """The distinct rows of some columns, sorted, followed by the total weight of each."""
    table = pl.DataFrame({str(n): column for n, column in enumerate(columns)})
    weight = pl.len() if weights is None else pl.col("weight").sum()
    rows = table if weights is None else table.with_columns(weight=pl.Series(weights))
    return [column.to_numpy() for column in rows.group_by(table.columns).agg(weight).sort(table.columns).cast(float)]


def maximise(
    likelihood: Likelihood, start: Sequence[float], weight: float, penalty: float, least: Sequence[float] | None = None
) -> np.ndarray:
    """The positive parameters that maximise the likelihood, less `penalty` × Σ log²(parameter / start)."""
    from scipy.optimize import minimize

    origin = np.array(start, float)

    def loss(logs: np.ndarray) -> tuple[float, np.ndarray]:
        parameters = origin * np.exp(logs)
        value, gradient = likelihood(parameters)
        return (penalty * logs @ logs - value) / weight, (2 * penalty * logs - gradient * parameters) / weight

    lowest = np.log(np.maximum(np.array(least or 0) / origin, np.exp(-REACH)))
    bounds = [(low, REACH) for low in lowest]
    options = {"ftol": 1e-12, "gtol": 1e-6, "maxiter": 300}
    return origin * np.exp(minimize(loss, np.zeros(len(origin)), jac=True, bounds=bounds, options=options).x)
