"""What a new customer is worth in their first days, for everyone and by group, with a backtest."""

from collections.abc import Sequence
from datetime import date, timedelta
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from regulars.analysis import Caveats
from regulars.core.days import day_number
from regulars.core.errors import UnsupportedError
from regulars.core.record import Record, once
from regulars.history import Orders
from regulars.sales.curve import FEWEST, SpendCurve
from regulars.sales.days import KnownDays, at
from regulars.sales.grouping import EVERYONE, Grouping
from regulars.sales.lifetimes import Lifetimes
from regulars.sales.worth_tallies import Sums, Worths, WorthTally, arrays, kurtosis, moments, named, pooled, summed
from regulars.stats.intervals import clearly_beats

HORIZONS = (90, 180, 365)
FEWEST_CUSTOMERS, MOST_CUTS = 3, 6


class GroupWorth(Record):
    """A group's net spend each in their first `days`, the first order's day included. Without money, their orders."""

    group: str
    days: int
    customers: int
    observed: float | None
    """The mean among all of them who have had that long."""
    newcomers: int
    """Those of them who are known to have been new. The estimate rests on these alone."""
    grown: int
    newcomers_observed: float | None
    """How many newcomers have had that long, with no gap, and their mean."""
    first_day: float | None
    """What a newcomer spends on their first day."""
    value: float | None = None
    low: float | None = None
    high: float | None = None
    """The estimate and its 95% interval. None if the history is too short for so many days."""


class WorthBacktest(Record):
    """What would have been said on an earlier `day` of the newcomers who had not yet had `days`."""

    day: date
    days: int
    customers: int
    actual: float
    forecast: float
    naive: float
    """The mean among the newcomers who had had that long."""
    naive_wins: bool


class NewcomerWorth(Record):
    """What a new customer is worth."""

    days: int
    by: str | None
    money: bool
    overall: GroupWorth
    groups: list[GroupWorth]
    """The largest first."""
    horizons: list[GroupWorth]
    """Everyone, at each of 90, 180 and 365 days that the history allows."""
    by_month: list[float]
    """What a newcomer has spent by the end of their first day, and of each 30 days."""
    reach: int
    """The days that enough newcomers have had. Anything later is extrapolated."""
    new_from: date
    backtest: WorthBacktest | None
    caveats: Caveats
    """`too short`, `extrapolated`, `not known new`, `naive` and `sampled`."""


def check_enough(orders: Orders) -> None:
    """Raise `UnsupportedError` if too few customers are known."""
    if orders.n_customers < FEWEST_CUSTOMERS:
        raise UnsupportedError(
            "What a customer is worth needs orders from several identified customers. Export a customer id or "
            "email with the orders, and name it with --map customer=COLUMN."
        )


class WorthStudy:
    """The curve and the backtest, fitted on a sample that is `share` of the shop. The `kept` files hold everyone."""

    def __init__(
        self,
        orders: Orders,
        known: KnownDays,
        sample: Lifetimes,
        share: float,
        days: int | None = None,
        kept: Sequence[Path] = (),
    ) -> None:
        check_enough(orders)
        self.orders, self.known, self.sample, self.share = orders, known, sample, share
        self.kept, self.money = kept, "amount" in orders.roles
        self.curve = curve = SpendCurve.fit(sample, known)
        self.days = days or next((days for days in (180, 90) if days <= min(curve.longest, 2 * curve.reach)), 30)
        self.tally = WorthTally(curve, self.days, day_number(orders.as_of))
        self.each = self.tally.customers(sample)
        self.tails = kurtosis(self.each)
        self.backtest = _backtest(sample, known, self.days)

    def sums(self, grouping: Grouping, *, everyone: bool, advertised: np.ndarray | None = None) -> pl.DataFrame:
        """By `group`: over `everyone`, or else over the sample."""
        tally = WorthTally(self.curve, self.days, self.tally.as_of, advertised)
        if everyone and self.share < 1:
            task = partial(tally.groups, grouping)
            return named(grouping, list(self.orders.engine.map(task, self.kept, "Following newcomers")))
        each = self.each if advertised is None else tally.customers(self.sample)
        return named(grouping, [summed(each, grouping.codes(self.sample))])

    def groups(self, sums: pl.DataFrame, most: int | None = None) -> list[GroupWorth]:
        """The worth of each of the `most` largest groups in a table of `sums`."""
        return self._described(sums["group"][:most].to_list(), arrays(sums), self.days)

    def caveats(self, *, everyone: bool) -> Caveats:
        """Those of any figure that comes from this study."""
        curve, found = self.curve, Caveats()
        if self.days > curve.reach:
            found["too short" if self.days > curve.longest else "extrapolated"] = {"longest": curve.longest}
        if curve.all_new:
            found["not known new"] = {}
        if self.backtest and self.backtest.naive_wins:
            found["naive"] = {}
        if self.share < 1 and not everyone:
            found["sampled"] = {"share": self.share}
        return found

    def answer(self, by: str | None, sums: pl.DataFrame, most: int | None, *, everyone: bool) -> NewcomerWorth:
        """All that is said of a table of `sums`."""
        curve, (overall,) = self.curve, self._described([EVERYONE], pooled(arrays(sums)), self.days)
        horizons = [self.others.get(days, overall) for days in HORIZONS if days <= curve.longest]
        ages = [1, *range(30, min(curve.longest, max(self.days, 720)) + 1, 30)]
        later = curve.worth(self.days) - curve.first_day
        first = overall.first_day or 0.0
        stretch = (overall.value - first) / later if overall.value is not None and abs(later) > 1e-9 else 1
        return NewcomerWorth(
            days=self.days,
            by=by,
            money=self.money,
            overall=overall,
            groups=self.groups(sums, most),
            horizons=horizons,
            by_month=[round(first + (curve.worth(age) - curve.first_day) * max(stretch, 0), 4) for age in ages],
            reach=curve.reach,
            new_from=self.known.first if curve.all_new else self.known.new_from,
            backtest=self.backtest,
            caveats=self.caveats(everyone=everyone),
        )

    @once
    def others(self) -> dict[int, GroupWorth]:
        """The whole sample's worth at each of the other `HORIZONS` that the history allows."""
        wanted = [days for days in HORIZONS if self.days != days <= self.curve.longest]
        tallies = {days: WorthTally(self.curve, days, self.tally.as_of).customers(self.sample) for days in wanted}
        return {days: self._described([EVERYONE], pooled(moments(each)), days)[0] for days, each in tallies.items()}

    def _described(self, names: list[str], s: Sums, days: int) -> list[GroupWorth]:
        estimates: list[dict[str, Any]] = [{}] * len(names)
        if days <= self.curve.longest and s["n"].sum() >= FEWEST_CUSTOMERS:
            naive = self.backtest and self.backtest.naive_wins and s["whole"].sum() >= FEWEST
            used = _grown_only(s) if naive else s
            estimates = Worths.together(used, self.tails).intervals(used, self.curve, days)

        sums = {name: values[: len(names)].tolist() for name, values in s.items()}

        def mean(total: str, count: str, n: int) -> float | None:
            return round(sums[total][n] / sums[count][n], 4) if sums[count][n] else None

        return [
            GroupWorth(
                group=name,
                days=days,
                customers=sums["customers"][n],
                observed=mean("grown_spent", "grown", n),
                newcomers=sums["n"][n],
                grown=sums["whole"][n],
                newcomers_observed=mean("whole_spent", "whole", n),
                first_day=mean("first", "n", n),
                **estimates[n],
            )
            for n, name in enumerate(names)
        ]


def _grown_only(s: Sums) -> Sums:
    """The sums for the naive rule: the mean of the newcomers who have had the time."""
    none = {name: np.zeros(len(s["n"])) for name in ("b", "ab", "bb", "bp")}
    own = {"n": s["whole"], "p": s["whole"], "pp": s["whole"], "a": s["whole_spent"], "ap": s["whole_spent"]}
    return none | own | {"aa": s["whole_squares"]}


def _backtest(sample: Lifetimes, known: KnownDays, longest: int) -> WorthBacktest | None:
    """At the longest horizon up to `longest`, and then the latest cut, that leaves enough newcomers on both sides."""
    joined, lost = sample.joined - known.origin, np.r_[0, np.cumsum(known.missing(holidays=False))]
    horizons = [longest, *(shorter for shorter in (180, 90, 30) if shorter < longest)]
    cuts = ((days, span) for days in horizons for span in range(known.span - days + 1, days, -max(days, 30)))
    busy = ((days, span, (joined < span) & (joined + days > span)) for days, span in cuts)
    for days, span, young in islice((cut for cut in busy if cut[2].sum() >= FEWEST), MOST_CUTS):
        curve = SpendCurve.fit(sample, known, span)
        then = WorthTally(curve, days, known.origin + span - 1).customers(sample)
        young &= at(curve.new, joined)
        young &= lost.take(joined + days, mode="clip") - lost.take(joined, mode="clip") <= 0.05 * days
        if min(young.sum(), then["whole"].sum()) < FEWEST:
            continue
        actual = then["spent"][young]
        later = Worths.alone(pooled(moments(then))).later[0]
        forecast = (then["a"] + then["b"] + (1 - then["p"]) * later)[young].mean()
        naive = then["whole_spent"].sum() / then["whole"].sum()
        lead = abs(forecast - actual.mean()) - abs(naive - actual.mean())
        return WorthBacktest(
            day=known.first + timedelta(span - 1),
            days=days,
            customers=len(actual),
            actual=round(actual.mean(), 4),
            forecast=round(forecast, 4),
            naive=round(naive, 4),
            naive_wins=clearly_beats(lead, 2 * actual.std() / np.sqrt(len(actual))),
        )
    return None
