"""The bodies of the service's requests and responses. Those for offers extend `Request` and `Reply`."""

from datetime import datetime
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BaseModel, Discriminator, Field, Tag, field_validator, model_validator

from regulars.core.settings import Settings
from regulars.offers.reply import Product, Reply
from regulars.offers.request import MOST_IN_CART, Id, ModelName, Request

MOST_EVENTS = 500
MOST_STOCK = 20_000


def _storable(text: str | None) -> str | None:
    if text and "\0" in text:
        raise ValueError("remove the NUL character, which the ledger cannot hold")
    return text


Stored = Annotated[Id, AfterValidator(_storable)]
Required = Annotated[Stored, Field(min_length=1)]
Amount = Annotated[float, Field(ge=0, le=1e12, allow_inf_nan=False)]


class RequestBody(Settings):
    """A request's body. Unknown fields are refused."""

    model_config = {"defer_build": False}


class RecommendBody(Request, RequestBody):
    """A request for offers. Every field is optional."""

    model_config = {"json_schema_extra": {"examples": [{"customer": "17", "cart": ["tea"], "n": 3}]}}

    visitor: Stored | None = None
    """A random id for the browser or the visit, which keeps a guest in one arm of a live test."""
    channel: Stored | None = None
    """Such as `web` or `app`. A live test's results are broken down by it."""

    _store_is_storable = field_validator("store")(_storable)


class RecommendResponse(Reply):
    """Offers, best first. In a live test's no-offer arm there are none, and `model` is `none`."""

    model: ModelName | Literal["none"]  # type: ignore[assignment]
    id: str = Field(description="Give this as an event's `reply`.")
    arm: str | None = Field(description="The person's arm, if the request took part in a live test.")


class EventLine(RequestBody):
    """One product of an order."""

    item: Required
    quantity: Amount = 1
    amount: Amount | None = None
    """The line's net total. By default the quantity at the catalogue's price."""


_NEEDS = {"added": ["item"], "bought": ["items"], "rated": ["item", "good"], "answered": ["question", "answer"]}


class Event(RequestBody):
    """Something that a person did. `added` needs `item`; `bought`, `items`; `rated`, `item` and `good`."""

    model_config = {
        "json_schema_extra": {
            "examples": [{"id": "order-1001", "type": "bought", "customer": "17", "items": [{"item": "tea"}]}]
        }
    }

    id: Required
    """Yours, and unique to the event. An id that was sent before is acknowledged and ignored."""
    type: Literal["added", "bought", "rated", "answered"]
    customer: Id | None = None
    visitor: Stored | None = None
    reply: Stored | None = None
    """The id of the reply that led to it."""
    time: datetime | None = None
    """When it happened; by default now. Without an offset it is the shop's local time."""
    item: Required | None = None
    good: bool | None = None
    items: Annotated[list[EventLine], Field(min_length=1, max_length=MOST_IN_CART)] | None = None
    """The whole order, offered or not."""
    total: Amount | None = None
    """The order's revenue. By default the sum of its lines."""
    question: Required | None = None
    answer: Required | None = None

    @field_validator("time")
    @classmethod
    def _plausible(cls, time: datetime | None) -> datetime | None:
        if time is not None and not 1980 <= time.year <= 2200:
            raise ValueError("give a time between the years 1980 and 2200")
        return time

    @model_validator(mode="after")
    def _has_what_its_type_needs(self) -> Self:
        if missing := [name for name in _NEEDS[self.type] if getattr(self, name) is None]:
            raise ValueError(f"an event of type {self.type} needs {' and '.join(missing)}")
        return self


def _one_or_many(body: Any) -> str:
    return "events" if isinstance(body, list) else "event"


Events = Annotated[
    Annotated[Event, Tag("event")] | Annotated[list[Event], Field(max_length=MOST_EVENTS), Tag("events")],
    Discriminator(_one_or_many),
]


class EventsResponse(BaseModel):
    """How many events were new, and how many had been sent before. They are all on disk."""

    accepted: int
    duplicates: int


class AvailabilityRequest(RequestBody):
    """Changes to what a store has. They override `[offers]` in regulars.toml, and outlast builds."""

    store: Stored | None = None
    """Leave it out to withdraw a product everywhere, or to end such a withdrawal."""
    items: Annotated[dict[Required, bool], Field(max_length=MOST_STOCK)]
    """Product to whether it is available."""


class AvailabilityResponse(BaseModel):
    """How many products were updated. The changes are on disk."""

    updated: int
    unknown: list[str] = Field(description="Products that this build does not have. They are kept for a later one.")


class CardRequest(RequestBody):
    """A loyalty card, whose number is the customer's id."""

    card: Required


class KioskRequest(RequestBody):
    """What the kiosk knows of a visit."""

    card: Required | None = None
    visitor: Required
    store: Stored | None = None
    cart: list[Id] = Field(default=[], max_length=200)
    exclude: list[Id] = Field(default=[], max_length=200)


class KioskOffer(Product):
    """A product to show, and why."""

    reason: str


class KioskResponse(BaseModel):
    """Offers, best first."""

    id: str
    items: list[KioskOffer]


class Health(BaseModel):
    """The service is ready. Offers go on while the ledger is down or a newer build is refused."""

    status: Literal["ok", "degraded"]
    build: str
    ledger: Literal["up", "down"]
    update_refused: bool = Field(description="A newer build or settings file was refused. The log says why.")


class Problem(BaseModel):
    """Why a request was refused."""

    detail: str
