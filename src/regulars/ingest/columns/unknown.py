"""Columns whose header says nothing that is known. Each is tried as the order, the customer and the money.

If its cells would suit a role and the reading would then differ, the user is asked.
"""

import polars as pl

from regulars.core.shell import argument, mapped
from regulars.core.text import bare, listed, plain
from regulars.ingest.columns.arithmetic import FITS, is_material
from regulars.ingest.columns.clues import kind_of, says
from regulars.ingest.columns.draft import Draft
from regulars.ingest.columns.leftovers import GOODS_WORD, NOT_GOODS, counts_up, days_of, is_the_orders, whose
from regulars.ingest.columns.missing_money import which_money
from regulars.ingest.columns.order_sums import GOODS, order_sums, place
from regulars.ingest.columns.patterns import ADDRESS, CODE, ID, NOT_THE_BUYERS
from regulars.ingest.columns.vocabulary import ATTRIBUTES, KNOWN, LINE_MONEY, MONEY
from regulars.ingest.values.numbers import CENT, MONEY_UNITS
from regulars.ingest.values.text import GUESTS, tidy

_OTHER_THINGS = (
    r"categ|vari|option|modif|title|descr|brand|style|location|place|street|town|village|county|district|provinc|suburb"
    r"|area|zone|pin\b|zip|post|cidad|ciudad|bairro|barrio|localidad|direc|endere|track|carrier|courier|device|machine"
    r"|terminal|register|batch|session|shift|campaign|utm|tags?\b|message|memo|coment|\bnota|observ|unnamed|^column\b"
    r"|\b(kota|kabupaten|provinsi|ville|stadt|ort|citta|comuna|municipio|sehir|ilce)\b|alamat|adres|город"
)
_NO_ORDERS = (
    rf"{NOT_THE_BUYERS}|{GOODS_WORD}|line|\brow|detail|serial|^s(r|l)? (no|n)$|cust|client|user|member|phone|table"
    r"|track|zip|post|batch|session|shift|payout|settle|card|tax|gst|account|\bof\b|sold"
)
_FEWEST, _MANY = 4, 50


def ask_about_unknown_columns(draft: Draft) -> None:
    """Raise a question about the first such column that could change the orders, the customers or the money."""
    if draft.earlier:
        return
    free = [name for name in draft.free() if name not in draft.explained and len(draft.first(name))]
    unknown = [name for name in free if not _is_understood(name) and draft.first(name).n_unique() > 1]
    for column in (name for name in unknown if draft.is_numeric(name) and not says(name, ID)):
        _as_total(draft, column)
        _as_money(draft, column)
    _as_order(draft, [name for name in free if name in unknown or (says(name, ID) and not says(name, _NO_ORDERS))])
    for column in unknown:
        _as_customer(draft, column)


def _is_understood(header: str) -> bool:
    if bare(header) in KNOWN or plain(header) in ATTRIBUTES:
        return True
    if says(header, f"{NOT_GOODS}|{NOT_THE_BUYERS}|{GOODS_WORD}|{_OTHER_THINGS}"):
        return True
    return kind_of(header) is not None and not says(header, ID)


def _as_money(draft: Draft, column: str) -> None:
    """Money that no sum bears out may be a list price, if another is often the same and else less. Or it is a cost."""
    role = draft.first_role(*LINE_MONEY)
    money = draft.guessed(role)
    if not money or "amount" in draft.given or draft.proven & {*LINE_MONEY} or draft.column("line_total"):
        return
    if (bare(money) in KNOWN and role != "price") or not draft.share(column, rf"[.,]\d\d\D*$|{MONEY_UNITS}"):
        return
    units = draft.sizes(draft.column("quantity")) if role == "price" and draft.column("quantity") else 1.0
    ours = draft.sizes(money) * units
    times, gaps = (draft.sizes(column) / ours).filter(ours > 0), (draft.sizes(column) - ours).abs()
    if role == "price":
        fits = times.is_between(0.5, 1.001).sum() >= FITS * len(times) and 4 * (gaps < CENT).sum() > len(gaps)
    else:
        fits = times.is_between(1, 10).sum() >= FITS * len(times)
    if fits and is_material(gaps.sum(), ours):
        raise which_money(draft, [column, money], [column], [money] * (role == "price"))


def _as_total(draft: Draft, column: str) -> None:
    """A figure for each order that is near its lines, but often below them, may be what was paid."""
    if not draft.share(column, r"[.,]\d\d?\D*$"):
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
    if len(orders) >= _FEWEST and near >= FITS and is_material(short - CENT, orders["goods"]):
        raise draft.question(
            f"{column!r} is near each order's lines, but below them, so it may be what was paid.",
            f"Add {mapped('order_total', column)} if it is, or else --ignore {argument(column)}.",
            {"it is the order's total": {"map": {"order_total": column}}, "it is not": {"ignore": [column]}},
            [draft.column("order"), draft.column(draft.first_role(*LINE_MONEY)), column],
            draft.sizes(column) > 0,
        )


def _as_order(draft: Draft, columns: list[str]) -> None:
    logged = draft.column("action") and not any(map(draft.column, MONEY))
    if "order" not in draft.found and not logged and (ids := [name for name in columns if _makes_orders(draft, name)]):
        seen = f"no column is known to hold the order's id, but {listed(ids)} may, which would change their number."
        raise draft.which_column("order", ids, seen)


def _makes_orders(draft: Draft, column: str) -> bool:
    """Whether codes each belong to one day and customer, and part orders or join rows where the default does not."""
    customer, product = draft.column("customer"), draft.column("item") or draft.column("name")
    short = not says(column, ID) and draft.share(column, r"^..?$") > 0.1
    if draft.share(column, CODE) < 1 or (short and not counts_up(draft.numbers(column))):
        return False
    rows = pl.DataFrame({"id": draft.texts(column), "day": days_of(draft)})
    rows = rows.with_columns(
        customer=tidy(draft.texts(customer), GUESTS) if customer else None,
        product=draft.texts(product) if product else None,
    ).drop_nulls("day")
    ids, known = rows.n_unique("id"), rows.drop_nulls("customer")
    usual = known.n_unique(["day", "customer"]) + len(rows) - len(known)
    if rows["id"].has_nulls() or ids < _FEWEST or ids == usual or ids != rows.drop("product").n_unique():
        return False
    if ids == rows.n_unique("day"):
        return False
    if ids == len(rows):  # it may only number the rows
        return not product or (says(column, ID) and bare(column) != "id" and "1" not in rows["id"])
    return len(rows["id"].rle()) <= 1.25 * ids and (not product or rows.n_unique(["id", "product"]) > ids)


def _as_customer(draft: Draft, column: str) -> None:
    """Many short labels, one for each order, that do not merely follow the product or the day."""
    if "customer" in draft.found or not is_the_orders(draft, column):
        return
    if draft.share(column, rf"{ADDRESS}|^[^\s.,:/]+$|^\D+$") < 0.9 or draft.share(column, r"^(\S+\s+){5}") > 0.1:
        return
    product = draft.column("item") or draft.column("name")
    rows = pl.DataFrame({"id": draft.texts(column), "day": days_of(draft)})
    rows = rows.with_columns(
        product=draft.texts(product) if product else None,
        order=draft.orders() if draft.column("order") else pl.int_range(pl.len()),
    ).drop_nulls("id")
    ids, orders = rows.n_unique("id"), rows.n_unique("order")
    if product and rows.n_unique(["id", "product"]) == rows.n_unique("product") <= 0.75 * len(rows):
        return
    again = rows.n_unique(["id", "day"]) > ids or (says(column, ID) and orders / 2 < ids < orders)
    worded = draft.share(column, rf"{ADDRESS}|^\D*\p{{L}}{{3}}\D*$|^\p{{L}}[\p{{L}}._]{{3,}}\d{{1,4}}$") > 0.8
    if (ids >= max(_FEWEST, min(orders / 6, _MANY)) and (again or worded)) or draft.share(column, ADDRESS) == 1:
        raise whose(draft, column, f"{column!r} may")
