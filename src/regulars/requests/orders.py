"""The requests of `inspect` and `build`."""

from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from regulars.core.settings import Flag
from regulars.ingest.settings import ReadOptions
from regulars.registry import ANALYSES
from regulars.requests.fields import Day, OrderFiles, Source, Spark
from regulars.segments.settings import SegmentSettings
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


class BuildRequest(OrdersRequest):
    """What `build` takes."""

    out: Annotated[Path | None, Flag(required=True)] = None
    """The shop folder: new, empty, or made by an earlier build."""
    only: Annotated[list[str] | None, BeforeValidator(_split_at_commas), Flag(form="PARTS")] = Field(
        None, description=f"The parts to build, from {','.join(ANALYSES)}."
    )
    segments: Annotated[int | None, SegmentSettings.model_fields["count"]] = None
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
