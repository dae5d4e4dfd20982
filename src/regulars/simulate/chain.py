"""A pizza chain whose truth is known: each customer's taste, rate of ordering and day of leaving.

Rates and lifetimes follow the Pareto/NBD story, bent by the season and the day of the week.
"""

from datetime import date
from typing import NamedTuple

import numpy as np
import polars as pl

from regulars.simulate.menu import CATEGORIES, PAIRINGS, TASTES, appeal, menu

STORES = ["Harbour", "Old Town", "Riverside", "Station", "University"]
CHANNELS = {"app": 0.5, "web": 0.35, "phone": 0.15}
_WEEKDAYS = np.array([0.75, 0.75, 0.85, 0.95, 1.35, 1.35, 1.0])
_FIRST_NUMBER = 100_001


class Chain(NamedTuple):
    """What a chain would export, and what it cannot know."""

    orders: pl.DataFrame
    """Lines in time order: `order`, `time`, `customer` (null for a guest), `item`, `name`, `category`, `quantity`,
    `price`, `amount`, `store`, `channel`. A return has its own order id and a negative quantity and amount."""
    items: pl.DataFrame
    """`item`, `name`, `category`, `price`, `cost`."""
    people: pl.DataFrame
    """`customer`, `email`, `consent`."""
    truth: pl.DataFrame
    """`customer`, `taste`, `rate` (orders a day while a customer), `joined`, `left` (may be after the last day)."""


def pizza_chain(
    customers: int = 3000,
    days: int = 730,
    seed: int = 0,
    *,
    start: date = date(2024, 1, 1),
    guests: float = 0.08,
    returns: float = 0.01,
) -> Chain:
    """Simulate `days` days from `start`. Two years give about 9 orders and 30 lines a customer.

    `guests` is the number of guest orders per customer's order, and `returns` the share of lines sent back.
    """
    rng, products = np.random.default_rng(seed), menu()
    calendar = np.datetime64(start) + np.arange(days)
    taste = rng.choice(len(TASTES), customers, p=list(TASTES.values()))
    rate = rng.gamma(1.3, 1 / 45, customers)
    lifetime = np.minimum(rng.exponential(1 / rng.gamma(1.5, 1 / 600, customers)), 36_500)
    busy = _busyness(calendar)
    joined = rng.choice(days, customers, p=_shares(busy * (1 + 4 * np.exp(-np.arange(days) / 45))))

    buyer, day = _visits(rng, busy, joined, joined + lifetime, rate)
    guest_day = rng.choice(day, round(guests * len(day)))
    buyer, day = np.r_[buyer, np.full(len(guest_day), -1)], np.r_[day, guest_day]
    time = calendar[day] + _time_of_day(rng, len(day))
    in_order = np.argsort(time, kind="stable")
    buyer, time = buyer[in_order], time[in_order]

    def usually(own: np.ndarray, loyalty: float) -> np.ndarray:
        """For each order, its buyer's own value, or sometimes (for a guest, always) somebody else's."""
        loyal = (buyer >= 0) & (rng.random(len(buyer)) < loyalty)
        return own[np.where(loyal, buyer, rng.integers(customers, size=len(buyer)))]

    favourite = _choose(rng, products, "pizza", taste, rng.integers(12, size=customers))
    favourite = np.where((buyer >= 0) & (rng.random(len(buyer)) < 0.35), favourite[buyer], -1)
    appetite = usually(rng.gamma(4, 1 / 4, customers) * np.where(taste == list(TASTES).index("family"), 1.5, 1), 1)
    lines = _baskets(rng, products, usually(taste, 1), time.astype("M8[M]").astype(int) % 12, favourite, appetite)

    ids = pl.select(pl.format("C{}", pl.int_range(customers) + _FIRST_NUMBER)).to_series()
    channel = rng.choice(len(CHANNELS), customers, p=list(CHANNELS.values()))
    heads = pl.DataFrame(
        {
            "order": pl.int_range(_FIRST_NUMBER, _FIRST_NUMBER + len(buyer), eager=True).cast(pl.String),
            "time": time.astype("M8[us]"),
            "customer": ids.gather(pl.Series(buyer).replace(-1, None)),
            "store": pl.Series(STORES).gather(usually(rng.integers(len(STORES), size=customers), 0.9)),
            "channel": pl.Series(list(CHANNELS)).gather(usually(channel, 0.8)),
        }
    )
    sold = heads[lines["order"]].hstack(products.select("item", "name", "category", "price")[lines["product"]])
    sold = sold.with_columns(lines["quantity"], amount=(pl.col("price") * lines["quantity"]).round(2))
    columns = "order", "time", "customer", "item", "name", "category", "quantity", "price", "amount", "store", "channel"
    people = ids.to_frame("customer")
    return Chain(
        orders=sold.merge_sorted(_returns(rng, sold, returns), "time").select(columns),
        items=products.drop("taste", "season"),
        people=people.with_columns(email=ids.str.to_lowercase() + "@example.com", consent=rng.random(customers) < 0.85),
        truth=people.with_columns(
            taste=pl.Series(list(TASTES)).gather(taste),
            rate=rate,
            joined=calendar[joined],
            left=calendar[joined] + lifetime.astype(int),
        ),
    )


def _shares(weights: np.ndarray) -> np.ndarray:
    return weights / weights.sum(axis=-1, keepdims=True)


def _busyness(calendar: np.ndarray) -> np.ndarray:
    """Each day's demand against an average day's: high in December and at weekends."""
    day_of_year = (calendar - calendar.astype("M8[Y]")).astype(int)
    weekday = (calendar.astype(int) + 3) % 7  # 1 January 1970 was a Thursday
    return (1 + 0.2 * np.cos(2 * np.pi * (day_of_year + 15) / 365.25)) * _WEEKDAYS[weekday]


def _visits(
    rng: np.random.Generator, busy: np.ndarray, joined: np.ndarray, left: np.ndarray, rate: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each order's buyer and day: a first order, then a Poisson process on a clock that runs faster on busy days."""
    clock = np.r_[0, np.cumsum(busy)]
    begin = clock[joined + 1]
    span = np.maximum(np.interp(left, np.arange(len(clock)), clock) - begin, 0)
    everyone = np.arange(len(joined))
    again = np.repeat(everyone, rng.poisson(rate * span))
    day = np.searchsorted(clock, begin[again] + rng.random(len(again)) * span[again], side="right") - 1
    return np.r_[everyone, again], np.r_[joined, day]


def _time_of_day(rng: np.random.Generator, orders: int) -> np.ndarray:
    hour = np.where(rng.random(orders) < 0.3, 11, 16.5) + 5.5 * rng.beta(2, 3, orders)
    return (hour * 3600).astype("m8[s]")


def _choose(
    rng: np.random.Generator, products: pl.DataFrame, category: str, taste: np.ndarray, month: np.ndarray
) -> np.ndarray:
    """A product of the category for each taste and month given."""
    rows = np.flatnonzero(products["category"] == category)
    edges = np.cumsum(_shares(appeal(products)[:, :, rows]), axis=None)  # each taste and month spans one unit
    return rows[np.searchsorted(edges, taste * 12 + month + rng.random(len(taste))) % len(rows)]


def _baskets(
    rng: np.random.Generator,
    products: pl.DataFrame,
    taste: np.ndarray,
    month: np.ndarray,
    favourite: np.ndarray,
    appetite: np.ndarray,
) -> pl.DataFrame:
    """Each `order`, `product` and `quantity`: a pizza, what goes with it, and extras by appetite."""
    everyone = np.arange(len(taste))
    pizza = np.where(favourite >= 0, favourite, _choose(rng, products, "pizza", taste, month))
    names = products["name"].to_list()
    partner = np.array([names.index(PAIRINGS[name]) if name in PAIRINGS else -1 for name in names])[pizza]
    paired = np.flatnonzero((partner >= 0) & (rng.random(len(taste)) < 0.45))
    orders, chosen = [everyone, paired], [pizza, partner[paired]]
    for category, extras in zip(CATEGORIES, [0.45, 0.6, 0.7, 0.3], strict=True):
        orders.append(order := np.repeat(everyone, rng.poisson(extras * appetite)))
        chosen.append(_choose(rng, products, category, taste[order], month[order]))
    cells, quantity = np.unique(np.concatenate(orders) * len(names) + np.concatenate(chosen), return_counts=True)
    return pl.DataFrame({"order": cells // len(names), "product": cells % len(names), "quantity": quantity})


def _returns(rng: np.random.Generator, sold: pl.DataFrame, share: float) -> pl.DataFrame:
    """Some lines, refunded within the hour."""
    return sold.filter(rng.random(len(sold)) < share).with_columns(
        -pl.col("quantity", "amount"), order="R" + pl.col("order"), time=pl.col("time") + pl.duration(minutes=50)
    )
