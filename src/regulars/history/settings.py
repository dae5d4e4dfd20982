"""What a user says about the history: with an import, and in the `[history]` table of `regulars.toml`."""

from datetime import date
from typing import Annotated, ClassVar, Literal, Self

from pydantic import StringConstraints, model_validator

from regulars.core.settings import Flag, Settings

Overlap = Literal["add", "correct", "keep"]
SourceName = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=200)]


class ImportOptions(Settings):
    """How files are added to a shop's history. None of it is saved."""

    section: ClassVar[str] = "History"

    replace: bool = False
    """Start the history afresh from these files. Refusals, erasures and campaigns stay."""
    source_name: Annotated[SourceName | None, Flag("--source", "NAME")] = None
    """The till or shop that the files come from. By default a source is known by its layout and store."""
    overlap: Overlap | None = None
    """For files that contradict the history. add: their orders win, and none is removed. correct: they win, and stored
    orders that they lack are removed. keep: the history wins, and only new orders are added."""


class Closure(Settings):
    """Days on which nothing was sold, so that their silence is no gap."""

    first: date
    last: date | None = None
    """Left out if it has closed for good."""
    source: str | None = None
    """A source or a store. By default the whole shop."""

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.last and self.last < self.first:
            raise ValueError(f"the last day, {self.last}, comes before the first")
        return self

    def holds_for(self, source: str, store: str | None) -> bool:
        """Whether it is about that source, or that store of it."""
        return self.source is None or self.source.casefold() in {name.casefold() for name in (source, store) if name}


class HistorySettings(Settings):
    """What the exports cannot say about the history."""

    closed: list[Closure] = []
