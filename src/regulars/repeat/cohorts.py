"""What became of past new buyers: how soon they came back, and by where, when and how they first bought."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from regulars.core.record import Record
from regulars.repeat.actions import NEVER, Actions
from regulars.repeat.ids import entity_ids, ids_of, positions
from regulars.repeat.pairs import given_here
from regulars.stats.intervals import clopper_pearson

FEWEST_BUYERS = 20
ON_SALE = 0.95
"""A first purchase was discounted if it cost less than this share of its full price, or else of its usual price."""


class ReturnCohorts(Record):
    """Tables of a `group`, its new `buyers` and how many of them `returned` within the horizon. They add up."""

    by_target: pl.DataFrame
    by_day: pl.DataFrame
    by_discount: pl.DataFrame
    by_item: pl.DataFrame
    waits: pl.DataFrame
    """Here the `group` is the days until a buyer returned or, for the others, until the history ends."""

    @property
    def average(self) -> float:
        """The share of all new buyers who returned."""
        return _rate(self.by_day)

    @property
    def item_average(self) -> float:
        """The same per product bought, in which large first orders count for more."""
        return _rate(self.by_item)

    def back_by(self, days: Sequence[float]) -> list[float]:
        """The height of `came_back` on some days."""
        curve = self.came_back()
        return np.append(0, curve["share"])[np.searchsorted(curve["day"].to_numpy(), days, "right")].tolist()

    def came_back(self) -> pl.DataFrame:
        """Kaplan and Meier's estimate of the `share` back by each `day`, while enough are still being watched."""
        waiting = pl.col("buyers").cum_sum(reverse=True)
        curve = self.waits.select(day="group", share=1 - (1 - pl.col("returned") / waiting).cum_prod(), left=waiting)
        return curve.filter(pl.col("left") >= FEWEST_BUYERS).drop("left")

    def sale_days(self) -> pl.DataFrame:
        """The rows of `by_day` with twice the usual number of new buyers, or the only day that has any."""
        days = self.by_day.with_columns(pl.col("group").cast(pl.Date))
        usual = pl.col("buyers").rolling_quantile_by("group", "29d", quantile=0.75, closed="left")
        rush = (pl.col("buyers") >= 2 * usual) & (pl.col("buyers") >= usual + 5 * usual.sqrt())
        return days.filter((rush | (pl.len() == 1)) & (pl.col("buyers") >= FEWEST_BUYERS))


def _rate(groups: pl.DataFrame) -> float:
    return int(groups["returned"].sum()) / max(int(groups["buyers"].sum()), 1)


def count_cohorts(prices: np.ndarray, labelled: pl.DataFrame | None, actions: Actions) -> ReturnCohorts:
    """One shard's counts. The outcomes are the labels, if there are any; `prices` are the catalogue's."""
    scope, first = actions.scope, actions.first_day
    begun = (first != NEVER) & (first >= scope.first_day + scope.settling)
    age, returned = scope.as_of - first, actions.wait <= scope.horizon
    watched = begun & (age >= scope.horizon)
    if labelled is not None:
        here = given_here(actions, labelled)
        own = {"customer": here["key"].to_numpy(), scope.target: ids_of(here["target"])}
        codes = positions(entity_ids(scope.pair, own), actions.numbered(scope.pair)[1])
        watched[:] = False
        watched[codes[codes >= 0]], returned[codes[codes >= 0]] = True, here["label"].to_numpy()[codes >= 0]
        watched &= first != NEVER
    lines = actions.opening[watched[actions.pair[actions.opening]]]
    records, item = actions.records[lines], actions.lines["item"].gather(lines).fill_null(-1).to_numpy()
    full = (records["cents"] + records["discount"]).astype(float)
    if "discount" not in scope.has:
        usual = np.append(prices, np.nan)[item] * records["milliunits"] / 10
        full = np.where(np.isnan(usual) | ("amount" not in scope.has), full, usual)
    discounted = np.bincount(actions.pair[lines], ON_SALE * full - records["cents"], len(first)) > 0
    items = actions.first_of_each("item")
    items = items[watched[actions.pair[items]]]
    return ReturnCohorts(
        by_target=_count(actions.names(scope.target, actions.first_line[watched]), returned[watched]),
        by_day=_count(first[watched], returned[watched]),
        by_discount=_count(discounted[watched], returned[watched]),
        by_item=_count(actions.lines["item"].gather(items), returned[actions.pair[items]]),
        waits=_count(np.minimum(actions.wait, age)[begun], (actions.wait <= age)[begun]),
    )


def _count(groups: np.ndarray | pl.Series, returned: np.ndarray) -> pl.DataFrame:
    rows = pl.DataFrame({"group": groups, "returned": returned.astype(np.int64)})
    return _summed(rows.select("group", pl.lit(1, pl.Int64).alias("buyers"), "returned"))


def _summed(rows: pl.DataFrame) -> pl.DataFrame:
    return rows.drop_nulls("group").group_by("group").sum().sort("group")


def add_cohorts(parts: Sequence[ReturnCohorts]) -> ReturnCohorts:
    """The counts of several shards together."""
    return ReturnCohorts(
        **{name: _summed(pl.concat(getattr(part, name) for part in parts)) for name in ReturnCohorts.model_fields}
    )


def rate_intervals(groups: pl.DataFrame, average: float) -> pl.DataFrame:
    """The groups with enough buyers, surely best first, with their `rate` and its 95% interval, `low` to `high`.

    `verdict` is 1 or -1 only where the rate differs from the average even allowing for how many groups are compared.
    """
    groups = groups.filter(pl.col("buyers") >= FEWEST_BUYERS)
    back, buyers = groups["returned"].to_numpy(), groups["buyers"].to_numpy()
    low, high = clopper_pearson(back, buyers)
    floor, ceiling = clopper_pearson(back, buyers, max(len(groups), 1))
    verdict = (floor > average).astype(np.int8) - (ceiling < average)
    table = groups.with_columns(rate=back / buyers, low=low, high=high, verdict=verdict)
    return table.sort("low", "group", descending=[True, False])
