"""This week: which of a build's actions can be planned and measured now, ranked on one scale."""

from collections.abc import Sequence
from itertools import count
from pathlib import Path
from typing import Literal

import polars as pl

from regulars.analysis import Action
from regulars.campaigns.baseline import detectable
from regulars.campaigns.records import Campaign
from regulars.core.errors import InputError
from regulars.core.progress import log
from regulars.core.record import Record
from regulars.pipeline.builds import BuildFindings
from regulars.pipeline.campaigns import free_customers
from regulars.pipeline.prospects import PROSPECTS, WINDOWS
from regulars.requests.campaigns import HOLDOUT
from regulars.store.folder import Folder

DESIGNS = [(HOLDOUT, WINDOWS[0]), (0.5, WINDOWS[0]), (0.5, WINDOWS[1])]
"""The holdouts and windows to try, the cheapest first."""
FEWEST = 40
ODDS_RISE = 0.2


class Proposal(Record):
    """An action as it stands today."""

    action: Action
    status: Literal["ready", "running", "too small"]
    name: str
    """That of the campaign which is running, or else one that is free."""
    matched: int
    people: int
    """Those who have not refused, and whom no other list has taken."""
    consent_known: bool
    worth: float
    """What one message would add in the first of `WINDOWS`, if it raised the odds of an order by `ODDS_RISE`.

    A total would rank the lists by their size, and a week has only one message for each person."""
    holdout: float = HOLDOUT
    days: int = WINDOWS[0]
    lift: float | None = None
    """The smallest rise in orders that a campaign with that holdout and window would probably detect."""


def agenda(folder: Folder, build: Path, found: BuildFindings, campaigns: Sequence[Campaign]) -> list[Proposal] | None:
    """A proposal for each action that anyone matches, those worth most first. Without money, orders are counted.

    None, with a warning, if it cannot be told who is free: that must not cost the user a build.
    """
    if not (build / PROSPECTS).exists() or (prospects := pl.read_parquet(build / PROSPECTS, glob=False)).is_empty():
        return []
    share = prospects["share"][0]
    sampled = prospects["customer"].to_list() if share < 1 else None
    try:
        customers = free_customers(folder, build, sampled).table
    except InputError as error:
        log.warning("This week proposes nothing. %s", error)
        return None
    free = customers.select("customer", known=pl.col("consent").is_not_null())
    prospects = prospects.join(free, on="customer", how="left")
    if "amount" not in found.summary.roles:
        prospects = prospects.with_columns(average_order=1.0)
    proposals = [_appraise(action, prospects, share, campaigns) for action in found.actions()]
    return sorted((one for one in proposals if one.matched), key=lambda one: -one.worth)


def _appraise(action: Action, prospects: pl.DataFrame, share: float, campaigns: Sequence[Campaign]) -> Proposal:
    matched = prospects.filter(pl.col("actions").list.contains(action.name))
    free, chance = matched.drop_nulls("known"), 1 - (-pl.col(str(WINDOWS[0]))).exp()
    moved = (1 + ODDS_RISE) * chance / (1 + ODDS_RISE * chance) - chance
    taken = {one.name.lower() for one in campaigns}
    names = (action.name + f"-{n}" * (n > 1) for n in count(1))
    proposal = Proposal(
        action=action,
        status="too small",
        name=next(name for name in names if name.lower() not in taken),
        matched=round(len(matched) / share),
        people=round(len(free) / share),
        consent_known=free["known"].all(),
        worth=free.select((moved * pl.col("average_order")).mean()).item() or 0.0,
    )
    if running := [one.name for one in campaigns if one.is_open and one.filter == action.audience]:
        return proposal.model_copy(update={"status": "running", "name": running[-1]})
    for holdout, days in DESIGNS if proposal.people >= FEWEST else []:
        least = detectable(free[str(days)], proposal.people, round(proposal.people * holdout))
        proposal = proposal.model_copy(update={"holdout": holdout, "days": days, "lift": least.lift})
        if not least.weak:
            return proposal.model_copy(update={"status": "ready"})
    return proposal
