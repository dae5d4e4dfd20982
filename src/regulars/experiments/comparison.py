"""Every metric in every arm against the control, corrected for how many comparisons that makes."""

from collections.abc import Collection, Mapping
from dataclasses import asdict
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from scipy import special

from regulars.core.errors import InputError
from regulars.core.text import find_column, listed, matching
from regulars.core.threads import own_threads, side_by_side
from regulars.experiments.adjustment import Values
from regulars.experiments.arms import (
    earlier_facts,
    find_control,
    is_rate,
    named_as_earlier,
    numbers,
    refuse_repeats,
    split_rows,
)
from regulars.experiments.difference import difference
from regulars.experiments.results import Comparison, CovariateBalance, Effect
from regulars.experiments.settings import CompareSettings
from regulars.experiments.weighting import Weighting

MOST_ARMS = 50
MOST_GROUPS = 200
MOST_THREADS = 4  # each holds a metric's working arrays
BROKEN = 0.001  # a p-value below which the arms were not dealt as claimed


class Metric(NamedTuple):
    """A column, or the top and bottom of a ratio."""

    name: str
    columns: list[str]
    may_be_rate: bool = True


@own_threads()
def compare_arms(table: pl.DataFrame, settings: CompareSettings, *, rates: bool = True) -> Comparison:
    """Compare the arms of a table with a row per person assigned, buyers or not.

    Without `rates`, the metrics are counts or amounts even while they hold only 0 and 1.
    """
    if table.is_empty():
        raise InputError("The table has no rows. Give a row for each person in the test.")
    if unknown := set(settings.lower_is_better) - set(settings.metrics):
        raise InputError(
            f"--lower-is-better names {listed(sorted(unknown))}. Give it as a --metric too.", setting="lower_is_better"
        )
    metrics = [_metric(table.columns, name)._replace(may_be_rate=rates) for name in dict.fromkeys(settings.metrics)]
    used = [*(column for metric in metrics for column in metric.columns), *filter(None, (settings.arm, settings.by))]
    used = [column for name in used for column in matching(table.columns, name)]
    known = earlier_facts(table, settings.adjust or named_as_earlier(table, used), categories=settings.not_randomised)
    if settings.not_randomised and not known:
        message = "--not-randomised needs what was known of people before, as in `--adjust spend_before`."
        raise InputError(message, setting="adjust")
    table = _prepared(table, settings, metrics, list(known.values()))
    facts = [f"before {n}" for n in range(len(known))]

    arms = split_rows(_per_person(table, ["arm"]).drop("group", strict=False), "arm", "arm", MOST_ARMS)
    if "" in arms:
        raise InputError(f"{len(arms['']):,} rows have a blank {settings.arm!r}. Give each its arm, or remove them.")
    control = find_control(arms, settings.control)
    if len(arms) < 2:
        raise InputError(f"Every row is in the arm {control!r}, so the other arm is empty. Add its rows.")
    sizes = {name: len(rows) for name, rows in arms.items()}
    split_p = _split_p(sizes, settings.split) if settings.split else None
    warnings = [] if settings.not_randomised else _imbalances(arms, control, dict(zip(known, facts, strict=True)))
    if warnings:
        settings = settings.model_copy(update={"not_randomised": True})
    facts = facts if settings.adjust or settings.not_randomised else []
    balance, effective = (
        _balance(arms, control, dict(zip(known, facts, strict=True))) if settings.not_randomised else ([], {})
    )
    if broken := split_p is not None and split_p < BROKEN:
        warnings.append(
            f"The arms' sizes do not fit the planned split (p < {BROKEN}), so people were lost or added "
            "unevenly and no verdict is given. Find out how before using these figures."
        )

    breakdown = []
    if settings.by is not None:
        for group, rows in split_rows(_per_person(table, ["arm", "group"]), "group", "by", MOST_GROUPS).items():
            present = split_rows(rows, "arm", "arm", MOST_ARMS)
            parts = {name: present.get(name, rows.clear()) for name in arms}
            breakdown += [
                row | {"group": group or "(blank)"} for row in _rows(parts, control, metrics, facts, settings)
            ]
    return Comparison(
        control=control,
        people=sizes,
        results=_effects(_rows(arms, control, metrics, facts, settings), settings, broken),
        breakdown=_effects(breakdown, settings, broken),
        by=settings.by,
        split_p=split_p,
        confidence=settings.confidence,
        always_valid=settings.always_valid and not settings.not_randomised,
        randomised=not settings.not_randomised,
        balance=balance,
        effective_people=effective,
        warnings=warnings,
    )


def holm(ps: list[float | None]) -> list[float | None]:
    """Holm's adjusted p-values: the chance of any false finding among them stays within the level."""
    known = sorted((p, n) for n, p in enumerate(ps) if p is not None)
    adjusted: list[float | None] = [None] * len(ps)
    highest = 0.0
    for rank, (p, n) in enumerate(known):
        adjusted[n] = highest = max(highest, min(1.0, p * (len(known) - rank)))
    return adjusted


def _metric(columns: Collection[str], name: str) -> Metric:
    whole = "/" not in name or any("/" in column for column in matching(columns, name))
    return Metric(name, [find_column(columns, part, "--metric") for part in ([name] if whole else name.split("/", 1))])


def _prepared(
    table: pl.DataFrame, settings: CompareSettings, metrics: list[Metric], facts: list[pl.Series]
) -> pl.DataFrame:
    """The columns in use, checked, under names that cannot clash."""
    labels = {"arm": settings.arm, "group": settings.by, "person": settings.person}
    flags = {"arm": "--arm", "group": "--by", "person": "--person"}
    columns = {
        new: table[find_column(table.columns, old, flags[new])] for new, old in labels.items() if old is not None
    }
    measured = dict.fromkeys(column for metric in metrics for column in metric.columns)
    if settings.person is None:
        used = {*measured, *(values.name for values in columns.values())}
        refuse_repeats(table, columns["arm"].name, [name for name in table.columns if name not in used])
    for name in measured:
        values = numbers(table[name])
        if values.has_nulls() and settings.blanks is None:
            raise InputError(
                f"Column {name!r} has {values.null_count():,} blanks, the first in row "
                f"{values.is_null().arg_true()[0] + 1:,} of the data. Add `--blanks zero` if they mean nothing was "
                "bought, or `--blanks drop` if they are unknown.",
                setting="blanks",
            )
        columns[f"value {name}"] = values.fill_null(strategy="zero") if settings.blanks == "zero" else values
    return pl.DataFrame(columns | {f"before {n}": fact for n, fact in enumerate(facts)})


def _per_person(table: pl.DataFrame, within: list[str]) -> pl.DataFrame:
    if "person" not in table:
        return table
    if blank := table["person"].null_count():
        raise InputError(
            f"{blank:,} rows are blank in the --person column. Give each an id, or remove them.", setting="person"
        )
    values = pl.col("^value .*$")
    total = pl.when(values.count() > 0).then(values.sum()).name.keep()
    people = table.group_by("person", *within).agg(total, pl.col("^before .*$").mean())
    if within == ["arm"] and (twice := len(people) - people["person"].n_unique()):
        raise InputError(f"{twice:,} people are in more than one arm. Keep each in the arm they were first given.")
    return people.drop("person")


def _floats(rows: pl.DataFrame, name: str) -> np.ndarray:
    return rows[name].cast(pl.Float64).to_numpy()


def _measured(rows: pl.DataFrame, name: str) -> np.ndarray:
    """Whole numbers stay as they are, since a copy as floats takes as long as an unadjusted comparison."""
    return rows[name].to_numpy() if rows[name].dtype == pl.Int64 else _floats(rows, name)


def _rows(
    arms: Mapping[str, pl.DataFrame], control: str, metrics: list[Metric], facts: list[str], settings: CompareSettings
) -> list[dict[str, Any]]:
    """The fields of an `Effect` for each metric and arm, short of the verdict."""
    tasks = [partial(_metric_rows, arms, control, facts, settings, metric) for metric in metrics]
    return [row for rows in side_by_side(tasks, MOST_THREADS) for row in rows]


def _metric_rows(
    arms: Mapping[str, pl.DataFrame], control: str, facts: list[str], settings: CompareSettings, metric: Metric
) -> list[dict[str, Any]]:
    names = [f"value {column}" for column in metric.columns]
    known = {arm: rows.drop_nulls(names) if settings.blanks == "drop" else rows for arm, rows in arms.items()}
    read = _floats if settings.not_randomised else _measured
    top = {arm: read(rows, names[0]) for arm, rows in known.items()}
    rate = metric.may_be_rate and all(is_rate(rows[names[0]]) for rows in known.values())
    kind = "ratio" if len(names) > 1 else "rate" if rate else "mean"
    found = []
    for arm in (arm for arm in arms if arm != control):
        mine, theirs = known[arm], known[control]
        per = (read(mine, names[1]), read(theirs, names[1])) if kind == "ratio" else None
        before = (mine[facts].to_numpy(), theirs[facts].to_numpy()) if facts else None
        if before and settings.not_randomised and len(mine) and len(theirs):
            result = Weighting(*before).difference(Values(top[arm], top[control]), per, settings.confidence)
        else:
            planned = settings.planned if settings.always_valid else None
            result = difference(
                top[arm], top[control], per=per, before=before, confidence=settings.confidence, planned=planned
            )
        sizes = {"people": len(mine), "control_people": len(theirs)}
        totals = {"total": float(top[arm].sum(dtype=float)), "control_total": float(top[control].sum(dtype=float))}
        row = {"metric": metric.name, "arm": arm, "kind": kind} | sizes | totals | asdict(result)
        if kind == "rate" and row["low"] is not None:  # two rates are never further apart
            row |= {"low": max(row["low"], -1.0), "high": min(row["high"], 1.0)}
        found.append(row)
    return found


def _effects(rows: list[dict[str, Any]], settings: CompareSettings, broken: bool) -> list[Effect]:
    effects = []
    for row, adjusted in zip(rows, holm([row["p"] for row in rows]), strict=True):
        verdict = "cannot tell"
        if adjusted is not None and adjusted < 1 - settings.confidence and not broken:
            verdict = (
                "better" if (row["low"] + row["high"] > 0) != (row["metric"] in settings.lower_is_better) else "worse"
            )
        fields = row | {"p_adjusted": adjusted, "verdict": verdict}
        # The last digits of a sum depend on the order of the rows.
        steady = {name: float(f"{value:.10g}") for name, value in fields.items() if isinstance(value, float)}
        effects.append(Effect.model_validate(fields | steady))
    return effects


def _split_p(sizes: Mapping[str, int], split: Mapping[str, float]) -> float:
    """Pearson's test of the arms' sizes against the plan. One arm may be left to take the rest of 1."""
    shares = {find_control(sizes, arm, "split"): share for arm, share in split.items()}
    missing = [arm for arm in sizes if arm not in shares]
    if len(missing) == 1 and sum(shares.values()) < 1:
        shares[missing.pop()] = 1 - sum(shares.values())
    if missing:
        raise InputError(
            f"--split gives no share for {listed(missing)}. Add `--split ARM=SHARE` for each arm.", setting="split"
        )
    expected = {arm: sum(sizes.values()) * share / sum(shares.values()) for arm, share in shares.items()}
    return float(special.chdtrc(len(sizes) - 1, sum((sizes[a] - expected[a]) ** 2 / expected[a] for a in sizes)))


def _imbalances(arms: Mapping[str, pl.DataFrame], control: str, facts: Mapping[str, str]) -> list[str]:
    """A warning for each earlier fact on which an arm already differed from the control."""
    warnings = []
    pairs = [(name, arm) for name in facts for arm in arms if arm != control]
    for name, arm in pairs:
        gap = difference(_floats(arms[arm], facts[name]), _floats(arms[control], facts[name]))
        if gap.p is not None and gap.p * len(pairs) < BROKEN:
            warnings.append(
                f"The arm {arm!r} differs from the control by {gap.difference:+,.4g} in {name!r} (p < {BROKEN}). "
                "Either the arms were not drawn at random or that column was measured after the test began, so "
                "no verdict is given."
            )
    return warnings


def _balance(
    arms: Mapping[str, pl.DataFrame], control: str, facts: Mapping[str, str]
) -> tuple[list[CovariateBalance], dict[str, tuple[int, int]]]:
    """How alike each arm and the control are on each fact, and the people to whom each pair is equal when weighted."""
    rows, people = [], {}
    for arm in (arm for arm in arms if arm != control):
        weighting = Weighting(*(arms[side][list(facts.values())].to_numpy() for side in (arm, control)))
        rows += [CovariateBalance(column=c, arm=arm, **row) for c, row in zip(facts, weighting.balance(), strict=True)]
        mine, theirs = map(round, weighting.effective_people)
        people[arm] = mine, theirs
    return rows, people
