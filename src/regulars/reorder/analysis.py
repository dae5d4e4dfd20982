"""Reorders in a build. It fits the model and sums up a sample; pairs are scored only when they are asked for."""

from dataclasses import dataclass
from typing import Any, Self

import polars as pl

from regulars.analysis import Action, Analysis, Job, Members
from regulars.core.audience import Audience
from regulars.core.days import day_of
from regulars.history import Shard
from regulars.reorder.findings import ReorderFindings
from regulars.reorder.model import ReorderModel, training_sample, training_share
from regulars.reorder.settings import ReorderSettings

MOST_PRODUCTS = 15


@dataclass(frozen=True)
class ReorderAnalysis(Analysis[ReorderSettings, ReorderFindings]):
    """Adds no columns."""

    settings = ReorderSettings

    model: ReorderModel
    found: ReorderFindings
    due: Members

    @classmethod
    def fit(cls, job: Job[ReorderSettings]) -> Self:
        """Fit and backtest on a sample of the customers."""
        orders, settings, sample = job.orders, job.settings, training_sample(job.orders)
        model, share = ReorderModel.fit(orders, settings.within, sample), len(sample.customers) / orders.n_customers
        due = model.pairs(sample).filter(pl.col("chance") >= settings.least_chance)
        products = due.group_by("item").agg(customers=(pl.len() / share).round(), expected=pl.sum("chance") / share)
        products = products.sort("customers", "item", descending=[True, False]).head(MOST_PRODUCTS)
        found = ReorderFindings(
            **dict(settings),
            share=share,
            customers=round(due["key"].n_unique() / share),
            pairs=round(len(due) / share),
            expected=float(due["chance"].sum()) / share,
            products=orders.items["item", "name"][products["item"]].hstack(products.drop("item")),
            backtest=model.backtest,
        )
        return cls(model, found, Members(due["key"].unique(), training_share(orders)))

    def score(self, shard: Shard, customers: pl.DataFrame) -> pl.DataFrame:
        return pl.DataFrame()

    def records(self) -> dict[str, Any]:
        return {"model": self.model}

    def findings(self, customers: pl.LazyFrame) -> ReorderFindings:
        return self.found

    def audiences(self, findings: ReorderFindings, customers: pl.LazyFrame) -> list[Action]:
        """Those with something due."""
        return [Action(name=name, audience=Audience(due=findings.within)) for name in self.members()]

    def members(self) -> dict[str, Members]:
        return {f"due-{day_of(self.model.today)}": self.due} if len(self.due.keys) else {}
