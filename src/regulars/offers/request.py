"""A request for offers: the same in Python, on the command line and over HTTP."""

from numbers import Real
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, StringConstraints

from regulars.core.settings import Flag, Settings

ModelName = Literal["blend", "segment-top", "rules", "segment-rules", "item-knn", "user-knn", "popular"]
Repeats = Literal["allow", "never"]
RankBy = Literal["chance", "revenue", "margin"]
Situation = Literal["cart", "guest cart", "again", "discovery", "guest"]
"""The kinds of request. The blend has a network for each."""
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
    """A product already chosen, by id or name."""
    n: Annotated[int, Flag("-n --n")] = Field(default=10, ge=1, le=MOST_OFFERS)
    """How many offers, from 1 to 100."""
    repeats: Repeats | None = None
    """Whether to offer what the customer has bought before. By default allow."""
    exclude: list[Id] = Field(default_factory=list, max_length=MOST_EXCLUDED)
    """A product not to offer, by id, or all those of a name."""
    model: ModelName | None = None
    """The model that ranks. By default blend."""
    store: Id | None = None
    """Offer only what this store has."""
    categories: Annotated[list[Id], Flag("--category")] = Field(default_factory=list, max_length=1000)
    """A category to offer from, to the exclusion of others."""
    per_category: int | None = Field(default=None, ge=1, le=MOST_OFFERS)
    """At most this many offers from one category."""
    rank_by: RankBy | None = None
    """The chance of a sale (the default), or that chance times the price or the price less the cost."""
    discreet: bool = False
    """Give reasons that may be shown in public: they name neither the customer's purchases nor their segment."""
