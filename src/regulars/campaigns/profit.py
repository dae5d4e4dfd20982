"""The one notion of profit: what people paid in a window, less what the goods cost, whatever discount they had."""

from datetime import date, timedelta
from functools import partial
from typing import Literal

import polars as pl

from regulars.core.record import Record
from regulars.history import Orders, Shard
from regulars.history.margin import full_price, line_margins, profit_at
from regulars.history.shard import day_after

COSTED = 0.9
"""The share of sales whose cost must be known for profit to need no margin."""
_PRICES = ["spend", "discounts", "unstated"]
TOTALS = ["orders", *_PRICES, *(f"costed_{name}" for name in _PRICES), "earned"]
"""The columns of `purchases`, all of which add up. `unstated` is the spend on lines that say nothing of a discount.
Those that start with `costed_` cover the lines whose cost is known, and `earned` is the profit on those lines."""


class Costing(Record):
    """How the goods' cost is known."""

    basis: Literal["costs", "margin"]
    """`costs` uses each line's own, and the margin only where that is missing."""
    margin: float
    """A share of the full price."""
    discounts_stated: bool
    """Whether the orders show who took a discount. If not, everyone who was offered one is taken to have used it."""

    def profit(self, bought: pl.DataFrame, offered: float | pl.Expr = 0.0) -> pl.Series:
        """The profit on each row of `TOTALS`, before the cost of sending. `offered` is the row's discount."""
        costs = self.basis == "costs"
        paid, discounts, unstated = (pl.col(n) - pl.col(f"costed_{n}") if costs else pl.col(n) for n in _PRICES)
        unstated = unstated if self.discounts_stated else paid
        full = paid - unstated + discounts + full_price(unstated, offered)
        profit = profit_at(paid, full, self.margin) + (pl.col("earned") if costs else 0)
        return bought.select(profit=profit.round(4)).to_series()


def costing(bought: pl.DataFrame, margin: float | None = None, fallback: float | None = None) -> Costing | None:
    """How to cost these `purchases`, or None if that takes a margin and there is none.

    Args:
        bought: Rows of `TOTALS`.
        margin: One that was given for this purpose. It is used even where costs are known.
        fallback: The shop's own, for goods whose cost is not known.
    """
    total = bought.select(TOTALS).sum().row(0, named=True)
    stated, full = total["discounts"] > 0, total["costed_spend"] + total["costed_discounts"]
    if margin is not None:
        return Costing(basis="margin", margin=margin, discounts_stated=stated)
    if full > 0 and total["costed_spend"] >= COSTED * total["spend"]:
        usual = round(1 - (total["costed_spend"] - total["earned"]) / full, 6)
        return Costing(basis="costs", margin=usual, discounts_stated=stated)
    if fallback is None:
        return None
    return Costing(basis="costs" if full > 0 else "margin", margin=fallback, discounts_stated=stated)


def purchases(
    orders: Orders, first: date, last: date, catalogue: pl.DataFrame | None = None, *, daily: bool = False
) -> pl.DataFrame:
    """`TOTALS` for the `key` of each customer with a line on those days.

    Args:
        catalogue: Each `item`'s unit `cost`, for products whose cost the orders lack.
        daily: Gives a row for each key and `day`, counted from 0.
    """
    costs = orders.items["cost"]
    if catalogue is not None:
        known = orders.items.select("item").join(catalogue, on="item", how="left", maintain_order="left")
        costs = costs.fill_null(known["cost"])
    summarise = partial(shard_purchases, first=first, last=last, unit_costs=costs, daily=daily)
    return pl.concat(orders.map(summarise, "Adding up orders"))


def shard_purchases(
    shard: Shard, first: date, last: date, unit_costs: pl.Series | None, *, daily: bool = False
) -> pl.DataFrame:
    """`purchases` of one shard, in key order. `unit_costs` goes by the rows of `Orders.items`."""
    time, amount = pl.col("time"), pl.col("amount")
    lines = shard.lines.filter(
        time >= day_after(first - timedelta(days=1)), time < day_after(last), pl.col("customer").is_not_null()
    )
    margins, coupon = line_margins(lines, unit_costs), _coupons(lines)
    off = pl.col("discount") if "discount" in lines else pl.lit(None, pl.Float64)
    off = pl.when(amount < 0).then(-off.abs()).otherwise(off)  # a return gives its discount back too
    lines = lines.with_columns(
        spend=amount,
        discounts=pl.when(coupon).then(-amount).otherwise(off),
        earned=pl.when(coupon).then(amount).otherwise(pl.lit(margins, pl.Float64)),
    )
    if coupon.any() and "discount" not in lines:  # the orders show their discounts as lines
        lines = lines.with_columns(pl.col("discounts").fill_null(0))
    lines = lines.with_columns(unstated=amount * pl.col("discounts").is_null())
    lines = lines.with_columns((pl.col(_PRICES) * pl.col("earned").is_not_null()).name.prefix("costed_"))
    by = {"day": (time.dt.date() - first).dt.total_days()} if daily else {}
    counted = pl.col("order").filter("purchase").n_unique().cast(pl.Int64)
    return lines.group_by("key", maintain_order=True, **by).agg(counted.alias("orders"), pl.col(TOTALS[1:]).sum())


def _coupons(lines: pl.DataFrame) -> pl.Series:
    """The lines that take money off an order's goods, and name no product. They cost their whole amount."""
    loose = (pl.col("amount") < 0) & pl.col("item").is_null() & ~pl.col("purchase")
    if "undated" in lines:
        loose &= ~pl.col("undated").fill_null(False)
    found = lines.select(loose).to_series()
    return found & lines["order"].is_in(lines.filter("purchase")["order"].implode()) if found.any() else found
