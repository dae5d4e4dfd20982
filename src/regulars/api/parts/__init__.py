"""How each analysis takes part in a build.

A part is a module here with two functions:

- `fit(job) -> Scorer` fits on `job.orders` and saves its model under `job.folder`. It raises `UnsupportedError` when
  the data cannot answer its question.
- `pages(job, customers) -> list[Page]` describes the result, given the whole scored table as a `LazyFrame`.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import polars as pl

from regulars.core.settings import Settings
from regulars.history import Orders, Shard
from regulars.store.settings import read_settings

S = TypeVar("S", bound=Settings)

Scorer = Callable[[Shard, pl.DataFrame], pl.DataFrame]
"""Given a shard and its customers' columns so far, returns only the new columns, in the same row order."""


@dataclass(frozen=True)
class Job:
    """What a part is given."""

    name: str
    orders: Orders
    shop: Path
    folder: Path
    """The part's own folder in the new build."""
    previous: Path | None
    """Its folder in the previous build."""
    scorers: Mapping[str, Scorer]
    """The parts fitted before it."""
    flags: Mapping[str, Any]
    """Settings given for this run, which override the saved ones."""

    def settings(self, model: type[S]) -> S:
        """The part's table of `regulars.toml`, with this run's flags."""
        return read_settings(self.shop, self.name, model).changed(**self.flags)
