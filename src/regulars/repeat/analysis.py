"""The same analysis for one shop, made quick enough for every build: will a first order get a second?"""

from dataclasses import dataclass
from datetime import timedelta
from typing import Self

import numpy as np
import polars as pl

from regulars.analysis import Action, Analysis, Figure, Job
from regulars.core.audience import Audience
from regulars.core.errors import UnsupportedError
from regulars.core.record import Record
from regulars.history import Shard
from regulars.repeat.actions import Actions, Log
from regulars.repeat.cohorts import ReturnCohorts, count_cohorts
from regulars.repeat.features import SharedTallies, describe, required_ids, tally_shared
from regulars.repeat.findings import RepeatTask, SecondOrderFindings
from regulars.repeat.pairs import PairQuery
from regulars.repeat.scope import Scope, scope_of
from regulars.repeat.settings import RepeatSettings, default_horizon
from regulars.repeat.study import RepeatFit, fit_repeat, nobody_new, task_of, training_queries
from regulars.repeat.summaries import summarise_ranking, summarise_returns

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
class SecondOrderAnalysis(Analysis[RepeatSettings, SecondOrderFindings]):
    """Adds `p_second_order` and `returner`, both null for anyone who is not a recent one-order customer."""

    settings = RepeatSettings

    result: SecondOrder
    names: pl.Series
    """The products'."""
    scope: Scope | None = None
    snapshot: SharedTallies | None = None

    @classmethod
    def fit(cls, job: Job[RepeatSettings]) -> Self:
        """Learn from a bounded sample of the customers. If no model can be fitted, the history is still described."""
        orders, settings = job.orders, job.settings
        horizon = settings.horizon or default_horizon((orders.as_of - orders.first_day).days + 1)
        scope = scope_of(orders, "shop", settings.recent or horizon, horizon, one_order=True)
        share = orders.sample_share(SAMPLE_LINES, SAMPLE_CUSTOMERS)
        names = orders.items["name"]
        log = Log(orders, scope).sample(share)
        assert log.held
        cohorts = count_cohorts(orders.items["price"].to_numpy(), None, log.held)
        result = SecondOrder(question=task_of(scope), share=share, cohorts=cohorts)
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
            return cls(result.model_copy(update={"unscored": str(reason)}), names)
        average = fitted.model.predict(describe(snapshots[now.cutoff], now, log.held), fitted.name).mean()
        result = result.model_copy(update={"fitted": fitted, "average": float(average)})
        return cls(result, names, scope, snapshots[now.cutoff])

    def score(self, shard: Shard, customers: pl.DataFrame) -> pl.DataFrame:
        since, fitted = self.result.question.as_of - timedelta(self.result.question.recent), self.result.fitted
        recent = customers.select((pl.col("orders") == 1) & (pl.col("first_order") > since)).to_series().to_numpy()
        chances = np.full(len(customers), np.nan)
        if fitted and self.scope and self.snapshot and recent.any():
            theirs = shard.where(pl.col("key").is_in(customers["key"].filter(recent).implode()))
            rows = describe(self.snapshot, PairQuery(self.scope.as_of), Actions(theirs, self.scope))
            at = np.searchsorted(customers["key"].to_numpy(), rows.table["key"].to_numpy())
            chances[at] = fitted.model.predict(rows, fitted.name).round(4)
        chance = pl.col("p_second_order")
        returner = pl.when(chance > self.result.average).then(pl.lit("likely"))
        table = pl.Series("p_second_order", chances).fill_nan(None).to_frame()
        return table.with_columns(returner=returner.when(chance.is_not_null()).then(pl.lit("unlikely")))

    def findings(self, customers: pl.LazyFrame) -> SecondOrderFindings:
        result, cohorts, curve = self.result, self.result.cohorts, self.result.cohorts.came_back()
        days = min(result.question.horizon, curve["day"][-1]) if len(curve) else 0
        (back,) = cohorts.back_by([days])
        sums = {"people": pl.len(), "chance": pl.mean("p_second_order")}
        return SecondOrderFindings(
            **summarise_returns(cohorts, result.question, self.names),
            returned=Figure(value=back, people=int(cohorts.waits["buyers"].sum())) if days else None,
            days=days,
            half_by=curve.filter(pl.col("share") >= back / 2)["day"][0] if back else None,
            share=result.share,
            ranking=summarise_ranking(result.fitted) if result.fitted else None,
            unscored=result.unscored,
            cut=result.average,
            returners=customers.drop_nulls("returner").group_by("returner").agg(**sums).sort("returner").collect(),
        )

    def audiences(self, findings: SecondOrderFindings, customers: pl.LazyFrame) -> list[Action]:
        """Everyone who recently ordered once. A ranking says who will return, and not whom a message moves."""
        name, audience = f"second-order-{findings.question.as_of}", Audience(returner=["likely", "unlikely"])
        return [Action(name=name, audience=audience)] if len(findings.returners) else []
