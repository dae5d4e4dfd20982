"""How many orders people would place if left alone, learnt from what people like them did in the latest window."""

import math
from datetime import date, timedelta
from typing import NamedTuple

import numpy as np
import polars as pl

from regulars.campaigns.records import Detectable
from regulars.core.days import YEAR
from regulars.core.errors import UnsupportedError
from regulars.experiments import PowerSettings, plan_test
from regulars.history import Orders
from regulars.history.shard import day_after
from regulars.stats.glm import Dense, Glm, poisson
from regulars.stats.intervals import Z

MOST_LINES = 1_000_000
FEWEST_ORDERS = 30
SHORTEST, LONGEST = 14, 91  # the days of the window that is learnt from
SWING = 0.2
"""The logarithm by which a shop's orders are taken to move from one window to the next, until it shows its own."""


class Baseline(NamedTuple):
    """Each person's expected orders, and the likely error of a large group's total, as a logarithm."""

    orders: np.ndarray
    error: float

    def range_of(self, total: float) -> tuple[float, float]:
        """Where the orders of a group with that expected total would fall about 19 times in 20."""
        spread = Z * math.sqrt(self.error**2 + 2 / (total + 2))
        return math.floor(total * math.exp(-spread)), math.ceil((total + 1) * math.exp(spread))


def left_alone(orders: Orders, people: pl.DataFrame, *windows: int) -> list[Baseline | None]:
    """For each window, in days, the baseline of `people`, or None if the history is too thin.

    They have `orders`, `days_since_last` and `days_since_first`.
    """
    lines = orders.sample(orders.sample_share(MOST_LINES), guests=False).lines.filter("purchase")
    placed = lines.unique("order").select("key", "time")
    return [_baseline(orders, placed, people, days) for days in windows]


def _baseline(orders: Orders, placed: pl.DataFrame, people: pl.DataFrame, days: int) -> Baseline | None:
    as_of, window = orders.as_of, min(max(days, SHORTEST), LONGEST)
    past = _snapshot(placed, as_of - timedelta(days=window))
    if (as_of - orders.first_day).days < 2 * window or (seen := int(past["later"].sum())) < FEWEST_ORDERS:
        return None
    terms, offset = _terms(past)
    start = np.r_[math.log(seen / np.exp(offset).sum()), np.zeros(terms.shape[1] - 1)]
    try:
        beta = Glm(Dense(terms), past["later"].to_numpy(), poisson, start, offset).fit(np.r_[0, [3.0] * len(start[1:])])
    except UnsupportedError:
        return None
    ago = placed.select((pl.lit(as_of) - pl.col("time").dt.date()).dt.total_days()).to_series().to_numpy()
    season, doubt = _season(np.bincount(ago), window, days)
    terms, offset = _terms(people)
    return Baseline(np.exp(terms @ beta + offset + season) * days / window, math.sqrt(doubt + 2 / seen))


def detectable(expected: pl.Series, people: int, held_out: int, baseline: Baseline | None = None) -> Detectable:
    """What a campaign could show, given the orders `expected` of its people or of a sample of them.

    Orders vary as Poisson counts whose rates are themselves only roughly known.
    """
    rates = expected.to_numpy()
    mean, mailed = max(float(rates.mean()), 1e-4), people - held_out
    spread, effect = mean + float((rates**2).mean()) / 3, 0.0
    for _ in range(4):  # the extra orders add variance of their own
        sd = math.sqrt(spread + effect * (1 - held_out / people))
        effect = plan_test(PowerSettings(sd=sd, people=people, holdout=held_out / people, metrics=2)).effect
    return Detectable(
        orders_anyway=round(mean * mailed, 4),
        orders_range=baseline.range_of(mean * mailed) if baseline else None,
        extra_orders=round(effect * mailed, 4),
    )


def _snapshot(placed: pl.DataFrame, day: date) -> pl.DataFrame:
    """Those who had ordered by a day, as they then stood, with their `later` orders."""
    known = pl.col("time") < day_after(day)
    ago = (pl.lit(day) - pl.col("time").filter(known).dt.date()).dt.total_days()
    people = placed.group_by("key").agg(
        orders=known.sum(), days_since_last=ago.min(), days_since_first=ago.max(), later=(~known).sum()
    )
    return people.filter(pl.col("orders") > 0).sort("key")


def _terms(people: pl.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """The regression's terms, and the logarithm of each person's pace, which they correct."""
    orders, silence, age = people.select("orders", "days_since_last", "days_since_first").cast(pl.Float64).to_numpy().T
    pace = (orders - 0.5) / (age + 30)
    terms = np.log(orders), np.log1p(silence / 7), np.log1p(silence * pace), np.log(age + 30), orders == 1
    return np.column_stack([np.ones(len(orders)), *terms]), np.log(pace)


def _season(daily: np.ndarray, window: int, days: int) -> tuple[float, float]:
    """The logarithm of the shop's step from the last window to the next, and its squared error.

    `daily` counts orders back from the last day. The step is that of a year ago, less its likely noise.
    """
    counts = daily[: len(daily) // window * window].reshape(-1, window).sum(axis=1) + 1.0
    steps = np.diff(np.log(counts[:14]))
    swing = (3 * SWING**2 + steps @ steps) / (3 + len(steps))
    if len(daily) < YEAR + window or days > YEAR:
        return 0.0, swing
    before, after = daily[YEAR : YEAR + window].sum() + 1.0, daily[YEAR - days : YEAR].sum() + 1.0
    growth = math.log(counts[0] / before) * (window + days) / 2 / YEAR
    trust = 0.8 * swing / (swing + 2 / before + 2 / after)
    return trust * (math.log(after / days * window / before) - growth), swing
