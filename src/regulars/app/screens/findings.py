"""The report's pages, and those of them for another period or grouping."""

from dataclasses import replace

from fastapi import APIRouter, HTTPException, Response
from fastapi.responses import FileResponse, RedirectResponse

from regulars.api.due import due
from regulars.api.sales import changes, places, worth
from regulars.app.forms import run
from regulars.app.jobs import Done
from regulars.app.visit import FIRST_PAGE, OWN_SCREENS, Visit, Visiting, address
from regulars.core.blocks import Page
from regulars.core.money import in_currency
from regulars.report.pages.changes import changes_page
from regulars.report.pages.places import places_page
from regulars.report.pages.worth import worth_page
from regulars.requests.sales import ChangesRequest, PlacesRequest, WorthRequest
from regulars.requests.shop import DueRequest

router = APIRouter()
_PLACES = "stores", "channels", "countries"
"""That page is named after the kinds of place that the shop has."""
_LABELS = {"start": "From", "by": "Group by", "days": "Days as a customer"}
_REPORT_POLICY = "sandbox allow-scripts allow-modals; frame-ancestors 'none'"  # the file has a policy of its own


@router.get("/")
def home(visit: Visiting) -> Response:
    """What to do this week, or how to start."""
    if visit.desk.folder.current_id() is None:
        return visit.page("start", "Welcome to Regulars")
    pages = visit.desk.shop().pages
    name = FIRST_PAGE if FIRST_PAGE in pages else next(iter(pages))
    visit.path = f"/pages/{name}"
    return finding(visit, name)


@router.get("/pages/{name}")
def finding(visit: Visiting, name: str) -> Response:
    """One page."""
    if name in OWN_SCREENS:
        return RedirectResponse(OWN_SCREENS[name], 303)
    if (page := visit.desk.shop().pages.get(name)) is None:
        raise HTTPException(404)
    with visit.mistakes(), in_currency(visit.desk.shop().currency):
        page = replace(_asked(visit, name) or page, title=page.title)
    return visit.page("finding", page.title, page=page, name=name, of_places=name.startswith(_PLACES), labels=_LABELS)


def _asked(visit: Visit, name: str) -> Page | None:
    form = visit.form
    if name == "what-changed" and form.keywords(ChangesRequest.model_fields):
        return changes_page(run(changes, visit.request(ChangesRequest)), None)
    if name == "new-customers" and any(map(form.get, WorthRequest.model_fields)):
        return worth_page([run(worth, visit.request(WorthRequest))], None)
    if name.startswith(_PLACES) and form.get("by"):
        return places_page(run(places, visit.request(PlacesRequest)), None, most=200)
    return None


@router.get("/report")
def report(visit: Visiting) -> Response:
    """The offline report, which also says how each page was worked out."""
    return FileResponse(visit.desk.shop().report, headers={"Content-Security-Policy": _REPORT_POLICY})


def _due_request(visit: Visit, **given: object) -> DueRequest:
    return visit.request(DueRequest, **given)


@router.get("/due")
def who_is_due(visit: Visiting) -> Response:
    """The likeliest reorders."""
    found = None
    with visit.mistakes():
        found = run(due, _due_request(visit))
    return visit.page("due", "Who is due to reorder", found=found)


@router.post("/due")
def write_due(visit: Visiting) -> Response:
    """All of them, as a file."""

    def work() -> Done:
        visit.desk.downloads.mkdir(exist_ok=True)
        run(due, _due_request(visit, out=(path := visit.desk.downloads / "due.csv")))
        return Done("The list is ready.", files=[path])

    back = address("/due", **visit.form.keywords(["within", "top"]))
    return visit.start("Writing the list", work, back, stoppable=True)
