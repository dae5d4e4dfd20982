"""A large build's index of ids, addresses and phone numbers, so that finding one person reads few rows."""

from collections.abc import Collection, Iterator
from pathlib import Path

import polars as pl

from regulars.ingest.clean.exclusion import DETAILS, KEYS, with_keys

DIRECTORY, CUSTOMERS, PEOPLE = "directory.parquet", "public/customers.parquet", "people.parquet"
FEWEST_INDEXED = 20_000
"""Fewer customers than this are scanned as quickly."""
_MOST_FOUND, _BATCH_ROWS, _GROUP_ROWS = 20, 250_000, 20_000


def write_directory(build: Path) -> None:
    """Write each `term` that a `customer` is found by, with their `row` among the `rows` of its table."""
    if _length(build / CUSTOMERS) >= FEWEST_INDEXED:
        entries = pl.concat(batch for name in (CUSTOMERS, PEOPLE) for batch in _entries(build, name))
        entries.sort("term").write_parquet(build / DIRECTORY, row_group_size=_GROUP_ROWS)


def rows_near(build: Path, name: str, keys: Collection[int | None] | None) -> pl.LazyFrame:
    """The `CUSTOMERS` or `PEOPLE` whose id, address or phone has one of the keys, and perhaps others.

    All are given if there are no keys, too many people have them, or the build has no directory.
    """
    table = pl.scan_parquet(build / name, glob=False)
    if keys is None or len(keys) > _MOST_FOUND or not (build / DIRECTORY).exists():
        return table
    sought = pl.any_horizontal(False, *(pl.col("term") == pl.lit(key, pl.UInt64) for key in keys if key is not None))
    entries = pl.scan_parquet(build / DIRECTORY, glob=False).filter(sought, of_people=name == PEOPLE).collect()
    places = entries.select("customer", "row", "rows").unique().rows()
    if len(places) > _MOST_FOUND:
        return table
    length, rows = _length(build / name), [table.clear()]
    for customer, row, length_then in places:  # erasures since may have taken rows before theirs
        first = max(row - (length_then - length), 0)
        rows.append(table.slice(first, row + 1 - first).filter(customer=customer))
    return pl.concat(rows)


def _entries(build: Path, name: str) -> Iterator[pl.DataFrame]:
    if not (path := build / name).exists():
        return
    table = pl.scan_parquet(path, glob=False).select(pl.selectors.by_name(DETAILS.names(), require_all=False))
    for start in range(0, length := _length(path), _BATCH_ROWS):
        keyed = with_keys(table.slice(start, _BATCH_ROWS).collect(), distinct=False).with_row_index("row", start)
        for key in KEYS:
            yield keyed.drop_nulls(key).select("customer", "row", rows=length, term=key, of_people=name == PEOPLE)


def _length(path: Path) -> int:
    return pl.scan_parquet(path, glob=False).select(pl.len()).collect().item()
