"""The pages for people: the kiosk and the staff page."""

from datetime import datetime
from functools import cache

from fastapi import APIRouter
from fastapi.responses import HTMLResponse, RedirectResponse
from jinja2 import Environment, PackageLoader, StrictUndefined, Template

from regulars.core.blocks import Block, Facts, Page, Text
from regulars.pipeline.live import live_results, tally_opinions
from regulars.report.document import render
from regulars.report.pages.live import Opinions, live_page
from regulars.service.handlers import Worker
from regulars.service.state import WorkerState
from regulars.store.ledger import LedgerUnavailableError

pages = APIRouter(include_in_schema=False)
_KIOSK_POLICY = "default-src 'self'; img-src 'self' https: http: data:; base-uri 'none'; form-action 'none'"


@cache
def _kiosk() -> Template:
    loader = PackageLoader("regulars.service")
    return Environment(loader=loader, autoescape=True, undefined=StrictUndefined).get_template("kiosk.html")


@pages.get("/")
async def home() -> RedirectResponse:
    """Redirect to the API's documentation."""
    return RedirectResponse("docs")


@pages.get("/kiosk")
async def kiosk(state: Worker) -> HTMLResponse:
    """The touch page. It holds the kiosk's settings, and no data."""
    deployment = state.deployment
    settings = deployment.settings.kiosk
    page = _kiosk().render(title=settings.title or deployment.title, settings=settings, words=settings.words)
    return HTMLResponse(page, headers={"Content-Security-Policy": _KIOSK_POLICY})


@pages.get("/staff")
def staff(state: Worker) -> HTMLResponse:
    """Opinions, the live test and the state of the service."""
    settings = state.deployment.settings
    try:
        found = [Opinions(**dict(tally_opinions(state.ledger))).page(), live_page(live_results(state.ledger, settings))]
    except LedgerUnavailableError:
        found = []
    now = datetime.now(settings.zone)
    subtitle = f"As of {now:%Y-%m-%d %H:%M}. Reload for the latest."
    return HTMLResponse(render(state.deployment.title, subtitle, [*found, _service_page(state, bool(found))]))


def _service_page(state: WorkerState, ledger_up: bool) -> Page:
    deployment = state.deployment
    lacking = sum(not has for store in state.cache.stock.values() for has in store.values())
    facts = {
        "Build": str(int(deployment.build)),
        "Orders up to": str(deployment.as_of),
        "Customers who have bought since": f"{len(state.cache.purchases):,}",
        "Products marked unavailable": f"{lacking:,}",
    }
    blocks: list[Block] = [Facts(facts)]
    if state.update_error:
        blocks.append(Text(f"An update was refused. {state.update_error}", "warning"))
    events = "and events are being recorded" if ledger_up else "but the ledger is down, so events are being refused"
    return Page("Service", f"Offers are being made, {events}.", blocks)
