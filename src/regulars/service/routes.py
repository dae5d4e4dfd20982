"""The HTTP API. The docstrings here are its OpenAPI descriptions."""

import asyncio
from collections.abc import Callable
from typing import Annotated, Any, TypeVar

from fastapi import APIRouter, Body, Depends, HTTPException, Query, Request, Response
from fastapi.security import HTTPBearer
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4

from regulars.offers.request import MOST_OFFERS, Offer, Product
from regulars.service.auth import Caller
from regulars.service.handlers import Handlers
from regulars.service.middleware import RECOMMEND
from regulars.service.schemas import (
    AvailabilityRequest,
    AvailabilityResponse,
    CardRequest,
    Events,
    EventsResponse,
    Health,
    KioskOffer,
    KioskRequest,
    KioskResponse,
    Problem,
    RecommendRequest,
    RecommendResponse,
)
from regulars.store.ledger import LedgerUnavailableError

T = TypeVar("T")
PATIENCE = 10  # seconds that a request waits for the ledger


async def _handlers(request: Request) -> Handlers:
    return request.app.state.handlers


HandlersDep = Annotated[Handlers, Depends(_handlers)]
HowMany = Annotated[int, Query(ge=1, le=MOST_OFFERS)]
Store = Annotated[str | None, Query(max_length=500, description="Only what this store has.")]

status = APIRouter(tags=["Status"])
api = APIRouter(
    dependencies=[Depends(HTTPBearer(auto_error=False, description="Needed once the service has keys."))],
    responses={
        "4XX": {"model": Problem, "description": "Refused, with the cause"},
        503: {"model": Problem, "description": "The ledger is down. Send it again later."},
    },
)


async def with_ledger(handlers: Handlers, work: Callable[..., T], *arguments: Any) -> T:
    """Do work that waits for the ledger, off the event loop. One that is known to be down is not waited for."""
    try:
        if handlers.state.ledger_up:
            return await asyncio.wait_for(asyncio.to_thread(work, *arguments), PATIENCE)
    except (LedgerUnavailableError, TimeoutError):
        pass
    raise HTTPException(503, "The ledger cannot be reached. Send this again later.", {"Retry-After": "5"})


def _count_card(request: Request, card: str) -> None:
    limit = request.app.state.handlers.state.deployment.settings.kiosk.cards_per_minute
    if not request.app.state.cards.allows(request.scope["caller"], card, limit):
        raise HTTPException(429, f"Over {limit} cards were tried in a minute. Wait a little.", {"Retry-After": "60"})


@api.post(RECOMMEND, tags=["Offers"])
async def recommend(ask: RecommendRequest, handlers: HandlersDep) -> RecommendResponse:
    """What to offer a customer, a cart or both. A request that names a `model` stays out of any live test."""
    return handlers.recommend(ask)  # `GuardMiddleware` normally makes this call itself


@api.get("/v1/customers/{customer:path}", tags=["Offers"])
def customer_scores(customer: str, handlers: HandlersDep) -> dict[str, Any]:
    """The customer's row of customers.parquet: segment, predicted spend, stage and the rest."""
    if (scores := handlers.scores(customer)) is None:
        raise HTTPException(404, "This build has no customer with that id.")
    return scores


@api.get("/v1/items", tags=["Products"])
def search_items(
    handlers: HandlersDep, q: Annotated[str, Query(max_length=200)] = "", n: HowMany = 10, store: Store = None
) -> list[Product]:
    """The product whose id is `q`, then the best sellers on offer whose name holds every word of it."""
    return handlers.search(q, n, store)


@api.get("/v1/items/{item:path}/similar", tags=["Products"])
async def similar_items(item: str, handlers: HandlersDep, n: HowMany = 10, store: Store = None) -> list[Offer]:
    """What the buyers of this product also buy."""
    if handlers.state.deployment.catalogue.find(item) is None:
        raise HTTPException(404, "This build has no product with that id or name.")
    return handlers.similar(item, n, store)


@api.post("/v1/availability", tags=["Products"])
async def update_availability(change: AvailabilityRequest, handlers: HandlersDep) -> AvailabilityResponse:
    """Say what a store has or lacks. Every worker's replies follow within a second."""
    return await with_ledger(handlers, handlers.restock, change)


@api.post("/v1/events", tags=["Events"])
async def send_events(body: Annotated[Events, Body()], request: Request, handlers: HandlersDep) -> EventsResponse:
    """Record an event, or a list of them. They are on disk before the answer, and sending them again is safe."""
    events = body if isinstance(body, list) else [body]
    caller: Caller = request.scope["caller"]
    if caller.role == "kiosk":
        if any(event.type == "bought" for event in events):
            raise HTTPException(403, "A kiosk key may not record purchases.")
        for card in {event.customer for event in events if event.customer}:
            _count_card(request, card)
        # Or else a kiosk could take an order's id first, and the order would be ignored as a repeat.
        events = [event.model_copy(update={"id": f"kiosk:{event.id}"}) for event in events]
    return await with_ledger(handlers, handlers.record, events)


@api.post("/v1/kiosk/card", tags=["Kiosk"])
async def look_up_card(body: CardRequest, request: Request, handlers: HandlersDep) -> dict[str, bool]:
    """Whether the card is `known`. Each key may try only a few new cards a minute."""
    _count_card(request, body.card)
    return {"known": handlers.knows(body.card)}


@api.post("/v1/kiosk/offers", tags=["Kiosk"])
async def kiosk_offers(visit: KioskRequest, request: Request, handlers: HandlersDep) -> KioskResponse:
    """Offers with prices and pictures, on the channel `kiosk`. A new card counts as a look-up."""
    if visit.card:
        _count_card(request, visit.card)
    deployment = handlers.state.deployment
    fields = {"customer": visit.card, "channel": "kiosk", "n": deployment.settings.kiosk.offers}
    answer = handlers.recommend(
        RecommendRequest.checked(visit.model_dump(exclude={"card"}) | fields, "the request"), deployment
    )
    items = [
        KioskOffer(**vars(deployment.recommender.product(offer.item)), reason=offer.reason) for offer in answer.items
    ]
    return KioskResponse(id=answer.id, items=items)


@api.get("/metrics", tags=["Status"], response_class=Response)
def metrics(handlers: HandlersDep) -> Response:
    """Prometheus metrics, for all of this host's workers."""
    return Response(handlers.state.metrics.text(), media_type=CONTENT_TYPE_PLAIN_0_0_4)


@status.get("/health")
async def health(handlers: HandlersDep) -> Health:
    """200 whenever offers can be made."""
    state = handlers.state
    return Health(
        status="ok" if state.ledger_up and state.refusal is None else "degraded",
        build=state.deployment.build,
        ledger="up" if state.ledger_up else "down",
        update_refused=state.refusal is not None,
    )
