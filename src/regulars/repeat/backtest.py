"""Each model beside the naive rule, on buyers that it did not learn from."""

from collections.abc import Sequence
from datetime import date

import numpy as np
import polars as pl

from regulars.core.days import day_of
from regulars.core.errors import UnsupportedError
from regulars.core.progress import log
from regulars.history.split import split_at
from regulars.repeat.features import FeatureTable
from regulars.repeat.findings import RepeatBacktest
from regulars.repeat.model import fit_model
from regulars.repeat.scope import Scope
from regulars.stats.glm import ConvergenceError
from regulars.stats.intervals import Estimate
from regulars.stats.metrics import BinaryConfusion, auc

FEWEST_TESTED = 10
MEASURES = ("accuracy", "precision", "recall", "f1")  # the paper's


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
            try:
                model = fit_model(rows.where(train), scope, until, names, quick=quick)
                chances = {name: model.predict(tested, name) for name in names}
                return _scored(y, chances, day_of(day) if until == day else None), tested
            except ConvergenceError as error:
                log.warning("A backtest was given up. %s", error)
            except UnsupportedError:
                continue  # too little to learn from on that side of the split
    return None


def _scored(y: np.ndarray, chances: dict[str, np.ndarray], day: date | None) -> RepeatBacktest:
    scores, tenths = [], []
    for name, p in chances.items():
        area, (gain, error) = Estimate.around(*auc(y, p)), auc(y, p, less=chances["naive"])
        counts = BinaryConfusion.of(y, p > p.mean())
        scores.append(
            {"model": name, "auc": area.value, "auc_low": max(area.low, 0.0), "auc_high": min(area.high, 1.0)}
            | {"gain": gain, "gain_error": error, "predicted": p.mean()}
            | {measure: getattr(counts, measure) or 0.0 for measure in MEASURES}
            | {f"{measure}_balanced": getattr(counts.balanced(), measure) or 0.0 for measure in MEASURES}
        )
        for tenth, part in enumerate(np.array_split(np.argsort(p, kind="stable"), 10), 1):
            tenths.append({"model": name, "tenth": tenth, "predicted": p[part].mean(), "actual": y[part].mean()})
    return RepeatBacktest(
        day=day, pairs=len(y), returned=y.sum(), scores=pl.DataFrame(scores), tenths=pl.DataFrame(tenths)
    )
