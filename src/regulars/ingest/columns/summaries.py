"""Some programs write a row for the whole order, with no product, beside the rows of its lines."""

import polars as pl

from regulars.ingest.columns.arithmetic import FITS
from regulars.ingest.columns.draft import Draft
from regulars.ingest.values.numbers import CENT


def is_summary(unnamed: pl.Expr, money: pl.Expr, order: pl.Expr) -> pl.Expr:
    """Whether a row has no product, and the money of its order's other rows."""
    lines = (money * ~unnamed).sum().over(order)
    return unnamed & order.is_not_null() & (lines != 0) & ((money - lines).abs() < CENT)


def find_summaries(draft: Draft) -> None:
    """Give the product's column the role `summary` too, if nearly every order has such a row, or had before."""
    product, money = draft.column(draft.first_role("item", "name")), draft.column(draft.first_role("amount", "gross"))
    if not (product and money and draft.column("order")) or "summary" in draft.found:
        return
    if "summary" not in draft.earlier:
        if len(draft.first(product)) >= draft.filled:
            return
        rows = pl.DataFrame({"order": draft.orders(), "product": draft.texts(product), "money": draft.numbers(money)})
        sums = rows.filter(is_summary(pl.col("product").is_null(), pl.col("money"), pl.col("order")))
        if sums.n_unique("order") < max(2, FITS * rows.filter(pl.col("money") != 0).drop_nulls().n_unique("order")):
            return
    draft.found["summary"] = product
    draft.notes.append(f"A row with no {product!r} that sums its order's lines is left out.")
