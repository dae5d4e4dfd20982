"""From orders to a shop folder: read, fit each part, score every shard, describe, publish."""

import atexit
import shutil
import tempfile
from collections.abc import Mapping, Sequence
from datetime import date
from pathlib import Path
from typing import Any

import polars as pl

from regulars.api.report import write_report
from regulars.api.shop import Shop
from regulars.core.errors import InputError
from regulars.core.progress import working
from regulars.ingest import ReadSettings, Source
from regulars.pipeline.analysing import analyse
from regulars.pipeline.engines import choose_engine
from regulars.pipeline.reading import read
from regulars.registry import ANALYSES
from regulars.store.export import check_fits_sheet, write_table
from regulars.store.folder import Folder


def build(
    source: Source,
    out: str | Path | None = None,
    *,
    only: str | Sequence[str] | None = None,
    segments: int | None = None,
    horizon: int | None = None,
    as_of: date | str | None = None,
    items: Source | None = None,
    customers: Source | None = None,
    settings: Mapping[str, Mapping[str, Any]] | None = None,
    title: str | None = None,
    xlsx: bool = False,
    spark: Any = None,
    **how: Any,
) -> Shop:
    """Analyse a shop's orders and save the result in `out`, or else in a temporary folder.

    `source` is a path, a Polars, pandas or Arrow table, or a list of them. `settings` overrides the tables of
    `regulars.toml` for this run, as in `{"value": {"classes": 3}}`. `how` takes the fields of `ReadSettings`,
    such as `map` and `date_order`. The rest match the flags of `regulars build`.
    """
    flags = {name: dict(values) for name, values in (settings or {}).items()}
    _check_parts(flags, "settings")
    if segments is not None:
        flags.setdefault("segments", {})["count"] = segments
    if horizon is not None:
        flags.setdefault("value", {})["horizon"] = horizon
    wanted = [name.strip() for name in only.split(",")] if isinstance(only, str) else list(only or ANALYSES)
    _check_parts(wanted, "--only")

    folder = Folder(out if out is not None else _temporary())
    folder.check_writable()
    given = ReadSettings().changed(**how)
    source, engine = choose_engine(source, spark, folder.path)
    reading = read(source, given, folder.path, items=items, customers=customers, as_of=as_of, engine=engine)
    if xlsx:
        check_fits_sheet(reading.orders.n_customers)
    with folder.new_build() as draft:
        reading.save(draft)
        analyse(reading.orders, folder, draft, wanted, flags, title or folder.path.name)
        table = pl.scan_parquet(draft / "public" / "customers.parquet", glob=False)
        with working("Writing tables"):
            for kind in ("csv", "xlsx") if xlsx else ("csv",):
                write_table(table, draft / "public" / f"customers.{kind}")
        write_report(folder, draft)
    reading.remember(folder.path)
    return Shop(folder.path)


def _check_parts(names: Sequence[str] | Mapping[str, Any], where: str) -> None:
    if unknown := [name for name in names if name not in ANALYSES]:
        raise InputError(f"{where} names {unknown[0]!r}, which is not a part. Choose from {', '.join(ANALYSES)}.")


def _temporary() -> Path:
    parent = tempfile.mkdtemp(prefix="regulars-")
    atexit.register(shutil.rmtree, parent, ignore_errors=True)
    return Path(parent) / "shop"
