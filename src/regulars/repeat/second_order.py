"""The same analysis for one shop, made quick enough for every build: will a first order get a second?"""

from dataclasses import dataclass

import numpy as np
import polars as pl

from regulars.core.days import day_of
from regulars.core.errors import UnsupportedError
from regulars.core.record import Record
from regulars.history import Orders, Shard
from regulars.repeat.actions import Actions, Log
from regulars.repeat.cohorts import ReturnCohorts, count_cohorts
from regulars.repeat.features import SharedTallies, describe, required_ids, tally_shared
from regulars.repeat.pairs import PairQuery
from regulars.repeat.scope import Scope, scope_of
from regulars.repeat.settings import RepeatSettings, default_horizon
from regulars.repeat.study import RepeatFit, RepeatTask, fit_repeat, nobody_new, training_queries

SAMPLE_CUSTOMERS, SAMPLE_LINES = 40_000, 1_200_000


class SecondOrder(Record):
    """What a build learns of first orders."""

    question: RepeatTask
    share: float
    """Of the customers, on whom it was learnt."""
    cohorts: ReturnCohorts
    fitted: RepeatFit | None = None
    average: float = 0
    """The mean chance among recent one-order customers, which parts the likely from the unlikely."""
    unscored: str = ""
    """Why nothing was fitted."""


@dataclass(frozen=True)
class SecondOrderScorer:
    """Gives `p_second_order` and `returner`, both null for anyone who is not a recent one-order customer."""

    result: SecondOrder
    scope: Scope
    snapshot: SharedTallies | None = None

    def __call__(self, shard: Shard, customers: pl.DataFrame) -> pl.DataFrame:
        since, fitted = day_of(self.scope.as_of - self.scope.recent), self.result.fitted
        recent = customers.select((pl.col("orders") == 1) & (pl.col("first_order") > since)).to_series().to_numpy()
        chances = np.full(len(customers), np.nan)
        if fitted and self.snapshot and recent.any():
            theirs = shard.where(pl.col("key").is_in(customers["key"].filter(recent).implode()))
            rows = describe(self.snapshot, PairQuery(self.scope.as_of), Actions(theirs, self.scope))
            at = np.searchsorted(customers["key"].to_numpy(), rows.table["key"].to_numpy())
            chances[at] = fitted.model.predict(rows, fitted.name).round(4)
        chance = pl.col("p_second_order")
        returner = pl.when(chance > self.result.average).then(pl.lit("likely"))
        table = pl.Series("p_second_order", chances).fill_nan(None).to_frame()
        return table.with_columns(returner=returner.when(chance.is_not_null()).then(pl.lit("unlikely")))


def fit_second_order(orders: Orders, settings: RepeatSettings) -> SecondOrderScorer:
    """Learn from a bounded sample of the customers. If no model can be fitted, the history is still described."""
    horizon = settings.horizon or default_horizon((orders.as_of - orders.first_day).days + 1)
    scope = scope_of(orders, "shop", settings.recent or horizon, horizon, one_order=True)
    share = orders.sample_share(SAMPLE_LINES, SAMPLE_CUSTOMERS)
    log = Log(orders, scope).sample(share)
    assert log.held
    cohorts = count_cohorts(orders.items["price"].to_numpy(), None, log.held)
    result = SecondOrder(question=RepeatTask.of(scope), share=share, cohorts=cohorts)
    try:
        queries, now = training_queries(scope), PairQuery(scope.as_of)
        counts, wanted = required_ids([*queries, now], log.held)
        if not counts[-1]:
            raise nobody_new(scope)
        # Customers outside the sample buy other products too.
        wanted[now.cutoff] = {entity: log.held.numbered(entity)[1] for entity in scope.shared}
        snapshots = tally_shared(log, wanted)
        fitted = fit_repeat(log, snapshots, queries, sum(counts[:-1]), "blend", quick=True)
    except UnsupportedError as reason:
        return SecondOrderScorer(result.model_copy(update={"unscored": str(reason)}), scope)
    average = fitted.model.predict(describe(snapshots[now.cutoff], now, log.held), fitted.name).mean()
    result = result.model_copy(update={"fitted": fitted, "average": float(average)})
    return SecondOrderScorer(result, scope, snapshots[now.cutoff])
