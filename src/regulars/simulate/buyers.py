"""Customers who join, order at their own pace and leave, with known truth: for testing forecasts."""

from datetime import date

import numpy as np
import polars as pl

START = date(2022, 1, 1)


def simulate_buyers(
    customers: int,
    days: int,
    *,
    rates: tuple[float, float] = (0.8, 40),
    leaving: tuple[float, float] = (0.7, 250),
    sizes: tuple[float, float, float] = (5, 4, 24),
    joining: tuple[float, float] = (0, 1),
    christmas: float = 0,
    growth: float = 0,
    seed: int = 0,
) -> pl.DataFrame:
    """A row per order from `START` on, with `customer`, `time` and `amount`.

    Args:
        customers: How many join.
        days: The length of the period.
        rates: Pareto/NBD's r and α, in days.
        leaving: Its s and β.
        sizes: Gamma-Gamma's p, q and γ.
        joining: The two shares of the period between which customers join evenly. Below 0 is before it begins.
        christmas: The extra trade at the peak in early December.
        growth: The yearly rise in everyone's orders.
        seed: Of the random numbers.
    """
    rng = np.random.default_rng(seed)
    calendar = np.arange(int(min(joining[0], 0) * days), days + 1)
    from_peak = (calendar - 340 + 182) % 365.25 - 182
    busy = (1 + christmas * np.exp(-((from_peak / 35) ** 2))) * (1 + growth) ** (calendar / 365)
    clock = np.cumsum(busy) - busy[0]  # trading time, which runs faster when the shop is busy

    opens, closes = np.interp(np.multiply(joining, days), calendar, clock)
    joined = rng.uniform(opens, closes, customers)
    life = rng.exponential(1, customers) / np.maximum(rng.gamma(leaving[0], 1 / leaving[1], customers), 1e-12)
    left = np.interp(np.interp(joined, clock, calendar) + life, calendar, clock)
    repeats = rng.poisson(rng.gamma(rates[0], 1 / rates[1], customers) * np.maximum(left - joined, 0))
    buyer = np.repeat(np.arange(customers), 1 + repeats)
    later = np.diff(buyer, prepend=-1) == 0
    day = np.interp(joined[buyer] + later * rng.random(len(buyer)) * (left - joined)[buyer], clock, calendar)
    amount = rng.gamma(sizes[0], 1 / rng.gamma(sizes[1], 1 / sizes[2], customers)[buyer])
    orders = pl.DataFrame({"customer": buyer, "day": day, "amount": amount.round(2)})
    return (
        orders.filter(pl.col("day").is_between(0, days, closed="left"))
        .sort("day")
        .select(
            customer=pl.format("C{}", "customer"),
            time=pl.lit(START, pl.Datetime("us")) + pl.duration(seconds=(pl.col("day") * 86_400).cast(pl.Int64)),
            amount="amount",
        )
    )
