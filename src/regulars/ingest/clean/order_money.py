"""Money that belongs to a whole order, shared among its lines."""

from collections import Counter
from collections.abc import Mapping

import polars as pl

from regulars.ingest.columns.roles import ORDER_MONEY
from regulars.ingest.values.line_money import optional
from regulars.ingest.values.meaning import NOT_GOODS

_MONEY = ("amount", "discount", "cost", "profit", "shipping", *ORDER_MONEY)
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
    for name in (name for name in ORDER_MONEY if name in rows):
        figure = pl.col(name).abs() if name in ("order_discount", "order_refund") else pl.col(name)
        low, high = figure.min().over("group"), figure.max().over("group")
        rows = rows.with_columns(pl.when(low != high).then(_in_order(figure)).otherwise(high).alias(name))
    if rows["amount"].has_nulls() and {"order_subtotal", "order_total"} & set(rows.columns):
        extras = optional(rows, "order_shipping").fill_null(0.0) + optional(rows, "order_tax").fill_null(0.0)
        whole = pl.coalesce(optional(rows, "order_subtotal"), optional(rows, "order_total") - extras)
        unpriced = AMOUNT.count().over("group") == 0
        rows = rows.with_columns(
            amount=pl.when(unpriced).then(whole / pl.len().over("group")).otherwise(AMOUNT),
            **{name: pl.when(~unpriced).then(name) for name in ("order_discount", "order_total") if name in rows},
        )
    return rows.with_columns(AMOUNT.fill_null(0.0), unpriced=AMOUNT.is_null())


def discounted(rows: pl.DataFrame) -> pl.DataFrame:
    """Spread each order's discount over its lines. Its subtotal, if it has one, says what the lines come to."""
    if "order_shipping" in rows:
        shipping = pl.col("order_shipping") * _share(~RETURNED & ~_kind(rows, *NOT_GOODS))
        rows = rows.with_columns(shipping=pl.coalesce(shipping, optional(rows, "shipping")).round(6))
    if not {"order_subtotal", "order_discount"} & set(rows.columns):
        return rows
    tip = _kind(rows, "tip")
    among = ~RETURNED & ~tip
    over_subtotal = _in_order(AMOUNT * ~tip) - optional(rows, "order_subtotal")
    over_subtotal = (
        pl.when((tip & AMOUNT.is_not_null()).any().over("group")).then(over_subtotal.clip(0)).otherwise(over_subtotal)
    )
    off = pl.min_horizontal(
        pl.coalesce(over_subtotal, optional(rows, "order_discount"), 0.0), _in_order(AMOUNT * among)
    )
    rows = rows.with_columns(off=(off * _share(among)).round(6))
    less = (AMOUNT - pl.col("off")).round(6)
    return rows.with_columns(
        amount=pl.when(among).then(less.clip(0)).otherwise(AMOUNT),
        discount=optional(rows, "discount").fill_null(0.0) + pl.col("off"),
    ).drop("off")


def against_totals(rows: pl.DataFrame) -> Counter[str]:
    """Compare the orders' own totals with their lines, shipping and tax. Tax may already be in the prices."""
    if "order_total" not in rows:
        return Counter()
    orders = rows.filter(pl.col("order_total").is_not_null()).group_by("group").agg(
        stated=pl.col("order_total").first(),
        lines=exact_sum(AMOUNT) / 1e6,
        **{name: pl.col(name).first().fill_null(0.0) for name in ("order_shipping", "order_tax") if name in rows},
    )  # fmt: skip
    untaxed = pl.col("lines") + optional(orders, "order_shipping").fill_null(0.0)
    taxed = untaxed + optional(orders, "order_tax").fill_null(0.0)
    ours = pl.when((untaxed - pl.col("stated")).abs() < 0.015).then(untaxed).otherwise(taxed)
    agree = (ours - pl.col("stated")).abs() < 0.015
    sums = orders.select(orders=pl.len(), agree=agree.sum(), stated=exact_sum(pl.col("stated")), ours=exact_sum(ours))
    return Counter(sums.row(0, named=True))


def _for_goods(rows: pl.DataFrame, worth: pl.Expr) -> pl.Expr:
    """The part of an order's refund that is to come off goods of this worth.

    A refund gives back any tax that was added to the goods, and shipping only after them. Where quantities are
    `netted`, the units that are missing from the order's total have come off already.
    """
    refund, total, tax = (optional(rows, name) for name in ("order_refund", "order_total", "order_tax"))
    beyond = (total - optional(rows, "order_shipping").fill_null(0.0) - _in_order(AMOUNT)).clip(0)
    added = pl.min_horizontal(tax.fill_null(0.0), beyond)  # none where the prices hold the tax
    gone = ((beyond - added) * pl.col("netted")).fill_null(0.0) if "netted" in rows else pl.lit(0.0)
    untaxed = refund * (worth + gone) / (worth + gone + added)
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
