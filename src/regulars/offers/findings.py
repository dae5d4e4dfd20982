"""What a build says of its offers."""

import polars as pl

from regulars.analysis import Figure, Findings
from regulars.core.record import Record
from regulars.offers.backtest import OfferBacktest
from regulars.offers.holdout import Situation
from regulars.offers.neighbours import Evaluation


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
        rounds = self.comparison.rounds if self.comparison else []
        return {one.situation: one.winner for one in rounds if one.winner}


class OfferFindings(Findings, OfferEvaluation):
    """The evaluation, with its headline: the first situation that could be tested."""

    sampled: bool
    """Whether the models were fitted on a sample of the customers."""
    best_seller: tuple[str, str]
    """The id and name of the product in the most orders."""
    default: str | None = None
    """The model that answers."""
    hit_rate: Figure | None = None
    """That model's. Caveat: `could be chance`, if the best sellers' is within its interval."""
    baseline: float | None = None
    """The best sellers' hit rate."""
