"""Fitting every model: learn the blend's weights and compare the models on a time split, then refit on all."""

from collections.abc import Callable
from datetime import date, datetime, timedelta
from typing import NamedTuple

import numpy as np
import polars as pl

from regulars.core.errors import UnsupportedError
from regulars.core.record import Record, once
from regulars.history import Shard
from regulars.offers import models
from regulars.offers.baskets import DAY, Baskets, History
from regulars.offers.blend.layout import Reach, Signal
from regulars.offers.blend.learning import Learner
from regulars.offers.blend.model import Blend, Blender
from regulars.offers.blend.network import Network
from regulars.offers.blend.novelties import Novelties
from regulars.offers.blend.signals import Signals
from regulars.offers.catalogue import Catalogue
from regulars.offers.comparison import Comparison, Examiner, Round
from regulars.offers.controls import Controls
from regulars.offers.exam import SITUATIONS, Exam, Situation
from regulars.offers.knn import buyer_matrix, by_neighbours
from regulars.offers.neighbours import Evaluation, ItemKnn, UserKnn, evaluate, fit_item_knn, fit_user_knn
from regulars.offers.sellers import Sellers
from regulars.offers.settings import OfferSettings
from regulars.offers.together import Pairs

HELD_OUT = 0.2  # of the orders
LONGEST_DAYS = 90
ENOUGH_ORDERS = 5000
TESTED = 0.35  # of the held-out orders, the latest
EARLIER_SPLITS = 2
MANY_CUSTOMERS = 50_000
REACHES: dict[Situation, Reach] = {
    "cart": Reach(sellers=150, lines=3000, links=1000),
    "guest cart": Reach(sellers=150, lines=0, links=0),
    "again": Reach(sellers=150, lines=3000, links=600),
    "discovery": Reach(sellers=800, lines=3000, links=6000),
    "guest": Reach(sellers=200, lines=0, links=0),
}
HIDDEN_UNITS: dict[Situation, int] = {"cart": 16, "guest cart": 16, "again": 32, "discovery": 40, "guest": 8}
NARROW = Reach(sellers=20, lines=200, links=30)
"""For the situation of the offer columns, in a shop with many customers."""
LEARNT_FROM: dict[Situation, int] = {"cart": 12_000, "guest cart": 5000, "again": 4000, "discovery": 4000, "guest": 600}
TESTED_ON: dict[Situation, int] = {"cart": 1000, "guest cart": 600, "again": 400, "discovery": 400, "guest": 300}
SINGLE_SIGNALS: dict[str, tuple[Signal, tuple[Situation, ...]]] = {
    "own favourites": (Signal.OWN_ORDERS, ("cart", "again")),
    "bought together": (Signal.GIVEN_CART, ("cart", "guest cart")),
    "EASE": (Signal.EASE, ("cart", "guest cart")),
    "recent best sellers": (Signal.SOLD_THIS_MONTH, SITUATIONS),
}
Knn = dict[str, ItemKnn | UserKnn]
Segmenter = Callable[[Shard], np.ndarray]
"""Gives each of a shard's customers their place in the list of segments, or -1."""


class Findings(Record):
    """What the Offers page shows."""

    orders: int
    """How many were learnt from."""
    comparison: Comparison | None
    neighbours: Evaluation | None
    together: pl.DataFrame

    @property
    def winners(self) -> dict[Situation, str]:
        """The situations in which another model clearly beat the blend."""
        rounds = self.comparison.rounds if self.comparison else []
        return {one.situation: one.winner for one in rounds if one.winner}


class Fitted(NamedTuple):
    """The models, and how they did."""

    sellers: Sellers
    blend: Blend
    knn: Knn
    findings: Findings


class Setup(NamedTuple):
    """What stays the same however many of the orders are known."""

    catalogue: Catalogue
    settings: OfferSettings
    segmenter: Segmenter
    segment_names: list[str]


class Knowledge:
    """What can be fitted on the orders up to some moment."""

    def __init__(self, shard: Shard, setup: Setup) -> None:
        self.shard, self.setup, self.same = shard, setup, setup.catalogue.same
        self.baskets, self.segments = Baskets.of(shard, self.same), setup.segmenter(shard)

    @once
    def sellers(self) -> Sellers:
        """Best sellers."""
        return Sellers.fit(self.baskets, self.segments, self.setup.segment_names)

    @once
    def signals(self) -> Signals:
        """The blend's tables."""
        return Signals.fit(self.baskets, self.setup.catalogue, self.segments, len(self.setup.segment_names))

    def knn(self, like: Knn | None = None) -> Knn:
        """Both neighbour models, with the k of earlier ones if there are any."""
        settings = self.setup.settings.neighbours
        matrix = buyer_matrix(self.shard, self.baskets, self.same, settings)
        for_items, for_users = (like[name].settings if like else settings for name in ("item-knn", "user-knn"))
        return {"item-knn": fit_item_knn(matrix, for_items), "user-knn": fit_user_knn(matrix, for_users)}

    @once
    def split(self) -> "tuple[Knowledge, Exam, np.ndarray] | None":
        """What was known before the latest orders, questions about those, and their rows, oldest first."""
        minutes = np.sort(self.baskets.minutes)
        busy = min(minutes[-1] - LONGEST_DAYS * DAY, minutes[-min(ENOUGH_ORDERS, len(minutes))])
        start = max(minutes[int(len(minutes) * (1 - HELD_OUT))], busy)
        if start == minutes[0]:
            return None
        before = Knowledge(self.shard.where(pl.col("time") < _moment(start)), self.setup)
        history = History.of(before.shard, before.segments)
        keys = self.shard.customers["key"].to_numpy()
        rows = np.full(len(keys) + 1, -1)
        rows[np.searchsorted(keys, history.keys)] = np.where(np.diff(history.starts), np.arange(len(history.keys)), -1)
        later = np.flatnonzero(self.baskets.minutes >= start)
        later = later[np.argsort(self.baskets.minutes[later], kind="stable")]
        return before, Exam(self.baskets, rows[self.baskets.owners], history, self.same), later


def _moment(minute: int) -> datetime:
    return datetime(1970, 1, 1) + timedelta(minutes=int(minute))


def fit_offers(shard: Shard, setup: Setup, n_customers: int) -> Fitted:
    """Fit on a shard that holds everyone, or a sample of a shop with that many customers."""
    if not len(shard.baskets):
        raise UnsupportedError("Offers need orders that name a product, and there are none.")
    now, reaches = Knowledge(shard, setup), dict(REACHES)
    if n_customers > MANY_CUSTOMERS:
        reaches["discovery" if setup.settings.repeats == "never" else "again"] = NARROW
    learners = {situation: Learner(reach, HIDDEN_UNITS[situation]) for situation, reach in reaches.items()}
    comparison, neighbours, knn = None, None, None
    if split := now.split:
        before, exam, later = split
        knn = before.knn()
        comparison = _learn_and_compare(before, exam, later, learners, knn)
        neighbours = _thesis_test(before, now, knn)
    pairs = Pairs.fit(now.baskets)
    together = pairs.strongest(setup.catalogue.names)
    findings = Findings(orders=len(now.baskets), comparison=comparison, neighbours=neighbours, together=together)
    networks = {situation: learner.network for situation, learner in learners.items()}
    networks |= {situation: _alone(name) for situation, name in findings.winners.items() if name in SINGLE_SIGNALS}
    novelties = Novelties.fit(setup.catalogue, now.sellers.overall)
    blend = Blend(signals=now.signals, networks=networks, reaches=reaches, novelties=novelties, pairs=pairs)
    return Fitted(now.sellers, blend, now.knn(knn), findings)


def _alone(name: str) -> Network:
    """Ranks by one signal, with overall sales to break ties."""
    return Network.linear({Signal.SOLD: (1e5, 0.001), SINGLE_SIGNALS[name][0]: (1e4, 1)})


def _learn_and_compare(
    before: Knowledge,
    exam: Exam,
    later: np.ndarray,
    learners: dict[Situation, Learner],
    knn: Knn,
) -> Comparison:
    """Learn from the earlier held-out orders and test on the latest; only then learn from those too."""
    learnt, tested = np.split(later, [int(len(later) * (1 - TESTED))])
    catalogue, sellers = before.setup.catalogue, before.sellers
    controls = Controls(catalogue, OfferSettings(), sellers.overall)
    examiner = Examiner(controls, models.popular(sellers), sellers.n_sold)
    mostly_guests = np.mean(exam.rows[later] < 0) > 0.5
    rounds: list[Round | None] = []
    for situation, learner in learners.items():
        wanted = LEARNT_FROM["cart" if situation == "guest cart" and mostly_guests else situation]
        cases = exam.cases(situation, learnt, wanted, reuse=True)
        learner.add(before.signals, cases)
        if cases:
            _top_up(learner, situation, before, wanted - len(cases), wanted // 4)
        learner.train()
        rivals = _rivals(before, situation, learner, knn)
        rounds.append(examiner.round(situation, exam.cases(situation, tested, TESTED_ON[situation]), rivals))
        # With no cart, a customer's question is best made from all of their held-out orders.
        orders, most = (later, wanted * 2 // 3) if situation in {"again", "discovery"} else (tested, wanted // 3)
        learner.add(before.signals, exam.cases(situation, orders, most, reuse=True))
        learner.finish()
    days: list[date] = [_moment(minute).date() for minute in (before.signals.now, exam.later.minutes[tested[0]])]
    return Comparison(
        offers=examiner.offers, known_until=days[0], tested_from=days[1], rounds=list(filter(None, rounds))
    )


def _top_up(learner: Learner, situation: Situation, known: Knowledge, missing: int, near_enough: int) -> None:
    """Learn from earlier splits too, where the latest gave too few questions."""
    for _ in range(EARLIER_SPLITS):
        if missing <= near_enough or known.split is None:
            return
        known, exam, later = known.split
        cases = exam.cases(situation, later, missing, reuse=True)
        learner.add(known.signals, cases)
        missing -= len(cases)


def _rivals(before: Knowledge, situation: Situation, learner: Learner, knn: Knn) -> dict[str, models.Model]:
    """The blend, then every other model that has something to go on in the situation."""
    catalogue, settings, _, segment_names = before.setup
    novelties, pairs, popular = (
        Novelties.none(len(catalogue)),
        Pairs.none(len(catalogue)),
        models.popular(before.sellers),
    )

    def blended(network: Network) -> Blender:
        networks, reaches = {situation: network}, {situation: learner.reach}
        blend = Blend(signals=before.signals, networks=networks, reaches=reaches, novelties=novelties, pairs=pairs)
        return Blender(blend, catalogue, before.sellers)

    rivals: dict[str, models.Model] = {"blend": blended(learner.network)}
    if situation != "guest":
        rivals |= {name: by_neighbours(fitted, catalogue) for name, fitted in knn.items()}
    if "guest" not in situation and len(segment_names) > 1:
        rivals["segment-top"] = models.segment_top(before.sellers)
    if "cart" in situation and settings.rules:
        rivals["rules"] = models.by_rules(settings.rules, catalogue, popular)
    rivals |= {name: blended(_alone(name)) for name, (_, where) in SINGLE_SIGNALS.items() if situation in where}
    return rivals | {"popular": popular}


def _thesis_test(before: Knowledge, now: Knowledge, knn: Knn) -> Evaluation | None:
    """The thesis's own measures, on the products that known customers went on to buy or rate."""
    settings, keys = now.setup.settings.neighbours, [one.shard.customers["key"].to_numpy() for one in (before, now)]
    known, everything = (buyer_matrix(one.shard, one.baskets, one.same, settings) for one in (before, now))
    try:
        return evaluate(known[: len(keys[0])], settings, everything[np.searchsorted(keys[1], keys[0])], models=knn)
    except UnsupportedError:
        return None
