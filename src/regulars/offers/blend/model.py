"""The fitted blend, and its answers and reasons."""

import threading
from functools import cache, partial
from types import ModuleType

import numpy as np

from regulars.core.record import Record
from regulars.offers.baskets import History, Question
from regulars.offers.blend.layout import Bench, Reach, Reason
from regulars.offers.blend.network import Network
from regulars.offers.blend.novelties import Novelties
from regulars.offers.blend.signals import Signals
from regulars.offers.catalogue import Catalogue
from regulars.offers.controls import Sieve
from regulars.offers.exam import Situation, situation_of
from regulars.offers.models import Scored
from regulars.offers.sellers import Sellers
from regulars.offers.together import Pairs

_threads = threading.local()


@cache
def _loops() -> tuple[ModuleType, ModuleType]:
    """They load Numba, and so are imported on first use."""
    from regulars.offers.blend import gathering, weighing

    return gathering, weighing


class Blend(Record):
    """What is saved."""

    signals: Signals
    networks: dict[Situation, Network]
    reaches: dict[Situation, Reach]
    novelties: Novelties
    pairs: Pairs


class Blender:
    """The blend as a model. An answer lives in its thread's bench, so it must be used before the next is asked."""

    def __init__(self, blend: Blend, catalogue: Catalogue, sellers: Sellers) -> None:
        self.blend, self.catalogue, self.sellers = blend, catalogue, sellers
        self._novelties = blend.novelties.heirs, np.float32(blend.novelties.share)
        self._size = len(blend.signals.traits), blend.signals.orders.shape[0]
        self._plans = {name: (tuple(blend.reaches[name]), network.packed) for name, network in blend.networks.items()}
        self._words = cache(self._in_words)

    def _bench(self) -> Bench:
        if getattr(_threads, "size", None) != self._size:
            _threads.size, _threads.bench = self._size, self.blend.signals.bench()
        return _threads.bench

    def __call__(self, question: Question) -> Scored:
        """Each candidate's chance of being the next product chosen."""
        (gathering, weighing), (reach, network) = _loops(), self._plans[situation_of(question)]
        novelties, bench, asked = self.blend.novelties, self._bench(), question[:5]
        known = (np.unique(novelties.stand_ins[question.cart]), *asked[1:]) if novelties.share else asked
        first, count = span = gathering.gather(self.blend.signals.packed, reach, known, tuple(bench))
        weighing.weigh(network, bench.signals, first, count, bench.scores)
        total = weighing.lend(self._novelties, bench.items, bench.scores, first, count)
        explain = partial(weighing.explain, network, self.blend.pairs.packed, asked, bench.items, bench.signals, span)
        return Scored(
            bench.items[:total], bench.scores[:total], lambda places: list(map(self._words, *explain(places).tolist()))
        )

    def choose_for_each(self, history: History, new_only: bool, sieve: Sieve, chosen: np.ndarray) -> None:
        """Write each customer's offers for an empty cart into their row of `chosen`."""
        _, weighing = _loops()
        plans = self._plans["discovery" if new_only else "again"], self._plans["guest"]
        asked = history.segments, history.starts, self.catalogue.same[history.items], history.minutes, new_only
        signals, bench = self.blend.signals.packed, tuple(self._bench())
        weighing.choose_for_each(signals, plans, self._novelties, asked, tuple(sieve), bench, chosen)

    def _in_words(self, reason: int, about: int) -> str:
        names = self.catalogue.names
        match reason:
            case Reason.NEW:
                return f"new, and like {names[self.blend.novelties.stand_ins[about]]}"
            case Reason.SELLING_LATELY:
                return "selling well lately"
            case Reason.SELLING:
                return self.sellers.standing(about)
            case Reason.BOUGHT_BEFORE:
                return {1: "bought before", 2: "bought twice before"}.get(about, f"bought {about} times before")
            case Reason.PAIRED:
                return f"often bought with {names[about]}"
            case Reason.PAIRED_WITH_LIKE:
                return f"often bought with products like {names[about]}"
            case Reason.CART:
                return "goes with this cart"
            case Reason.PEERS:
                return "bought by customers with similar purchases"
        return f"a favourite in the segment {self.sellers.segment_names[about]}"
