"""The bodies of the service's requests and responses. Those for offers extend `Request` and `Reply`."""

from datetime import datetime
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Discriminator, Field, Tag, field_validator, model_validator

from regulars.core.documented import Documented
from regulars.core.settings import Settings
from regulars.offers.reply import Product, Reply
from regulars.offers.request import MOST_IN_CART, Id, ModelName, Request

MOST_EVENTS = 500
MOST_STOCK = 20_000
MOST_ID_BYTES = 1500


def _storable(text: str | None) -> str | None:
    if text and "\0" in text:
        raise ValueError("remove the NUL character, which the ledger cannot hold")
    if text and not text.isascii() and len(text.encode()) > MOST_ID_BYTES:
        raise ValueError(f"shorten it to {MOST_ID_BYTES:,} bytes of UTF-8")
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
    """The model that answered, which after a fallback is not the one asked for."""
    id: str = Field(description="Give this as an event's `reply`.")
    arm: str | None = Field(description="The person's arm, if the request took part in a live test.")


class EventLine(RequestBody):
    """One product of an order."""

    item: Required
    """The product's id or name."""
    quantity: Amount = 1
    """How many units."""
    amount: Amount | None = None
    """The line's net total. By default the quantity at the catalogue's price or, in a refund, at the one paid."""


_NEEDS = {"added": ["item"], "bought": ["items"], "refunded": ["order"]}
_NEEDS |= {"rated": ["item", "good"], "answered": ["question", "answer"]}


class Event(RequestBody):
    """Something that a person did. `added` needs `item`; `bought`, `items`; and `refunded`, `order`."""

    model_config = {
        "json_schema_extra": {
            "examples": [{"id": "order-1001", "type": "bought", "customer": "17", "items": [{"item": "tea"}]}]
        }
    }

    id: Required
    """Yours, and unique to the event. An id that was sent before is acknowledged and ignored."""
    type: Literal["added", "bought", "refunded", "rated", "answered"]
    """An offer was added to the cart, an order placed or refunded, an offer rated, or a kiosk's question answered."""
    customer: Id | None = None
    """The customer's id, if they are known."""
    visitor: Stored | None = None
    """The browser's or visit's id, as in requests for offers."""
    reply: Stored | None = None
    """The id of the reply that led to it."""
    time: datetime | None = None
    """When it happened; by default now. Without an offset it is the shop's local time."""
    item: Required | None = None
    """The product that was added or rated."""
    good: bool | None = None
    """Of a rating: whether the offer was called good."""
    items: Annotated[list[EventLine], Field(min_length=1, max_length=MOST_IN_CART)] | None = None
    """The whole order, offered or not; or the lines that were refunded."""
    total: Amount | None = None
    """The order's revenue, or the sum refunded. By default that of its lines; a refund with neither is of it all."""
    order: Required | None = None
    """Of a refund: the `id` of the order's `bought` event."""
    question: Required | None = None
    """Of an answer: the text of one of the kiosk's questions."""
    answer: Required | None = None
    """One of that question's answers."""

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


class EventsResponse(Documented):
    """How many events were new, and how many had been sent before. They are all on disk."""

    accepted: int
    """How many were new."""
    duplicates: int
    """How many had an id that was sent before, and were ignored."""


class AvailabilityRequest(RequestBody):
    """Changes to what a store has. They override `[offers]` in regulars.toml, and outlast builds."""

    store: Stored | None = None
    """Leave it out to withdraw a product everywhere, or to end such a withdrawal."""
    items: Annotated[dict[Required, bool], Field(max_length=MOST_STOCK)]
    """From a product's id, or a name for all that have it, to whether it is available."""


class AvailabilityResponse(Documented):
    """How many products were updated. The changes are on disk."""

    updated: int
    """How many products were marked."""
    unknown: list[str] = Field(description="Products that this build does not have. They are kept for a later one.")


class CardRequest(RequestBody):
    """A loyalty card."""

    card: Required
    """Its number, which is the customer's id."""


class CardResponse(Documented):
    """What is known of a card."""

    known: bool
    """Whether its holder has bought anything."""


class ScanRequest(RequestBody):
    """What a scanner or a person typed."""

    codes: list[Required] = Field(min_length=1, max_length=2)
    """The text, and its end if only that came as fast as a scanner types."""
    store: Stored | None = None
    """The kiosk's store."""
    cards: bool = True
    """Whether it may be a card."""


class ScanResponse(Documented):
    """A product, a card or neither."""

    product: Product | None = None
    """The product with that id."""
    in_stock: bool = False
    """Whether the store has that product, and it is not withdrawn."""
    card: str | None = None
    """The code that is a known card."""


class KioskStores(Documented):
    """The stores that a kiosk may stand in."""

    stores: list[str]
    """Their names."""
    known: bool
    """Whether the store that was asked about is one of them."""


class KioskRequest(RequestBody):
    """What the kiosk knows of a visit."""

    card: Required | None = None
    """The customer's card. Leave it out for a guest."""
    visitor: Required
    """A random id for the visit."""
    store: Stored | None = None
    """Offer only what this store has."""
    cart: list[Id] = Field(default=[], max_length=200)
    """The products chosen so far."""
    exclude: list[Id] = Field(default=[], max_length=200)
    """The products that the person has turned down."""


class KioskOffer(Product):
    """A product to show, and why."""

    reason: str
    """It tells nothing of the customer's purchases or segment."""


class KioskResponse(Documented):
    """Offers for the kiosk."""

    id: str
    """Give this as an event's `reply`."""
    items: list[KioskOffer]
    """The offers, best first."""


class Health(Documented):
    """The service is ready. Offers go on while the ledger is down or a newer build is refused."""

    status: Literal["ok", "degraded"]
    """`ok` only if the ledger is up and no update was refused."""
    build: str
    """The number of the build being served."""
    ledger: Literal["up", "down"]
    """Whether it can be read and written. While it is down, events get 503."""
    ledger_fault: Literal["disk full", "locked", "unusable"] | None = None
    """Only while it is down. `unusable` is missing, another shop's, damaged or out of reach; the log says which."""
    update_refused: bool
    """A newer build or settings file was refused. The log says why."""


class Problem(Documented):
    """Why a request was refused."""

    detail: str
    """The cause, and what to do."""
