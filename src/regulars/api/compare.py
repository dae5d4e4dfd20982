"""Analysing an A/B test, and sizing one."""

from pathlib import Path

import polars as pl

from regulars.experiments import Comparison, Power, PowerSettings, compare_arms, plan_test
from regulars.experiments.baseline import baseline
from regulars.ingest import ReadSettings, read_table
from regulars.ingest.settings import TableOptions
from regulars.requests.options import verb
from regulars.requests.tables import CompareRequest, PowerRequest


@verb(CompareRequest, "source")
def compare(request: CompareRequest) -> Comparison:
    """Compare each arm of a randomised test with its control."""
    table = request.source
    if not isinstance(table, pl.DataFrame):  # reading one would only copy it
        is_file = isinstance(table, str | Path | list | tuple)  # a table's own values need no protecting
        labels = [name for name in (request.arm, request.by) if name is not None and is_file]
        table = read_table(table, request.narrowed(ReadSettings), labels=labels)
    return compare_arms(table, request)


@verb(PowerRequest, "source")
def power(request: PowerRequest) -> Power:
    """The people needed to detect an `effect` or a `lift`, or the smallest effect that so many `people` can show.

    Describe the metric by its `rate`, by its `mean` and `sd`, or as the column `metric` of a table from an earlier
    period.
    """
    settings = request.narrowed(PowerSettings)
    if request.metric is not None:
        reading = request.narrowed(TableOptions).narrowed(ReadSettings)  # whose `rate` is a currency's
        settings = settings.changed(**baseline(read_table(request.source, reading), request.metric, request.adjust))
    return plan_test(settings)
