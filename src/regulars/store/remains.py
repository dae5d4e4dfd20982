"""The check after an erasure: which files, and which tables of the ledger, still hold an erased person."""

import gzip
import shutil
import zipfile
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import IO

import numpy as np
import polars as pl
import sqlalchemy as sa

from regulars.core.errors import InputError
from regulars.engine.scratch import scratch_folder
from regulars.history.ids import keys_of
from regulars.store.ledger.database import Ledger
from regulars.store.ledger.erasures import blob_rows, keys_by_table
from regulars.store.ledger.schema import all_tables
from regulars.store.list_files import AT_ONCE, OTHER_EXPORTS, TABLES, codec_of, export_holds, holds
from regulars.store.named_in_settings import in_conditions
from regulars.store.traces import Traces

_NAMING = ("key", "customer", "email")


def in_ledger(ledger: Ledger, traces: Traces) -> list[str]:
    """The tables that hold an erased person's key, or their address in any text."""
    found = {name for name, keys in keys_by_table(ledger) if traces.marks.among(keys)}
    found |= {name for name, rows in blob_rows(ledger, _NAMING) if _in_own_table(rows, traces)}
    with ledger.reading() as connection:
        for table in all_tables():
            for column in (column for column in table.c if isinstance(column.type, sa.String)):
                texts = connection.scalars(sa.select(column).where(column.contains("@")).distinct()).all()
                if texts and traces.in_text(pl.Series(texts, dtype=pl.String)).any():
                    found.add(table.name)
    return sorted(found)


def in_own_file(path: Path, traces: Traces) -> bool:
    """Whether a file of a build or of the history holds an erased person."""
    if path.suffix == ".parquet":
        columns = pl.selectors.by_name(_NAMING, require_all=False)
        return _in_own_table(pl.scan_parquet(path, glob=False).select(columns).unique().collect(), traces)
    if path.suffix == ".npy":
        values = np.load(path, mmap_mode="r")
        return values.dtype == np.uint64 and bool(traces.marks.among(pl.Series(values.ravel())))
    if path.suffix in TABLES:  # beside a Parquet file of the same name, it is only a copy of that
        return not path.with_suffix(".parquet").exists() and holds(path, traces, is_list=False)
    return path.suffix != ".npz" and _in_text(path, traces, codes=False)


def in_other_file(path: Path, traces: Traces, *, is_list: bool) -> bool:
    """Whether any other file does. Archives are looked into."""
    kind = path.suffix.lower()
    if kind in TABLES:
        return holds(path, traces, is_list=is_list)
    if kind == ".toml" and in_conditions(path, traces):
        return True
    if kind in OTHER_EXPORTS and _in_export(path, traces):
        return True
    if kind not in (".gz", ".zip"):
        return _in_text(path, traces, codes=kind != ".html")  # a page's scripts are full of codes
    with scratch_folder() as scratch:
        for suffix, member in _members(path):
            with member, (unpacked := scratch / f"member{suffix}").open("wb") as file:
                shutil.copyfileobj(member, file)
            if in_other_file(unpacked, traces, is_list=is_list):
                return True
            if kind == ".gz" and suffix.lower() not in TABLES | OTHER_EXPORTS and _in_export(unpacked, traces):
                return True
    return False


def _in_export(path: Path, traces: Traces) -> bool:
    try:
        return export_holds(path, traces)
    except InputError:
        if path.suffix.lower() in OTHER_EXPORTS - {".json"}:
            raise
        return False  # it need not be a table, and is searched as text


def _members(path: Path) -> Iterator[tuple[str, IO[bytes] | gzip.GzipFile]]:
    if path.suffix.lower() == ".gz":
        yield Path(path.stem).suffix, gzip.open(path)  # noqa: SIM115
    else:
        with zipfile.ZipFile(path) as archive:
            yield from ((Path(name).suffix, archive.open(name)) for name in archive.namelist())


def _in_own_table(rows: pl.DataFrame, traces: Traces) -> bool:
    """An address beside another customer's id is that customer's."""
    if rows.schema.get("key") == pl.UInt64 and traces.marks.among(rows["key"]):
        return True
    if rows.schema.get("customer") == pl.String:
        if traces.marks.among(keys_of(rows["customer"])):
            return True
        rows = rows.filter(pl.col("customer").is_null())
    return rows.schema.get("email") == pl.String and bool(traces.marks.among(keys_of(rows["email"])))


def _in_text(path: Path, traces: Traces, *, codes: bool) -> bool:
    with path.open(encoding=codec_of(path), errors="replace") as file:
        while lines := list(islice(file, AT_ONCE)):
            if (codes or any("@" in line for line in lines)) and traces.in_text(pl.Series(lines), codes=codes).any():
                return True
    return False
