"""Each model beside the naive rule, on buyers that it did not learn from."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import date

import numpy as np
import polars as pl

from regulars.core.days import day_of
from regulars.core.errors import UnsupportedError
from regulars.core.record import Record
from regulars.history.split import split_at
from regulars.repeat.features import FeatureTable
from regulars.repeat.model import fit_model
from regulars.repeat.scope import Scope

FEWEST_TESTED = 10


class RepeatBacktest(Record):
    """How the models did."""

    day: date | None
    """They were fitted as of this day and tested on its new buyers; if None, tested on a fifth of the customers."""
    pairs: int
    returned: int
    scores: pl.DataFrame
    """Per `model`: `auc` with its 95% interval, its `gain` over the naive rule with its `gain_error`, the mean
    `predicted` chance, and `decisions` both as they are and with `_balanced` classes."""
    tenths: pl.DataFrame
    """Per `model` and `tenth` of its ranking: the `predicted` and `actual` shares who came back."""

    def of(self, model: str) -> dict[str, float]:
        """One model's scores."""
        return self.scores.row(by_predicate=pl.col("model") == model, named=True)

    def naive_wins(self, model: str) -> bool:
        """Whether the naive rule beat a model by more than chance would."""
        return self.of(model)["gain"] < -2 * self.of(model)["gain_error"]


def placements(y: np.ndarray, score: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each returner the share of the others that it outranks, and the converse. Either mean is the AUC."""

    def below(values: np.ndarray, others: np.ndarray) -> np.ndarray:
        others = np.sort(others)
        return (np.searchsorted(others, values) + np.searchsorted(others, values, "right")) / (2 * len(others))

    return below(score[y], score[~y]), 1 - below(score[~y], score[y])


def _error(sides: Sequence[np.ndarray]) -> float:
    """DeLong's standard error."""
    return float(np.sqrt(sum(side.var(ddof=1) / len(side) for side in sides)))


def decisions(y: np.ndarray, called: np.ndarray, *, balanced: bool = False) -> dict[str, float]:
    """The paper's four measures. If `balanced`, the two classes weigh the same, as in its sample."""
    weight = np.where(y, 1 / y.sum(), 1 / (~y).sum()) if balanced else np.ones(len(y))
    hits, calls, returners = (float(weight[rows].sum()) for rows in (y & called, called, y))
    return {
        "accuracy": float(np.average(y == called, weights=weight)),
        "precision": hits / calls if calls else 0.0,
        "recall": hits / returners,
        "f1": 2 * hits / (calls + returners),
    }


def run_backtest(
    rows: FeatureTable, scope: Scope, known_until: int, names: Sequence[str], *, quick: bool = False
) -> tuple[RepeatBacktest, FeatureTable] | None:
    """Go back a horizon if the history allows, or else set customers aside. Returns the tested rows too."""
    cutoffs, day = rows.table.select(time=pl.col("cutoff").cast(pl.Date)), known_until - scope.horizon
    earlier, watched = (split_at(cutoffs, day_of(end)).known for end in (day - 1, day))
    aside = (rows.table["key"].to_numpy() >> np.uint64(16)) % np.uint64(5) == 0
    for train, test, until in (earlier, watched & ~earlier, day), (~aside, aside & watched, known_until):
        tested = rows.where(test)
        y = tested.table["wait"].to_numpy() <= scope.horizon
        if min(y.sum(), (~y).sum()) >= FEWEST_TESTED:
            with suppress(UnsupportedError):
                model = fit_model(rows.where(train), scope, until, names, quick=quick)
                chances = {name: model.predict(tested, name) for name in names}
                return _scored(y, chances, day_of(day) if until == day else None), tested
    return None


def _scored(y: np.ndarray, chances: dict[str, np.ndarray], day: date | None) -> RepeatBacktest:
    naive, scores, tenths = placements(y, chances["naive"]), [], []
    for name, p in chances.items():
        sides = placements(y, p)
        gains = [ours - theirs for ours, theirs in zip(sides, naive, strict=True)]
        auc, margin, called = sides[0].mean(), 1.96 * _error(sides), p > p.mean()
        scores.append(
            {"model": name, "auc": auc, "auc_low": max(auc - margin, 0.0), "auc_high": min(auc + margin, 1.0)}
            | {"gain": gains[0].mean(), "gain_error": _error(gains), "predicted": p.mean()}
            | decisions(y, called)
            | {f"{measure}_balanced": value for measure, value in decisions(y, called, balanced=True).items()}
        )
        for tenth, part in enumerate(np.array_split(np.argsort(p, kind="stable"), 10), 1):
            tenths.append({"model": name, "tenth": tenth, "predicted": p[part].mean(), "actual": y[part].mean()})
    return RepeatBacktest(
        day=day, pairs=len(y), returned=y.sum(), scores=pl.DataFrame(scores), tenths=pl.DataFrame(tenths)
    )
