"""From orders to a shop folder: import, fit each part, score every shard, describe, publish."""

import atexit
from collections.abc import Iterable, Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from regulars.api.report import refresh_report, report_new_build, write_report
from regulars.api.shop import Shop
from regulars.campaigns.records import Measurement
from regulars.core.blocks import Block, Text
from regulars.core.errors import InputError
from regulars.core.progress import working
from regulars.core.threads import own_threads
from regulars.engine.scratch import scratch_folder
from regulars.history.records import Import
from regulars.history.settings import ImportOptions
from regulars.ingest import ReadSettings
from regulars.ingest.connectors.base import Delivery
from regulars.pipeline.analysing import analyse, with_segment_names
from regulars.pipeline.builds import scan_customers
from regulars.pipeline.engines import choose_engine
from regulars.pipeline.importing import importing
from regulars.pipeline.outcomes import settle
from regulars.pipeline.reading import Inputs
from regulars.pipeline.sales import add_sales
from regulars.registry import ANALYSES
from regulars.report.imports import added_blocks
from regulars.report.pages.campaign_results import finding
from regulars.requests.options import verb
from regulars.requests.orders import BuildRequest
from regulars.store.erased import erased_here
from regulars.store.export import check_fits_sheet, write_table
from regulars.store.folder import Folder
from regulars.store.ledger import LedgerUnavailableError, open_ledger
from regulars.store.settings import write_settings


class Built(Shop):
    """A shop that was just built, what was `added` to its history, and the campaigns `measured` by that."""

    def __init__(self, path: Path, added: Import | None, repeated: list[str], measured: list[Measurement]) -> None:
        super().__init__(path)
        self.added, self.repeated, self.measured = added, repeated, measured

    def as_json(self) -> dict[str, Any]:
        """The shop's fields, with `added`, the files that were `repeated` and the campaigns `measured`."""
        added = self.added and self.added.model_dump(mode="json")
        measured = [campaign.model_dump(mode="json") for campaign in self.measured]
        return super().as_json() | {"added": added, "repeated": self.repeated, "measured": measured}

    def blocks(self) -> list[Block]:
        """What the import did, then the shop's findings."""
        verdicts = (Text(finding(campaign)) for campaign in self.measured)
        return [*added_blocks(self.added, self.repeated), *verdicts, *super().blocks()]


@verb(BuildRequest, "source", "out")
def build(request: BuildRequest) -> Built:
    """Add exports to the history of the shop in `out`, or of a temporary one, and analyse all of that history.

    Wherever a file is taken, so is a Polars, pandas or Arrow table, or a list. `settings` is written as in
    `{"value": {"classes": 3}}`, and `map` as in `{"customer": "Email"}`.
    """
    return build_with(request)


@own_threads()
def build_with(request: BuildRequest, deliveries: Sequence[Delivery] = ()) -> Built:
    """`build`, which also imports what connectors have fetched."""
    flags, wanted, title = request.overrides(), request.only or list(ANALYSES), request.title
    _check_parts(flags, "--set", "settings")
    _check_parts(wanted, "--only", "only")

    folder = Folder(request.out or _temporary())
    folder.check_writable()
    if named := request.name_segment and with_segment_names(folder, request.name_segment):
        flags.setdefault("segments", {})["names"] = named.names
    source, engine = choose_engine(request.source, request.spark, folder.path)
    inputs = Inputs(source=source, items=request.items, customers=request.customers, as_of=request.as_of, engine=engine)
    inputs = replace(inputs, deliveries=deliveries)
    with importing(folder, inputs, request.narrowed(ReadSettings), request.narrowed(ImportOptions)) as build:
        orders, draft = build.reading.orders, build.draft
        if request.xlsx:
            check_fits_sheet(orders.n_customers)

        def sales() -> None:
            build.forecasts[:] = add_sales(orders, folder.path, draft, build.forecasts, replaced=request.replace)

        def table(kind: str = "csv") -> None:
            write_table(scan_customers(draft), draft / "public" / f"customers.{kind}")

        analyse(orders, folder, draft, wanted, flags, title or folder.path.name, [sales, table])
        if request.xlsx:  # it is slow, and only this thread can be interrupted
            with working("Writing the workbook"):
                table("xlsx")
        report_new_build(folder, draft)
    if erased_here(folder.path):  # the import may have shown a stored customer to be one of them
        from regulars.pipeline.removing import finish_erasures

        with suppress(LedgerUnavailableError), open_ledger(folder.path) as ledger:
            finish_erasures(folder, ledger, write_report)
    if named:
        write_settings(folder.path, "segments", named)
    if (measured := settle(folder)) is not None:
        refresh_report(folder)
    return Built(folder.path, build.added, build.repeated, measured or [])


def _check_parts(names: Iterable[str], flag: str, setting: str) -> None:
    if unknown := [name for name in names if name not in ANALYSES]:
        choices = ", ".join(ANALYSES)
        raise InputError(f"{flag} names {unknown[0]!r}, which is not a part. Choose from {choices}.", setting=setting)


def _temporary() -> Path:
    atexit.register((stack := ExitStack()).close)
    return stack.enter_context(scratch_folder()) / "shop"
