"""Giving segments new names, in a copy of the build. Nothing is fitted again."""

import shutil
from collections.abc import Callable, Mapping
from pathlib import Path

import polars as pl

from regulars.core.errors import InputError
from regulars.core.progress import log
from regulars.offers.best_sellers import BestSellers
from regulars.pipeline.analysing import with_segment_names
from regulars.pipeline.builds import CUSTOMERS, FINDINGS, scan_customers
from regulars.requests.week import WeekSettings
from regulars.segments.findings import SegmentFindings
from regulars.segments.model import Segments
from regulars.segments.settings import SegmentSettings
from regulars.store.directory import COPIES
from regulars.store.export import write_table
from regulars.store.folder import Folder
from regulars.store.seals import MANIFEST
from regulars.store.settings import read_settings, write_settings

SIZES = "segments/sizes.parquet"


def rename_segments(folder: Folder, given: Mapping[str, str], report: Callable[[Folder, Path], None]) -> None:
    """Make the shop what a build with those names, by id, would make it. `report` writes the report into a draft."""
    with folder.locked():
        build, settings = folder.current(lines=True), with_segment_names(folder, given)
        before, week = Segments.load(build / "segments" / "model"), read_settings(folder.path, "week", WeekSettings)
        after = before.aliased({number: settings.names[number] for number in given})
        names = {old.shown: new.shown for old, new in zip(before.segments, after.segments, strict=True)}
        with folder.new_build() as draft:
            shutil.copytree(build, draft, dirs_exist_ok=True, ignore=shutil.ignore_patterns(MANIFEST, "customers.*"))
            after.save(draft / "segments" / "model")
            _rename_in_tables(build, draft, names)
            _rename_in_records(draft, names)
            report(folder, draft)
        write_settings(folder.path, "segments", settings)
        _rename_in_messages(folder.path, week, [str(one.id) for one in before.segments], names)


def apply_saved_names(folder: Folder, report: Callable[[Folder, Path], None]) -> None:
    """Give a build that an undo brought back the names that its segments were given since."""
    if not (sizes := folder.current() / SIZES).exists():
        return
    saved = read_settings(folder.path, "segments", SegmentSettings).names
    shown = pl.read_parquet(sizes, glob=False).select(pl.col("segment").cast(pl.String), "segment_name").rows()
    if given := {number: saved[number] for number, name in shown if saved.get(number, name) != name}:
        try:
            rename_segments(folder, given, report)
        except InputError as error:
            log.warning("The segments have their earlier names. %s", error)


def _rename_in_messages(shop: Path, before: WeekSettings, ids: list[str], names: dict[str, str]) -> None:
    """A weekly message that chose a segment by its name keeps that segment. An id comes before a name."""
    new = {old.casefold(): name for old, name in names.items() if name != old and old not in ids}
    messages = {
        name: one.model_copy(update={"segment": [new.get(value.strip().casefold(), value) for value in one.segment]})
        for name, one in before.messages.items()
    }
    if messages != before.messages:
        write_settings(shop, "week", before.model_copy(update={"messages": messages}))


def _rename_in_tables(build: Path, draft: Path, names: dict[str, str]) -> None:
    buckets = [f"{COPIES[CUSTOMERS]}/{path.name}" for path in (build / COPIES[CUSTOMERS]).glob("*.parquet")]
    for file in CUSTOMERS, SIZES, *buckets:
        table = pl.scan_parquet(build / file, glob=False)
        write_table(table.with_columns(pl.col("segment_name").replace(names)), draft / file)
    for twin in (Path(CUSTOMERS).with_suffix(kind) for kind in (".csv", ".xlsx")):
        if (build / twin).exists():
            write_table(scan_customers(draft), draft / twin)


def _rename_in_records(draft: Path, names: dict[str, str]) -> None:
    found = SegmentFindings.load(home := draft / FINDINGS / "segments")
    if moves := found.moves:
        moves = moves.model_copy(update={"largest": moves.largest.with_columns(pl.col("was", "now").replace(names))})
    if unplaced := found.top_share.caveats.get("unplaced"):
        unplaced["segment"] = names[unplaced["segment"]]
    segments = found.segments.with_columns(pl.col("segment_name").replace(names))
    found.model_copy(update={"segments": segments, "moves": moves}).save(home)
    if (home := draft / "offers" / "sellers").exists():
        sellers = BestSellers.load(home)
        sellers.model_copy(update={"segment_names": [names[one] for one in sellers.segment_names]}).save(home)
