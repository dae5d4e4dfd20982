"""All that a shop holds of one customer: from the build, the history's refusals and the ledger."""

from datetime import date
from pathlib import Path
from typing import Any

import polars as pl

from regulars.campaigns.audience import Customers
from regulars.core.errors import InputError
from regulars.core.progress import log
from regulars.core.record import Record
from regulars.core.text import listed
from regulars.history.ids import customer_key
from regulars.history.orders import scan_lines
from regulars.pipeline.builds import CUSTOMERS, FINDINGS, checked_build
from regulars.pipeline.campaigns import shop_customers
from regulars.pipeline.finding import find_customers
from regulars.sales.customer import CustomerOrder, DueProduct, Favourite, favourites_in, orders_in
from regulars.store.builds import Summary, line_files
from regulars.store.directory import DIRECTORY, PEOPLE
from regulars.store.erased import erased_anywhere
from regulars.store.folder import LINES, Folder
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
    orders: list[CustomerOrder]
    refunds: list[CustomerOrder]
    """Both oldest first. They are empty in a build from before shops kept their orders."""
    favourites: list[Favourite]
    due: list[DueProduct]
    """Their pairs as `due` lists them, likeliest first."""
    due_within: int | None
    """The days that those chances are for. None in a build without its reorder part."""
    mailings: list[CustomerMailing] | None
    """None if the ledger could not be read. Nor is a yes to `consent` then known to stand."""


def profile_of(folder: Folder, text: str) -> tuple[CustomerProfile, Path]:
    """The customer with that id, address or phone number, and the build that they are from."""
    build = checked_build(folder, CUSTOMERS, PEOPLE, DIRECTORY, "items.parquet", f"{FINDINGS}/value/", "reorder/")
    summary, lines = Summary.load(build / "summary"), _lines(build, text)
    if "customer" not in summary.roles:
        raise InputError("This build has no identified customers. Build again with `--map customer=COLUMN`.")
    if lines is not None and lines["purchase"].any():
        customer = lines["customer"][0]
    else:
        lines = _lines(build, customer := _only(find_customers(build, text), text, known=lines is not None))
    if customer_key(customer) in erased_anywhere(folder.path):  # on another host, or before this build was cleaned
        _only([], text, known=False)
    people = shop_customers(folder, build, only=customer)
    mailings = _mailings(folder, people, customer_key(customer))
    row = people.table.row(by_predicate=pl.col("customer") == customer, named=True)
    orders, refunds = ([], []) if lines is None else orders_in(lines)
    due, within = list[DueProduct](), None
    if "reorder" in summary.parts:
        from regulars.pipeline.due import due_for

        due, within = due_for(build, customer_key(customer))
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
        orders=orders,
        refunds=refunds,
        favourites=[] if lines is None else favourites_in(lines),
        due=due,
        due_within=within,
        mailings=mailings,
    )
    return profile, build


def _lines(build: Path, customer: str) -> pl.DataFrame | None:
    """Those of an id, from the one shard that could hold them; None if there are none."""
    if not (build / LINES).exists():
        return None
    key, items = customer_key(customer), pl.read_parquet(build / "items.parquet", glob=False)
    lines = scan_lines(line_files(build, key), items, key).drop_nulls("customer").collect()
    return lines if len(lines) else None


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
            store, theirs = Store(ledger, folder.path), pl.concat([people.table["key"], people.table["address"]])
            only = theirs.drop_nulls().to_list() if len(people.table) <= _HOUSEHOLD else None
            bring_up_to_date(store, people, ConsentOptions(), remember=False, only=only)
            drawn = [(number, row["mailed"][0]) for number, row in store.member(key).items()]
            campaigns, weekly = store.campaigns(), WeekStore(ledger).given_to(key)
    except LedgerUnavailableError as error:
        log.warning("Their mailings and later refusals are not known. %s", error)
        return None
    found = [
        CustomerMailing(day=one.start, name=one.name, held_out=not mailed, status=one.status)
        for one, mailed in ((campaigns[number], mailed) for number, mailed in drawn)
    ]
    found += [CustomerMailing(day=c.day, name=c.message, held_out=c.held_out, reason=c.reason) for c in weekly]
    return sorted(found, key=lambda one: (one.day, one.name))
