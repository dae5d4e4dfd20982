"""What a build says of itself, and the report made from that."""

from datetime import date
from pathlib import Path

from regulars.core.blocks import Page
from regulars.core.record import Record
from regulars.report.document import render
from regulars.shop.files import write_text
from regulars.shop.folder import Folder


class Summary(Record):
    """Saved as `summary/` in each build."""

    title: str
    first_day: date
    as_of: date
    roles: frozenset[str]
    parts: list[str]
    skipped: dict[str, str]
    """Part to the reason why."""
    pages: list[Page]


def report_html(folder: Folder, summary: Summary) -> str:
    """The shop's report."""
    return render(summary.title, f"Orders from {summary.first_day} to {summary.as_of}", summary.pages)


def refresh_report(folder: Folder) -> Path:
    """Write the report again, after the ledger has changed."""
    path = folder.path / "report.html"
    write_text(path, report_html(folder, Summary.load(folder.current() / "summary")))
    return path
