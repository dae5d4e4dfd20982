"""Whether an order's tax is held in its prices, where only its total shows a discount."""

import polars as pl

from regulars.ingest.columns.draft import Draft
from regulars.ingest.columns.whole_orders import order_lines
from regulars.ingest.values.numbers import CENT


def pass_over_held_tax(draft: Draft) -> None:
    """Leave the orders' tax unused if the prices hold it, as it would otherwise be taken for a part of the discount.

    Orders without a discount show that by adding up. Others show it by a discount that is round in only one reading.
    Where none shows anything, an earlier export's reading stands.
    """
    tax, total = draft.guessed("order_tax"), draft.column("order_total")
    if not tax or not total or draft.column("order_subtotal"):
        return
    if not any(map(draft.column, ("amount", "gross", "price"))):
        return
    orders = _taxed_orders(draft, tax, total)
    if not (orders["held"] > CENT).any():
        return
    held, added = pl.col("held"), pl.col("held") + pl.col("tax")
    exact, on_top = held.abs() < CENT, held < -CENT
    exactly, above, within, against = orders.select(
        exactly=exact.sum(),
        above=on_top.sum(),
        within=(exact | (_is_round(held) & ~_is_round(added))).sum(),
        against=(on_top | (~exact & _is_round(added) & ~_is_round(held))).sum(),
    ).row(0)
    many = max(3, len(orders) / 2)
    shown = within > 2 * against and (exactly or within >= many)
    refuted = against > within and (above or against >= many)
    as_before = "order_total" in draft.earlier and "order_tax" not in draft.earlier
    if shown or (as_before and not refuted):
        draft.explained.add(draft.found.pop("order_tax"))
        draft.notes.append(f"The prices already hold {tax!r}, so it is not added to make {total!r}.")


def _taxed_orders(draft: Draft, tax: str, total: str) -> pl.DataFrame:
    """Each order's `goods` and `tax`, and the discount that no column would show if the tax were `held`."""
    undiscounted = draft.column("gross") or draft.column("price")
    lines = order_lines(
        draft,
        total=total,
        tax=tax,
        shipping=draft.column("order_shipping"),
        whole=draft.column("order_discount"),
        own=draft.column("discount") if undiscounted else None,
    )
    goods = pl.sum("line") - pl.sum("own") - pl.max("whole")
    orders = lines.group_by("order").agg(
        pl.max("tax", "total"), goods=goods, held=goods + pl.max("shipping") - pl.max("total")
    )
    return orders.filter(pl.col("tax") > 2 * CENT, pl.col("total") > 0, pl.col("goods") > 0)


def _is_round(off: pl.Expr) -> pl.Expr:
    """Whether a discount is whole money, or a whole percentage of the goods."""
    steps = (pl.lit(1.0), pl.col("goods") / 100)
    return (off > CENT) & pl.any_horizontal((off - (off / step).round() * step).abs() < CENT / 2 for step in steps)
