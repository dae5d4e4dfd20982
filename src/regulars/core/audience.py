"""Which customers an action is for, as data."""

from typing import Literal

from pydantic import Field, PositiveInt

from regulars.core.settings import Settings


class Audience(Settings):
    """A filter on the customer table. A customer must match one value of each filter that is given."""

    segment: list[str] = []
    """A segment's id or name."""
    stage: list[str] = []
    """A stage, such as slipping."""
    value_class: list[str] = []
    """A value class, such as High."""
    returner: list[Literal["likely", "unlikely"]] = []
    """New buyers who are likely, or unlikely, to order again."""
    where: str | None = Field(default=None, max_length=100_000)
    """An SQL condition on the customer table, such as "orders >= 2"."""
    top: PositiveInt | None = None
    """Keep only this many."""
    by: str | None = None
    """The column whose highest values are kept."""
