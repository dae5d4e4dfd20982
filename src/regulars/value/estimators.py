"""BG/NBD, Pareto/NBD and Gamma-Gamma as scikit-learn estimators.

`X` is a table with the columns that `summarise` makes, or an array of the columns that each estimator names.
"""

from types import ModuleType
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from regulars.core.errors import InputError
from regulars.value import bgnbd, gammagamma, pareto


class _Estimator(BaseEstimator):
    """After `fit`, `params_` holds the parameters by name and `log_likelihood_` their total log-likelihood."""

    _maths: ModuleType
    _columns: ClassVar[tuple[str, ...]]
    penalty: float

    def _read(self, X: Any) -> list[np.ndarray]:
        if hasattr(X, "columns"):
            names = ["T" if name == "age" and "T" in X.columns else name for name in self._columns]  # the papers' name
            if missing := [name for name in names if name not in X.columns]:
                raise InputError(f"The table has no column {missing[0]!r}. Make it with regulars.value.summarise.")
            columns = [np.asarray(X[name], float) for name in names]
        elif np.ndim(X) == 2 and np.shape(X)[1] == len(self._columns):
            columns = list(np.array(np.transpose(X), float, order="C"))
        else:
            raise InputError(f"Got an array of shape {np.shape(X)}. Give a column each for {', '.join(self._columns)}.")
        for name, column in zip(self._columns, columns, strict=True):
            _require(np.isfinite(column) & (column >= 0), f"{name} must be a number of 0 or more")
        return columns

    def _rows(self, X: Any, sample_weight: Any) -> list[np.ndarray]:
        """The columns and weights of the rows that the likelihood covers."""
        columns = self._read(X)
        weights = np.ones(len(columns[0])) if sample_weight is None else np.asarray(sample_weight, float)
        if weights.shape != columns[0].shape:
            raise InputError(f"Got {weights.size} weights for {len(columns[0])} rows. Give one for each.")
        _require(np.isfinite(weights) & (weights >= 0), "sample_weight must be a number of 0 or more")
        usable = (weights > 0) & self._usable(columns)
        if not (columns[0][usable] > 0).any():
            raise InputError("No customer has a repeat order, so there is nothing to fit. Use a longer history.")
        return [column[usable] for column in (*columns, weights)]

    def _usable(self, columns: list[np.ndarray]) -> np.ndarray | bool:
        return True

    @property
    def _parameters(self) -> np.ndarray:
        check_is_fitted(self, "params_")
        return np.array(list(self.params_.values()))

    def fit(self, X: Any, y: None = None, sample_weight: Any = None) -> Self:
        """Find the likeliest parameters. `y` is ignored."""
        rows = self._rows(X, sample_weight)
        found = self._maths.fit(*rows, penalty=self.penalty)
        self.params_: dict[str, float] = dict(zip(self._maths.NAMES, found.tolist(), strict=True))
        self.log_likelihood_ = float(self._maths.likelihood(*rows)(found)[0])
        return self

    def score(self, X: Any, y: None = None, sample_weight: Any = None) -> float:
        """The mean log-likelihood of these customers."""
        rows = self._rows(X, sample_weight)
        return float(self._maths.likelihood(*rows)(self._parameters)[0] / rows[-1].sum())


def _require(holds: np.ndarray, rule: str) -> None:
    if not holds.all():
        raise InputError(f"{rule}, but in row {np.argmin(holds)} it is not. Correct or remove such rows.")


class _Timing(_Estimator):
    _columns = ("frequency", "recency", "age")

    def __init__(self, horizon: float = 365, penalty: float = 0) -> None:
        self.horizon, self.penalty = horizon, penalty

    def _read(self, X: Any) -> list[np.ndarray]:
        x, tx, age = super()._read(X)
        _require(tx <= age, "recency, the time from first order to last, must be at most age")
        _require((x > 0) | (tx == 0), "recency must be 0 where frequency, the number of repeat orders, is 0")
        return [x, tx, age]

    def _within(self, formula: Any, X: Any, horizon: float | None) -> np.ndarray:
        x, tx, age = self._read(X)
        if not 0 <= (horizon := self.horizon if horizon is None else horizon) < np.inf:
            raise InputError(f"The horizon is {horizon}. Give a time of 0 or more, in the same unit as age.")
        return self._maths.alive(self._parameters, x, tx, age) * formula(self._parameters, x, age, horizon)

    def predict(self, X: Any, horizon: float | None = None) -> np.ndarray:
        """Each customer's expected orders within the horizon."""
        return self._within(self._maths.orders, X, horizon)

    def p_order(self, X: Any, horizon: float | None = None) -> np.ndarray:
        """Each customer's chance of any order within the horizon."""
        return self._within(self._maths.chance, X, horizon)

    def p_alive(self, X: Any) -> np.ndarray:
        """The model's chance that each customer has not left. To rank who will come back, use `p_order`."""
        return self._maths.alive(self._parameters, *self._read(X))


class BGNBD(_Timing):
    """Orders from `frequency`, `recency` and `age`, where a customer may leave after any repeat order.

    Args:
        horizon: How far `predict` and `p_order` look ahead by default, in the unit of `age`.
        penalty: How strongly the parameters' logarithms are drawn toward plausible values.
    """

    _maths = bgnbd


class ParetoNBD(_Timing):
    """Orders from `frequency`, `recency` and `age`, where a customer may leave at any moment.

    Args:
        horizon: How far `predict` and `p_order` look ahead by default, in the unit of `age`.
        penalty: How strongly the parameters' logarithms are drawn toward plausible values.
    """

    _maths = pareto


class GammaGamma(_Estimator):
    """The value of an order, from `frequency` and `monetary_value`. Fitting skips rows where either is 0.

    Args:
        penalty: How strongly the parameters' logarithms are drawn toward plausible values.
    """

    _maths = gammagamma
    _columns = ("frequency", "monetary_value")

    def __init__(self, penalty: float = 0) -> None:
        self.penalty = penalty

    def _usable(self, columns: list[np.ndarray]) -> np.ndarray:
        return (columns[0] > 0) & (columns[1] > 0)

    def predict(self, X: Any) -> np.ndarray:
        """The expected value of each customer's orders. Without a repeat order it is the shop's average."""
        x, mean = self._read(X)
        return gammagamma.order_value(self._parameters, x, mean)
