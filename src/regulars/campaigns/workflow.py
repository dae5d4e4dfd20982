"""The campaign loop on a shop's ledger: plan, measure, mark and close."""

import re
from collections.abc import Callable
from datetime import date
from pathlib import Path

import polars as pl

from regulars.campaigns import measuring
from regulars.campaigns.audience import Customers
from regulars.campaigns.consent import Consent, among, bring_up_to_date, refusals_since
from regulars.campaigns.contacts import warn_of_cap
from regulars.campaigns.mailing import check_same_draw, list_path, mail, with_terms
from regulars.campaigns.outcomes import Evidence
from regulars.campaigns.planning import draw_campaign
from regulars.campaigns.programmes import next_name, programme_of
from regulars.campaigns.push.answers import only_subscribers
from regulars.campaigns.records import Campaign, Measurement, Plan, Push
from regulars.campaigns.sending import checked_day
from regulars.campaigns.store import Store
from regulars.core.errors import InputError
from regulars.core.text import listed
from regulars.history import Orders
from regulars.history.ids import keys_of
from regulars.requests.campaigns import MarkRequest, MeasureRequest, PlanRequest


def plan(request: PlanRequest, store: Store, customers: Customers, orders: Callable[[], Orders | None]) -> Plan:
    """Draw a campaign from a build's customers, or find the one of that name; record it and write its list."""
    known, shop = store.campaigns(), request.shop.absolute()
    number = next((n for n, other in known.items() if other.name.lower() == request.name.lower()), None)
    if number is not None:
        check_same_draw(known[number], request)
    elif re.fullmatch(r"week-\d{4}-\d\d-\d\d", request.name.lower()):
        raise InputError(f"{request.name} is how `regulars week` names its lists. Give another --name.", setting="name")
    path = list_path(store, known[number].name if number else request.name, number, request)
    latest = bring_up_to_date(store, customers, request, remember=not request.dry_run)
    if request.push:
        request = _among_subscribers(request, store, customers, known[number] if number else None)
    if number is None:
        campaign, members, notes = draw_campaign(store, customers, orders(), request)
        campaign = campaign.model_copy(update={"push": Push() if request.push else None})
    else:
        campaign, members = with_terms(known[number], request), store.table(number, "features")
        notes = [f"{campaign.name} was already drawn, from the orders up to {campaign.as_of}, and is not redrawn."]
        if campaign.not_sent:
            raise InputError(
                f"{campaign.name} is marked as not sent. To send it after all, first give the day with "
                "`regulars campaign mark --sent DAY`.",
                setting="name",
            )
        if campaign.result and campaign != known[number]:
            raise InputError(f"{campaign.name} has been measured. Change its terms with `regulars campaign measure`.")
    if campaign.push:
        notes.append("`regulars run` pushes this list to Klaviyo, on its day or after. Do not upload it as well.")
    if request.dry_run:
        return Plan(**dict(campaign), shop=shop, list_file=None, listed=0, notes=notes)
    if number is None:
        number = store.add(campaign, members, len(known))
    else:
        store.update(number, campaign)
    count, remarks = mail(store, number, campaign, members, customers, latest, path, request)
    return Plan(**dict(campaign), shop=shop, list_file=path, listed=count, notes=notes + remarks)


def _among_subscribers(request: PlanRequest, store: Store, customers: Customers, drawn: Campaign | None) -> PlanRequest:
    """Narrow a campaign that is to be pushed to those who could be, so that both arms are of such people."""
    if drawn and not drawn.push:
        raise InputError(f"{drawn.name} was drawn without --push, and may have gone out. Use a new --name.")
    if not (answers := store.tool_answers())["consent"].any():
        message = "--push needs to know Klaviyo's subscribers. Add [connect.klaviyo], and use `regulars run` first."
        raise InputError(message, setting="push")
    customers.table = only_subscribers(customers.table, answers)
    return request.model_copy(update={"consented_only": True, "assume_consent": False})


def measure(
    request: MeasureRequest, store: Store, read_orders: Callable[[Campaign], Evidence], build: Path, as_of: date
) -> Measurement:
    """Judge a campaign and record the result. A finished campaign also trains its kind's model.

    Args:
        request: The campaign's name and terms.
        store: The shop's campaigns.
        read_orders: Gives orders that cover some of a campaign's window, once the name and terms have passed.
        build: The current build's folder, for its customers and its products' costs.
        as_of: That build's as-of day.
    """
    number, before = store.find(_only_one(store) if request.name is None else request.name)
    if before.not_sent:
        raise InputError(
            f"{before.name} is marked as not sent. If it was, give the day with `regulars campaign mark --sent DAY`.",
            setting="name",
        )
    if before.awaits_push:
        message = (
            f"{before.name} has not been pushed yet. If it went out anyway, use `regulars campaign mark --sent DAY`."
        )
        raise InputError(message, setting="name")
    evidence = read_orders(campaign := with_terms(before, request))
    if not evidence.from_history:
        _check_ids(build, evidence.orders)
        _remember_refusals(build, as_of, store, evidence.orders)
    return measurement(store, measuring.measure(store, number, before, campaign, evidence, build))


def measurement(store: Store, reckoning: measuring.Reckoning) -> Measurement:
    """A campaign that was just measured, among the others."""
    campaign, known = reckoning.campaign, list(store.campaigns().values())
    return Measurement(
        **dict(campaign),
        shop=store.shop,
        lesson=reckoning.lesson if reckoning.recorded else "The ledger keeps the final result that it already has.",
        recorded=reckoning.recorded,
        pooled=programme_of(campaign, known) if reckoning.recorded else None,
        next_name=next_name(campaign, known),
    )


def mark(request: MarkRequest, store: Store) -> None:
    """Note the day on which a campaign really went out, or that it never did. A result for other days goes."""
    number, before = store.find(request.name)
    start = request.sent or before.start
    if start != before.start:
        checked_day(start, before.as_of, "sent")
    said = {"start": start, "sent": not request.not_sent, "not_sent": request.not_sent, "closed": request.not_sent}
    before = before.model_copy(update={"push": None}) if before.awaits_push else before
    if request.not_sent or start != before.start:
        measuring.forget_result(store, number, before, before.model_copy(update=said))
    else:
        store.update(number, before.model_copy(update=said))
    warn_of_cap(store, before.name)


def close(name: str, store: Store) -> None:
    """Give a campaign up, so that other lists need not wait for its window."""
    number, campaign = store.find(name)
    store.update(number, campaign.model_copy(update={"closed": True}))


def _only_one(store: Store) -> str:
    known = list(store.campaigns().values())
    last = max((campaign.end for campaign in known if campaign.finished), default=None)  # a build may have ended it
    candidates = (
        [one for one in known if one.is_open] or [one for one in known if one.finished and one.end == last] or known
    )
    if len(candidates) != 1:
        remedy = f"Add --name, from {listed(c.name for c in known)}" if known else "Run `regulars campaign plan` first"
        raise InputError(f"This shop has {len(known)} campaigns. {remedy}.", setting="name")
    return candidates[0].name


def _check_ids(build: Path, orders: Orders) -> None:
    """Tell an export whose ids are of another kind from one in which nobody bought."""
    ids = pl.read_parquet(build / "public" / "customers.parquet", columns=["customer"], glob=False).to_series()
    known = pl.col("key").is_in(keys_of(ids).implode()).any()
    if not pl.scan_parquet(orders.paths, glob=False).select(known).collect().item():
        raise InputError(
            f"None of the export's {orders.n_customers:,} customers is in the build, so nobody's orders can be found. "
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
