"""Measuring a campaign on some orders, and deciding which result the ledger keeps."""

from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from regulars.campaigns import learning
from regulars.campaigns.contacts import shared_settings
from regulars.campaigns.deliveries import campaign_deliveries, lists_beside, weekly_deliveries
from regulars.campaigns.outcomes import Evidence, daily_totals, per_person, window_totals
from regulars.campaigns.overlap import one_sided
from regulars.campaigns.profit import costing, purchases
from regulars.campaigns.records import Campaign
from regulars.campaigns.results import Result
from regulars.campaigns.store import Store
from regulars.campaigns.weekly.store import WeekStore
from regulars.core.errors import InputError

COMPLETE = 0.9
"""Orders from elsewhere replace a final result only if they are at least this share of those that it rests on."""


class Reckoning(NamedTuple):
    """A campaign with a new result, whether the ledger took it, and what it taught."""

    campaign: Campaign
    recorded: bool
    lesson: str | None = None


def measure(
    store: Store, number: int, before: Campaign, campaign: Campaign, evidence: Evidence, build: Path
) -> Reckoning:
    """Judge a campaign and record the result, unless that would replace a final one with less.

    Args:
        before: The campaign as the ledger has it.
        campaign: The same, under the terms to use now.
        build: The current build, for the costs of products.
    """
    result, people = _result(store, number, campaign, evidence, build)
    if (final := before.result) and final.over and campaign.start == before.start:
        if final.source == "history" and final.totals == result.totals:  # the export is one that was imported
            result = result.model_copy(update={"source": "history"})
        restated = evidence.from_history and final.source == "history"
        if result.over and not restated and not final.withheld and result.orders < COMPLETE * final.orders:
            result = result.model_copy(
                update={"over": False, "verdict": "cannot tell", "why": "fewer orders", "arms": {}}
            )
        if not result.over:
            return Reckoning(campaign.model_copy(update={"result": result, "gap": None}), recorded=False)
    campaign = campaign.model_copy(update={"result": result, "gap": None})
    kept = [name for name in ("key", *learning.OUTCOMES, learning.PROFIT) if name in people]
    store.update(number, campaign, people.select(kept))
    return Reckoning(campaign, True, learning.relearn(store, campaign.kind) if result.over or before.finished else None)


def forget_result(store: Store, number: int, before: Campaign, campaign: Campaign) -> Campaign:
    """Record a campaign as not measured, and take what it taught out of its kind's model."""
    store.update(number, campaign := campaign.model_copy(update={"result": None, "gap": None}))
    if before.finished:
        learning.relearn(store, campaign.kind)
    return campaign


def _result(
    store: Store, number: int, campaign: Campaign, evidence: Evidence, build: Path
) -> tuple[Result, pl.DataFrame]:
    from regulars.campaigns.verdict import Arms  # loads SciPy, which the other campaign commands do without

    orders, seen, members = evidence.orders, evidence.seen, store.table(number, "features")
    assert seen.last_day is not None
    if members["mailed"].n_unique() < 2:
        raise InputError(f"Everyone in one arm of {campaign.name} has been erased, so it cannot be measured.")
    catalogue, money = pl.read_parquet(build / "items.parquet", glob=False), "amount" in orders.roles
    bought = purchases(orders, campaign.start, seen.last_day, catalogue, daily=True)
    how = costing(bought, campaign.margin, shared_settings(store.shop).margin) if money else None
    window = campaign.start, seen.last_day
    others = chain(campaign_deliveries(store, *window, but=number), weekly_deliveries(WeekStore(store.ledger), *window))
    people, caveats = per_person(campaign, members, bought, how, others), dict[str, dict[str, Any]]()
    if (overlap := one_sided(store, number, campaign, members)) and overlap.corrected:
        people = people.with_columns(overlap.weights)
        caveats["corrected"] = {"people": overlap.people, "names": " and ".join(overlap.names)}
    if money and how is None:
        caveats["no margin"] = {}
    if how and campaign.cost is None:
        caveats["no cost"] = {}
    if how and campaign.discount and how.basis == "margin" and not how.discounts_stated:
        caveats["discount assumed"] = {"discount": campaign.discount}

    arms, unfit = Arms(campaign, people, money), dict[str, Any]()
    if not seen.complete or (overlap and not overlap.corrected):
        unfit = {"verdict": "cannot tell", "why": "overlap" if seen.complete else "gap" if seen.gap else "not over"}
    days = (seen.last_day - campaign.start).days + 1
    mailed, held_out = (_course(people.filter(mailed=arm), bought, days) for arm in (True, False))
    first = campaign.start
    result = Result(
        **dict(arms.judge()) | unfit,
        last_day=seen.last_day,
        days=campaign.days,
        over=seen.complete,
        gap=seen.gap,
        source="history" if evidence.from_history else "export",
        totals=window_totals(daily_totals(orders, first), first, seen.last_day),
        beside=lists_beside(store, WeekStore(store.ledger), number, *window),
        mailed_buyers=mailed[0],
        held_out_buyers=held_out[0],
        margin=how.margin if how else None,
        arms={} if unfit else arms.by_mailing(),
        rounds={} if unfit else arms.rounds(),
        mailed_curve=mailed[1],
        held_out_curve=held_out[1],
        caveats=caveats,
    )
    return result, people


def _course(arm: pl.DataFrame, bought: pl.DataFrame, days: int) -> tuple[int, list[float]]:
    """An arm's buyers, and its orders per person up to each day."""
    arm = arm.select("key", "ordered", weight="weight" if "weight" in arm else pl.lit(1.0))
    theirs = bought.join(arm, on="key")
    daily = np.bincount(theirs["day"].to_numpy(), (theirs["orders"] * theirs["weight"]).to_numpy(), days)
    return round((arm["ordered"] * arm["weight"]).sum()), (daily.cumsum() / len(arm)).round(6).tolist()
