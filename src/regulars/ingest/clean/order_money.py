"""Money that belongs to a whole order, shared among its lines."""

from collections import Counter
from collections.abc import Mapping

import polars as pl

from regulars.ingest.columns.roles import ORDER_MONEY
from regulars.ingest.values.line_money import optional
from regulars.ingest.values.meaning import NOT_GOODS
from regulars.ingest.values.numbers import CENT

_MONEY = ("amount", "discount", "cost", "profit", "shipping", *ORDER_MONEY)
_GIVEN_ONCE = ("order_discount", "order_total")
_UNLISTED = {"order_tax": 0.3, "order_shipping": 0.5}
"""The most that each may add to an order whose file does not list it."""
AMOUNT = pl.col("amount")
RETURNED = (AMOUNT < 0) | (pl.col("quantity") < 0)


def millionths(money: pl.Expr) -> pl.Expr:
    """Whole millionths, whose sums are exact."""
    return (money * 1e6).round()


def exact_sum(money: pl.Expr) -> pl.Expr:
    """A sum in millionths, which does not depend on the order of its terms."""
    return millionths(money).sum()


def _in_order(money: pl.Expr, within: str = "group") -> pl.Expr:
    return exact_sum(money).over(within) / 1e6


def _kind(rows: pl.DataFrame, *kinds: str) -> pl.Expr:
    return pl.col("kind").is_in(kinds).fill_null(False) if "kind" in rows else pl.lit(False)


def _share(among: pl.Expr) -> pl.Expr:
    """Each line's part of those lines of its order: by money, or equal if they have none."""
    among = among & AMOUNT.is_not_null()
    weight = AMOUNT * among
    total = _in_order(weight)
    return pl.when(total > 0).then(weight / total).otherwise(among / among.sum().over("group")).fill_nan(0.0)


def priced(rows: pl.DataFrame, rates: Mapping[str | None, float]) -> pl.DataFrame:
    """Convert currencies, give every line its order's figures once, and price lines that have only those.

    Lines that are still `unpriced` count as 0.
    """
    if rates:
        currency = rows["currency"].fill_null("") if "currency" in rows else pl.repeat("", len(rows), eager=True)
        factor = currency.replace_strict(
            {code or "": rate for code, rate in rates.items()}, default=0.0, return_dtype=pl.Float64
        )
        rows = rows.with_columns(pl.col(name) * factor for name in _MONEY if name in rows)
    by_orders = rows["amount"].has_nulls() and {"order_subtotal", "order_total"} & set(rows.columns)
    if by_orders and rows["number"].has_nulls():  # a day's payment and its refund each keep their own figure
        apart = pl.col("number").is_null() & pl.col("item").is_null().all().over("group")
        apart &= (AMOUNT.count().over("group") == 0) & (_whole(rows).count().over("group") > 0)
        rows = rows.with_columns(own=pl.when(apart).then(_whole(rows).fill_null(0.0)))
    for name in (name for name in ORDER_MONEY if name in rows):
        figure = pl.col(name).abs() if name in ("order_discount", "order_refund") else pl.col(name)
        low, high = figure.min().over("group"), figure.max().over("group")
        several = low != high
        if rows["number"].has_nulls():  # a customer's day may hold several orders, whose figures may be equal
            firsts = pl.col("item").is_null() | (figure.fill_null(0.0) == 0)
            several |= pl.col("number").is_null() & firsts.any().over("group")
        rows = rows.with_columns(
            pl.when(several & high.is_not_null()).then(_in_order(figure)).otherwise(high).alias(name)
        )
    if by_orders:
        share = pl.coalesce(optional(rows, "own"), _whole(rows) / pl.len().over("group"))
        unpriced = AMOUNT.count().over("group") == 0
        rows = rows.with_columns(
            amount=pl.when(unpriced).then(share).otherwise(AMOUNT),
            **{name: pl.when(~unpriced).then(name) for name in _GIVEN_ONCE if name in rows},
        ).drop("own", strict=False)
    return rows.with_columns(AMOUNT.fill_null(0.0), unpriced=AMOUNT.is_null())


def _whole(rows: pl.DataFrame) -> pl.Expr:
    """An order's goods by its own figures."""
    total, (shipping, tax) = optional(rows, "order_total"), _extras(rows)
    whole = pl.coalesce(optional(rows, "order_subtotal"), total - (shipping.abs() + tax.abs()) * total.sign())
    return pl.when(pl.col("quantity") < 0).then(-whole.abs()).otherwise(whole)


def less_extras(rows: pl.DataFrame) -> pl.DataFrame:
    """A refund that may hold shipping and tax takes no more off than the goods that its order still has."""
    if "with_extras" not in rows or not rows["with_extras"].any():
        return rows
    whole = pl.col("with_extras").fill_null(False)
    goods = _in_order(AMOUNT * (~whole & ~_kind(rows, *NOT_GOODS)), "family")
    share = (goods / -_in_order(AMOUNT * whole, "family")).clip(upper_bound=1)
    return rows.with_columns(amount=pl.when(whole & (goods > 0)).then((AMOUNT * share).round(6)).otherwise(AMOUNT))


def discounted(rows: pl.DataFrame) -> pl.DataFrame:
    """Spread each order's discount over its lines. Its subtotal, if it has one, says what the lines come to."""
    if "order_shipping" in rows:
        shipping = pl.col("order_shipping") * _share(~RETURNED & ~_kind(rows, *NOT_GOODS))
        rows = rows.with_columns(shipping=pl.coalesce(shipping, optional(rows, "shipping")).round(6))
    if not {"order_subtotal", "order_discount", "order_total"} & set(rows.columns):
        return rows
    tip = _kind(rows, "tip")
    over_subtotal = _in_order(AMOUNT * ~tip) - _subtotal(rows)
    over_subtotal = (
        pl.when((tip & AMOUNT.is_not_null()).any().over("group")).then(over_subtotal.clip(0)).otherwise(over_subtotal)
    )
    rows = rows.with_columns(off=pl.coalesce(over_subtotal, _off_by_total(rows), optional(rows, "order_discount"), 0.0))
    if "order_total" in rows and not {"order_subtotal", "order_discount"} & set(rows.columns) and not rows["off"].sum():
        return rows.drop("off")
    goods = ~RETURNED & ~_kind(rows, *NOT_GOODS)
    enough = (_in_order(AMOUNT * goods) >= pl.col("off") - CENT) & goods.any().over("group")
    rows = rows.with_columns(among=goods | (~enough & ~RETURNED & ~tip))  # a gift card bears only what goods cannot
    among = pl.col("among")
    off = pl.min_horizontal("off", _in_order(AMOUNT * among))
    rows = rows.with_columns(off=(off * _share(among)).round(6))
    less = (AMOUNT - pl.col("off")).round(6)
    return rows.with_columns(
        amount=pl.when(among).then(less.clip(0)).otherwise(AMOUNT),
        discount=optional(rows, "discount").fill_null(0.0) + pl.col("off"),
    ).drop("off", "among")


def _subtotal(rows: pl.DataFrame) -> pl.Expr:
    """An order's subtotal, less a discount that its total shows to come later, and that is too large for shipping's."""
    subtotal = optional(rows, "order_subtotal")
    if not {"order_subtotal", "order_discount", "order_total"} <= set(rows.columns):
        return subtotal
    off, total, (shipping, tax) = pl.col("order_discount"), pl.col("order_total"), _extras(rows)
    later = (off > shipping + CENT) & ((subtotal - off + shipping + tax - total).abs() < CENT)
    return pl.when(later & ~_adds_up(subtotal, total, shipping, tax)).then(subtotal - off).otherwise(subtotal)


def _extras(rows: pl.DataFrame) -> tuple[pl.Expr, pl.Expr]:
    return optional(rows, "order_shipping").fill_null(0.0), optional(rows, "order_tax").fill_null(0.0)


def _adds_up(lines: pl.Expr, total: pl.Expr, shipping: pl.Expr, tax: pl.Expr) -> pl.Expr:
    """Whether the lines make the total. Tax may be in the prices already, and shipping may have been waived."""
    return pl.any_horizontal((lines + more - total).abs() < CENT for more in (shipping + tax, shipping, tax, 0.0))


def _off_by_total(rows: pl.DataFrame) -> pl.Expr:
    """The discount that an order's total shows: goods are worth no more than was charged. Null if it shows none."""
    if "order_total" not in rows:
        return pl.lit(None, pl.Float64)
    total, lines, (shipping, tax) = pl.col("order_total"), _in_order(AMOUNT), _extras(rows)
    stated, refund = (optional(rows, name).fill_null(0.0) for name in ("order_discount", "order_refund"))
    of_each_line = ((AMOUNT - total).abs() < CENT).all().over("group")
    as_stated = _adds_up(lines - stated, total, shipping, tax) | _adds_up(lines - stated, total + refund, shipping, tax)
    beyond = lines + shipping + tax - total
    return (
        pl.when(as_stated | of_each_line | RETURNED.any().over("group") | (total < 0)).then(None)
        .when(_adds_up(lines, total, shipping, tax)).then(0.0)
        .when(beyond > stated + CENT).then(beyond)
    )  # fmt: skip


def against_totals(rows: pl.DataFrame) -> Counter[str]:
    """Compare the orders' own totals with their lines, shipping and tax.

    A plausible rest is `unlisted` where the file has no column for tax or for shipping. So is any rest above goods that
    the subtotal bears out. For each file, `off` is what stays unexplained `of` all that is stated. Of the orders
    `compared`, some have `missed` their total by more than rounding, some of those are `short` of the sum, and some
    totals are even `below` the goods. `missed_by` and `below_by` say by how much.
    """
    if "order_total" not in rows:
        return Counter()
    figures = [name for name in (*ORDER_MONEY, "netted") if name in rows]
    orders = rows.filter(pl.col("order_total").is_not_null()).group_by("group").agg(
        pl.col("file", *figures).first(),
        lines=exact_sum(AMOUNT) / 1e6,
        taken=exact_sum(pl.col("discount")) / 1e6 if "discount" in rows else pl.lit(0.0),
    ).rename({"order_total": "stated"})  # fmt: skip
    stated, lines, (shipping, tax) = pl.col("stated"), pl.col("lines"), _extras(orders)
    refund, discount = (optional(orders, name).fill_null(0.0) for name in ("order_refund", "order_discount"))
    ours, taken = lines + shipping + tax, pl.col("taken")
    exact = _adds_up(lines, stated, shipping, tax) | _adds_up(lines, stated + refund, shipping, tax)
    if "netted" in orders:  # the units that came back are missing from the lines
        exact |= pl.col("netted").fill_null(False) & (stated - ours).is_between(0, refund + CENT)
    borne_out = optional(orders, "order_subtotal").is_not_null() & taken.is_between(-CENT, discount + CENT)
    waived = pl.min_horizontal(discount - taken, shipping)  # what the goods did not get of a discount
    exact |= borne_out & _adds_up(lines, stated, shipping - waived, tax)
    room = sum(optional(orders, name).is_null() * share for name, share in _UNLISTED.items()) * ours
    unlisted = ~exact & (stated >= ours) & (borne_out | (stated - ours <= room))
    orders = orders.with_columns(agree=exact | unlisted, unlisted=(stated - ours) * unlisted)
    orders = orders.with_columns(ours=pl.when("agree").then(stated).otherwise(ours))
    sums = orders.select(exact_sum(pl.col("stated", "ours", "unlisted")), pl.sum("agree"), orders=pl.len())
    rest = stated - pl.col("ours")
    rounding = pl.max_horizontal(stated.abs() / 100, pl.when(stated % 1 == 0).then(0.5).otherwise(0.05))
    missed = rest.abs() > rounding + 1e-6
    by_file = orders.group_by("file").agg(
        off=exact_sum(rest.abs()),
        of=exact_sum(stated.abs()),
        compared=pl.len(),
        missed=missed.sum(),
        short=(missed & (rest < 0)).sum(),
        below=(missed & (stated < lines)).sum(),
        missed_by=exact_sum(rest.abs() * missed),
        below_by=exact_sum((lines - stated).clip(0) * missed),
    )
    own = {f"{name} {row['file']}": row[name] for row in by_file.iter_rows(named=True) for name in by_file.columns[1:]}
    return Counter(sums.row(0, named=True) | own)


def _for_goods(rows: pl.DataFrame, worth: pl.Expr) -> pl.Expr:
    """The part of an order's refund that is to come off goods of this worth.

    A refund gives back any tax that was added to the goods, and shipping only after them, unless it is just the
    shipping. Where quantities are `netted`, the units that are missing from the order's total have come off already.
    """
    refund, total, tax = (optional(rows, name) for name in ("order_refund", "order_total", "order_tax"))
    beyond = (total - optional(rows, "order_shipping").fill_null(0.0) - _in_order(AMOUNT)).clip(0)
    netted = pl.col("netted").fill_null(False) if "netted" in rows else pl.lit(False)
    unlisted = pl.when(~netted & (beyond <= _UNLISTED["order_tax"] * (total - beyond))).then(beyond).otherwise(0.0)
    added = pl.min_horizontal(tax.fill_null(unlisted), beyond)  # none where the prices hold the tax
    gone = ((beyond - added) * netted).fill_null(0.0)
    untaxed = refund * (worth + gone) / (worth + gone + added)
    untaxed = pl.when((refund - _extras(rows)[0]).abs() < 0.005).then(0.0).otherwise(untaxed)
    return pl.when((total > 0) & (refund >= total)).then(worth).otherwise((untaxed - gone).clip(upper_bound=worth))


def refunds(rows: pl.DataFrame) -> pl.DataFrame | None:
    """Lines for refunds that have no row of their own. They never exceed the goods, and count each refund once."""
    statuses = [pl.col(name).eq_missing("refunded") for name in ("status", "payment_status") if name in rows]
    statuses += [pl.col("returned").fill_null(False)] * ("returned" in rows)
    if not statuses and "order_refund" not in rows:
        return None
    marked, stated = pl.any_horizontal(pl.lit(False), *statuses), optional(rows, "order_refund")
    rows = rows.filter((marked | (stated > 0)).any().over("family"))
    returned = RETURNED & ~_kind(rows, "discount")
    goods = ~returned & ~_kind(rows, *NOT_GOODS)
    worth, credited = _in_order(AMOUNT * goods), -_in_order(AMOUNT * returned, "family")
    share = (
        pl.when(stated > 0).then(((_for_goods(rows, worth) - credited) / worth).fill_nan(0.0).clip(0, 1))
        .when(marked & ~returned.any().over("family")).then(1.0)
    )  # fmt: skip
    back = rows.with_columns(share=share).filter(goods & (pl.col("share") > 0))
    whole = pl.col("share") > 0.9999
    return back.with_columns(
        *(
            pl.when(whole).then(0.0 - pl.col(name)).otherwise(0.0).alias(name)
            for name in ("quantity", "cost")
            if name in back
        ),
        *(pl.lit(0.0).alias(name) for name in ("discount", "shipping") if name in back),
        *(
            [pl.when(whole).then(-pl.col("profit")).otherwise(-AMOUNT * pl.col("share")).alias("profit")]
            if "profit" in back
            else []
        ),
        amount=(0.0 - AMOUNT * pl.col("share")).round(6),
    ).drop("share")
