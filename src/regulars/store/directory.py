"""A large build's copy of its customers in buckets, so that finding one person reads the same in a shop of any size."""

import shutil
from collections.abc import Collection, Iterator
from pathlib import Path

import polars as pl

from regulars.history.ids import keys_of
from regulars.ingest.clean.exclusion import DETAILS, with_keys
from regulars.store.buckets import FEWEST_SPLIT, KEY, scan_buckets, write_buckets

DIRECTORY, CUSTOMERS, PEOPLE = "directory", "public/customers.parquet", "people.parquet"
COPIES = {CUSTOMERS: f"{DIRECTORY}/customers", PEOPLE: f"{DIRECTORY}/people"}
"""The folder of each table's buckets, by the key of the id."""
_CONTACTS = f"{DIRECTORY}/contacts"  # ids, by the keys of their addresses and phone numbers
_BATCH_ROWS = 250_000


def write_directory(build: Path, scored: Path) -> None:
    """Write it, unless the build is small. `scored` is a folder of the customer table's buckets, and is moved in."""
    if (rows := _length(build / CUSTOMERS)) < FEWEST_SPLIT:
        return
    (build / DIRECTORY).mkdir()
    shutil.move(scored, build / COPIES[CUSTOMERS])
    if (people := build / PEOPLE).exists():
        keyed = (batch.with_columns(keys_of(batch["customer"]).alias(KEY)) for batch in _batches(people))
        write_buckets(build / COPIES[PEOPLE], keyed, rows := _length(people))
    details = (batch for name in COPIES if (build / name).exists() for batch in _batches(build / name, *DETAILS))
    write_buckets(build / _CONTACTS, map(_contacts, details), rows)


def tables_scanned(build: Path) -> list[str]:
    """The tables that `rows_of` reads whole and does not check. One that is missing is among them."""
    return [name for name, copy in COPIES.items() if not ((build / copy).exists() and (build / name).exists())]


def rows_of(build: Path, name: str, keys: Collection[int] | None) -> pl.LazyFrame:
    """The `CUSTOMERS` or `PEOPLE` whose id has one of the keys. All are given without keys, or without a directory."""
    if keys is None or name in tables_scanned(build):
        return pl.scan_parquet(build / name, glob=False)
    return scan_buckets(build, COPIES[name], keys).drop(KEY)


def holders_of(build: Path, keys: Collection[int]) -> list[int] | None:
    """The keys of the ids that have such an address or phone number. Without a directory, that is not known."""
    if not (build / DIRECTORY).exists():
        return None
    return keys_of(scan_buckets(build, _CONTACTS, keys).collect()["customer"]).to_list()


def _contacts(details: pl.DataFrame) -> pl.DataFrame:
    keyed = with_keys(details, distinct=False)
    return pl.concat(keyed.select("customer", pl.col(name).alias(KEY)) for name in ("address", "line")).drop_nulls()


def _batches(path: Path, *only: str) -> Iterator[pl.DataFrame]:
    table = pl.scan_parquet(path, glob=False)
    table = table.select(pl.selectors.by_name(only, require_all=False)) if only else table
    return (table.slice(start, _BATCH_ROWS).collect() for start in range(0, _length(path) or 1, _BATCH_ROWS))


def _length(path: Path) -> int:
    return pl.scan_parquet(path, glob=False).select(pl.len()).collect().item()
