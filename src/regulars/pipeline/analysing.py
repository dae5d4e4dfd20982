"""Fit each part, score every shard, describe."""

import shutil
import tempfile
from functools import partial
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

import polars as pl

from regulars.core.blocks import Page
from regulars.core.errors import UnsupportedError
from regulars.core.progress import log, working
from regulars.history import Orders, Shard
from regulars.pipeline.builds import Summary
from regulars.pipeline.moves import with_earlier_labels
from regulars.registry import ANALYSES
from regulars.store.export import XLSX_ROWS, write_table
from regulars.store.folder import Folder


def _part(name: str) -> ModuleType:
    return import_module(f"regulars.api.parts.{name}")


def analyse(
    orders: Orders,
    folder: Folder,
    draft: Path,
    wanted: list[str],
    flags: dict[str, dict[str, Any]],
    title: str,
) -> Summary:
    """Fit the wanted parts, and write their models, the customer table and the summary into the draft of a build."""
    previous = folder.previous()
    orders.items.write_parquet(draft / "items.parquet")
    if orders.people is not None:
        orders.people.sink_parquet(draft / "people.parquet")

    jobs: dict[str, Any] = {}
    scorers: dict[str, Any] = {}
    skipped = dict.fromkeys(ANALYSES.keys() - wanted, "It was left out by --only. Build again without that flag.")
    for name in (name for name in ANALYSES if name in wanted):
        before = previous / name if previous and (previous / name).exists() else None
        job = import_module("regulars.api.parts").Job(
            name, orders, folder.path, draft / name, before, dict(scorers), flags.get(name, {})
        )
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
    pages: list[Page] = []
    with working("Writing the report"):
        for name, titles in ANALYSES.items():
            unmade = (Page(title=title, lead=skipped[name]) for title in titles)
            pages += _part(name).pages(jobs[name], table) if name in jobs else unmade
    summary = Summary(
        title=title,
        first_day=orders.first_day,
        as_of=orders.as_of,
        roles=orders.roles,
        parts=list(jobs),
        skipped=skipped,
        pages=pages,
    )
    summary.save(draft / "summary")
    return summary


def _write_customers(orders: Orders, scorers: list[Any], previous: Path | None, path: Path) -> pl.LazyFrame:
    scored = Path(tempfile.mkdtemp(dir=orders.engine.scratch))
    table = pl.scan_parquet(list(orders.map(partial(_score, scorers, scored), "Scoring customers")), glob=False)
    if orders.n_customers <= XLSX_ROWS:  # small enough for a person to open
        table = table.sort("spend", "customer", descending=[True, False])
    with working("Writing customers"):
        write_table(with_earlier_labels(table, orders.as_of, previous), path)
    return pl.scan_parquet(path, glob=False)


def _score(scorers: list[Any], folder: Path, shard: Shard) -> Path:
    table = shard.customers
    for scorer in scorers:
        table = table.hstack(scorer(shard, table))
    table.drop("key").write_parquet(path := folder / f"{shard.number}.parquet", compression="lz4", statistics=False)
    return path
