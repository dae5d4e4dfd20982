"""Questions about a shop's sales. Each works on any build."""

from pathlib import Path
from typing import Self

from regulars.core.blocks import Block
from regulars.core.display import Shown
from regulars.core.errors import UnsupportedError
from regulars.core.record import Record
from regulars.pipeline.sales import ask_changes, ask_places, ask_worth, saved_sales
from regulars.report.pages.changes import changes_page
from regulars.report.pages.forecasts import forecasts_page
from regulars.report.pages.places import places_page
from regulars.report.pages.sales_words import shown
from regulars.report.pages.till import hours_page, products_page
from regulars.report.pages.worth import worth_page
from regulars.requests.options import verb
from regulars.requests.sales import ChangesRequest, PlacesRequest, ShopRequest, WorthRequest
from regulars.sales.changes import SalesChanges
from regulars.sales.findings import Forecasts
from regulars.sales.hours import BusyHours
from regulars.sales.payback import Worth
from regulars.sales.places import Places
from regulars.sales.products import ProductSales
from regulars.store.builds import currency_of
from regulars.store.folder import Folder


class SalesAnswer(Shown, Record):
    """Findings, with the currency of their amounts."""

    currency: str | None

    @classmethod
    def of(cls, found: Record, build: Path) -> Self:
        """From the findings and the build that they are from."""
        return cls(**dict(found), currency=currency_of(build))


class ChangesAnswer(SalesAnswer, SalesChanges):
    """What changed."""

    def blocks(self) -> list[Block]:
        return shown(changes_page(self, None))


class WorthAnswer(SalesAnswer, Worth):
    """What a new customer is worth."""

    def blocks(self) -> list[Block]:
        return shown(worth_page([self], None))


class PlacesAnswer(SalesAnswer, Places):
    """How stores, channels and countries differ."""

    def blocks(self) -> list[Block]:
        return shown(places_page(self, None, most=200))


class ForecastsAnswer(SalesAnswer, Forecasts):
    """The shop's next months, and how earlier forecasts fared."""

    def blocks(self) -> list[Block]:
        return shown(forecasts_page(self, None))


class ProductsAnswer(SalesAnswer, ProductSales):
    """What sells."""

    def blocks(self) -> list[Block]:
        return shown(products_page(self))


class HoursAnswer(SalesAnswer, BusyHours):
    """When the shop is busy."""

    def blocks(self) -> list[Block]:
        return shown(hours_page(self))


@verb(ChangesRequest, "shop", "month")
def changes(request: ChangesRequest) -> ChangesAnswer:
    """Explain a period's sales against the period before and against last year. The `parts` add up to the change."""
    return ChangesAnswer.of(*ask_changes(request))


@verb(WorthRequest, "shop", "by")
def worth(request: WorthRequest) -> WorthAnswer:
    """Estimate what a new customer spends in their first days, by group, and when they pay back what they cost."""
    return WorthAnswer.of(*ask_worth(request))


@verb(PlacesRequest, "shop", "by")
def places(request: PlacesRequest) -> PlacesAnswer:
    """Set stores, channels and countries side by side: sales, repeat rate, worth and the share who are slipping."""
    return PlacesAnswer.of(*ask_places(request))


@verb(ShopRequest, "shop")
def forecasts(request: ShopRequest) -> ForecastsAnswer:
    """The whole shop's next months, and every earlier forecast against what has happened since."""
    found, build = saved_sales(Folder(request.shop))
    return ForecastsAnswer.of(found.forecasts, build)


@verb(ShopRequest, "shop")
def products(request: ShopRequest) -> ProductsAnswer:
    """Rising and falling products, the menu by popularity and margin, and what sells together."""
    found, build = saved_sales(Folder(request.shop))
    if found.products is None:
        raise UnsupportedError("The orders name no products. If a column does, build again with --map item=COLUMN.")
    return ProductsAnswer.of(found.products, build)


@verb(ShopRequest, "shop")
def hours(request: ShopRequest) -> HoursAnswer:
    """Orders and sales by weekday and hour."""
    found, build = saved_sales(Folder(request.shop))
    return HoursAnswer.of(found.hours, build)
