"""The one-way upgrade of a shop's build from format 1, which saved finished pages in place of findings.

Such a build has no orders. Its findings are worked out again from its models and its customer table, and the two facts
that only its pages hold are read from those.
"""

import json
import re
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import polars as pl

from regulars.analysis import Analysis, Findings
from regulars.core.progress import working
from regulars.offers.analysis import summarise_offers
from regulars.offers.findings import OfferEvaluation
from regulars.pipeline.analysing import describe
from regulars.pipeline.builds import FINDINGS, BuildFindings, scan_customers
from regulars.pipeline.prospects import write_prospects
from regulars.repeat.analysis import SecondOrder, SecondOrderAnalysis
from regulars.segments.analysis import SegmentAnalysis
from regulars.segments.model import Segments
from regulars.segments.profile import Profile
from regulars.store.builds import Summary
from regulars.store.folder import FORMAT, Folder
from regulars.store.seals import MANIFEST
from regulars.value.analysis import ValueAnalysis
from regulars.value.model import ValueModel
from regulars.value.paper import PaperResult

_UNPLACED = re.compile(r"Customers who bought nothing that places them \(([\d,]+)\)")


def upgrade(folder: Folder) -> Path:
    """Make a copy of the current build with findings, and make that current. The folder must be locked.

    The old build is not touched, so a kill at any point leaves one of the two current and whole.
    """
    old = folder.current()
    summary = Summary.load(old / "summary")
    if summary.format > 1:  # another process had the lock first
        return old
    with working("Upgrading the shop folder"), folder.new_build() as draft:
        shutil.copytree(old, draft, dirs_exist_ok=True, ignore=shutil.ignore_patterns(MANIFEST, "summary"))
        for name in summary.parts:
            recover_findings(old, name).save(draft / FINDINGS / name)
        summary.model_copy(update={"format": FORMAT}).save(draft / "summary")
        write_prospects(draft, BuildFindings.load(draft).actions(), None, {})
        if (report := folder.path / "report.html").exists():  # unlike the build's own, it has the later campaigns
            shutil.copyfile(report, draft / "public" / report.name)
    return draft


def recover_findings(build: Path, name: str) -> Findings:
    """The findings of one analysis in a build of format 1."""
    summary, part, items = Summary.load(build / "summary"), build / name, _table(build / "items.parquet")
    money = "amount" in summary.roles
    analysis: Analysis
    if name == "offers":
        sampled = any(block.get("title", "").startswith("In a sample of") for block in _blocks(build, "Offers"))
        return summarise_offers(OfferEvaluation.load(part / "findings"), items, sampled=sampled)
    if name == "segments":
        notes = (_UNPLACED.match(block.get("text", "")) for block in _blocks(build, "Segments"))
        unplaced = next((int(note[1].replace(",", "")) for note in notes if note), 0)
        profile = Profile(_table(part / "sizes.parquet"), _table(part / "profile.parquet"), unplaced)
        analysis = SegmentAnalysis(Segments.load(part / "model"), profile, summary.as_of, money)
    elif name == "value":
        paper = PaperResult.load(part / "paper") if (part / "paper").exists() else None
        analysis = ValueAnalysis(ValueModel.load(part / "model"), paper)
    else:
        analysis = SecondOrderAnalysis(SecondOrder.load(part), items["name"])
    return describe(analysis, scan_customers(build))


def _table(path: Path) -> pl.DataFrame:
    return pl.read_parquet(path, glob=False)


def _blocks(build: Path, title: str) -> Iterator[dict[str, Any]]:
    pages = json.loads((build / "summary" / "record.json").read_bytes())["pages"]
    return (block for page in pages if page["title"] == title for block in page["blocks"])
