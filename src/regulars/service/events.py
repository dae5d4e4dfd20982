"""Checked events and stock changes to rows of the ledger. These functions block until the ledger has committed."""

import time
from collections.abc import Sequence
from datetime import datetime
from typing import Any

from regulars.core.errors import InputError
from regulars.core.text import listed
from regulars.offers.catalogue import Catalogue
from regulars.offers.controls import store_key
from regulars.service.deployment import Deployment
from regulars.service.ledger_cache import ledger_key
from regulars.service.schemas import AvailabilityRequest, AvailabilityResponse, Event, EventLine, EventsResponse
from regulars.service.state import WorkerState
from regulars.store.ledger import live

MOST_KEY_BYTES = 2600  # about what a PostgreSQL index can hold


def record_events(state: WorkerState, events: Sequence[Event]) -> EventsResponse:
    """Commit all the events or none, and count the new ones and the duplicates."""
    deployment, now = state.deployment, time.time()
    rows = [_row(event, deployment, now, place) for place, event in enumerate(events)]
    with state.health.using("writing") as ledger:
        duplicates = live.add_events(ledger, rows)
    state.metrics.events.inc(len(rows) - duplicates)
    return EventsResponse(accepted=len(rows) - duplicates, duplicates=duplicates)


def record_availability(state: WorkerState, change: AvailabilityRequest) -> AvailabilityResponse:
    """Commit changes to what a store has, and name the products that the build lacks."""
    catalogue = state.deployment.catalogue
    found = {item: [catalogue.ids[row] for row in catalogue.find_every(item)] for item in change.items}
    available = {item: has for text, has in change.items.items() for item in found[text] or [text]}
    store = store_key(change.store)
    if any(len(f"{store}{item}".encode()) > MOST_KEY_BYTES for item in available):
        raise InputError(f"A store's name and a product's id may together take {MOST_KEY_BYTES:,} bytes. Shorten one.")
    with state.health.using("writing") as ledger:
        live.set_stock(ledger, store, available)
    return AvailabilityResponse(updated=len(available), unknown=[text for text, items in found.items() if not items])


def _canonical_id(catalogue: Catalogue, item: str) -> str:
    """The id under which a product is offered, given its id, name or alias. Unknown text is returned as it is."""
    row = catalogue.find(item)
    return item if row is None else catalogue.ids[row]


def _amount(catalogue: Catalogue, line: EventLine) -> float | None:
    """None if the line has no amount and its product no price."""
    if line.amount is not None:
        return line.amount
    price = None if (row := catalogue.find(line.item)) is None else catalogue.product(row).price
    return None if price is None else line.quantity * price


def _order(event: Event, deployment: Deployment) -> dict[str, Any]:
    """The `lines` and `total` of a purchase or a refund. A refund's missing amounts are later taken from its order."""
    catalogue, bought = deployment.catalogue, event.type == "bought"
    lines: list[dict] = [
        {
            "item": _canonical_id(catalogue, line.item),
            "quantity": line.quantity,
            "amount": _amount(catalogue, line) if bought else line.amount,
        }
        for line in event.items or []
    ]
    if event.total is not None or not bought:
        return {"lines": lines or None, "total": event.total}
    unpriced = [line["item"] for line in lines if line["amount"] is None]
    if unpriced and deployment.settings.test:
        raise InputError(
            f"The live test needs the value of event {event.id!r}, and this build has no price for "
            f"{listed(unpriced[:5])}. Give each line's `amount`, or the order's `total`."
        )
    return {"lines": lines, "total": None if unpriced else sum(line["amount"] for line in lines)}


def _row(event: Event, deployment: Deployment, now: float, place: int) -> live.EventRow:
    catalogue, zone = deployment.catalogue, deployment.settings.zone
    when = event.time or datetime.fromtimestamp(now, zone)
    local = (when.astimezone(zone) if when.tzinfo else when).replace(tzinfo=None).isoformat(timespec="seconds")
    key = ledger_key(event.customer)
    happened = live.happened_by(event.time, zone, now) if event.time else now
    row = live.EventRow(event.id, event.type, now, local, key, event.visitor or None, event.reply, happened=happened)
    if event.type in ("bought", "refunded"):
        return row._replace(**_order(event, deployment), order_id=event.order if event.type == "refunded" else None)
    if event.type != "added":  # opinions sent together keep their order, since the last word counts
        row = row._replace(at=now + place / 1e6)
    if event.type == "answered":
        if not any(event.question == q.text and event.answer in q.answers for q in deployment.settings.kiosk.questions):
            raise InputError("That question and answer are not in [[serve.kiosk.questions]]. Reload the kiosk's page.")
        return row._replace(question=event.question, answer=event.answer)
    good = event.good if event.type == "rated" else None
    return row._replace(item=_canonical_id(catalogue, event.item or ""), good=good)
