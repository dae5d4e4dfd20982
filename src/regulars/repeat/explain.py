"""Which behaviours go with coming back, overall and for each pair.

The model's log-odds are imitated by a sum of one straight line per feature. Each line must slope the way its feature
does alone, so that two near-copies cannot take opposite signs and every reason reads as one would expect.
"""

from collections.abc import Sequence

import numpy as np
import polars as pl
from scipy.special import logit

from regulars.core.record import Record
from regulars.repeat.catalogue import Feature
from regulars.repeat.features import Rows
from regulars.repeat.model import Model, Scaler

MOST_ROWS = 20_000
REASONS = 3


class Explanation(Record):
    """The imitation, over the scaler's columns."""

    weights: np.ndarray
    centre: np.ndarray
    fidelity: float
    """The share of the variance of the model's log-odds that it reproduces."""
    features: pl.DataFrame
    """As in `dictionary`, with each feature's `share` of the explanation, its `direction` (1, 0 or -1), and the share
    who came back where it was in its lowest and highest fifth, `when_low` and `when_high`."""

    def reasons(self, scaler: Scaler, values: np.ndarray) -> pl.DataFrame:
        """For each pair, the features that move it furthest from the average pair, in words."""
        used = np.flatnonzero(self.weights)
        columns, gaps = scaler.columns[used], (scaler(values) - self.centre)[:, used]
        pushes = np.where(np.isnan(values[:, columns]), 0, gaps * self.weights[used])
        words = pl.Series(
            [
                f"{label} ({_LEVELS[name.endswith('__gender')][high]}, so {('less', 'more')[high == rises]} likely)"
                for (name, label), rises in zip(
                    self.features[columns, ["name", "label"]].iter_rows(),
                    (self.weights[used] > 0).tolist(),
                    strict=True,
                )
                for high in (False, True)
            ]
            + [None],
            dtype=pl.String,
        )
        chosen = np.full((len(values), REASONS), len(words) - 1)
        rows, top = np.arange(len(values))[:, None], np.argsort(-abs(pushes), axis=1, kind="stable")[:, :REASONS]
        chosen[:, : top.shape[1]] = np.where(pushes[rows, top] != 0, 2 * top + (gaps[rows, top] > 0), len(words) - 1)
        return pl.DataFrame({f"reason_{n + 1}": words.gather(chosen[:, n]) for n in range(REASONS)})


_LEVELS = (("low", "high"), ("no", "yes"))


def dictionary(features: Sequence[Feature]) -> pl.DataFrame:
    """A row per feature: its name, words and place in the catalogue."""
    fields = ("name", "label", "description", "family", "entity", "window")
    return pl.DataFrame(
        [{field: getattr(each, field) for field in fields} | {"measure": each.measure.name} for each in features]
    )


def explain(model: Model, name: str, features: Sequence[Feature], rows: Rows, returned: np.ndarray) -> Explanation:
    """Explain one of the model's variants on rows whose outcome is known."""
    from scipy.optimize import nnls

    kept = np.arange(len(rows)) % (1 + len(rows) // MOST_ROWS) == 0
    rows, returned = rows.where(kept), returned[kept]
    x, odds = model.scaler(rows.values).astype(float), logit(model.predict(rows, name).clip(1e-9, 1 - 1e-9))
    centre, spread = x.mean(axis=0), x.std(axis=0) + 1e-6
    x, odds = (x - centre) / spread, odds - odds.mean()
    alone = odds @ x / len(x)
    x *= np.sign(alone)
    root = np.linalg.cholesky(x.T @ x / len(x) + 0.01 * np.eye(len(alone)))
    weights = nnls(root.T, np.linalg.solve(root, abs(alone)), maxiter=50 * len(alone))[0]
    shares, directions = np.zeros((2, len(features)))
    shares[model.scaler.columns] = weights * abs(alone) / max(weights @ abs(alone), 1e-12)
    directions[model.scaler.columns] = np.sign(alone)
    ends = np.array([_ends(column, returned) for column in rows.values.T])
    table = dictionary(features).with_columns(
        share=shares,
        direction=directions.astype(np.int8),
        when_low=pl.Series(ends[:, 0]).fill_nan(None),
        when_high=pl.Series(ends[:, 1]).fill_nan(None),
    )
    fidelity = 1 - np.var(odds - x @ weights) / max(odds.var(), 1e-12)
    return Explanation(weights=weights * np.sign(alone) / spread, centre=centre, fidelity=fidelity, features=table)


def _ends(values: np.ndarray, returned: np.ndarray) -> tuple[float, float]:
    """The share who came back in a feature's lowest and highest fifth; where most values tie, on each side of them."""
    ordered = np.sort(values[~np.isnan(values)])
    if not len(ordered) or ordered[0] == ordered[-1]:
        return np.nan, np.nan
    bottom, top = ordered[len(ordered) // 5], ordered[-1 - len(ordered) // 5]
    low, high = values <= bottom, values >= top
    if bottom == top:
        low, high = (low, values > top) if top < ordered[-1] else (values < top, high)
    return returned[low].mean(), returned[high].mean()
