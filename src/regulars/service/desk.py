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
from regulars.offers.recommender import Choice, Recommender, Task
from regulars.offers.request import Offer, Product, Reply
from regulars.service.edition import Edition
from regulars.service.keeper import Keeper
from regulars.service.messages import Answer, Ask, Availability, Event, Line, Receipt, StockReceipt
from regulars.service.recent import store_key
from regulars.store.ledger import live
from regulars.store.serve_settings import NO_OFFER

MOST_SHELVES = 2000  # stores whose availability is kept worked out
_NOT_ENROLLED: tuple[str | None, str | None, str | None] = None, None, None


class Turn(NamedTuple):
    """A request for offers, between `Desk.take` and `Desk.answer`."""

    recommender: Recommender
    task: Task
    ask: Ask
    key: int | None
    enrolment: tuple[str | None, str | None, str | None]
    """The live test, the arm and the person."""

    def choose(self) -> Choice | None:
        """What the model offers; None in an arm with no offer."""
        return None if self.task.model == NO_OFFER else self.recommender.choose(self.task)


class Desk:
    """`record` and `restock` wait for the ledger; the rest answer from memory."""

    def __init__(self, keeper: Keeper) -> None:
        self.keeper = keeper
        self._random = random.Random()

    def recommend(self, ask: Ask, edition: Edition | None = None) -> Answer:
        """The offers for a request, from the person's arm if there is a live test. The reply is noted."""
        turn = self.take(ask, edition or self.keeper.edition)
        return Answer(**self.answer(turn, turn.choose()))

    def take(self, ask: Ask, edition: Edition) -> Turn:
        """Find who is asking, their arm, their latest purchases and their store's stock."""
        recent, key = self.keeper.recent, _key(ask.customer)
        if key in recent.erased:  # another host may not have the build without them yet
            ask, key = ask.model_copy(update={"customer": None, "visitor": None}), None
        test, enrolment = edition.settings.test, _NOT_ENROLLED
        takes_part = test and not ask.model and (not test.channels or ask.channel in test.channels)
        if test and takes_part and (person := live.person_of(key, ask.visitor, test.sticky_by)):
            arm = assign_one(person, test.shares, test.name)
            ask, enrolment = ask.model_copy(update={"model": test.arms[arm].model}), (test.name, arm, person)
        # Also with no offer to make, so that a mistaken request is refused in every arm, and not counted in only one.
        purchases = edition.not_yet_built(key % 2**64, recent.purchases.get(key, ())) if key is not None else ()
        task = edition.recommender.prepare(ask, purchases, self._available(edition, ask.store))
        return Turn(edition.recommender, task, ask, key, enrolment)

    def answer(self, turn: Turn, choice: Choice | None) -> dict[str, Any]:
        """The fields of the `Answer`, as plain values. The reply is noted."""
        recommender, _, ask, key, enrolment = turn
        answer: dict[str, Any]
        answer = recommender.describe(choice) if choice else {"items": [], "model": NO_OFFER, "notes": []}
        now = time.time()
        name = f"{int(now * 1000):011x}{self._random.getrandbits(52):013x}"  # in time order, which suits an index
        answer["id"], answer["arm"] = name, enrolment[1]
        shown = answer["model"], [offer["item"] for offer in answer["items"]]
        self.keeper.note(
            live.Impression(name, now, key, ask.visitor or None, ask.channel, ask.store, *shown, *enrolment)
        )
        self.keeper.metrics.replies(answer["model"]).inc()
        return answer

    def search(self, text: str, n: int, store: str | None) -> list[Product]:
        """Products by id or by words of their name, best sellers first."""
        edition = self.keeper.edition
        return edition.catalogue.search(text, n, among=self._available(edition, store))

    def similar(self, item: str, n: int, store: str | None) -> list[Offer]:
        """What the buyers of a product also buy, with nothing pinned and no best sellers to make up the number."""
        edition = self.keeper.edition
        ask = Ask.checked({"cart": [item], "n": n, "model": "item-knn", "rank_by": "chance"}, "the request")
        task = edition.recommender.prepare(ask, (), self._available(edition, store))
        task = task._replace(sieve=task.sieve._replace(pinned=NOTHING, fillers=NOTHING))
        return Reply(**edition.recommender.describe(edition.recommender.choose(task))).items

    def knows(self, customer: str) -> bool:
        """Whether the customer has bought anything, in the build or since."""
        key, recent = _key(customer), self.keeper.recent
        return key not in recent.erased and (key in recent.purchases or self.keeper.edition.recommender.knows(customer))

    def scores(self, customer: str) -> dict | None:
        """The customer's row of the customer table."""
        erased = _key(customer) in self.keeper.recent.erased
        return None if erased else self.keeper.edition.scores(customer_key(customer))

    def record(self, events: Sequence[Event]) -> Receipt:
        """Commit all the events, or none."""
        edition, now = self.keeper.edition, time.time()
        rows = [_row(event, edition, now, place) for place, event in enumerate(events)]
        duplicates = live.add_events(self.keeper.ledger, rows)
        self.keeper.metrics.events.inc(len(rows) - duplicates)
        return Receipt(accepted=len(rows) - duplicates, duplicates=duplicates)

    def restock(self, change: Availability) -> StockReceipt:
        """Commit changes to what a store has."""
        edition = self.keeper.edition
        available = {_own_id(edition, item): has for item, has in change.items.items()}
        live.set_stock(self.keeper.ledger, store_key(change.store), available)
        unknown = [item for item in available if edition.catalogue.find(item) is None]
        return StockReceipt(updated=len(available), unknown=unknown)

    def _available(self, edition: Edition, store: str | None) -> np.ndarray:
        """Which products a store may offer, worked out once for each edition and state of the stock."""
        recent, store, (stock, shelves) = self.keeper.recent, store_key(store), edition.shelves
        if stock is not recent.stock or len(shelves) > MOST_SHELVES:
            edition.shelves = recent.stock, (shelves := {})
        if store not in shelves:
            shelves[store] = edition.recommender.controls.available(store, recent.stock_of(store))
        return shelves[store]


def _key(customer: str | None) -> int | None:
    return live.signed(customer_key(customer)) if customer else None


def _own_id(edition: Edition, item: str) -> str:
    """The id under which a product is offered, if the text is its name or an alias."""
    row = edition.catalogue.find(item)
    return item if row is None else edition.catalogue.ids[row]


def _amount(edition: Edition, line: Line) -> float:
    if line.amount is not None:
        return line.amount
    row = edition.catalogue.find(line.item)
    return 0.0 if row is None else line.quantity * (edition.catalogue.product(row).price or 0.0)


def _row(event: Event, edition: Edition, now: float, place: int) -> live.EventRow:
    zone = ZoneInfo(edition.settings.timezone) if edition.settings.timezone else None
    when = event.time or datetime.fromtimestamp(now, zone)
    local = (when.astimezone(zone) if when.tzinfo else when).replace(tzinfo=None).isoformat(timespec="seconds")
    row = live.EventRow(event.id, event.type, now, local, _key(event.customer), event.visitor or None, event.reply)
    if event.type == "bought":
        amounts = [_amount(edition, line) for line in event.items or []]
        lines: list[dict[str, str | float]] = [
            {"item": _own_id(edition, line.item), "quantity": line.quantity, "amount": amount}
            for line, amount in zip(event.items or [], amounts, strict=True)
        ]
        return row._replace(lines=lines, total=sum(amounts) if event.total is None else event.total)
    if event.type != "added":  # opinions sent together keep their order, since the last word counts
        row = row._replace(at=now + place / 1e6)
    if event.type == "answered":
        if not any(event.question == q.text and event.answer in q.answers for q in edition.settings.kiosk.questions):
            raise InputError("That question and answer are not in [[serve.kiosk.questions]]. Reload the kiosk's page.")
        return row._replace(question=event.question, answer=event.answer)
    return row._replace(item=_own_id(edition, event.item or ""), good=event.good if event.type == "rated" else None)
