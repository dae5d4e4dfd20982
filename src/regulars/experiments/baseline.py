"""A metric's level and spread in an earlier period, from which a test is sized."""

import numpy as np
import polars as pl

from regulars.core.errors import InputError
from regulars.core.text import find_column
from regulars.experiments.adjustment import Values, regress
from regulars.experiments.arms import earlier_fact, is_rate, numbers


def baseline(table: pl.DataFrame, metric: str, adjust: list[str]) -> dict[str, float]:
    """The fields of `PowerSettings` that describe a column."""
    values = numbers(table[find_column(table.columns, metric, "--metric")])
    if values.is_empty():
        raise InputError("The table has no rows. Give a row for each person in an earlier period.")
    if values.has_nulls():
        raise InputError(
            f"Column {metric!r} has {values.null_count():,} blanks. Write 0 where nothing was bought.", setting="metric"
        )
    if values.n_unique() < 2:
        raise InputError(
            f"Column {metric!r} is the same for everyone, so it shows no spread. Use a longer period.", setting="metric"
        )
    seen = values.cast(pl.Float64).to_numpy()
    usual = {"rate": seen.mean()} if is_rate(values) else {"mean": seen.mean(), "sd": seen.std(ddof=1)}
    if adjust:
        facts = np.column_stack([earlier_fact(table, name).to_numpy() for name in adjust])
        usual["variance_removed"] = regress(Values(seen, seen[:0]), Values(facts, facts[:0])).variance_removed
        if usual["variance_removed"] > 1 - 1e-9:
            raise InputError(
                f"--adjust gives {metric!r} exactly. Name only columns from before its period.", setting="adjust"
            )
    return {name: float(f"{value:.10g}") for name, value in usual.items()}
