"""The fitted blend, and its answers and reasons."""

import threading
from functools import partial

import numpy as np

from regulars.core.record import Record
from regulars.offers.baskets import NO_SEGMENT, History, Question
from regulars.offers.blend.layout import PARTNER, Bench, Group, Reach, Signal
from regulars.offers.blend.network import Network
from regulars.offers.blend.novelties import Novelties
from regulars.offers.blend.signals import Signals
from regulars.offers.catalogue import Catalogue
from regulars.offers.controls import Sieve
from regulars.offers.exam import Situation, situation_of
from regulars.offers.models import Scored
from regulars.offers.sellers import Sellers

LEAST_LIFT = 1.2
_EVIDENCE = np.array(
    [Signal.OWN_ORDERS, Signal.BEST_PAIR, PARTNER, Signal.SOLD, Signal.SOLD_THIS_MONTH, Signal.SEGMENT]
)[:, None]
_threads = threading.local()


class Blend(Record):
    """What is saved."""

    signals: Signals
    networks: dict[Situation, Network]
    reaches: dict[Situation, Reach]
    novelties: Novelties


class Blender:
    """The blend as a model. An answer lives in its thread's bench, so it must be used before the next is asked."""

    def __init__(self, blend: Blend, catalogue: Catalogue, sellers: Sellers) -> None:
        self.blend, self.catalogue, self.sellers = blend, catalogue, sellers
        self._novelties = blend.novelties.heirs, np.float32(blend.novelties.share)

    def _bench(self) -> Bench:
        signals = self.blend.signals
        size = len(signals.traits), signals.orders.shape[0]
        if getattr(_threads, "size", None) != size:
            _threads.size, _threads.bench = size, signals.bench()
        return _threads.bench

    def __call__(self, question: Question) -> Scored:
        """Each candidate's chance of being the next product chosen."""
        from regulars.offers.blend import gathering, weighing

        blend, situation, bench, cart = self.blend, situation_of(question), self._bench(), question.cart
        network = blend.networks[situation].packed
        known = np.unique(blend.novelties.stand_ins[cart]) if blend.novelties.share else cart
        asked = known, *question[1:5]
        first, count = gathering.gather(blend.signals.packed, tuple(blend.reaches[situation]), asked, tuple(bench))
        weighing.weigh(network, bench.signals, first, count, bench.scores)
        total = weighing.lend(self._novelties, bench.items, bench.scores, first, count)
        return Scored(bench.items[:total], bench.scores[:total], partial(self._reasons, question, bench, first, count))

    def choose_for_each(self, history: History, new_only: bool, sieve: Sieve, chosen: np.ndarray) -> None:
        """Write each customer's offers for an empty cart into their row of `chosen`."""
        from regulars.offers.blend.weighing import choose_for_each

        blend = self.blend
        situations: tuple[Situation, ...] = "discovery" if new_only else "again", "guest"
        plans = tuple((tuple(blend.reaches[situation]), blend.networks[situation].packed) for situation in situations)
        asked = history.segments, history.starts, self.catalogue.same[history.items], history.minutes, new_only
        choose_for_each(blend.signals.packed, plans, self._novelties, asked, tuple(sieve), tuple(self._bench()), chosen)

    def _reasons(self, question: Question, bench: Bench, first: int, count: int, places: np.ndarray) -> list[str]:
        """Name the group of signals without which the product would fall furthest, if it is one that lifted it.

        Sales are named only when nothing about this customer or cart lifted it.
        """
        from regulars.offers.blend.weighing import lifts

        situation, weighed = situation_of(question), np.minimum(places, count - 1)
        factors = lifts(self.blend.networks[situation].packed, bench.signals, first, count, weighed).tolist()
        candidates = zip(places.tolist(), bench.items[places].tolist(), factors, strict=True)
        evidence, names = bench.signals[_EVIDENCE, weighed].T.tolist(), self.catalogue.names
        cart, reasons = question.cart.tolist(), []
        all_read = len(question.items) <= self.blend.reaches[situation].lines
        for (place, item, factor), (orders, paired, partner, sold, lately, in_segment) in zip(
            candidates, evidence, strict=True
        ):
            factor[Group.OWN] *= orders > 0
            factor[Group.SEGMENT] *= question.segment != NO_SEGMENT and in_segment > sold
            group = factor.index(lift := max(factor))
            if place >= count:
                reason = f"new, and like {names[self.blend.novelties.stand_ins[item]]}"
            elif lift < LEAST_LIFT:
                reason = "selling well lately" if lately > 1.5 * sold else self.sellers.standing(item)
            elif group == Group.OWN:
                times = int(orders if all_read else np.count_nonzero(question.items == item))
                reason = "bought before" if times < 2 else f"bought {times} times before"
            elif group == Group.CART and paired:
                reason = f"often bought with {'' if partner in cart else 'products like '}{names[int(partner)]}"
            elif group == Group.CART:
                reason = "goes with this cart"
            elif group == Group.PEERS:
                reason = "bought by customers with similar purchases"
            else:
                reason = f"a favourite in the segment {self.sellers.segment_names[question.segment]}"
            reasons.append(reason)
        return reasons
