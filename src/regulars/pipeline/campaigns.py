"""What campaigns need of a shop's history: the orders of a window, and who has refused."""

from datetime import date, timedelta
from pathlib import Path

import polars as pl

from regulars.campaigns.audience import Customers
from regulars.campaigns.consent import bring_up_to_date
from regulars.campaigns.funnel import Funnel
from regulars.campaigns.records import Campaign
from regulars.core.errors import InputError
from regulars.core.progress import log
from regulars.history import Orders
from regulars.history.coverage import Coverage
from regulars.ingest import ReadSettings
from regulars.pipeline.builds import load_findings
from regulars.pipeline.reading import orders_of, read, shop_coverage
from regulars.requests.campaigns import ConsentOptions, MeasureRequest
from regulars.store.builds import Summary
from regulars.store.folder import Folder
from regulars.store.history import load_history
from regulars.store.ledger import has_ledger, open_ledger


def shop_customers(folder: Folder, build: Path) -> Customers:
    """A build's customers, with a no for each who has refused anywhere in the history."""
    summary = Summary.load(build / "summary")
    horizon = load_findings(build, "value").horizon if "value" in summary.parts else None
    return Customers(build, summary.as_of, horizon).refusing(refused_keys(folder))


def free_customers(folder: Folder, build: Path) -> Customers:
    """Those whom a list that is chosen now could take: neither refusing nor taken by another list."""
    customers = shop_customers(folder, build)
    funnel = Funnel(customers.table)
    if has_ledger(folder.path):
        from regulars.campaigns.contacts import leave_out_taken
        from regulars.campaigns.store import Store

        with open_ledger(folder.path) as ledger:
            bring_up_to_date(store := Store(ledger, folder.path), customers, ConsentOptions(), remember=False)
            funnel = Funnel(customers.table)
            leave_out_taken(funnel, store, store.sending_day(None, customers.as_of), chosen_on=customers.as_of)
    customers.table = funnel.people.filter(pl.col("consent").fill_null(True))
    return customers


def refused_keys(folder: Folder) -> pl.Series:
    """The keys of the ids and addresses that have refused, also in imports that were since taken back."""
    refusals = load_history(folder, ["refusals"]).refusals
    return pl.concat([refusals["key"], refusals["address"]])


def recent_gaps(folder: Folder, as_of: date) -> list[str]:
    """A warning if the history lacks days that an audience depends on."""
    return shop_coverage(folder, load_history(folder, ["days"])).warnings(as_of, recent=True)


def orders_to_measure(request: MeasureRequest, campaign: Campaign) -> Orders:
    """The request's exports or, with none, the shop's history as far into the window as it has no gap."""
    given, folder = request.narrowed(ReadSettings), Folder(request.shop)
    if request.source is not None:
        known = load_history(folder, ["catalogue"])
        return read(request.source, given, folder.path, as_of=request.as_of, known=known).orders
    covered = shop_coverage(folder, orders_of(folder, load_history(folder, ["days"])))
    return read(folder.path, given, as_of=_known_until(covered, campaign, request.as_of), gaps=False).orders


def _known_until(covered: Coverage, campaign: Campaign, as_of: date | None) -> date:
    until = min(as_of or covered.last_day, campaign.end)
    if gap := next(iter(covered.serious_gaps(campaign.start, until)), None):
        missing = (
            f"{covered.lacking(gap)}, in the window of {campaign.name}. Add their export, or say that the shop was "
            "closed: see `regulars imports`."
        )
        if gap.first <= campaign.start:
            raise InputError(missing)
        log.warning("%s", missing)
        return gap.first - timedelta(days=1)
    if until < campaign.start:
        raise InputError(
            f"The history is complete up to {until}, before {campaign.name} starts on {campaign.start}. Add a newer "
            "export with `regulars build` or, if it was sent earlier, give that day as --start."
        )
    return until
