"""Running the analyses of a build: fit each, score every shard, and save what they found."""

import shutil
import tempfile
from collections.abc import Collection, Mapping
from functools import partial
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import polars as pl

from regulars.analysis import Analysis, Findings, Job
from regulars.core.errors import UnsupportedError
from regulars.core.progress import log, working
from regulars.history import Orders, Shard
from regulars.pipeline.builds import CUSTOMERS, FINDINGS, Summary, scan_customers
from regulars.pipeline.moves import count_moves, with_earlier_labels
from regulars.registry import ANALYSES
from regulars.store.export import XLSX_ROWS, write_table
from regulars.store.folder import FORMAT, Folder
from regulars.store.settings import read_settings


def analyse(
    orders: Orders,
    folder: Folder,
    draft: Path,
    wanted: Collection[str],
    flags: Mapping[str, Mapping[str, Any]],
    title: str,
) -> Summary:
    """Write the models, the customer table, the findings and the summary into the draft of a build.

    Args:
        orders: What to analyse.
        folder: The shop, for its settings and its previous build.
        draft: From `folder.new_build`.
        wanted: The names of the analyses to run. One that the orders cannot support is skipped, with a warning.
        flags: By analysis, the settings that override the saved ones for this build.
        title: The report's.
    """
    previous = folder.previous()
    orders.items.write_parquet(draft / "items.parquet")
    if orders.people is not None:
        orders.people.sink_parquet(draft / "people.parquet")

    fitted: dict[str, Analysis] = {}
    skipped = dict.fromkeys(ANALYSES.keys() - wanted, "It was left out by --only. Build again without that flag.")
    for name, entry in ANALYSES.items():
        before = previous / name if previous and (previous / name).exists() else None
        if name in wanted:
            kind, given = resolve_name(entry.analysis), flags.get(name, {})
            settings = read_settings(folder.path, name, kind.settings).changed(**given)
            try:
                with working(f"Fitting {name}"):
                    fitted[name] = kind.fit(Job(orders, settings, frozenset(given), before, dict(fitted)))
            except UnsupportedError as reason:
                skipped[name] = str(reason)
                log.warning("Skipped %s. %s", name, reason)
        if name in skipped and entry.carried_over and before:
            shutil.copytree(before, draft / name)

    _write_customers(orders, list(fitted.values()), previous, draft / CUSTOMERS)
    with working("Saving the findings"):
        for name, analysis in fitted.items():
            analysis.save(draft / name)
            describe(analysis, scan_customers(draft)).save(draft / FINDINGS / name)
    days = {"first_day": orders.first_day, "as_of": orders.as_of}
    summary = Summary(format=FORMAT, title=title, roles=orders.roles, parts=list(fitted), skipped=skipped, **days)
    summary.save(draft / "summary")
    return summary


def describe(analysis: Analysis, customers: pl.LazyFrame) -> Findings:
    """An analysis's findings on the customer table, with its actions and who moved."""
    found = analysis.findings(customers)
    moves = count_moves(customers, analysis.tracked) if analysis.tracked else None
    return found.model_copy(update={"actions": analysis.audiences(found, customers), "moves": moves})


def _write_customers(orders: Orders, analyses: list[Analysis], previous: Path | None, path: Path) -> None:
    scored = Path(tempfile.mkdtemp(dir=orders.engine.scratch))
    table = pl.scan_parquet(list(orders.map(partial(_score, analyses, scored), "Scoring customers")), glob=False)
    if orders.n_customers <= XLSX_ROWS:  # small enough for a person to open
        table = table.sort("spend", "customer", descending=[True, False])
    labels = [analysis.tracked for analysis in reversed(analyses) if analysis.tracked]
    with working("Writing customers"):
        write_table(with_earlier_labels(table, labels, orders.as_of, previous), path)


def _score(analyses: list[Analysis], folder: Path, shard: Shard) -> Path:
    table = shard.customers
    for analysis in analyses:
        table = table.hstack(analysis.score(shard, table))
    table.drop("key").write_parquet(path := folder / f"{shard.number}.parquet", compression="lz4", statistics=False)
    return path
