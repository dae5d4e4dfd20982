"""The questions about sales, in a build and after it."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import date
from functools import partial
from pathlib import Path

import polars as pl

from regulars.core.errors import InputError, UnsupportedError
from regulars.core.text import matching
from regulars.history import Orders
from regulars.history.coverage import Coverage
from regulars.history.people import country_column
from regulars.history.records import IssuedForecast, Period
from regulars.ingest import ReadSettings, Receipt
from regulars.pipeline.builds import (
    CUSTOMERS,
    FINDINGS,
    SALES,
    BuildFindings,
    checked_build,
    load_findings,
    scan_customers,
)
from regulars.pipeline.reading import closures_of, shop_coverage
from regulars.requests.sales import ChangesRequest, PlacesRequest, WorthRequest
from regulars.sales.analysis import SalesJob, analyse_sales
from regulars.sales.changes import SalesChanges, find_changes
from regulars.sales.days import TradingDays
from regulars.sales.findings import SalesBasis, SalesFindings
from regulars.sales.grouping import Grouping, attributes_of
from regulars.sales.lifetimes import Lifetimes
from regulars.sales.order_table import add_up, map_orders
from regulars.sales.payback import Worth, find_worth
from regulars.sales.periods import check_period, latest_period, month_of
from regulars.sales.places import KINDS, OF_ORDERS, PlaceComparer, Places, kinds_of_place, place_sales
from regulars.sales.settings import PaybackSettings, SalesSettings
from regulars.sales.worth import WorthStudy, check_enough
from regulars.store.builds import Summary, build_orders
from regulars.store.folder import Folder
from regulars.store.history import load_history
from regulars.store.settings import read_settings

PEOPLE, LIFETIMES = "people.parquet", "lifetimes"


def add_sales(
    orders: Orders, shop: Path, draft: Path, kept: Sequence[IssuedForecast], *, replaced: bool
) -> list[IssuedForecast]:
    """Write the findings on sales into the draft of a build that has been analysed, and give the forecasts to keep.

    `kept` are those in the history, and `replaced` is whether that has just been started afresh.
    """
    (draft / LIFETIMES).mkdir()
    job = _job(orders, shop, draft)._replace(kept=kept, replaced=replaced, lifetimes=draft / LIFETIMES)
    findings, basis, forecasts = analyse_sales(job)
    findings.save(draft / FINDINGS / SALES)
    basis.model_copy(update={"closed": closures_of(Folder(shop))}).save(draft / SALES)
    return forecasts


def _job(orders: Orders, shop: Path, build: Path) -> SalesJob:
    receipt, settings = Receipt.load(build / "receipt"), read_settings(shop, SALES, SalesSettings)
    horizon = load_findings(build, "value").horizon if "value" in Summary.load(build / "summary").parts else None
    return SalesJob(orders, settings, receipt.coverage, receipt.net, scan_customers(build), horizon)


def _later_coverage(folder: Folder, basis: SalesBasis) -> Coverage | None:
    """The history's coverage, if the shop's closures have changed since the build."""
    return None if basis.closed == closures_of(folder) else shop_coverage(folder, load_history(folder, ["days"]))


def _basis(folder: Folder, build: Path) -> SalesBasis:
    basis = SalesBasis.load(build / SALES)
    covered = _later_coverage(folder, basis)
    return basis.model_copy(update={"known": basis.known.with_gaps(covered.gaps)}) if covered else basis


def _sales_under(covered: Coverage, folder: Folder, build: Path) -> SalesFindings:
    """The build's findings on sales, worked out again."""
    orders = build_orders(build, sealed=build.name == folder.current_id())  # an erasure's copy is still a draft
    job = _job(_with_people(orders, build), folder.path, build)
    return analyse_sales(job._replace(coverage=covered, kept=load_history(folder, ["days"]).forecasts))[0]


def with_closures(found: BuildFindings, folder: Folder, build: Path) -> BuildFindings:
    """A build's findings, with its gaps and sales as the closures that are now noted make them."""
    if found.sales is None or not (covered := _later_coverage(folder, SalesBasis.load(build / SALES))):
        return found
    receipt, as_of = found.receipt, found.summary.as_of
    outdated = receipt.coverage.warnings(as_of) if receipt.coverage else []
    warnings = [*(one for one in receipt.warnings if one not in outdated), *covered.warnings(as_of)]
    receipt = receipt.model_copy(update={"coverage": covered, "warnings": warnings})
    return found._replace(receipt=receipt, sales=_sales_under(covered, folder, build))


def open_sales(folder: Folder, *files: str) -> Path:
    """The current build, once what every question reads, and those further files, have matched their checksums."""
    build = checked_build(folder, "items.parquet", f"{SALES}/", *files)
    if not (build / SALES).exists():
        raise InputError(
            f"{folder.path} was built before shops kept their orders. Build it again from all your exports, as in: "
            "regulars build orders.csv --out SHOP"
        )
    return build


def saved_sales(folder: Folder) -> tuple[SalesFindings, Path]:
    """What the current build found, and that build."""
    build = open_sales(folder, f"{FINDINGS}/{SALES}/")
    if covered := _later_coverage(folder, SalesBasis.load(build / SALES)):
        return _sales_under(covered, folder, open_sales(folder, PEOPLE, CUSTOMERS, f"{FINDINGS}/value/")), build
    return SalesFindings.load(build / FINDINGS / SALES), build


def ask_changes(request: ChangesRequest) -> tuple[SalesChanges, Path]:
    """The answer, and the build that it is from."""
    build = open_sales(folder := Folder(request.shop))
    basis = _basis(folder, build)
    known = basis.known
    if request.month:
        period = month_of(date.fromisoformat(f"{request.month}-01"))
    elif request.start:
        period = Period(first=request.start, last=request.end or max(known.last, request.start))
    else:
        period = latest_period(known)
    check_period(known, period, "month" if request.month else "start")
    orders = build_orders(build)
    return find_changes(orders, known, TradingDays(basis.totals, known), period), build


def ask_worth(request: WorthRequest) -> tuple[Worth, Path]:
    """The answer, and the build that it is from."""
    folder = Folder(request.shop)
    saved = read_settings(folder.path, SALES, SalesSettings).narrowed(PaybackSettings)
    settings = saved.changed(margin=request.margin, acquisition_cost=request.acquisition_cost)
    build = open_sales(folder, f"{LIFETIMES}/")
    orders, basis = _with_people(build_orders(build, lines=False), build), _basis(folder, build)
    if (grouping := Grouping.named(request.by, orders)).people is not None:
        open_sales(folder, PEOPLE)
    ads = None
    if request.ad_spend is not None:
        from regulars.ingest.ad_spend import read_ad_spend

        ads = read_ad_spend(request.ad_spend, request.narrowed(ReadSettings), grouping.by)
    study = _study(orders, basis, build, grouping.columns, request.days)
    if (request.acquisition_cost or ads is not None) and not (study.money and (settings.margin or basis.margin)):
        lack = "Give it, as in --margin 0.4." if study.money else "These orders have no amounts."
        raise InputError(f"Payback needs the share of sales that is margin. {lack}", setting="margin")
    return find_worth(study, grouping, settings, basis.margin, ads, everyone=True), build


def _study(orders: Orders, basis: SalesBasis, build: Path, labels: list[str], days: int | None = None) -> WorthStudy:
    """From the lifetimes that the build kept, with those `labels`."""
    check_enough(orders)
    if not (kept := sorted((build / LIFETIMES).glob("*.parquet"))):
        shop = build.parents[1]
        raise InputError(f"{shop} was built by an earlier version. Build it again, as in: regulars build --out SHOP")
    return WorthStudy(orders, basis.known, Lifetimes.read(labels, kept, basis.share), basis.share, days, kept)


def ask_places(request: PlacesRequest) -> tuple[Places, Path]:
    """The answer, and the build that it is from."""
    build = open_sales(folder := Folder(request.shop), PEOPLE, CUSTOMERS, f"{LIFETIMES}/")
    orders, study = _with_people(build_orders(build), build), None
    kinds = kinds_of_place(orders)
    if request.by and (named := matching(kinds, request.by)):
        kinds = named[:1]
    elif request.by:
        grouping = Grouping.named(request.by, orders, of_orders=OF_ORDERS)
        kinds = ["country" if grouping.by == country_column(attributes_of(orders)) else str(grouping.by)]
    elif not kinds:
        raise UnsupportedError(
            "The orders name no store, channel or country. If a column does, build again with --map store=COLUMN or "
            "--map channel=COLUMN."
        )
    with suppress(UnsupportedError):
        study = _study(orders, _basis(folder, build), build, ["key", *(by for by in OF_ORDERS if by in orders.roles)])
    sales = {
        by: add_up(map_orders(orders, partial(place_sales, by), [by], "Adding up sales"), "name")
        for by in kinds
        if by in KINDS and by in orders.roles
    }
    comparer = PlaceComparer(orders, Receipt.load(build / "receipt").net, scan_customers(build), study, everyone=True)
    return comparer.compare(kinds, sales), build


def _with_people(orders: Orders, build: Path) -> Orders:
    return replace(orders, people=pl.scan_parquet(build / PEOPLE, glob=False)) if (build / PEOPLE).exists() else orders
