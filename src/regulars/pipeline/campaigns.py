"""What campaigns need of a shop's history: the orders of a window, and who has refused."""

from datetime import date, timedelta
from pathlib import Path

import polars as pl

from regulars.campaigns.audience import Customers, Needed
from regulars.campaigns.consent import bring_up_to_date
from regulars.campaigns.funnel import Funnel
from regulars.campaigns.outcomes import Evidence
from regulars.campaigns.records import Campaign
from regulars.campaigns.sending import today
from regulars.core.errors import InputError
from regulars.core.progress import log
from regulars.history import Orders
from regulars.history.coverage import Coverage, Seen, coverage
from regulars.history.records import DAYS, History, Import
from regulars.ingest import ReadSettings
from regulars.pipeline.builds import load_findings
from regulars.pipeline.reading import Reading, closures_of, orders_of, read, shop_coverage, shop_in
from regulars.requests.campaigns import ConsentOptions, MeasureRequest
from regulars.store.builds import Summary, build_orders
from regulars.store.folder import LINES, Folder
from regulars.store.history import load_history, refused_keys
from regulars.store.ledger import has_ledger, open_ledger


def shop_customers(
    folder: Folder, build: Path, only: str | list[str] | None = None, needed: Needed | None = None
) -> Customers:
    """A build's customers, with a no for each who has refused anywhere in the history."""
    summary = Summary.load(build / "summary")
    horizon = load_findings(build, "value").horizon if "value" in summary.parts else None
    customers = Customers(build, summary.as_of, horizon, only, needed)
    return customers.refusing(refused_keys(folder, customers.keys().to_list() if isinstance(only, str) else None))


def free_customers(folder: Folder, build: Path, only: list[str] | None = None) -> Customers:
    """Those whom a list that is chosen now could take: neither refusing nor taken by another list."""
    customers = shop_customers(folder, build, only)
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


def refusing_customers(folder: Folder, build: Path) -> pl.Series:
    """The keys of the build's customers who have refused, by the history or by the ledger."""
    customers = shop_customers(folder, build, needed=lambda _: False)
    if has_ledger(folder.path):
        from regulars.campaigns.store import Store

        with open_ledger(folder.path) as ledger:
            bring_up_to_date(Store(ledger, folder.path), customers, ConsentOptions(), remember=False)
    return customers.table.filter(~pl.col("consent"))["key"]


def recent_gaps(folder: Folder, as_of: date) -> list[str]:
    """A warning if the history lacks days that an audience depends on."""
    return shop_coverage(folder, load_history(folder, ["days"])).warnings(as_of, recent=True)


def kept_orders(build: Path) -> Orders | None:
    """A build's orders, unless it is from before shops kept them."""
    return build_orders(build) if (build / LINES).is_dir() else None


def seen_of(campaign: Campaign, history: History, folder: Folder, as_of: date | None = None) -> tuple[Seen, Coverage]:
    """How much of a campaign's window some orders cover, and what they cover in all."""
    covered = coverage(history, closures_of(folder), since=campaign.start)
    return covered.seen(campaign.start, campaign.end, as_of), covered


def orders_to_measure(request: MeasureRequest, campaign: Campaign) -> Evidence:
    """The request's exports or, with none, the shop's history; as far into the window as they have no gap."""
    given, folder = request.narrowed(ReadSettings), Folder(request.shop)
    if shop := folder if request.source is None else shop_in(request.source):
        seen = _checked(campaign, orders_of(shop, load_history(shop, ["days"])), shop, request.as_of, "history")
        orders = read(shop.path, given, as_of=seen.last_day, gaps=False).orders
        return Evidence(orders, seen, from_history=shop.path.samefile(folder.path))
    reading = read(request.source, given, folder.path, as_of=request.as_of, known=load_history(folder, ["catalogue"]))
    return Evidence(reading.orders, _checked(campaign, _as_history(reading), folder, request.as_of, "export"), False)


def _as_history(reading: Reading) -> History:
    """Exports as if they had been imported today, so that their gaps are found as a history's are."""
    lines = pl.scan_parquet(reading.orders.paths, glob=False).filter("purchase")
    store = pl.col("store") if "store" in lines.collect_schema() else pl.lit(None, pl.String)
    days = lines.group_by("source", store=store, day=pl.col("time").dt.date()).agg(orders=pl.col("order").n_unique())
    imports = [Import(number=export.added, day=today()) for export in reading.exports]
    return History(exports=list(reading.exports), imports=imports, days=days.collect().cast(DAYS))


def _checked(campaign: Campaign, history: History, folder: Folder, as_of: date | None, what: str) -> Seen:
    """What is seen of the window, or an error if nothing is."""
    seen, covered = seen_of(campaign, history, folder, as_of)
    starts = f"{campaign.name} starts on {campaign.start}"
    if seen.gap:
        missing = (
            f"{covered.lacking(seen.gap, what)}, in the window of {campaign.name}. Add those days' orders, or say "
            "that the shop was closed: see `regulars imports`."
        )
        if seen.last_day is None:
            raise InputError(f"{missing} If it was sent later, give the day as --start.", setting="source")
        log.warning("%s", missing)
    if seen.last_day is None:
        ends = "The export ends on" if what == "export" else "The history is complete up to"
        raise InputError(
            f"{ends} {min(as_of or covered.last_day, campaign.start - timedelta(days=1))}, before {starts}. Add newer "
            "orders or, if it was sent earlier, give that day as --start.",
            setting="source",
        )
    return seen
