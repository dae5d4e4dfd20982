"""The one shape of an analysis, and of what it finds. `registry.py` names those that a build runs."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Generic, NamedTuple, Self, TypeVar

import polars as pl

from regulars.core.audience import Audience
from regulars.core.record import Record
from regulars.core.settings import Settings
from regulars.history import Orders, Shard

Caveats = dict[str, dict[str, Any]]
"""Reasons for doubt: the name of each, with the figures that its wording needs."""


class Figure(Record):
    """A number, with how many people it rests on, its 95% interval if it has one, and its caveats."""

    value: float
    people: int
    low: float | None = None
    high: float | None = None
    caveats: Caveats = {}


class Action(Record):
    """People who may be worth a campaign, and a `name` for it."""

    name: str
    audience: Audience


class Members(NamedTuple):
    """The `keys` of an action's people, among the `share` of the customers who have the lowest keys."""

    keys: pl.Series
    share: float


class Moves(Record):
    """How many customers changed a `label` since the last build with earlier orders, and how many are new."""

    label: str
    moved: int
    arrived: int
    largest: pl.DataFrame
    """The label `before`, its name if it still has one (`was`), its name `now`, the `people` and their `spend`."""


class Findings(Record):
    """What an analysis found, as small data that names no customer. The build fills in these two fields.

    A subclass is loaded whenever the report is written, so its module must import no library for fitting.
    """

    actions: list[Action] = []
    moves: Moves | None = None


S = TypeVar("S", bound=Settings)
F = TypeVar("F", bound=Findings)


@dataclass(frozen=True)
class Job(Generic[S]):
    """What an analysis is fitted on."""

    orders: Orders
    settings: S
    overridden: frozenset[str]
    """The settings that were given for this build alone."""
    previous: Path | None
    """What the analysis saved in the previous build."""
    earlier: Mapping[str, Any]
    """By name, the analysis that the registry puts it `after`, if that was fitted."""


class Analysis(ABC, Generic[S, F]):
    """A fitted analysis. It is sent to workers to score their shards, so it never holds the `Job` or its orders."""

    settings: ClassVar[type[Settings]]
    """Its table of `regulars.toml`."""
    tracked: ClassVar[str | None] = None
    """One of its columns whose changes from build to build are counted."""

    @classmethod
    @abstractmethod
    def fit(cls, job: Job[S]) -> Self:
        """Learn from the orders, or raise `UnsupportedError` if they cannot answer the question."""

    @abstractmethod
    def score(self, shard: Shard, customers: pl.DataFrame) -> pl.DataFrame:
        """Given a shard and its customers' columns so far, return only the new columns, in the same row order."""

    def tally(self, shard: Shard) -> tuple:
        """Sums over a shard that is being scored, for what the customer table cannot give."""
        return ()

    def with_tally(self, sums: tuple, items: pl.DataFrame) -> Self:
        """The analysis once it knows every shard's `tally`, added up. `items` is the catalogue."""
        return self

    @abstractmethod
    def findings(self, customers: pl.LazyFrame) -> F:
        """Sum up the fit and the whole customer table."""

    def audiences(self, findings: F, customers: pl.LazyFrame) -> list[Action]:
        """The people who may be worth a campaign. This week sizes and ranks them."""
        return []

    def members(self) -> Mapping[str, Members]:
        """By name, for each action whose audience cannot be told from the customer table."""
        return {}

    def records(self) -> Mapping[str, Record | pl.DataFrame]:
        """The models and tables to keep beside the findings, by name."""
        return {}

    def save(self, folder: Path) -> None:
        """Write `records`, once every shard is scored. Only an analysis that streams to files needs to add to this."""
        for name, kept in self.records().items():
            folder.mkdir(exist_ok=True)
            if isinstance(kept, Record):
                kept.save(folder / name)
            else:
                kept.write_parquet(folder / f"{name}.parquet")
