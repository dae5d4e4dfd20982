"""Writing a shop's report."""

from pathlib import Path

import polars as pl

from regulars.campaigns.learning import load_model, model_folder
from regulars.campaigns.records import Campaign
from regulars.core.blocks import Page, Text
from regulars.core.errors import InputError
from regulars.core.progress import log
from regulars.ingest import Receipt
from regulars.pipeline.builds import Summary
from regulars.report.document import render
from regulars.report.pages.campaigns import WHOM, WORKED, whom_page, worked_page
from regulars.report.pages.data import data_page
from regulars.report.pages.moves import with_moves
from regulars.report.pages.week import week_page
from regulars.report.shell import quoted
from regulars.store.files import write_text
from regulars.store.folder import Folder
from regulars.store.ledger import has_ledger, open_ledger

KINDS_SHOWN = 5


def write_report(folder: Folder, draft: Path) -> None:
    """Write the report into the draft of a build, which has its receipt and has been analysed."""
    write_text(draft / "public" / "report.html", _html(folder, draft))


def _html(folder: Folder, build: Path) -> str:
    """The shop's report: This week, the build's pages, then what the ledger holds."""
    summary = Summary.load(build / "summary")
    try:
        from_ledger = _ledger_pages(folder, identified="customer" in summary.roles)
    except InputError as error:  # a ledger that is down must not cost the user a build
        log.warning("The report has no campaigns or live tests. %s", error)
        lead = "The ledger could not be read when this report was written. Run `regulars campaign list` to see why."
        from_ledger = [Page(title=title, lead=lead) for title in (WHOM, WORKED)]
    table = pl.scan_parquet(build / "public" / "customers.parquet", glob=False)
    built = [data_page(Receipt.load(build / "receipt"))]
    built += [_with_shop(with_moves(page, table), folder.path) for page in summary.pages]
    pages = [week_page(built, folder.path), *built, *from_ledger]
    return render(summary.title, f"Orders from {summary.first_day} to {summary.as_of}", pages)


def refresh_report(folder: Folder) -> Path:
    """Write the report again, after the ledger has changed."""
    path = folder.path / "report.html"
    write_text(path, _html(folder, folder.current()))
    return path


def saved_campaigns(folder: Folder) -> list[Campaign]:
    """The ledger's campaigns, oldest first. Asking makes no ledger."""
    if not has_ledger(folder.path):
        return []
    from regulars.campaigns.store import Store

    with open_ledger(folder.path) as ledger:
        return list(Store(ledger, folder.path).campaigns().values())


def _with_shop(page: Page, shop: Path) -> Page:
    """The page with the shop's folder in place of `{shop}` in its commands."""
    blocks = [
        Text(text=block.text.replace("{shop}", quoted(shop)), tone="command")
        if isinstance(block, Text) and block.tone == "command"
        else block
        for block in page.blocks
    ]
    return page.model_copy(update={"blocks": blocks})


def _ledger_pages(folder: Folder, *, identified: bool) -> list[Page]:
    campaigns = saved_campaigns(folder)
    if identified or campaigns:
        whom, worked = (
            whom_page(campaigns, folder.path, _lessons(folder, campaigns)),
            worked_page(campaigns, folder.path),
        )
    else:
        lead = "Campaigns need to know who ordered. Name that column with --map customer=COLUMN."
        whom, worked = Page(title=WHOM, lead=lead), Page(title=WORKED, lead=lead)
    if has_ledger(folder.path):
        from regulars.api.live import live_tests
        from regulars.report.pages.live import with_live_tests

        worked = with_live_tests(worked, live_tests(folder.path), alone=not campaigns)
    return [whom, worked]


def _lessons(folder: Folder, campaigns: list[Campaign]) -> list[tuple[Campaign, Page]]:
    """The latest finished campaign of each kind that has a model, newest first, with the model's page."""
    lessons: dict[str, tuple[Campaign, Page]] = {}
    for campaign in reversed(campaigns):
        wanted = campaign.finished and campaign.kind not in lessons and len(lessons) < KINDS_SHOWN
        if wanted and (saved := model_folder(folder.path, campaign.kind)).previous():
            from regulars.report.pages.uplift import uplift_page

            lessons[campaign.kind] = campaign, uplift_page(load_model(saved))
    return list(lessons.values())
