"""Headers that mislead about money, and what a table's first rows say about them."""

from collections.abc import Mapping

import polars as pl

from regulars.core.text import bare
from regulars.ingest.columns.vocabulary import VAGUE_TOTALS
from regulars.ingest.settings import Question
from regulars.ingest.sources.tables import InputTable
from regulars.ingest.values.meaning import says_sale_or_refund
from regulars.ingest.values.numbers import read_numbers
from regulars.ingest.values.spelling import Spelling
from regulars.ingest.values.text import tidy

_TYPES = {"type", "typ", "tipo", "documenttype", "receipttype", "saletype", "belegart"}
_TAXES = {"tax", "taxes", "taxamount", "salestax"}
_ON_TOP = {*_TAXES, "vat", "iva", "tva", "mwst", "btw", "shipping", "tip"}
_CENT = 0.015


def reconsider_money(table: InputTable, found: dict[str, str], given: Mapping[str, str]) -> None:
    """Correct the roles in `found`, except those that the user has `given`."""
    sample = table.sample
    guessed = {role: bare(column) for role, column in found.items() if column and role not in given}
    for column in (column for column in sample.columns if column not in found.values()):
        cells, header = sample.get_column(column), bare(column)
        if header in _TYPES and says_sale_or_refund(cells):
            found.setdefault("action", column)
        elif header == "state" and tidy(cells).str.contains("(?i)^(?:cancel|complete|paid)").any():
            found.setdefault("status", column)
    if guessed.get("order_refund") in ("refund", "refunded"):
        cells = tidy(sample.get_column(found["order_refund"]))
        if cells.str.contains(r"^\p{L}+$").any() or set(cells.drop_nulls()) == {"0", "1"}:
            found.setdefault("returned", found.pop("order_refund"))
    if guessed.get("amount") == "subtotal" and found.get("discount") and _before_discount(sample, found):
        found["gross"] = found.pop("amount")
    if guessed.get("amount") == "amount" and found.get("price") and "quantity" not in found:
        _ask_if_count(table, found["amount"], found["price"])
    if "amount" in guessed and found.get("amount") and found.get("order") and "order_total" not in found:
        if found.get("price"):
            whole = _sums_the_order(sample, found)
        else:
            extras = found.get("shipping") or _tax(sample)
            whole = bool(extras) and guessed["amount"] == "total" and not found.keys() & {"item", "name", "category"}
        if whole:
            found["order_total"] = found.pop("amount")
    if found.get("order_total") and not found.get("amount"):
        _add_order_extras(sample, found, guessed)


def _tax(sample: pl.DataFrame) -> str | None:
    return next((name for name in sample.columns if bare(name) in _TAXES), None)


def _add_order_extras(sample: pl.DataFrame, found: dict[str, str], guessed: Mapping[str, str]) -> None:
    """Shipping and tax beside an order's total are the order's, and are in that total."""
    if "shipping" in guessed:
        found.setdefault("order_shipping", found.pop("shipping"))
    if (tax := _tax(sample)) and tax not in found.values():
        found.setdefault("order_tax", tax)


def _sums_the_order(sample: pl.DataFrame, found: Mapping[str, str]) -> bool:
    """Whether, in most orders of several lines, the supposed line total is what all the lines come to."""
    units = _numbers(sample, found["quantity"]) if found.get("quantity") else 1.0
    lines = pl.DataFrame(
        {
            "order": tidy(sample.get_column(found["order"])),
            "total": _numbers(sample, found["amount"]),
            "line": _numbers(sample, found["price"]) * units,
        }
    ).filter(pl.col("order").is_not_null() & (pl.col("line") > 0))
    total = pl.col("total").filter(pl.col("total") != 0)
    orders = lines.filter(pl.len().over("order") > 1).group_by("order").agg(
        fits=(total.n_unique() == 1) & ((total.max() - pl.col("line").sum()).abs() < _CENT)
    )  # fmt: skip
    return 2 * orders["fits"].sum() > len(orders)


def _numbers(sample: pl.DataFrame, column: str) -> pl.Series:
    spelling = Spelling(lines=pl.int_range(len(sample), eager=True))
    return read_numbers(sample.get_column(column), spelling).values.fill_null(0.0)


def _before_discount(sample: pl.DataFrame, found: Mapping[str, str]) -> bool:
    """Whether the total, or else the unit price, shows that the discount has yet to come off the subtotal."""
    subtotal, discount = _numbers(sample, found["amount"]), _numbers(sample, found["discount"]).abs()
    totals = [name for name in sample.columns if bare(name) in VAGUE_TOTALS and name != found["amount"]]
    if total := next(iter(totals), found.get("order_total")):
        on_top = sum(_numbers(sample, name) for name in sample.columns if bare(name) in _ON_TOP)
        gap = subtotal - discount + on_top - _numbers(sample, total)
    elif found.get("price") and found.get("quantity"):
        gap = subtotal - _numbers(sample, found["price"]) * _numbers(sample, found["quantity"])
    else:
        return False
    fits = (gap.abs() < _CENT).filter(discount > _CENT)
    return 2 * fits.sum() > len(fits)


def _ask_if_count(table: InputTable, amount: str, price: str) -> None:
    """Beside a price, `Amount` may be the number of units. Money would be a multiple of the price."""
    amounts, prices = _numbers(table.sample, amount), _numbers(table.sample, price)
    units = (amounts / prices).filter(prices != 0)
    if (amounts % 1 == 0).all() and 2 * ((units - units.round()).abs() > _CENT).sum() > len(units):
        raise Question(
            f"In {table.name}, {amount!r} holds whole numbers beside {price!r}, so it may count units.",
            f"Add --map 'quantity={amount}' if it does, or --map 'amount={amount}' if it is money.",
            {"units": {"map": {"quantity": amount}}, "money": {"map": {"amount": amount}}},
        )
