"""The pages for people: the kiosk and the staff page."""

import re
import time
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from functools import cache

from fastapi import APIRouter
from fastapi.responses import HTMLResponse, RedirectResponse
from jinja2 import Environment, PackageLoader, StrictUndefined, Template

from regulars.core.blocks import Page
from regulars.core.money import in_currency
from regulars.pipeline.live import LiveResult, live_results, tally_opinions
from regulars.pipeline.service_status import ServiceStatus
from regulars.report.document import render
from regulars.report.pages.live import Opinions, live_page
from regulars.report.pages.service import faults, service_page
from regulars.service.deployment import Deployment
from regulars.service.handlers import Worker
from regulars.service.state import WorkerState
from regulars.store.ledger import LedgerUnavailableError

pages = APIRouter(include_in_schema=False)
LARGE = 20_000  # people in tests that are not yet final, above which their results are worked out once a minute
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
    if not settings.currency and re.fullmatch("[A-Z]{3}", deployment.currency or ""):  # a browser takes no bare sign
        settings = settings.model_copy(update={"currency": deployment.currency})
    page = _kiosk().render(title=settings.title or deployment.title, settings=settings, words=settings.words)
    return HTMLResponse(page, headers={"Content-Security-Policy": _KIOSK_POLICY})


@pages.get("/staff")
def staff(state: Worker) -> HTMLResponse:
    """Opinions, the live test and the state of the service."""
    deployment, settings, found = state.deployment, state.deployment.settings, list[Page]()
    with deployment.working_out, in_currency(deployment.currency):
        if not state.health.fault("reading"):
            with suppress(LedgerUnavailableError):
                opinions = Opinions(**dict(tally_opinions(state.ledger)))
                found = [opinions.page(), live_page(_live_results(state, deployment), settings.test)]
        status = _status(state)
        shown = [replace(page, warnings=faults(status)) for page in (*found, service_page(status))]
        subtitle = f"As of {datetime.now(settings.zone):%Y-%m-%d %H:%M}. Reload for the latest."
        return HTMLResponse(render(deployment.title, subtitle, shown))


def _live_results(state: WorkerState, deployment: Deployment) -> list[LiveResult]:
    until, tests = deployment.results
    if time.monotonic() >= until:
        tests = live_results(state.ledger, deployment.settings)
        if sum(test.totals["people"].sum() for test in tests if not test.final) > LARGE:
            deployment.results = time.monotonic() + 60, tests
    return tests


def _status(state: WorkerState) -> ServiceStatus:
    deployment, fault = state.deployment, state.health.fault()
    return ServiceStatus(
        build=int(deployment.build),
        as_of=deployment.as_of,
        buyers_since=len(state.cache.purchases),
        ledger_fault=fault.message if fault else None,
        update_error=state.update_error,
        unmatched=deployment.recommender.controls.unmatched,
        unavailable=deployment.unavailable(state.cache.stock),
    )
