"""Checked events and stock changes to rows of the ledger. These functions block until the ledger has committed."""

import time
from collections.abc import Sequence
from datetime import datetime

from regulars.core.errors import InputError
from regulars.offers.catalogue import Catalogue
from regulars.offers.controls import store_key
from regulars.service.deployment import Deployment
from regulars.service.ledger_cache import ledger_key
from regulars.service.schemas import AvailabilityRequest, AvailabilityResponse, Event, EventLine, EventsResponse
from regulars.service.state import WorkerState
from regulars.store.ledger import live


def record_events(state: WorkerState, events: Sequence[Event]) -> EventsResponse:
    """Commit all the events or none, and count the new ones and the duplicates."""
    deployment, now = state.deployment, time.time()
    rows = [_row(event, deployment, now, place) for place, event in enumerate(events)]
    duplicates = live.add_events(state.ledger, rows)
    state.metrics.events.inc(len(rows) - duplicates)
    return EventsResponse(accepted=len(rows) - duplicates, duplicates=duplicates)


def record_availability(state: WorkerState, change: AvailabilityRequest) -> AvailabilityResponse:
    """Commit changes to what a store has, and name the products that the build lacks."""
    catalogue = state.deployment.catalogue
    available = {_canonical_id(catalogue, item): has for item, has in change.items.items()}
    live.set_stock(state.ledger, store_key(change.store), available)
    return AvailabilityResponse(updated=len(available), unknown=catalogue.find_all(available)[1])


def _canonical_id(catalogue: Catalogue, item: str) -> str:
    """The id under which a product is offered, given its id, name or alias. Unknown text is returned as it is."""
    row = catalogue.find(item)
    return item if row is None else catalogue.ids[row]


def _amount(catalogue: Catalogue, line: EventLine) -> float:
    if line.amount is not None:
        return line.amount
    row = catalogue.find(line.item)
    return 0.0 if row is None else line.quantity * (catalogue.product(row).price or 0.0)


def _row(event: Event, deployment: Deployment, now: float, place: int) -> live.EventRow:
    catalogue, zone = deployment.catalogue, deployment.settings.zone
    when = event.time or datetime.fromtimestamp(now, zone)
    local = (when.astimezone(zone) if when.tzinfo else when).replace(tzinfo=None).isoformat(timespec="seconds")
    key = ledger_key(event.customer)
    row = live.EventRow(event.id, event.type, now, local, key, event.visitor or None, event.reply)
    if event.type == "bought":
        lines: list[dict] = [
            {"item": _canonical_id(catalogue, line.item), "quantity": line.quantity, "amount": _amount(catalogue, line)}
            for line in event.items or []
        ]
        total = sum(line["amount"] for line in lines) if event.total is None else event.total
        return row._replace(lines=lines, total=total)
    if event.type != "added":  # opinions sent together keep their order, since the last word counts
        row = row._replace(at=now + place / 1e6)
    if event.type == "answered":
        if not any(event.question == q.text and event.answer in q.answers for q in deployment.settings.kiosk.questions):
            raise InputError("That question and answer are not in [[serve.kiosk.questions]]. Reload the kiosk's page.")
        return row._replace(question=event.question, answer=event.answer)
    good = event.good if event.type == "rated" else None
    return row._replace(item=_canonical_id(catalogue, event.item or ""), good=good)
