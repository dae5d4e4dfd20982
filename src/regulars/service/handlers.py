"""The handlers of the HTTP API. Their docstrings are its OpenAPI descriptions."""

import asyncio
from collections.abc import Callable
from typing import Annotated, Any, TypeVar

from fastapi import APIRouter, Body, Depends, HTTPException, Path, Query, Request, Response
from fastapi.security import HTTPBearer
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4

from regulars.history.ids import customer_key
from regulars.offers.reply import Offer, Product
from regulars.offers.request import MOST_OFFERS
from regulars.service.events import record_availability, record_events
from regulars.service.ledger_cache import ledger_key
from regulars.service.middleware import RECOMMEND
from regulars.service.offers import make_offers
from regulars.service.schemas import (
    AvailabilityRequest,
    AvailabilityResponse,
    Events,
    EventsResponse,
    Health,
    Problem,
    RecommendBody,
    RecommendResponse,
)
from regulars.service.state import WorkerState
from regulars.store.ledger import LedgerUnavailableError

T = TypeVar("T")
LEDGER_TIMEOUT = 10  # seconds


async def _state(request: Request) -> WorkerState:
    return request.app.state.worker


Worker = Annotated[WorkerState, Depends(_state)]
HowMany = Annotated[int, Query(ge=1, le=MOST_OFFERS, description="How many products.")]
StoreName = Annotated[str | None, Query(max_length=500, description="Only what this store has.")]


def router(**options: Any) -> APIRouter:
    """A router whose calls are documented as taking a key, and as giving a `Problem` when refused."""
    return APIRouter(
        dependencies=[Depends(HTTPBearer(auto_error=False, description="Needed once the service has keys."))],
        responses={
            "4XX": {"model": Problem, "description": "Refused, with the cause"},
            503: {"model": Problem, "description": "The ledger is down. Send it again later."},
        },
        **options,
    )


status, api = APIRouter(tags=["Status"]), router()


async def _write(state: WorkerState, record: Callable[[WorkerState, Any], T], body: Any) -> T:
    """Call `record` off the event loop. It is a 503 if the ledger is slow, or at once if it is known to be down."""
    try:
        if not state.health.fault():
            return await asyncio.wait_for(asyncio.to_thread(record, state, body), LEDGER_TIMEOUT)
    except (LedgerUnavailableError, TimeoutError):
        pass
    raise HTTPException(503, "The ledger cannot be written just now. Send this again later.", {"Retry-After": "5"})


def count_card(state: WorkerState, request: Request, card: str) -> None:
    """Refuse a caller that has tried too many new cards."""
    limit = state.deployment.settings.kiosk.cards_per_minute
    if not state.cards.allows(request.scope["caller"], card, limit):
        raise HTTPException(429, f"Over {limit} cards were tried in a minute. Wait a little.", {"Retry-After": "60"})


@api.post(RECOMMEND, tags=["Offers"])
async def recommend(body: RecommendBody, state: Worker) -> RecommendResponse:
    """What to offer a customer, a cart or both. A request that names a `model` stays out of any live test."""
    return RecommendResponse(**make_offers(state, state.deployment, body))  # `GuardMiddleware` takes a shortcut


@api.get("/v1/customers/{customer:path}", tags=["Offers"])
def customer_scores(customer: Annotated[str, Path(description="The customer's id.")], state: Worker) -> dict[str, Any]:
    """The customer's row of customers.parquet: segment, predicted spend, stage and the rest."""
    if ledger_key(customer) in state.cache.erased or not (scores := state.deployment.scores(customer_key(customer))):
        raise HTTPException(404, "This build has no customer with that id.")
    return scores


@api.get("/v1/items", tags=["Products"])
def search_items(
    state: Worker,
    q: Annotated[str, Query(max_length=200, description="An id, or words in any case and accents.")] = "",
    n: HowMany = 10,
    store: StoreName = None,
    in_stock: Annotated[bool, Query(description="Leave out even the product with that id, if it is not.")] = False,
) -> list[Product]:
    """The product whose id is `q`, then the best sellers on offer whose name and category hold every word of it."""
    deployment, stock = state.deployment, state.cache.stock
    by_id = deployment.in_stock(store, stock) if in_stock else None
    return deployment.catalogue.search(q, n, deployment.available(store, stock), by_id)


@api.get("/v1/items/{item:path}/similar", tags=["Products"])
async def similar_items(
    item: Annotated[str, Path(description="The product's id or name.")],
    state: Worker,
    n: HowMany = 10,
    store: StoreName = None,
) -> list[Offer]:
    """What the buyers of this product also buy."""
    deployment = state.deployment
    if deployment.catalogue.find(item) is None:
        raise HTTPException(404, "This build has no product with that id or name.")
    asked = RecommendBody.checked({"cart": [item], "n": n, "model": "item-knn", "rank_by": "chance"}, "the request")
    available = deployment.available(store, state.cache.stock)
    return deployment.recommender.reply_fields(asked, (), available, scored_only=True)["items"]


@api.post("/v1/availability", tags=["Products"])
async def update_availability(change: AvailabilityRequest, state: Worker) -> AvailabilityResponse:
    """Say what a store has or lacks. Every worker's replies follow within a second."""
    return await _write(state, record_availability, change)


@api.post("/v1/events", tags=["Events"])
async def send_events(body: Annotated[Events, Body()], request: Request, state: Worker) -> EventsResponse:
    """Record an event, or a list of them. They are on disk before the answer, and sending them again is safe."""
    events = body if isinstance(body, list) else [body]
    if request.scope["caller"].role == "kiosk":
        if any(event.type in ("bought", "refunded") for event in events):
            raise HTTPException(403, "A kiosk key may not record purchases or refunds.")
        for card in {event.customer for event in events if event.customer}:
            count_card(state, request, card)
        # Or else a kiosk could take an order's id first, and the order would be ignored as a repeat.
        events = [event.model_copy(update={"id": f"kiosk:{event.id}"}) for event in events]
    return await _write(state, record_events, events)


@api.get("/metrics", tags=["Status"], response_class=Response)
def metrics(state: Worker) -> Response:
    """Prometheus metrics, for all of this host's workers."""
    state.health.report()
    return Response(state.metrics.text(), media_type=CONTENT_TYPE_PLAIN_0_0_4)


@status.get("/health", response_model_exclude_none=True)
async def health(state: Worker) -> Health:
    """200 whenever offers can be made. The `status` says whether events can be recorded too."""
    fault = state.health.fault()
    return Health(
        status="degraded" if fault or state.update_error is not None else "ok",
        build=state.deployment.build,
        ledger="down" if fault else "up",
        ledger_fault=fault.cause if fault else None,
        update_refused=state.update_error is not None,
    )
