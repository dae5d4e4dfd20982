"""Which column plays which role: the user's word first, then the layout's, then the usual headers."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import polars as pl

from regulars.core.errors import InputError
from regulars.core.text import bare, find_column, listed, matching, plain
from regulars.history.records import Export
from regulars.ingest.columns.layouts import GENERIC, Layout, recognise
from regulars.ingest.columns.money_hints import reconsider_money
from regulars.ingest.columns.vocabulary import ATTRIBUTES, CONTACTS, HEADERS
from regulars.ingest.settings import Question, ReadSettings
from regulars.ingest.sources.tables import InputTable
from regulars.ingest.values.text import as_text

SIDE_TABLES = ("items.", "customers.")
"""What starts a `--map` role that is meant for the catalogue or the customer table."""
LINE_MONEY = ("amount", "gross", "price")
MONEY = (*LINE_MONEY, "order_subtotal", "order_total")
ORDER_MONEY = ("order_subtotal", "order_discount", "order_shipping", "order_tax", "order_total", "order_refund")
_WEIGHTY = {"time", "customer", "order", "quantity", *MONEY}
_GIVEN_BY = {
    "item": {"name", "category"},
    "amount": set(MONEY),
    "cost": {"unit_cost"},
    "discount": {"discount_rate", "order_discount", "order_subtotal"},
    "shipping": {"order_shipping"},
    "consent": {"opt_out"},
    "time": {"day"},
    "undated": {"order_refund", "returned", "status", "payment_status"},
}


def given_roles(roles: Iterable[str]) -> set[str]:
    """These roles, and those that can be worked out from them."""
    given = set(roles)
    return given | {role for role, sources in _GIVEN_BY.items() if given & sources}


@dataclass(frozen=True)
class Roles:
    """How one table is read."""

    layout: Layout
    columns: dict[str, str]
    """Role to column."""
    given: frozenset[str]
    """The roles that the user mapped."""
    attributes: list[str]


def usual_columns(columns: Sequence[str], headers: Mapping[str, Sequence[str]], found: dict[str, str]) -> None:
    """Add to `found` the roles that it lacks and that a free column's header suggests."""
    by_header: dict[str, list[str]] = {}
    for column in columns:
        by_header.setdefault(bare(column), []).append(column)
    for role in (role for role in headers if role not in found):
        taken = {column for other, column in found.items() if not (role in CONTACTS and other == "customer")}
        free = ([column for column in by_header.get(header, []) if column not in taken] for header in headers[role])
        if best := next(filter(None, free), None):
            if len(best) > 1 and role in _WEIGHTY:
                answers = {column: {"map": {role: column}} for column in best}
                remedy = f"Choose one, as in --map '{role}={best[0]}'."
                raise Question(f"The columns {listed(best)} could each be the {role}.", remedy, answers)
            found[role] = best[0]


def assign_roles(
    table: InputTable, settings: ReadSettings, everywhere: Sequence[str], precedent: Export | None = None
) -> Roles:
    """The roles of a table of orders.

    Args:
        everywhere: The columns of all the tables that are read with it.
        precedent: A larger export like it. Its columns keep their roles, unless the user now says otherwise.
    """
    given = {**table.roles, **_given(table, settings, everywhere)}
    layout = recognise(table.columns)
    found = dict(given)
    for role, names in layout.roles.items():
        columns = [column for name in names.split("|") for column in matching(table.columns, name)]
        if columns and role not in found and (columns[0] not in given.values() or role in CONTACTS):
            found[role] = columns[0]
    if layout is not GENERIC:
        extras = ("time", "customer", "category", "email", "phone", "consent", "unit_cost", "profit", "brand")
        usual_columns(table.columns, {role: HEADERS[role] for role in extras}, found)
    elif inherited := _inherited(table, given, precedent):
        found |= inherited
        usual_columns(
            [name for name in table.columns if precedent and plain(name) not in precedent.headers], HEADERS, found
        )
        reconsider_money(table, found, inherited | given)
    else:
        if given.keys() & set(LINE_MONEY):  # the user has said which column is the money
            found |= {role: "" for role in LINE_MONEY if role not in given}
        usual_columns(table.columns, HEADERS, found)
        _second_thoughts(table.sample, found, given)
        reconsider_money(table, found, given)
    found = {role: column for role, column in found.items() if column}
    if "time" not in found and not found.keys() >= {"month", "day"}:
        answers = {column: {"map": {"time": column}} for column in table.columns[:40]}
        seen = f"{table.name} has no column that is known to hold the order's time, among {listed(table.columns)}."
        raise Question(
            seen, "Name it with --map time=COLUMN. If it is in a table of orders, give that file too.", answers
        )
    wanted = ATTRIBUTES | set(map(plain, settings.attributes))
    attributes = [column for column in table.columns if plain(column) in wanted and column not in found.values()]
    return Roles(layout, found, frozenset(given), attributes if "customer" in found else [])


def check_all_orders(tables: Sequence[tuple[str, Mapping[str, str]]]) -> None:
    """Refuse a list of customers or the like among order files: it has days, but each row would pass for an order.

    Each table is given as its name and its roles' columns.
    """
    selling = [bool(roles.keys() & {*MONEY, "item", "name", "category", "brand"}) for _, roles in tables]
    priced = [bool(roles.keys() & {*MONEY, "action"}) for _, roles in tables]
    for alike in (priced, selling):
        if any(alike) and not all(alike):
            (odd, _), (usual, _) = tables[alike.index(False)], tables[alike.index(True)]
            raise InputError(
                f"{odd} does not say what was bought or paid, unlike {usual}. Leave it out, pass it as "
                "--customers or --items, or name its money with --map amount=COLUMN."
            )


def _given(table: InputTable, settings: ReadSettings, everywhere: Sequence[str]) -> dict[str, str]:
    given = {}
    for written, name in settings.map.items():
        role = written.strip().lower()
        if role.startswith(SIDE_TABLES):
            continue
        if role not in HEADERS:
            raise InputError(
                f"--map names the role {written!r}, which does not exist. Roles: {', '.join(HEADERS)}.", setting="map"
            )
        if not name:
            given[role] = ""
        elif matching(table.columns, name) or not matching(everywhere, name):
            given[role] = find_column(table.columns, name, f"In --map {role}=..., the name")
    return given


def _inherited(table: InputTable, given: Mapping[str, str], precedent: Export | None) -> dict[str, str]:
    if precedent is None or any(plain(precedent.columns.get(role, "")) != plain(name) for role, name in given.items()):
        return {}
    return {role: same[0] for role, name in precedent.columns.items() if (same := matching(table.columns, name))}


def _second_thoughts(sample: pl.DataFrame, found: dict[str, str], given: Mapping[str, str]) -> None:
    """Correct what headers alone get wrong, from the first rows."""

    def guessed(role: str, header: str) -> bool:
        return role in found and role not in given and bare(found[role]) == header

    if found.get("clock") and "clock" not in given:
        cells = as_text(sample.get_column(found["clock"])).drop_nulls()
        if cells.str.contains(r"(?:19[1-9]|2\d\d)\d[-/]|[-/.]\d+[-/.]\d|^\d{9}").any():  # whole timestamps
            whole = found.pop("clock")
            found["time"] = given.get("time", whole)
    if guessed("cost", "cost") and found.get("price") and not found.get("amount") and "unit_cost" not in found:
        found["unit_cost"] = found.pop("cost")
    if guessed("name", "name") and _names_people(sample, found):
        person = found.pop("name")
        found.setdefault("buyer" if found.get("customer") else "customer", person)
        others = [column for column in sample.columns if column != person]
        usual_columns(others, {"name": HEADERS["name"]}, found)
    if found.get("name") and bare(found["name"]) in ("productname", "itemname") and "item" not in found:
        usual_columns(sample.columns, {"item": ["product"]}, found)
    if "buyer" not in found:
        usual_columns(sample.columns, {"buyer": ["name", "lastname"]}, found)


def _names_people(sample: pl.DataFrame, found: Mapping[str, str]) -> bool:
    """Whether a column headed only `Name` follows the customer rather than the product."""
    rows = pl.DataFrame(
        {role: as_text(sample.get_column(found[role])) for role in ("name", "item", "customer") if found.get(role)}
    ).drop_nulls()

    def names_per(role: str) -> float:
        return rows.n_unique([role, "name"]) / max(rows.n_unique(role), 1)

    if "customer" not in rows:
        return "item" in rows and names_per("item") > 1.5
    if names_per("customer") > 1.1:
        return False
    if "item" in rows:
        return names_per("item") > 1
    each_their_own = rows.n_unique("name") >= 0.9 * rows.n_unique("customer")
    return each_their_own and (len(rows) > rows.n_unique("customer") or len(rows) > 20 or "email" in found)
