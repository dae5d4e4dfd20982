"""The one result shape that feeds the terminal, the notebook and the report. All text in it is plain text."""

import math
from collections.abc import Sequence
from typing import Any, Literal

import polars as pl

from regulars.core.record import Record

MISSING = "–"


def show(value: Any, spec: str | None = None) -> str:
    """A value as a reader sees it. `spec` is a format such as `.1%`, or `money`."""
    if value is None or (isinstance(value, float) and not math.isfinite(value)):
        return MISSING
    if isinstance(value, bool):
        return "yes" if value else "no"
    if not isinstance(value, int | float):
        return str(value)
    if spec == "money":
        spec = "z,.0f" if abs(value) >= 1000 else "z,.2f"
    return format(value, spec or ("z,.0f" if isinstance(value, int) or abs(value) >= 100 else "z.3g"))


class Heading(Record):
    """The title of what follows."""

    block: Literal["heading"] = "heading"
    text: str


class Text(Record):
    """A paragraph. A `warning` stands out; a `command` is shown as code."""

    block: Literal["text"] = "text"
    text: str
    tone: Literal["plain", "note", "warning", "command"] = "plain"


class Facts(Record):
    """A few headline figures: label to formatted value."""

    block: Literal["facts"] = "facts"
    values: dict[str, str]


class Table(Record):
    """A small table whose column names are its headers. `formats` gives `show` a spec per column."""

    block: Literal["table"] = "table"
    title: str = ""
    data: pl.DataFrame
    formats: dict[str, str] = {}

    def cells(self) -> list[list[str]]:
        """The rows, formatted."""
        return [[show(v, self.formats.get(k)) for k, v in row.items()] for row in self.data.iter_rows(named=True)]

    def numeric(self) -> list[bool]:
        """For each column, whether it aligns right."""
        return [dtype.is_numeric() for dtype in self.data.dtypes]


class Series(Record):
    """One line or set of bars, with its interval if it has one. A `reference` is drawn in grey."""

    name: str
    y: Sequence[float | None]
    low: Sequence[float | None] | None = None
    high: Sequence[float | None] | None = None
    reference: bool = False


class Chart(Record):
    """Series over shared `x` values: labels, numbers or ISO days.

    `hbar` lists `x` downwards, which suits long labels. In a `heatmap` each series is a row.
    The formats are d3's, which match Python's for the usual cases (`.0%`, `,.0f`).
    """

    block: Literal["chart"] = "chart"
    kind: Literal["bar", "hbar", "stacked", "line", "heatmap"]
    title: str
    x: Sequence[str] | Sequence[float]
    series: list[Series]
    x_title: str = ""
    y_title: str = ""
    x_format: str = ""
    y_format: str = ""


class Details(Record):
    """Blocks that stay folded until the reader opens them."""

    block: Literal["details"] = "details"
    title: str
    blocks: list["Heading | Text | Facts | Table | Chart | Details"]


Block = Heading | Text | Facts | Table | Chart | Details


class Action(Record):
    """Something to do this week, with the people and money at stake and the command that makes its list."""

    title: str
    why: str
    people: int
    at_stake: float | None
    stake: str
    """What `at_stake` measures, in words. It is never a promised gain."""
    command: str
    """`{shop}` stands for the shop folder."""


class Page(Record):
    """A report page: a plain sentence, then a chart and the rest, with the method one click away."""

    title: str
    lead: str
    blocks: list[Block] = []
    method: list[Block] = []
    actions: list[Action] = []

    @property
    def anchor(self) -> str:
        """The page's address within the report."""
        return "-".join(self.title.lower().split())
