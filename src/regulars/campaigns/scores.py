"""Everyone's scores for a mail tool, with no campaign."""

from pathlib import Path

import polars as pl

from regulars.campaigns.audience import Customers
from regulars.campaigns.consent import bring_up_to_date
from regulars.campaigns.funnel import Funnel, check_consent, keep_contactable
from regulars.campaigns.lists import list_file, list_rows, write_list
from regulars.campaigns.mailing import own_path
from regulars.campaigns.records import LeftOut
from regulars.campaigns.store import Store
from regulars.core.errors import InputError
from regulars.core.record import Record
from regulars.requests.run import ScoresRequest
from regulars.store.ledger.campaign_tables import WEEKLY
from regulars.store.ledger.uploads import note_details
from regulars.store.modes import make_folder

SCORES = ["orders", "spend", "p_order", "predicted_spend", "value_at_risk", "next_order", "returner"]
"""Beside a list's usual columns."""


class ScoresFile(Record):
    """A file that was written."""

    file: Path
    people: int
    left_out: list[LeftOut]


def one_at_each_address(people: pl.DataFrame) -> pl.DataFrame:
    """Of the customers who have an address, the one at each who ordered last."""
    people = people.drop_nulls("address")
    if not people["address"].is_duplicated().any():
        return people
    return people.sort("last_order", "key", descending=True, nulls_last=True).unique("address", keep="first")


def write_scores(store: Store, customers: Customers, request: ScoresRequest) -> ScoresFile:
    """Write the file of all whom the tool can find, less those who have refused."""
    usual = store.shop / "lists" / "scores" / list_file("scores", request.format)
    path = own_path(store, request.out, WEEKLY, "a file of scores") if request.out else usual
    bring_up_to_date(store, customers, request, remember=True)
    keep_contactable(funnel := Funnel(customers.table), request, request)
    if funnel.people.is_empty() and "no address" in funnel.reasons:
        message = (
            f"A {request.format} file needs addresses: build again with `--customers FILE`, or use `--format csv`."
        )
        raise InputError(message, setting="format")
    if request.format in ("mailchimp", "meta"):  # there, to be uploaded is to be in an audience
        check_consent(funnel.people, request)
    people = customers.with_products(funnel.people.sort("customer"), request, new=request.new_products)
    rows = list_rows(people, None, request, [name for name in SCORES if name in people])
    make_folder(path.parent)
    note_details(store.ledger, people, request.format)
    store.note_list(path, WEEKLY, request)
    write_list(rows, path, request)
    return ScoresFile(file=path, people=len(rows), left_out=funnel.left_out)
