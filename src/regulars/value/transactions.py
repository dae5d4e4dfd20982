"""Customers' orders as arrays with a row per customer and day, and the statistics of their purchases."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import polars as pl

from regulars.core.days import day_of
from regulars.core.record import once
from regulars.core.runs import run_starts
from regulars.history import Shard
from regulars.history.margin import line_margins
from regulars.history.split import dated, split_at


@dataclass(frozen=True)
class Transactions:
    """What was known of some customers at the end of `today`, sorted by customer and day."""

    customers: int
    start: int
    """The day on which trade began in earnest. A few orders may be older."""
    today: int
    who: np.ndarray
    day: np.ndarray
    sums: dict[str, np.ndarray]
    """The day's `bought` and `net`; given costs, its `margin` and the `costed` spend behind that."""
    ordered: np.ndarray
    undated: np.ndarray
    """Refunds of unknown day have a row of their own, after that of their order's day."""

    @classmethod
    def of(cls, shard: Shard, start: int, today: int, *, money: bool, costs: pl.Series | None = None) -> Self:
        """A shard's customers, in its order. Without `money`, each order is worth 1. `costs` is by item, per unit."""
        lines, who = shard.lines, shard.rows
        if (who < 0).any():
            lines, who = lines.drop("customer").filter(who >= 0), who[who >= 0]
        day, undated = lines["time"].dt.date().to_physical().to_numpy(), ~dated(lines)
        if undated.any():
            order = np.argsort(2 * np.cumsum(run_starts(who, day)) + undated, kind="stable")
            lines, undated = lines[order], undated[order]
        purchase = lines["purchase"].to_numpy()
        if money:
            values = {"net": lines["amount"].to_numpy()}
        else:
            values = {"net": np.zeros(len(who))}
            values["net"][purchase] = run_starts(lines["order"].to_numpy()[purchase])
        if money and (margin := line_margins(lines, costs)) is not None:
            values |= {
                "margin": margin.fill_null(0).to_numpy(),
                "costed": values["net"] * margin.is_not_null().to_numpy(),
            }
        values["bought"] = values["net"] * purchase
        firsts = np.flatnonzero(run_starts(who, day, undated))
        sums = {name: np.add.reduceat(column, firsts) for name, column in values.items()}
        ordered = np.logical_or.reduceat(purchase, firsts)
        who, day = who[firsts].astype(np.intp), day[firsts].astype(np.intp)
        return cls(len(shard.customers), start, today, who, day, sums, ordered, undated[firsts])

    @property
    def span(self) -> int:
        """The days of history."""
        return self.today - self.start + 1

    def total(self, values: np.ndarray, after: int | None = None, days: int = 0) -> np.ndarray:
        """Each customer's sum of a value: over all time, or over the `days` that follow the day `after`."""
        if after is not None:
            values = values * ((self.day > after) & (self.day <= after + days))
        return np.bincount(self.who, values, self.customers)

    def lately(self, days: int, name: str = "net") -> np.ndarray:
        """Each customer's sum over the last so many days."""
        return self.total(self.sums[name], self.today - days, days)

    def until(self, day: int) -> tuple[Self, np.ndarray]:
        """What was known at the end of an earlier day, and which of the customers had ordered by then."""
        days = pl.DataFrame({"time": pl.Series(self.day).cast(pl.Date), "undated": self.undated})
        past = split_at(days, day_of(day)).known
        known = self.total(self.ordered & past) > 0
        rows = np.flatnonzero(past & known[self.who])
        who, sums = (np.cumsum(known) - 1)[self.who[rows]], {name: sums[rows] for name, sums in self.sums.items()}
        columns = who, self.day[rows], sums, self.ordered[rows], self.undated[rows]
        return type(self)(int(known.sum()), self.start, day, *columns), known

    @once
    def kept(self) -> np.ndarray:
        """What is left of each day's spend once every refund is taken from the latest orders before it.

        What they do not cover belongs to orders from before the file, and is dropped.
        """
        kept = self.sums["net"].copy()
        if (refunded := (self.total(kept < 0) > 0)[self.who]).any():
            days = pl.DataFrame({"who": self.who[refunded], "net": kept[refunded]})
            balance = pl.col("net").cum_sum()
            safe = (balance - balance.cum_min().clip(upper_bound=0)).cum_min(reverse=True).over("who")
            before = pl.when(pl.col("who") == pl.col("who").shift()).then(pl.col("safe").shift()).otherwise(0)
            kept[refunded] = days.with_columns(safe=safe).select(pl.col("safe") - before).to_series().to_numpy()
        return kept.round(6)

    def without_stray_start(self) -> Self:
        """Start at the tenth customer, if the first few came too long before to be a guide to the shop's age."""
        firsts = np.sort(self.day[self.ordered][run_starts(self.who[self.ordered])])
        tenth = int(firsts[min(9, len(firsts) // 5)])
        return replace(self, start=tenth) if tenth - self.start > 30 else self

    def without_dominance(self) -> Self:
        """For fitting: scale down anyone who holds so much of the trade that their luck would pass for the shop's."""
        spend = self.total(self.kept)
        high = np.quantile(spend, 0.95, method="lower")
        most = max(np.minimum(spend, high).sum() / 10, 5 * high)
        if not 0 < most < spend.max():
            return self
        share = (most / np.maximum(spend, most))[self.who]
        return replace(self, sums={name: values * share for name, values in self.sums.items()})

    def giant(self) -> float:
        """The value above which an order is far outside this shop's run."""
        if not len(values := self.kept[self.ordered & (self.kept > 0)]):
            return 1.0
        low, high = np.quantile(values, [0.25, 0.75], method="lower")
        return float(high * np.clip(high / low, 2, 5) ** 3)


class PurchaseStats:
    """Each customer's orders, where those of one day count as one and refunds are taken off.

    An order above `giant` counts for at most three times the customer's next largest, so one windfall or typing slip
    does not set a forecast.
    """

    def __init__(self, history: Transactions, giant: float) -> None:
        self.history, rows = history, np.flatnonzero(history.ordered)
        self.who, self.ago, self.value = history.who[rows], history.today - history.day[rows], history.kept[rows]
        self.repeat = ~run_starts(self.who)
        """For each order, whether one came before it."""
        firsts = np.flatnonzero(~self.repeat)
        self.count = np.diff(firsts, append=len(rows))
        self.last = firsts + self.count - 1
        self.repeats, self.age = self.count - 1.0, self.ago[firsts].astype(float)
        self.silence = self.ago[self.last].astype(float)
        self.lifespan = self.age - self.silence
        """Days from first order to last."""
        self.refunded = self.total(np.maximum(history.sums["bought"][rows] - self.value, 0))
        if (self.value > giant).any():
            largest = self.value == np.maximum.reduceat(self.value, firsts)[self.who]
            second = np.maximum.reduceat(self.value * (~largest | (self.total(largest) > 1)[self.who]), firsts)
            self.value = np.minimum(self.value, np.maximum(giant, 3 * second)[self.who])
        self.spend = self.total(self.value)

    def total(self, values: np.ndarray) -> np.ndarray:
        """Each customer's sum of a value per order."""
        return np.bincount(self.who, values, self.history.customers)

    def lately(self, days: int) -> np.ndarray:
        """Each customer's spend in the last so many days."""
        return self.total(self.value * (self.ago < days))

    @once
    def gaps(self) -> np.ndarray:
        """For each order, the days since the customer's previous one, or 0."""
        return -np.diff(self.ago, prepend=0) * self.repeat

    @once
    def unevenness(self) -> np.ndarray:
        """The gaps' variance over their squared mean: 0 for clockwork, about 1 for chance, NaN under three orders."""
        with np.errstate(all="ignore"):
            spread = self.total(self.gaps**2) * self.repeats / self.lifespan**2 - 1
            return np.where(self.count > 2, np.maximum(spread, 0) * self.repeats / (self.repeats - 1), np.nan)
