"""From a request to a reply: look up the customer, ask a model, filter."""

from collections.abc import Callable, Mapping, Sequence
from datetime import datetime
from typing import Any, NamedTuple, cast, get_args

import numpy as np

from regulars.core.errors import InputError
from regulars.history.ids import customer_key
from regulars.offers import models
from regulars.offers.baskets import NO_SEGMENT, NOTHING, History, Question, minute_of
from regulars.offers.catalogue import Catalogue
from regulars.offers.controls import Controls, Sieve, choosing
from regulars.offers.exam import Situation, situation_of
from regulars.offers.models import BatchModel, Declined, Model, Scored
from regulars.offers.request import ModelName, Product, Reply, Request
from regulars.offers.sellers import Sellers
from regulars.offers.settings import OfferSettings

Purchases = Sequence[tuple[str, datetime]]
"""Products bought, each with its local time."""


class Task(NamedTuple):
    """A request, looked up and ready for a model."""

    model: ModelName
    n: int
    question: Question
    sieve: Sieve
    notes: list[str]


class Choice(NamedTuple):
    """The products chosen, as `Sieve.choose` gives them, and the reasons for those chosen by score."""

    model: ModelName
    notes: list[str]
    chosen: tuple[np.ndarray, np.ndarray, np.ndarray] = (NOTHING, NOTHING, NOTHING)
    reasons: Sequence[str] = ()


class Recommender:
    """Answers requests from one build. Threads may share it."""

    def __init__(
        self,
        catalogue: Catalogue,
        settings: OfferSettings,
        history: History,
        sellers: Sellers,
        learned: Mapping[ModelName, Callable[[], Model]],
        winners: Mapping[Situation, str],
    ) -> None:
        """`learned` opens each of the larger models, the first time that it is asked for.

        `winners` names the model that answers in place of the blend, wherever one clearly beat it.
        """
        self.winners = winners
        self.catalogue, self.settings, self.history, self.sellers = catalogue, settings, history, sellers
        self.controls = Controls(catalogue, settings, sellers.overall)
        self._popular, by_segment = models.popular(sellers), models.segment_top(sellers)
        self._models: dict[ModelName, Model] = {"popular": self._popular, "segment-top": by_segment}
        self._openers: dict[ModelName, Callable[[], Model]] = {
            "rules": lambda: models.by_rules(settings.rules, catalogue, self._popular),
            "segment-rules": lambda: models.by_rules(settings.rules, catalogue, by_segment, self._popular),
            **learned,
        }

    def model(self, name: ModelName) -> Model:
        """A model by name."""
        if name not in self._models:
            self._models[name] = self._openers[name]()
        return self._models[name]

    def recommend(self, request: Request, *, purchases: Purchases = (), available: np.ndarray | None = None) -> Reply:
        """The offers for a request.

        `purchases` are the customer's since the build. `available`, from `controls.available`, is what the request's
        store has now.
        """
        return Reply(**self.describe(self.choose(self.prepare(request, purchases, available))))

    def prepare(self, request: Request, purchases: Purchases, available: np.ndarray | None) -> Task:
        """The first of the three steps of `recommend`, which a server takes for many requests at a time."""
        question, notes = self._question(request, purchases)
        sieve = self.controls.sieve(request, question, available)
        return Task(request.model or self.settings.model, request.n, question, sieve, notes)

    def choose(self, task: Task) -> Choice:
        """The second step: ask the model, and filter."""
        asked, n, question, sieve, notes = task
        name, scored = self._answer(asked, question, notes)
        if isinstance(scored, Declined):
            if scored.show_nothing:
                return Choice(name, [*notes, f"{scored.why}."])
            notes.append(f"{scored.why}, so these are best sellers.")
            name, scored = "popular", self._popular(question)
        _, places, _ = chosen = sieve.choose(scored.items, scored.scores, n)
        return Choice(name, notes, chosen, scored.reasons(places[places >= 0]))

    def describe(self, choice: Choice) -> dict[str, Any]:
        """The last step: the fields of the `Reply`, as plain values."""
        (items, places, values), reasons = choice.chosen, iter(choice.reasons)
        ids, names, offers = self.catalogue.ids, self.catalogue.names, []
        for item, place, value in zip(items.tolist(), places.tolist(), values.tolist(), strict=True):
            if place >= 0:
                score, reason = float(f"{value:.4g}"), next(reasons)
            else:
                score, reason = 0.0, "chosen by the shop" if place == choosing().PINNED else self.sellers.standing(item)
            offers.append({"item": ids[item], "name": names[item], "score": score, "reason": reason})
        return {"items": offers, "model": choice.model, "notes": choice.notes}

    def offers_for_each(self, history: History, n: int) -> np.ndarray:
        """Customers × n: the products that `recommend` would give each with an empty cart, padded with -1."""
        same, new_only = self.catalogue.same, self.settings.repeats == "never"
        plain = Request(), Question(NOTHING, NOTHING, NOTHING)
        asked = self.settings.model
        name = self._first_choice(asked, "discovery" if new_only else "again")
        model, chosen = self.model(name), np.full((len(history.keys), n), -1, np.int32)
        if isinstance(model, BatchModel):
            model.choose_for_each(history, new_only, self.controls.sieve(*plain), chosen)
            return chosen
        rows = alike = np.arange(len(chosen))
        if not new_only and not name.endswith("knn"):  # then customers of one segment get the same offers
            kinds = np.where((history.segments == NO_SEGMENT) & (name != asked), -1 - rows, history.segments)
            _, rows, alike = np.unique(kinds, return_index=True, return_inverse=True)
        for row in rows.tolist():
            question = history.question(row, same, NOTHING, new_only)
            if scored := models.or_else(lambda one: self._answer(asked, one, [])[1], self._popular, question):
                items = self.controls.sieve(plain[0], question).choose(scored.items, scored.scores, n)[0]
                chosen[row, : len(items)] = items
        return chosen[rows[alike]]

    def _first_choice(self, asked: ModelName, situation: Situation) -> ModelName:
        """A winner that is no model of its own is a single signal, and the blend was saved with it in place."""
        winner = self.winners.get(situation)
        return cast(ModelName, winner) if asked == "blend" and winner in get_args(ModelName) else asked

    def _answer(self, asked: ModelName, question: Question, notes: list[str]) -> tuple[ModelName, Scored | Declined]:
        """Ask the model or, for the blend, one that beat it, as long as that one has an answer."""
        situation = situation_of(question)
        if asked == "blend" and (winner := self.winners.get(situation)):
            name = self._first_choice(asked, situation)
            if isinstance(scored := self.model(name)(question), Scored):
                notes.append(
                    f"For such requests “{winner}” clearly beat the blend on the latest orders, so it answers."
                )
                return name, scored
        return asked, self.model(asked)(question)

    def product(self, item: str) -> Product:
        """The name, category, price and picture of a product."""
        row = self.catalogue.find(item)
        if row is None:
            raise InputError(f"No product has the id or name {item!r}. Check it against the order file.")
        return self.catalogue.product(row)

    def knows(self, customer: str) -> bool:
        """Whether the build holds any order of this customer."""
        return self.history.row(customer_key(customer)) is not None

    def _question(self, request: Request, purchases: Purchases) -> tuple[Question, list[str]]:
        cart, unknown = self.catalogue.find_all(request.cart)
        if request.exclude:
            unknown += self.catalogue.find_all(request.exclude)[1]
        notes = [f"Not in the catalogue, so ignored: {', '.join(unknown[:10])}."] if unknown else []
        row = self.history.row(customer_key(request.customer)) if request.customer else None
        if request.customer and row is None and not purchases:
            notes.append("The customer has no orders in this build, and is treated as a guest.")
        cart.sort()
        new_only = (request.repeats or self.settings.repeats) == "never"
        question = self.history.question(row, self.catalogue.same, cart, new_only)
        if not purchases:
            return question, notes
        found = ((self.catalogue.find(item), time) for item, time in purchases)
        if fresh := [(item, minute_of(time)) for item, time in found if item is not None]:
            question = question.with_purchases(*map(list, zip(*fresh, strict=True)))
        return question, notes
