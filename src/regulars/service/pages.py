"""The pages for people: the kiosk and the staff page."""

from datetime import datetime
from functools import cache
from zoneinfo import ZoneInfo

from fastapi import APIRouter
from fastapi.responses import HTMLResponse, RedirectResponse
from jinja2 import Environment, PackageLoader, StrictUndefined, Template

from regulars.api.live import read_opinions, read_tests
from regulars.core.blocks import Block, Facts, Page, Text
from regulars.report.document import render
from regulars.report.pages.live import live_page
from regulars.service.keeper import Keeper
from regulars.service.routes import TheDesk
from regulars.store.ledger import LedgerUnavailableError

pages = APIRouter(include_in_schema=False)
_KIOSK_POLICY = "default-src 'self'; img-src 'self' https: http: data:; base-uri 'none'; form-action 'none'"


@cache
def _kiosk() -> Template:
    loader = PackageLoader("regulars.service")
    return Environment(loader=loader, autoescape=True, undefined=StrictUndefined).get_template("kiosk.html")


@pages.get("/")
async def home() -> RedirectResponse:
    """The API's documentation."""
    return RedirectResponse("docs")


@pages.get("/kiosk")
async def kiosk(desk: TheDesk) -> HTMLResponse:
    """The touch page. It holds the kiosk's settings, and no data."""
    edition = desk.keeper.edition
    settings = edition.settings.kiosk
    page = _kiosk().render(title=settings.title or edition.title, settings=settings, words=settings.words)
    return HTMLResponse(page, headers={"Content-Security-Policy": _KIOSK_POLICY})


@pages.get("/staff")
def staff(desk: TheDesk) -> HTMLResponse:
    """Opinions, the live test and the state of the service."""
    keeper, settings = desk.keeper, desk.keeper.edition.settings
    try:
        found = [read_opinions(keeper.ledger).page(), live_page(read_tests(keeper.ledger, settings))]
    except LedgerUnavailableError:
        found = []
    now = datetime.now(ZoneInfo(settings.timezone) if settings.timezone else None)
    subtitle = f"As of {now:%Y-%m-%d %H:%M}. Reload for the latest."
    return HTMLResponse(render(keeper.edition.title, subtitle, [*found, _service_page(keeper, bool(found))]))


def _service_page(keeper: Keeper, ledger_up: bool) -> Page:
    edition = keeper.edition
    lacking = sum(not has for store in keeper.recent.stock.values() for has in store.values())
    facts = {
        "Build": str(int(edition.build)),
        "Orders up to": str(edition.as_of),
        "Customers who have bought since": f"{len(keeper.recent.purchases):,}",
        "Products marked unavailable": f"{lacking:,}",
    }
    blocks: list[Block] = [Facts(values=facts)]
    if keeper.refusal:
        blocks.append(Text(text=f"An update was refused. {keeper.refusal}", tone="warning"))
    state = "and events are being recorded" if ledger_up else "but the ledger is down, so events are being refused"
    return Page(title="Service", lead=f"Offers are being made, {state}.", blocks=blocks)
