"""From a request to a reply: look up the customer, ask a model, filter."""

from collections.abc import Callable, Mapping, Sequence
from datetime import datetime

import numpy as np

from regulars.core.errors import InputError
from regulars.offers import models
from regulars.offers.baskets import NO_SEGMENT, History, Question, minute_of
from regulars.offers.catalogue import Catalogue
from regulars.offers.controls import Controls, Sieve
from regulars.offers.models import BEST_SELLER, Declined, Model, Scored
from regulars.offers.request import ModelName, Offer, Product, Reply, Request
from regulars.offers.sellers import Sellers
from regulars.offers.settings import OfferSettings
from regulars.orders.ids import customer_key

Purchases = Sequence[tuple[str, datetime]]
"""Products bought, each with its local time."""
NOTHING = np.empty(0, np.int32)


class Recommender:
    """Answers requests from one build. Threads may share it."""

    def __init__(
        self,
        catalogue: Catalogue,
        settings: OfferSettings,
        history: History,
        sellers: Sellers,
        learned: Mapping[ModelName, Callable[[], Model]],
    ) -> None:
        """`learned` opens each of the larger models, the first time that it is asked for."""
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

    def recommend(
        self, request: Request, *, purchases: Purchases = (), stock: Mapping[str, bool] | None = None
    ) -> Reply:
        """The offers for a request.

        `purchases` are the customer's since the build. `stock` says, for any products, whether the request's store
        has them now.
        """
        question, notes = self._question(request, purchases)
        sieve = self.controls.sieve(request, question, stock)
        name = request.model or self.settings.model
        scored = self.model(name)(question)
        if isinstance(scored, Declined):
            if scored.show_nothing:
                return Reply(items=[], model=name, notes=[*notes, f"{scored.why}."])
            notes.append(f"{scored.why}, so these are best sellers.")
            name, scored = "popular", self._popular(question)
        return Reply(items=self._offers(scored, sieve, request.n), model=name, notes=notes)

    def similar(self, item: str, n: int = 10) -> list[Offer]:
        """Products that the buyers of this one also buy."""
        self.product(item)
        return self.recommend(Request.checked({"cart": [item], "n": n, "model": "item-knn"}, "the request")).items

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
        notes = [f"Not in the catalogue, so ignored: {', '.join(unknown[:10])}."] if unknown else []
        items, minutes, segment = NOTHING, NOTHING, NO_SEGMENT
        if request.customer and (row := self.history.row(customer_key(request.customer))) is not None:
            items, minutes = self.history.purchases(row)
            items, minutes, segment = self.catalogue.same[items], minutes.copy(), int(self.history.segments[row])
        elif request.customer and not purchases:
            notes.append("The customer has no orders in this build, and is treated as a guest.")
        found = ((self.catalogue.find(item), minute_of(time)) for item, time in purchases)
        if fresh := [purchase for purchase in found if purchase[0] is not None]:
            items, minutes = np.hstack([[items, minutes], np.array(fresh, np.int32).T])
            by_time = np.argsort(minutes, kind="stable")
            items, minutes = items[by_time], minutes[by_time]
        new_only = (request.repeats or self.settings.repeats) == "never"
        return Question(np.sort(cart), items, minutes, segment, new_only), notes

    def _offers(self, scored: Scored, sieve: Sieve, n: int) -> list[Offer]:
        from regulars.offers.choosing import PINNED

        chosen, places = sieve.choose(scored.items, scored.scores, n)
        earned = places[places >= 0]
        scores = iter((scored.scores[earned] * sieve.worth[scored.items[earned]]).tolist())
        reasons = iter(scored.reasons(earned))
        offers = []
        for item, place in zip(chosen.tolist(), places.tolist(), strict=True):
            if place >= 0:
                score, reason = float(f"{next(scores):.4g}"), next(reasons)
            elif place == PINNED:
                score, reason = 0.0, "chosen by the shop"
            else:
                score, reason = 0.0, BEST_SELLER if self.sellers.overall[item] else "also in the range"
            name = self.catalogue.names[item]
            offers.append(Offer(item=self.catalogue.ids[item], name=name, score=score, reason=reason))
        return offers
