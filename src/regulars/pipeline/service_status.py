"""What the staff page is told of a running service."""

from datetime import date

import polars as pl

from regulars.core.record import Record
from regulars.offers.controls import Unmatched


class ServiceStatus(Record):
    """The state of a running service."""

    build: int
    as_of: date
    buyers_since: int
    ledger_fault: str | None
    update_error: str | None
    unmatched: list[Unmatched]
    unavailable: pl.DataFrame
    """`store` (null for all), `item` and `name`, from the settings and from stock updates."""
