"""From described pairs to calibrated chances of coming back."""

from collections.abc import Sequence

import numpy as np
import polars as pl
from scipy.special import expit, logit

from regulars.core.errors import UnsupportedError
from regulars.core.record import Record
from regulars.repeat.feature_specs import features_of
from regulars.repeat.features import FeatureTable
from regulars.repeat.learners import LabelledRows, Learner, fit_logistic, fit_network, fit_trees
from regulars.repeat.level import expected_rate, latest
from regulars.repeat.scope import Scope
from regulars.repeat.settings import follow_up
from regulars.stats.glm import Dense, Glm, binomial
from regulars.stats.metrics import log_loss

FEWEST = 20
"""Of buyers who came back, and of buyers who did not, to learn from."""


class Scaler(Record):
    """Logs of the counts, the mean for what is missing, then the paper's min-max scaling. Constants drop out."""

    columns: np.ndarray
    units: np.ndarray
    low: np.ndarray
    mean: np.ndarray
    high: np.ndarray

    def __call__(self, values: np.ndarray) -> np.ndarray:
        x = _logged(values.take(self.columns, axis=1), self.units)
        np.copyto(x, self.mean, where=np.isnan(x))
        x -= self.low
        x /= self.high - self.low
        return np.clip(x, 0, 1, out=x)


def _logged(x: np.ndarray, units: np.ndarray) -> np.ndarray:
    for block in np.array_split(x, 1 + len(x) // 2000):
        np.copyto(block, np.copysign(np.log1p(abs(block) / units), block), where=~np.isnan(units))
    return x


def fit_scaler(values: np.ndarray, scope: Scope) -> Scaler:
    """Learn each feature's range."""
    units = np.array([feature.measure.unit for feature in features_of(scope)], np.float32)
    x = _logged(values.copy(), units)
    low, high, known = np.fmin.reduce(x), np.fmax.reduce(x), ~np.isnan(x)
    mean = (x.sum(axis=0, where=known, dtype=float) / np.maximum(known.sum(axis=0), 1)).astype(np.float32)
    kept = np.flatnonzero(high - low > 1e-5)
    if not len(kept):
        raise UnsupportedError("Every earlier new buyer looks the same. Export more columns or a longer history.")
    return Scaler(columns=kept, units=units[kept], low=low[kept], mean=mean[kept], high=high[kept])


class Variant(Record):
    """The weighted mean of some learners' log-odds, plus the effect of the pair's group, then calibrated."""

    members: dict[str, float]
    effects: dict[str, float] = {}
    slope: float = 1
    intercept: float = 0

    def odds(self, learnt: dict[str, np.ndarray], groups: pl.Series) -> np.ndarray:
        """The log-odds of each row, given each learner's."""
        total = np.zeros(len(groups))
        for name, weight in self.members.items():
            total += learnt[name] * weight / sum(self.members.values())
        return self.slope * total + self.effect(groups) + self.intercept

    def effect(self, groups: pl.Series) -> np.ndarray:
        """The part of each row's log-odds that comes from its group."""
        if not self.effects or groups.is_empty():
            return np.zeros(len(groups))
        return self.slope * groups.replace_strict(self.effects, default=0.0, return_dtype=pl.Float64).to_numpy()


class RepeatModel(Record):
    """Several named models that share their scaling and learners."""

    scaler: Scaler
    learners: dict[str, Learner]
    variants: dict[str, Variant]
    group: str
    """The naive rule goes by the pair's `target` or, in one shop, by the `week` since its first purchase."""
    rate: float
    """The share of new buyers who are expected to come back."""

    def predict(self, rows: FeatureTable, name: str) -> np.ndarray:
        """Each pair's chance of coming back within the horizon."""
        variant, x = self.variants[name], self.scaler(rows.values)
        learnt = {member: self.learners[member].odds(x) for member in variant.members}
        return expit(variant.odds(learnt, _groups(rows.table, self.group)))

    def effect(self, rows: FeatureTable, name: str) -> np.ndarray:
        """As `Variant.effect`."""
        return self.variants[name].effect(_groups(rows.table, self.group))


def _groups(table: pl.DataFrame, group: str) -> pl.Series:
    week = ((pl.col("cutoff") - pl.col("first_day")) // 7).cast(pl.String).fill_null("")
    return table.select(week if group == "week" else "target").to_series()


def fit_model(
    rows: FeatureTable, scope: Scope, known_until: int, names: Sequence[str], *, quick: bool = False
) -> RepeatModel:
    """Learn from what had happened by a day. A cut-off that was watched for only part of the horizon still teaches
    who comes back, since each cut-off's own level is set aside. A `quick` blend has no network and smaller trees.
    """
    usable = known_until - rows.table["cutoff"].to_numpy() >= follow_up(scope.horizon)
    rows = rows if usable.all() else rows.where(usable)
    cutoff, wait = rows.table["cutoff"].to_numpy(), rows.table["wait"].to_numpy()
    watched = np.minimum(known_until - cutoff, scope.horizon)
    y = wait <= watched
    _check_classes(y, watched == scope.horizon)
    scaler, (_, turn) = fit_scaler(rows.values, scope), np.unique(cutoff, return_inverse=True)
    level = logit((np.bincount(turn, y) + y.mean()) / (np.bincount(turn) + 1))[turn]
    everyone = LabelledRows(scaler(rows.values), y, level, cutoff)
    held = _held_back(rows.table["key"].to_numpy(), y)
    members = {name: _members(name, min(y.sum(), (~y).sum()), quick) for name in names}
    train, check = everyone.where(~held), everyone.where(held)
    learners = {name: _learn(name, train, check, quick) for name in sorted(set().union(*members.values()))}

    group = "week" if scope.target == "shop" else "target"
    learnt, groups = {name: each.odds(everyone.x) for name, each in learners.items()}, _groups(rows.table, group)
    rate, newest, variants = expected_rate(cutoff, wait, known_until, scope.horizon), latest(cutoff, y), {}
    for name in names:
        variant = Variant(members=members[name])
        # Labels say more of a target than its log does. Derived ones are already in its features.
        if name == "naive" or (name == "blend" and "label" in rows.table):
            odds = level + _centred(variant.odds(learnt, groups), turn)
            effects = _effects(groups, y, odds, held)
            variant = Variant(members=members[name], effects=effects)
        odds = variant.odds(learnt, groups)
        slope = _slope(_centred(odds, turn)[held], check)
        intercept = _intercept(slope * odds[newest], rate)
        variants[name] = variant.model_copy(update={"slope": slope, "intercept": intercept})
    return RepeatModel(scaler=scaler, learners=learners, variants=variants, group=group, rate=rate)


def _members(name: str, evidence: int, quick: bool) -> dict[str, float]:
    """A model's learners, with their weights. `logistic` and `network` are the paper's, on balanced rows.

    `linear` is the logistic regression on every row, which counts for more when the rarer class is small.
    """
    if name != "blend":
        return {} if name == "naive" else {name: 1}
    return {"linear": 1 + 1000 / evidence, "lightgbm": 2} | ({} if quick else {"network": 1})


def _check_classes(y: np.ndarray, complete: np.ndarray) -> None:
    back, gone = y.sum(), (~y).sum()
    if not complete.any():
        raise UnsupportedError(
            "No earlier new buyer has been watched for a whole horizon. Export more, or shorten the horizon."
        )
    if min(back, gone) < FEWEST:
        raise UnsupportedError(
            f"Of {len(y):,} examples of new buyers, {back:,} came back and {gone:,} did not. Learning takes at least "
            f"{FEWEST} of each. Export a longer history, or choose another horizon."
        )


def _held_back(keys: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Rows for early stopping and calibration: whole customers, unless one side would then lack a class."""
    share = 5 if len(y) < 40_000 else 10
    held = keys % np.uint64(share) == 0
    if min((side & label).sum() for side in (held, ~held) for label in (y, ~y)) >= 2:
        return held
    return np.where(y, np.cumsum(y), np.cumsum(~y)) % share == 0


def _learn(name: str, train: LabelledRows, check: LabelledRows, quick: bool) -> Learner:
    if name == "lightgbm":
        return fit_trees(train, check, quick=quick)
    if name == "linear":
        return fit_logistic(train, check)
    even, even_check = train.balanced(), check.balanced()
    if not len(even.y):
        raise UnsupportedError("No earlier day has both new buyers who came back and some who did not. Export more.")
    return (fit_logistic if name == "logistic" else fit_network)(even, even_check if len(even_check.y) else even)


def _centred(odds: np.ndarray, turn: np.ndarray) -> np.ndarray:
    return odds - (np.bincount(turn, odds) / np.bincount(turn))[turn]


def _effects(groups: pl.Series, y: np.ndarray, odds: np.ndarray, held: np.ndarray) -> dict[str, float]:
    """How much more often than `odds` each group came back: one Newton step of the ridge that suits the held rows."""
    names, codes = groups.unique().sort(), groups.rank("dense").to_numpy() - 1
    p = expit(odds := odds + _intercept(odds, y.mean()))
    surplus, evidence = np.bincount(codes, (y - p) * ~held), np.bincount(codes, p * (1 - p) * ~held)
    tried = (surplus / (evidence + penalty) for penalty in (3, 10, 30, 100))
    best = min(tried, key=lambda effects: log_loss(y[held], (odds + effects[codes])[held]))
    return dict(zip(names, best, strict=True))


def _slope(odds: np.ndarray, check: LabelledRows) -> float:
    """Platt's slope on rows that the learners did not fit, leaning toward 1 where those are few."""
    design = Dense(np.column_stack([odds, np.ones(len(odds))]))
    return max(0.05, 1 + Glm(design, check.y, binomial, np.zeros(2), check.level + odds).fit(np.array([2, 1e-3]))[0])


def _intercept(odds: np.ndarray, rate: float) -> float:
    """What makes the mean chance equal the rate."""
    ones, start = np.ones(len(odds)), np.array([logit(rate) - odds.mean()])
    return float(Glm(Dense(ones[:, None]), rate * ones, binomial, start, odds).fit(np.zeros(1), tolerance=1e-9)[0])
