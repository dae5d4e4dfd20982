"""Fitting every model: learn the blend's weights and compare the models on a time split, then refit on all."""

import threading
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from regulars.core.days import time_of
from regulars.core.errors import UnsupportedError
from regulars.core.record import once
from regulars.core.threads import side_by_side
from regulars.history import Shard
from regulars.history.split import split_at
from regulars.offers import models
from regulars.offers.backtest import Evaluator, offers_tested
from regulars.offers.baskets import DAY, Baskets, PurchaseHistory
from regulars.offers.best_sellers import BestSellers
from regulars.offers.blend.cold_start import ColdStart
from regulars.offers.blend.layout import CandidateLimits, Signal
from regulars.offers.blend.model import Blend, BlendScorer
from regulars.offers.blend.network import RankingNetwork
from regulars.offers.blend.signals import Signals
from regulars.offers.blend.training import DEFAULT_NETWORK, NetworkLearner, Sizes
from regulars.offers.catalogue import Catalogue
from regulars.offers.cooccurrence import Cooccurrence
from regulars.offers.findings import OfferBacktest, OfferEvaluation, SituationResult
from regulars.offers.holdout import Holdout
from regulars.offers.knn import KINDS, buyer_matrix, by_neighbours
from regulars.offers.neighbours import Evaluation, ItemKnn, UserKnn, evaluate, fit_item_knn, fit_user_knn
from regulars.offers.request import Situation
from regulars.offers.settings import OfferSettings

HELD_OUT = 0.2  # of the orders
LONGEST_DAYS = 90
ENOUGH_ORDERS = 5000
TESTED = 0.35  # of the held-out orders, the latest
EARLIER_SPLITS = 2
MANY_CUSTOMERS = 50_000
LIMITS: dict[Situation, CandidateLimits] = {
    "cart": CandidateLimits(sellers=150, lines=3000, links=1000),
    "guest cart": CandidateLimits(sellers=150, lines=0, links=0),
    "again": CandidateLimits(sellers=150, lines=3000, links=600),
    "discovery": CandidateLimits(sellers=800, lines=3000, links=6000),
    "guest": CandidateLimits(sellers=200, lines=0, links=0),
}
NARROW: dict[Situation, CandidateLimits] = {
    "again": CandidateLimits(sellers=20, lines=200, links=30),
    "discovery": CandidateLimits(sellers=300, lines=1000, links=1500),
}
"""For the situation of the offer columns, in a shop with many customers. It costs up to 5% of NDCG."""
NARROW_UNITS = 14  # for buying again, where more rank so few candidates no better
SIZES: dict[Situation, Sizes] = {
    "cart": Sizes(cases=12_000, sampled=24, hidden=15, passes=6),
    "guest cart": Sizes(cases=5000, sampled=24, hidden=15, passes=4),
    "again": Sizes(cases=4000, sampled=48, hidden=31, passes=3),
    "discovery": Sizes(cases=4000, sampled=48, hidden=39, passes=3),
    "guest": Sizes(cases=600, sampled=48, hidden=7, passes=4),
}
FEW_LINES, FEW_SAMPLED = 100_000, 16
"""Fewer lines have taught all they can after half the passes, and with so many candidates of each cart."""
TESTED_ON: dict[Situation, int] = {"cart": 1000, "guest cart": 600, "again": 400, "discovery": 400, "guest": 300}
SINGLE_SIGNALS: dict[str, tuple[Signal, tuple[Situation, ...]]] = {
    "own favourites": (Signal.OWN_ORDERS, ("cart", "again")),
    "bought together": (Signal.GIVEN_CART, ("cart", "guest cart")),
    "EASE": (Signal.EASE, ("cart", "guest cart")),
    "recent best sellers": (Signal.SOLD_THIS_MONTH, tuple(LIMITS)),
}
Knn = dict[str, ItemKnn | UserKnn]
Segmenter = Callable[[Shard], np.ndarray]
"""Gives each of a shard's customers their place in the list of segments, or -1."""


class FitContext(NamedTuple):
    """The inputs of a fit that are the same at every time split."""

    catalogue: Catalogue
    settings: OfferSettings
    segmenter: Segmenter
    segment_names: list[str]


class TrainingSet:
    """The orders up to some moment, and the models fitted on them, each when it is first needed."""

    def __init__(self, shard: Shard, context: FitContext) -> None:
        self.shard, self.context, self.canonical = shard, context, context.catalogue.canonical
        self.baskets, self.segments = Baskets.of(shard, self.canonical), context.segmenter(shard)
        self._lock = threading.Lock()

    @once
    def sellers(self) -> BestSellers:
        """Each product's share of these orders."""
        return BestSellers.fit(self.baskets, self.segments, self.context.segment_names)

    def signals(self, *, hedge: bool = False) -> Signals:
        """The blend's tables."""
        catalogue, _, _, names = self.context
        return Signals.fit(self.baskets, catalogue, self.segments, len(names), hedge=hedge)

    def knn(self, like: Knn | None = None) -> Knn:
        """Both neighbour models, with the k of earlier ones if there are any."""
        settings = self.context.settings.neighbours
        matrix = buyer_matrix(self.shard, self.baskets, self.canonical, settings)
        for_items, for_users = (like[name].settings if like else settings for name in ("item-knn", "user-knn"))
        return {"item-knn": fit_item_knn(matrix, for_items), "user-knn": fit_user_knn(matrix, for_users)}

    def split(self) -> "Split | None":
        """The latest orders held out, or None if all are at once. Of several threads, only the first works it out."""
        with self._lock:
            return self._split

    @once
    def _split(self) -> "Split | None":
        minutes = np.sort(self.baskets.minutes)
        busy = min(minutes[-1] - LONGEST_DAYS * DAY, minutes[-min(ENOUGH_ORDERS, len(minutes))])
        start = max(minutes[int(len(minutes) * (1 - HELD_OUT))], busy)
        if start == minutes[0]:
            return None
        before = TrainingSet(self.shard.where(split_at(self.shard.lines, time_of(start)).known), self.context)
        history = PurchaseHistory.of(before.shard, before.segments)
        keys = self.shard.customers["key"].to_numpy()
        rows = np.full(len(keys) + 1, -1)
        rows[np.searchsorted(keys, history.keys)] = np.where(np.diff(history.starts), np.arange(len(history.keys)), -1)
        later = np.flatnonzero(self.baskets.minutes >= start)
        later = later[np.argsort(self.baskets.minutes[later], kind="stable")]
        holdout = Holdout(self.baskets, rows[self.baskets.owners], history, self.canonical)
        return Split(before, before.signals(), holdout, later)


class Split(NamedTuple):
    """The orders before some moment, with their tables, and those after it."""

    before: TrainingSet
    signals: Signals
    holdout: Holdout
    later: np.ndarray
    """The held-out orders' rows in `holdout.later`, by time."""

    def halves(self) -> list[np.ndarray]:
        """Those of `later` that are learnt from first, and those that are tested on."""
        return np.split(self.later, [int(len(self.later) * (1 - TESTED))])


def fit_offers(shard: Shard, context: FitContext, n_customers: int) -> dict[str, Any]:
    """The records of `loading.RECORDS`, fitted on a shard of everyone or on a sample of `n_customers`."""
    if not len(shard.baskets):
        raise UnsupportedError("Offers need orders that name a product, and there are none.")
    now, limits, settings = TrainingSet(shard, context), dict(LIMITS), context.settings
    if n_customers > MANY_CUSTOMERS:
        columns: Situation = "discovery" if settings.repeats == "never" else "again"
        limits[columns] = NARROW[columns]
    first: list[Callable[[], Any]] = [
        now.split,
        partial(now.signals, hedge=True),
        partial(Cooccurrence.fit, now.baskets),
    ]
    split, signals, pairs = side_by_side(first)
    networks, comparison, neighbours, knn = dict.fromkeys(limits, DEFAULT_NETWORK), None, None, {}
    if split and (settings.test_neighbours or settings.model in KINDS):
        knn = split.before.knn()
        neighbours = _evaluate_knn(split.before, now, knn)
    learning = {situation: partial(_learn, split, situation, limits[situation], knn) for situation in limits if split}
    tasks: list[Callable[[], Any]] = [partial(now.knn, knn), *learning.values()]
    knn, *learnt = side_by_side(tasks)
    if split:
        networks |= {situation: network for situation, (network, _) in zip(learning, learnt, strict=True)}
        comparison = OfferBacktest(
            offers=offers_tested(split.before.sellers),
            known_until=time_of(split.signals.now).date(),
            tested_from=time_of(now.baskets.minutes[split.halves()[1][0]]).date(),
            situations=[result for _, result in learnt if result],
        )
    together = pairs.strongest(context.catalogue.names, context.catalogue.ids)
    findings = OfferEvaluation(orders=len(now.baskets), comparison=comparison, neighbours=neighbours, together=together)
    for situation, name in findings.winners.items():
        if name in SINGLE_SIGNALS:
            networks[situation] = _single_signal_network(name)
    cold_start = ColdStart.fit(context.catalogue, now.sellers.overall)
    blend = Blend(signals=signals, networks=networks, limits=limits, cold_start=cold_start, pairs=pairs)
    return {"sellers": now.sellers, "findings": findings, "blend": blend, **knn}


def _single_signal_network(name: str) -> RankingNetwork:
    """Ranks by one signal, with overall sales to break ties."""
    return RankingNetwork.linear({Signal.SOLD: (1e5, 0.001), SINGLE_SIGNALS[name][0]: (1e4, 1)})


def _learn(
    split: Split, situation: Situation, limits: CandidateLimits, knn: Knn
) -> tuple[RankingNetwork, SituationResult | None]:
    """Learn from the earlier held-out orders and test on the latest; only then learn from those too."""
    (before, signals, holdout, later), (learnt, tested) = split, split.halves()
    mostly_guests = np.mean(holdout.rows[later] < 0) > 0.5
    wanted = SIZES["cart" if situation == "guest cart" and mostly_guests else situation].cases
    # With no cart, a customer's query is best made from all of their held-out orders.
    orders, more = (later, wanted * 2 // 3) if situation in {"again", "discovery"} else (tested, wanted // 3)
    learner = NetworkLearner(limits, _sizes(situation, limits, holdout.later.matrix.nnz), wanted + more)
    learner.add(signals, cases := holdout.cases(situation, learnt, wanted, reuse=True))
    if cases:
        _top_up(learner, situation, before, wanted - len(cases), wanted // 4)
    learner.train()
    evaluator, compared = (
        Evaluator(before.context.catalogue, before.sellers),
        _models_to_compare(split, situation, learner, knn),
    )
    result = evaluator.evaluate(situation, holdout.cases(situation, tested, TESTED_ON[situation]), compared)
    learner.add(signals, holdout.cases(situation, orders, more, reuse=True))
    learner.finish()
    return learner.network, result


def _sizes(situation: Situation, limits: CandidateLimits, lines: int) -> Sizes:
    sizes = SIZES[situation]._replace(hidden=NARROW_UNITS) if limits == NARROW["again"] else SIZES[situation]
    if lines < FEW_LINES:
        return sizes._replace(passes=sizes.passes / 2, sampled=FEW_SAMPLED if "cart" in situation else sizes.sampled)
    return sizes


def _top_up(learner: NetworkLearner, situation: Situation, known: TrainingSet, missing: int, near_enough: int) -> None:
    """Learn from earlier splits too, where the latest gave too few cases."""
    for _ in range(EARLIER_SPLITS):
        if missing <= near_enough or (split := known.split()) is None:
            return
        known, signals, holdout, later = split
        learner.add(signals, cases := holdout.cases(situation, later, missing, reuse=True))
        missing -= len(cases)


def _models_to_compare(
    split: Split, situation: Situation, learner: NetworkLearner, knn: Knn
) -> dict[str, models.Model]:
    """The blend, then every other model that has something to go on in the situation."""
    before = split.before
    catalogue, settings, _, segment_names = before.context
    cold_start, pairs = ColdStart.none(len(catalogue)), Cooccurrence.none(len(catalogue))
    popular = models.popular(before.sellers)

    def blended(network: RankingNetwork) -> BlendScorer:
        networks, limits = {situation: network}, {situation: learner.limits}
        blend = Blend(signals=split.signals, networks=networks, limits=limits, cold_start=cold_start, pairs=pairs)
        return BlendScorer(blend, catalogue, before.sellers)

    compared: dict[str, models.Model] = {"blend": blended(learner.network)}
    if situation != "guest":
        compared |= {name: by_neighbours(fitted, catalogue) for name, fitted in knn.items()}
    if "guest" not in situation and len(segment_names) > 1:
        compared["segment-top"] = models.segment_top(before.sellers)
    if "cart" in situation and settings.rules:
        compared["rules"] = models.by_rules(settings.rules, catalogue, popular)
    for name, (_, situations) in SINGLE_SIGNALS.items():
        if situation in situations:
            compared[name] = blended(_single_signal_network(name))
    return compared | {"popular": popular}


def _evaluate_knn(before: TrainingSet, now: TrainingSet, knn: Knn) -> Evaluation | None:
    """The thesis's own measures, on the products that known customers went on to buy or rate."""
    settings, keys = now.context.settings.neighbours, [one.shard.customers["key"].to_numpy() for one in (before, now)]
    known, everything = (buyer_matrix(one.shard, one.baskets, one.canonical, settings) for one in (before, now))
    try:
        return evaluate(known[: len(keys[0])], settings, everything[np.searchsorted(keys[1], keys[0])], models=knn)
    except UnsupportedError:
        return None
