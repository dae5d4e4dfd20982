"""The whole analysis: scan the log, describe past new buyers, backtest, fit and explain."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import get_args

import numpy as np
import polars as pl

from regulars.core.days import day_of
from regulars.core.errors import InputError, UnsupportedError
from regulars.core.progress import working
from regulars.core.record import Record
from regulars.repeat.actions import NEVER, Actions, Log
from regulars.repeat.backtest import run_backtest
from regulars.repeat.cohorts import ReturnCohorts, add_cohorts, count_cohorts
from regulars.repeat.explain import Explanation, explain
from regulars.repeat.feature_specs import features_of
from regulars.repeat.features import FeatureTable, RequiredIds, SharedTallies, describe, gather, required_ids, unite
from regulars.repeat.findings import RepeatBacktest, RepeatTask
from regulars.repeat.model import RepeatModel, fit_model
from regulars.repeat.pairs import PairQuery
from regulars.repeat.scope import Scope
from regulars.repeat.settings import ModelName, past_cutoffs

MOST_ROWS, MOST_QUICK_ROWS = 300_000, 30_000


class RepeatFit(Record):
    """A model, and the evidence for it."""

    model: RepeatModel
    name: str
    """The variant that scores."""
    overruled: bool
    """Whether that is the naive rule because it clearly won the backtest."""
    examples: int
    unseen: int
    """Of the examples, those labelled pairs that the log does not hold."""
    cutoffs: int
    backtest: RepeatBacktest | None
    """None where there were too few buyers to test on."""
    explanation: Explanation


def task_of(scope: Scope, **given: bool) -> RepeatTask:
    """The part of a scope that a reader needs."""
    first, last = day_of(scope.first_day), day_of(scope.as_of)
    given["discounts"] = "discount" in scope.has
    return RepeatTask(
        target=scope.target, recent=scope.recent, horizon=scope.horizon, first_day=first, as_of=last, **given
    )


class RepeatStudy(Record):
    """All that `regulars repeat` found, apart from the pairs themselves."""

    question: RepeatTask
    cohorts: ReturnCohorts
    fitted: RepeatFit
    pairs: int
    expected: float
    """The sum of the pairs' chances."""
    unseen: int
    """The pairs scored that the log does not hold."""
    older: int
    """The pairs scored that first bought before the recent period."""


@dataclass(frozen=True)
class LogScan:
    """The first pass over a log: its cohorts, how many pairs answer each query, and the tallies that those need."""

    cohorts: ReturnCohorts
    counts: list[int]
    wanted: RequiredIds


def training_queries(scope: Scope, labels: pl.DataFrame | None = None) -> list[PairQuery]:
    """The pairs to learn from: those labelled, or else those that were new at earlier cut-offs."""
    if labels is not None:
        return [PairQuery(scope.as_of, labels)]
    cutoffs = past_cutoffs(scope.first_day + scope.settling, scope.as_of, scope.recent, scope.horizon)
    return [PairQuery(day) for day in cutoffs]


def scan_log(log: Log, queries: Sequence[PairQuery], now: PairQuery, labels: pl.DataFrame | None = None) -> LogScan:
    """Make the first pass, for the `queries` to learn from and the pairs to score `now`, whose count comes last."""
    prices = log.orders.items["price"].to_numpy()
    shards = list(log.map(partial(_scan_shard, [*queries, now], prices, labels), "Finding new buyers"))
    counts = np.sum([shard.counts for shard in shards], axis=0).tolist()
    # `fit_repeat` samples the customers with the lowest keys, so later shards need nothing of earlier days.
    sampled = 1 + int(len(shards) * MOST_ROWS / max(sum(counts[:-1]), 1))
    wanted = [shard.wanted for shard in shards[:sampled]]
    wanted += [{now.cutoff: shard.wanted[now.cutoff]} for shard in shards[sampled:]]
    return LogScan(add_cohorts([shard.cohorts for shard in shards]), counts, unite(wanted))


def _scan_shard(
    queries: Sequence[PairQuery], prices: np.ndarray, labels: pl.DataFrame | None, actions: Actions
) -> LogScan:
    return LogScan(count_cohorts(prices, labels, actions), *required_ids(queries, actions))


def fit_repeat(
    log: Log,
    snapshots: dict[int, SharedTallies],
    queries: Sequence[PairQuery],
    count: int,
    name: str,
    *,
    quick: bool = False,
) -> RepeatFit:
    """Backtest, fit and explain on a bounded sample of the `count` pairs that answer the queries."""
    scope, share = log.scope, (MOST_QUICK_ROWS if quick else MOST_ROWS) / max(count, 1)
    rows, known_until = gather(log, snapshots, [replace(query, share=share) for query in queries]), scope.as_of
    unseen = len(rows) - int(rows.table["seen"].sum())
    if unseen and unseen == len(rows):
        customer, target = rows.table["customer", "target"].row(0)
        raise InputError(
            f"No pair of --labels, such as customer {customer!r} with {scope.target} {target!r}, is in the log. Check "
            "that both files spell their ids alike, and that --target is right.",
            setting="labels",
        )
    if "label" in rows.table:  # as if the horizon after the log had been watched
        rows = FeatureTable(rows.table.with_columns(wait=pl.when("label").then(1).otherwise(NEVER)), rows.values)
        known_until += scope.horizon
    with working("Backtesting"):
        tested = run_backtest(
            rows, scope, known_until, ["blend", "naive"] if quick else get_args(ModelName), quick=quick
        )
    overruled = bool(tested and name == "blend" and tested[0].naive_wins(name))
    name = "naive" if overruled else name
    with working("Fitting"):
        model = fit_model(rows, scope, known_until, [name], quick=quick)
        shown = rows.where(rows.table["cutoff"].to_numpy() <= known_until - scope.horizon)
        shown = tested[1] if tested and len(tested[1]) >= 2000 else shown
        explanation = explain(model, name, features_of(scope), shown, shown.table["wait"].to_numpy() <= scope.horizon)
    return RepeatFit(
        model=model,
        name=name,
        overruled=overruled,
        examples=len(rows),
        unseen=unseen,
        cutoffs=len(queries),
        backtest=tested[0] if tested else None,
        explanation=explanation,
    )


def score(fitted: RepeatFit, snapshot: SharedTallies, query: PairQuery, actions: Actions) -> pl.DataFrame:
    """A shard's pairs, with their chances and main reasons."""
    rows = describe(snapshot, query, actions)
    chances = pl.Series("p_repeat", fitted.model.predict(rows, fitted.name).round(6))
    first = pl.col("first_day").cast(pl.Date)
    table = rows.table.select("key", "customer", "target", chances, first_purchase=first, has_history="seen")
    return table.hstack(fitted.explanation.reasons(fitted.model, fitted.name, rows, actions.scope.target))


def nobody_new(scope: Scope) -> UnsupportedError:
    """The reason why there is no one to score."""
    where = "" if scope.target == "shop" else f" from a {scope.target}"
    once = " and has ordered only once" if scope.one_order else ""
    return UnsupportedError(
        f"Nobody first bought{where} in the {scope.recent:,} days to {day_of(scope.as_of)}{once}, so there is no one "
        "to score. Choose a longer recent period, or an earlier --as-of."
    )
