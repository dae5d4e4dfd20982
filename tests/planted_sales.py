"""Shops whose truth is known, and ways to ask about their sales without a whole build."""

from datetime import date, datetime

import numpy as np
import polars as pl

import regulars
from regulars.core.days import day_number
from regulars.sales.days import DailyTotals, KnownDays
from regulars.simulate.chain import pizza_chain

START = date(2024, 1, 1)
CHAIN = pizza_chain(900, days=526)
CHAIN = CHAIN._replace(
    people=CHAIN.people.with_columns(
        Country=pl.Series(["DK", "SE", None]).gather(pl.int_range(900) % 3),
        phone=pl.format("+45 2000 {}", pl.int_range(900) + 1000),
        age=20 + pl.int_range(900) % 50,
    )
)


def build(orders, out=None, **how):
    """With as little else as can be."""
    return regulars.build(orders, out, **{"only": "segments", "segments": 1} | how)


def at_noon(days):
    return pl.Series(np.datetime64(datetime(2024, 1, 1, 12), "us") + np.asarray(days).astype("m8[D]"))


def later_orders(days, pace):
    """The orders that a newcomer of `newcomers` is expected to place within so many days, after the first."""
    return pace * 0.02 * 200 * (1 - np.exp(-(days - 1) / 200))


def newcomers(seed, groups, days=730):
    """`groups` maps a channel to its customers, their pace and the day from which they arrive. An order averages 40."""
    rng, tables = np.random.default_rng(seed), []
    for name, (n, pace, since) in groups.items():
        joined, keen = rng.integers(since, days, n), rng.gamma(1.5, 1 / 1.5, n)
        who = np.repeat(np.arange(n), rng.poisson(keen * later_orders(10**6, pace)))
        day = np.r_[joined, joined[who] + 1 + rng.exponential(200, len(who)).astype(int)]
        ids = pl.format(name + "{}", pl.Series(np.r_[np.arange(n), who]))
        table = pl.select(customer=ids, time=at_noon(day), amount=rng.gamma(4, 10, len(day)).round(2))
        tables.append(table.with_columns(channel=pl.lit(name)).filter(day < days))
    return pl.concat(tables).with_row_index("order")


def daily_sales(seed, rates):
    """A shop's days, from the orders expected on each."""
    rng = np.random.default_rng(seed)
    orders = rng.poisson(rates).astype(float)
    last = date.fromordinal(START.toordinal() + len(rates) - 1)
    known = KnownDays(first=START, last=last, gaps=[], sources={"till": START}, lapse_days=90, new_from=START)
    assert known.origin == day_number(START)
    return DailyTotals(rng.gamma(4 * orders, 10), orders, 2000 * orders), known
