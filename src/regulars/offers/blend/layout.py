"""The names of the signals, and the arrays that the kernels work in."""

from enum import IntEnum, auto
from typing import NamedTuple

import numpy as np


class Signal(IntEnum):
    """The features of a candidate. Each is a row of `Workspace.signals`."""

    # Of the product alone: the columns of `Signals.traits`.
    SOLD = 0
    SOLD_THIS_MONTH = auto()
    SOLD_THIS_WEEK = auto()
    SOLD_A_YEAR_AGO = auto()
    SOLD_IN_SMALL_ORDERS = auto()
    BUYERS = auto()
    NEW_BUYERS = auto()
    REPEAT_RATE = auto()
    DAYS_ON_SALE = auto()
    DAYS_UNSOLD = auto()
    # From the customer's own orders.
    OWN_ORDERS = auto()
    OWN_FORTNIGHT = auto()
    OWN_SEASON = auto()
    OWN_LAST_ORDERS = auto()
    OWN_RECENCY = auto()
    OWN_FIRST_AGE = auto()
    OWN_LIKE_SIZE = auto()
    OWN_LIKE_CART = auto()
    OWN_WITH_CART = auto()
    OWN_NEAR_CART = auto()
    OWN_MOST_LIKE_CART = auto()
    # From other customers who bought what this one did.
    PAIRED_WITH_OWN = auto()
    PEERS = auto()
    NEXT_TO_OWN = auto()
    SEGMENT = auto()
    # From the cart.
    GIVEN_CART = auto()
    PAIRED = auto()
    BEST_PAIR = auto()
    EASE = auto()
    SIMILAR_ORDERS = auto()
    SAME_ORDERS = auto()
    CART_PEERS = auto()
    NEXT_TO_CART = auto()
    # Of the query alone; they change how the others are weighed.
    N_ORDERS = auto()
    N_PRODUCTS = auto()
    REPEATING = auto()
    DAYS_AWAY = auto()
    CART_SIZE = auto()
    CART_KNOWN = auto()
    # From the product's category. Saved networks name signals by number, so new ones go last.
    OWN_CATEGORY = auto()
    CART_CATEGORY = auto()


class Link(IntEnum):
    """The lists of related products that each product has."""

    PAIRED = 0
    """Cosine over orders."""
    EASE = 1
    """Ridge weights over orders (Steck 2019)."""
    PEERS = 2
    """Ridge weights over customers."""
    ADJACENT_IDS = 3
    """Nearness of ids."""


class SignalGroup(IntEnum):
    """The kinds of reason for an offer."""

    OWN = 0
    CART = 1
    PEERS = 2
    SEGMENT = 3


class Reason(IntEnum):
    """The reason shown with an offer. Each comes with a number: a product, a count of orders or a segment."""

    NEW = 0
    SELLING_LATELY = auto()
    SELLING = auto()
    BOUGHT_BEFORE = auto()
    PAIRED = auto()
    PAIRED_WITH_LIKE = auto()
    CART = auto()
    PEERS = auto()
    SEGMENT = auto()


_SPANS = {
    SignalGroup.OWN: (*range(Signal.OWN_ORDERS, Signal.PAIRED_WITH_OWN), Signal.OWN_CATEGORY),
    SignalGroup.PEERS: range(Signal.PAIRED_WITH_OWN, Signal.SEGMENT),
    SignalGroup.SEGMENT: range(Signal.SEGMENT, Signal.GIVEN_CART),
    SignalGroup.CART: (*range(Signal.GIVEN_CART, Signal.N_ORDERS), Signal.CART_CATEGORY),
}
GROUPS = np.array([next((group for group, span in _SPANS.items() if s in span), -1) for s in Signal], np.int32)
"""For each signal, the reason that it supports, or -1."""
N_TRAITS = Signal.OWN_ORDERS.value
PARTNER = len(Signal)
"""An extra row of `Workspace.signals`: the cart's product behind `BEST_PAIR`."""
MOST_CANDIDATES = 6000


class CandidateLimits(NamedTuple):
    """How widely to look for candidates, which sets the cost of a call."""

    sellers: int
    """Best sellers, from the shop and again from the segment."""
    lines: int
    """The customer's latest order lines."""
    links: int
    """Entries read from each kind of `Link` for the customer's products."""


class Workspace(NamedTuple):
    """One thread's scratch arrays. After a call they describe its candidates, until the next."""

    items: np.ndarray
    """The candidates. The last entry holds their number."""
    signals: np.ndarray
    """Signals × candidates."""
    scores: np.ndarray
    slots: np.ndarray
    """For each product, its place among the candidates, or -1."""
    votes: np.ndarray
    """For each row of `Signals.orders`, its likeness to the cart."""
