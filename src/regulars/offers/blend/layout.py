"""The names of the signals, and the arrays that the compiled loops work in."""

from enum import IntEnum
from typing import NamedTuple

import numpy as np


class Signal(IntEnum):
    """What is known of a candidate. Each is a row of `Bench.signals`."""

    # Of the product alone: the columns of `Signals.traits`.
    SOLD = 0
    SOLD_THIS_MONTH = 1
    SOLD_THIS_WEEK = 2
    SOLD_A_YEAR_AGO = 3
    SOLD_IN_SMALL_ORDERS = 4
    BUYERS = 5
    NEW_BUYERS = 6
    REPEAT_RATE = 7
    DAYS_ON_SALE = 8
    DAYS_UNSOLD = 9
    # From the customer's own orders.
    OWN_ORDERS = 10
    OWN_FORTNIGHT = 11
    OWN_SEASON = 12
    OWN_LAST_ORDERS = 13
    OWN_RECENCY = 14
    OWN_FIRST_AGE = 15
    OWN_LIKE_SIZE = 16
    OWN_LIKE_CART = 17
    OWN_WITH_CART = 18
    # From other customers who bought what this one did.
    PAIRED_WITH_OWN = 19
    PEERS = 20
    TASTE = 21
    RECENT_TASTE = 22
    LIKE_OWN = 23
    SEGMENT = 24
    # From the cart.
    GIVEN_CART = 25
    PAIRED = 26
    BEST_PAIR = 27
    EASE = 28
    SIMILAR_ORDERS = 29
    CART_PEERS = 30
    CART_TASTE = 31
    LIKE_CART = 32
    # Of the question alone; they change how the others are weighed.
    N_ORDERS = 33
    N_PRODUCTS = 34
    DAYS_AWAY = 35
    CART_SIZE = 36
    CART_KNOWN = 37


class Link(IntEnum):
    """The lists of related products that each product has."""

    PAIRED = 0
    """Cosine over orders."""
    EASE = 1
    """Ridge weights over orders (Steck 2019)."""
    PEERS = 2
    """Ridge weights over customers."""
    ALIKE = 3
    """Likeness in the catalogue."""


N_TRAITS = Signal.OWN_ORDERS.value
PARTNER = len(Signal)
"""An extra row of `Bench.signals`: the cart's product behind `BEST_PAIR`."""
MOST_CANDIDATES = 6000


class Reach(NamedTuple):
    """How widely to look for candidates, which sets the cost of a call."""

    sellers: int
    """Best sellers, from the shop and again from the segment."""
    lines: int
    """The customer's latest order lines."""
    links: int
    """Entries read from each kind of `Link` for the customer's products."""
    taste: int
    """1 to score taste."""


class Bench(NamedTuple):
    """One thread's scratch arrays. After a call they describe its candidates, until the next."""

    items: np.ndarray
    """The candidates. The last entry holds their number."""
    signals: np.ndarray
    """Signals × candidates."""
    scores: np.ndarray
    slots: np.ndarray
    """For each product, its place among the candidates, or -1."""
    votes: np.ndarray
    """For each remembered order, its likeness to the cart."""

    @classmethod
    def empty(cls, n_items: int, n_orders: int) -> "Bench":
        """Room for the most candidates, and after them a place that takes whatever does not fit."""
        room = min(n_items, MOST_CANDIDATES) + 1
        return cls(
            np.zeros(room, np.int32),
            np.zeros((PARTNER + 1, room), np.float32),
            np.zeros(room, np.float32),
            np.full(n_items, -1, np.int32),
            np.zeros(n_orders, np.float32),
        )
