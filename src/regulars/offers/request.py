"""A request for offers and its reply: the same in Python, on the command line and over HTTP."""

from numbers import Real
from typing import Annotated, Any, Literal

import polars as pl
from pydantic import BaseModel, BeforeValidator, Field, StringConstraints

from regulars.core.blocks import Block, Table, Text
from regulars.core.display import Shown
from regulars.core.settings import Settings

ModelName = Literal["blend", "segment-top", "rules", "segment-rules", "item-knn", "user-knn", "popular"]
Repeats = Literal["allow", "never"]
RankBy = Literal["chance", "revenue", "margin"]
MOST_OFFERS = 100
MOST_IN_CART = 2000
MOST_EXCLUDED = 10_000


def _as_text(value: Any) -> Any:
    """An id that was typed as a whole number."""
    whole = not isinstance(value, str | bool) and isinstance(value, Real) and value % 1 == 0
    return str(int(value)) if whole else value


Id = Annotated[str, StringConstraints(max_length=500, strip_whitespace=True), BeforeValidator(_as_text)]


class Request(Settings):
    """Every field is optional. Those left out take the shop's `[offers]` settings."""

    customer: Id | None = None
    """The customer's id. Leave it out for a guest."""
    cart: list[Id] = Field(default_factory=list, max_length=MOST_IN_CART)
    """Products already chosen, by id or by name."""
    n: int = Field(default=10, ge=1, le=MOST_OFFERS)
    repeats: Repeats | None = None
    """`never` leaves out whatever the customer has bought before."""
    exclude: list[Id] = Field(default_factory=list, max_length=MOST_EXCLUDED)
    model: ModelName | None = None
    store: Id | None = None
    """Offer only what this store has."""
    categories: list[Id] = Field(default_factory=list, max_length=1000)
    """Offer only from these."""
    per_category: int | None = Field(default=None, ge=1, le=MOST_OFFERS)
    """At most this many offers from one category."""
    rank_by: RankBy | None = None
    """`revenue` and `margin` multiply each score by the product's price, or by its price less its cost."""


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
        shown: Block = Table(data=self.table().rename(str.capitalize)) if self.items else Text(text="Nothing to offer.")
        return [shown, Text(text=f"Model: {self.model}"), *(Text(text=note, tone="note") for note in self.notes)]


class Product(BaseModel):
    """What a page needs in order to show a product."""

    item: str
    name: str
    category: str | None
    price: float | None
    image: str | None
