"""What a shop remembers: its exports' rows, its people and its catalogue, and how each arrived."""

from collections.abc import Callable, Collection, Sequence
from datetime import date, datetime
from typing import Any, Literal, Self

import polars as pl
from pydantic import Field

from regulars.core.record import Record
from regulars.core.text import plain
from regulars.history.parts import Part
from regulars.history.settings import Overlap

GENERIC_LAYOUT = "generic"
"""That of an export which is known by its headers alone."""
DAYS = pl.Schema({"source": pl.String, "store": pl.String, "day": pl.Date, "orders": pl.Int64})
REFUSALS = pl.Schema({"key": pl.UInt64(), "address": pl.UInt64(), "time": pl.Datetime("us"), "listed": pl.Boolean()})
"""The keys of a person's id and address, when an order last said no, or else that a customer table did."""
Pulled = Literal["file", "rows", "orders"]
"""What a connector brought: an export; or else whole orders as they are now, of a database or with unique numbers."""
_TELLING_ROLES = ("time", "order", "customer", "item", "amount", "gross", "price")


def place_of(line: int, unit: str, files: Sequence[tuple[int, str]]) -> str:
    """A row's file and its line there, among files as in `Export.files`."""
    before, name = next((file for file in reversed(files) if file[0] < line), files[0])
    return f"{name}, {unit} {line - before}"


class Period(Record):
    """Days, both ends included."""

    first: date
    last: date


class OrderSource(Record):
    """A till, a web shop or the like. Its exports correct each other, and never another source's."""

    name: str
    named: bool
    """Whether the user gave the name. Otherwise the source is known by its layout."""


class Export(Record):
    """One table of orders: how it was read, which days it covers, and those of its rows that still stand."""

    name: str
    form: str
    unit: str
    """Its word for a row."""
    rows: int
    """As it was read."""
    layout: str
    headers: list[str]
    """As `core.text.plain` leaves them."""
    columns: dict[str, str]
    """Role to column."""
    attributes: list[str]
    spellings: list[tuple[str, str, str]]
    """What was in doubt, in which column, and how it was settled."""
    year: int | None
    skips: bool
    """Whether unreadable rows are left out rather than refused."""
    addresses: bool
    """Whether it knows customers by their email address."""
    by_address: bool = False
    """Whether some rows have no customer's id, and are known by their address."""
    assumptions: list[str]
    total: tuple[float, float] | None
    """What its total row says, and what its rows come to."""
    lines: tuple[int, int]
    """Of its first and last sale. An order there may have been cut in two."""
    stores: list[str | None]
    spans: list[Period]
    """The days that it covers: without stray dates, and split where an implausible run of days is empty."""
    start: datetime
    end: datetime
    """The minutes of its first and last rows, stray dates aside."""
    offsets: list[int] = []
    """Those from UTC, in minutes, that its times were written with. Its rows then have an `offset`."""
    zone: str | None = None
    """The one that such times have been converted to."""
    basket: tuple[str, str, bool] | None = None
    """How one cell lists an order's products, as in `ingest.values.basket_cells.Basket`."""
    joined: bool = False
    """Whether its rows took their orders or prices from other tables."""
    warnings: list[str] = []
    """For the import that brings it."""
    files: list[tuple[int, str]] = []
    """If it is a bundle of small files: the lines that come before each, and its name."""
    digest: str = ""
    """Of its content."""
    reading: str = ""
    """A digest of how its cells became rows."""
    source: str = ""
    overlap: Overlap | None = None
    pulled: Pulled | None = None
    """If a connector brought it. It then removes no order that it lacks."""
    added: int = 0
    """The number of its import."""
    parts: list[Part] = []

    @property
    def is_live(self) -> bool:
        """Whether it was read from the shop's own system, and so holds each of its orders whole and as it then was."""
        return self.pulled in ("rows", "orders")

    def place(self, line: int) -> str:
        """Where a row is, for a message."""
        return place_of(line, self.unit, self.files or [(0, self.name)])

    def fits(self, headers: Collection[str]) -> bool:
        """Whether plain headers include those by which this export says who bought what and when."""
        return all(plain(self.columns[role]) in headers for role in _TELLING_ROLES if role in self.columns)

    def same_layout(self, other: "Export") -> bool:
        """Whether one program made both. Columns come and go, so the telling ones of either will do."""
        alike = ("action" in self.columns) == ("action" in other.columns)
        alike &= self.fits(other.headers) or other.fits(self.headers)
        return self.layout == other.layout and (alike or self.layout != GENERIC_LAYOUT)

    def precedent_for(self, headers: Collection[str]) -> bool:
        """Whether a table with these plain headers is near enough to this one to be read as it was."""
        return self.fits(headers) and 3 * len(set(headers) & set(self.headers)) >= 2 * len({*headers, *self.headers})


class Import(Record):
    """One addition to the history."""

    number: int
    day: date
    replaced: bool = False
    """Whether it started the history afresh."""
    restored: bool = False
    """Whether it was the restore of a backup, which `files` then names."""
    files: list[str] = []
    sources: list[str] = []
    started: list[str] = []
    """The sources that it began beside others, without being told to."""
    first_day: date | None = None
    last_day: date | None = None
    orders: int = 0
    """In the history afterwards."""
    gained: int = 0
    """How many more that is than before."""
    known: int = 0
    changed: int = 0
    removed: int = 0
    """Stored orders that the files repeated, gave another version of, and left out of the days that they correct."""
    catalogue: bool = False
    customers: bool = False
    """Whether a new catalogue, and a new table of customers, came with it."""


class IssuedForecast(Period):
    """A total that was forecast for some days, as it was issued. It names nobody."""

    of: Literal["shop", "customers"]
    """All sales, or only those to the customers who had ordered by the day of issue."""
    issued: date
    """The as-of day of the build that made it."""
    value: float
    low: float | None = None
    high: float | None = None
    """The ends of its 80% range."""
    buyers: float | None = None
    """How many of those customers were expected to order."""
    money: bool
    """False when orders are counted in place of money."""
    basis: float
    """What the history then held for the weeks before. If that changes much, it is no longer the same shop."""
    replayed: bool = False
    """Made with `--as-of`, when later orders were in the history already. They had no part in it."""


class Cursor(Record):
    """How far a connector has been read. As part of the history, it is undone, restored and replaced with that."""

    account: str = ""
    """What was read. Anything else is read from its start."""
    since: str | None = None
    """The time or value from which changes are to be asked for."""
    recent: str = ""
    """A digest of what that will bring again if nothing has changed."""
    heard: str | None = None
    """The time up to which its customers' consent has been read. Only a later yes lifts a refusal."""
    sold: date | None = None
    """The last day of sale that it has brought."""
    files: list[str] = []
    """Digests of those that were imported."""


class History(Record):
    """Everything that has been imported and not taken back."""

    imports: list[Import] = []
    sources: list[OrderSource] = []
    exports: list[Export] = []
    days: pl.DataFrame = Field(default_factory=lambda: pl.DataFrame(schema=DAYS))
    catalogue: pl.DataFrame | None = None
    """As in `side_tables.with_catalogue`."""
    people: pl.DataFrame | None = None
    """As in `side_tables.with_people`."""
    catalogue_digest: str = ""
    people_digests: list[str] = []
    """Of the latest catalogue, and of every table of customers."""
    former_digests: list[str] = []
    """Of the tables of customers that were added before the history was replaced or restored."""
    contacts: pl.DataFrame | None = None
    """What replaced rows said of a `key`, in columns that the export which replaced them lacks."""
    refusals: pl.DataFrame = Field(default_factory=lambda: pl.DataFrame(schema=REFUSALS))
    """They outlast an undo and a replacement."""
    forecasts: list[IssuedForecast] = []
    """Oldest first. An undo takes back those that were issued since the import."""
    cursors: dict[str, Cursor] = {}
    """By connector."""
    answers: tuple[dict[str, Any], dict[str, Any]] = ({}, {})
    """The saved answers about files before the last import and after it, for undoing."""

    @property
    def next_import(self) -> int:
        """The number that the next import will have."""
        return len(self.imports) + 1

    def same_as(self, other: "History") -> bool:
        """Whether a rebuild has left it as it was."""
        catalogues = self.catalogue is None or (other.catalogue is not None and self.catalogue.equals(other.catalogue))
        return (
            catalogues
            and self.parts() == other.parts()
            and self.days.equals(other.days)
            and self.forecasts == other.forecasts
            and self.cursors == other.cursors
            and self.refusals.equals(other.refusals)
        )

    def having(self, **changes: object) -> Self:
        """A copy with those fields changed."""
        return self.model_copy(update=changes)

    def parts(self) -> list[Part]:
        """Every file of rows."""
        return [part for export in self.exports for part in export.parts]

    def with_parts(self, change: Callable[[Part], Part | None]) -> Self:
        """A copy in which each part is replaced by the function's result, or left out if that is None."""
        exports = [e.model_copy(update={"parts": list(filter(None, map(change, e.parts)))}) for e in self.exports]
        return self.having(exports=exports)
