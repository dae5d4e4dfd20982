"""From a request to a reply: look up the customer, score products with a model, and apply the merchant's controls."""

from collections.abc import Callable, Collection, Sequence
from datetime import datetime
from typing import Any, cast, get_args

import numpy as np
from scipy.sparse import csr_array

from regulars.core.days import minute_of
from regulars.history.ids import customer_key
from regulars.offers import models
from regulars.offers.baskets import NO_SEGMENT, NOTHING, PurchaseHistory, Queries, Query
from regulars.offers.best_sellers import BestSellers
from regulars.offers.blend.model import BlendScorer
from regulars.offers.catalogue import Catalogue
from regulars.offers.controls import Controls
from regulars.offers.holdout import situation_of
from regulars.offers.knn import by_neighbours
from regulars.offers.models import Model, Personal, Scored
from regulars.offers.reply import Reply
from regulars.offers.request import ModelName, Request, Situation
from regulars.offers.settings import OfferSettings

Purchase = tuple[str, datetime]
"""A product's id or name, and the local time at which it was bought."""


class Recommender:
    """Answers requests from one build. Threads may share it.

    Args:
        record: Gives a fitted record by its name in `loading.RECORDS`. A model's is fetched when it is first used.
        catalogue: The build's products.
        settings: The merchant's controls and defaults.
        history: The customers' purchases.
        stores: Those that the orders name.
    """

    def __init__(
        self,
        record: Callable[[str], Any],
        catalogue: Catalogue,
        settings: OfferSettings,
        history: PurchaseHistory,
        stores: Collection[str] = (),
    ) -> None:
        self._record, self.catalogue, self.settings, self.history = record, catalogue, settings, history
        self.sellers: BestSellers = record("sellers")
        self.winners: dict[Situation, str] = record("findings").winners
        """The model that answers in place of the blend, wherever one clearly beat it in the backtest."""
        self.controls = Controls(catalogue, settings, self.sellers.overall, stores)
        self._popular = models.popular(self.sellers)
        self._models: dict[str, Model] = {"popular": self._popular, "segment-top": models.segment_top(self.sellers)}

    def model(self, name: ModelName) -> Model:
        """The model of that name, loaded on first use."""
        if name not in self._models:
            if name == "blend":
                self._models[name] = BlendScorer(self._record(name), self.catalogue, self.sellers)
            elif name.endswith("knn"):
                self._models[name] = by_neighbours(self._record(name), self.catalogue)
            else:
                first = [self._models["segment-top"]] if name == "segment-rules" else []
                self._models[name] = models.by_rules(self.settings.rules, self.catalogue, *first, self._popular)
        return self._models[name]

    def recommend(
        self, request: Request, *, purchases: Sequence[Purchase] = (), available: np.ndarray | None = None
    ) -> Reply:
        """The offers for a request, best first.

        Args:
            request: The customer, the cart and the filters.
            purchases: What the customer has bought since the build.
            available: What the request's store has now, from `Controls.available`. By default the settings decide.
        """
        return Reply(**self.reply_fields(request, purchases, available))

    def reply_fields(
        self, request: Request, purchases: Sequence[Purchase], available: np.ndarray | None, scored_only: bool = False
    ) -> dict[str, Any]:
        """`recommend`'s reply as plain values. With `scored_only`, nothing is pinned and no best sellers fill it up."""
        from regulars.offers.selection import PINNED

        query, notes = self._query(request, purchases)
        filters = self.controls.filters(request, query, available)
        if scored_only:
            filters = filters._replace(pinned=NOTHING, fillers=NOTHING)
        model, scored = self._score(request.model or self.settings.model, query, notes)
        ids, names, offers = self.catalogue.ids, self.catalogue.names, []
        if scored:
            items, places, values = filters.choose(scored.items, scored.scores, request.n)
            reasons = iter(scored.reasons(places[places >= 0]))
            for item, place, value in zip(items.tolist(), places.tolist(), values.tolist(), strict=True):
                if place >= 0:
                    score, reason = float(f"{value:.4g}"), next(reasons)
                    if request.discreet and isinstance(reason, Personal):
                        reason = "picked for you"
                else:
                    score, reason = 0.0, "chosen by the shop" if place == PINNED else self.sellers.sales_reason(item)
                offers.append({"item": ids[item], "name": names[item], "score": score, "reason": reason})
        return {"items": offers, "model": model, "notes": notes}

    def offers_for_each(self, history: PurchaseHistory, n: int, *, new_only: bool = False) -> np.ndarray:
        """Customers × n: the products that `recommend` would give each with an empty cart, padded with -1."""
        request, asked, new_only = Request(), self.settings.model, new_only or self.settings.repeats == "never"
        situation: Situation = "discovery" if new_only else "again"
        name, rows = self._first_choice(asked, situation), np.arange(len(history.keys))
        if isinstance(model := self.model(name), BlendScorer):
            no_carts = csr_array((len(rows), len(self.catalogue)), dtype=np.float32)
            queries = Queries(history.merged(self.catalogue.canonical), rows, no_carts, new_only)
            filters = self.controls.filters(request, Query(NOTHING, NOTHING, NOTHING))
            return model.choose_for_each(queries, situation, filters, n)
        chosen, alike = np.full((len(rows), n), -1, np.int32), rows
        if not new_only and not name.endswith("knn"):  # then customers of one segment get the same offers
            kinds = np.where((history.segments == NO_SEGMENT) & (name != asked), -1 - rows, history.segments)
            _, rows, alike = np.unique(kinds, return_index=True, return_inverse=True)
        for row in rows.tolist():
            query = history.query(row, self.catalogue.canonical, NOTHING, new_only)
            if scored := self._score(asked, query, [])[1]:
                items = self.controls.filters(request, query).choose(scored.items, scored.scores, n)[0]
                chosen[row, : len(items)] = items
        return chosen[rows[alike]]

    def knows(self, customer: str) -> bool:
        """Whether the build holds any order of the customer with this id."""
        return self.history.row(customer_key(customer)) is not None

    def _first_choice(self, asked: ModelName, situation: Situation) -> ModelName:
        """The model to try first. A winner that is a single signal was saved as the blend's network, so it is that."""
        winner = self.winners.get(situation)
        return cast(ModelName, winner) if asked == "blend" and winner in get_args(ModelName) else asked

    def _score(self, asked: ModelName, query: Query, notes: list[str]) -> tuple[ModelName, Scored | None]:
        """The model that answered and its scores, or None to show nothing. Each fallback is appended to `notes`."""
        if asked == "blend" and (winner := self.winners.get(situation := situation_of(query))):
            name = self._first_choice(asked, situation)
            if isinstance(answer := self.model(name)(query), Scored):
                notes.append(
                    f"For such requests “{winner}” clearly beat the blend on the latest orders, so it answers."
                )
                return name, answer
        if isinstance(answer := self.model(asked)(query), Scored):
            return asked, answer
        if answer.show_nothing:
            notes.append(f"{answer.why}.")
            return asked, None
        notes.append(f"{answer.why}, so these are best sellers.")
        return "popular", self._popular(query)

    def _query(self, request: Request, purchases: Sequence[Purchase]) -> tuple[Query, list[str]]:
        """The request in catalogue rows, with the customer's purchases; and notes on what was not found."""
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
        found = ((self.catalogue.find(item), time) for item, time in purchases)
        if fresh := [(item, minute_of(time)) for item, time in found if item is not None]:
            query = query.with_purchases(*map(list, zip(*fresh, strict=True)))
        return query, notes
