"""Trying a cart; blocking and pinning products; stock by store; opinions and live tests."""

from functools import partial

import numpy as np
from fastapi import APIRouter, Response

from regulars.api.live import live_tests, opinions
from regulars.app.desk import OpenShop
from regulars.app.forms import Form, checked
from regulars.app.jobs import Done
from regulars.app.visit import Visiting, address
from regulars.core.blocks import Page
from regulars.core.errors import InputError
from regulars.core.money import in_currency
from regulars.core.text import listed
from regulars.offers.request import Request
from regulars.offers.settings import OfferSettings
from regulars.pipeline.finding import find_customers
from regulars.pipeline.stock import overrule, updates_for
from regulars.report.pages.live import MODELS, live_page
from regulars.store.serve_settings import NO_OFFER, LiveTestPlan, ServeSettings, serve_settings
from regulars.store.settings import read_settings, write_settings

router = APIRouter()
OFFERS = 6
_WAYS = {model: MODELS[model] for model in ("blend", "popular", NO_OFFER)}
_SAID = {
    "block": "will never be offered",
    "unblock": "may be offered again",
    "pin": "is offered first",
    "unpin": "is no longer pinned",
    "out": "is out of stock at {store}",
    "in": "is back in stock at {store}",
}


def _cart(form: Form) -> dict[str, object]:
    return {"cart": form.all("cart"), "customer": form.get("customer"), "at": form.get("at")}


def _no_product(shop: OpenShop, text: str, setting: str) -> InputError:
    catalogue = shop.recommender.catalogue
    near = [product.name for product in catalogue.search(text, 3, np.ones(len(catalogue), bool))]
    hint = f" The closest are {listed(near)}." * bool(near)
    return InputError(f"No product has the name or id {text!r:.80}.{hint}", setting=setting)


def _name_of(shop: OpenShop, item: str) -> str:
    """With its id, if it is one of several products of that name."""
    catalogue = shop.recommender.catalogue
    if (row := catalogue.find(item)) is None:
        return item
    name = catalogue.names[row]
    return f"{name} ({item})" if len(catalogue.find_every(name)) > len(catalogue.find_every(item)) else name


@router.get("/cart")
def cart(visit: Visiting) -> Response:
    """A cart's offers, with the controls over them."""
    shop, query, reply = visit.desk.shop(), visit.query, None
    recommender = shop.recommender
    catalogue, settings, name_of = recommender.catalogue, recommender.settings, partial(_name_of, shop)

    with visit.mistakes():
        if unknown := [item for item in query.all("cart") if catalogue.find(item) is None]:
            raise _no_product(shop, unknown[0], "cart")
        asked = query.keywords(["cart", "customer"]) | {"n": OFFERS, "store": query.get("at") or None}
        known = "customer" in asked and "customer" in shop.summary.roles
        if known and len(meant := find_customers(shop.build, query.get("customer"))) == 1:
            asked["customer"] = meant[0]
        request = checked(Request, asked)
        available = recommender.controls.available(request.store, updates_for(shop.folder.path, request.store))
        reply = recommender.recommend(request, available=available)
    stores = {name: name for name in sorted({*shop.stores, *settings.unavailable, *settings.stocked})}
    return visit.page(
        "cart", "Cart and stock", reply=reply, settings=settings, stores=stores, name_of=name_of, state=_cart(query)
    )


@router.post("/cart")
def control(visit: Visiting) -> Response:
    """Change one product in one of the lists of `[offers]`, so that two tabs cannot undo each other's work."""
    form = visit.form

    def work() -> Done:
        shop, do, item = visit.desk.shop(), form.get("do"), form.get("item")
        if do not in _SAID or (do in ("block", "pin", "out") and shop.recommender.catalogue.find(item) is None):
            raise _no_product(shop, item, "stock" if do == "out" else "item")
        store, catalogue = form.get("store"), shop.recommender.catalogue
        with shop.folder.locked():
            changed = _changed(shop, do, item, store)
            if do in ("out", "in"):
                items = [catalogue.ids[row] for row in catalogue.find_every(item)]
                overrule(shop.folder.path, store, items, available=do == "in")
            write_settings(shop.folder.path, "offers", changed)
        return Done(f"{_name_of(shop, item)} {_SAID[do].format(store=store)}.")

    return visit.start("Saving", work, address("/cart", **_cart(form)))


def _changed(shop: OpenShop, do: str, item: str, store: str) -> OfferSettings:
    values, find = (
        read_settings(shop.folder.path, "offers", OfferSettings).model_dump(),
        shop.recommender.catalogue.find,
    )

    def without(items: list[str]) -> list[str]:
        return [other for other in items if other != item and (find(other) is None or find(other) != find(item))]

    if do in ("out", "in"):
        if not store:
            raise InputError("Choose a store.", setting="store")
        lacking = values["unavailable"] | {
            store: without(values["unavailable"].get(store, [])) + [item] * (do == "out")
        }
        values["unavailable"] = {name: items for name, items in lacking.items() if items or name != store}
    for name, adds, removes in ("blocked", "block", ("unblock", "pin")), ("pinned", "pin", ("unpin", "block")):
        rest = without(values[name])
        if do in removes or (do == adds and rest == values[name]):
            values[name] = rest + [item] * (do == adds)
    return checked(OfferSettings, values)


@router.get("/opinions")
def heard(visit: Visiting) -> Response:
    """The staff page's opinions and live tests."""
    shop = visit.desk.shop()
    tests, plan = live_tests(shop.folder.path), serve_settings(shop.folder.path).test
    none = Page("Live test", "No live test has begun. One compares two ways of making offers, on your site or kiosk.")
    with in_currency(shop.currency):
        pages = [opinions(shop.folder.path).page(), live_page(tests, plan) if tests or plan else none]
    return visit.page("opinions", "Opinions and tests", pages=pages, plan=plan, ways=_WAYS)


@router.post("/opinions")
def change_test(visit: Visiting) -> Response:
    """Begin a live test of two ways of making offers, or end the one that the form's page showed."""
    form, folder = visit.form, visit.desk.folder

    def work() -> Done:
        with folder.locked():
            settings = read_settings(folder.path, "serve", ServeSettings)
            if form.get("end") != (settings.test.name if settings.test else ""):
                raise InputError("The live test has changed since that page was opened, so nothing was done.")
            test = None if settings.test else _new_test(form, [one.plan.name for one in live_tests(folder.path)])
            write_settings(folder.path, "serve", settings.model_copy(update={"test": test}))
        return Done("The test is set up." if test else "The test has ended. Its results stay.")

    return visit.start("Saving", work, "/opinions")


def _new_test(form: Form, earlier: list[str]) -> LiveTestPlan:
    if form.get("name") in earlier:
        raise InputError("An earlier test had this name. Choose another.", setting="name")
    arms = {_WAYS[model]: {"model": model} for model in (form.get("tried"), form.get("control")) if model in _WAYS}
    if len(arms) < 2:
        raise InputError("Choose two different ways.", setting="control")
    return checked(LiveTestPlan, {"name": form.get("name"), "arms": arms, "control": _WAYS[form.get("control")]})
