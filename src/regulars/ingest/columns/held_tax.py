"""Whether an order's tax is held in its prices, where only its total shows a discount."""

import polars as pl

from regulars.core.shell import mapped
from regulars.ingest.columns.arithmetic import FEW_ROWS, is_material
from regulars.ingest.columns.draft import Draft
from regulars.ingest.columns.order_sums import GOODS, SHIPPING, TAX, TOTAL, is_flat, order_sums
from regulars.ingest.columns.vocabulary import LINE_MONEY
from regulars.ingest.values.numbers import CENT

_IF_HELD = GOODS + SHIPPING - TOTAL
_IF_ADDED = _IF_HELD + TAX
"""The discount that no column shows, in each reading."""


def settle_held_tax(draft: Draft) -> None:
    """Leave the orders' tax unused if the prices hold it, as it would otherwise be taken for a part of the discount.

    Orders without a discount show that by adding up. Others show it by a discount that looks usual in only one reading.
    Where none shows anything, an earlier export's reading stands, or else the user says.
    """
    tax, total = draft.guessed("order_tax"), draft.column("order_total")
    money = draft.column(draft.first_role(*LINE_MONEY))
    if not tax or not total or not money or draft.column("order_subtotal"):
        return
    every = order_sums(draft, total)
    orders = every.filter(TAX > 2 * CENT)
    held = _IF_HELD.abs() < CENT
    added = (_IF_HELD < -CENT) if draft.column("order_shipping") else _IF_ADDED.abs() < CENT
    if_held, if_added = (_is_usual(off, bool(draft.column("order_shipping"))) for off in (_IF_HELD, _IF_ADDED))
    exactly, above, within, against, at_stake = orders.select(
        exactly=held.sum(),
        above=added.sum(),
        within=(held | (~added & if_held & ~if_added)).sum(),
        against=(added | (~held & if_added & ~if_held)).sum(),
        at_stake=_IF_ADDED.clip(0, TAX).filter(~held).sum(),
    ).row(0)
    many = max(3, len(orders) / 2)
    shown = within > 2 * against and (exactly or within >= many)
    refuted = against > within and (above or against >= many)
    was_held = "order_total" in draft.earlier and "order_tax" not in draft.earlier
    was_added = "order_tax" in draft.earlier and draft.inherited and len(orders) < FEW_ROWS
    if shown or (was_held and not refuted):
        draft.explained.add(draft.found.pop("order_tax"))
        draft.notes.append(f"The prices already hold {tax!r}, so it is not added to make {total!r}.")
    elif not refuted and not was_added and is_material(at_stake, every["goods"]):
        raise draft.question(
            f"{total!r} shows discounts that no column lists, so nothing shows whether {money!r} already holds "
            f"{tax!r}.",
            f"Add {mapped('order_tax', tax)} if the tax is added to the prices, or --map order_tax= if they hold it.",
            {"the tax is added": {"map": {"order_tax": tax}}, "the prices hold it": {"map": {"order_tax": ""}}},
            [*map(draft.column, ("order", "quantity")), money, draft.column("order_shipping"), tax, total],
            draft.sizes(tax) > 0,
        )


def _is_usual(off: pl.Expr, lists_shipping: bool) -> pl.Expr:
    """Whether a discount is whole money, a whole percentage of the goods, or flat. Below 0, it may be flat shipping."""
    steps = (pl.lit(1.0), GOODS / 100)
    whole = pl.any_horizontal((off - (off / step).round() * step).abs() < CENT / 2 for step in steps)
    return ((off > CENT) & (whole | is_flat(off))) | ((off < -CENT) & is_flat(off) & (not lists_shipping))
