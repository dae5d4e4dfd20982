"""What a build says of its forecasts. Where the orders have no money, orders are counted in its place."""

from datetime import date

import polars as pl

from regulars.analysis import Figure, Findings
from regulars.core.record import Record
from regulars.value.paper import PaperResult
from regulars.value.settings import Method


class Accuracy(Record):
    """One method's errors."""

    total: float
    mae: float
    rmse: float
    gini: float | None
    """How well it ranks by spend: 1 is perfect, 0 is chance."""
    auc: float | None
    brier: float


class ValueBacktest(Record):
    """Totals are of the customers in the history given, which is a sample in a large shop."""

    day: int
    days: int
    method: Method
    customers: int
    spend: float
    model: Accuracy
    last_period: Accuracy
    bg_nbd: Accuracy
    day_errors: tuple[float, float] | None
    """Among those given a day: the mean days by which the model, and the average-gap rule, missed."""
    by_the_day: float | None = None
    """The share of them who had ordered by it."""
    margin_errors: tuple[float, float] | None
    """The mean error in margin with each customer's own rate, and with the shop's."""
    naive: frozenset[str]
    """Where a naive rule is to be used. What follows describes the predictions with that done."""
    below: float
    above: float
    """The shares of customers whose spend fell outside their range."""
    by_spend: pl.DataFrame
    by_chance: pl.DataFrame
    by_class: pl.DataFrame
    by_stage: pl.DataFrame


class PastForecast(ValueBacktest):
    """The backtest, with its totals scaled to the whole shop."""

    actual: Figure
    """What the customers of that day went on to spend. Caveats: `no season`, `sampled`, `simple rule`."""
    methods: pl.DataFrame
    """Ours first: each `method`, its `total` and `total_error`, and its `mae`, `rmse`, `gini` and `auc`.
    Those two are left out if few ordered."""

    @property
    def inside(self) -> float:
        """The share of customers whose spend fell inside their range."""
        return 1 - self.below - self.above


class ValueFindings(Findings):
    """What customers will spend in `horizon` days, and who is slipping away."""

    as_of: date
    horizon: int
    money: bool
    expected: Figure
    """Caveats, which every figure from the forecast shares: `simple rule`, `extrapolated`, `naive`."""
    at_risk: Figure | None
    """Of the slipping customers, if there are any."""
    buyers: float
    margin: float | None
    lifetime: float | None
    years: float | None
    top_tenth: float | None
    concentration: pl.DataFrame
    """For each `share` of the customers, best first, their share of the spend `ahead` and `so_far`."""
    classes: pl.DataFrame
    """By `value_class`: its `customers`, their mean `p_order`, their spend `each` and its `share` of the total."""
    stages: pl.DataFrame
    """By `stage`: `customers`, how many ordered `once`, mean `p_order`, `predicted_spend` and `value_at_risk`."""
    most_at_risk: pl.DataFrame
    """The first slipping customers by `rank`, with their `days_away`, mean `gap` and scores, and no ids."""
    period: str
    cohorts: pl.DataFrame
    """The rows of `RetentionCohorts.table` with enough customers."""
    backtest: PastForecast | None
    paper: PaperResult | None
    method: str
    corrected: bool
    share: float
    """Of the customers, on whom it was fitted."""
    levels: pl.DataFrame | None
    """Each `view` of the shop's total, its `change` against the base model, and its `weight`."""
    stage_days: dict[str, float]
    """The shop's usual `gap`, and the limits for `new`, `slipping` and `lapsed`."""
