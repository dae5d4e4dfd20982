"""Writing a shop's report."""

from pathlib import Path

from regulars.core.money import in_currency
from regulars.core.progress import log
from regulars.pipeline.activity import read_activity
from regulars.pipeline.agenda import agenda
from regulars.pipeline.builds import BuildFindings
from regulars.pipeline.run_log import last_runs
from regulars.pipeline.sales import with_closures
from regulars.report.shop import build_pages, shop_report
from regulars.store.files import write_text
from regulars.store.folder import Folder


def write_report(folder: Folder, draft: Path, findings: BuildFindings | None = None) -> None:
    """Write the report into the draft of a build, which has its receipt and has been analysed."""
    write_text(draft / "public" / "report.html", _html(folder, draft, findings))


def refresh_report(folder: Folder) -> Path:
    """Write the report again, after the ledger has changed."""
    write_text(path := folder.path / "report.html", _html(folder, folder.current()))
    return path


def report_new_build(folder: Folder, draft: Path) -> None:
    """`write_report`, and log what must be known before trusting the build."""
    write_report(folder, draft, findings := BuildFindings.load(draft))
    for page in build_pages(findings, folder.path):
        for warning in page.warnings:
            log.warning("%s", warning)


def _html(folder: Folder, build: Path, findings: BuildFindings | None = None) -> str:
    findings = with_closures(findings or BuildFindings.load(build), folder, build)
    activity = read_activity(folder)
    proposals = None if activity is None else agenda(folder, build, findings, activity.campaigns)
    with in_currency(findings.receipt.currency):
        return shop_report(findings, activity, proposals, folder.path, last_runs(folder.path))
