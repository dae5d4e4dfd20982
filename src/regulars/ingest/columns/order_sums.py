"""Each order's figures as the roles so far would read them, to set against its total."""

from collections.abc import Iterable

import polars as pl

from regulars.ingest.columns.draft import Draft
from regulars.ingest.columns.whole_orders import order_of_each_row

GOODS, TOTAL, SHIPPING, TAX = (pl.col(name) for name in ("goods", "total", "shipping", "tax"))


def order_sums(draft: Draft, total: str | None, others: Iterable[str] = ()) -> pl.DataFrame:
    """Each order's `goods` after the discounts that have a role, its `total`, `shipping` and `tax`, and `others`.

    Those are named by their `place`. Orders with a return or a refund are left out, as their totals may hold it.
    """
    roles = {"shipping": "order_shipping", "tax": "order_tax", "off": "order_discount", "back": "order_refund"}
    columns = {name: draft.column(role) for name, role in (roles | {"subtotal": "order_subtotal"}).items()}
    columns["shipping"] = columns["shipping"] or draft.column("shipping")
    columns |= {"total": total} | {place(draft, name): name for name in others}
    own_rows = not draft.column("order") and not draft.column("order_total")
    rows = pl.DataFrame({"order": range(len(draft.rows)) if own_rows else order_of_each_row(draft, total)})
    rows = rows.with_columns(line=_line(draft), **{name: draft.sizes(column) for name, column in columns.items()})
    figures = (pl.col(name).filter(pl.col(name) > 0) for name in columns)
    orders = rows.drop_nulls("order").group_by("order", maintain_order=True).agg(
        *(pl.when(one.n_unique() == 1).then(one.max()).otherwise(one.sum()) for one in figures),
        lines=pl.sum("line"),
        returned=(pl.col("line") < 0).any(),
    )  # fmt: skip
    goods = pl.when(pl.col("subtotal") > 0).then("subtotal").otherwise(pl.col("lines") - pl.col("off"))
    orders = orders.with_columns(goods=goods).filter(GOODS > 0, ~pl.col("returned"), back=0)
    return orders.filter(TOTAL > 0) if total else orders


def is_flat(money: pl.Expr) -> pl.Expr:
    """Whether orders of several sizes have the same sum, as they do of a voucher or a rate of shipping."""
    return GOODS.n_unique().over(money.round(2)) >= 3


def place(draft: Draft, column: str) -> str:
    """A name for a column that none of the sums has."""
    return str(draft.table.columns.index(column))


def _line(draft: Draft) -> pl.Expr:
    """A line's money after its own discount."""

    def figures(role: str) -> pl.Expr:
        return pl.lit(draft.numbers(name)) if (name := draft.column(role)) else pl.lit(None, pl.Float64)

    units = figures("quantity").fill_null(1.0)
    discounts = map(draft.column, ("discount", "unit_discount", "discount_rate"))
    off, each, rate = (pl.lit(draft.sizes(name)) for name in discounts)
    before = pl.coalesce(figures("gross"), figures("price") * units)
    share = pl.when(rate.max() > 1).then(rate / 100).otherwise(rate)
    return pl.coalesce(figures("amount"), before * (1 - share) - off - each * units)
