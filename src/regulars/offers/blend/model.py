"""The fitted blend, and the model that scores queries with it and words its reasons."""

import threading
from functools import cache, partial
from typing import Annotated

import numpy as np
from pydantic import Field

from regulars.core.record import Record
from regulars.offers.baskets import Queries, Query
from regulars.offers.best_sellers import BestSellers
from regulars.offers.blend.cold_start import ColdStart
from regulars.offers.blend.layout import CandidateLimits, Reason
from regulars.offers.blend.network import RankingNetwork
from regulars.offers.blend.signals import Signals
from regulars.offers.catalogue import Catalogue
from regulars.offers.controls import Filters
from regulars.offers.cooccurrence import Cooccurrence
from regulars.offers.holdout import situation_of
from regulars.offers.models import Personal, Scored, segment_reason
from regulars.offers.request import Situation

_threads = threading.local()


class Blend(Record):
    """The blend as it is saved: its signal tables, and a network and candidate limits for each situation."""

    signals: Signals
    networks: dict[Situation, RankingNetwork]
    limits: Annotated[dict[Situation, CandidateLimits], Field(alias="reaches")]
    cold_start: Annotated[ColdStart, Field(alias="novelties")]
    pairs: Cooccurrence


class BlendScorer:
    """The blend as a `Model`. Its scores are views of the thread's workspace, so use them before the next call."""

    def __init__(self, blend: Blend, catalogue: Catalogue, sellers: BestSellers) -> None:
        self.blend, self.catalogue, self.sellers = blend, catalogue, sellers
        self._cold_start = blend.cold_start.heirs, np.float32(blend.cold_start.share)
        self._size = len(blend.signals.traits), blend.signals.orders.shape[0]
        self._plans = {name: (tuple(blend.limits[name]), network.packed) for name, network in blend.networks.items()}
        self._words = cache(self._in_words)

    def _workspace(self) -> tuple:
        if getattr(_threads, "size", None) != self._size:
            _threads.size, _threads.workspace = self._size, tuple(self.blend.signals.workspace())
        return _threads.workspace

    def __call__(self, query: Query) -> Scored:
        """Each candidate's chance of being the next product chosen."""
        from regulars.offers.blend import candidates, scoring  # these load Numba

        blend, (limits, network) = self.blend, self._plans[situation_of(query)]
        items, signals, scores, *_ = workspace = self._workspace()
        asked = query[:5]
        known = (np.unique(blend.cold_start.stand_ins[query.cart]), *asked[1:]) if blend.cold_start.share else asked
        first, count = span = candidates.generate_candidates(blend.signals.packed, limits, known, workspace)
        scoring.score_candidates(network, signals, first, count, scores)
        total = scoring.add_cold_start(self._cold_start, items, scores, first, count)
        explain = partial(scoring.explain, network, blend.pairs.packed, asked, items, signals, span)
        return Scored(items[:total], scores[:total], lambda places: list(map(self._words, *explain(places).tolist())))

    def choose_for_each(self, queries: Queries, situation: Situation, filters: Filters, n: int) -> np.ndarray:
        """Queries × n: their offers, padded with -1, from one compiled loop.

        Where the blend can, it answers a customer who has bought no product as a guest.
        """
        from regulars.offers.blend.scoring import choose_for_each

        plans = self._plans[situation], self._plans.get("guest", self._plans[situation])
        signals, chosen = self.blend.signals.packed, np.full((len(queries.rows), n), -1, np.int32)
        choose_for_each(signals, plans, self._cold_start, queries.packed(), tuple(filters), self._workspace(), chosen)
        return chosen

    def _in_words(self, reason: int, about: int) -> str:
        names = self.catalogue.names
        match reason:
            case Reason.NEW:
                return f"new, and like {names[self.blend.cold_start.stand_ins[about]]}"
            case Reason.SELLING_LATELY:
                return "selling well lately"
            case Reason.SELLING:
                return self.sellers.sales_reason(about)
            case Reason.BOUGHT_BEFORE:
                times = {1: "", 2: " twice"}.get(about, f" {about} times")
                return Personal(f"bought{times} before")
            case Reason.PAIRED:
                return f"often bought with {names[about]}"
            case Reason.PAIRED_WITH_LIKE:
                return f"often bought with products like {names[about]}"
            case Reason.CART:
                return "goes with this cart"
            case Reason.PEERS:
                return Personal("bought by customers with similar purchases")
        return segment_reason(self.sellers.segment_names[about])
