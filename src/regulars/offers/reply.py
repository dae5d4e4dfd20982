"""The reply to a request for offers: the same in Python, on the command line and over HTTP."""

import polars as pl
from pydantic import BaseModel

from regulars.core.blocks import Block, Table, Text
from regulars.core.display import Shown
from regulars.offers.request import ModelName


class Offer(BaseModel):
    """One product to show."""

    item: str
    name: str
    score: float
    reason: str


class Reply(Shown, BaseModel):
    """Offers, best first."""

    items: list[Offer]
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


class Product(BaseModel):
    """What a page needs in order to show a product."""

    item: str
    name: str
    category: str | None
    price: float | None
    image: str | None
