"""Who is taken by another list. Nothing here looks at anyone's arm, so every list treats an experiment's arms alike."""

from collections.abc import Callable
from datetime import date, timedelta
from functools import partial
from pathlib import Path
from typing import Literal, NamedTuple

import polars as pl

from regulars.campaigns.consent import among
from regulars.campaigns.funnel import Funnel
from regulars.campaigns.records import Campaign
from regulars.campaigns.store import Store
from regulars.campaigns.weekly.store import WeekStore
from regulars.core.progress import log
from regulars.requests.campaigns import SharedSettings
from regulars.requests.week import WeekSettings
from regulars.store.settings import read_settings


class Contact(NamedTuple):
    """A list that was sent, or is about to be."""

    name: str
    kind: Literal["campaign", "week"]
    day: date
    until: date | None
    """The last day of the window in which its two arms are compared, if it has one of its own."""
    people: Callable[[], pl.Series]
    """Gives the keys of the ids and addresses that it drew, those who were held out included."""


def shared_settings(shop: Path) -> SharedSettings:
    """The shop's contact cap and margin."""
    return read_settings(shop, "week", SharedSettings)


def contacts(store: Store) -> list[Contact]:
    """Every list that counts against the cap."""
    weeks = WeekStore(store.ledger)
    return [
        Contact(one.name, "campaign", one.start, one.end if not one.closed else None, partial(_members, store, number))
        for number, one in store.campaigns().items()
        if one.counts_as_sent
    ] + [
        Contact(week.name, "week", week.sent or week.start, None, partial(weeks.contacted, week.start))
        for week in weeks.programme().weeks
        if week.sent or week.being_pushed
    ]


def leave_out_taken(
    funnel: Funnel, store: Store, day: date, *, chosen_on: date | None = None, but: str | None = None
) -> None:
    """Leave out of a list for a day those whom other lists took.

    Args:
        chosen_on: The last day of the orders by which the list picks its people; None if it takes everyone. A choice
            by orders that a running campaign may have caused would favour one of its arms, so it gets neither.
        but: The list's own name, if it has been recorded.
    """
    cap = shared_settings(store.shop).cap_days
    for contact in contacts(store):
        if contact.name == but:
            continue
        if abs((day - contact.day).days) < cap:
            funnel.keep(~among(contact.people()), "contact cap", contact.name)
        elif contact.until and chosen_on and contact.day <= chosen_on and day <= contact.until:
            funnel.keep(~among(contact.people()), "still being measured", contact.name)


def weeks_held_up(store: Store, campaign: Campaign, keys: pl.Series) -> list[str]:
    """A warning if a shop sends weekly messages, and a campaign of those people will stop some."""
    weeks = WeekStore(store.ledger)
    if sent := weeks.sent():
        drawn = weeks.choices(sent[-1].start, ["key", "held_out"]).filter(~pl.col("held_out"))["key"]
        if not (taken := drawn.is_in(keys.implode()).sum()):
            return []
        who = f"It takes {taken:,} of the {len(drawn):,} people drawn for the last weekly list. Expect them to get none"
    elif read_settings(store.shop, "week", WeekSettings).messages:
        who = f"Expect its {len(keys):,} people to get no weekly message"
    else:
        return []
    free = campaign.start + timedelta(max(campaign.days, campaign.cap_days or 0))
    return [
        f"{who} from {campaign.start} until {free}, so that this campaign is measured on its own. "
        "A shorter window or a smaller audience holds up less."
    ]


def warn_of_cap(store: Store, name: str) -> None:
    """Say if a list's new day brings it within the cap of others that drew the same people."""
    cap, known = shared_settings(store.shop).cap_days, contacts(store)
    for moved in (one for one in known if one.name == name):
        for other in known:
            near = other is not moved and abs((moved.day - other.day).days) < cap
            if near and moved.people().drop_nulls().is_in(other.people().implode()).any():
                log.warning(
                    "%s, on %s, has some of the people of %s, on %s. Sending both breaks the contact cap of %d days.",
                    *(name, moved.day, other.name, other.day, cap),
                )


def _members(store: Store, number: int) -> pl.Series:
    people = store.table(number, "features", ["key", "address"])
    return pl.concat([people["key"], people["address"]])
