"""The campaign loop on a shop folder: plan, measure, list and close."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import polars as pl

from regulars.api.report import refresh_report, write_report
from regulars.api.shop import Shop
from regulars.campaigns import workflow
from regulars.campaigns.records import Campaign, Measurement, Plan
from regulars.campaigns.store import Store
from regulars.core.blocks import Block, Text
from regulars.core.display import Shown
from regulars.core.record import Record
from regulars.pipeline.activity import saved_campaigns
from regulars.pipeline.builds import built_folder
from regulars.pipeline.campaigns import orders_to_measure, recent_gaps, shop_customers
from regulars.pipeline.removing import finish_erasures
from regulars.report.pages import campaigns as words
from regulars.requests.campaigns import CampaignsRequest, CloseRequest, MeasureRequest, PlanRequest
from regulars.requests.options import verb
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

    def blocks(self) -> list[Block]:
        blocks = [Text(words.finding(self)), *words.result_blocks(self)]
        if self.lesson:
            blocks.append(Text(f"\n{self.lesson}"))
        return [*blocks, *(words.again_blocks(self, self.shop) if self.status == "worked" else [])]


class Campaigns(Shown, Record):
    """A shop's campaigns, oldest first."""

    campaigns: list[Campaign]

    def table(self) -> pl.DataFrame:
        """A row for each."""
        return words.campaigns_table(self.campaigns).data

    def blocks(self) -> list[Block]:
        if not self.campaigns:
            return [Text("No campaign has been planned. Start one with `regulars campaign plan`.")]
        return [words.campaigns_table(self.campaigns)]


@verb(PlanRequest, "shop", "name")
def plan_campaign(request: PlanRequest) -> Planned:
    """Choose an audience from the shop's current build, hold some out at random, record both and write the list.

    Planning a name again writes its list again, less anyone who has since refused or been held out.
    """
    with _opened(request.shop, refresh=not request.dry_run) as (shop, store):
        plan = workflow.plan(request, store, shop_customers(shop.folder, shop.build))
        notes = [*plan.notes, *recent_gaps(shop.folder, shop.summary.as_of)]
        return Planned.model_validate(dict(plan) | {"notes": notes})


@verb(MeasureRequest, "shop", "source", "name")
def measure_campaign(request: MeasureRequest) -> Measured:
    """Compare those mailed with the holdout, in the history or a newer export. A finished campaign trains a model."""

    with _opened(request.shop) as (shop, store):
        found = workflow.measure(request, store, partial(orders_to_measure, request), shop.build, shop.summary.as_of)
    return Measured(**dict(found))


@verb(CampaignsRequest, "shop")
def list_campaigns(request: CampaignsRequest) -> Campaigns:
    """Every campaign in the shop's ledger, oldest first."""
    return Campaigns(campaigns=saved_campaigns(built_folder(request.shop)))


@verb(CloseRequest, "shop", "name")
def close_campaign(request: CloseRequest) -> Campaigns:
    """Give up a campaign that was never sent or will not be measured, so that others may mail its holdout."""
    with _opened(request.shop) as (_, store):
        workflow.close(request.name, store)
    return list_campaigns(request.shop)


@contextmanager
def _opened(path: Path, *, refresh: bool = True) -> Iterator[tuple[Shop, Store]]:
    """The current build and the ledger, with other writers kept out. The report is then brought up to date."""
    folder = built_folder(path)
    with folder.locked(), open_ledger(folder.path) as ledger:
        finish_erasures(folder, ledger, write_report)
        yield Shop(folder.path), Store(ledger, folder.path)
        if refresh:
            refresh_report(folder)
