"""Queries with known answers, made from held-out orders that are later than those a model was fitted on."""

from collections.abc import Iterator
from itertools import groupby, islice
from typing import NamedTuple

import numpy as np

from regulars.engine import mix
from regulars.offers.baskets import NOTHING, Baskets, PurchaseHistory, Query
from regulars.offers.request import Situation

LARGEST_CART = 500
MOST_HIDDEN = 10  # queries made from one order


def situation_of(query: Query) -> Situation:
    """Which kind of query this is."""
    if len(query.cart):
        return "cart" if len(query.items) else "guest cart"
    if not len(query.items):
        return "guest"
    return "discovery" if query.new_only else "again"


class HoldoutCase(NamedTuple):
    """A query, and the products that were really bought."""

    query: Query
    truth: np.ndarray
    buyer: int
    """Equal for cases that are not independent: one customer's, or one guest order's."""


class Holdout:
    """The held-out orders, `later`, and their customers' purchases before the split, `known`."""

    def __init__(self, later: Baskets, rows: np.ndarray, known: PurchaseHistory, canonical: np.ndarray) -> None:
        """`rows` gives each later order's customer in `known`, or -1."""
        self.later, self.rows, self.known, self.canonical = later, rows, known, canonical

    def cases(self, situation: Situation, orders: np.ndarray, most: int, *, reuse: bool = False) -> list[HoldoutCase]:
        """At most `most` cases, in a fixed random order, made from the rows `orders` of `later`.

        With `reuse`, an order gives several cart queries. Where guests are few, regulars stand in for them.
        """
        random = np.random.default_rng(0)
        orders = random.permutation(orders)
        orders = orders[random.random(len(orders)) < self.later.weights[orders]]
        known = self.rows[orders] >= 0
        orders = np.r_[orders[~known], orders[known]] if "guest" in situation else orders[known]
        make = self._carts(orders, situation, reuse, random) if "cart" in situation else self._visits(orders, situation)
        cases = list(islice(make, most))
        return [cases[at] for at in random.permutation(len(cases))]

    def _basket(self, order: int) -> np.ndarray:
        matrix = self.later.matrix
        return matrix.indices[matrix.indptr[order] : matrix.indptr[order + 1]].astype(np.int32)

    def _case(self, order: int, situation: Situation, cart: np.ndarray, truth: np.ndarray) -> HoldoutCase:
        row = None if "guest" in situation else self.rows[order]
        query = self.known.query(row, self.canonical, cart, situation == "discovery")
        owner = self.later.owners[order]
        return HoldoutCase(query, truth, owner if owner >= 0 else -1 - order)

    def _carts(
        self, orders: np.ndarray, situation: Situation, reuse: bool, random: np.random.Generator
    ) -> Iterator[HoldoutCase]:
        """One product of an order is hidden, and the rest are the cart."""
        sizes = self.later.sizes
        orders = orders[(sizes[orders] > 1) & (sizes[orders] <= LARGEST_CART)]
        shuffled: dict[int, np.ndarray] = {}
        turns = min(MOST_HIDDEN, round(sizes[orders].mean())) if reuse and len(orders) else 1
        for turn in range(turns):
            for order in orders.tolist():
                if not turn:
                    shuffled[order] = random.permutation(self._basket(order))
                basket = shuffled[order]
                hidden = turn % len(basket)
                yield self._case(
                    order, situation, np.sort(basket[basket != basket[hidden]]), basket[hidden : hidden + 1]
                )

    def _visits(self, orders: np.ndarray, situation: Situation) -> Iterator[HoldoutCase]:
        """With no cart, the answers are all that the customer went on to buy, or in discovery all that was new."""
        buyers = orders if situation == "guest" else self.rows[orders]
        shuffled = np.arange(len(orders)) if situation == "guest" else np.argsort(mix(buyers.astype(np.uint64)))
        for _, places in groupby(shuffled, buyers.__getitem__):
            own = orders[list(places)]
            case = self._case(own[0], situation, NOTHING, NOTHING)
            bought = set().union(*(self._basket(order).tolist() for order in own))
            if situation == "discovery":
                bought.difference_update(case.query.items.tolist())
            if bought:
                yield case._replace(truth=np.array(sorted(bought), np.int32))
