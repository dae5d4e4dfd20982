"""What the app holds while it runs: the shop, its jobs, the uploads, and what has been read of the current build."""

import shutil
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import date
from pathlib import Path
from urllib.parse import urlencode

import polars as pl

from regulars.api.shop import Shop
from regulars.app.jobs import Jobs
from regulars.app.questions import Asked
from regulars.app.uploads import Uploads
from regulars.core.blocks import Page
from regulars.core.errors import InputError
from regulars.core.money import in_currency
from regulars.core.record import once
from regulars.engine.scratch import scratch_folder
from regulars.history.people import country_column
from regulars.ingest.connectors.settings import SourceSettings
from regulars.pipeline.activity import Activity, read_activity
from regulars.pipeline.agenda import agenda
from regulars.pipeline.builds import BuildFindings
from regulars.pipeline.run_log import last_runs
from regulars.pipeline.sales import with_closures
from regulars.report.shop import shop_pages
from regulars.sales.grouping import attributes_of, groupings
from regulars.store.builds import build_orders
from regulars.store.directory import PEOPLE
from regulars.store.folder import LINES, MARKER, SETTINGS, Folder

MOST_CHOICES, MOST_SUGGESTED = 300, 2000
_FILTERS = {
    "Segment": "segment",
    "Stage": "stage",
    "Class": "value_class",
    "Store": "store",
    "Channel": "channel",
    "Country": "country",
    "Product": "bought",
    "First product": "bought",
}
"""The filter that finds the customers behind a row, by the header of a table's column."""


class OpenShop(Shop):
    """A shop with its pages, and the values that its filters can take."""

    @once
    def activity(self) -> Activity | None:
        """What its ledger holds, if that can be read."""
        return read_activity(self.folder)

    @once
    def pages(self) -> dict[str, Page]:
        """The report's, by their anchors."""
        found, activity = with_closures(BuildFindings.load(self.build), self.folder, self.build), self.activity
        proposals = None if activity is None else agenda(self.folder, self.build, found, activity.campaigns)
        with in_currency(self.currency):
            pages = shop_pages(found, activity, proposals, self.folder.path, last_runs(self.folder.path))
        return {page.anchor: page for page in pages}

    @once
    def choices(self) -> dict[str, dict[str, str]]:
        """For each filter that this build has, its values and their labels."""
        table, people = self.scan_customers(), self.build / PEOPLE
        names = table.collect_schema().names()
        wanted = [name for name in ("stage", "value_class", "returner", "store", "channel") if name in names]
        found: dict[str, dict[str, str]] = {name: _values(table, name) for name in wanted}
        if people.exists() and (country := country_column(list(pl.read_parquet_schema(people)))):
            found["country"] = _values(pl.scan_parquet(people, glob=False), country)
        if "segments" in self.summary.parts:
            found["segment"] = {str(n): name for n, name in self.segments["segment", "segment_name"].rows()}
        return {name: values for name, values in found.items() if values}

    @once
    def groupings(self) -> dict[str, str]:
        """The ways in which its customers can be grouped, and their labels."""
        if not (self.build / LINES).exists():
            return {}
        orders, people = build_orders(self.build, lines=False), self.build / PEOPLE
        orders = replace(orders, people=pl.scan_parquet(people, glob=False)) if people.exists() else orders
        names = [*groupings(orders), *["country"] * ("country" in orders.roles), *attributes_of(orders)]
        return {name: label for label, name in {name.replace("-", " ").capitalize(): name for name in names}.items()}

    @once
    def items(self) -> pl.DataFrame:
        """The products, best sellers first."""
        return pl.read_parquet(self.build / "items.parquet", glob=False).sort("orders", "item", descending=True)

    @once
    def suggestions(self) -> list[str]:
        """Names of products, to offer as they are typed."""
        return self.items["name"].drop_nulls().unique(maintain_order=True).head(MOST_SUGGESTED).to_list()

    @once
    def _by_label(self) -> dict[str, dict[str, str]]:
        products: list[str] = self.items["name"].drop_nulls().to_list() if (self.build / LINES).exists() else []
        labelled = self.choices | {"bought": {name: name for name in products}}
        return {name: {label.casefold(): value for value, label in own.items()} for name, own in labelled.items()}

    def link(self, header: str, cell: str) -> str | None:
        """Where the customers or the campaign behind a table's cell are, if it names any."""
        if header == "Customer id" or (header == "Account" and not cell.startswith("Unnamed customer ")):
            return f"/customer?{urlencode({'customer': cell})}"
        if header == "Campaign" and self.activity and any(one.name == cell for one in self.activity.campaigns):
            return f"/campaigns/one?{urlencode({'name': cell})}"
        if header not in _FILTERS or "customer" not in self.summary.roles:
            return None
        value = self._by_label.get(name := _FILTERS[header], {}).get(cell.casefold())
        return value and f"/customers?{urlencode({name: value})}"


def _values(table: pl.LazyFrame, name: str) -> dict[str, str]:
    counts = table.group_by(value=pl.col(name).cast(pl.String)).len().drop_nulls()
    values = counts.sort("len", "value", descending=True).head(MOST_CHOICES).collect()["value"].sort()
    return {value: value[:1].upper() + value[1:] for value in values}


class Desk:
    """`folder` is the owner's shop or, while they try it, the demo, which lies in `scratch` and leaves theirs empty."""

    def __init__(self, path: Path, scratch: Path) -> None:
        self.own = self.folder = Folder(path)
        self.scratch, self.jobs, self.uploads = scratch, Jobs(), Uploads(scratch / "uploads")
        self.downloads = scratch / "downloads"
        self.asked: Asked | None = None
        self._opening = threading.Lock()
        self._open: tuple[str, OpenShop] | None = None

    @property
    def place(self) -> str:
        """Which of the two is open."""
        return "own" if self.folder is self.own else "demo"

    def version(self) -> str:
        """Changes with the build, the settings, and the report, which is rewritten when the ledger changes."""
        files = (self.folder.path / name for name in (SETTINGS, "report.html"))
        return f"{self.place}.{self.folder.current_id()}.{[one.stat().st_mtime_ns for one in files if one.exists()]}"

    def forget(self) -> None:
        """Delete all that the app itself holds of customers."""
        self.uploads.clear()
        self.jobs.forget()
        self.asked = None
        for copies in self.downloads, self.uploads.attachments:
            shutil.rmtree(copies, ignore_errors=True)

    def too_old(self, start: date) -> list[str]:
        """A warning, if a list of the owner's that goes out on `start` would be chosen from old orders."""
        if self.place == "demo" or (days := (start - self.shop().summary.as_of).days) <= SourceSettings().stale_days:
            return []
        return [f"Your orders end {days} days before the sending, so some may have bought since. Add the latest first."]

    def shop(self) -> OpenShop:
        """The shop as it now is, whoever changed it."""
        if self.folder.current_id() is None:
            raise InputError("This shop has no orders yet. Start with “Add orders”.")
        with self._opening:
            version = self.version()
            if self._open is None or self._open[0] != version:
                self._open = version, OpenShop(self.folder.path)
            return self._open[1]


@contextmanager
def open_desk(path: Path) -> Iterator[Desk]:
    """A desk over a shop, or over a place that could become one."""
    if (folder := Folder(path)).path.is_file():
        raise InputError(f"{folder.path} is a file. Name a shop folder, or a new one.", setting="shop")
    if not (folder.path / MARKER).exists():
        folder.check_empty((), "Name a shop folder, or a new one.", "shop")
    folder.check_writable()
    with scratch_folder() as scratch:
        desk = Desk(path, scratch)
        try:
            yield desk
        finally:
            desk.jobs.stop()
