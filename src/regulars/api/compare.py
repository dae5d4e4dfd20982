"""Analysing an A/B test, and sizing one."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

import polars as pl

from regulars.core.errors import InputError
from regulars.experiments import CompareSettings, Comparison, Power, PowerSettings, compare_arms, plan_test
from regulars.experiments.arms import label
from regulars.experiments.baseline import baseline
from regulars.ingest import ReadSettings, Source, read_table


def compare(
    source: Source,
    *,
    arm: str,
    control: str | float | bool,
    metric: str | Sequence[str],
    split: Mapping[Any, float | str] | None = None,
    adjust: str | Sequence[str] = (),
    by: str | None = None,
    person: str | None = None,
    lower_is_better: str | Sequence[str] = (),
    blanks: Literal["zero", "drop"] | None = None,
    confidence: float = 0.95,
    always_valid: bool = False,
    planned: int | None = None,
    **how: Any,
) -> Comparison:
    """Compare each arm of a randomised test with its control.

    `source` is a path or a Polars, pandas or Arrow table with a row per person assigned, buyers or not. The rest
    match the flags of `regulars compare`.
    """
    if planned is not None and not always_valid:
        raise InputError("--planned tunes --always-valid intervals. Add that flag, or leave this one out.")
    flags = {
        "arm": arm,
        "control": label(control),
        "metrics": as_list(metric),
        "split": {label(name): _fraction(share) for name, share in (split or {}).items()},
        "adjust": as_list(adjust),
        "by": by,
        "person": person,
        "lower_is_better": as_list(lower_is_better),
        "blanks": blanks,
        "confidence": confidence,
        "always_valid": always_valid,
    }
    settings = CompareSettings.checked(flags | ({} if planned is None else {"planned": planned}), "the flags")
    is_file = isinstance(source, str | Path | list | tuple)  # a table's own values need no protecting
    labels = [name for name in (arm, by) if name is not None and is_file]
    reading = ReadSettings().changed(**how)
    table = source if isinstance(source, pl.DataFrame) else read_table(source, reading, labels=labels)  # spares a copy
    return compare_arms(table, settings)


def power(
    source: Source | None = None,
    *,
    metric: str | None = None,
    adjust: str | Sequence[str] = (),
    rate: float | None = None,
    mean: float | None = None,
    sd: float | None = None,
    effect: float | None = None,
    lift: float | None = None,
    people: int | None = None,
    holdout: float | None = None,
    arms: int = 2,
    metrics: int = 1,
    power: float = 0.8,
    confidence: float = 0.95,
    **how: Any,
) -> Power:
    """The people needed to detect an `effect` or a `lift`, or the smallest effect that so many `people` can show.

    Describe the metric by its `rate`, by its `mean` and `sd`, or as the column `metric` of a table from an earlier
    period. The arguments match the flags of `regulars power`.
    """
    usual: dict[str, Any] = {"rate": rate, "mean": mean, "sd": sd}
    if source is not None or metric is not None or adjust:
        if source is None or metric is None or any(value is not None for value in usual.values()):
            raise InputError("Give either a FILE and its --metric, or the figures: --rate, or --mean and --sd.")
        usual = baseline(read_table(source, ReadSettings().changed(**how)), metric, as_list(adjust))
    design = {"effect": effect, "lift": lift, "people": people, "holdout": holdout, "arms": arms, "metrics": metrics}
    return plan_test(PowerSettings.checked(usual | design | {"power": power, "confidence": confidence}, "the flags"))


def as_list(values: str | int | Sequence[str | int] | None) -> list[str]:
    """A keyword that takes one value or several, as texts."""
    return [str(value) for value in ([values] if isinstance(values, str | int) else values or [])]


def _fraction(share: float | str) -> float | str:
    """`50%` as 0.5. Anything else is left for the settings to judge."""
    percent = isinstance(share, str) and share.endswith("%") and share[:-1].replace(".", "", 1).isdecimal()
    return float(str(share)[:-1]) / 100 if percent else share
