"""When a new customer has earned what it cost to win them, and the most that one can pay."""

from datetime import date, timedelta
from typing import Literal

import numpy as np
import polars as pl

from regulars.core.errors import InputError
from regulars.core.record import Record
from regulars.history.margin import line_margins
from regulars.sales.grouping import Grouping
from regulars.sales.settings import PaybackSettings
from regulars.sales.worth import GroupWorth, NewcomerWorth, WorthStudy

COSTED_SHARE = 0.8
"""Costs give the shop's margin only if they are known for this much of its sales."""


class GroupPayback(Record):
    """For one group, or for everyone."""

    group: str
    most: float
    most_low: float
    most_high: float
    """The most that one can pay for a customer and break even within the days: their worth times the margin."""
    cost: float | None
    """Of winning one."""
    month: int | None
    """The 30-day month of a customer's life in which their margin reaches that cost: 0 is their first day. None if
    it does not within the months that can be estimated."""


class Advertising(Record):
    """The spend on those of a table's days on which newcomers can be told from old customers, and who was won."""

    first: date
    last: date
    spend: float
    newcomers: int
    unmatched: list[str]
    """Groups in the table that no newcomer belongs to. They count toward the overall cost only."""


class Payback(Record):
    """Worth set against what a customer costs."""

    margin: float
    margin_from: Literal["setting", "costs"]
    months: int
    """How many can be estimated."""
    overall: GroupPayback
    groups: list[GroupPayback]
    advertising: Advertising | None


class Worth(NewcomerWorth):
    """What a new customer is worth, and their payback if the margin is known."""

    payback: Payback | None


def find_worth(
    study: WorthStudy,
    grouping: Grouping,
    settings: PaybackSettings,
    costed: float | None,
    ads: pl.DataFrame | None,
    *,
    everyone: bool,
    most: int | None = None,
) -> Worth:
    """Worth and payback, of the `most` largest groups.

    `costed` is the `margin_from_costs`, and `ads` is as `read_ad_spend` gives it. Without `everyone`, only the study's
    sample is read.
    """
    margin = (settings.margin or costed) if study.money else None
    advertised, spends = _advertised(ads, study) if ads is not None else (None, {})
    sums = study.sums(grouping, everyone=everyone, advertised=advertised)
    found = study.answer(grouping.by, sums, most, everyone=everyone)
    if margin is None or not found.overall.value:
        return Worth(**dict(found), payback=None)

    cost, advertising = settings.acquisition_cost, None
    costs = dict.fromkeys(sums["group"], cost)
    if advertised is not None:
        won = {group.casefold(): count for group, count in sums.select("group", "won").iter_rows() if count}
        days, total, people = np.flatnonzero(advertised), sum(spends.values()), int(sums["won"].sum())
        if not people:
            raise InputError("No customer first ordered on the days that --ad-spend covers.", setting="ad_spend")
        cost, folded = total / people, {name.casefold(): spend for name, spend in spends.items()}
        own = {name: folded[name] / count for name, count in won.items() if name in folded}
        costs = {group: own.get(group.casefold()) if any(spends) else cost for group in costs}
        first, last = (study.known.first + timedelta(int(day)) for day in days[[0, -1]])
        unmatched = sorted(name for name in spends if name and name.casefold() not in won)
        advertising = Advertising(first=first, last=last, spend=round(total, 4), newcomers=people, unmatched=unmatched)
    payback = Payback(
        margin=round(margin, 4),
        margin_from="setting" if settings.margin else "costs",
        months=len(found.by_month) - 1,
        overall=_payback(found.overall, found, margin, cost),
        groups=[_payback(group, found, margin, costs[group.group]) for group in found.groups],
        advertising=advertising,
    )
    return Worth(**dict(found), payback=payback)


def margin_from_costs(lines: pl.DataFrame, costs: pl.Series) -> float | None:
    """The share of the lines' sales that is margin, if they or the products' `costs` say."""
    if (earned := line_margins(lines, costs if costs.count() else None)) is None:
        return None
    costed = float(lines["amount"].filter(earned.is_not_null()).sum())
    return float(earned.sum()) / costed if costed > max(COSTED_SHARE * float(lines["amount"].sum()), 0) else None


def _advertised(ads: pl.DataFrame, study: WorthStudy) -> tuple[np.ndarray, dict[str, float]]:
    """The days that count, and each group's spend on them. A row's spend is spread evenly over its days."""
    known, usable = study.known, study.curve.new & (study.curve.seen > 0.95)
    starts, stops = (ads[name].to_physical().to_numpy() - known.origin + n for n, name in enumerate(("first", "last")))
    inside = [ends.clip(0, known.span) for ends in (starts, stops)]
    counted = np.diff(np.r_[0, np.cumsum(usable)][inside], axis=0)[0]
    if not counted.any():
        raise InputError(
            f"--ad-spend covers {ads['first'].min()!s} to {ads['last'].max()!s}, but newcomers can be counted only "
            f"from {known.new_from} to {known.last}. Give the spend of some of those days.",
            setting="ad_spend",
        )
    covered = np.cumsum(np.subtract(*(np.bincount(ends, minlength=known.span + 1) for ends in inside)))[:-1] > 0
    if np.median(stops - starts) == 1:  # a daily table leaves out the days with no spend
        covered[inside[0].min() : inside[1].max()] = True
    group = pl.col("group").fill_null("") if "group" in ads else pl.lit("")
    rows = ads.select(group=group, spend=pl.col("spend") * counted / (stops - starts))
    sums = rows.group_by(pl.col("group").str.to_lowercase().alias("folded")).agg(pl.min("group"), pl.sum("spend"))
    return covered & usable, dict(sums.select("group", "spend").iter_rows())


def _payback(group: GroupWorth, found: NewcomerWorth, margin: float, cost: float | None) -> GroupPayback:
    """A group's spend after its first day is taken to build up as everyone's does."""
    assert group.value is not None and group.low is not None and group.high is not None and found.overall.value
    curve, first = np.array(found.by_month), min(group.first_day or 0, group.value)
    later = found.overall.value - curve[0]
    spent = first + (group.value - first) * (curve - curve[0]) / later if later > 0 else None
    spent = curve * group.value / found.overall.value if spent is None else spent
    paid = np.flatnonzero(margin * spent >= cost) if cost is not None else np.zeros(0)
    low, high = sorted(round(margin * end, 4) for end in (group.low, group.high))
    return GroupPayback(
        group=group.group,
        most=round(margin * group.value, 4),
        most_low=low,
        most_high=high,
        cost=None if cost is None else round(cost, 4),
        month=paid[0] if len(paid) else None,
    )
