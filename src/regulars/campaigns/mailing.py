"""Writing a recorded campaign's list, the first time or again."""

from pathlib import Path

import polars as pl

from regulars.campaigns.audience import Customers
from regulars.campaigns.consent import Consent, among
from regulars.campaigns.contacts import leave_out_taken
from regulars.campaigns.funnel import Funnel
from regulars.campaigns.lists import list_file, list_rows, reachable, write_list
from regulars.campaigns.planning import fingerprints
from regulars.campaigns.records import Campaign
from regulars.campaigns.sending import checked_day
from regulars.campaigns.store import Store
from regulars.core.errors import InputError
from regulars.core.settings import flag_of
from regulars.requests.campaigns import DrawSettings, PlanRequest, Terms
from regulars.store.modes import make_folder

_SINCE = {
    "refused": "they do not now have consent",
    "contact cap": "{} takes them within the contact cap",
    "no address": "this tool has no address for them",
}


def check_same_draw(campaign: Campaign, draw: DrawSettings) -> None:
    """Refuse to pass an old draw off as the answer to different flags."""
    drawn = fingerprints(DrawSettings(holdout=campaign.holdout, days=campaign.days)) | campaign.drawn_with
    if changed := [name for name, mark in fingerprints(draw).items() if drawn.get(name) != mark]:
        raise InputError(
            f"{campaign.name} was already drawn with another {flag_of(changed[0])}, and is never redrawn. "
            "Use a new --name for a new draw, or leave the flag out to write the same list again.",
            setting=changed[0],
        )


def with_terms(campaign: Campaign, terms: Terms) -> Campaign:
    """The campaign under whichever terms are given."""
    changed = campaign.model_copy(update=terms.narrowed(Terms).model_dump(exclude_none=True))
    if changed.start != campaign.start:
        checked_day(changed.start, changed.as_of)
    return changed


def list_path(store: Store, name: str, number: int | None, request: PlanRequest) -> Path:
    """Where the list goes, checked before anything is drawn. Only this campaign's own list is ever replaced."""
    if (out := request.out) is None:
        return store.shop / "lists" / list_file(name, request.format)
    return own_path(store, out, number, "this campaign's list")


def own_path(store: Store, out: Path, number: int | None, what: str) -> Path:
    """The place that `--out` names, if that is free or holds a list that was written under this number."""
    path = out.resolve()
    if path.suffix.lower() != ".csv" or not path.parent.is_dir():
        raise InputError(f"--out is {out}. Name a .csv file in a folder that exists.", setting="out")
    if path.exists() and not any(other.path == path and other.campaign == number for other in store.lists()):
        raise InputError(f"{out} already exists and is not {what}. Give --out another name.", setting="out")
    return path


def mail(
    store: Store,
    number: int,
    campaign: Campaign,
    members: pl.DataFrame,
    customers: Customers,
    consent: Consent,
    path: Path,
    request: PlanRequest,
) -> tuple[int, list[str]]:
    """Write the list of those drawn for mailing who may still be mailed; give its length and any remarks."""
    mailed = members.filter("mailed")
    now = consent.apply(mailed.join(customers.table.select("key", "consent"), on="key", how="left"))
    refusing = customers.table.filter(~pl.col("consent"))["address"]
    funnel = Funnel(now.sort("customer"))
    funnel.keep(pl.col("consent").fill_null(not request.consented_only) & ~among(refusing), "refused")
    if campaign.cap_days is not None and not (
        campaign.sent or campaign.result
    ):  # its day may have moved since the draw
        leave_out_taken(funnel, store, campaign.start, but=campaign.name)
    allowed = len(funnel.people)
    funnel.keep(reachable(request), "no address")
    if allowed and funnel.people.is_empty():
        raise InputError(
            f"No address was known for anyone in {campaign.name} when it was drawn, so there is no "
            f"{request.format} list. Use `--format csv`.",
            setting="format",
        )
    rows = list_rows(customers.with_products(funnel.people, request), campaign.name, request)
    remarks = [
        f"{one.people:,} who were drawn for mailing are not in this list, as {_SINCE[one.reason].format(one.name)}."
        for one in funnel.left_out
    ]
    make_folder(path.parent)
    store.note_list(path, number, request)
    write_list(rows, path, request)
    return len(rows), remarks
