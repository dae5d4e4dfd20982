"""The pages on sales, of which a report has only those that its orders support."""

from pathlib import Path

from regulars.core.blocks import Page
from regulars.report.pages.changes import changes_page
from regulars.report.pages.forecasts import forecasts_page
from regulars.report.pages.places import places_page
from regulars.report.pages.sales_words import FEWEST_SHOWN
from regulars.report.pages.till import hours_page, products_page
from regulars.report.pages.worth import worth_page
from regulars.sales.findings import SalesFindings


def opening_pages(found: SalesFindings | None, shop: Path) -> list[Page]:
    """What changed."""
    return [changes_page(found.changes, shop)] if found and found.changes else []


def sales_pages(found: SalesFindings | None, shop: Path) -> list[Page]:
    """The others."""
    if found is None:
        return []
    pages, forecasts = [], found.forecasts
    if forecasts.outlook or any(one.days_seen for one in forecasts.issued):
        pages.append(forecasts_page(forecasts, shop))
    if found.worth and found.worth[0].overall.value is not None and found.worth[0].overall.newcomers >= FEWEST_SHOWN:
        pages.append(worth_page(found.worth, shop))
    if found.places.tables:
        pages.append(places_page(found.places, shop))
    if found.products and found.products.menu:
        pages.append(products_page(found.products))
    if sum(one.days for one in found.hours.weekdays) > 1 or any(one.orders_by_hour for one in found.hours.weekdays):
        pages.append(hours_page(found.hours))
    return pages
