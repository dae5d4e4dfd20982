"""Headers in a language that is not known say nothing against any role, so each that matters is asked about."""

from collections.abc import Callable

from regulars.core.text import bare, listed
from regulars.ingest.columns.clues import kind_of, says
from regulars.ingest.columns.draft import Draft
from regulars.ingest.columns.missing_money import could_be_money, which_money
from regulars.ingest.columns.patterns import CODE
from regulars.ingest.columns.vocabulary import KNOWN
from regulars.ingest.columns.whole_orders import repeats_in_orders

_FEW_STATUSES = 12


def _worded(draft: Draft, column: str) -> bool:
    return draft.share(column, r"^[^:]*\p{L}[^:]*$") > 0.9


def _coded(draft: Draft, column: str) -> bool:
    return draft.share(column, CODE) == 1 and draft.share(column, r"^\d\d?$") < 1


def _numbers_rows(draft: Draft, column: str) -> bool:
    return draft.share(column, r"^\d+$") == 1 and draft.first(column).n_unique() == draft.filled > 5


def _counts(draft: Draft, column: str) -> bool:
    return draft.share(column, r"^-?\d{1,3}$") == 1 and 0 < draft.share(column, "^1$") < 1


def _states(draft: Draft, column: str) -> bool:
    return _worded(draft, column) and 1 < draft.first(column).n_unique() <= _FEW_STATUSES


_ROLES: dict[str, tuple[str, tuple[str, ...], Callable[[Draft, str], bool]]] = {
    "order": ("the order's id", (), lambda draft, column: _coded(draft, column) or _numbers_rows(draft, column)),
    "customer": ("who ordered", (), lambda draft, column: _coded(draft, column) or _worded(draft, column)),
    "name": ("the product", ("item", "category", "basket"), _worded),
    "quantity": ("the units", (), _counts),
    "status": ("whether a row was cancelled", ("payment_status", "delivery_status", "action", "cancelled"), _states),
}
"""For each role: what it holds, the roles that serve in its place, and whether a column's cells would suit it."""


def ask_in_other_languages(draft: Draft) -> None:
    """Ask for the first such role that has no column, if neither the time's header nor most others are understood."""
    known = [name for name in draft.table.columns if bare(name) in KNOWN or (kind_of(name) and name.isascii())]
    if draft.earlier or draft.table.headerless or draft.column("time") in known:
        return
    if 3 * len(known) > len(draft.table.columns):
        return
    unknown = [name for name in draft.free() if name not in known and kind_of(name) in ("label", None)]
    lacking = {
        role: names
        for role, (_, others, suits) in _ROLES.items()
        if not draft.found.keys() & {role, *others} and (names := [name for name in unknown if suits(draft, name)])
    }
    for role, names in lacking.items():
        later = ", ".join(other for other in lacking if other != role)
        raise draft.which_column(
            role,
            names,
            f"the headers are not understood, and {listed(names)} may say {_ROLES[role][0]}.",
            f" and do the same for {later}." * bool(later),
        )
    _ask_for_money(draft, unknown)


def _ask_for_money(draft: Draft, unknown: list[str]) -> None:
    """One known word does not show that a total is the line's goods, while other money is not understood."""
    total = draft.guessed("amount")
    if not total or any(map(draft.column, ("price", "gross", "order_subtotal"))):
        return
    if draft.column("line_total"):  # a sum that holds for a line holds for a copy of its order's figures too
        if repeats_in_orders(draft, total):
            raise which_money(draft, [total], [total], [])
        return
    figures = (name for name in unknown if draft.is_numeric(name) and not says(name, "id$"))
    if rivals := [name for name in figures if could_be_money(draft.numbers(name))]:
        raise which_money(draft, [total, *rivals], [total], [])
