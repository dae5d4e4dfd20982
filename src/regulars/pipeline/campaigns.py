"""What campaigns need of a shop's history: the orders of a window, and who has refused."""

from datetime import date, timedelta

import polars as pl

from regulars.campaigns.records import Campaign
from regulars.core.errors import InputError
from regulars.core.progress import log
from regulars.history import Orders
from regulars.history.coverage import Coverage
from regulars.ingest import ReadSettings
from regulars.pipeline.reading import orders_of, read, shop_coverage
from regulars.requests.campaigns import MeasureRequest
from regulars.store.folder import Folder
from regulars.store.history import load_history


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
        return read(request.source, given, folder.path, as_of=request.as_of).orders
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
