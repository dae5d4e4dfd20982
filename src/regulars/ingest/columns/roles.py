"""Which column plays which role: the user's word first, then the layout's, then the usual headers."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

from regulars.core.errors import InputError
from regulars.core.shell import mapped
from regulars.core.text import bare, find_column, listed, matching, plain
from regulars.history.people import country_column
from regulars.history.records import Export
from regulars.ingest.columns.by_hand import ask_if_written_once, find_dittos
from regulars.ingest.columns.clues import kind_of, says
from regulars.ingest.columns.customers import ask_about_namesakes, find_customer, known_by_name, warn_of_several_ids
from regulars.ingest.columns.draft import Draft
from regulars.ingest.columns.foreign import ask_in_other_languages
from regulars.ingest.columns.identity import ask_for_time, settle_identity
from regulars.ingest.columns.layouts import GENERIC, Layout, headed
from regulars.ingest.columns.leftovers import ask_about_names, ask_for_product, find_by_cells
from regulars.ingest.columns.missing_money import ask_unexplained, find_money, pass_over_a_total, pass_over_words
from regulars.ingest.columns.money import settle_money
from regulars.ingest.columns.order_ids import ask_if_unnumbered
from regulars.ingest.columns.rivals import ask_about_rivals, ask_if_cents
from regulars.ingest.columns.states import (
    ask_about_states,
    ask_if_unsold,
    refuse_a_ledger,
    settle_states,
)
from regulars.ingest.columns.summaries import find_summaries
from regulars.ingest.columns.unknown import ask_about_unknown_columns
from regulars.ingest.columns.unpaid import ask_if_unpaid
from regulars.ingest.columns.vendors import recognise
from regulars.ingest.columns.vocabulary import ATTRIBUTES, CONTACTS, HEADERS, LINE_MONEY, MONEY
from regulars.ingest.settings import Question, ReadSettings
from regulars.ingest.sources.tables import InputTable

SIDE_TABLES = ("items.", "customers.")
"""What starts a `--map` role that is meant for the catalogue or the customer table."""
ORDER_MONEY = ("order_subtotal", "order_discount", "order_shipping", "order_tax", "order_total", "order_refund")
_STAND_IN = ("customer", "other_name")
_PRODUCT = ("item", "name", "category")
_OF_THE_ACCOUNT = r"converted|foreign|balance|^fee$|on fee|^net$"
"""Figures of a processor or a ledger, which say nothing of the goods."""
_WEIGHTY = {"time", "customer", "order", "quantity", *MONEY}
_GIVEN_BY = {
    "item": {"name", "category"},
    "amount": set(MONEY),
    "cost": {"unit_cost"},
    "discount": {"discount_rate", "unit_discount", "order_discount", "order_subtotal"},
    "shipping": {"order_shipping"},
    "consent": {"opt_out"},
    "time": {"day"},
    "undated": {"order_refund", "returned", "status", "payment_status", "delivery_status"},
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
    proven: frozenset[str]
    """The roles that the file's own arithmetic bears out."""
    notes: list[str]
    """What its cells showed, in words."""
    warnings: list[str]
    unused: list[str]
    joined: bool
    """Whether its rows took cells from other tables, so that a blank means a missing row there."""
    by_name: bool
    """Whether customers are known by their names or phones."""
    dittos: frozenset[str]
    """The roles in which a ditto mark stands for the cell above."""

    @property
    def falls_back_on_address(self) -> bool:
        """Whether a row without a customer's id is known by its address."""
        return "email" in self.columns and self.columns.get("other_id") == self.columns["email"] != self.columns.get(
            "customer"
        )

    @property
    def falls_back_on_phone(self) -> bool:
        """Whether a row with neither an id nor an address is known by its phone number."""
        customer = self.columns.get("customer")
        return customer is not None and self.columns.get("phone", customer) != customer


def usual_columns(
    columns: Sequence[str],
    headers: Mapping[str, Sequence[str]],
    found: dict[str, str],
    alike: Callable[[Sequence[str]], bool] = lambda columns: False,
) -> None:
    """Add to `found` the roles that it lacks and that a free column's header suggests.

    Between columns with nearly the same header the user must choose, unless they are `alike`.
    """
    by_header: dict[str, list[str]] = {}
    for column in columns:
        by_header.setdefault(bare(column), []).append(column)
    for role in (role for role in headers if role not in found):
        taken = {column for other, column in found.items() if not (role in CONTACTS and other in _STAND_IN)}
        free = (
            [column for column in by_header[header] if column not in taken]
            for header in headers[role]
            if header in by_header
        )
        if best := next(filter(None, free), None):
            if len(best) > 1 and role in _WEIGHTY and not alike(best):
                answers = {column: {"map": {role: column}} for column in best}
                remedy = f"Choose one, as in {mapped(role, best[0])}."
                if role == "price":
                    answers = {f"{name}: for one unit": {"map": {role: name}} for name in best}
                    answers |= {f"{name}: the line's total": {"map": {"amount": name}} for name in best}
                    remedy = f"Choose one, as in {mapped(role, best[0])} if it is for one unit, or "
                    remedy += f"{mapped('amount', best[0])} if for the whole line."
                raise Question(f"The columns {listed(best)} could each be the {role}.", remedy, answers)
            found[role] = best[0]


def assign_roles(
    table: InputTable, settings: ReadSettings, everywhere: Sequence[str], earlier: Sequence[Export] = ()
) -> Roles:
    """The roles of a table of orders.

    Args:
        everywhere: The columns of all the tables that are read with it.
        earlier: Exports like it. The customer's column stays theirs, and so do all roles if one is larger, unless the
            user now says otherwise.
    """
    precedent = max((one for one in earlier if one.rows > table.rows), key=lambda one: one.rows, default=None)
    latest = max(earlier, key=lambda one: one.added, default=None)
    given = {**table.roles, **_given(table, settings, everywhere)}
    layout = recognise(table.columns)
    ignored = [column for name in settings.ignore for column in matching(table.columns, name)]
    usable = [column for column in table.columns if column not in ignored]
    found = dict(given)
    for role, names in layout.roles.items():
        columns = headed(usable, names)
        if (
            columns
            and role not in found
            and (columns[0] not in given.values() or role in (*CONTACTS, "other_id", "other_phone"))
        ):
            found[role] = columns[0]
    inherited = {} if layout is not GENERIC else _inherited(table, given, precedent)
    draft = Draft(table, found, given.keys(), ignored, bool(inherited))
    draft.earlier = _inherited(table, given, latest)
    if layout is not GENERIC:
        if "customer" in given and draft.guessed("other_name"):
            del found["other_name"]  # the user has said who ordered
        if "customer" not in given and (theirs := draft.earlier.get("customer")) in usable:
            found["customer"] = theirs  # it may have been chosen before the layout was known
        extras = ("time", "customer", "category", "email", "phone", "consent", "unit_cost", "profit", "brand")
        usual_columns(usable, {role: HEADERS[role] for role in (*extras, "deleted", "test")}, found)
        if not draft.earlier and (contact := draft.first_role("email", "phone")):
            found.setdefault("customer", found[contact])
        if not draft.earlier and "customer" not in found and "customer" in layout.roles:
            find_customer(draft)
        _check_layout(draft, layout)
    elif precedent and inherited:
        found |= {role: column for role, column in inherited.items() if role not in given and column not in ignored}
        _prove(draft, [name for name in usable if plain(name) not in precedent.headers])
    else:
        if any(given.get(role) for role in LINE_MONEY):  # the user has said which column is the money
            found |= {role: "" for role in LINE_MONEY if role not in given}
        found |= {role: name for role, name in draft.earlier.items() if role == "customer"} | found
        _prove(draft, usable)
    if not draft.column("time") and not (draft.column("month") and draft.column("day")):
        ask_for_time(draft)
    if draft.column("time") and layout is GENERIC:
        ask_if_written_once(draft)
    if draft.column("time"):
        ask_if_unpaid(draft)
    ask_about_names(draft)
    warn_of_several_ids(draft)
    if table.passed_over > 1:
        draft.warnings.append(f"Another table, of {table.passed_over} dated rows, lies above this one and is not read.")
    if settings.amounts is None and not earlier:
        ask_if_cents(draft, named=layout is not GENERIC)
    found = _once_an_order({role: column for role, column in found.items() if column}, table, given)
    wanted = ATTRIBUTES | set(map(plain, settings.attributes))
    attributes = [column for column in table.columns if plain(column) in wanted and column not in found.values()]
    attributes = attributes if "customer" in found else [one for one in attributes if country_column([one])]
    unused = [column for column in table.columns if column not in {*found.values(), *attributes}]
    proven, joined = frozenset(draft.proven), bool(table.joined)
    dittos, said, named = find_dittos(draft), (draft.notes, draft.warnings), known_by_name(draft)
    return Roles(layout, found, frozenset(given), attributes, proven, *said, unused, joined, named, dittos)


def _once_an_order(found: dict[str, str], table: InputTable, given: Mapping[str, str]) -> dict[str, str]:
    """A figure from a table of orders is the whole order's, whatever it was taken for. A line's would multiply."""
    whole = dict.fromkeys(LINE_MONEY, "order_total") | {"shipping": "order_shipping"}
    whole |= {"discount": "order_discount"} if "discount" in given else {}  # unasked, it may be a share
    for role in (*whole, "quantity", "cost", "profit"):
        if found.get(role) in table.of_orders and (column := found.pop(role)) and role in whole:
            found = found | {whole[role]: column} if role in given else {whole[role]: column} | found
    return found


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


def _prove(draft: Draft, fresh: Sequence[str]) -> None:
    """Give the usual roles to columns that are `fresh`, and let the cells correct what the headers say."""
    found = draft.found
    usual_columns(fresh, HEADERS, found, partial(_say_the_same, draft))
    cost = draft.guessed("cost")
    if cost and bare(cost) == "cost" and found.get("price") and not found.get("amount") and "unit_cost" not in found:
        draft.take("unit_cost", cost)
    settle_identity(draft)
    if "time" in found:
        settle_states(draft)
        pass_over_words(draft)
        pass_over_a_total(draft)
        find_money(draft)
        blank = {
            role: found.pop(role) for role in _PRODUCT if draft.guessed(role) and draft.first(found[role]).is_empty()
        }
        find_by_cells(draft)
        _prove_money(draft)
        ask_for_product(draft)
        find_summaries(draft)
        ask_about_states(draft)  # again, now that the money and the product are known
        ask_in_other_languages(draft)
        ask_about_unknown_columns(draft)
        found |= {role: name for role, name in blank.items() if role not in found}  # a later export may fill them


def _check_layout(draft: Draft, layout: Layout) -> None:
    """A layout vouches for the columns that it names. Others are added, renamed or left out by whoever exports."""
    if layout.without_status:
        ask_if_unsold(draft, layout.without_status)
    refuse_a_ledger(draft)
    ask_if_unnumbered(draft)
    for accounts in headed(draft.free(), layout.accounts) if layout.accounts else []:
        ask_about_namesakes(draft, accounts)
    if "time" in draft.found:
        if "customer" in layout.carried and draft.share(draft.found["time"], "^Total for "):
            draft.found.setdefault("customer", draft.found["time"])  # each heads their own rows
        if not draft.found.keys() & set(MONEY):
            usual_columns(draft.free(), {role: HEADERS[role] for role in (*MONEY, "quantity")}, draft.found)
            find_money(draft)
            _prove_money(draft)
        elif layout.amount_as_billed and _lists_extras(draft):
            draft.ignored = [*draft.ignored, *(name for name in draft.free() if says(name, _OF_THE_ACCOUNT))]
            _prove_money(draft, billed=True)
        ask_about_states(draft)
        draft.proven.add("discount")  # the layout has named any that is to come off
        ask_unexplained(draft)


def _prove_money(draft: Draft, *, billed: bool = False) -> None:
    settle_money(draft)
    ask_about_rivals(draft, billed=billed)


def _lists_extras(draft: Draft) -> bool:
    """Whether a column without a role holds tax, shipping or tips."""
    extras = (name for name in draft.free() if kind_of(name) in ("tax", "shipping", "tip"))
    return any(
        draft.is_numeric(name) and draft.numbers(name).abs().sum() for name in extras if not says(name, "on fee")
    )


def _say_the_same(draft: Draft, columns: Sequence[str]) -> bool:
    """Whether the columns hold the same numbers, written in different ways."""
    first, *others = (draft.numbers(column) for column in columns)
    return first.count() > 0 and all(first.equals(other) for other in others)
