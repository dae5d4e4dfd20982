"""Your data: the receipt."""

from dataclasses import replace
from pathlib import Path

import polars as pl

from regulars.core.blocks import Block, Chart, Details, Page, Series, Table, Text
from regulars.ingest import Receipt
from regulars.report.imports import coverage_blocks

MOST_ROWS = 10


def data_page(receipt: Receipt, shop: Path | None = None) -> Page:
    """What was read, the days that a `shop`'s history covers, and what the data cannot support."""
    covered = coverage_blocks(receipt.coverage, shop) if receipt.coverage and shop else []
    blocks: list[Block] = [*receipt.headline(), *_months(receipt), *covered, *map(_folded, receipt.account())]
    if receipt.excluded_rows:
        where = f"The rows left out ({receipt.excluded_rows:,}) are in excluded.csv, each with its line and reason."
        blocks.append(Text(where, "note", in_app=""))
    return Page("Your data", receipt.lead(), blocks, receipt.method())


def _folded(block: Block) -> Block:
    """A long table would bury what follows it."""
    if isinstance(block, Table) and len(block.data) > MOST_ROWS:
        return Details(block.title, [replace(block, title="")])
    return block


def _months(receipt: Receipt) -> list[Chart]:
    """Sales per day, so that a part month is no collapse, while a gap in the export still shows at a glance.

    A month of under a week is left out, since its weekdays would decide its height.
    """
    if not receipt.has_money or len(receipt.net_by_month) < 2:
        return []
    firsts = pl.Series([f"{month}-01" for month in receipt.net_by_month])
    starts = firsts.str.to_date()
    days = starts.dt.month_end().clip(upper_bound=receipt.last_day) - starts.clip(lower_bound=receipt.first_day)
    each = pl.Series(receipt.net_by_month.values(), dtype=pl.Float64) / (days.dt.total_days() + 1)
    if (kept := days.dt.total_days() + 1 >= 7).sum() < 2:
        return []
    bars = [Series("Net sales a day", each.filter(kept))]
    return [Chart("bar", "Net sales a day, by month", firsts.filter(kept), bars, "money")]
