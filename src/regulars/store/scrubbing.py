"""Taking customers' rows out of a build's tables."""

import shutil
from collections.abc import Collection, Iterator
from pathlib import Path

import polars as pl

from regulars.history.ids import among, customer_keys
from regulars.history.marks import Marks
from regulars.store.export import unguarded, write_table
from regulars.store.seals import MANIFEST


def keys_held(build: Path, marks: Marks) -> set[int]:
    """The marked keys that have a row in any of the build's tables."""
    return {key for _, table in _customer_tables(build) for keys in _keys_in(table) for key in marks.among(keys)}


def copy_without(build: Path, draft: Path, keys: Collection[int]) -> None:
    """Copy a build, less those customers' rows in each table that has a `customer` column."""
    shutil.copytree(build, draft, dirs_exist_ok=True, ignore=shutil.ignore_patterns(MANIFEST))

    def others(ids: pl.Series) -> pl.Series:
        plain, bare = _keys_of(ids)
        return ~(plain.is_in(among(keys)) | bare.is_in(among(keys)))

    for path, table in _customer_tables(build):
        if not any(held.is_in(among(keys)).any() for held in _keys_in(table)):
            continue
        kept = table.filter(pl.col("customer").map_batches(others, pl.Boolean, is_elementwise=True))
        copy = draft / path.relative_to(build)
        write_table(kept, copy)
        for twin in (copy.with_suffix(".csv"), copy.with_suffix(".xlsx")):
            if twin != copy and twin.exists():
                write_table(kept, twin)


def _keys_in(table: pl.LazyFrame) -> tuple[pl.Series, ...]:
    if table.collect_schema().get("key") == pl.UInt64:  # clean lines, in which a guest's order has a key of its own
        return (table.select(pl.col("key").filter(pl.col("customer").is_not_null())).collect().to_series(),)
    return _keys_of(table.select(pl.col("customer").drop_nulls().unique()).collect().to_series())


def _customer_tables(build: Path) -> Iterator[tuple[Path, pl.LazyFrame]]:
    """A CSV or workbook beside a Parquet file of the same name is only a copy of it."""
    for path in sorted(build.rglob("*")):
        if path.suffix == ".parquet":
            table = pl.scan_parquet(path, glob=False)
        elif path.suffix == ".csv" and not path.with_suffix(".parquet").exists():
            table = pl.scan_csv(path, infer_schema=False, glob=False)
        else:
            continue
        if table.collect_schema().get("customer") == pl.String:
            yield path, table


def _keys_of(ids: pl.Series) -> tuple[pl.Series, pl.Series]:
    """As written, and without the apostrophe that a CSV puts before what looks like a formula."""
    keys = pl.Series(customer_keys(ids))
    return keys, pl.Series(customer_keys(unguarded(ids))) if ids.str.starts_with("'").any() else keys
