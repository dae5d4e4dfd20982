"""Numbers as people and spreadsheets write them."""

from typing import NamedTuple

import polars as pl

from regulars.ingest.values.spelling import Spelling
from regulars.ingest.values.text import BLANKS, as_text, spread, values_in

_CODES = (
    "USD|EUR|GBP|CHF|CAD|AUD|NZD|JPY|CNY|RMB|HKD|SGD|INR|KRW|SEK|NOK|DKK|ISK|PLN|CZK|HUF|RON|BGN|TRY|RUB|UAH|BRL|MXN"
    "|ARS|CLP|COP|PEN|ZAR|NGN|KES|EGP|AED|SAR|QAR|KWD|BHD|ILS|THB|IDR|MYR|PHP|VND|TWD|PKR"
)
CENT = 0.016
"""The gap within which two sums of money agree, since each may have been rounded."""
MONEY_UNITS = (
    rf"(?:US|CA|AU|NZ|HK|MX|[ACRS])\$|\p{{Sc}}|(?i:{_CODES}|euros?|kr\.?|zł|Kč|руб\.?)|Ft|Rs\.?|Rp|S/\.?|Fr\.|元|円"
)
COUNT_UNITS = r"(?i:pcs?\.?|pieces?|units?|items?|each|ea|stk\.?|stück|kg|lbs?|[x×])"
_SIGNS = {"€": "EUR", "EURO": "EUR", "EUROS": "EUR", "£": "GBP", "US$": "USD", "CA$": "CAD", "C$": "CAD", "A$": "AUD"}
_SIGNS |= {"AU$": "AUD", "NZ$": "NZD", "R$": "BRL", "₹": "INR", "ZŁ": "PLN", "KČ": "CZK", "₽": "RUB"}
_SIGNS |= {"₪": "ILS", "₩": "KRW", "₺": "TRY", "₴": "UAH", "₫": "VND", "₱": "PHP", "₦": "NGN", "฿": "THB"}
LARGEST = 1e15
_CLEAR_POINT = r"\.(?:\d{1,2}|\d{4,})$|^-?(?:0|\d{4,})\."


class Numbers(NamedTuple):
    """A parsed column."""

    values: pl.Series
    unreadable: pl.Series | None = None
    """Whether each cell held something that is not a number; None if none did."""
    units: pl.Series | None = None
    """Each cell's currency or `%`; None if none had one."""


def currency_code(text: pl.Expr) -> pl.Expr:
    """A currency's code, from its code in any case or a sign that only it uses."""
    return text.str.normalize("NFKC").str.strip_chars(" .").str.to_uppercase().replace(_SIGNS)


def read_numbers(cells: pl.Series, spelling: Spelling, units: str = MONEY_UNITS, blanks: str = BLANKS) -> Numbers:
    """Parse a column. Cells may carry `units`; those that match `blanks` are null without being unreadable."""
    if cells.dtype.is_numeric() or cells.dtype in (pl.Boolean, pl.Null):
        values = cells.cast(pl.Float64).fill_nan(None)
        huge = (values.abs() >= LARGEST).fill_null(False)
        return Numbers(values.set(huge, None), huge) if huge.any() else Numbers(values)
    cells = as_text(cells)
    if (cast := _plain(cells, spelling)) is not None:
        return Numbers(cast)

    distinct = values_in(cells)
    parts = _parts(distinct, units)
    values = spelling.pick("decimal", cells, distinct, {"point": parts["point"], "comma": parts["comma"]})
    unreadable = values.is_null() & ~parts["text"].str.contains(rf"(?i)^(?:{blanks}|)$")
    signs = parts["unit"].set(values.is_null(), None)
    return Numbers(
        spread(cells, distinct, values),
        spread(cells, distinct, unreadable).fill_null(False) if unreadable.any() else None,
        spread(cells, distinct, signs) if signs.count() else None,
    )


def _plain(cells: pl.Series, spelling: Spelling) -> pl.Series | None:
    """The column by a cheap cast, if that is sure to be right."""
    values = cells.cast(pl.Float64, strict=False)
    if values.null_count() > cells.null_count() or not (values.abs() < LARGEST).all():
        return None
    top = cells.head(1000)
    if len(telling := top.filter(top.str.contains(_CLEAR_POINT))):
        spelling.shown["decimal", cells.name] = {"point": spelling.example(top, telling[0])}
        return values
    could_be_thousands = cells.filter(cells.str.len_bytes() > 4)
    return None if could_be_thousands.str.contains(".", literal=True).any() else values


def _parts(distinct: pl.Series, units: str) -> pl.DataFrame:
    """Each value's unit, and its reading with either decimal mark."""
    text, rest = pl.col("text"), pl.col("rest")
    tidied = pl.first().str.normalize("NFKC").str.replace_all("[−–—‐‑]", "-").str.strip_chars()
    without_unit = text.str.replace(units, "").str.replace(r"(\d)(?:[.,:/]-+|/=)\s*$", "${1}").str.strip_chars()
    body = rest.str.extract_groups(r"^(?:\+?\s*([\d.,].*?)|-\s*(.*?)|\(\s*-?(.*?)\s*\))$").struct.unnest()
    parts = (
        distinct.to_frame("value")
        .select(text=tidied.str.replace(r"""^'|^="(.*)"$""", "${1}"))
        .with_columns(
            unit=currency_code(text.str.extract(f"({units})")),
            rest=pl.when(~text.str.contains(rf"\d\s*(?:{units})\s*\d")).then(
                without_unit.str.replace(r"^([\d.,].*?)\s*-$", "-${1}")
            ),
        )
        .with_columns(body)
        .with_columns(body=pl.coalesce("1", "2", "3"), sign=pl.when(pl.col("1").is_null()).then(-1.0).otherwise(1.0))
    )
    return parts.select("text", "unit", point=_reading(".", ","), comma=_reading(",", "."))


def _reading(decimal: str, thousands: str) -> pl.Expr:
    group, body = f"[{thousands} '’]", pl.col("body")
    fits = rf"^(?:\d*|[1-9]\d{{0,2}}(?:{group}\d{{2,3}})*{group}\d{{3}})(?:[{decimal}]\d*)?(?:[eE][-+]?\d+)?$"
    value = body.str.replace_all(group, "").str.replace(decimal, ".", literal=True).cast(pl.Float64, strict=False)
    return pl.when(body.str.contains(fits) & (value < LARGEST)).then(value * pl.col("sign") + 0.0)
