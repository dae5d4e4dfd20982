"""Correcting for later campaigns that drew on one arm alone, as those planned before the contact cap did.

Such a campaign's own holdout is a random sample of the people whom it took. Weighted up, they stand for all of them.
"""

from typing import NamedTuple

import polars as pl

from regulars.campaigns.records import Campaign
from regulars.campaigns.store import Store

FEWEST = 10
"""The people who must have been held out of a later campaign, to stand for the rest."""
NEGLIGIBLE = 0.01
"""Where they are too few, a later campaign may have mailed this share of the arm and be passed over."""


class Overlap(NamedTuple):
    """What later campaigns did to a campaign's mailed arm."""

    weights: pl.Series
    """For each member, how many people they stand for."""
    names: list[str]
    people: int
    corrected: bool


def one_sided(store: Store, number: int, campaign: Campaign, members: pl.DataFrame) -> Overlap | None:
    """None unless a list that went out before the window ended took some of those mailed and none of the holdout."""
    weight, theirs = pl.col("weight"), pl.col("theirs")
    people, names, corrected = members.select("key", "mailed", weight=1.0, taken=False), list[str](), True
    for later, other in store.campaigns().items():
        if later <= number or other.cap_days is not None or other.not_sent or other.start > campaign.end:
            continue
        arms = store.table(later, "features", ["key", "mailed"]).rename({"mailed": "theirs"})
        people = people.drop("theirs", strict=False).join(arms, on="key", how="left", maintain_order="left")
        both = people.filter(theirs.is_not_null(), weight > 0)
        spared = both.filter(~theirs)
        if both.is_empty() or not both["mailed"].all():
            continue
        if len(spared) < FEWEST:
            if len(both) > NEGLIGIBLE * campaign.mailed:
                corrected, names = False, [*names, other.name]
            continue
        stands_for = float(both["weight"].sum()) / float(spared["weight"].sum())
        factor = pl.when(theirs).then(0.0).when(~theirs).then(stands_for)
        people = people.with_columns(weight * factor.otherwise(1.0), taken=pl.col("taken") | theirs.is_not_null())
        names.append(other.name)
    return Overlap(people["weight"], names, int(people["taken"].sum()), corrected) if names else None
