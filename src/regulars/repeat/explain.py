"""Which behaviours go with coming back, overall and for each pair.

The model's log-odds are imitated by a sum of one straight line per feature. Each line must slope the way its feature
does alone, so that two near-copies cannot take opposite signs and every reason reads as one would expect.
"""

from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl
from scipy.special import logit

from regulars.core.record import Record
from regulars.repeat.feature_specs import Feature
from regulars.repeat.features import FeatureTable
from regulars.repeat.model import FEWEST, RepeatModel
from regulars.repeat.scope import OWN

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

    def reasons(self, model: RepeatModel, name: str, rows: FeatureTable, target: str) -> pl.DataFrame:
        """For each pair, what moves it furthest from the average pair, in words.

        So that the reasons differ, a family gives at most one about the customer and one about what was bought.
        """
        scaler, values, effect = model.scaler, rows.values, model.effect(rows, name)
        used, each = np.flatnonzero(self.weights * (name != "naive")), np.arange(len(rows))
        features, gaps = self.features[scaler.columns[used]], (scaler(values) - self.centre)[:, used]
        pushes = np.where(np.isnan(values[:, scaler.columns[used]]), 0, gaps * self.weights[used])
        group = "Equally recent buyers" if target == "shop" else f"{target.capitalize()}: earlier new buyers"
        named = [*features["label", "measure", "direction"].rows(), (f"{group} who came back", "", 1)]
        words = pl.Series([*_phrases(named), None], dtype=pl.String)
        themes = features.with_row_index().group_by("family", pl.col("entity").is_in(OWN), maintain_order=True)
        members = [np.array(theme) for theme in themes.agg("index")["index"]]
        sizes = np.zeros((len(members) + REASONS, len(values)))
        phrases = np.full(sizes.shape, len(words) - 1)
        for n, theme in enumerate(members):
            total = pushes[:, theme].sum(axis=1)
            chief = theme[np.argmax(pushes[:, theme] * np.sign(total)[:, None], axis=1)]
            sizes[n] = abs(total)
            phrases[n, total != 0] = (2 * chief + (gaps[each, chief] > 0))[total != 0]
        sizes[-1] = abs(effect)
        phrases[-1, effect != 0] = 2 * len(used) + (effect[effect != 0] > 0)
        ranks = np.argsort(-sizes, axis=0, kind="stable")
        return pl.DataFrame({f"reason_{n + 1}": words.gather(phrases[ranks[n], each]) for n in range(REASONS)})


def _phrases(features: Sequence[tuple[str, str, int]]) -> Iterator[str]:
    """For each feature, what to say when it is low and when it is high."""
    for label, measure, direction in features:
        for level, sign in zip(("no", "yes") if measure == "gender" else ("low", "high"), (-1, 1), strict=True):
            yield f"{label} ({level}, so {'more' if sign == direction else 'less'} likely)"


def dictionary(features: Sequence[Feature]) -> pl.DataFrame:
    """A row per feature: its name, words and place among the specs."""
    fields = ("name", "label", "description", "family", "entity", "window")
    return pl.DataFrame(
        [{field: getattr(each, field) for field in fields} | {"measure": each.measure.name} for each in features]
    )


def explain(
    model: RepeatModel, name: str, features: Sequence[Feature], rows: FeatureTable, returned: np.ndarray
) -> Explanation:
    """Explain one of the model's variants on rows whose outcome is known."""
    from scipy.optimize import nnls

    kept = np.arange(len(rows)) % (1 + len(rows) // MOST_ROWS) == 0
    rows, returned = rows.where(kept), returned[kept]
    x, odds = model.scaler(rows.values).astype(float), logit(model.predict(rows, name).clip(1e-9, 1 - 1e-9))
    odds -= model.effect(rows, name) * (name != "naive")  # it is a reason of its own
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
    if min(low.sum(), high.sum()) < FEWEST:
        return np.nan, np.nan
    return returned[low].mean(), returned[high].mean()
