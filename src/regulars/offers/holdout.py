"""Queries with known answers, made from held-out orders that are later than those a model was fitted on."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from regulars.engine import mix
from regulars.offers.baskets import Baskets, PurchaseHistory, Queries, Query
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


@dataclass(frozen=True)
class HoldoutCases:
    """Queries, and the products that were really bought."""

    queries: Queries
    truth: csr_array
    """Queries × products."""
    buyers: np.ndarray
    """Equal for cases that are not independent: one customer's, or one guest order's."""

    def __len__(self) -> int:
        return len(self.buyers)

    def __getitem__(self, rows: slice | np.ndarray) -> "HoldoutCases":
        return HoldoutCases(self.queries[rows], self.truth[rows], self.buyers[rows])


class Holdout:
    """The held-out orders, `later`, and their customers' purchases before the split, `known`."""

    def __init__(self, later: Baskets, rows: np.ndarray, known: PurchaseHistory, canonical: np.ndarray) -> None:
        """`rows` gives each later order's customer in `known`, or -1."""
        self.later, self.rows, self.known = later, rows, known.merged(canonical)

    def cases(self, situation: Situation, orders: np.ndarray, most: int, *, reuse: bool = False) -> HoldoutCases:
        """At most `most` cases, in a fixed random order, made from the rows `orders` of `later`.

        With `reuse`, an order gives several cart queries. Where guests are few, regulars stand in for them.
        """
        random = np.random.default_rng(0)
        orders = random.permutation(orders)
        orders = orders[random.random(len(orders)) < self.later.weights[orders]]
        known = self.rows[orders] >= 0
        orders = np.r_[orders[~known], orders[known]] if "guest" in situation else orders[known]
        if "cart" in situation:
            cases = self._carts(orders, situation, most, MOST_HIDDEN if reuse else 1, random)
        else:
            cases = self._visits(orders, situation, most)
        return cases[random.permutation(len(cases))]

    def _cases(self, orders: np.ndarray, situation: Situation, carts: csr_array, truth: csr_array) -> HoldoutCases:
        rows = np.full(len(orders), -1) if "guest" in situation else self.rows[orders]
        owners = self.later.owners[orders]
        queries = Queries(self.known, rows, carts, new_only=situation == "discovery")
        return HoldoutCases(queries, truth, np.where(owners >= 0, owners, -1 - orders))

    def _carts(
        self, orders: np.ndarray, situation: Situation, most: int, most_turns: int, random: np.random.Generator
    ) -> HoldoutCases:
        """One product of an order is hidden, and the rest are the cart. Each turn hides another of every order."""
        sizes = self.later.sizes
        orders = orders[(sizes[orders] > 1) & (sizes[orders] <= LARGEST_CART)]
        turns = min(most_turns, round(sizes[orders].mean())) if len(orders) else 0
        baskets = self.later.matrix[orders := orders[:most]]
        shuffled = np.argsort(np.repeat(np.arange(len(orders)), sizes[orders]) + random.random(baskets.nnz))
        turn, row = np.divmod(np.arange(min(most, turns * len(orders))), max(len(orders), 1))
        hidden = baskets.indices[shuffled[baskets.indptr[row] + turn % sizes[orders[row]]]]
        truth = csr_array(
            (np.ones(len(row), np.float32), hidden, np.arange(len(row) + 1)), (len(row), baskets.shape[1])
        )
        return self._cases(orders[row], situation, baskets[row] - truth, truth)

    def _visits(self, orders: np.ndarray, situation: Situation, most: int) -> HoldoutCases:
        """With no cart, the answers are all that the customer went on to buy, or in discovery all that was new."""
        buyers = np.arange(len(orders)) if situation == "guest" else mix(self.rows[orders].astype(np.uint64))
        _, firsts, numbers = np.unique(buyers, return_index=True, return_inverse=True)
        groups = np.full(len(self.later), -1)
        groups[orders] = numbers
        truth = self.later.per_group(groups, len(firsts), np.ones(len(groups))).sign()
        cases = self._cases(orders[firsts], situation, csr_array(truth.shape, dtype=np.float32), truth)
        if situation == "discovery":
            cases = HoldoutCases(cases.queries, truth - truth.multiply(cases.queries.bought()), cases.buyers)
        return cases[np.flatnonzero(np.diff(cases.truth.indptr))[:most]]
