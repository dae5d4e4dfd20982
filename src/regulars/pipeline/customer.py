"""All that a shop holds of one customer: from the build, the history's refusals and the ledger."""

from datetime import date
from functools import cached_property
from pathlib import Path
from typing import Any

import polars as pl
from pydantic import Field, computed_field

from regulars.campaigns.audience import Customers
from regulars.core.errors import InputError
from regulars.core.progress import log
from regulars.core.record import Record
from regulars.core.text import listed
from regulars.history.ids import customer_key
from regulars.history.orders import named_lines
from regulars.pipeline.builds import FINDINGS, checked_build
from regulars.pipeline.campaigns import shop_customers
from regulars.pipeline.finding import find_customers
from regulars.sales.customer import CustomerOrder, DueProduct, Favourite, favourites_in, orders_in
from regulars.store.builds import Summary, lines_of
from regulars.store.directory import tables_scanned
from regulars.store.erased import erased_anywhere
from regulars.store.folder import Folder, check_files
from regulars.store.ledger import LedgerUnavailableError, has_ledger, open_ledger

_NOT_ATTRIBUTES = {"key", "address", "email", "phone", "consent"}
_HOUSEHOLD = 20  # more at one address are a marketplace's customers
_FOR_PLANNING = {"customer", "orders", "days_since_first"}


class CustomerMailing(Record):
    """A list for which they were drawn."""

    day: date
    name: str
    """The campaign's, or the weekly message's."""
    held_out: bool
    """If so, they were not on the list."""
    status: str | None = None
    """The campaign's."""
    reason: str | None = None
    """Why the weekly plan chose it."""


class CustomerProfile(Record):
    """One customer, as of the build's day."""

    customer: str
    as_of: date
    money: bool
    horizon: int | None
    """The days that their forecasts are for."""
    scores: dict[str, Any]
    """Their row of the customer table."""
    email: str | None
    phone: str | None
    consent: bool | None
    """As a list would take it now. None if it is not known."""
    attributes: dict[str, Any]
    lines: pl.DataFrame | None = Field(exclude=True, repr=False)
    """As in `Shop.orders`. None in a build from before shops kept their orders, which lists none."""
    favourites: list[Favourite]
    due: list[DueProduct]
    """Their pairs as `due` lists them, likeliest first."""
    due_within: int | None
    """The days that those chances are for. None in a build without its reorder part."""
    mailings: list[CustomerMailing] | None
    """None if the ledger could not be read. Nor is a yes to `consent` then known to stand."""

    @computed_field  # type: ignore[prop-decorator]
    @cached_property
    def orders(self) -> list[CustomerOrder]:
        """Oldest first. They are made when asked for, as an account may have a hundred thousand."""
        return [] if self.lines is None else orders_in(self.lines, bought=True)

    @computed_field  # type: ignore[prop-decorator]
    @cached_property
    def refunds(self) -> list[CustomerOrder]:
        """Oldest first."""
        return [] if self.lines is None else orders_in(self.lines, bought=False)


def profile_of(folder: Folder, text: str) -> tuple[CustomerProfile, Path]:
    """The customer with that id, address or phone number, and the build that they are from."""
    build = checked_build(folder, "items.parquet", f"{FINDINGS}/value/", "reorder/")
    check_files(build, tables_scanned(build).__contains__)
    summary = Summary.load(build / "summary")
    if "customer" not in summary.roles:
        raise InputError("This build has no identified customers. Build again with `--map customer=COLUMN`.")
    found = find_customers(build, text)
    customer = _only(found, text, known=not found and lines_of(build, customer_key(text)) is not None)
    if (key := customer_key(customer)) in erased_anywhere(folder.path):  # on another host, or since this build
        _only([], text, known=False)
    people = shop_customers(folder, build, only=customer)
    mailings = _mailings(folder, people, key)
    row = people.table.row(by_predicate=pl.col("customer") == customer, named=True)
    lines, due, within = lines_of(build, key), list[DueProduct](), None
    if lines is not None:
        items = pl.read_parquet(build / "items.parquet", glob=False)
        if "reorder" in summary.parts:
            from regulars.pipeline.due import due_for

            due, within = due_for(build, lines, items)
        lines = named_lines(lines.lazy(), items).collect()
    profile = CustomerProfile(
        customer=customer,
        as_of=summary.as_of,
        money="amount" in summary.roles,
        horizon=people.horizon,
        scores={name: row[name] for name in people.columns if name not in _FOR_PLANNING}
        | {"order_count": row["orders"]},
        email=row["email"],
        phone=row["phone"],
        consent=None if mailings is None and row["consent"] else row["consent"],
        attributes={name: value for name, value in row.items() if name not in {*people.columns, *_NOT_ATTRIBUTES}},
        lines=lines,
        favourites=[] if lines is None else favourites_in(lines),
        due=due,
        due_within=within,
        mailings=mailings,
    )
    return profile, build


def _only(found: list[str], text: str, *, known: bool) -> str:
    if len(found) > 1:
        raise InputError(f"{len(found):,} customers have {text!r:.80}: {listed(found)}. Give one of those ids.")
    if not found and known:
        raise InputError(f"{text!r:.80} has refunds or other actions but no order, so is not counted as a customer.")
    if not found:
        raise InputError(
            f"No customer of this build has the id, address or phone number {text!r:.80}. Check it, or add the export "
            "that has their orders. Addresses and phone numbers come from the orders, or from --customers."
        )
    return found[0]


def _mailings(folder: Folder, people: Customers, key: int) -> list[CustomerMailing] | None:
    """Their lists, oldest first. The ledger's refusals are applied to the `people` on the way."""
    if not has_ledger(folder.path):
        return []
    from regulars.campaigns.consent import bring_up_to_date
    from regulars.campaigns.store import Store
    from regulars.campaigns.weekly.store import WeekStore
    from regulars.requests.campaigns import ConsentOptions

    try:
        with open_ledger(folder.path) as ledger:
            store = Store(ledger, folder.path)
            only = people.keys().to_list() if len(people.table) <= _HOUSEHOLD else None
            bring_up_to_date(store, people, ConsentOptions(), remember=False, only=only)
            drawn, campaigns, weekly = store.draws_of(key), store.campaigns(), WeekStore(ledger).given_to(key)
    except LedgerUnavailableError as error:
        log.warning("Their mailings and later refusals are not known. %s", error)
        return None
    found = [
        CustomerMailing(day=one.start, name=one.name, held_out=not mailed, status=one.status)
        for one, mailed in ((campaigns[number], mailed) for number, mailed in drawn.items())
    ]
    found += [CustomerMailing(day=c.day, name=c.message, held_out=c.held_out, reason=c.reason) for c in weekly]
    return sorted(found, key=lambda one: (one.day, one.name))
