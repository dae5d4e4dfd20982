"""A shop's report: This week, the build's pages, then what the ledger holds."""

from pathlib import Path
from pkgutil import resolve_name

import polars as pl

from regulars.analysis import Moves
from regulars.core.blocks import Block, Heading, Page, Table, Text
from regulars.pipeline.activity import Activity
from regulars.pipeline.agenda import Proposal
from regulars.pipeline.builds import BuildFindings
from regulars.pipeline.run_log import Run
from regulars.registry import ANALYSES
from regulars.report.document import render
from regulars.report.pages.campaigns import WHOM, WORKED, whom_page, worked_page
from regulars.report.pages.data import data_page
from regulars.report.pages.runs import runs_page
from regulars.report.pages.sales import opening_pages, sales_pages
from regulars.report.pages.week import week_page
from regulars.report.pages.weekly import weekly_page


def build_pages(build: BuildFindings, shop: Path) -> list[Page]:
    """Your data, each analysis's pages or the reason why it has none, then the pages on sales.

    A till with no customers gets no page for what it cannot have: Your data says what that is.
    """
    pages = [data_page(build.receipt, shop)]
    for name, entry in ANALYSES.items():
        if found := build.analyses.get(name):
            pages += resolve_name(entry.pages)(found, shop)
            pages[-1].blocks += _moves(found.moves) if found.moves else []
        elif "customer" in build.summary.roles:
            pages += [Page(title, build.summary.why_absent(name)) for title in entry.titles]
    return pages + sales_pages(build.sales, shop)


def shop_report(
    build: BuildFindings, activity: Activity | None, proposals: list[Proposal] | None, shop: Path, runs: list[Run]
) -> str:
    """The report's HTML."""
    summary, pages = build.summary, shop_pages(build, activity, proposals, shop, runs)
    return render(summary.title, f"Orders from {summary.first_day} to {summary.as_of}", pages)


def shop_pages(
    build: BuildFindings, activity: Activity | None, proposals: list[Proposal] | None, shop: Path, runs: list[Run]
) -> list[Page]:
    """Every page. `activity` and `proposals` are None if the ledger could not be read."""
    summary, built = build.summary, build_pages(build, shop)
    week = week_page(proposals, built, shop, money="amount" in summary.roles)
    if covered := build.receipt.coverage:
        week.blocks[:0] = [Text(warning, "warning") for warning in covered.warnings(summary.as_of, recent=True)]
    pages = [week, *built] if "customer" in summary.roles else built[::-1]
    pages = [*opening_pages(build.sales, shop), *pages, *_ledger_pages(activity, summary.roles, shop)]
    if runs:
        pages.append(page := runs_page(runs))
        pages[0].blocks[:0] = [Text(page.lead, "warning")] * bool(page.warnings)
    return pages


def _ledger_pages(activity: Activity | None, roles: frozenset[str], shop: Path) -> list[Page]:
    if activity is None:
        lead = "The ledger could not be read when this report was written. Run `regulars campaign list` to see why."
        return [Page(WHOM, lead), Page(WORKED, lead)]
    campaigns, lessons, tests, weekly = activity
    whom, worked = Page(WHOM, ""), Page(WORKED, "")
    if "customer" in roles or campaigns:
        whom, worked = whom_page(campaigns, shop, lessons), worked_page(campaigns, shop)
    if tests:
        from regulars.report.pages.live import with_live_tests

        worked = with_live_tests(worked, tests, alone=not campaigns)
    messages = [weekly_page(weekly, shop)] if "customer" in roles or weekly.weeks else []
    return [page for page in (whom, worked, *messages) if page.lead]


def _moves(moves: Moves) -> list[Block]:
    """How many changed their stage or segment since the last build, and the largest flows."""
    label, counts = moves.label, f"{moves.moved:,} customers changed {moves.label}, and {moves.arrived:,} are new"
    blocks: list[Block] = [Heading("Who moved since the last build"), Text(f"{counts} to the file.")]
    if moves.moved:
        flows = moves.largest.with_columns(pl.coalesce("was", f"former {label} " + pl.col("before")))
        spend = "Their spend so far", "money"
        blocks += [
            Table.of(flows, "The largest moves", was="From", now="To", people="Customers", spend=spend),
            Text(f"Their rows in customers.csv have a {label}_before that differs from {label}.", "note", in_app=""),
        ]
    return blocks
