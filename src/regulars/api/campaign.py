"""The campaign loop on a shop folder: plan, measure, list and close."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import date
from pathlib import Path
from typing import Any

import polars as pl

from regulars.api.campaign_results import Campaigns, Measured, Planned
from regulars.api.compare import as_list
from regulars.api.report import refresh_report, saved_campaigns
from regulars.api.shop import Shop
from regulars.campaigns import learning
from regulars.campaigns.audience import Customers
from regulars.campaigns.consent import Consent, among, answers_in, keys_of, refusals_since
from regulars.campaigns.mailing import check_same_draw, list_path, mail, with_terms
from regulars.campaigns.outcomes import per_person, read_window
from regulars.campaigns.planning import Unknown, draw_campaign
from regulars.campaigns.records import Campaign
from regulars.campaigns.settings import DrawSettings, Format, ListSettings, Terms, checked_name
from regulars.campaigns.store import Store
from regulars.campaigns.verdict import judge, overlaps
from regulars.core.errors import InputError, UnsupportedError
from regulars.core.progress import working
from regulars.core.text import listed
from regulars.history import Orders
from regulars.ingest import ReadSettings, Source, read_people, read_table
from regulars.pipeline.reading import read
from regulars.store.folder import Folder
from regulars.store.ledger import open_ledger

Several = str | int | Sequence[str | int] | None


def plan_campaign(
    shop: Shop | str | Path,
    name: str,
    *,
    segment: Several = None,
    stage: Several = None,
    value_class: Several = None,
    returner: Several = None,
    where: str | None = None,
    top: int | None = None,
    by: str | None = None,
    like: str | None = None,
    uplift: str | Path | None = None,
    budget: float | None = None,
    holdout: float | None = None,
    days: int | None = None,
    start: date | str | None = None,
    cost: float | None = None,
    margin: float | None = None,
    consent: Source | None = None,
    refused: Source | None = None,
    assume_consent: bool = False,
    consented_only: bool = False,
    format: Format = "csv",
    country_code: str | None = None,
    out: str | Path | None = None,
    dry_run: bool = False,
    **how: Any,
) -> Planned:
    """Choose an audience from the shop's current build, hold some out at random, record both and write the list.

    Planning a name again writes its list again, less anyone who has since refused or been held out; it never
    redraws. The arguments match the flags of `regulars campaign plan`.
    """
    name = checked_name(name)
    filters = {"segment": segment, "stage": stage, "value_class": value_class, "returner": returner}
    ranking = {"top": top, "by": by, "like": like, "uplift": uplift and str(uplift), "budget": budget}
    flags = {flag: as_list(values) for flag, values in filters.items()} | ranking
    draw = DrawSettings.checked(flags | {"where": where, "holdout": holdout, "days": days}, "the flags")
    terms = Terms.checked({"start": start, "cost": cost, "margin": margin}, "the flags")
    listing = ListSettings.checked({"format": format, "country_code": country_code}, "the flags")
    if assume_consent and consented_only:
        raise InputError("--assume-consent and --consented-only contradict each other. Give one.")
    unknown: Unknown = "mail" if assume_consent else "skip" if consented_only else "stop"
    files = _consent_tables(consent, refused, ReadSettings().changed(**how))

    with _opened(shop) as (built, store):
        known = store.campaigns()
        number = next((n for n, other in known.items() if other.name.lower() == name.lower()), None)
        if number is not None:
            check_same_draw(known[number], draw)
        path = list_path(store, known[number].name if number else name, number, listing, out)
        customers, remembered = Customers(built.build, built.summary.as_of, _horizon(built)), store.refusals()
        _check_files_apply(files, customers.table)
        latest = Consent.latest(remembered, customers.table, answers_in(files, customers.table))
        if not dry_run:
            store.replace_refusals(remembered, latest.refusals)
        customers.table = latest.apply(customers.table)
        if number is None:
            campaign, members, notes = draw_campaign(store, known, customers, name, draw, terms, listing, unknown)
        else:
            campaign, members = with_terms(known[number], terms), store.table(number, "features")
            notes = [f"{campaign.name} was already drawn, from the orders up to {campaign.as_of}, and is not redrawn."]
            if campaign.result and campaign != known[number]:
                raise InputError(f"{name} has been measured. Change its terms with `regulars campaign measure`.")
        if dry_run:
            return Planned(**dict(campaign), shop=built.folder.path, list_file=None, listed=0, notes=notes)
        if number is None:
            number = store.add(campaign, members, len(known))
        else:
            store.update(number, campaign)
        count, remarks = mail(store, number, campaign, members, customers, latest, unknown, path, listing)
        refresh_report(built.folder)
    return Planned(**dict(campaign), shop=built.folder.path, list_file=path, listed=count, notes=notes + remarks)


def measure_campaign(
    shop: Shop | str | Path,
    source: Source,
    name: str | None = None,
    *,
    start: date | str | None = None,
    cost: float | None = None,
    margin: float | None = None,
    as_of: date | str | None = None,
    **how: Any,
) -> Measured:
    """Compare those mailed with the holdout in a newer export. A finished campaign also trains its kind's model.

    `source` is a path, a Polars, pandas or Arrow table, or a list of them. The rest match the flags of
    `regulars campaign measure`.
    """
    terms = Terms.checked({"start": start, "cost": cost, "margin": margin}, "the flags")
    with _opened(shop) as (built, store):
        number, before = store.find(_only_one(store) if name is None else name)
        campaign = with_terms(before, terms)
        orders = read(source, ReadSettings().changed(**how), built.folder.path, as_of=as_of).orders
        window = read_window(campaign, orders, pl.read_parquet(built.build / "items.parquet", glob=False))
        people = per_person(store.table(number, "features"), window)
        if not people["key"].is_in(window.customers.implode()).any():
            _check_ids(built, window.customers)
        _remember_refusals(built, store, orders)
        result = judge(
            campaign, people, window, money="amount" in orders.roles, notes=overlaps(store, number, campaign)
        )
        campaign = campaign.model_copy(update={"result": result})
        if before.finished and not result.over and campaign.start == before.start:
            kept = "The ledger keeps the final result that it already has."
            return Measured(**dict(campaign), shop=built.folder.path, lesson=kept)
        store.update(number, campaign, people.select("key", *learning.OUTCOMES))
        lesson = _learn(store, campaign) if result.over else None
        refresh_report(built.folder)
    return Measured(**dict(campaign), shop=built.folder.path, lesson=lesson)


def list_campaigns(shop: Shop | str | Path) -> Campaigns:
    """Every campaign in the shop's ledger, oldest first."""
    folder = _folder(shop)
    if folder.current_id() is None:
        folder.current()  # says what is missing
    return Campaigns(campaigns=saved_campaigns(folder))


def close_campaign(shop: Shop | str | Path, name: str) -> Campaigns:
    """Give up a campaign that was never sent or will not be measured, so that others may mail its holdout."""
    with _opened(shop) as (built, store):
        number, campaign = store.find(name)
        store.update(number, campaign.model_copy(update={"closed": True}))
        refresh_report(built.folder)
    return list_campaigns(shop)


def _folder(shop: Shop | str | Path) -> Folder:
    return shop.folder if isinstance(shop, Shop) else Folder(shop)


@contextmanager
def _opened(shop: Shop | str | Path) -> Iterator[tuple[Shop, Store]]:
    """The current build and the ledger, with other writers kept out of the folder."""
    folder = _folder(shop)
    if folder.current_id() is None:
        folder.current()  # says what is missing
    with folder.locked(), open_ledger(folder.path) as ledger:
        yield Shop(folder.path), Store(ledger, folder.path)


def _horizon(shop: Shop) -> int | None:
    """The days that the build's `p_order` covers."""
    if "value" not in shop.summary.parts:
        return None
    from regulars.value.model import ValueModel

    return ValueModel.load(shop.part("value") / "model").horizon


def _consent_tables(consent: Source | None, refused: Source | None, settings: ReadSettings) -> list[pl.DataFrame]:
    tables = [] if consent is None else [read_people(consent, settings)]
    if tables and ("consent" not in tables[0] or tables[0]["consent"].count() == 0 < len(tables[0])):
        raise InputError(
            "The --consent file has no answers in a column that is known to hold consent. Name it with "
            "`--map customers.consent=COLUMN`, or give a list of people who unsubscribed as --refused."
        )
    if refused is not None:
        tables.append(_read_refused(refused, settings).with_columns(consent=False))
    return tables


def _read_refused(source: Source, settings: ReadSettings) -> pl.DataFrame:
    """A table of people, or a bare list of ids or addresses whose first line may be one of them."""
    table = read_table(source, settings, verbatim=True)
    if table.width != 1:
        return read_people(table, settings)
    first = table.columns[0]
    is_person = first != "1" and re.search(r"[@\d]", first)  # a column with no header is named by its number
    people = pl.concat([pl.Series([first] if is_person else [], dtype=pl.String), table[first].cast(pl.String)])
    return read_people(pl.DataFrame({"customer": people}), ReadSettings())


def _check_files_apply(files: list[pl.DataFrame], customers: pl.DataFrame) -> None:
    for answers in (answers_in([file], customers) for file in files):
        if len(answers) and not customers.select(among(answers["key"]).any()).item():
            raise InputError(
                "Nobody in the --consent or --refused file is a customer of this build. Give the ids that the orders "
                "use or, to match by address, build again with `--customers FILE`."
            )


def _only_one(store: Store) -> str:
    known = list(store.campaigns().values())
    candidates = [campaign for campaign in known if campaign.is_open] or known
    if len(candidates) != 1:
        remedy = f"Add --name, from {listed(c.name for c in known)}" if known else "Run `regulars campaign plan` first"
        raise InputError(f"This shop has {len(known)} campaigns. {remedy}.")
    return candidates[0].name


def _check_ids(shop: Shop, exported: pl.Series) -> None:
    """Tell an export whose ids are of another kind from one in which nobody bought."""
    ids = shop.scan_customers().select("customer").collect().to_series()
    if not keys_of(ids).is_in(exported.implode()).any():
        raise InputError(
            f"None of the export's {len(exported):,} customers is in the build, so nobody's orders can be found. "
            "Give an export with the same kind of id, or name its column with `--map customer=COLUMN`."
        )


def _remember_refusals(shop: Shop, store: Store, orders: Orders) -> None:
    """Keep the refusals that are news to the build, as the next campaign may be planned before it is built again."""
    refusing = refusals_since(shop.summary.as_of, orders)
    if len(refusing):
        customers, remembered = Customers(shop.build, shop.summary.as_of, None).table, store.refusals()
        news = customers.filter(among(refusing), pl.col("consent").fill_null(True)).select("key", consent=False)
        store.replace_refusals(remembered, Consent.latest(remembered, customers, news).refusals)


def _learn(store: Store, campaign: Campaign) -> str:
    try:
        with working("Learning whom to mail"):
            return learning.learn(store, campaign).advice
    except UnsupportedError as reason:
        return f"No uplift model was fitted. {reason}"
