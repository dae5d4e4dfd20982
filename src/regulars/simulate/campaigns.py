"""Randomised mailings in which each person's true uplift is known."""

from dataclasses import dataclass
from datetime import date, timedelta
from typing import Literal

import numpy as np
import polars as pl

EffectKind = Literal["mixed", "even", "none", "harm"]
QUIET_DAYS = (21, 240)
RESPONSE = 0.45
"""In `later_orders`, this share of those who have been quiet for that long answer the mail with an order."""


@dataclass(frozen=True)
class SimulatedCampaign:
    """A row per person, and the truth that a model of it should find."""

    table: pl.DataFrame
    """`customer`, features known beforehand, `arm` (`mail` or `holdout`), and the outcomes `bought` and `spend`."""
    uplift: np.ndarray
    """What the mailing adds to each person's chance of buying."""
    spend_uplift: np.ndarray
    """What it adds to their expected spend."""


def simulate_campaign(
    people: int = 20_000, *, effect: EffectKind = "mixed", control_share: float = 0.5, rate: float = 0.1, seed: int = 0
) -> SimulatedCampaign:
    """Mail a random part of a restaurant's customers, of whom roughly the share `rate` would order anyway.

    `mixed` wins back lapsed customers and app users, and puts off those who order by phone. `even` adds the same to
    everyone's chance, `harm` takes the same from it, and `none` changes nothing.
    """
    rng = np.random.default_rng(seed)
    days = rng.gamma(2, 40, people).round().astype(int)
    orders = 1 + rng.negative_binomial(1.5, 0.25, people)
    basket = rng.lognormal(3.2, 0.35, people).round(2)
    channel = rng.choice(["app", "web", "phone"], people, p=[0.4, 0.4, 0.2])
    age = np.where(rng.random(people) < 0.15, np.nan, rng.integers(18, 75, people))

    habit = 0.6 * np.log(orders / 4) - (days - 80) / 120
    unmailed = 0.4 * rate + 0.6 / (1 + np.exp(-habit) * (1 - rate) / rate)
    mixed = 0.7 * (days > 90) + 0.5 * (channel == "app") - 0.35 * (channel == "phone")
    lift = {"mixed": mixed, "even": 0.4, "none": 0.0, "harm": -0.35}[effect]
    uplift = (unmailed + rate * lift).clip(0, 1) - unmailed

    mailed = rng.permutation(people) >= round(people * control_share)
    bought = rng.random(people) < unmailed + mailed * uplift
    spread = 0.6
    table = pl.DataFrame(
        {
            "customer": "C" + pl.int_range(1, people + 1, eager=True).cast(pl.String).str.zfill(6),
            "days_since_order": days,
            "orders": orders,
            "average_order": basket,
            "channel": channel,
            "area": rng.choice(["centre", "north", "south", "east", "west"], people),
            "age": pl.Series(age, nan_to_null=True).cast(pl.Int64),
            "arm": np.where(mailed, "mail", "holdout"),
            "bought": bought.astype(int),
            "spend": (bought * basket * rng.lognormal(-(spread**2) / 2, spread, people)).round(2),
        }
    )
    return SimulatedCampaign(table, uplift, uplift * basket)


def later_orders(
    members: pl.DataFrame, lines: pl.DataFrame, start: date, days: int, response: float = RESPONSE, seed: int = 0
) -> pl.DataFrame:
    """The `lines` of a chain's orders, continued through a campaign's window.

    Its members keep their pace, and some of the quiet ones answer the mail, each time with an order that they have
    placed before. Everyone else does as in the days before the window.
    """
    random, members = np.random.default_rng(seed), members.sort("customer")
    usual = random.poisson(members["expected_orders"].to_numpy() * random.gamma(4, 1 / 4, len(members)))
    moved = (members["mailed"] & members["days_since_last"].is_between(*QUIET_DAYS)).to_numpy()
    answers = np.flatnonzero(moved & (random.random(len(members)) < response))
    rows = np.r_[np.repeat(np.arange(len(members)), usual), answers]
    day = np.r_[random.integers(days, size=usual.sum()), (random.geometric(0.2, len(answers)) - 1) % days]
    bought, date_of = lines.filter(pl.col("quantity") > 0), pl.col("time").dt.date()
    past = bought.group_by("customer").agg(pl.col("order").unique().sort())
    visits = members[rows].select("customer", day=day, lot=random.integers(2**30, size=len(rows)))
    visits = visits.join(past, on="customer", maintain_order="left")
    visits = visits.select("day", order=pl.col("order").list.get(pl.col("lot") % pl.col("order").list.len()))
    others = bought.filter(date_of >= start - timedelta(days)).join(members, on="customer", how="anti")
    others = others.select(day=(date_of - start).dt.total_days() + days, order="order").unique()
    visits = pl.concat([visits, others]).sort("day", "order").with_row_index("number", 900_001)
    later = visits.join(bought, on="order").with_columns(
        order="number", time=pl.col("time") + (start - date_of) + pl.duration(days="day")
    )
    return later.sort("time", "order", "item").select(lines.columns).cast(lines.schema)
