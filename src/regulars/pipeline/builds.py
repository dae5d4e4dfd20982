"""Opening a shop's build: what it says of itself, its customer table and its findings."""

from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import polars as pl

from regulars.analysis import Action, Findings
from regulars.core.errors import InputError
from regulars.core.progress import log
from regulars.history.orders import named_lines
from regulars.ingest import Receipt
from regulars.registry import ANALYSES
from regulars.store.builds import Summary, line_files
from regulars.store.directory import CUSTOMERS as CUSTOMERS
from regulars.store.folder import BUILDS, Folder
from regulars.store.seals import damage

if TYPE_CHECKING:
    from regulars.sales.findings import SalesFindings

FINDINGS = "findings"
SALES = "sales"
"""The name of the part that every build has, whatever its `--only`."""


def built_folder(path: str | Path) -> Folder:
    """The folder of a shop that has been built. The build itself is not checked, so it may be damaged."""
    if (folder := Folder(path)).current_id() is None:
        folder.current()  # says what is missing
    return folder


def open_build(folder: Folder) -> Path:
    """The shop's current build. One of format 1 is first upgraded, unless the folder cannot be written just now."""
    build = folder.current()
    if Summary.load(build / "summary").format == 1:
        try:
            with folder.locked():
                from regulars.pipeline.migration import upgrade

                return upgrade(folder)
        except (InputError, OSError) as error:
            log.warning("The build stays in the earlier format for now, and is used as it is. %s", error)
    return build


def checked_build(folder: Folder, *files: str) -> Path:
    """`open_build` for a question that reads little: only the summary, the receipt and those `files` are checked."""
    build, wanted = folder.path / BUILDS / str(folder.current_id()), ("summary/", "receipt/", *files)
    if damage(build, lambda file: file.startswith(wanted)) or Summary.load(build / "summary").format == 1:
        return open_build(folder)  # which says what is wrong
    return build


def kept_title(folder: Folder) -> str | None:
    """The title of the shop's build, for the next one."""
    return Summary.load(build / "summary").title if (build := folder.previous()) else None


def scan_customers(build: Path) -> pl.LazyFrame:
    """A build's customer table, read only as far as a query needs."""
    return pl.scan_parquet(build / CUSTOMERS, glob=False)


def scan_orders(build: Path) -> pl.LazyFrame:
    """A build's clean lines, once they have matched their checksums."""
    lines = pl.scan_parquet(line_files(build), glob=False)
    return named_lines(lines, pl.read_parquet(build / "items.parquet", glob=False))


def load_findings(build: Path, name: str) -> Any:
    """What one of a build's analyses found, as the class that the registry names."""
    if not (saved := build / FINDINGS / name).exists():  # the build could not be upgraded
        from regulars.pipeline.migration import recover_findings

        return recover_findings(build, name)
    return resolve_name(ANALYSES[name].findings).load(saved)


class BuildFindings(NamedTuple):
    """All that the report shows of a build. It is small, and loads no model."""

    summary: Summary
    receipt: Receipt
    analyses: dict[str, Findings]
    sales: "SalesFindings | None" = None
    """None in a build from before shops kept their orders."""

    @classmethod
    def load(cls, build: Path) -> Self:
        """Read them from a build, or from a draft that has been analysed."""
        from regulars.sales.findings import SalesFindings

        summary = Summary.load(build / "summary")
        analyses = {name: load_findings(build, name) for name in summary.parts}
        sales = SalesFindings.load(saved) if (saved := build / FINDINGS / SALES).exists() else None
        return cls(summary, Receipt.load(build / "receipt"), analyses, sales)

    def actions(self) -> list[Action]:
        """Those of every analysis."""
        return [action for found in self.analyses.values() for action in found.actions]
