"""Giving segments new names, in a copy of the build. Nothing is fitted again."""

import shutil
from collections.abc import Callable, Mapping
from pathlib import Path

import polars as pl

from regulars.offers.best_sellers import BestSellers
from regulars.pipeline.analysing import with_segment_names
from regulars.pipeline.builds import CUSTOMERS, FINDINGS, scan_customers
from regulars.segments.findings import SegmentFindings
from regulars.segments.model import Segments
from regulars.store.export import write_table
from regulars.store.folder import Folder
from regulars.store.seals import MANIFEST
from regulars.store.settings import write_settings


def rename_segments(folder: Folder, given: Mapping[str, str], report: Callable[[Folder, Path], None]) -> None:
    """Make the shop what a build with those names, by id, would make it. `report` writes the report into a draft."""
    with folder.locked():
        build, settings = folder.current(lines=True), with_segment_names(folder, given)
        before = Segments.load(build / "segments" / "model")
        after = before.aliased({number: settings.names[number] for number in given})
        names = {old.shown: new.shown for old, new in zip(before.segments, after.segments, strict=True)}
        with folder.new_build() as draft:
            shutil.copytree(build, draft, dirs_exist_ok=True, ignore=shutil.ignore_patterns(MANIFEST, "customers.*"))
            after.save(draft / "segments" / "model")
            _rename_in_tables(build, draft, names)
            _rename_in_records(draft, names)
            report(folder, draft)
        write_settings(folder.path, "segments", settings)


def _rename_in_tables(build: Path, draft: Path, names: dict[str, str]) -> None:
    for file in CUSTOMERS, "segments/sizes.parquet":
        table = pl.scan_parquet(build / file, glob=False)
        write_table(table.with_columns(pl.col("segment_name").replace(names)), draft / file)
    for twin in (Path(CUSTOMERS).with_suffix(kind) for kind in (".csv", ".xlsx")):
        if (build / twin).exists():
            write_table(scan_customers(draft), draft / twin)


def _rename_in_records(draft: Path, names: dict[str, str]) -> None:
    found = SegmentFindings.load(home := draft / FINDINGS / "segments")
    if moves := found.moves:
        moves = moves.model_copy(update={"largest": moves.largest.with_columns(pl.col("was", "now").replace(names))})
    segments = found.segments.with_columns(pl.col("segment_name").replace(names))
    found.model_copy(update={"segments": segments, "moves": moves}).save(home)
    if (home := draft / "offers" / "sellers").exists():
        sellers = BestSellers.load(home)
        sellers.model_copy(update={"segment_names": [names[one] for one in sellers.segment_names]}).save(home)
