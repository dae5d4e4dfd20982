"""Writing a recorded week's lists, the first time or again."""

from pathlib import Path
from typing import NamedTuple

import polars as pl

from regulars.campaigns.audience import Customers
from regulars.campaigns.lists import ATTRIBUTES, list_file, list_rows, reachable, write_list
from regulars.campaigns.store import Store
from regulars.campaigns.weekly.records import Week
from regulars.campaigns.weekly.store import WeekStore
from regulars.core.errors import InputError
from regulars.requests.campaigns import ListSettings
from regulars.requests.week import WeekRequest, WeekSettings
from regulars.store.ledger.campaign_tables import WEEKLY
from regulars.store.ledger.uploads import note_details
from regulars.store.modes import make_folder

EXTRA = ["message", "reason"]
_READ = ["key", "customer", "email", "phone", "consent", "spend", "predicted_spend", *ATTRIBUTES]


class Lists(NamedTuple):
    """The fields of `WeekPlan` of the same names."""

    list_file: Path | None = None
    uploads: list[Path] = []
    listed: int = 0
    notes: list[str] = []


def needed(settings: WeekSettings, column: str) -> bool:
    """Whether the lists, or a message's `where` or `by`, may read a column of the customers."""
    filters = settings.messages.values()
    return column in _READ or any(one.by or column.casefold() in (one.where or "").casefold() for one in filters)


def keep_listed_columns(customers: Customers) -> None:
    """Drop the others, which in a large shop take most of the memory."""
    customers.table = customers.table.select(name for name in _READ if name in customers.table)


def delete_lists(shop: Path, week: Week) -> None:
    """Those of an earlier draw for that day, which was not sent and could be taken for the new one."""
    for path in (shop / "lists").glob(f"{week.name}.*csv"):
        path.unlink()


def write_lists(store: Store, week: Week, customers: Customers, request: WeekRequest) -> Lists:
    """The plain list, and that for the request's tool, of those with a message who may still be sent it."""
    keep_listed_columns(customers)
    choices = WeekStore(store.ledger).choices(week.start, ["key", "arm", "held_out", "reason"])
    names = pl.Series([message.name for message in week.messages])
    choices = choices.filter(pl.col("arm") > 0, ~pl.col("held_out"))
    choices = choices.select("key", "reason", message=names.gather(choices["arm"] - 1))
    willing = pl.col("consent").fill_null(not request.consented_only) & reachable(request)
    people = customers.table.filter(willing & pl.col("key").is_in(choices["key"].implode()))
    people = people.hstack(people.select("key").join(choices, on="key", maintain_order="left").select(EXTRA))
    if people.is_empty() and len(choices) and not customers.table.select(reachable(request).any()).item():
        raise InputError(
            f"No address is known for any customer, so there is no {request.format} list. Build again with "
            "`--customers FILE`, or use `--format csv`.",
            setting="format",
        )
    gone = week.people - len(people)
    notes = [f"{gone:,} who were drawn are not in this list, as they now lack consent or an address."] if gone else []

    people = customers.with_products(people, request, new=request.new_products)
    make_folder(folder := request.shop.absolute() / "lists")
    plain, uploads = folder / list_file(week.name, "csv"), dict[Path, pl.Expr]()
    write_list(list_rows(people, week.name, ListSettings(), EXTRA), plain, ListSettings())
    if request.format == "meta":  # an audience there has no columns of its own
        uploads = {folder / list_file(f"{week.name}.{name}", "meta"): pl.col("message") == name for name in names}
    elif request.format != "csv":
        uploads = {folder / list_file(week.name, request.format): pl.lit(True)}
    note_details(store.ledger, people, request.format)
    for path, rows in uploads.items():
        store.note_list(store.shop / "lists" / path.name, WEEKLY, request)
        write_list(list_rows(people.filter(rows), week.name, request, EXTRA), path, request)
    return Lists(plain, list(uploads), len(people), notes)
