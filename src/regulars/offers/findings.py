"""What a build says of its offers."""

from datetime import date
from typing import Annotated

import polars as pl
from pydantic import Field

from regulars.analysis import Figure, Findings
from regulars.core.record import Record
from regulars.offers.neighbours import Evaluation
from regulars.offers.request import Situation
from regulars.stats.intervals import Estimate


class RankingMetrics(Record):
    """One model's metrics in one situation, with 95% intervals."""

    model: str
    hit_rate: Estimate
    """The share of queries in which an offer was bought."""
    ndcg: Estimate
    repeat_found: Estimate | None
    """Of the products bought that the customer had bought before, the share offered."""
    new_found: Estimate | None
    coverage: float
    """The share of the products sold that were offered to anyone."""


class SituationResult(Record):
    """Every model's metrics, with the blend's first, on the same number of cases."""

    situation: Situation
    cases: Annotated[int, Field(alias="questions")]
    repeat_share: float
    metrics: Annotated[list[RankingMetrics], Field(alias="grades")]
    winner: str | None
    """A model that clearly beat the blend."""


class OfferBacktest(Record):
    """The results of each situation that had enough buyers, and the days of the split."""

    offers: int
    """How many were shown for each query."""
    known_until: date
    tested_from: date
    situations: Annotated[list[SituationResult], Field(alias="rounds")]


class OfferEvaluation(Record):
    """How the models did, and what is bought together."""

    orders: int
    """How many were learnt from."""
    comparison: OfferBacktest | None
    neighbours: Evaluation | None
    together: pl.DataFrame

    @property
    def winners(self) -> dict[Situation, str]:
        """The situations in which another model clearly beat the blend."""
        results = self.comparison.situations if self.comparison else []
        return {one.situation: one.winner for one in results if one.winner}


class OfferFindings(Findings, OfferEvaluation):
    """The evaluation, with its headline: the first situation that could be tested."""

    sampled: bool
    """Whether the models were fitted on a sample of the customers."""
    best_seller: tuple[str, str]
    """The id and name of the product in the most orders."""
    default: str | None = None
    """The model that answers."""
    hit_rate: Figure | None = None
    """That model's. Caveat: `could be chance`, unless it clearly beats the best sellers'."""
    baseline: float | None = None
    """The best sellers' hit rate."""
