"""The whole shop's next months, newcomers and guests included, and how the same method did before."""

import math
from datetime import timedelta
from typing import Literal, NamedTuple

import numpy as np

from regulars.analysis import Caveats
from regulars.core.days import YEAR
from regulars.core.record import Record
from regulars.history.records import Period
from regulars.sales.days import DailyTotals, KnownDays, TradingDays
from regulars.sales.periods import length, month_of
from regulars.stats.intervals import clearly_beats

MONTHS_AHEAD, MOST_ORIGINS = 3, 24
FEWEST_DAYS, FEWEST_ORDERS, FEWEST_MONTHS = 28, 20, 6
Z80 = 1.2816
_PACE_DOUBT, _SEASON_DOUBT, _YEAR_DOUBT = 0.1, 0.2, 0.12
"""The errors, as logarithms, expected of a view before it has been tried, and of seasons that are not yet seen."""
_FADING = 0.9
"""What an error still counts for a month later."""


class MonthForecast(Period):
    """A month's net sales, with the 80% range. It includes what was `sold` in the month's days so far."""

    value: float
    low: float
    high: float
    sold: float
    naive: float


class PastMonth(MonthForecast):
    """What would have been said of a month, so many months `ahead`, and what it came to."""

    ahead: int
    actual: float


class OutlookBacktest(Record):
    """Forecasts made at the same point of each earlier month, from only what was known then."""

    months: list[PastMonth]
    error: float
    naive_error: float
    """All that each missed by, as a share of the sales."""
    inside: float
    """The share that fell inside their range."""
    naive: Literal["last year", "recent pace", "both"]
    """The rule: the same month last year where the history has it, and otherwise the last four weeks' pace."""
    naive_wins: bool


class SalesOutlook(Record):
    """What is left of the latest month, and the months after."""

    months: list[MonthForecast]
    backtest: OutlookBacktest | None
    caveats: Caveats
    """`no season`, `naive` and `gap`."""


class _Trial(NamedTuple):
    """A forecast of the days from `start` to `stop`, made when `span` days were known."""

    month: Period
    ahead: int
    span: int
    start: int
    stop: int
    views: dict[str, float]
    value: float
    naive: float
    seasonal_naive: bool
    spread: float


class _View(NamedTuple):
    """One way's total, and the squared error expected of it before it has been tried."""

    total: float
    doubt: float
    risk: float = 0
    """Further squared error that no good record excuses: the pace ignores a season that earlier years show."""


class _Viewpoint:
    """The shop as it looked when only `span` days were known."""

    def __init__(self, daily: DailyTotals, known: KnownDays, span: int) -> None:
        self.known, self.span, self.days = known, span, TradingDays(daily, known, span)
        self.seen = 1 - known.missing(holidays=False)[:span]
        traded = np.flatnonzero(self.days.open > 0)
        self.recent, rate = self._rate(traded[-28:])[0], self._rate(traded[-364:])[0]
        for days, spread in ((91, 0.2), (28, 0.1)):  # a shorter window is believed as far as chance allows
            own, noise = self._rate(traded[-days:])
            rate += (own - rate) * spread**2 / (spread**2 + noise)
        self.pace = max(rate, 0.0)
        self.lump = self.days.squares[traded[-364:]].sum() / max(self.days.net[traded[-364:]].sum(), 1e-9)
        self.enough = len(traded) >= FEWEST_DAYS * 5 / 7 and self.days.orders.sum() >= FEWEST_ORDERS and rate > 0

    def _rate(self, places: np.ndarray) -> tuple[float, float]:
        """Sales on an average day, and the square of the relative error that chance gives it."""
        sales = max(self.days.net[places].sum(), 1e-9)
        return sales / max(self.days.open[places].sum(), 1e-9), self.days.squares[places].sum() / sales**2

    def views(self, start: int, stop: int) -> dict[str, _View]:
        """Ways to forecast some days."""
        ahead = np.arange(start, stop)
        size, years, compared = self.days.weights(ahead).sum(), [], 0.5
        for back in range(YEAR, min(start, 3 * YEAR) + 1, YEAR):
            then = ahead - back
            if self.seen[then].mean() < 0.7:
                continue
            sold = max(self.days.net[then].sum(), 0) * size / max(self.days.weights(then) @ self.seen[then], 1e-9)
            pairs = np.arange(max(back, self.span - 182), self.span)
            pairs = pairs[(self.days.open[pairs] > 0) & (self.days.open[pairs - back] > 0)]
            (now, noise), (before, noise_before) = self._rate(pairs), self._rate(pairs - back)
            trust = len(pairs) / (len(pairs) + 20) * 0.3**2 / (0.3**2 + noise + noise_before)
            growth = np.clip(np.log(now / before), -2, 2) * trust
            compared = max(compared, min(len(pairs) / 28, 1))
            doubt = self.lump / max(sold, 1e-9) + growth**2 / 8 + _SEASON_DOUBT**2 * np.exp(-len(pairs) / 45)
            years.append((sold * np.exp(growth), 1 / (doubt + _YEAR_DOUBT**2 * back / YEAR)))
        found = {"pace": _View(self.pace * size, _PACE_DOUBT**2 + _SEASON_DOUBT**2)}
        if years:
            totals, weights = np.array(years).T
            year = _View(totals @ weights / weights.sum(), 1 / weights.max())
            season = max(_miss(year.total, found["pace"].total) ** 2 - year.doubt, 0) * compared
            found = {"pace": found["pace"]._replace(risk=season), "last year": year}
        return found

    def naive(self, month: Period, start: int, stop: int) -> tuple[float, bool]:
        """The same days of the month last year, if all are known, and else the recent pace; and which it is."""
        then = month_of(month.first, -12)
        first, end = self.known.place(then.first) + length(month) - (stop - start), self.known.place(then.last) + 1
        if first >= 0 and end > first and self.seen[first:end].mean() > 0.95:
            return max(self.days.net[first:end].sum(), 0), True
        return self.recent * (stop - start), False


def forecast_shop(daily: DailyTotals, known: KnownDays) -> SalesOutlook | None:
    """None if the history has under four weeks, or a handful of orders."""
    seen, trials = 1 - known.missing(holidays=False), list[_Trial]()

    def actual(trial: _Trial, span: int) -> float | None:
        whole = trial.stop <= span and seen[trial.start : trial.stop].mean() > 0.95
        return max(float(daily.net[trial.start : trial.stop].sum()), 0) if whole else None

    to_go = (month_of(known.last).last - known.last).days
    for back in range(MOST_ORIGINS, -1, -1):
        month = month_of(known.last, -back)
        span = known.place(max(month.last - timedelta(to_go), month.first)) + 1
        if span >= FEWEST_DAYS and (view := _Viewpoint(daily, known, span)).enough:
            scored = [(one, sold) for one in trials if one.ahead and (sold := actual(one, span)) is not None]
            trials += [_forecast(view, month_of(month.first, n), n, scored) for n in range(not to_go, MONTHS_AHEAD + 1)]
    if not (latest := [trial for trial in trials if trial.span == known.span]):
        return None
    past = [(one, sold) for one in trials if one.ahead and (sold := actual(one, known.span)) is not None]
    seasonal = [(one, sold) for one, sold in past if one.span >= YEAR]  # made as today's is, and against its rival
    past = seasonal if len({one.start for one, _ in seasonal}) >= FEWEST_MONTHS else past
    backtest, caveats = _backtest(past) if past else None, Caveats()
    if backtest and backtest.naive_wins:
        caveats["naive"], latest = (
            {},
            [one._replace(value=one.naive, spread=_naive_spread(one, past)) for one in latest],
        )
    if known.span < YEAR or any("last year" not in trial.views for trial in latest):
        caveats["no season"] = {}
    if seen[-91:].mean() < 0.95:
        caveats["gap"] = {}
    months = []
    for trial in latest:
        begun = slice(max(known.place(trial.month.first), 0), trial.start)
        if trial.ahead or (known.place(trial.month.first) >= 0 and seen[begun].mean() > 0.95):
            months.append(MonthForecast(**_figures(trial, daily.net[begun].sum())))
    return SalesOutlook(months=months, backtest=backtest, caveats=caveats)


def _miss(actual: float, forecast: float) -> float:
    """An error as a logarithm, softened so that a month with no sales is not infinitely wrong."""
    floor = 0.1 * max(actual, forecast, 1e-9)
    return math.log((actual + floor) / (forecast + floor)) * 1.1


def _forecast(view: _Viewpoint, month: Period, ahead: int, scored: list[tuple[_Trial, float]]) -> _Trial:
    """The views count for more the nearer they have come, and the range follows from the earlier errors."""
    start, stop = max(view.known.place(month.first), view.span), view.known.place(month.last) + 1
    views = view.views(start, stop)

    def doubt(prior: float, forecasts: list[tuple[_Trial, float, float]]) -> tuple[float, float]:
        weights = [_FADING ** ((view.span - one.stop) / 30) / MONTHS_AHEAD for one, _, _ in forecasts]
        squares = sum(w * _miss(sold, said) ** 2 for w, (_, sold, said) in zip(weights, forecasts, strict=True))
        return (2 * prior + squares) / (2 + sum(weights)), sum(weights)

    doubts = np.array(
        [
            doubt(own.doubt, [(one, sold, one.views[name]) for one, sold in scored if name in one.views])[0] + own.risk
            for name, own in views.items()
        ]
    )
    totals = {name: float(own.total) for name, own in views.items()}
    value = float(np.array(list(totals.values())) @ doubts**-2 / (doubts**-2).sum())
    alike = [(one, sold, one.value) for one, sold in scored if one.views.keys() == views.keys()]
    usual, evidence = doubt(doubts.min(), alike)
    chance = min(view.lump / max(value, 1e-9), 1)
    spread = float(np.sqrt(max(usual * (0.8 + 0.1 * ahead), chance + 0.03**2))) * (1 + 0.5 / (2 + evidence))
    return _Trial(month, ahead, view.span, start, stop, totals, value, *view.naive(month, start, stop), spread)


def _naive_spread(trial: _Trial, past: list[tuple[_Trial, float]]) -> float:
    return float(np.sqrt((trial.spread**2 + sum(_miss(sold, one.naive) ** 2 for one, sold in past)) / (1 + len(past))))


def _figures(trial: _Trial, sold: float = 0.0) -> dict:
    low, high = (trial.value * np.exp(sign * Z80 * trial.spread) for sign in (-1, 1))
    amounts = {"value": trial.value, "low": low, "high": high, "naive": trial.naive, "sold": 0}
    return dict(trial.month) | {name: round(sold + amount, 2) for name, amount in amounts.items()}


def _backtest(past: list[tuple[_Trial, float]]) -> OutlookBacktest:
    """Forecasts of one month share its surprises, so the naive rule's lead is judged month by month."""
    months = [PastMonth(**_figures(one), ahead=one.ahead, actual=round(sold, 2)) for one, sold in past]
    ours, naive, sold = np.array([(one.value - sold, one.naive - sold, sold) for one, sold in past]).T
    _, same = np.unique([one.start for one, _ in past], return_inverse=True)
    leads = np.bincount(same, abs(ours) - abs(naive)) / np.bincount(same)
    seasonal = {one.seasonal_naive for one, _ in past}
    return OutlookBacktest(
        months=months,
        error=round(abs(ours).sum() / max(sold.sum(), 1e-9), 4),
        naive_error=round(abs(naive).sum() / max(sold.sum(), 1e-9), 4),
        inside=round(float(np.mean([one.low <= one.actual <= one.high for one in months])), 4),
        naive="both" if len(seasonal) > 1 else "last year" if True in seasonal else "recent pace",
        naive_wins=len(leads) >= FEWEST_MONTHS
        and clearly_beats(leads.mean(), leads.std(ddof=1) / np.sqrt(len(leads) - 2)),
    )
