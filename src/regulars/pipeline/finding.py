"""Finding a person by their id, their email address or their phone number."""

from collections.abc import Callable, Collection, Iterator
from pathlib import Path

import polars as pl

from regulars.history.ids import customer_key, keys_of
from regulars.history.marks import phone_keys
from regulars.ingest.clean.exclusion import DETAILS, with_keys
from regulars.store.directory import CUSTOMERS, PEOPLE, holders_of, rows_of

Details = Callable[[pl.DataFrame], pl.DataFrame]
"""Keeps some rows of a table of details `with_keys`."""


def find_customers(build: Path, text: str) -> list[str]:
    """The ids, as the shop spells them, of the customer with that id, or else of those with that address or phone."""
    key = customer_key(text)
    ids = rows_of(build, CUSTOMERS, [key]).select("customer").collect().to_series()
    if exact := ids.filter(keys_of(ids) == key).to_list():
        return exact
    if (holders := holders_of(build, [one for one in (key, phone_key(text)) if one is not None])) == []:
        return []
    return sorted(meant_by(text, pl.concat(build_details(build, holders)))["customer"].unique())


def build_details(build: Path, keys: Collection[int] | None = None) -> Iterator[pl.DataFrame]:
    """A build's customers, and what it knows of them, `with_keys`: all, or at least those whose ids have the `keys`."""
    yield with_keys(rows_of(build, CUSTOMERS, keys).select("customer").collect())
    if (build / PEOPLE).exists():
        columns = pl.selectors.by_name(DETAILS.names(), require_all=False)
        yield with_keys(rows_of(build, PEOPLE, keys).select(columns).collect())


def phone_key(text: str) -> int | None:
    """The key of a phone number; None for other text."""
    return phone_keys(pl.Series([text])).item()


def meant_by(text: str, details: pl.DataFrame) -> pl.DataFrame:
    """The rows that have that id or address, or else that phone number."""
    key, line = (pl.lit(one, pl.UInt64) for one in (customer_key(text), phone_key(text)))
    found = details.filter((pl.col("key") == key) | (pl.col("address") == key))
    return found if len(found) else details.filter(pl.col("line") == line)
