"""The campaign loop on a shop folder: plan, measure, list, mark and close."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import polars as pl

from regulars.api.report import refresh_report, write_report
from regulars.api.shop import Shop
from regulars.campaigns import workflow
from regulars.campaigns.programmes import programmes
from regulars.campaigns.records import Campaign, Measurement, Plan, Programme
from regulars.campaigns.store import Store
from regulars.core.blocks import Block, Text
from regulars.core.display import Shown
from regulars.core.record import Record
from regulars.pipeline.activity import saved_campaigns
from regulars.pipeline.builds import built_folder
from regulars.pipeline.campaigns import kept_orders, orders_to_measure, recent_gaps, shop_customers
from regulars.pipeline.following import settle_campaigns
from regulars.pipeline.removing import finish_erasures
from regulars.pipeline.weekly import settle_weeks
from regulars.report.pages import campaign_results as results
from regulars.report.pages import campaigns as words
from regulars.requests.campaigns import CampaignsRequest, CloseRequest, MarkRequest, MeasureRequest, PlanRequest
from regulars.requests.options import verb
from regulars.store.builds import currency_of
from regulars.store.ledger import open_ledger


class Planned(Shown, Plan):
    """What `plan_campaign` returns."""

    def blocks(self) -> list[Block]:
        blocks = [*words.plan_blocks(self), *(Text(note, "warning") for note in self.notes)]
        if self.list_file is None:
            return [*blocks, Text("\nThis was a dry run: nothing was recorded or written.")]
        where = Text(f"\nList of {self.listed:,}: {self.list_file}")
        if self.finished:
            return [*blocks, where, Text("This campaign is over. For a new one, use a new name.", "warning")]
        return [*blocks, where, *words.measure_blocks(self, self.shop)]


class Measured(Shown, Measurement):
    """What `measure_campaign` returns."""

    currency: str | None = None

    def blocks(self) -> list[Block]:
        blocks = [Text(results.finding(self)), *results.result_blocks(self)]
        if self.pooled:
            blocks += [Text(f"\n{results.programme_finding(self.pooled)}"), *results.programme_blocks(self.pooled)]
        if self.lesson:
            blocks.append(Text(f"\n{self.lesson}"))
        if (
            self.next_name
            and self.status != "hurt"
            and (self.pooled.verdict if self.pooled else self.status) == "worked"
        ):
            blocks += words.again_blocks(self, self.shop, self.next_name)
        return blocks


class Campaigns(Shown, Record):
    """A shop's campaigns, oldest first, and the programmes that have several finished rounds."""

    campaigns: list[Campaign]
    programmes: list[Programme] = []
    currency: str | None = None

    def table(self) -> pl.DataFrame:
        """A row for each campaign."""
        return results.campaigns_table(self.campaigns).data

    def blocks(self) -> list[Block]:
        if not self.campaigns:
            return [Text("No campaign has been planned. Start one with `regulars campaign plan`.")]
        pooled = (Text(results.programme_finding(programme)) for programme in self.programmes)
        return [results.campaigns_table(self.campaigns), *pooled]


@verb(PlanRequest, "shop", "name")
def plan_campaign(request: PlanRequest) -> Planned:
    """Choose an audience from the shop's current build, hold some out at random, record both and write the list.

    Planning a name again writes its list again, less anyone who has since refused.
    """
    with _opened(request.shop, refresh=not request.dry_run) as (shop, store):
        plan = workflow.plan(request, store, shop_customers(shop.folder, shop.build), partial(kept_orders, shop.build))
        notes = [*plan.notes, *recent_gaps(shop.folder, shop.summary.as_of)]
        return Planned.model_validate(dict(plan) | {"notes": notes})


@verb(MeasureRequest, "shop", "source", "name")
def measure_campaign(request: MeasureRequest) -> Measured:
    """Compare those mailed with the holdout, in the history or a newer export. A finished campaign trains a model."""

    with _opened(request.shop) as (shop, store):
        found = workflow.measure(request, store, partial(orders_to_measure, request), shop.build, shop.summary.as_of)
        if (request.start, request.cost, request.discount) != (None, None, None):
            _restate(shop, store, but=found.name)
    return Measured(**dict(found), currency=shop.currency)


@verb(CampaignsRequest, "shop")
def list_campaigns(request: CampaignsRequest) -> Campaigns:
    """Every campaign in the shop's ledger, oldest first."""
    campaigns = saved_campaigns(folder := built_folder(request.shop))
    currency = currency_of(build) if (build := folder.previous()) else None
    return Campaigns(campaigns=campaigns, programmes=programmes(campaigns), currency=currency)


@verb(MarkRequest, "shop", "name")
def mark_campaign(request: MarkRequest) -> Campaigns:
    """Say on which day a campaign really went out, which moves its window; or that it never did, which frees it."""
    with _opened(request.shop) as (shop, store):
        workflow.mark(request, store)
        _restate(shop, store)
    return list_campaigns(request.shop)


@verb(CloseRequest, "shop", "name")
def close_campaign(request: CloseRequest) -> Campaigns:
    """Give up a campaign that will not be measured, so that other lists may take its people."""
    with _opened(request.shop) as (shop, store):
        workflow.close(request.name, store)
        _restate(shop, store)
    return list_campaigns(request.shop)


def _restate(shop: Shop, store: Store, but: str | None = None) -> None:
    """Every verdict counts what the other lists cost and offered."""
    settle_campaigns(shop.folder, store, but=but)
    settle_weeks(shop.folder, store)


@contextmanager
def _opened(path: Path, *, refresh: bool = True) -> Iterator[tuple[Shop, Store]]:
    """The current build and the ledger, with other writers kept out. The report is then brought up to date."""
    folder = built_folder(path)
    with folder.locked(), open_ledger(folder.path) as ledger:
        finish_erasures(folder, ledger, write_report)
        yield Shop(folder.path), Store(ledger, folder.path)
        if refresh:
            refresh_report(folder)
