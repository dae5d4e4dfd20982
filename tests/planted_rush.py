"""A grocer with flyers that change every fortnight, and a holiday whose goods nobody wants afterwards."""

from datetime import datetime

import numpy as np
import polars as pl

START = datetime(2024, 10, 1)


def grocer(customers=8000, products=1500, days=120, holiday=90, seed=0):
    """Order lines with their `day`. The rush builds up for four weeks before the day `holiday`, if there is one."""
    random = np.random.default_rng(seed)
    usual = 1 / (np.arange(products) + 8) * random.lognormal(0, 0.3, products)
    tastes, taste = random.gamma(2, 0.5, (6, products)), random.integers(6, size=customers)
    festive = np.zeros(products)
    festive[random.choice(np.arange(150, products), 40, replace=False)] = random.lognormal(0, 0.7, 40)
    pace, flyer, parts = random.gamma(1, 0.03, customers), np.ones(products), []
    for day in range(days):
        if day % 14 == 0:
            flyer = np.where(random.random(products) < 0.02, random.lognormal(1.3, 0.6, products), 1)
        rush = np.exp((day - holiday) / 9) if holiday and holiday - 28 <= day <= holiday else 0
        demand = usual * flyer / usual.sum() + 0.8 * rush * festive / festive.sum()
        buyers = np.flatnonzero(random.random(customers) < pace * (1 + rush))
        buyers = np.repeat(buyers, 1 + random.poisson(4, len(buyers)))
        items = np.empty(len(buyers), int)
        for kind, liking in enumerate(tastes * demand):
            theirs = taste[buyers] == kind
            items[theirs] = random.choice(products, theirs.sum(), p=liking / liking.sum())
        parts.append(pl.DataFrame({"customer": buyers, "item": items}).with_columns(day=day))
    ids = pl.Series(random.permutation(products))
    return pl.concat(parts).with_columns(
        pl.col("customer").cast(str),
        item=pl.lit(ids).gather(pl.col("item")).cast(str),
        order=pl.format("{}-{}", "customer", "day"),
        time=START + pl.duration(days="day", minutes=pl.col("customer") % 600),
    )
