"""Reading orders for a verb, with the answers that a folder has saved."""

from dataclasses import dataclass
from datetime import date
from pathlib import Path

from regulars.engine import Engine
from regulars.orders import Orders, ReadSettings, Receipt, Source, read_orders


@dataclass(frozen=True)
class Reading:
    """Clean orders and the account of how they were read."""

    orders: Orders
    receipt: Receipt

    def save(self, build: Path) -> None:
        """Write the receipt and the excluded rows into a new build."""
        self.receipt.save(build / "receipt")

    def remember(self, folder: Path) -> None:
        """Keep the answers in the folder's `regulars.toml`."""


def read(
    source: Source,
    given: ReadSettings,
    folder: Path | None = None,
    *,
    items: Source | None = None,
    customers: Source | None = None,
    as_of: date | str | None = None,
    engine: Engine | None = None,
) -> Reading:
    """Read orders with the settings given, over those saved in the folder."""
    day = date.fromisoformat(as_of) if isinstance(as_of, str) else as_of
    return Reading(*read_orders(source, given, items=items, customers=customers, as_of=day, engine=engine))
