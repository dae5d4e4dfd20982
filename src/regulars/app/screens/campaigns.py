"""Making an audience, planning its campaign, fetching the list and reading the verdict."""

import secrets

from fastapi import APIRouter, HTTPException, Response

from regulars.api.campaign import close_campaign, list_campaigns, mark_campaign, measure_campaign, plan_campaign
from regulars.app.forms import Form, run
from regulars.app.jobs import Done
from regulars.app.visit import Visit, Visiting, address
from regulars.app.wording import audience_words, warnings
from regulars.core.blocks import Block, Page
from regulars.core.errors import InputError
from regulars.core.money import in_currency
from regulars.pipeline.pulling import connect_settings
from regulars.report.pages import campaign_results as results
from regulars.report.pages.campaigns import plan_blocks
from regulars.requests.campaigns import DAYS, HOLDOUT, MarkRequest, MeasureRequest, PlanRequest

router = APIRouter()


def _page_of(name: str) -> str:
    return address("/campaigns/one", name=name)


@router.get("/campaigns")
def campaigns(visit: Visiting) -> Response:
    """Every campaign, the latest first."""
    found = list_campaigns(visit.desk.shop()).campaigns[::-1]
    return visit.page("campaigns", "Campaigns", campaigns=found, finding=results.finding, page_of=_page_of)


@router.get("/campaigns/new")
def new(visit: Visiting) -> Response:
    """The form, filled in with whatever audience led here."""
    if not visit.form.get("like"):  # whose terms carry over
        visit.fill(Form([*visit.form.values, *Form.of({"holdout": HOLDOUT, "days": DAYS}).values]))
    earlier = {one.name: one.name for one in list_campaigns(visit.desk.shop()).campaigns if one.finished}
    klaviyo = connect_settings(visit.desk.folder.path).klaviyo
    return visit.page("plan", "Plan a campaign", earlier=earlier, pushing=bool(klaviyo and klaviyo.push))


@router.get("/campaigns/count")
def count(visit: Visiting) -> Response:
    """The sizes and the smallest detectable effect for the form as it stands. Nothing is recorded."""
    plan, blocks = None, list[Block]()
    with visit.mistakes():
        request = visit.request(PlanRequest, name=secrets.token_hex(8), dry_run=True)
        with visit.desk.jobs.writing:
            plan = run(plan_campaign, request)
        blocks = [*plan_blocks(plan)[1:], *warnings(visit.desk.too_old(plan.start))]
    return visit.page("count", "", plan=plan, blocks=blocks)


def _plan(visit: Visit, *, again: bool) -> Done:
    request = visit.request(PlanRequest)
    taken = request.name.lower() in (one.name.lower() for one in list_campaigns(request.shop).campaigns)
    if again and not taken:
        raise InputError("This shop no longer has that campaign.")
    if taken and not again:
        raise InputError("A campaign has this name already, and was left as it is. Choose another.", setting="name")
    plan = run(plan_campaign, request)
    files = [plan.list_file] if plan.list_file else []
    return Done(f"The list of {plan.listed:,} is ready.", _page_of(plan.name), plan.notes, files)


@router.post("/campaigns/new")
def plan(visit: Visiting) -> Response:
    """Draw the holdout and write the list."""
    return visit.start("Planning the campaign", lambda: _plan(visit, again=False), "/campaigns/new")


@router.post("/campaigns/list")
def write_list(visit: Visiting) -> Response:
    """Write the same list again, less anyone who has since refused."""
    return visit.start("Writing the list", lambda: _plan(visit, again=True), _page_of(visit.form.get("name")))


@router.get("/campaigns/one")
def one(visit: Visiting) -> Response:
    """A campaign's verdict or, until there is one, its plan."""
    shop, name = visit.desk.shop(), visit.query.get("name")
    if (campaign := next((one for one in list_campaigns(shop).campaigns if one.name == name), None)) is None:
        raise HTTPException(404)
    lead = f"The verdict comes when you have added the orders up to {campaign.end}."
    blocks: list[Block] = []
    with in_currency(shop.currency):
        if campaign.result:
            lead, blocks = (
                results.finding(campaign),
                [*results.orders_chart(campaign), *results.result_blocks(campaign)],
            )
        elif campaign.closed:
            lead = "It was never sent." if campaign.not_sent else "It was given up."
        elif campaign.gap:
            lead += f" Those from {campaign.gap.first} to {campaign.gap.last} are missing."
        page, plan = Page(name, lead, blocks), plan_blocks(campaign)
    words = audience_words(campaign.filter, shop.choices) + " · a private condition" * campaign.private_where
    return visit.page("campaign", name, page=page, campaign=campaign, plan=plan, words=words)


@router.post("/campaigns/change")
def change(visit: Visiting) -> Response:
    """Say what became of a campaign, or measure it under other terms."""
    form, shop = visit.form, visit.desk.folder.path

    def work() -> Done:
        match form.get("do"):
            case "sent":
                run(mark_campaign, visit.request(MarkRequest))
            case "not sent":
                mark_campaign(shop, form.get("name"), not_sent=True)
            case "close":
                close_campaign(shop, form.get("name"))
            case _:
                run(measure_campaign, visit.request(MeasureRequest))
        return Done("The campaign is up to date.")

    return visit.start("Updating the campaign", work, _page_of(form.get("name")))
