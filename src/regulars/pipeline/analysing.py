"""Running the analyses of a build: fit each, score every shard, and save what they found."""

import shutil
import tempfile
from collections.abc import Callable, Collection, Mapping, Sequence
from datetime import date
from functools import partial
from operator import add
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import polars as pl

from regulars.analysis import Analysis, Findings, Job, Moves
from regulars.core.errors import InputError, UnsupportedError
from regulars.core.progress import log, working
from regulars.core.threads import side_by_side
from regulars.history import Orders, Shard
from regulars.history.orders import shard_name
from regulars.pipeline.builds import CUSTOMERS, FINDINGS, scan_customers
from regulars.pipeline.fitting import fit_all
from regulars.pipeline.prospects import write_prospects
from regulars.registry import ANALYSES
from regulars.sales.places import usual_places
from regulars.segments.settings import SegmentSettings
from regulars.store.buckets import KEY, write_bucket
from regulars.store.builds import Skip, Summary
from regulars.store.directory import write_directory
from regulars.store.export import XLSX_ROWS, write_table
from regulars.store.folder import FORMAT, Folder
from regulars.store.settings import read_settings

MOST_MOVES = 12


def analyse(
    orders: Orders,
    folder: Folder,
    draft: Path,
    wanted: Collection[str],
    flags: Mapping[str, Mapping[str, Any]],
    title: str,
    meanwhile: Sequence[Callable[[], object]] = (),
) -> None:
    """Write the models, the customer table, the findings, the summary and the prospects into the draft of a build.

    Args:
        orders: What to analyse.
        folder: The shop, for its settings and its previous build.
        draft: From `folder.new_build`.
        wanted: The names of the analyses to run. One that the orders cannot support is skipped, with a warning.
        flags: By analysis, the settings that override the saved ones for this build.
        title: The report's.
        meanwhile: Other work that needs all but the prospects, to run beside them.
    """
    previous = folder.previous()
    orders.items.write_parquet(draft / "items.parquet")
    if orders.people is not None:
        write_table(orders.people, draft / "people.parquet")

    earlier = {name: previous / name for name in ANALYSES if previous and (previous / name).exists()}
    jobs = {}
    for name in filter(wanted.__contains__, ANALYSES):
        kind, given = resolve_name(ANALYSES[name].analysis), flags.get(name, {})
        settings = read_settings(folder.path, name, kind.settings).changed(**given)
        jobs[name] = kind, Job(orders, settings, frozenset(given), earlier.get(name), {})
    results, fitted = fit_all(jobs), dict[str, Analysis]()
    unasked = Skip(why="not asked", setting="only", message="It was left out by --only. Build again without that flag.")
    skipped = dict.fromkeys(sorted(ANALYSES.keys() - wanted), unasked)
    for name, entry in ANALYSES.items():
        if isinstance(result := results.get(name), UnsupportedError):
            skipped[name] = Skip(why="unsupported", setting=result.setting, message=str(result))
            log.warning("Skipped %s. %s", name, result)
        elif result is not None:
            fitted[name] = result
        if name in skipped and entry.carried_over and name in earlier:
            shutil.copytree(earlier[name], draft / name)

    scored, fitted = _score_all(orders, fitted)
    _write_customers(orders, scored, list(fitted.values()), previous, draft / CUSTOMERS)
    write_directory(draft, scored)
    with working("Saving the findings"):
        saved = side_by_side([partial(_save, analysis, draft, name) for name, analysis in fitted.items()])
    days = {"first_day": orders.first_day, "as_of": orders.as_of}
    summary = Summary(format=FORMAT, title=title, roles=orders.roles, parts=list(fitted), skipped=skipped, **days)
    summary.save(draft / "summary")
    members = {name: one for analysis in fitted.values() for name, one in analysis.members().items()}
    actions = [action for found in saved for action in found.actions]
    with working("Adding up sales and writing tables"):
        prospects: Callable[[], object] = partial(write_prospects, draft, actions, orders, members)
        side_by_side([prospects, *meanwhile])


def _save(analysis: Analysis, draft: Path, name: str) -> Findings:
    analysis.save(draft / name)
    (found := describe(analysis, scan_customers(draft))).save(draft / FINDINGS / name)
    return found


def with_segment_names(folder: Folder, given: Mapping[str, str]) -> SegmentSettings:
    """The shop's `[segments]` settings with some more names, each for a segment that its build has."""
    previous, saved = folder.previous(), read_settings(folder.path, "segments", SegmentSettings)
    sizes = previous / "segments" / "sizes.parquet" if previous else None
    ids = pl.read_parquet(sizes, glob=False)["segment"].sort().cast(str).to_list() if sizes and sizes.exists() else []
    if unknown := [number for number in given if number not in ids]:
        remedy = f"Choose from {', '.join(ids)}" if ids else "Build the segments first"
        raise InputError(f"--name-segment names {unknown[0]}, which is no segment. {remedy}.", setting="name_segment")
    return saved.changed(names=saved.names | dict(given))


def describe(analysis: Analysis, customers: pl.LazyFrame) -> Findings:
    """An analysis's findings on the customer table, with its actions and who moved."""
    found = analysis.findings(customers)
    moves = _count_moves(customers, analysis.tracked) if analysis.tracked else None
    return found.model_copy(update={"actions": analysis.audiences(found, customers), "moves": moves})


def _score_all(orders: Orders, fitted: Mapping[str, Analysis]) -> tuple[Path, dict[str, Analysis]]:
    """A folder with every customer's columns, in a bucket for each shard, and the analyses with their tallies."""
    folder, sums = Path(tempfile.mkdtemp(dir=orders.engine.scratch)), list[tuple]()
    for tallies in orders.map(partial(_score, list(fitted.values()), folder), "Scoring customers"):
        sums = [tuple(map(add, *pair)) for pair in zip(sums, tallies, strict=True)] if sums else tallies
    tallied = {name: one.with_tally(own, orders.items) for (name, one), own in zip(fitted.items(), sums, strict=True)}
    return folder, tallied


def _write_customers(orders: Orders, scored: Path, analyses: list[Analysis], previous: Path | None, path: Path) -> None:
    buckets = [scored / shard_name(number) for number in range(len(orders.paths))]
    labels = [analysis.tracked for analysis in reversed(analyses) if analysis.tracked]
    with working("Writing customers"):
        _add_earlier_labels(buckets, labels, orders.as_of, previous)
        table = pl.scan_parquet(buckets, glob=False).drop(KEY)
        if orders.n_customers <= XLSX_ROWS:  # small enough for a person to open
            table = table.sort("spend", "customer", descending=[True, False])
        write_table(table, path)


def _score(analyses: list[Analysis], folder: Path, shard: Shard) -> list[tuple]:
    table = shard.customers
    for analysis in analyses:
        table = table.hstack(analysis.score(shard, table))
    table = table.hstack(usual_places(shard))
    write_bucket(table.rename({"key": KEY}), folder / shard_name(shard.number))
    return [analysis.tally(shard) for analysis in analyses]


def _add_earlier_labels(buckets: list[Path], labels: list[str], as_of: date, previous: Path | None) -> None:
    """Add `LABEL_before` for each label. Building the same days again keeps the comparison that there was."""
    if previous is None or (then := Summary.load(previous / "summary").as_of) > as_of:
        return
    earlier = scan_customers(previous)
    sources = {f"{name}_before": name if then < as_of else f"{name}_before" for name in labels}
    columns = {column: source for column, source in sources.items() if source in earlier.collect_schema()}
    if not columns:
        return
    ids = pl.scan_parquet(buckets, glob=False).select("customer")
    joined = ids.join(earlier.select("customer", **columns), on="customer", how="left", maintain_order="left")
    before = joined.drop("customer").collect()
    for path in buckets:
        rows = pl.read_parquet(path.read_bytes())
        write_bucket(rows.hstack(before.head(len(rows))), path)
        before = before.slice(len(rows))


def _count_moves(customers: pl.LazyFrame, label: str) -> Moves | None:
    """The changes in a label, whose names are in `LABEL_name` if it has any; None if it has no earlier values."""
    if f"{label}_before" not in (columns := customers.collect_schema()):
        return None
    now = pl.col(f"{label}_name" if f"{label}_name" in columns else label).cast(str)
    flows = customers.group_by(before=pl.col(f"{label}_before").cast(str), after=pl.col(label).cast(str), now=now)
    known = flows.agg(people=pl.len(), spend=pl.col("spend").sum()).collect()
    moved = known.filter(pl.col("before") != pl.col("after")).sort("people", "before", "after", descending=True)
    was = pl.col("before").replace_strict(dict(known["after", "now"].rows()), default=None, return_dtype=pl.String)
    return Moves(
        label=label,
        moved=int(moved["people"].sum()),
        arrived=int(known.filter(pl.col("before").is_null())["people"].sum()),
        largest=moved.head(MOST_MOVES).with_columns(was=was).drop("after"),
    )
