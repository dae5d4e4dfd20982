"""From a build's shards and the ledger's choices to cohorts."""

from collections.abc import Callable, Iterator
from datetime import date, timedelta
from typing import NamedTuple, TypeVar

import numpy as np
import polars as pl

from regulars.campaigns.deliveries import SentMessage, best_discounts
from regulars.campaigns.profit import Costing, costing, shard_purchases
from regulars.campaigns.weekly.cohort import ABSENT, Cohort, Lines, Mailing, Postage, Sales, prompts
from regulars.campaigns.weekly.profiles import Missing, Population
from regulars.campaigns.weekly.records import Week, sent_weeks
from regulars.campaigns.weekly.store import WeekStore
from regulars.core.days import YEAR, day_number
from regulars.core.errors import InputError
from regulars.core.record import once
from regulars.core.runs import run_starts
from regulars.history import Orders, Shard
from regulars.history.coverage import Coverage
from regulars.history.margin import full_price

R = TypeVar("R")
SAMPLE_LINES, SAMPLE_CUSTOMERS = 600_000, 50_000
MOST_LABELS = {"category": 10, "product": 8, "store": 4, "channel": 3}
LABEL_SHARES = 0.02, 0.9  # of the lines: a rarer or commoner label tells few people apart


class Window(NamedTuple):
    """The days of a week that was sent."""

    week: Week
    first: date
    last: date
    """Seven days on, unless the next week was sent sooner."""
    end: date | None
    """The last day that counts with it, which is the eve of the next week. None until its orders are all known."""


class Book:
    """A shop's orders, the days that they cover, and its weeks.

    Args:
        margin: The shop's, for goods whose cost is not known.
        campaigns: Those that ran beside the weeks.
    """

    def __init__(
        self,
        orders: Orders,
        covered: Coverage,
        store: WeekStore,
        weeks: list[Week],
        margin: float | None,
        campaigns: list[SentMessage],
    ) -> None:
        self.orders, self.covered, self.store, self.margin, self.campaigns = orders, covered, store, margin, campaigns
        self.windows = [
            Window(week, first, last, next((day for day in (eve, last) if self.knows(first, day)), None))
            for week, first, last, eve in sent_weeks(weeks)
        ]

    def knows(self, first: date, last: date) -> bool:
        """Whether the build has all the orders of those days."""
        inside = self.orders.first_day <= first and last <= self.orders.as_of
        return inside and self.covered.seen(first, last).complete

    @once
    def _shard(self) -> Shard:
        return self.orders.sample(self.orders.sample_share(SAMPLE_LINES, SAMPLE_CUSTOMERS), guests=False)

    @once
    def costing(self) -> Costing:
        """How profit is known, judged on the last year."""
        if "amount" not in self.orders.roles:
            raise InputError("Weekly messages learn from profit, and these orders have no amounts. Build with those.")
        as_of = self.orders.as_of
        bought = shard_purchases(self._shard, as_of - timedelta(YEAR), as_of, self.orders.items["cost"])
        if (found := costing(bought, fallback=self.margin)) is None:
            raise InputError(
                "Weekly messages learn from profit, and neither the orders nor the catalogue give the goods' costs. "
                "Under [week] in regulars.toml, add the share of the full price that is profit, as in: margin = 0.5",
                setting="margin",
            )
        return found

    @once
    def traits(self) -> dict[str, list[str]]:
        """The commonest categories (or else products), stores and channels."""
        lines, found = self._shard.lines.filter("purchase"), dict[str, list[str]]()
        for trait, most in MOST_LABELS.items():
            if (trait in lines or trait in ("category", "product")) and not (
                trait == "product" and "category" in found
            ):
                values = self._of_items(trait).gather(lines["item"]) if trait not in lines else lines[trait]
                counts = values.cast(pl.String).rename("label").value_counts(normalize=True, name="share").drop_nulls()
                common = counts.filter(pl.col("share").is_between(*LABEL_SHARES)).sort(
                    "share", "label", descending=True
                )
                found |= {trait: sorted(common["label"].head(most))} if len(common) else {}
        return found

    @once
    def sample(self) -> Cohort:
        """A fair sample of the customers."""
        return self.cohort(self._shard)

    @once
    def population(self) -> Population:
        gaps = self.covered.serious_gaps(self.orders.first_day, self.orders.as_of)
        missing = [Missing(day_number(gap.first), day_number(gap.last), gap.share) for gap in gaps]
        return Population.fit(self.sample, day_number(self.orders.as_of), self.traits, missing)

    def map(self, function: Callable[[Cohort], R], label: str, *, recent: bool = False) -> Iterator[R]:
        """The function's result for each shard's cohort. A `recent` one has only the sales since the first week."""
        _ = self.costing, self.traits  # once, and not in every thread
        return self.orders.map(lambda shard: function(self.cohort(shard, recent=recent)), label)

    def cohort(self, shard: Shard, *, recent: bool = False) -> Cohort:
        """A shard's identified customers who have ordered."""
        lines = shard.lines.filter(pl.col("purchase") & pl.col("customer").is_not_null())
        owners = lines["key"].to_numpy()
        starts = run_starts(owners)
        keys = owners[starts]
        mailings = [self._mailing(window, keys) for window in self.windows]
        labels = {} if recent else {trait: self._labels(trait, names, lines) for trait, names in self.traits.items()}
        bought = Lines(starts.cumsum() - 1, lines["time"].dt.date().cast(pl.Int32).to_numpy(), labels)
        since = self.windows[0].first if recent else self.orders.first_day
        postage = [Postage(one.first, one.cost, one.reached(keys)) for one in self.campaigns if one.cost]
        return Cohort(keys, self._sales(shard, since, keys, mailings), bought, mailings, postage)

    def _sales(self, shard: Shard, since: date, keys: np.ndarray, mailings: list[Mailing]) -> Sales:
        days = shard_purchases(shard, since, self.orders.as_of, self.orders.items["cost"], daily=True)
        who, found = _places(keys, days["key"].to_numpy())
        days = days.filter(found)
        day = days["day"].to_numpy().astype(np.int32) + day_number(since)
        offered = np.maximum(prompts(mailings, who, day)[1], best_discounts(self.campaigns, keys[who], day))
        paid = days["spend"].to_numpy()
        unstated = days["unstated"].to_numpy() if self.costing.discounts_stated else paid
        discount = days["discounts"].to_numpy() + full_price(unstated, offered) - unstated
        profit = self.costing.profit(days.with_columns(offered=offered), pl.col("offered")).to_numpy()
        return Sales(who, day, days["orders"].to_numpy().astype(float), paid + discount, discount, profit)

    def _mailing(self, window: Window, keys: np.ndarray) -> Mailing:
        week, columns = window.week, {"arm": ABSENT, "held_out": False, "lift": 1, "baseline": 0}
        choices = self.store.choices(week.start, ["key", *columns], near=keys)
        who, found = _places(keys, choices["key"].to_numpy())
        arrays = []
        for name, otherwise in columns.items():
            values = choices[name].to_numpy()
            arrays.append(np.full(len(keys), otherwise, values.dtype))
            arrays[-1][who] = values[found]
        first = day_number(window.first)
        return Mailing(
            min(day_number(week.as_of), first - 1), first, day_number(window.last), [*week.messages], *arrays
        )

    def _of_items(self, trait: str) -> pl.Series:
        return self.orders.items["name" if trait == "product" else trait]

    def _labels(self, trait: str, names: list[str], lines: pl.DataFrame) -> np.ndarray:
        values = lines[trait] if trait in lines else self._of_items(trait)
        codes = values.cast(pl.String).cast(pl.Enum(names), strict=False).to_physical().cast(pl.Int8)
        return (codes if trait in lines else codes.gather(lines["item"])).fill_null(-1).to_numpy()


def _places(keys: np.ndarray, wanted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The places among sorted keys of those wanted that are there, and which those are."""
    places = np.searchsorted(keys, wanted)
    found = np.r_[keys, np.uint64(0)][places] == wanted
    found &= places < len(keys)
    return places[found], found
