"""Columns whose header says nothing that is known. Each is tried as the order, the customer and the money.

If its cells would suit a role and the reading would then differ, the user is asked.
"""

import polars as pl

from regulars.core.shell import argument, mapped
from regulars.core.text import bare, plain
from regulars.ingest.columns.arithmetic import is_material
from regulars.ingest.columns.clues import kind_of, says
from regulars.ingest.columns.draft import Draft
from regulars.ingest.columns.identity import ADDRESS, CODE, ID, NOT_THE_BUYERS
from regulars.ingest.columns.leftovers import GOODS_WORD, NOT_GOODS, days_of, is_the_orders, whose
from regulars.ingest.columns.order_sums import GOODS, order_sums, place
from regulars.ingest.columns.vocabulary import ATTRIBUTES, KNOWN, LINE_MONEY, MONEY
from regulars.ingest.values.numbers import CENT

_OTHER_THINGS = (
    r"categ|vari|option|modif|title|descr|brand|style|location|place|street|town|village|county|district|provinc|suburb"
    r"|area|zone|pin\b|zip|post|cidad|ciudad|bairro|barrio|localidad|direc|endere|track|carrier|courier|device|machine"
    r"|terminal|register|batch|session|shift|campaign|utm|tags?\b|message|memo|coment|\bnota|observ|unnamed|^column\b"
    r"|\b(kota|kabupaten|provinsi|ville|stadt|ort|citta|comuna|municipio|sehir|ilce)\b|alamat|adres|город"
)
_FEWEST, _MANY = 4, 50


def ask_about_unknown_columns(draft: Draft) -> None:
    """Raise a question about the first such column that could change the orders, the customers or the money."""
    if draft.earlier:
        return
    for column in (name for name in draft.free() if name not in draft.explained and len(draft.first(name))):
        if _is_understood(column) or draft.texts(column).n_unique() < 2:
            continue
        _as_money(draft, column)
        _as_order(draft, column)
        _as_customer(draft, column)


def _is_understood(header: str) -> bool:
    if bare(header) in KNOWN or plain(header) in ATTRIBUTES:
        return True
    if says(header, f"{NOT_GOODS}|{NOT_THE_BUYERS}|{GOODS_WORD}|{_OTHER_THINGS}"):
        return True
    return kind_of(header) is not None and not says(header, ID)


def _as_money(draft: Draft, column: str) -> None:
    """A figure for each order that is near its lines, but often below them, may be what was paid."""
    if not draft.is_numeric(column) or not draft.share(column, r"[.,]\d\d?\D*$") or says(column, ID):
        return
    if not any(map(draft.column, MONEY)):
        return
    if any(map(draft.column, ("order_total", "order_subtotal", "line_total"))) or "order_total" in draft.given:
        return
    if not draft.column("order") or not is_the_orders(draft, column) or not any(map(draft.column, LINE_MONEY)):
        return
    orders, figure = order_sums(draft, None, [column]), pl.col(place(draft, column))
    near, short = orders.select(
        near=(figure / GOODS).is_between(0.5, 1.5).mean(),
        short=(GOODS - figure).clip(0).sum(),
    ).row(0)
    if len(orders) >= _FEWEST and near >= 0.9 and is_material(short - CENT, orders["goods"]):
        raise draft.question(
            f"{column!r} is near each order's lines, but below them, so it may be what was paid.",
            f"Add {mapped('order_total', column)} if it is, or else --ignore {argument(column)}.",
            {"it is the order's total": {"map": {"order_total": column}}, "it is not": {"ignore": [column]}},
            [draft.column("order"), draft.column(draft.first_role(*LINE_MONEY)), column],
            draft.sizes(column) > 0,
        )


def _as_order(draft: Draft, column: str) -> None:
    """Codes that each belong to one day and one customer may part orders, or join rows, where the default does not."""
    if "order" in draft.found or (not any(map(draft.column, MONEY)) and draft.column("action")):
        return
    if draft.share(column, CODE) < 1 or draft.share(column, r"^..?$") > 0.1 or draft.texts(column).has_nulls():
        return
    customer, lines = draft.column("customer"), any(map(draft.column, ("item", "name")))
    rows = pl.DataFrame({"id": draft.texts(column), "day": days_of(draft)})
    rows = rows.with_columns(customer=draft.texts(customer) if customer else None)
    ids, known = rows.n_unique("id"), rows.drop_nulls("customer")
    usual = known.n_unique(["day", "customer"]) + len(rows) - len(known)
    if ids < _FEWEST or ids == usual or ids != rows.n_unique() or (lines and ids == len(rows)):
        return
    if len(rows["id"].rle()) <= 1.25 * ids and (not lines or _holds_products_together(draft, column)):
        raise draft.which_column(
            "order", [column], f"no column is known to hold the order's id, but {column!r} would make {ids:,} orders."
        )


def _holds_products_together(draft: Draft, column: str) -> bool:
    product = draft.texts(draft.column("item") or draft.found["name"])
    rows = pl.DataFrame({"id": draft.texts(column), "product": product})
    return rows.n_unique() > rows.n_unique("id")


def _as_customer(draft: Draft, column: str) -> None:
    """Many short labels, one for each order, that do not merely follow the product or the day."""
    if "customer" in draft.found or not is_the_orders(draft, column):
        return
    if draft.share(column, rf"{ADDRESS}|^[^\s.,:/]+$|^\D+$") < 0.9 or draft.share(column, r"^(\S+\s+){5}") > 0.1:
        return
    product = draft.column("item") or draft.column("name")
    rows = pl.DataFrame({"id": draft.texts(column), "day": days_of(draft)})
    rows = rows.with_columns(product=draft.texts(product) if product else None).drop_nulls("id")
    ids, orders = rows.n_unique("id"), draft.orders().n_unique() if draft.column("order") else len(draft.rows)
    if product and rows.n_unique(["id", "product"]) == rows.n_unique("product") <= 0.75 * len(rows):
        return
    again = rows.n_unique(["id", "day"]) > ids
    named = draft.share(column, rf"{ADDRESS}|^\D*\p{{L}}{{3}}") > 0.8
    if (ids >= max(_FEWEST, min(orders / 4, _MANY)) and (again or named)) or draft.share(column, ADDRESS) == 1:
        raise whose(draft, column, f"{column!r} may")
