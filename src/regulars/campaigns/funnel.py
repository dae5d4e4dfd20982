"""Narrowing an audience to those who may be sent something, and counting who is left out and why."""

from dataclasses import dataclass, field

import polars as pl

from regulars.campaigns.lists import reachable
from regulars.campaigns.records import Exclusion, LeftOut
from regulars.core.errors import InputError
from regulars.requests.campaigns import ConsentOptions, ListSettings


@dataclass
class Funnel:
    """The people who remain, and those who were left out."""

    people: pl.DataFrame
    left_out: list[LeftOut] = field(default_factory=list)

    @property
    def reasons(self) -> set[Exclusion]:
        return {one.reason for one in self.left_out}

    def keep(self, condition: pl.Expr, otherwise: Exclusion, name: str | None = None) -> None:
        """`name` is that of the list which took the others, if one did."""
        kept = self.people.filter(condition)
        if len(kept) < len(self.people):
            self.left_out.append(LeftOut(reason=otherwise, people=len(self.people) - len(kept), name=name))
        self.people = kept


def keep_contactable(funnel: Funnel, options: ConsentOptions, settings: ListSettings, *, oldest: bool = False) -> None:
    """Leave out those who refused or whom the tool cannot find, and all but one customer at each address.

    That one is the latest to order or else the `oldest`, who stays the same from list to list.
    """
    funnel.keep(pl.col("consent").fill_null(True), "refused")
    if options.consented_only:
        funnel.keep(pl.col("consent").is_not_null(), "consent not known")
    funnel.keep(reachable(settings), "no address")
    if funnel.people["address"].drop_nulls().is_duplicated().any():  # one inbox must not be in both arms
        order = ["first_order", "key"] if oldest else ["consent", "last_order", "key"]
        funnel.people = funnel.people.sort(order, descending=not oldest, nulls_last=True)
        funnel.keep(pl.col("address").is_null() | pl.col("address").is_first_distinct(), "same address as another")


def check_consent(people: pl.DataFrame, options: ConsentOptions, *, dry_run: bool = False) -> list[str]:
    """Stop if anyone's consent is not known and nobody has vouched for it. A dry run gets that as a note."""
    if options.assume_consent or not (count := people["consent"].null_count()):
        return []
    message = (
        f"Consent to be mailed is not known for {count:,} of the {len(people):,} people chosen; a yes at an old "
        "checkout does not count. Add --consent FILE with their current answers, --consented-only to leave them out, "
        "or --assume-consent to vouch that they agreed."
    )
    if dry_run:
        return [message]
    raise InputError(f"{message} Nothing was drawn.", setting="consent")
