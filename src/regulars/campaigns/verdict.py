"""Did it work: everyone who was drawn for mailing, against the holdout."""

from typing import Literal

import numpy as np
import polars as pl

from regulars.campaigns.outcomes import Window
from regulars.campaigns.records import Campaign, Extra, Result
from regulars.campaigns.store import Store
from regulars.core.errors import InputError
from regulars.experiments import CompareSettings, Effect

ADJUSTED_FROM = 100  # with fewer people, a regression would soak up part of the effect


def judge(campaign: Campaign, people: pl.DataFrame, window: Window, *, money: bool, notes: list[str]) -> Result:
    """The result for `people`, who have their outcomes. `money` says whether the export has amounts."""
    from regulars.experiments import compare_arms  # loads SciPy, which the other campaign commands do without

    mailed, held_out = people.filter("mailed"), people.filter(~pl.col("mailed"))
    if mailed.is_empty() or held_out.is_empty():
        raise InputError(f"Everyone in one arm of {campaign.name} has been erased, so it cannot be measured.")
    earnings = [] if not money else ["spend_after" if window.margin is None else "profit_after"]
    people = people.with_columns(expected_spend=pl.col("expected_orders") * pl.col("average_order"))
    facts = [name for name in ("expected_orders", "expected_spend", "predicted_spend", "p_order") if name in people]
    facts = [name for name in facts if len(people) >= ADJUSTED_FROM and people[name].min() != people[name].max()]
    split = {"true": float(campaign.mailed), "false": float(campaign.held_out)}
    settings = CompareSettings(
        arm="mailed", control="false", metrics=["orders_after", *earnings], adjust=facts, split=split
    )
    orders, *earned = compare_arms(people, settings).results
    spend = compare_arms(people, settings.changed(metrics=["spend_after"])).results[0] if money else None
    profit = _extra(earned[0], campaign.cost or 0) if earned and window.margin is not None else None

    over, seen = window.last_day == campaign.end, (window.last_day - campaign.start).days + 1
    verdict, reason = _verdict(orders, earned[0] if earned else None, profit, bool(campaign.cost))
    if not people["ordered"].sum():
        verdict, reason = "cannot tell", "Nobody in either arm has ordered."
    if not over:
        verdict = "cannot tell"
        reason = f"The window is not over: it ends on {campaign.end}, and {seen} of its {campaign.days} days are in."
    if money and profit is None:
        notes = [*notes, "Profit needs the margin. Measure again with it, such as `--margin 0.4`."]
    if profit is not None and campaign.cost is None:
        notes = [*notes, "Profit does not count the cost of mailing. Measure again with it per person, as --cost."]
    return Result(
        last_day=window.last_day,
        over=over,
        verdict=verdict,
        reason=reason,
        mailed=len(mailed),
        held_out=len(held_out),
        mailed_buyers=int(mailed["ordered"].sum()),
        held_out_buyers=int(held_out["ordered"].sum()),
        extra_orders=_extra(orders),
        extra_spend=_extra(spend) if spend else None,
        extra_profit=profit,
        margin=window.margin,
        p=min((e.p_adjusted for e in (orders, *earned) if e.p_adjusted is not None), default=None),
        mailed_curve=_curve(mailed, window, seen),
        held_out_curve=_curve(held_out, window, seen),
        notes=notes,
    )


def _extra(effect: Effect, cost: float = 0) -> Extra:
    low, high = (None if end is None else round((end - cost) * effect.people, 4) for end in (effect.low, effect.high))
    return Extra(value=round(((effect.difference or 0) - cost) * effect.people, 4), low=low, high=high)


def _verdict(
    orders: Effect, earned: Effect | None, profit: Extra | None, costly: bool
) -> tuple[Literal["worked", "hurt", "cannot tell"], str]:
    """Money decides where it is clear, and orders where it is not."""
    what = "profit" if profit else "spend"
    paid = profit is None or (profit.low is not None and profit.low > 0)
    if earned and earned.verdict == "better" and paid:
        return "worked", f"Those mailed brought more {what} than the holdout, by more than chance explains."
    if earned and earned.verdict == "worse":
        return "hurt", f"Those mailed brought less {what} than the holdout, by more than chance explains."
    if costly and profit and profit.high is not None and profit.high < 0:
        return "hurt", "The mailing cost more than it brought in."
    unproven = " It is not yet clear that this paid for the mailing." if costly and profit else ""
    if orders.verdict == "better":
        return "worked", f"Those mailed ordered more than the holdout, by more than chance explains.{unproven}"
    if orders.verdict == "worse":
        return "hurt", "Those mailed ordered less than the holdout, by more than chance explains."
    if earned and earned.verdict == "better":
        return "worked", f"Those mailed spent more than the holdout, by more than chance explains.{unproven}"
    return "cannot tell", "The gap between those mailed and the holdout could be chance."


def _curve(arm: pl.DataFrame, window: Window, days: int) -> list[float]:
    bought = window.bought.join(arm.select("key"), on="key", how="semi")
    daily = np.bincount(bought["day"].to_numpy(), bought["orders"].to_numpy(), days)
    return (daily.cumsum() / len(arm)).round(6).tolist()


def overlaps(store: Store, number: int, campaign: Campaign) -> list[str]:
    """A note for each later campaign that began in this one's window, and so reached its mailed people alone."""
    notes = []
    for later, other in store.campaigns().items():
        if later > number and other.start <= campaign.end and not other.closed:
            mine, theirs = (store.table(n, "features", ["key", "mailed"]).filter("mailed") for n in (number, later))
            if both := len(mine.join(theirs, on="key")):
                notes.append(
                    f"{both:,} of those mailed were also on the list of {other.name} during the window, so part of "
                    "this result may be that campaign's."
                )
    return notes
