"""From a campaign's table to a model and a verdict."""

import math
from dataclasses import replace
from typing import get_args

import numpy as np
import polars as pl

from regulars.core.errors import InputError, UnsupportedError
from regulars.core.settings import flag_of
from regulars.history.margin import full_price, profit_at
from regulars.stats.intervals import Estimate, clearly_beats
from regulars.uplift.checks import check_balance, check_leaks
from regulars.uplift.evidence import Evidence
from regulars.uplift.model import UpliftModel
from regulars.uplift.responders import find_responders
from regulars.uplift.result import NAIVE, ArmResult, Choice, Uplift, Verdict
from regulars.uplift.settings import UpliftSettings
from regulars.uplift.stack import ForwardValidation, Stack
from regulars.uplift.thesis import Lo, fit_lo, study
from regulars.uplift.trial import Trial

LEVEL = 0.05
"""How often "target" may be said when no one responds more than anyone else. Several arms share it."""
DESCRIBED = 200_000
"""The people whose scores describe who responds."""


def fit(table: pl.DataFrame, settings: UpliftSettings) -> Uplift:
    """Check the experiment, then fit and judge each arm against the control. `table` has a row per person."""
    from regulars.uplift.preparing import as_headed, prepare  # loads SciPy, which scoring does without

    settings = as_headed(settings, table)
    trial, names, left_out = prepare(table, settings)
    _check_terms(settings, trial.binary)
    check_leaks(trial, settings.outcome, settings.keep)
    if settings.discount:
        trial = _in_profit(trial, settings)
    if settings.model != "stack" and not trial.binary:
        raise UnsupportedError(
            f"Model {settings.model} needs an outcome of 0 and 1, and {settings.outcome!r} holds other numbers. "
            "Use the default model, or a column that says who bought."
        )
    balance = check_balance(trial)
    models, arms = {}, []
    for number, name in enumerate(names[1:], 1):
        pair = trial.take((trial.arm == 0) | (trial.arm == number))
        models[name], arm = _fit_arm(name, pair, settings, len(names) - 1)
        arms.append(arm if balance.randomised else arm.model_copy(update={"verdict": "not randomised"}))
    return Uplift(
        settings=settings,
        binary=trial.binary,
        control=names[0],
        control_people=int((~trial.mailed).sum()),
        control_mean=trial.outcome[~trial.mailed].mean(),
        left_out=left_out,
        balance=balance,
        arms=arms,
        verdict=min((arm.verdict for arm in arms), key=get_args(Verdict).index),
        model=UpliftModel(columns=trial.columns, arms=models),
        choice=_choice(trial, names, arms) if len(arms) > 1 and balance.randomised else None,
    )


def _check_terms(settings: UpliftSettings, binary: bool) -> None:
    margin, share = settings.margin, "the share of the full price that is profit, such as 0.4"
    for name in ("cost", "discount", "order_value"):
        if getattr(settings, name) and (margin is None or (margin > 1 and name != "cost")):
            raise InputError(f"{flag_of(name)} needs --margin: {share}.", setting="margin")
    if binary and margin is not None and margin < 1 and settings.order_value is None:
        raise InputError(
            f"--margin is {share}, and {settings.outcome!r} only says who bought. Add --order-value with what a "
            "purchase comes to, or give an --outcome in money.",
            setting="order_value",
        )
    if settings.discount and settings.model != "stack":
        raise InputError("--discount makes profit the outcome, which only the default model takes.", setting="model")


def _in_profit(trial: Trial, settings: UpliftSettings) -> Trial:
    """Everyone mailed who bought is taken to have used the discount, those who would have bought anyway included."""
    off = trial.mailed * (settings.discount or 0)
    full = trial.outcome * settings.order_value if settings.order_value else full_price(trial.outcome, off)
    return replace(trial, outcome=profit_at(full * (1 - off), full, settings.margin or 1), binary=False)


def _choice(trial: Trial, names: list[str], arms: list[ArmResult]) -> Choice:
    """The best arm on average against the next, with an interval that allows for its having been picked."""
    best, second = (arm.name for arm in sorted(arms, key=lambda arm: -arm.effect.value)[:2])
    ahead, behind = (trial.outcome[trial.arm == names.index(name)] for name in (best, second))
    return Choice(arm=best, runner_up=second, lead=_gap(ahead, behind, LEVEL / math.comb(len(arms), 2)))


def _fit_arm(name: str, trial: Trial, settings: UpliftSettings, arms: int) -> tuple[Stack | Lo, ArmResult]:
    backtest, level = ForwardValidation(trial), LEVEL / arms
    scores = {"stack": backtest.stack_scores(), NAIVE: backtest.naive_scores()}
    if settings.model != "stack":
        scores[settings.model] = [
            fit_lo(trial.take(backtest.folds < fold), settings.model).model.predict(unseen.fold.features())
            for fold, unseen in enumerate(backtest.unseen, 1)
        ]
    rankings = {model: backtest.ranking(folds) for model, folds in scores.items()}
    naive = rankings[NAIVE]
    naive_wins = clearly_beats(*naive.lead_over(rankings[settings.model]), arms) and naive.p_value() < level / 10

    model: Stack | Lo
    described = trial.take(np.arange(len(trial)) < DESCRIBED)
    if settings.model == "stack":
        model, tables, ranked_by = backtest.final_stack(naive=naive_wins), None, NAIVE if naive_wins else "stack"
        uplift = model.predict(described.people)
    else:
        (model, tables), ranked_by = study(trial, settings.model), settings.model
        uplift = model.predict(described.features())

    evidence = {model: ranking.evidence() for model, ranking in rankings.items()}
    ranks = evidence[ranked_by].p < level
    effect, depth = _average_effect(trial, LEVEL), _depth(uplift, evidence[ranked_by], settings.break_even)
    corrected = effect if level == LEVEL else _average_effect(trial, level)
    return model, ArmResult(
        name=name,
        people=int(trial.mailed.sum()),
        mean=trial.outcome[trial.mailed].mean(),
        effect=effect,
        verdict=decide(ranks, depth, corrected, settings.break_even),
        ranked_by=ranked_by,
        rankings=evidence,
        ranks=ranks,
        naive_wins=naive_wins,
        depth=depth,
        responders=find_responders(trial.columns, described.people, uplift) if ranks else [],
        study=tables,
    )


def _average_effect(trial: Trial, level: float) -> Estimate:
    return _gap(trial.outcome[trial.mailed], trial.outcome[~trial.mailed], level)


def _gap(arm: np.ndarray, other: np.ndarray, level: float) -> Estimate:
    from regulars.experiments.difference import difference

    found = difference(arm, other, confidence=1 - level)
    if found.difference is None or found.low is None or found.high is None:
        raise UnsupportedError(f"An arm cannot be compared with the control. {found.note}")
    return Estimate(found.difference, found.low, found.high)


def _depth(uplift: np.ndarray, evidence: Evidence, break_even: float) -> float:
    """The share predicted to be worth mailing; or none, if mailing that share of unseen people did not pay."""
    depth = float((uplift > break_even).mean())
    return depth if np.interp(depth, evidence.curve["depth"], evidence.curve["gain"]) > depth * break_even else 0.0


def decide(ranks: bool, depth: float, effect: Estimate, break_even: float) -> Verdict:
    """The verdict, given whether the ranking passed its test and the share of people who seem worth mailing.

    A sound ranking is of no use if nobody on it is worth mailing, or if everybody is shown to cover a stated cost.
    """
    pays = effect.low > break_even
    if ranks and depth > 0 and not (break_even and depth == 1 and pays):
        return "target"
    if pays:
        return "everyone"
    return "no one" if effect.high < break_even else "no evidence"
