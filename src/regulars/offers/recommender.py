"""From a request to a reply: look up the customer, ask a model, filter."""

from collections.abc import Callable, Mapping, Sequence
from datetime import datetime
from typing import Any, NamedTuple, cast, get_args

import numpy as np

from regulars.core.days import minute_of
from regulars.core.errors import InputError
from regulars.history.ids import customer_key
from regulars.offers import models
from regulars.offers.baskets import NO_SEGMENT, NOTHING, PurchaseHistory, Query
from regulars.offers.best_sellers import BestSellers
from regulars.offers.catalogue import Catalogue
from regulars.offers.controls import Controls, Filters, selection
from regulars.offers.holdout import Situation, situation_of
from regulars.offers.models import BatchModel, Declined, Model, Scored
from regulars.offers.request import ModelName, Product, Reply, Request
from regulars.offers.settings import OfferSettings

Purchases = Sequence[tuple[str, datetime]]
"""Products bought, each with its local time."""


class PreparedRequest(NamedTuple):
    """A request, looked up and ready for a model."""

    model: ModelName
    n: int
    query: Query
    filters: Filters
    notes: list[str]


class Selection(NamedTuple):
    """The products chosen, as `Filters.choose` gives them, and the reasons for those chosen by score."""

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
        history: PurchaseHistory,
        sellers: BestSellers,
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

    def prepare(self, request: Request, purchases: Purchases, available: np.ndarray | None) -> PreparedRequest:
        """The first of the three steps of `recommend`, which a server takes for many requests at a time."""
        query, notes = self._query(request, purchases)
        filters = self.controls.filters(request, query, available)
        return PreparedRequest(request.model or self.settings.model, request.n, query, filters, notes)

    def choose(self, task: PreparedRequest) -> Selection:
        """The second step: ask the model, and filter."""
        asked, n, query, filters, notes = task
        name, scored = self._answer(asked, query, notes)
        if isinstance(scored, Declined):
            if scored.show_nothing:
                return Selection(name, [*notes, f"{scored.why}."])
            notes.append(f"{scored.why}, so these are best sellers.")
            name, scored = "popular", self._popular(query)
        _, places, _ = chosen = filters.choose(scored.items, scored.scores, n)
        return Selection(name, notes, chosen, scored.reasons(places[places >= 0]))

    def describe(self, choice: Selection) -> dict[str, Any]:
        """The last step: the fields of the `Reply`, as plain values."""
        (items, places, values), reasons = choice.chosen, iter(choice.reasons)
        ids, names, offers = self.catalogue.ids, self.catalogue.names, []
        for item, place, value in zip(items.tolist(), places.tolist(), values.tolist(), strict=True):
            if place >= 0:
                score, reason = float(f"{value:.4g}"), next(reasons)
            else:
                score, reason = (
                    0.0,
                    "chosen by the shop" if place == selection().PINNED else self.sellers.sales_reason(item),
                )
            offers.append({"item": ids[item], "name": names[item], "score": score, "reason": reason})
        return {"items": offers, "model": choice.model, "notes": choice.notes}

    def offers_for_each(self, history: PurchaseHistory, n: int) -> np.ndarray:
        """Customers × n: the products that `recommend` would give each with an empty cart, padded with -1."""
        canonical, new_only = self.catalogue.canonical, self.settings.repeats == "never"
        plain = Request(), Query(NOTHING, NOTHING, NOTHING)
        asked = self.settings.model
        name = self._first_choice(asked, "discovery" if new_only else "again")
        model, chosen = self.model(name), np.full((len(history.keys), n), -1, np.int32)
        if isinstance(model, BatchModel):
            model.choose_for_each(history, new_only, self.controls.filters(*plain), chosen)
            return chosen
        rows = alike = np.arange(len(chosen))
        if not new_only and not name.endswith("knn"):  # then customers of one segment get the same offers
            kinds = np.where((history.segments == NO_SEGMENT) & (name != asked), -1 - rows, history.segments)
            _, rows, alike = np.unique(kinds, return_index=True, return_inverse=True)
        for row in rows.tolist():
            query = history.query(row, canonical, NOTHING, new_only)
            if scored := models.score_or_fallback(lambda one: self._answer(asked, one, [])[1], self._popular, query):
                items = self.controls.filters(plain[0], query).choose(scored.items, scored.scores, n)[0]
                chosen[row, : len(items)] = items
        return chosen[rows[alike]]

    def _first_choice(self, asked: ModelName, situation: Situation) -> ModelName:
        """A winner that is no model of its own is a single signal, and the blend was saved with it in place."""
        winner = self.winners.get(situation)
        return cast(ModelName, winner) if asked == "blend" and winner in get_args(ModelName) else asked

    def _answer(self, asked: ModelName, query: Query, notes: list[str]) -> tuple[ModelName, Scored | Declined]:
        """Ask the model or, for the blend, one that beat it, as long as that one has an answer."""
        situation = situation_of(query)
        if asked == "blend" and (winner := self.winners.get(situation)):
            name = self._first_choice(asked, situation)
            if isinstance(scored := self.model(name)(query), Scored):
                notes.append(
                    f"For such requests “{winner}” clearly beat the blend on the latest orders, so it answers."
                )
                return name, scored
        return asked, self.model(asked)(query)

    def product(self, item: str) -> Product:
        """The name, category, price and picture of a product."""
        row = self.catalogue.find(item)
        if row is None:
            raise InputError(f"No product has the id or name {item!r}. Check it against the order file.")
        return self.catalogue.product(row)

    def knows(self, customer: str) -> bool:
        """Whether the build holds any order of this customer."""
        return self.history.row(customer_key(customer)) is not None

    def _query(self, request: Request, purchases: Purchases) -> tuple[Query, list[str]]:
        cart, unknown = self.catalogue.find_all(request.cart)
        if request.exclude:
            unknown += self.catalogue.find_all(request.exclude)[1]
        notes = [f"Not in the catalogue, so ignored: {', '.join(unknown[:10])}."] if unknown else []
        row = self.history.row(customer_key(request.customer)) if request.customer else None
        if request.customer and row is None and not purchases:
            notes.append("The customer has no orders in this build, and is treated as a guest.")
        cart.sort()
        new_only = (request.repeats or self.settings.repeats) == "never"
        query = self.history.query(row, self.catalogue.canonical, cart, new_only)
        if not purchases:
            return query, notes
        found = ((self.catalogue.find(item), time) for item, time in purchases)
        if fresh := [(item, minute_of(time)) for item, time in found if item is not None]:
            query = query.with_purchases(*map(list, zip(*fresh, strict=True)))
        return query, notes
