"""Your data: the receipt."""

from pathlib import Path

from regulars.core.blocks import Block, Chart, Page, Series, Text
from regulars.ingest import Receipt
from regulars.report.imports import coverage_blocks


def data_page(receipt: Receipt, shop: Path | None = None) -> Page:
    """What was read, the days that a `shop`'s history covers, and what the data cannot support."""
    covered = coverage_blocks(receipt.coverage, shop) if receipt.coverage and shop else []
    blocks: list[Block] = [*receipt.headline(), *_months(receipt), *covered, *receipt.account()]
    if receipt.excluded_rows:
        where = f"The rows left out ({receipt.excluded_rows:,}) are in excluded.csv, each with its line and reason."
        blocks.append(Text(where, "note"))
    return Page("Your data", receipt.lead(), blocks, receipt.method())


def _months(receipt: Receipt) -> list[Chart]:
    """Sales by month, in which a gap in the export shows at a glance."""
    if not receipt.has_money or len(receipt.net_by_month) < 2:
        return []
    days = [f"{month}-01" for month in receipt.net_by_month]
    series = [Series("Net sales", list(receipt.net_by_month.values()))]
    return [Chart("bar", "Net sales by month", days, series, ",.0f")]
