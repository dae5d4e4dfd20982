"""The shop's total, forecast apart from who will spend it.

Seasons and growth move all customers at once, and are the largest error of a model of single customers. Several
views of the total are each tried on the snapshots, and count for more the nearer they came.
"""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple, Self

import numpy as np

from regulars.core.days import YEAR
from regulars.core.record import Record
from regulars.value.btyd import BtydForecast
from regulars.value.snapshots import Snapshot

LEVEL_METHODS = ("steady", "recent", "season", "last_year")
DOUBT = 0.1  # the error, as a logarithm, expected of a view before it is tried
SWING = 0.25  # the usual size of a season, against which a small shop's noise is weighed
MOST_CHANGE = np.log(8)
RUSH_DAYS, RUSH_HISTORY = 14, 120  # the days over which a rush is seen, and those needed to know what is usual


class LevelEstimate(NamedTuple):
    """The logarithm of a total over the base's, and the squared error to expect of it."""

    change: float
    doubt: float
    risk: float = 0
    """Further squared error that belongs to this day, and that no good record can excuse."""

    def doubt_after(self, errors: list[float], worth: float) -> float:
        """The squared error to expect, given past errors that are each worth so much of an independent trial."""
        return (self.doubt + worth * np.square(errors).sum()) / (1 + worth * len(errors)) + self.risk


Views = dict[str, LevelEstimate]


class DailySales:
    """The shop's days, counted back from today: what was sold, and what steady customers would have bought.

    With `weights`, each customer counts for so much.
    """

    def __init__(self, btyd: BtydForecast, *, money: bool, weights: np.ndarray | None = None) -> None:
        stats = self.stats = btyd.stats
        weights = np.ones(len(stats.count)) if weights is None else weights
        self.span = stats.history.span
        self.value = (stats.value if money else 1) * weights[stats.who]
        self.repeats = self._daily(stats.ago, self.value * stats.repeat)
        self.squares = self._daily(stats.ago, self.value**2 * stats.repeat)
        self.sales = self._daily(stats.ago, self.value)

        # A customer who has left probably did so about one gap after their last order, and ordered faster until then.
        pace = btyd.rate * (btyd.size if money else 1) * weights
        lingered = np.minimum(stats.silence / 2, 1 / btyd.rate)
        lost = stats.silence - lingered
        faster = 1 / np.maximum(1 - lost * btyd.rate / (stats.repeats + btyd.prior_orders), 1e-3)
        stayed, left = pace * btyd.alive, pace * (1 - btyd.alive) * faster
        changes = self._daily(lost, left) - self._daily(stats.age, stayed + left)
        self.expected = np.maximum(stayed.sum() + np.cumsum(changes), 0)
        self.expected *= self.repeats.sum() / max(self.expected.sum(), 1e-12)

    def _daily(self, ago: np.ndarray, values: np.ndarray) -> np.ndarray:
        return np.bincount(ago.astype(np.intp), values, self.span)[: self.span]

    def busyness(self, end: int, days: int) -> float:
        """The logarithm of repeat sales over the expected, in the days up to `end` days ago, less its likely noise."""
        sold, expected, squares = (
            daily[end : end + days].sum() for daily in (self.repeats, self.expected, self.squares)
        )
        if expected <= 0:
            return 0.0
        noise = max(squares, expected * self.squares.sum() / self.repeats.sum()) / expected**2
        return float(np.log(max(sold / expected, 0.05)) * SWING**2 / (SWING**2 + noise))

    def drift(self, days: int) -> float:
        """The logarithm of the growth in busyness over a year, with each of the last days weighed alike in both."""
        now, then = slice(0, days), slice(YEAR, YEAR + days)
        shared = np.minimum(self.expected[now], self.expected[then])
        sums, noise = [], 0.0
        for year in (now, then):
            weights = shared / np.maximum(self.expected[year], 1e-12)
            if not (sold := weights @ self.repeats[year]):
                return 0.0
            sums.append(sold)
            noise += weights**2 @ self.squares[year] / sold**2
        return float(np.log(sums[0] / sums[1]) * SWING**2 / (SWING**2 + noise) * days / (days + 60))

    def passing_rush(self) -> np.ndarray:
        """The share of each day's repeat sales that belongs to a rush far above the shop's usual days.

        A rise that shows no sign of ending may be growth, and is not counted.
        """
        if self.span < RUSH_HISTORY or not self.expected.any():
            return np.zeros(self.span)
        sold, expected = (_running_mean(daily) for daily in (self.repeats, self.expected))
        busy = np.log((sold + 5 / RUSH_DAYS) / (expected + 5 / RUSH_DAYS))
        median = partial(np.quantile, q=0.5, weights=self.expected, method="inverted_cdf")
        above = busy - median(busy)
        rush = above > 3 * max(1.48 * median(np.abs(above)), 0.08)
        if not rush.any():
            return np.zeros(self.span)
        ended = np.clip(3 * (1 - above[0] / above.max()) - 0.5, 0, 1)
        return -np.expm1(-above) * rush * ended

    def known_share(self, days: int) -> float:
        """The share of the last days' sales that came from customers who had ordered before them."""
        recent = self.value * (self.stats.ago < days)
        return float(recent[self.stats.age[self.stats.who] >= days].sum() / max(recent.sum(), 1e-12))


def _running_mean(daily: np.ndarray) -> np.ndarray:
    padded = np.pad(daily, (RUSH_DAYS // 2, RUSH_DAYS // 2 - 1), "symmetric")
    return np.convolve(padded, np.full(RUSH_DAYS, 1 / RUSH_DAYS), "valid")


def level_estimates(btyd: BtydForecast, horizon: int) -> tuple[Views, Views]:
    """Those of `LEVEL_METHODS` that the history allows, for spend and for orders.

    A year's change in money rests partly on the luck of a few large orders, so it is averaged with that in orders.
    """
    sales, visits = DailySales(btyd, money=True), DailySales(btyd, money=False)
    if visits.span < YEAR:
        rush = visits.passing_rush()
        return _first_year(sales, rush, horizon), _first_year(visits, rush, horizon)
    orders = _later_years(visits, horizon, btyd.orders.sum())
    spend = {
        name: view._replace(change=(view.change + orders.get(name, view).change) / 2)
        for name, view in _later_years(sales, horizon, btyd.spend.sum()).items()
    }
    return spend, orders


def _doubt(calendar: DailySales, horizon: int) -> float:
    """How fast customers leave is the base's weak point, and counts for more the further it looks."""
    return DOUBT**2 * (1 + (2 * horizon / calendar.span) ** 2)


def _first_year(calendar: DailySales, rush: np.ndarray, horizon: int) -> Views:
    """The base takes the orders of a rush for its customers' lasting pace, so both views leave them out."""

    def without_rush(days: int) -> float:
        sold = calendar.repeats[:days]
        return float(np.log1p(-(rush[:days] @ sold) / max(sold.sum(), 1e-12)))

    doubt, lately = _doubt(calendar, horizon), max(horizon, 28)
    return {
        "steady": LevelEstimate(without_rush(calendar.span), doubt),
        "recent": LevelEstimate(calendar.busyness(0, lately) + without_rush(lately), 3 * doubt),
    }


def _later_years(calendar: DailySales, horizon: int, expected: float) -> Views:
    doubt, window = _doubt(calendar, horizon), min(horizon, YEAR)
    overlap = min(calendar.span - YEAR, max(window, 180))  # the days on which growth is measured
    season = calendar.busyness(YEAR - window, window) + calendar.drift(overlap)
    found = {
        "steady": LevelEstimate(0, 2 * doubt, season**2),
        "season": LevelEstimate(season, doubt, 2 * DOUBT**2 * np.exp(-overlap / 45)),  # first weeks are a poor guide
    }
    if view := _as_last_year(calendar, horizon, overlap, expected):
        found["last_year"] = view
    return found


def _as_last_year(calendar: DailySales, horizon: int, overlap: int, expected: float) -> LevelEstimate | None:
    """None if the shop has halved or doubled in a year, or gains no newcomers to make up for those who leave."""
    if calendar.known_share(calendar.span // 2) > 0.97:
        return None
    window = min(horizon, YEAR)
    share = calendar.known_share(min(horizon, calendar.span // 2))
    total = calendar.sales[YEAR - window : YEAR].sum() * horizon / window * share
    now, then = ([half.sum() for half in np.array_split(calendar.sales[ago : ago + overlap], 2)] for ago in (0, YEAR))
    if min(*now, *then, total, expected) <= 0 or abs(growth := np.log(sum(now) / sum(then))) > np.log(2):
        return None
    unsteady = np.log(now[0] / then[0] * then[1] / now[1])
    change = np.log(total / expected) + growth * overlap / (overlap + 20)
    return LevelEstimate(change, DOUBT**2, growth**2 / 8 + max(abs(unsteady) - 0.25, 0) ** 2 / 4)


class Level(Record):
    """The forecast total over the base's."""

    factor: float
    factors: dict[str, float]
    """By view."""
    weights: dict[str, float]

    @classmethod
    def weigh(cls, now: Views, past: Sequence[tuple[Views, float]], worth: float) -> Self:
        """Weigh the views by their errors in the `past`, where each set is beside the level that followed."""
        errors: dict[str, list[float]] = {name: [] for name in LEVEL_METHODS}
        for views, actual in past:
            for name, view in views.items():
                errors[name].append(np.log(actual) - view.change)
        doubts = np.array([view.doubt_after(errors[name], worth) for name, view in now.items()])
        weights = doubts**-2 / (doubts**-2).sum()  # the views' errors are related, so the best deserves more
        changes = np.clip([view.change for view in now.values()], -MOST_CHANGE, MOST_CHANGE)
        return cls(
            factor=np.exp(weights @ changes),
            factors=dict(zip(now, np.exp(changes), strict=True)),
            weights=dict(zip(now, weights, strict=True)),
        )


def fit_levels(btyd: BtydForecast, horizon: int, snapshots: Sequence[Snapshot], tried: int) -> tuple[Level, Level]:
    """The levels of spend and of orders, tried on snapshots whose horizon is `tried`."""
    days = [snapshot.btyd.stats.history.today for snapshot in snapshots]
    worth = min(1, (np.ptp(days) / tried + 1) / len(days)) if days else 0  # overlapping windows tell the same story
    spend, orders = level_estimates(btyd, horizon)
    past = [(*level_estimates(snapshot.btyd, tried), snapshot) for snapshot in snapshots]
    return (
        Level.weigh(spend, [(views, snapshot.spend_level) for views, _, snapshot in past], worth),
        Level.weigh(orders, [(views, snapshot.order_level) for _, views, snapshot in past], worth),
    )
