"""Without a status, rows that lack a cell which the others have may be no sales. The role `paid_on` leaves them out."""

import itertools

import polars as pl

from regulars.core.shell import all_mapped
from regulars.core.text import bare, counted
from regulars.ingest.columns.arithmetic import is_material
from regulars.ingest.columns.clues import says
from regulars.ingest.columns.draft import Draft
from regulars.ingest.settings import Question

_SETTLED = r"^(converted|settled|captured) amount$|^(stripe )?fee$"
_SAY_IF_PAID = {"status", "payment_status", "action", "paid_on"}


def ask_if_unpaid(draft: Draft) -> None:
    """Ask about the first sign of such rows."""
    money = draft.column("amount") or draft.column("order_total")
    if not money or draft.found.keys() & _SAY_IF_PAID:
        return
    _uncharged(draft, money)
    if not draft.earlier:
        _undated(draft, money)
        _unnumbered(draft, money)


def _blank(draft: Draft, column: str) -> pl.Series:
    return draft.texts(column).is_null() & draft.texts(draft.found["time"]).is_not_null()


def _whether_sold(draft: Draft, seen: str, shown: list[str], rows: pl.Series) -> Question:
    """The last of the `shown` columns is the one that sales fill."""
    roles = {"paid_on": shown[-1]} | ({"order": shown[-1]} if shown[-1] == draft.column("order") else {})
    return draft.question(
        seen,
        f"Add {all_mapped(roles)} to leave them out, or --map paid_on= if they are sales.",
        {"leave them out": {"map": roles}, "they are sales": {"map": {"paid_on": ""}}},
        [draft.column("time"), *shown],
        rows,
    )


def _uncharged(draft: Draft, money: str) -> None:
    """A payment that was only begun has neither a charge's id nor any money settled."""
    ids = [name for name in draft.table.columns if bare(name) in ("id", "chargeid")]
    settled = [name for name in draft.table.columns if says(name, _SETTLED)]
    for column, other in itertools.product(ids, settled):
        blank, begun = draft.texts(column).is_null(), _blank(draft, column) & (draft.sizes(money) > 0)
        if begun.any() and not blank.all() and (blank == draft.texts(other).is_null()).all():
            seen = f"{column!r} and {other!r} are blank on {counted(int(begun.sum()), 'row')}, which may be unpaid."
            raise _whether_sold(draft, seen, [money, column, other], begun)


def _undated(draft: Draft, money: str) -> None:
    """Orders that have no money lack a day that all others have."""
    for column in (name for name in draft.free() if draft.share(name, r"\d[-/.]\d\d?[-/.]\d+") == 1):
        blank = _blank(draft, column)
        if blank.sum() >= 3 and draft.numbers(money).filter(blank).eq_missing(0).all():
            seen = f"{column!r} is blank only where {money!r} is 0, so those orders may never have been paid."
            raise _whether_sold(draft, seen, [money, column], blank)


def _unnumbered(draft: Draft, money: str) -> None:
    """Money with no order and no product, among rows that have both, may be a payout, a charge or a subtotal."""
    order, product = draft.column("order"), draft.column("name") or draft.column("item")
    if not order or not product or order == draft.found["time"]:
        return
    odd = _blank(draft, order) & _blank(draft, product) & (draft.sizes(money) > 0)
    whole = draft.texts(order).is_not_null() & draft.texts(product).is_not_null()
    if odd.sum() < whole.sum() and is_material(draft.sizes(money).filter(odd).sum(), draft.sizes(money)):
        seen = f"{order!r} and {product!r} are blank on {counted(int(odd.sum()), 'row')}, which may be no sales."
        raise _whether_sold(draft, seen, [money, product, order], odd)
