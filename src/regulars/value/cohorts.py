"""Customers grouped by when they first ordered, and what each group did in the calendar periods since."""

from typing import Literal, Self

import numpy as np
import polars as pl

from regulars.core.record import Record
from regulars.value.transactions import Transactions

MOST_COHORTS = 24


class RetentionCohorts(Record):
    """Only whole periods are counted, so the latest never looks like a collapse."""

    period: Literal["week", "month", "quarter"]
    table: pl.DataFrame
    """`cohort` (its first day), `since` (periods), `customers`, `ordering` (a share), `spend` (each, summed so far)."""

    @classmethod
    def of(cls, history: Transactions) -> Self:
        """The latest cohorts, by the period that suits the length of the history."""
        period: Literal["week", "month", "quarter"]
        period = "week" if history.span < 120 else "month" if history.span < 800 else "quarter"
        every = {"week": "1w", "month": "1mo", "quarter": "1q"}[period]
        calendar = pl.Series(np.arange(history.day.min(), history.today + 2, dtype=np.int32)).cast(pl.Date)
        starts, number = np.unique(calendar.dt.truncate(every).to_numpy(), return_inverse=True)
        when, whole = number[history.day - history.day.min()], len(starts) - 1
        first = np.full(history.customers, whole)
        np.minimum.at(first, history.who[history.ordered], when[history.ordered])
        rows = []
        for cohort in np.unique(first[first < whole])[-MOST_COHORTS:]:
            size, mine = int((first == cohort).sum()), (first[history.who] == cohort) & (when < whole)
            since, periods = np.maximum(when[mine] - cohort, 0), whole - cohort
            spend = np.bincount(since, history.sums["net"][mine], periods).cumsum() / size
            visits = np.unique((history.who[mine] * periods + since)[history.ordered[mine]]) % periods
            ordering = np.bincount(visits, minlength=periods) / size
            rows += [(starts[cohort].item(), n, size, ordering[n], spend[n]) for n in range(min(periods, MOST_COHORTS))]
        schema = {"cohort": pl.Date, "since": int, "customers": int, "ordering": float, "spend": float}
        return cls(period=period, table=pl.DataFrame(rows, schema, orient="row"))
