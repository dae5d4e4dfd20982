"""What a shop's build says of itself."""

from datetime import date

from regulars.core.blocks import Page
from regulars.core.record import Record


class Summary(Record):
    """Saved as `summary/` in each build."""

    title: str
    first_day: date
    as_of: date
    roles: frozenset[str]
    parts: list[str]
    skipped: dict[str, str]
    """Part to the reason why."""
    pages: list[Page]
