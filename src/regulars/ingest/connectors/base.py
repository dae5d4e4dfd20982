"""The interface of a source of orders: what it is told, and what it hands to a build."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Generic, TypeVar

import polars as pl

from regulars.core.errors import InputError
from regulars.history.marks import Marks
from regulars.history.records import Cursor, History, Pulled
from regulars.ingest.connectors.keys import Secrets
from regulars.ingest.connectors.settings import SourceSettings
from regulars.ingest.sources.tables import InputTable

S = TypeVar("S", bound=SourceSettings)


class PartialAccessError(InputError):
    """The key shows only some of the orders, and the user must say what to do about the rest."""


@dataclass(frozen=True)
class Errand:
    """What a fetch is told."""

    history: History
    """Without its tables."""
    cursor: Cursor | None
    """Where the last pull that was imported ended."""
    erased: Marks
    stage: Path
    """A file in which to keep progress. It outlasts a kill."""
    scratch: Path


@dataclass(frozen=True, kw_only=True)
class Delivery:
    """What is new at one source."""

    name: str
    settings: SourceSettings
    kind: Pulled
    cursor: Cursor
    """To be saved with the import."""
    files: Mapping[Path, str] = field(default_factory=dict)
    """Exports, each with the digest that the cursor gains by it."""
    table: InputTable | None = None
    """Or else orders that are new or changed."""
    items: pl.DataFrame | None = None
    people: pl.DataFrame | None = None
    """The whole catalogue, and `customer`, `email`, `phone` and `consent` as they are now."""
    is_first: bool = False
    """Whether a yes among the people may be of any age. Otherwise it was given since the last pull."""
    zone: str | None = None
    currency: str | None = None
    visible_from: datetime | None = None
    """If the source hides the orders before some time."""
    known_until: datetime | None = None
    """When the source was asked."""
    notes: Sequence[str] = ()

    @property
    def has_orders(self) -> bool:
        """Whether it brings any."""
        return bool(self.files) or self.table is not None


class Connector(ABC, Generic[S]):
    """A source of orders. It changes nothing there, and says what went wrong with an `InputError`."""

    def __init__(self, name: str, settings: S, secrets: Secrets, shop: Path) -> None:
        self.name, self.settings, self.secrets, self.shop = name, settings, secrets, shop

    @abstractmethod
    def check(self) -> str:
        """Test the connection cheaply, and say in a line what is at the other end."""

    @abstractmethod
    def fetch(self, errand: Errand) -> Delivery:
        """What has changed since the errand's cursor, or everything if it has none."""
