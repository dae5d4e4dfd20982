"""The requests of `inspect`, `build` and `imports`."""

from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from regulars.core.errors import InputError
from regulars.core.settings import ONE_OR_SEVERAL, Flag, Settings
from regulars.history.settings import Closure, ImportOptions, SourceName
from regulars.ingest.settings import ReadOptions
from regulars.registry import ANALYSES
from regulars.requests.fields import Day, OrderFiles, OrderFilesOrNone, ShopFolder, Source, Spark
from regulars.segments.settings import SegmentId, SegmentName, SegmentSettings
from regulars.value.settings import ValueSettings


class OrdersRequest(ReadOptions):
    """Orders to read, and the tables that go with them."""

    source: OrderFiles
    """Order exports, folders of them, or a database URL that ends in ?table=NAME or ?query=SQL."""
    as_of: Day = None
    """Ignore rows after this day, written as YYYY-MM-DD."""
    items: Source = None
    """A catalogue with item, name, category, price and cost."""
    customers: Source = None
    """A table of customers' addresses, consent and attributes."""


class InspectRequest(OrdersRequest):
    """What `inspect` takes."""

    excluded: Path | None = None
    """Write each row that is left out, with its reason, to this .csv, .xlsx or .parquet file."""


def _split_at_commas(names: Any) -> Any:
    return [name.strip() for name in names.split(",")] if isinstance(names, str) else names


class BuildRequest(OrdersRequest, ImportOptions):
    """What `build` takes."""

    source: OrderFilesOrNone = None
    """Exports to add to the shop's history: files, folders of them, or a database URL that ends in ?table=NAME or
    ?query=SQL. With none, the shop is built again from its history."""
    out: Annotated[Path | None, Flag(required=True)] = None
    """The shop folder: new, empty, or made by an earlier build."""
    only: Annotated[list[str] | None, BeforeValidator(_split_at_commas), Flag(form="PARTS")] = Field(
        None, description=f"The parts to build, from {','.join(ANALYSES)}."
    )
    segments: Annotated[int | None, SegmentSettings.model_fields["count"]] = None
    name_segment: Annotated[dict[SegmentId, SegmentName], Flag(form="ID=NAME")] = {}
    """Your own name for a segment, such as 3=Families. It is kept in regulars.toml."""
    horizon: Annotated[int | None, ValueSettings.model_fields["horizon"]] = None
    settings: Annotated[dict[str, dict[str, Any]], Flag("--set", "TABLE.NAME=VALUE")] = {}
    """A setting of regulars.toml for this run, such as value.classes=3."""
    title: str | None = None
    """The report's title. By default the folder's name."""
    xlsx: bool = False
    """Also write customers.xlsx, in which Excel keeps ids such as 0017 as text."""
    spark: Spark = None

    def overrides(self) -> dict[str, dict[str, Any]]:
        """`settings`, with the two that have keywords of their own."""
        tables = {name: dict(values) for name, values in self.settings.items()}
        if self.segments is not None:
            tables.setdefault("segments", {})["count"] = self.segments
        if self.horizon is not None:
            tables.setdefault("value", {})["horizon"] = self.horizon
        return tables


class ImportsRequest(Settings):
    """What `imports` takes."""

    shop: ShopFolder
    undo: bool = False
    """Take back the last import or replacement, and go back to the build before it."""
    closed: Annotated[list[str], ONE_OR_SEVERAL, Flag(form="FIRST..LAST")] = []
    """Days on which nothing was sold, so that they are no gap, as in 2025-12-24..2026-01-02. Give one day alone, or
    leave out the last if it has closed for good."""
    source_name: Annotated[SourceName | None, Flag("--source", "NAME")] = None
    """The source or store that was closed. By default the whole shop was."""

    def closures(self) -> list[Closure]:
        """What `closed` says."""
        if self.source_name and not self.closed:
            raise InputError("--source says what was closed, so it goes with --closed.", setting="source_name")
        ends = [[day.strip() for day in days.split("..", 1)] for days in self.closed]
        written = [{"first": days[0], "last": days[-1] or None, "source": self.source_name} for days in ends]
        return [Closure.checked(one, "--closed, written as in 2025-12-24..2026-01-02") for one in written]
