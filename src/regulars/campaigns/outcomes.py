"""What a campaign's people bought during its window."""

from collections.abc import Iterable
from datetime import date, timedelta
from typing import NamedTuple

import polars as pl

from regulars.campaigns.deliveries import SentMessage, best_discounts
from regulars.campaigns.profit import Costing
from regulars.campaigns.records import Campaign
from regulars.core.days import day_number
from regulars.history import Orders
from regulars.history.coverage import Seen
from regulars.history.shard import day_after


class Evidence(NamedTuple):
    """Orders to measure a campaign on, and how far into its window they are complete."""

    orders: Orders
    seen: Seen
    from_history: bool


def daily_totals(orders: Orders, first: date) -> pl.DataFrame:
    """The number of `lines` and their `amount` on each `day` from the first, guests' included."""
    lines = pl.scan_parquet(orders.paths, glob=False).filter(pl.col("time") >= day_after(first - timedelta(days=1)))
    cents = (pl.col("amount") * 100).round().sum()  # whole numbers add up alike in any order
    return lines.group_by(day=pl.col("time").dt.date()).agg(lines=pl.len(), amount=cents).collect(engine="streaming")


def window_totals(daily: pl.DataFrame, first: date, last: date) -> tuple[int, float]:
    """`Result.totals`, from `daily_totals`."""
    lines, cents = daily.filter(pl.col("day").is_between(first, last)).select("lines", "amount").sum().row(0)
    return lines, cents / 100


def per_person(
    campaign: Campaign, members: pl.DataFrame, bought: pl.DataFrame, how: Costing | None, others: Iterable[SentMessage]
) -> pl.DataFrame:
    """The members, with what each did. `profit_after`, where it is known, is before the cost of mailing.

    `bought` has a row for each day, and `others` are the lists whose discounts may have been used on those days.
    """
    if how:
        keys, days = bought["key"].to_numpy(), bought["day"].to_numpy() + day_number(campaign.start)
        own = pl.col("key").is_in(members.filter("mailed")["key"].implode()) * (campaign.discount or 0.0)
        offered = pl.max_horizontal(own, pl.lit(pl.Series(best_discounts(others, keys, days))))
        bought = bought.with_columns(how.profit(bought, offered))
    sums = bought.group_by("key").agg(pl.exclude("day").sum())
    theirs = members.select("key").join(sums, on="key", how="left", maintain_order="left").fill_null(0)
    people = members.with_columns(
        ordered=(theirs["orders"] > 0).cast(pl.Int8),
        orders_after=theirs["orders"],
        spend_after=theirs["spend"].round(4),
        discounts_after=theirs["discounts"].round(4),
    )
    return people.with_columns(profit_after=theirs["profit"].round(4)) if how else people
