"""From orders to a shop folder: read, fit each part, score every shard, describe, publish."""

import atexit
import shutil
import tempfile
from collections.abc import Mapping, Sequence
from datetime import date
from functools import partial
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

import polars as pl

from regulars.api.engines import choose_engine
from regulars.api.moves import with_earlier_labels
from regulars.api.parts import PAGES, Job, Scorer
from regulars.api.reading import Reading, read
from regulars.api.saved import Summary, report_html
from regulars.api.shop import Shop
from regulars.core.blocks import Page
from regulars.core.errors import InputError, UnsupportedError
from regulars.core.progress import log, working
from regulars.history import Orders, Shard
from regulars.ingest import ReadSettings, Source
from regulars.report.pages.data import data_page
from regulars.report.pages.moves import with_moves
from regulars.store.export import XLSX_ROWS, check_fits_sheet, write_table
from regulars.store.files import write_text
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
    wanted = [name.strip() for name in only.split(",")] if isinstance(only, str) else list(only or PAGES)
    _check_parts(wanted, "--only")

    folder = Folder(out if out is not None else _temporary())
    folder.check_writable()
    given = ReadSettings().changed(**how)
    source, engine = choose_engine(source, spark, folder.path)
    reading = read(source, given, folder.path, items=items, customers=customers, as_of=as_of, engine=engine)
    if xlsx:
        check_fits_sheet(reading.orders.n_customers)
    with folder.new_build() as draft:
        summary = _analyse(reading, folder, draft, wanted, flags, title or folder.path.name)
        summary.save(draft / "summary")
        table = pl.scan_parquet(draft / "public" / "customers.parquet", glob=False)
        with working("Writing tables"):
            for kind in ("csv", "xlsx") if xlsx else ("csv",):
                write_table(table, draft / "public" / f"customers.{kind}")
        write_text(draft / "public" / "report.html", report_html(folder, summary))
    reading.remember(folder.path)
    return Shop(folder.path)


def _check_parts(names: Sequence[str] | Mapping[str, Any], where: str) -> None:
    if unknown := [name for name in names if name not in PAGES]:
        raise InputError(f"{where} names {unknown[0]!r}, which is not a part. Choose from {', '.join(PAGES)}.")


def _temporary() -> Path:
    parent = tempfile.mkdtemp(prefix="regulars-")
    atexit.register(shutil.rmtree, parent, ignore_errors=True)
    return Path(parent) / "shop"


def _part(name: str) -> ModuleType:
    return import_module(f"regulars.api.parts.{name}")


def _analyse(
    reading: Reading, folder: Folder, draft: Path, wanted: list[str], flags: dict[str, dict[str, Any]], title: str
) -> Summary:
    orders, previous = reading.orders, folder.previous()
    reading.save(draft)
    orders.items.write_parquet(draft / "items.parquet")
    if orders.people is not None:
        orders.people.sink_parquet(draft / "people.parquet")

    jobs: dict[str, Job] = {}
    scorers: dict[str, Scorer] = {}
    skipped = dict.fromkeys(PAGES.keys() - wanted, "It was left out by --only. Build again without that flag.")
    for name in (name for name in PAGES if name in wanted):
        before = previous / name if previous and (previous / name).exists() else None
        job = Job(name, orders, folder.path, draft / name, before, dict(scorers), flags.get(name, {}))
        job.folder.mkdir()
        try:
            with working(f"Fitting {name}"):
                scorers[name], jobs[name] = _part(name).fit(job), job
        except UnsupportedError as reason:
            shutil.rmtree(job.folder)
            skipped[name] = str(reason)
            log.warning("Skipped %s. %s", name, reason)
    if "segments" not in jobs and previous and (previous / "segments").exists():
        shutil.copytree(previous / "segments", draft / "segments")  # so that a later build still keeps their ids

    table = _write_customers(orders, list(scorers.values()), previous, draft / "public" / "customers.parquet")
    pages = [data_page(reading.receipt)]
    with working("Writing the report"):
        for name, titles in PAGES.items():
            unmade = (Page(title=title, lead=skipped[name]) for title in titles)
            pages += _part(name).pages(jobs[name], table) if name in jobs else unmade
    return Summary(
        title=title,
        first_day=orders.first_day,
        as_of=orders.as_of,
        roles=orders.roles,
        parts=list(jobs),
        skipped=skipped,
        pages=[with_moves(page, table) for page in pages],
    )


def _write_customers(orders: Orders, scorers: list[Scorer], previous: Path | None, path: Path) -> pl.LazyFrame:
    scored = Path(tempfile.mkdtemp(dir=orders.engine.scratch))
    table = pl.scan_parquet(list(orders.map(partial(_score, scorers, scored), "Scoring customers")), glob=False)
    if orders.n_customers <= XLSX_ROWS:  # small enough for a person to open
        table = table.sort("spend", "customer", descending=[True, False])
    with working("Writing customers"):
        write_table(with_earlier_labels(table, orders.as_of, previous), path)
    return pl.scan_parquet(path, glob=False)


def _score(scorers: list[Scorer], folder: Path, shard: Shard) -> Path:
    table = shard.customers
    for scorer in scorers:
        table = table.hstack(scorer(shard, table))
    table.drop("key").write_parquet(path := folder / f"{shard.number}.parquet", compression="lz4", statistics=False)
    return path
