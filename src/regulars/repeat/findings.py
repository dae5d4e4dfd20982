"""What a build says of second orders, and `regulars repeat` of its pairs."""

from datetime import date

import polars as pl

from regulars.analysis import Figure, Findings
from regulars.core.record import Record
from regulars.stats.intervals import clearly_beats


class RepeatTask(Record):
    """What was asked, and of which days."""

    target: str
    recent: int
    horizon: int
    first_day: date
    as_of: date
    labelled: bool = False
    """Whether the labels were given, and so whatever they mean stands for the horizon."""
    listed: bool = False
    """Whether the pairs to score were given."""
    discounts: bool = True
    """Whether the orders state their discounts. If not, only prices below the usual one can be told."""


class RepeatBacktest(Record):
    """How the models did."""

    day: date | None
    """They were fitted as of this day and tested on its new buyers; if None, tested on a fifth of the customers."""
    pairs: int
    returned: int
    scores: pl.DataFrame
    """Per `model`: `auc` with its 95% interval, its `gain` over the naive rule with its `gain_error`, the mean
    `predicted` chance, and the `MEASURES` both as they are and with `_balanced` classes."""
    tenths: pl.DataFrame
    """Per `model` and `tenth` of its ranking: the `predicted` and `actual` shares who came back."""

    def of(self, model: str) -> dict[str, float]:
        """One model's scores."""
        return self.scores.row(by_predicate=pl.col("model") == model, named=True)

    def naive_wins(self, model: str) -> bool:
        """Whether the naive rule beat a model by more than chance would."""
        return clearly_beats(-self.of(model)["gain"], self.of(model)["gain_error"])


class RankingTest(RepeatBacktest):
    """The backtest as it bears on the model in use. Only that model's `tenths` are kept."""

    auc: Figure
    """Caveats: `overruled`, `like the naive rule`, `like a coin`."""
    rate: float
    """The share who returned."""


class RankingFindings(Record):
    """What the ranking of new buyers was learnt from, how good it is, and what it goes by."""

    name: str
    examples: int
    cutoffs: int
    features: int
    test: RankingTest | None
    signs: pl.DataFrame
    """The rows of `Explanation.features` with the largest shares whose direction the outcomes bear out."""


class Extremes(Record):
    """Of the groups with `fewest` buyers or more, the rows of `rate_intervals` that are surely best and worst."""

    groups: int
    fewest: int
    average: float
    lower: int
    """How many are clearly below the average."""
    different: int
    best: pl.DataFrame
    worst: pl.DataFrame


class ReturnFindings(Findings):
    """What became of past new buyers."""

    question: RepeatTask
    average: float
    """The share of them who returned."""
    waiting: pl.DataFrame
    """The `share` back by each `day`; empty if too few were watched."""
    products: Extremes | None
    promotions: pl.DataFrame
    """`rate_intervals` of the groups `discount` and `full price`, and `sale day` and `other day`."""


class SecondOrderFindings(ReturnFindings):
    """How soon first orders are followed, and who is likely to return."""

    returned: Figure | None
    """The share back within `days`, of whom half were back by `half_by`."""
    days: int
    half_by: int | None
    share: float
    """Of the customers, on whom it was learnt."""
    ranking: RankingFindings | None
    unscored: str
    """Why there is no ranking."""
    cut: float
    """The chance that parts the likely from the unlikely."""
    returners: pl.DataFrame
    """By `returner`: its `people` and their mean `chance`."""


class PairFindings(ReturnFindings):
    """Which pairs of a customer and a merchant, brand, category or the shop will be repeated, and why."""

    expected: Figure
    """How many will. Caveats: `unseen labelled`, `unseen scored`, `not new`, `leak`."""
    ranking: RankingFindings
    calibrated_to: float
    fidelity: float
    features: pl.DataFrame
    feature_groups: int
    by_family: pl.DataFrame
    by_entity: pl.DataFrame
    """Each `group` of features and its `share` of the explanation."""
    network_wins: int | None
    """Of the paper's four measures, those on which the network beat logistic regression."""
    targets: Extremes | None
    sale_days: pl.DataFrame
