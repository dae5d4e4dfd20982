"""The campaign loop on a shop's ledger: plan, measure and close."""

from collections.abc import Callable
from datetime import date
from pathlib import Path

import polars as pl

from regulars.campaigns import learning
from regulars.campaigns.audience import Customers
from regulars.campaigns.consent import Consent, among, bring_up_to_date, refusals_since
from regulars.campaigns.mailing import check_same_draw, list_path, mail, with_terms
from regulars.campaigns.outcomes import per_person, read_window
from regulars.campaigns.planning import draw_campaign
from regulars.campaigns.records import Campaign, Measurement, Plan
from regulars.campaigns.store import Store
from regulars.campaigns.verdict import judge, overlaps
from regulars.core.errors import InputError, UnsupportedError
from regulars.core.progress import working
from regulars.core.text import listed
from regulars.history import Orders
from regulars.history.ids import keys_of
from regulars.requests.campaigns import MeasureRequest, PlanRequest


def plan(request: PlanRequest, store: Store, customers: Customers) -> Plan:
    """Draw a campaign from a build's customers, or find the one of that name; record it and write its list."""
    known, shop = store.campaigns(), request.shop.absolute()
    number = next((n for n, other in known.items() if other.name.lower() == request.name.lower()), None)
    if number is not None:
        check_same_draw(known[number], request)
    path = list_path(store, known[number].name if number else request.name, number, request)
    latest = bring_up_to_date(store, customers, request, remember=not request.dry_run)
    if number is None:
        campaign, members, notes = draw_campaign(store, known, customers, request)
    else:
        campaign, members = with_terms(known[number], request), store.table(number, "features")
        notes = [f"{campaign.name} was already drawn, from the orders up to {campaign.as_of}, and is not redrawn."]
        if campaign.result and campaign != known[number]:
            raise InputError(f"{campaign.name} has been measured. Change its terms with `regulars campaign measure`.")
    if request.dry_run:
        return Plan(**dict(campaign), shop=shop, list_file=None, listed=0, notes=notes)
    if number is None:
        number = store.add(campaign, members, len(known))
    else:
        store.update(number, campaign)
    count, remarks = mail(store, number, campaign, members, customers, latest, path, request)
    return Plan(**dict(campaign), shop=shop, list_file=path, listed=count, notes=notes + remarks)


def measure(
    request: MeasureRequest, store: Store, read_orders: Callable[[Campaign], Orders], build: Path, as_of: date
) -> Measurement:
    """Judge a campaign and record the result. A finished campaign also trains its kind's model.

    Args:
        request: The campaign's name and terms.
        store: The shop's campaigns.
        read_orders: Gives orders that cover a campaign's window. It is called once the name and terms have passed.
        build: The current build's folder, for its customers and its products' costs.
        as_of: That build's as-of day.
    """
    number, before = store.find(_only_one(store) if request.name is None else request.name)
    campaign, shop = with_terms(before, request), request.shop.absolute()
    orders = read_orders(campaign)
    window = read_window(campaign, orders, pl.read_parquet(build / "items.parquet", glob=False))
    people = per_person(store.table(number, "features"), window)
    if not people["key"].is_in(window.customers.implode()).any():
        _check_ids(build, window.customers)
    _remember_refusals(build, as_of, store, orders)
    result = judge(campaign, people, window, money="amount" in orders.roles, notes=overlaps(store, number, campaign))
    campaign = campaign.model_copy(update={"result": result})
    if before.finished and not result.over and campaign.start == before.start:
        return Measurement(**dict(campaign), shop=shop, lesson="The ledger keeps the final result that it already has.")
    store.update(number, campaign, people.select("key", *learning.OUTCOMES))
    return Measurement(**dict(campaign), shop=shop, lesson=_learn(store, campaign) if result.over else None)


def close(name: str, store: Store) -> None:
    """Give a campaign up, which frees its holdout."""
    number, campaign = store.find(name)
    store.update(number, campaign.model_copy(update={"closed": True}))


def _only_one(store: Store) -> str:
    known = list(store.campaigns().values())
    candidates = [campaign for campaign in known if campaign.is_open] or known
    if len(candidates) != 1:
        remedy = f"Add --name, from {listed(c.name for c in known)}" if known else "Run `regulars campaign plan` first"
        raise InputError(f"This shop has {len(known)} campaigns. {remedy}.", setting="name")
    return candidates[0].name


def _check_ids(build: Path, exported: pl.Series) -> None:
    """Tell an export whose ids are of another kind from one in which nobody bought."""
    ids = pl.read_parquet(build / "public" / "customers.parquet", columns=["customer"], glob=False).to_series()
    if not keys_of(ids).is_in(exported.implode()).any():
        raise InputError(
            f"None of the export's {len(exported):,} customers is in the build, so nobody's orders can be found. "
            "Give an export with the same kind of id, or name its column with `--map customer=COLUMN`.",
            setting="map",
        )


def _remember_refusals(build: Path, as_of: date, store: Store, orders: Orders) -> None:
    """Keep the refusals that are news to the build, as the next campaign may be planned before it is built again."""
    refusing = refusals_since(as_of, orders)
    if len(refusing):
        customers, remembered = Customers(build, as_of, None).table, store.refusals()
        news = customers.filter(among(refusing), pl.col("consent").fill_null(True)).select("key", consent=False)
        store.replace_refusals(remembered, Consent.latest(remembered, customers, news).refusals)


def _learn(store: Store, campaign: Campaign) -> str:
    try:
        with working("Learning whom to mail"):
            return learning.learn(store, campaign).advice
    except UnsupportedError as reason:
        return f"No uplift model was fitted. {reason}"
