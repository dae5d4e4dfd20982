"""Imports, the days that they cover and the gaps, in words."""

from collections.abc import Sequence
from pathlib import Path

import polars as pl

from regulars.core.blocks import Block, Table, Text
from regulars.core.text import counted
from regulars.history.coverage import Coverage
from regulars.history.records import Import
from regulars.pipeline.imports import ImportLog
from regulars.report.shell import command

MOST_ROWS = 20
MOST_NAMES = 3


def _some(names: Sequence[str]) -> str:
    more = f" and {len(names) - MOST_NAMES:,} more" if len(names) > MOST_NAMES else ""
    return ", ".join(names[:MOST_NAMES]) + more


def _contents(one: Import) -> str:
    tables = ["a catalogue"] * one.catalogue + ["a table of customers"] * one.customers
    return " with ".join(filter(None, [_some(one.files), " and ".join(tables)]))


def added_blocks(added: Import | None, repeated: Sequence[str]) -> list[Block]:
    """What a build's import did, and which of its files were in the history already."""
    lines = [f"Already in the history, and not added again: {_some(repeated)}."] if repeated else []
    if added:
        days = f" ({added.first_day} to {added.last_day})" if added.first_day else ""
        words = f"{'Started the history afresh from' if added.replaced else 'Added'} {_contents(added)}{days}."
        met = {"already there": added.known, "changed": added.changed, "removed": added.removed}
        if added.files:
            words += f" The history now holds {counted(added.orders, 'order')}"
            words += f" ({added.gained:+,})." if added.gained != added.orders else "."
        if fates := ", ".join(f"{count:,} {what}" for what, count in met.items() if count):
            words += f" Stored orders and returns: {fates}."
        if added.started:
            words += f" New source: {_some(added.started)}. If that is an earlier one, add it again with --source NAME."
        lines.append(words)
    return [Text(text=" ".join(lines) + "\n")] if lines else []


def coverage_blocks(coverage: Coverage, shop: Path) -> list[Block]:
    """The days that each source covers, the gaps, and what to do about those."""
    rows = [(one.source, one.first, one.last, one.orders, _some(one.stores)) for one in coverage.sources]
    sources = pl.DataFrame(rows, ["Source", "From", "To", "Orders", "Stores"], orient="row")
    blocks: list[Block] = [
        Table(title="Days covered", data=sources if any(sources["Stores"]) else sources.drop("Stores"))
    ]
    if not coverage.gaps:
        return [*blocks, Text(text="There are no gaps.")] if rows else []
    largest = sorted(coverage.gaps, key=lambda gap: -gap.expected)[:MOST_ROWS]
    gaps = [
        {
            "Where": gap.store or gap.source,
            "From": gap.first,
            "To": gap.last,
            "Why": "Empty days inside an export" if gap.exported else "No export covers them",
            "Usual orders": gap.expected,
        }
        for gap in coverage.gaps
        if gap in largest
    ]
    title = "Gaps" if len(gaps) == len(coverage.gaps) else f"The {len(gaps)} largest of {len(coverage.gaps):,} gaps"
    shut = coverage.closure_for(max(largest, key=lambda gap: gap.exported or bool(gap.given_up)))  # the likeliest
    where = ["--source", shut.source] if shut.source else []
    case = "nothing was sold then, say that the shop was closed"
    case = case if shut.last else f"{shut.source!r} was given up or replaced, say that it closed for good"
    return [
        *blocks,
        Table(title=title, data=pl.DataFrame(gaps)),
        Text(text=f"Add the exports for those days. If {case}, as in:"),
        command("imports", shop, "--closed", f"{shut.first}..{shut.last or ''}", *where),
    ]


def log_blocks(log: ImportLog) -> list[Block]:
    """What was just done, the latest imports, and the coverage."""
    blocks: list[Block] = []
    if log.undone:
        state = "The shop is built as it was before." if log.built else "The shop has no build now."
        blocks.append(Text(text=f"Took back {_contents(log.undone)}. {state} Refusals, erasures and campaigns stay."))
    if log.noted:
        blocks.append(Text(text="Noted in regulars.toml."))
    if not log.imports:
        earlier = "It was built before shops kept their orders. " * log.built
        return [*blocks, Text(text=f"This shop has no history of orders. {earlier}Add exports with `regulars build`.")]
    latest = log.imports[-MOST_ROWS:]
    rows = [
        {
            "Added": one.day,
            "What": _contents(one) + ", afresh" * one.replaced,
            "Source": ", ".join(one.sources),
            "From": one.first_day,
            "To": one.last_day,
            "Orders gained": one.gained,
            "Changed": one.changed,
            "Removed": one.removed,
        }
        for one in latest
    ]
    title = (
        "Imports" if len(latest) == len(log.imports) else f"The latest {len(latest)} of {len(log.imports):,} imports"
    )
    blocks += [Table(title=title, data=pl.DataFrame(rows)), *coverage_blocks(log, log.shop)]
    closed = [
        f"{one.source or 'the shop'} from {one.first}{f' to {one.last}' if one.last else ' on'}" for one in log.closed
    ]
    return blocks + [Text(text=f"Closed: {'; '.join(closed)}. Change that in regulars.toml.")] * bool(closed)
