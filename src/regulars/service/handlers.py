"""What the service does for each kind of request, with no HTTP in it."""

import random
import time
from collections.abc import Sequence
from datetime import datetime
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo

import numpy as np

from regulars.core.errors import InputError
from regulars.experiments import assign_one
from regulars.history.ids import customer_key
from regulars.offers.baskets import NOTHING
from regulars.offers.recommender import PreparedRequest, Recommender, Selection
from regulars.offers.request import Offer, Product, Reply
from regulars.service.deployment import Deployment
from regulars.service.ledger_cache import store_key
from regulars.service.schemas import (
    AvailabilityRequest,
    AvailabilityResponse,
    Event,
    EventLine,
    EventsResponse,
    RecommendRequest,
    RecommendResponse,
)
from regulars.service.state import WorkerState
from regulars.store.ledger import live
from regulars.store.serve_settings import NO_OFFER

MOST_CACHED_STORES = 2000  # stores whose availability is kept worked out
_NOT_ENROLLED: tuple[str | None, str | None, str | None] = None, None, None


class Turn(NamedTuple):
    """A request for offers, between `Handlers.take` and `Handlers.answer`."""

    recommender: Recommender
    task: PreparedRequest
    ask: RecommendRequest
    key: int | None
    enrolment: tuple[str | None, str | None, str | None]
    """The live test, the arm and the person."""

    def choose(self) -> Selection | None:
        """What the model offers; None in an arm with no offer."""
        return None if self.task.model == NO_OFFER else self.recommender.choose(self.task)


class Handlers:
    """`record` and `restock` wait for the ledger; the rest answer from memory."""

    def __init__(self, state: WorkerState) -> None:
        self.state = state
        self._random = random.Random()

    def recommend(self, ask: RecommendRequest, deployment: Deployment | None = None) -> RecommendResponse:
        """The offers for a request, from the person's arm if there is a live test. The reply is noted."""
        turn = self.take(ask, deployment or self.state.deployment)
        return RecommendResponse(**self.answer(turn, turn.choose()))

    def take(self, ask: RecommendRequest, deployment: Deployment) -> Turn:
        """Find who is asking, their arm, their latest purchases and their store's stock."""
        recent, key = self.state.recent, _key(ask.customer)
        if key in recent.erased:  # another host may not have the build without them yet
            ask, key = ask.model_copy(update={"customer": None, "visitor": None}), None
        test, enrolment = deployment.settings.test, _NOT_ENROLLED
        takes_part = test and not ask.model and (not test.channels or ask.channel in test.channels)
        if test and takes_part and (person := live.person_of(key, ask.visitor, test.sticky_by)):
            arm = assign_one(person, test.shares, test.name)
            ask, enrolment = ask.model_copy(update={"model": test.arms[arm].model}), (test.name, arm, person)
        # Also with no offer to make, so that a mistaken request is refused in every arm, and not counted in only one.
        purchases = deployment.not_yet_built(key % 2**64, recent.purchases.get(key, ())) if key is not None else ()
        task = deployment.recommender.prepare(ask, purchases, self._available(deployment, ask.store))
        return Turn(deployment.recommender, task, ask, key, enrolment)

    def answer(self, turn: Turn, choice: Selection | None) -> dict[str, Any]:
        """The fields of the `RecommendResponse`, as plain values. The reply is noted."""
        recommender, _, ask, key, enrolment = turn
        answer: dict[str, Any]
        answer = recommender.describe(choice) if choice else {"items": [], "model": NO_OFFER, "notes": []}
        now = time.time()
        name = f"{int(now * 1000):011x}{self._random.getrandbits(52):013x}"  # in time order, which suits an index
        answer["id"], answer["arm"] = name, enrolment[1]
        shown = answer["model"], [offer["item"] for offer in answer["items"]]
        self.state.note(
            live.Impression(name, now, key, ask.visitor or None, ask.channel, ask.store, *shown, *enrolment)
        )
        self.state.metrics.replies(answer["model"]).inc()
        return answer

    def search(self, text: str, n: int, store: str | None) -> list[Product]:
        """Products by id or by words of their name, best sellers first."""
        deployment = self.state.deployment
        return deployment.catalogue.search(text, n, among=self._available(deployment, store))

    def similar(self, item: str, n: int, store: str | None) -> list[Offer]:
        """What the buyers of a product also buy, with nothing pinned and no best sellers to make up the number."""
        deployment = self.state.deployment
        ask = RecommendRequest.checked(
            {"cart": [item], "n": n, "model": "item-knn", "rank_by": "chance"}, "the request"
        )
        task = deployment.recommender.prepare(ask, (), self._available(deployment, store))
        task = task._replace(filters=task.filters._replace(pinned=NOTHING, fillers=NOTHING))
        return Reply(**deployment.recommender.describe(deployment.recommender.choose(task))).items

    def knows(self, customer: str) -> bool:
        """Whether the customer has bought anything, in the build or since."""
        key, recent = _key(customer), self.state.recent
        return key not in recent.erased and (
            key in recent.purchases or self.state.deployment.recommender.knows(customer)
        )

    def scores(self, customer: str) -> dict | None:
        """The customer's row of the customer table."""
        erased = _key(customer) in self.state.recent.erased
        return None if erased else self.state.deployment.scores(customer_key(customer))

    def record(self, events: Sequence[Event]) -> EventsResponse:
        """Commit all the events, or none."""
        deployment, now = self.state.deployment, time.time()
        rows = [_row(event, deployment, now, place) for place, event in enumerate(events)]
        duplicates = live.add_events(self.state.ledger, rows)
        self.state.metrics.events.inc(len(rows) - duplicates)
        return EventsResponse(accepted=len(rows) - duplicates, duplicates=duplicates)

    def restock(self, change: AvailabilityRequest) -> AvailabilityResponse:
        """Commit changes to what a store has."""
        deployment = self.state.deployment
        available = {_own_id(deployment, item): has for item, has in change.items.items()}
        live.set_stock(self.state.ledger, store_key(change.store), available)
        unknown = [item for item in available if deployment.catalogue.find(item) is None]
        return AvailabilityResponse(updated=len(available), unknown=unknown)

    def _available(self, deployment: Deployment, store: str | None) -> np.ndarray:
        """Which products a store may offer, worked out once for each edition and state of the stock."""
        recent, store, (stock, availability) = self.state.recent, store_key(store), deployment.availability
        if stock is not recent.stock or len(availability) > MOST_CACHED_STORES:
            deployment.availability = recent.stock, (availability := {})
        if store not in availability:
            availability[store] = deployment.recommender.controls.available(store, recent.stock_of(store))
        return availability[store]


def _key(customer: str | None) -> int | None:
    return live.signed(customer_key(customer)) if customer else None


def _own_id(deployment: Deployment, item: str) -> str:
    """The id under which a product is offered, if the text is its name or an alias."""
    row = deployment.catalogue.find(item)
    return item if row is None else deployment.catalogue.ids[row]


def _amount(deployment: Deployment, line: EventLine) -> float:
    if line.amount is not None:
        return line.amount
    row = deployment.catalogue.find(line.item)
    return 0.0 if row is None else line.quantity * (deployment.catalogue.product(row).price or 0.0)


def _row(event: Event, deployment: Deployment, now: float, place: int) -> live.EventRow:
    zone = ZoneInfo(deployment.settings.timezone) if deployment.settings.timezone else None
    when = event.time or datetime.fromtimestamp(now, zone)
    local = (when.astimezone(zone) if when.tzinfo else when).replace(tzinfo=None).isoformat(timespec="seconds")
    row = live.EventRow(event.id, event.type, now, local, _key(event.customer), event.visitor or None, event.reply)
    if event.type == "bought":
        amounts = [_amount(deployment, line) for line in event.items or []]
        lines: list[dict[str, str | float]] = [
            {"item": _own_id(deployment, line.item), "quantity": line.quantity, "amount": amount}
            for line, amount in zip(event.items or [], amounts, strict=True)
        ]
        return row._replace(lines=lines, total=sum(amounts) if event.total is None else event.total)
    if event.type != "added":  # opinions sent together keep their order, since the last word counts
        row = row._replace(at=now + place / 1e6)
    if event.type == "answered":
        if not any(event.question == q.text and event.answer in q.answers for q in deployment.settings.kiosk.questions):
            raise InputError("That question and answer are not in [[serve.kiosk.questions]]. Reload the kiosk's page.")
        return row._replace(question=event.question, answer=event.answer)
    return row._replace(item=_own_id(deployment, event.item or ""), good=event.good if event.type == "rated" else None)
