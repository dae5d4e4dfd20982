"""The calls that the kiosk's page makes. Their docstrings are its OpenAPI descriptions."""

from fastapi import Request

from regulars.offers.controls import store_key
from regulars.service.handlers import StoreName, Worker, count_card, router
from regulars.service.ledger_cache import ledger_key
from regulars.service.offers import make_offers
from regulars.service.schemas import (
    CardRequest,
    CardResponse,
    KioskOffer,
    KioskRequest,
    KioskResponse,
    KioskStores,
    RecommendBody,
    ScanRequest,
    ScanResponse,
)
from regulars.service.state import WorkerState

kiosk = router(prefix="/v1/kiosk", tags=["Kiosk"])


def _is_card(state: WorkerState, card: str) -> bool:
    key, cache = ledger_key(card), state.cache
    return (key in cache.purchases or state.deployment.recommender.knows(card)) and key not in cache.erased


@kiosk.get("/stores")
async def kiosk_stores(state: Worker, store: StoreName = None) -> KioskStores:
    """The stores that the orders, the settings or a stock update have named, and whether `store` is one."""
    stores = state.deployment.stores(state.cache.stock)
    return KioskStores(stores=sorted(stores.values()), known=store_key(store) in stores)


@kiosk.post("/card")
async def look_up_card(body: CardRequest, request: Request, state: Worker) -> CardResponse:
    """Whether a card is a customer's. Each key may try only a few new cards a minute."""
    count_card(state, request, body.card)
    return CardResponse(known=_is_card(state, body.card))


@kiosk.post("/scan")
async def scan(body: ScanRequest, request: Request, state: Worker) -> ScanResponse:
    """What was scanned during a visit: a product or, failing that, a card. A new card counts as a look-up."""
    deployment = state.deployment
    for code in body.codes:
        if (row := deployment.catalogue.find_scanned(code)) is not None:
            in_stock = deployment.in_stock(body.store, state.cache.stock)[row]
            return ScanResponse(product=deployment.catalogue.product(row), in_stock=bool(in_stock))
    for code in body.codes if body.cards else ():
        count_card(state, request, code)
        if _is_card(state, code):
            return ScanResponse(card=code)
    return ScanResponse()


@kiosk.post("/offers")
async def kiosk_offers(visit: KioskRequest, request: Request, state: Worker) -> KioskResponse:
    """Offers with prices, pictures and discreet reasons, on the channel `kiosk`. A new card counts as a look-up."""
    if visit.card:
        count_card(state, request, visit.card)
    deployment = state.deployment
    catalogue = deployment.catalogue
    # Left out by name, or another product of that name would take their place.
    names = [catalogue.names[row][:500] for row in catalogue.find_all([*visit.cart, *visit.exclude])[0]]
    fields = {"customer": visit.card, "channel": "kiosk", "n": deployment.settings.kiosk.offers, "discreet": True}
    asked = RecommendBody.checked(
        visit.model_dump(exclude={"card"}) | fields | {"exclude": visit.exclude + names}, "the request"
    )
    reply = make_offers(state, deployment, asked)
    shown = zip(catalogue.find_all(offer["item"] for offer in reply["items"])[0].tolist(), reply["items"], strict=True)
    items = [KioskOffer(**vars(catalogue.product(row)), reason=offer["reason"]) for row, offer in shown]
    return KioskResponse(id=reply["id"], items=items)
