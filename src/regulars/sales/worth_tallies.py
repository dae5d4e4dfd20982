"""Sums over groups of customers, and from those each group's worth with its variance."""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
import polars as pl

from regulars.sales.curve import SpendCurve
from regulars.sales.days import at
from regulars.sales.grouping import Grouping
from regulars.sales.lifetimes import Lifetimes
from regulars.sales.order_table import add_up
from regulars.stats.intervals import Z
from regulars.stats.shrinkage import shrink

REPEAT_DAYS = 90
MOST_GROUPS, OTHERS = 2_000, "(all others)"
Sums = dict[str, np.ndarray]


@dataclass(frozen=True)
class WorthTally:
    """What to add up for each customer's first `days`."""

    curve: SpendCurve
    days: int
    as_of: int
    advertised: np.ndarray | None = None
    """The days whose newcomers are counted against advertising."""

    def customers(self, table: Lifetimes) -> Sums:
        """A value for each customer.

        A newcomer's worth is `a`, their first day less their refunds, plus the later purchases of which `b` have been
        seen, `p` being the share that could have been.
        """
        curve, n, span = self.curve, len(table.joined), len(self.curve.seen)
        joined = table.joined - curve.origin
        owner, age, net, purchase = table.later.where(table.later.age < self.days)
        first = table.first_day
        spent = first + np.bincount(owner, net, n)
        net = net * (joined[owner] + age < span)
        back = np.flatnonzero(net < 0)
        refunded = -np.bincount(owner[back], net[back], n)
        bought = np.bincount(owner, net, n) + refunded
        new, (developed, settled) = at(curve.new, joined), curve.developed(self.days)
        scale = first.clip(0) / curve.first_day if curve.first_day > 0 else 1
        refunded = refunded + curve.totals(self.days)[1] * at(1 - settled, joined) * scale
        grown, window = table.joined + self.days - 1 <= self.as_of, min(REPEAT_DAYS, self.days)
        whole, tried = (new & at(_all_seen(curve.seen, days), joined) for days in (self.days, window))
        again = np.zeros(n, bool)
        again[owner[(age < window) & purchase]] = True
        return {
            "customers": np.ones(n, bool),
            "spent": spent,
            "grown": grown,
            "grown_spent": spent * grown,
            "n": new,
            "whole": whole,
            "whole_spent": spent * whole,
            "whole_squares": spent**2 * whole,
            "tried": tried,
            "again": again & tried,
            "first": first * new,
            "a": (first - refunded) * new,
            "b": bought * new,
            "p": at(developed * curve.new, joined),
            "won": np.zeros(n, bool) if self.advertised is None else at(self.advertised, joined),
        }

    def groups(self, grouping: Grouping, path: Path) -> pl.DataFrame:
        """The sums by `code` of one file of `Lifetimes`."""
        table = Lifetimes.read(grouping.columns, path)
        return summed(self.customers(table), grouping.codes(table))


def _all_seen(seen: np.ndarray, days: int) -> np.ndarray:
    """Whether the history has nearly all of so many days from each one."""
    total, starts = np.r_[0, np.cumsum(seen)], np.arange(len(seen))
    return (starts + days <= len(seen)) & (total.take(starts + days, mode="clip") - total[:-1] >= 0.95 * days)


def moments(each: Sums) -> Sums:
    """The customers' values, with the products that variances need."""
    return each | {x + y: each[x] * each[y] for x, y in ("aa", "ab", "ap", "bb", "bp", "pp")}


def summed(each: Sums, codes: pl.Series) -> pl.DataFrame:
    """The `moments` by `code`."""
    distinct = None
    if codes.dtype == pl.String:
        if len(codes) and codes.eq_missing(codes[:1]).all():
            return pl.DataFrame({"code": codes[:1], **pooled(moments(each))})
        distinct = codes.unique().sort()
        codes = codes.cast(pl.Enum(distinct.drop_nulls())).to_physical().cast(pl.Int32).fill_null(-1)
    rows = codes.to_numpy().astype(np.intp) + 1
    used = np.flatnonzero(np.bincount(rows))
    sums = {name: np.bincount(rows, value)[used].astype(float) for name, value in moments(each).items()}
    return pl.DataFrame({"code": used - 1 if distinct is None else distinct, **sums})


def named(grouping: Grouping, shards: list[pl.DataFrame]) -> pl.DataFrame:
    """The shop's sums by `group`, the largest first."""
    sums = shards[0] if len(shards) == 1 else add_up(shards, "code")
    sums = sums.drop("code").with_columns(grouping.name(sums["code"])).group_by("group").sum()
    sums = sums.sort("n", "customers", "group", descending=[True, True, False])
    rest = sums.slice(MOST_GROUPS).sum().with_columns(group=pl.lit(OTHERS))
    return pl.concat([sums.head(MOST_GROUPS), rest]) if len(sums) > MOST_GROUPS else sums


def arrays(sums: pl.DataFrame) -> Sums:
    """A table of sums as arrays by group."""
    return {column.name: column.to_numpy() for column in sums if column.dtype == pl.Float64}


def pooled(sums: Sums) -> Sums:
    """All groups as one."""
    return {name: np.array([float(values.sum())]) for name, values in sums.items()}


class Worths(NamedTuple):
    """Arrays by group."""

    value: np.ndarray
    variance: np.ndarray
    later: np.ndarray
    """The part of `value` that is bought after the first day."""

    @classmethod
    def alone(cls, s: Sums, prior: float = 0.0, weight: float = 1e-9) -> Self:
        """From each group's own customers, and `weight` customers who buy `prior` later (the Cape Cod method)."""
        n, p = s["n"].clip(1), s["p"] + weight
        a, later = s["a"] / n, (s["b"] + weight * prior) / p
        first = (s["aa"] - n * a**2) / n**2
        rest = (s["bb"] - 2 * later * s["bp"] + later**2 * s["pp"]) / p**2
        both = (s["ab"] - later * s["ap"] - a * (s["b"] - later * s["p"])) / (n * p)
        return cls(a + later, (first + rest + 2 * both).clip(0) * n / (n - 1).clip(1), later)

    @classmethod
    def together(cls, s: Sums, tails: float) -> Self:
        """With small groups drawn toward the mean. `tails` is the kurtosis of customers' spend.

        The heavier the tails, the more customers it takes before a group's own variance is believed.
        """
        whole = cls.alone(every := pooled(s))
        if (s["n"] > 0).sum() < 2:
            return cls(*(np.repeat(one, len(s["n"])) for one in whole))
        own, n, total = cls.alone(s, whole.later[0], 1.0), s["n"].clip(1e-9), every["n"][0]
        first = max((s["aa"] - s["a"] ** 2 / n).sum(), 0) / max(total - (s["n"] > 0).sum(), 1)
        overall = (every["aa"][0] - every["a"][0] ** 2 / total) / total**2
        first, later = first or overall * total, max(whole.variance[0] - overall, 0) * every["p"][0]
        trust = (n - 1).clip(0) / ((n - 1).clip(0) + np.clip(tails, 20, 500))
        trust *= s["p"] >= 10
        scale = max(abs(whole.value[0]), 1e-6) / 2
        variance = (trust * own.variance + (1 - trust) * (first / n + later / (s["p"] + 1))).clip((1e-6 * scale) ** 2)
        return cls(*shrink(own.value, np.where(s["n"] > 0, variance, (1e4 * scale) ** 2), scale), own.later)

    def intervals(self, s: Sums, curve: SpendCurve, days: int) -> list[dict[str, float]]:
        """Each `value`, `low` and `high`. Spend is skewed, so an interval reaches further up than down."""
        doubts = np.interp(s["p"] / s["n"].clip(1), [0, 1], [curve.doubt(days, 0), curve.doubt(days, 1)])
        reach = (Z + 3 / max(s["n"].sum() - 1, 1)) * np.sqrt(self.variance + (doubts * self.later) ** 2)
        skew = np.where(self.value > 0, reach / self.value.clip(1e-9), 0)
        low = np.where(self.value > 0, self.value * np.exp(-skew), self.value - reach)
        rows = np.column_stack([self.value, low, self.value + reach * (1 + skew.clip(max=2) / 2)]).round(4)
        return [dict(zip(("value", "low", "high"), row, strict=True)) for row in rows.tolist()]


def kurtosis(each: Sums) -> float:
    """Of what newcomers have spent."""
    spent = (each["a"] + each["b"])[each["n"]]
    return float(((spent - spent.mean()) ** 4).mean() / spent.var() ** 2) if len(spent) and spent.var() > 1e-12 else 3.0
