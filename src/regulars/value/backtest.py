"""The forecast as it would have been made one horizon ago, against what followed and beside naive rules."""

from typing import NamedTuple

import numpy as np
import polars as pl

from regulars.stats.intervals import clearly_beats
from regulars.stats.metrics import auc, gini
from regulars.value.baselines import LastPeriod
from regulars.value.btyd import BtydModel
from regulars.value.classes import CLASSES, cuts, grade, named
from regulars.value.findings import Accuracy, ValueBacktest
from regulars.value.forecaster import Forecaster
from regulars.value.interpurchase import STAGES, days_by_average_gap
from regulars.value.predictor import FEWEST_DAYS, Prediction, Predictor
from regulars.value.settings import Method
from regulars.value.snapshots import FEWEST_CUSTOMERS, ratio
from regulars.value.transactions import PurchaseStats, Transactions


class Outcome(NamedTuple):
    """What each customer then did."""

    spend: np.ndarray
    ordered: np.ndarray
    wait: np.ndarray


def accuracy(spend: np.ndarray, chance: np.ndarray, outcome: Outcome) -> Accuracy:
    """Measure forecasts of spend and of any order."""
    error = spend - outcome.spend
    return Accuracy(
        total=spend.sum(),
        mae=np.abs(error).mean(),
        rmse=np.sqrt(np.mean(error**2)),
        gini=gini(spend, outcome.spend),
        auc=auc(outcome.ordered, chance)[0] if 0 < outcome.ordered.mean() < 1 else None,
        brier=np.mean((chance - outcome.ordered) ** 2),
    )


def _clearly_less(losses: np.ndarray, others: np.ndarray, comparisons: int) -> bool:
    """Whether paired losses are lower beyond chance, and by at least 2%."""
    if len(gain := others - losses) < 20 or gain.mean() <= 0.02 * others.mean():
        return False
    return clearly_beats(gain.mean(), gain.std() / np.sqrt(len(gain)), comparisons)


def _misses_given_total(forecast: np.ndarray, actual: np.ndarray) -> float:
    """The squared error that is left once the forecast is scaled to the actual total."""
    return float(np.square(forecast * ratio(actual, forecast) - actual).sum())


def backtest(history: Transactions, method: Method, days: int, classes: int, *, choose: bool) -> ValueBacktest | None:
    """None if the history is too short. With `choose`, a naive rule that clearly wins is marked for use."""
    day = history.today - days
    past, known = history.until(day)
    if history.span < FEWEST_DAYS or past.customers < FEWEST_CUSTOMERS:
        return None
    outcome = _outcome(history, day, known)
    predictor = Predictor.fit(past, method, days, days, frozenset())
    ours = predictor.predict(past)
    stats = ours.forecast.btyd.stats
    rule = LastPeriod.fit(past, days).predict(stats, days)
    plain = BtydModel.fit(past, "bg-nbd").forecast(past, days)
    model, last_period = accuracy(ours.spend, ours.chance, outcome), accuracy(rule.spend, rule.chance, outcome)

    by_gap = days_by_average_gap(stats, predictor.rhythm.gap, days)
    capped = PurchaseStats(history, predictor.model.base.giant).lately(days)[known]
    ordinary = outcome.spend < capped + 0.005  # one giant order must not pick the method
    losses = {
        "spend": [np.abs(spend - outcome.spend)[ordinary] for spend in (ours.spend, rule.spend)],
        "chance": [(chance - outcome.ordered) ** 2 for chance in (ours.chance, rule.chance)],
        "day": [np.abs(wait - np.minimum(outcome.wait, days))[ours.chance >= 0.5] for wait in (ours.wait, by_gap)],
    }
    if ours.margin is not None and predictor.margin_rate is not None:
        margin = history.lately(days, "margin")[known]
        losses["margin"] = [np.abs(forecast - margin) for forecast in (ours.margin, ours.spend * predictor.margin_rate)]
    naive = {name for name, (mine, simple) in losses.items() if choose and _clearly_less(simple, mine, len(losses))}
    mine, simple = (misses @ misses for misses in losses["spend"])
    if simple >= mine:  # guessing low wins on absolute error alone, and is no forecast of a mean
        naive -= {"spend"}
    mine, simple = (_misses_given_total(spend[ordinary], outcome.spend[ordinary]) for spend in (ours.spend, rule.spend))
    if simple >= mine:  # nearing one period's total is luck, and the rule would go on to repeat that period's rush
        naive -= {"spend"}
    if naive:
        stand_in = Forecaster.fit(past, "last-period", days, days) if naive & {"spend", "chance"} else None
        ours = predictor.model_copy(update={"naive": frozenset(naive), "last_period": stand_in}).predict(past)

    def errors(name: str) -> tuple[float, float] | None:
        return (losses[name][0].mean(), losses[name][1].mean()) if name in losses and len(losses[name][0]) else None

    return ValueBacktest(
        day=day,
        days=days,
        method=predictor.model.method,
        customers=past.customers,
        spend=outcome.spend.sum(),
        model=model,
        last_period=last_period,
        bg_nbd=accuracy(plain.spend, plain.chance, outcome),
        day_errors=errors("day"),
        by_the_day=float(np.mean((outcome.wait <= ours.wait)[dated])) if (dated := ours.chance >= 0.5).any() else None,
        margin_errors=errors("margin"),
        naive=frozenset(naive),
        below=np.mean(np.maximum(outcome.spend, 0) < ours.low - 0.005),
        above=np.mean(outcome.spend > ours.high + 0.005),
        **_groups(ours, outcome, classes),
    )


def _outcome(history: Transactions, day: int, known: np.ndarray) -> Outcome:
    later, wait = history.ordered & (history.day > day), np.full(history.customers, np.inf)
    np.minimum.at(wait, history.who[later], history.day[later] - day)
    return Outcome(history.lately(history.today - day)[known], np.isfinite(wait[known]), wait[known])


def _groups(ours: Prediction, outcome: Outcome, classes: int) -> dict[str, pl.DataFrame]:
    """Mean `forecast`, `chance`, `spend` and `ordered` of the customers in each `group`, four ways."""
    table = pl.DataFrame(
        {"forecast": ours.spend, "chance": ours.chance, "spend": outcome.spend, "ordered": outcome.ordered}
    )
    bands = int(np.clip(len(table) // 20, 2, 10))
    ways: dict[str, np.ndarray | pl.Series] = {
        "by_spend": grade(ours.spend, cuts(ours.spend, bands)),
        "by_chance": grade(ours.chance, cuts(ours.chance, bands)),
        "by_class": named("group", grade(ours.spend, cuts(ours.spend, classes)), CLASSES[classes]),
        "by_stage": named("group", ours.stage, STAGES),
    }
    return {
        name: table.group_by(group=pl.Series(groups)).agg(pl.all().mean(), customers=pl.len()).sort("group")
        for name, groups in ways.items()
    }
