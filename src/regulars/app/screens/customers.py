"""The customers behind a figure, one customer's page, and erasing them."""

import polars as pl
from fastapi import APIRouter, Response

from regulars.api.customer import customer
from regulars.api.erase import erase
from regulars.app.desk import OpenShop
from regulars.app.forms import run
from regulars.app.jobs import Done
from regulars.app.visit import Visiting, address
from regulars.app.wording import audience_words
from regulars.campaigns.audience import Customers
from regulars.core.audience import Audience
from regulars.core.blocks import Table
from regulars.core.errors import InputError
from regulars.core.money import in_currency
from regulars.pipeline.campaigns import shop_customers
from regulars.report.pages.customer import customer_page
from regulars.requests.sales import CustomerRequest

router = APIRouter()
MOST_SHOWN = 50


@router.get("/customers")
def customers(visit: Visiting) -> Response:
    """The search box and, for a filter, those who match, the biggest spenders or the most at risk first."""
    shop, typed = visit.desk.shop(), visit.form.get("page")
    number = int(typed) if typed.isdecimal() and len(typed) < 7 else 0
    found = None
    with visit.mistakes():
        asked = visit.form.keywords(Audience.model_fields)
        if asked or visit.form.get("page"):
            audience = visit.form.request(Audience)
            people = _matching(shop, audience)
            by = "value_at_risk" if audience.stage == ["slipping"] else "spend"
            found = {
                "count": len(people),
                "words": audience_words(audience, shop.choices),
                "table": _table(people, number, money="amount" in shop.summary.roles, by=by),
                "plan": address("/campaigns/new", **asked),
                "before": number > 0 and address("/customers", **asked, page=number - 1),
                "after": (number + 1) * MOST_SHOWN < len(people) and address("/customers", **asked, page=number + 1),
            }
    return visit.page("customers", "Customers", found=found)


def _matching(shop: OpenShop, audience: Audience) -> pl.DataFrame:
    """Only an own condition can ask for any column, and only it or a country for the table of people."""
    if audience.where:
        return shop_customers(shop.folder, shop.build).matching(audience)
    needed = {"predicted_spend", "value_at_risk"}.__contains__
    return Customers(shop.build, shop.summary.as_of, None, None, needed, people=bool(audience.country)).matching(
        audience
    )


def _table(people: pl.DataFrame, page: int, *, money: bool, by: str) -> Table:
    order = people.lazy().with_row_index("place").sort(by, "customer", descending=[True, False])
    rows = people[order.slice(page * MOST_SHOWN, MOST_SHOWN).select("place").collect().to_series()]
    ahead = {by: ("At risk", "money")} if by == "value_at_risk" else {"predicted_spend": ("Expected", "money")}
    amounts = {"spend": ("Spent", "money"), **ahead} if money else {}
    return Table.of(
        rows,
        customer="Customer id",
        orders="Orders",
        **amounts,
        last_order="Last order",
        stage="Stage",
        segment_name="Segment",
    )


@router.get("/customer")
def one(visit: Visiting) -> Response:
    """Their page, or the search box again."""
    with visit.mistakes():
        try:
            found = run(customer, visit.query.request(CustomerRequest, shop=visit.desk.folder.path))
        except InputError as error:
            error.setting = "customer"
            raise
        with in_currency(found.currency):
            page = customer_page(found)
        return visit.page("customer", f"Customer {found.customer}", page=page, who=found.customer)
    return visit.page("customers", "Customers", found=None)


@router.post("/customer/erase")
def erase_one(visit: Visiting) -> Response:
    """Erase them, and the app's own copies that may hold them."""

    def work() -> Done:
        waiting = bool(visit.desk.uploads.files())
        visit.desk.forget()
        dropped = "The files that were waiting to be added may have held them, so were discarded." * waiting
        return Done(dropped, result=erase(visit.desk.folder.path, visit.form.get("who")))

    return visit.start("Erasing the customer", work, "/customers")
