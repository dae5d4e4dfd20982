"""The one result shape that feeds the terminal, the notebook and the report. All text in it is plain text."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Literal, NamedTuple

import polars as pl

from regulars.core.money import money, rough_money

MISSING = "–"
Numbers = Sequence[float | None] | pl.Series
_MONEY: dict[str | None, Callable[[float], str]] = {
    "money": money,
    "exact money": partial(money, digits=2),
    "whole money": partial(money, digits=0),
    "rough money": rough_money,
}


def show(value: Any, spec: str | None = None) -> str:
    """A value as a reader sees it. `spec` is a format such as `.1%`, or else one of `_MONEY`."""
    if value is None or (isinstance(value, float) and not math.isfinite(value)):
        return MISSING
    if isinstance(value, bool):
        return "yes" if value else "no"
    if not isinstance(value, int | float):
        return str(value)
    if spec in _MONEY:
        return _MONEY[spec](value)
    return format(value, spec or ("z,.0f" if isinstance(value, int) or abs(value) >= 100 else "z.3g"))


@dataclass
class Heading:
    """The title of what follows."""

    text: str


@dataclass
class Text:
    """A paragraph. A `warning` stands out; a `command` is shown as code."""

    text: str
    tone: Literal["plain", "note", "warning", "command"] = "plain"
    in_app: str | None = None
    """What the app says in its place, if this speaks of the terminal. Empty for nothing."""
    words: tuple[str, ...] = ()
    """A command's verb and arguments, of which the app makes a button."""


@dataclass
class Facts:
    """A few headline figures: label to formatted value."""

    values: dict[str, str]


@dataclass
class Table:
    """A small table whose column names are its headers. `formats` gives `show` a spec per column."""

    data: pl.DataFrame
    title: str = ""
    formats: dict[str, str] = field(default_factory=dict)

    @classmethod
    def of(cls, data: pl.DataFrame, title: str = "", /, **columns: str | tuple[str, str]) -> "Table":
        """Those of the columns that the data has, each given as `name=header` or `name=(header, spec)`."""
        shown = {name: (one, "") if isinstance(one, str) else one for name, one in columns.items() if name in data}
        headed = data.select(pl.col(name).alias(header) for name, (header, _) in shown.items())
        return cls(headed, title, dict(shown.values()))

    def cells(self) -> list[list[str]]:
        """The rows, formatted."""
        return [list(row) for row in zip(*map(self._shown, self.data), strict=True)]

    def _shown(self, column: pl.Series) -> list[str]:
        """Beside amounts that are too large for pennies, only the very small keep theirs."""
        spec = self.formats.get(column.name)
        whole = spec == "money" and column.dtype.is_numeric() and (column.abs() >= 1000).any()
        return [
            money(value, 0) if whole and (value == 0 or 10 <= abs(value or 0) < 1000) else show(value, spec)
            for value in column
        ]

    def numeric(self) -> list[bool]:
        """For each column, whether it aligns right."""
        return [dtype.is_numeric() for dtype in self.data.dtypes]


@dataclass
class Series:
    """One line or set of bars, with its interval if it has one. A `reference` is drawn in grey."""

    name: str
    y: Numbers
    low: Numbers | None = None
    high: Numbers | None = None
    reference: bool = False


@dataclass
class Chart:
    """Series over shared `x` values: labels, numbers or ISO days.

    `hbar` lists `x` downwards, which suits long labels. In a `heatmap` each series is a row.
    The formats are d3's, which match Python's for the usual cases (`.0%`, `,.0f`). `y_format` may be `money`.
    """

    kind: Literal["bar", "hbar", "line", "heatmap"]
    title: str
    x: Sequence[str] | Numbers
    series: list[Series]
    y_format: str = ""
    x_title: str = ""
    x_format: str = ""
    y_title: str = ""


@dataclass
class Details:
    """Blocks that stay folded until the reader opens them."""

    title: str
    blocks: Sequence["Block"]
    technical: bool = False
    """Whether they compare models by name. The app leaves those to the report."""


Block = Heading | Text | Facts | Table | Chart | Details


class Advice(NamedTuple):
    """The words for an action: what to do, and why."""

    title: str
    why: str


@dataclass
class Page:
    """A report page: a plain sentence, then a chart and the rest, with the method one click away."""

    title: str
    lead: str
    blocks: list[Block] = field(default_factory=list)
    method: list[Block] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    """What must be known before trusting the lead. A build also prints them."""
    advice: dict[str, Advice] = field(default_factory=dict)
    """By the name of each action that the page proposes."""

    @property
    def anchor(self) -> str:
        """The page's address within the report."""
        return "-".join(self.title.lower().split())
