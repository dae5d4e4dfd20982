"""The state of a running service, for the staff page."""

import polars as pl

from regulars.core.blocks import Block, Facts, Page, Table, Text
from regulars.pipeline.service_status import ServiceStatus

MOST_ROWS = 500


def faults(status: ServiceStatus) -> list[str]:
    """What staff must see on whichever page they open."""
    ledger = f"Events are being refused, as the ledger is down. {status.ledger_fault}"
    update = f"An update was refused. {status.update_error}"
    return [ledger] * bool(status.ledger_fault) + [update] * bool(status.update_error)


def service_page(status: ServiceStatus) -> Page:
    """The build being served, settings that have no effect, and what is out of stock."""
    facts = {
        "Build": str(status.build),
        "Orders up to": str(status.as_of),
        "Customers who have bought since": f"{status.buyers_since:,}",
        "Products marked unavailable": f"{status.unavailable['item'].n_unique():,}",
    }
    blocks: list[Block] = [Facts(facts), *(Text(str(unmatched), "warning") for unmatched in status.unmatched)]
    if count := len(status.unavailable):
        title = "Out of stock" + f": the first {MOST_ROWS} of {count:,}" * (count > MOST_ROWS)
        rows = status.unavailable.head(MOST_ROWS).with_columns(pl.col("store").fill_null("Every store"))
        blocks.append(Table.of(rows, title, store="Store", name="Product", item="Id"))
    events = "but events are being refused" if status.ledger_fault else "and events are being recorded"
    return Page("Service", f"Offers are being made, {events}.", blocks)
