"""Unattended runs, for the report and the terminal."""

from collections.abc import Sequence
from pathlib import Path

import polars as pl

from regulars.campaigns.push.records import Pushed
from regulars.core.blocks import Block, Facts, Heading, Page, Table, Text, show
from regulars.core.text import counted
from regulars.pipeline.run_log import Run, WeekRun

TITLE, MOST_RUNS = "Runs", 14
_SOURCES = {"ok": "is fine", "failed": "failed", "stale": "is stale", "question": "has a question"}
_NAMES = {"shopify": "Shopify", "woocommerce": "WooCommerce", "square": "Square"}


def runs_page(runs: list[Run]) -> Page:
    """The last run in full, and those before it in a line each. There is at least one."""
    last = runs[0]
    rows = [
        (f"{run.started:%Y-%m-%d %H:%M}", outcome(run), run.orders if run.sources else None, _added(run))
        for run in runs[:MOST_RUNS]
    ]
    table = pl.DataFrame(rows, ["Started", "Outcome", "New orders", "Added to lists"], orient="row")
    table = table.select(column.name for column in table if column.count())
    page = Page(TITLE, f"The last run, on {last.started:%Y-%m-%d at %H:%M}, {outcome(last)}.")
    page.blocks += [*_blocks(last), Table(table, "The last runs")]
    if last.state in ("held", "failed"):
        page.warnings.append("Run “regulars run” by hand to see the whole message. It also does what was left undone.")
    return page


def run_blocks(run: Run, notes: Sequence[str], files: Sequence[Path], *, dry_run: bool) -> list[Block]:
    """One run, with the words that are not kept in the log."""
    blocks: list[Block] = [Text(f"The {'dry ' * dry_run}run {outcome(run)}."), *_blocks(run, dry_run)]
    blocks += [*(Text(note, "warning") for note in notes), *(Text(f"List: {path}") for path in files)]
    if dry_run:
        basis = f"It shows the build of orders up to {run.as_of}." if run.as_of else ""
        blocks.append(Text(f"\nThis was a dry run: nothing was imported, recorded or pushed. {basis}".rstrip()))
    return blocks


def outcome(run: Run) -> str:
    """What became of a run, as the end of a sentence about it."""
    if failure := run.failure:
        causes = [f"HTTP {failure.status}"] * bool(failure.status) + [f"check {failure.setting}"] * bool(
            failure.setting
        )
        return f"stopped at its {failure.step} step" + (f" ({'; '.join(causes)})" if causes else "")
    if run.state == "held":
        faults = (f"{_name(one.source)} {_SOURCES[one.state]}" for one in run.sources if one.state != "ok")
        return f"planned and pushed nothing, as {' and '.join(faults)}"
    return "finished" if run.state == "done" else "had not finished"


def _name(source: str) -> str:
    return _NAMES.get(source, f"the {source}")


def _added(run: Run) -> int | None:
    """A push that did not end may have added people that it never counted."""
    return sum(one.added for one in run.pushed.lists) if run.pushed and not run.pushed.preview else None


def _blocks(run: Run, dry_run: bool = False) -> list[Block]:
    rows = [(_name(one.source), one.state, one.news, show(one.last_day)) for one in run.sources]
    sources = pl.DataFrame(rows, ["Source", "State", "New or changed orders", "Latest order"], orient="row")
    blocks: list[Block] = [Table(sources)] if rows else []
    if run.as_of and not dry_run:
        verdicts = f" {counted(run.measured, 'campaign')} got a verdict." if run.measured else ""
        blocks.append(Text(f"The history gained {counted(run.orders, 'order')}, and ends on {run.as_of}.{verdicts}"))
    if run.week:
        blocks.append(Text(_week(run.week)))
    if run.pushed:
        blocks += _push_blocks(run.pushed, dry_run)
    return blocks


def _week(week: WeekRun) -> str:
    if week.action == "by hand":
        return f"The week of {week.start} was planned by hand, so it is not pushed."
    done = {"planned": "was planned, with", "previewed": "would have", "running": "already has"}[week.action]
    following = "" if week.action == "previewed" else f" The next is due from {week.next_start}."
    return f"The week of {week.start} {done} {counted(week.people, 'message')}.{following}"


def _push_blocks(pushed: Pushed, dry_run: bool) -> list[Block]:
    figures = {
        "Profiles to update" if pushed.preview else "Profiles updated": show(pushed.updated),
        "Customers who may be mailed": show(pushed.subscribed),
        "Have refused": show(pushed.refusing),
        "Have no profile": show(pushed.without_profile),
    }
    blocks: list[Block] = [Heading("What would go to Klaviyo" if pushed.preview else "Klaviyo"), Facts(figures)]
    if pushed.lists:
        rows = [(one.name, one.removed, one.added, one.people) for one in pushed.lists]
        blocks.append(Table(pl.DataFrame(rows, ["List", "Taken out", "Added", "People"], orient="row")))
    if pushed.refused:
        refused = counted(pushed.refused, "profile")
        blocks.append(Text(f"Klaviyo would not update {refused}, so they were added to no list.", "warning"))
    if pushed.preview and not dry_run:
        blocks.append(Text("Pushing is off. To turn it on, set push = true under [connect.klaviyo].", "warning"))
    return blocks
