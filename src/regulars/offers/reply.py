"""The reply to a request for offers: the same in Python, on the command line and over HTTP."""

import polars as pl

from regulars.core.blocks import Block, Table, Text
from regulars.core.display import Shown
from regulars.core.documented import Documented
from regulars.offers.request import ModelName


class Offer(Documented):
    """One product to show."""

    item: str
    """The product's id."""
    name: str
    """Its name, which no other offer of the reply has."""
    score: float
    """What the model ranked it by; 0 for a pinned product, or a best seller that makes up the number."""
    reason: str
    """Why it is offered, in English."""


class Reply(Shown, Documented):
    """Offers, best first."""

    items: list[Offer]
    """The offers."""
    model: ModelName
    """The model that answered, which after a fallback is not the one asked for."""
    notes: list[str] = []
    """Each fallback that was needed, in words. They never hold a customer's id."""

    def table(self) -> pl.DataFrame:
        """A row per offer."""
        schema = {"item": pl.String, "name": pl.String, "score": pl.Float64, "reason": pl.String}
        return pl.DataFrame([vars(offer) for offer in self.items], schema=schema)

    def blocks(self) -> list[Block]:
        """The offers, the model and the notes."""
        shown: Block = Table(self.table().rename(str.capitalize)) if self.items else Text("Nothing to offer.")
        return [shown, Text(f"Model: {self.model}"), *(Text(note, "note") for note in self.notes)]


class Product(Documented):
    """What a page needs in order to show a product."""

    item: str
    """The product's id."""
    name: str
    """Its name, or else its id."""
    category: str | None
    """Its category, if it has one."""
    price: float | None
    """Of one unit: the catalogue's, or else the usual one paid."""
    image: str | None
    """The catalogue's picture: an address, or a file's name in `/images`."""
