"""A marketplace's log of clicks, cart additions, favourites and purchases, with known reasons for coming back."""

from datetime import date
from typing import NamedTuple

import numpy as np
import polars as pl

ACTIONS = ("click", "cart", "purchase", "favourite")
"""In the order of the Tmall contest's codes."""
FUTURE = 60
"""The days after the log that its labels cover."""


class Marketplace(NamedTuple):
    """A log that ends on a sale day, and what happened next."""

    log: pl.DataFrame
    """`customer`, `time`, `item`, `category`, `merchant`, `brand` and `action`."""
    people: pl.DataFrame
    """`customer`, `age` and `gender`."""
    truth: pl.DataFrame
    """Per `customer` and `merchant` bought from: `first_day`, and the `chance` and `label` of buying in the future."""
    merchants: pl.DataFrame
    """Each `merchant`'s `pull` on the log of the rate of buying again."""


def marketplace(
    customers: int = 3000,
    *,
    merchants: int = 60,
    items: int = 1200,
    days: int = 180,
    clicks: float = 4,
    effect: float = 1,
    seed: int = 0,
    first_customer: int = 0,
    last_day: date = date(2024, 11, 11),
) -> Marketplace:
    """Each customer visits about eight merchants, with about `clicks` clicks at each, and buys from half of them.

    A buyer comes back sooner if the merchant has pull, the customer is loyal or they had marked a favourite, and later
    if they first bought on a sale day: the last day, or the one half-way. An `effect` of 0 removes all four.
    Calls that differ only in `first_customer` are parts of one marketplace.
    """
    world, rng = np.random.default_rng(seed), np.random.default_rng([seed, first_customer, 1])
    pull, shelf = effect * world.normal(0, 0.7, merchants), items // merchants
    visitor = np.repeat(np.arange(customers), 1 + rng.poisson(rng.gamma(3, 7.5 / 3, customers)))
    pair = np.unique(visitor * merchants + (merchants * rng.random(len(visitor)) ** 1.5).astype(int))
    (visitor, merchant), n = np.divmod(pair, merchants), len(pair)
    sale = rng.random(n)
    day = np.select([sale < 0.15, sale < 0.2], [days - 1, days // 2], rng.integers(days, size=n))
    buys, fond = rng.random(n) < 0.5, rng.random(n) < 0.25
    keenness = pull[merchant] + effect * (rng.normal(0, 0.5, customers)[visitor] + 0.9 * fond - 0.9 * (sale < 0.2))
    rate = np.exp(keenness) / 400

    def some(counts: np.ndarray) -> np.ndarray:
        return np.repeat(np.arange(n), counts)

    looks, again = some(rng.poisson(clicks, n)), some(rng.poisson(buys * rate * (days - 1 - day)))
    events = [  # the pairs, days and code of each kind
        (looks, day[looks] - rng.geometric(0.3, len(looks)) + 1, 0),
        (carted := some(rng.random(n) < 0.1 + 0.3 * buys), day[carted], 1),
        (some(buys), day[buys], 2),
        (again, rng.integers(day[again] + 1, days), 2),
        (some(fond), day[fond], 3),
    ]
    row = np.concatenate([pairs for pairs, _, _ in events])
    item = merchant[row] * shelf + (shelf * rng.random(len(row)) ** 3).astype(int)
    start = np.datetime64(last_day) - (days - 1)
    log = pl.DataFrame(
        {
            "customer": first_customer + visitor[row],
            "time": start + np.concatenate([when for _, when, _ in events]).clip(0),
            "item": item,
            "category": (merchant[row] * 7 + item % 5) % (merchants // 3 + 5),
            "merchant": merchant[row],
            "brand": (merchant[row] * 3 + item % 3) % (merchants * 3 // 2),
            "action": pl.Series(ACTIONS).gather(
                np.concatenate([np.full(len(pairs), code) for pairs, _, code in events])
            ),
        }
    )
    chance = -np.expm1(-rate * FUTURE)
    truth = {"customer": first_customer + visitor, "merchant": merchant, "first_day": start + day, "chance": chance}
    people = {"age": rng.integers(18, 70, customers), "gender": rng.choice(["F", "M"], customers)}
    return Marketplace(
        log,
        pl.DataFrame({"customer": first_customer + np.arange(customers)} | people),
        pl.DataFrame(truth | {"label": (rng.random(n) < chance).astype(np.int8)}).filter(buys),
        pl.DataFrame({"merchant": np.arange(merchants), "pull": pull}),
    )
