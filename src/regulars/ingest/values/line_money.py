"""One line's money, from whichever columns a file gives it in."""

from collections.abc import Mapping

import polars as pl

from regulars.core.text import bare
from regulars.ingest.columns.layouts import GENERIC
from regulars.ingest.columns.roles import ORDER_MONEY, Roles
from regulars.ingest.columns.vocabulary import LINE_MONEY, MONEY, VAGUE_TOTALS
from regulars.ingest.values.numbers import CENT, MONEY_UNITS, currency_code
from regulars.ingest.values.spelling import Spelling
from regulars.ingest.values.text import as_text, per_value, tidy

Columns = Mapping[str, pl.Series]
_ADJUSTMENTS = ("line_total", "line_extra", "included_tax", "line_refund", "returned_quantity", "adjusted_total")


def optional(rows: pl.DataFrame, name: str) -> pl.Expr:
    """A column of numbers, or nulls if the rows lack it."""
    return pl.col(name) if name in rows else pl.lit(None, pl.Float64)


def with_currency(rows: pl.DataFrame, cells: Columns, units: Columns) -> pl.DataFrame:
    """Add `currency`, from its column, or the signs on the money or in its header.

    An order's total in two currencies gives its rate.
    """
    signs = [per_value(tidy(cells["currency"]), currency_code)] if "currency" in cells else []
    signs += [units[role] for role in MONEY if role in units]
    if header := next((cells[role].name for role in MONEY if role in cells), None):
        named = pl.Series([header]).str.extract(rf"[ _(\[]({MONEY_UNITS})[)\]]?$").drop_nulls()
        signs += [per_value(named, currency_code).new_from_index(0, len(rows))] if len(named) else []
    if signs:
        rows = rows.with_columns(currency=pl.coalesce(*signs))
    if "base_total" not in rows or "order_total" not in rows:
        return rows
    rate = pl.col("base_total") / pl.col("order_total")
    converts, currency = rate.is_finite(), {}
    if units.keys() >= {"base_total", "order_total"}:
        converts &= pl.col("currency") == units["order_total"]
        currency["currency"] = units["base_total"]
    money = pl.col(role for role in (*LINE_MONEY, *ORDER_MONEY) if role in rows and role != "order_total")
    converted = money * pl.when(converts).then(rate).otherwise(1.0)
    return rows.with_columns(converted, order_total="base_total", **currency).drop("base_total")


def _before_discount(rows: pl.DataFrame) -> pl.Expr:
    return pl.coalesce(optional(rows, "gross"), optional(rows, "price") * optional(rows, "quantity").fill_null(1.0))


def with_discount(rows: pl.DataFrame, roles: Roles, cells: Columns, units: Columns, spelling: Spelling) -> pl.DataFrame:
    """Make `discount` money, whether the file gives that, a fraction or a percentage."""
    if "unit_discount" in rows:
        each = pl.col("unit_discount") * optional(rows, "quantity").fill_null(1.0)
        return rows.with_columns(discount=each.abs().fill_null(0.0)).drop("unit_discount")
    role = "discount" if "discount" in rows else "discount_rate"
    if role not in rows:
        return rows
    sizes = rows[role].abs().fill_null(0.0)
    marked = units[role].eq_missing("%") if role in units else sizes < 0
    plainly_money = role in roles.given | roles.proven or roles.layout is not GENERIC or role in units
    if role == "discount_rate":
        scale = _one_or_other("rate", "percent", "fraction", sizes.set(marked, 0), cells[role], spelling)
        share = pl.when(marked | (scale == "percent")).then(sizes / 100).otherwise(sizes)
    elif plainly_money or bare(cells[role].name) == "discountamount":
        share = pl.when(marked).then(sizes / 100)
    else:
        share = pl.when(_one_or_other("discount", "money", "share", sizes, cells[role], spelling) == "share").then(
            sizes
        )
    from_net = pl.when(share < 1).then(optional(rows, "amount") * share / (1 - share))
    from_share = pl.coalesce(_before_discount(rows) * share, from_net, 0.0).abs()
    return rows.with_columns(discount=pl.when(share.is_null()).then(sizes).otherwise(from_share))


def _one_or_other(kind: str, large: str, small: str, sizes: pl.Series, cells: pl.Series, spelling: Spelling) -> str:
    """Which of two things a column holds, when only the first can be above 1."""
    topic, texts = (kind, cells.name), as_text(cells)
    if (above := sizes > 1).any():
        spelling.shown[topic] = {large: spelling.example(texts, texts.filter(above)[0])}
        return large
    choice = spelling.told.get(topic, small)
    if (some := sizes > 0).any():
        spelling.chosen[topic] = choice, spelling.example(texts, texts.filter(some)[0])
    return choice


def with_amount(rows: pl.DataFrame, roles: Roles) -> pl.DataFrame:
    """Make `amount` the line's money after its own discount. `stated` keeps the column that a total row would sum.

    A refund that gives only what was paid back is marked `with_extras`.
    """
    net, before = optional(rows, "amount"), _before_discount(rows)
    if stated := next((role for role in ("line_total", "amount", "gross") if role in rows), None):
        rows = rows.with_columns(stated=stated)
    if (
        stated in ("amount", "gross")
        and not (roles.given | roles.proven) & {"amount", "gross"}
        and roles.layout is GENERIC
    ):
        by_price = optional(rows, "price") * optional(rows, "quantity").fill_null(1.0)
        if bare(roles.columns[stated]) in VAGUE_TOTALS:
            differs = ((pl.col(stated) - by_price).abs() > 0.011).fill_null(True)
            rows = rows.with_columns(vague=pl.col(stated).is_not_null() & differs)
    if "discount" in rows:
        before -= pl.col("discount") * pl.when(before < 0).then(-1).otherwise(1)
    quantity = optional(rows, "quantity").fill_null(1.0)
    if "unit_cost" in rows and "cost" not in rows:
        rows = rows.with_columns(cost=pl.col("unit_cost") * quantity)
    if "line_total" in rows:
        rows = rows.with_columns(with_extras=(pl.col("line_total") < 0) & pl.coalesce(net, before).is_null())
    rows = rows.with_columns(amount=_adjusted(rows, pl.coalesce(net, before), roles), quantity=quantity)
    if "adjusted_total" in rows and "line_total" in rows and "order_refund" not in rows:
        rows = rows.with_columns(order_refund=_refund_shown(rows))
    if "returned_quantity" in rows:
        back = pl.when(quantity > 0).then(pl.col("returned_quantity").abs() / quantity).fill_null(0.0).clip(0, 1)
        figures = pl.col(name for name in ("quantity", "amount", "discount", "cost", "profit") if name in rows)
        rows = rows.with_columns((figures * (1 - back)).round(6))
    return rows.drop("price", "gross", "unit_cost", "discount_rate", *_ADJUSTMENTS, strict=False)


def with_exchanges(rows: pl.DataFrame, cells: Columns) -> pl.DataFrame:
    """What is `outstanding` of a paid order is no sale, so it comes off as a refund does.

    Shopify's total is before returns, and its outstanding balance is money "not yet transacted". Below 0 that is a
    refund that the shop still owes. Above 0, in an order whose payment is complete, it was never charged: an exchange
    leaves such a part, since the order then lists both products. No goods are missing if that is the whole order, which
    was paid elsewhere, or only repeats the refund, or if the total still holds shipping that was removed.
    """
    status = cells.get("payment_status", cells.get("status"))
    if status is not None and {"outstanding", "order_subtotal", "order_total", "order_refund"} <= set(rows.columns):
        left, refund, goods = pl.col("outstanding"), pl.col("order_refund").abs().fill_null(0.0), "order_subtotal"
        listed = pl.sum_horizontal(optional(rows, name) for name in (goods, "order_shipping", "order_tax"))
        total = pl.col("order_total")
        uncharged = left.is_between(0, goods, closed="none") & (left != refund) & (total < listed + CENT)
        owed = left < -total / 100  # a converted currency leaves a few cents
        unsold = pl.when(tidy(status).str.to_lowercase().is_in(["paid", "partially_refunded"]), uncharged | owed)
        rows = rows.with_columns(order_refund=unsold.then(refund + left.abs()).otherwise("order_refund"))
    return rows.drop("outstanding", strict=False)


def _refund_shown(rows: pl.DataFrame) -> pl.Expr:
    """The goods' part of what a total was lowered by, which holds their tax. An `adjusted_total` of 0 is none."""
    total, left = pl.col("line_total"), pl.col("adjusted_total")
    taxed = pl.max_horizontal("amount", total - optional(rows, "shipping").fill_null(0.0))
    return pl.when(left > 0, left < total, taxed > 0).then((total - left) * pl.col("amount") / taxed)


def _adjusted(rows: pl.DataFrame, goods: pl.Expr, roles: Roles) -> pl.Expr:
    """The goods, less any tax that is in them and any refund on the same row.

    A line's total with its extras gives the sign, and stands in, less the extra, where the goods are blank. In a layout
    it does so only for money back, as a sale without goods is the summary of the lines below it.
    """
    if "included_tax" in rows:
        goods -= pl.col("included_tax").abs().fill_null(0.0) * goods.sign()
    if "line_total" in rows:
        total = pl.col("line_total")
        within = total - optional(rows, "line_extra").abs().fill_null(0.0) * total.sign()
        spare = within if roles.layout is GENERIC else 0.0
        goods = pl.when(total < 0).then(-goods.fill_null(within).abs()).otherwise(goods.fill_null(spare))
    return goods - pl.col("line_refund").abs().fill_null(0.0) if "line_refund" in rows else goods


def signed(rows: pl.DataFrame) -> pl.DataFrame:
    """A return has a negative quantity and amount, whichever of them, or of its words, said so."""
    back = (pl.col("quantity") < 0) | (pl.col("amount") < 0).fill_null(False)
    for column in {"action", "status"} & set(rows.columns):
        back |= pl.col(column).eq_missing("refund")
    if (returned := rows.select(back).to_series()).any():
        figures = pl.col(name for name in ("quantity", "amount", "discount", "cost") if name in rows)
        rows = rows.with_columns(pl.when(returned).then(0.0 - figures.abs()).otherwise(figures).name.keep())
    if "action" not in rows:
        return rows
    figures = pl.col(name for name in ("quantity", "amount", "discount", "cost", "profit", "shipping") if name in rows)
    sold, whole = pl.col("action").is_in(["purchase", "refund"]), {*ORDER_MONEY, "currency"} & set(rows.columns)
    blanked = (pl.when(sold).then(name).alias(name) for name in sorted(whole))
    return rows.with_columns(pl.when(sold).then(figures).otherwise(0.0).name.keep(), *blanked)
