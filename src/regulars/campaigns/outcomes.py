"""What a campaign's people bought during its window."""

from datetime import date, timedelta
from functools import partial
from typing import NamedTuple

import polars as pl

from regulars.campaigns.records import Campaign
from regulars.core.errors import InputError
from regulars.history import Orders, Shard
from regulars.history.margin import line_margins
from regulars.history.shard import day_after

QUIET_DAYS = 3  # an export may begin this late only because the shop was shut
COSTED = 0.9  # the share of sales whose cost must be known for profit to come from costs


class Window(NamedTuple):
    """The part of a campaign's window that an export covers."""

    last_day: date
    bought: pl.DataFrame
    """Per `key` and `day` from 0: `orders`, `spend` and `profit`, which is null if the margin is not known."""
    margin: float | None
    customers: pl.Series
    """The keys of everyone in the export, at any time."""


def read_window(campaign: Campaign, orders: Orders, catalogue: pl.DataFrame) -> Window:
    """Add up the window's lines. `catalogue` is the build's, for costs that the export lacks."""
    if orders.as_of < campaign.start:
        raise InputError(
            f"The export ends on {orders.as_of}, before {campaign.name} starts on {campaign.start}. Give a newer "
            "export or, if it was sent earlier, that day as --start.",
            setting="source",
        )
    if orders.first_day > min(campaign.start + timedelta(days=QUIET_DAYS), campaign.end):
        raise InputError(
            f"The export begins on {orders.first_day}, after {campaign.name} starts on {campaign.start}. Add the "
            "orders from that day on or, if it was sent later, give the day as --start.",
            setting="source",
        )
    last_day = min(orders.as_of, campaign.end)
    items = orders.items.join(catalogue.select("item", known="cost"), on="item", how="left", maintain_order="left")
    unit_costs = items.select(pl.coalesce("cost", "known")).to_series()
    parts = list(orders.map(partial(_summarise, campaign.start, last_day, unit_costs), "Adding up orders"))
    bought, margin = pl.concat(bought for bought, _ in parts), campaign.margin
    profit = pl.col("spend") * pl.lit(margin, pl.Float64)
    spend, costed, earned = bought.select("spend", "costed", "profit").sum().row(0)
    if margin is None and costed >= COSTED * spend > 0:
        margin = round(earned / costed, 6)
        profit = pl.col("profit") + (pl.col("spend") - pl.col("costed")) * margin
    bought = bought.with_columns(profit=profit).drop("costed")
    return Window(last_day, bought, margin, pl.concat(keys for _, keys in parts))


def _summarise(first: date, last: date, unit_costs: pl.Series, shard: Shard) -> tuple[pl.DataFrame, pl.Series]:
    known = shard.lines.filter(pl.col("customer").is_not_null())
    lines = known.filter(pl.col("time") >= day_after(first - timedelta(days=1)), pl.col("time") < day_after(last))
    lines = lines.with_columns(profit=pl.lit(line_margins(lines, unit_costs), pl.Float64))
    bought = lines.group_by("key", day=(pl.col("time").dt.date() - first).dt.total_days()).agg(
        orders=pl.col("order").filter("purchase").n_unique().cast(pl.Int64),
        spend=pl.col("amount").sum(),
        profit=pl.col("profit").sum(),
        costed=pl.col("amount").filter(pl.col("profit").is_not_null()).sum(),
    )
    return bought, known["key"].unique()


def per_person(members: pl.DataFrame, window: Window) -> pl.DataFrame:
    """The members, with what each did. Someone who is not in the export bought nothing."""
    sums = window.bought.group_by("key").agg(
        orders_after=pl.col("orders").sum(),
        spend_after=pl.col("spend").sum().round(4),
        profit_after=pl.col("profit").sum().round(4),
    )
    people = members.join(sums, on="key", how="left", maintain_order="left")
    people = people.with_columns(pl.col("orders_after", "spend_after", "profit_after").fill_null(0))
    return people.with_columns(ordered=(pl.col("orders_after") > 0).cast(pl.Int8))
