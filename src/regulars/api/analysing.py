"""Fit each part, score every shard, describe."""

import shutil
import tempfile
from functools import partial
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

import polars as pl

from regulars.api.moves import with_earlier_labels
from regulars.api.parts import PAGES, Job, Scorer
from regulars.api.saved import Summary
from regulars.core.blocks import Page
from regulars.core.errors import UnsupportedError
from regulars.core.progress import log, working
from regulars.history import Orders, Shard
from regulars.ingest import Receipt
from regulars.report.pages.data import data_page
from regulars.report.pages.moves import with_moves
from regulars.store.export import XLSX_ROWS, write_table
from regulars.store.folder import Folder


def _part(name: str) -> ModuleType:
    return import_module(f"regulars.api.parts.{name}")


def analyse(
    orders: Orders,
    receipt: Receipt,
    folder: Folder,
    draft: Path,
    wanted: list[str],
    flags: dict[str, dict[str, Any]],
    title: str,
) -> Summary:
    """Fit the wanted parts, and write their models and the customer table into the draft of a build."""
    previous = folder.previous()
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
    pages = [data_page(receipt)]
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
