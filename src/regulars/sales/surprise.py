"""Whether a change is unusual, judged by the shop's own earlier changes and by chance."""

from typing import Literal

import numpy as np

from regulars.core.record import Record
from regulars.history.records import Period
from regulars.sales.days import KnownDays, TradingDays
from regulars.sales.periods import Pairing, earlier
from regulars.stats.intervals import Z

MOST_EARLIER, FEWEST_EARLIER = 24, 4
LEAST_SEASON = 0.1
Verdict = Literal["usual", "seasonal", "unusual", "chance", "cannot tell"]


class Surprise(Record):
    """How a change per trading day compares with the shop's others."""

    verdict: Verdict
    """`seasonal` is a large change that also happened a year before. With too few earlier changes to judge by, it is
    within `chance`, or else we `cannot tell`."""
    earlier: int
    """The number of earlier changes that it was judged by."""
    low: float
    high: float
    """The changes that would have been no surprise, as shares."""
    year_before: float | None
    """The change between the same two periods a year before."""


def daily_change(pairing: Pairing, trading: TradingDays) -> float | None:
    """The logarithm of the growth in sales per trading day, on the days that can be compared."""
    rates = []
    for side in pairing:
        places = side.places[side.matched]
        sales, days = trading.net[places].sum(), trading.open[places].sum()
        if min(sales, days) <= 0:
            return None
        rates.append(sales / days)
    return float(np.log(rates[1] / rates[0]))


def judge(growth: float, chance: float, pairing: Pairing, known: KnownDays, trading: TradingDays) -> Surprise:
    """Compare a growth with those of earlier periods. `chance` is the standard error that the orders alone give it.

    Once there are enough of them, each change is taken against that of a year before, if that explains them better.
    """
    found: dict[Period, float | None] = {}

    def change(period: Period) -> float | None:
        if period not in found:
            pair = Pairing.of(known, earlier(period), period) if period.first > known.first else None
            found[period] = daily_change(pair, trading) if pair and pair.share >= 0.5 else None
        return found[period]

    plain, yearly, period = list[float](), list[float](), pairing.before.period
    while len(found) < 3 * MOST_EARLIER and len(plain) < MOST_EARLIER and period.first > known.first:
        if (own := change(period)) is not None:
            plain.append(own)
            yearly += [] if (then := change(earlier(period, year=True))) is None else [own - then]
        period = earlier(period)
    now, last_year = np.log(max(1 + growth, 1e-3)), change(earlier(pairing.now.period, year=True))
    centre, reach = 0.0, _reach(plain, chance)
    if last_year is not None and len(yearly) >= FEWEST_EARLIER and _reach(yearly, chance) < reach:
        centre, reach = last_year, _reach(yearly, chance)
    verdict: Verdict = "usual" if len(plain) >= FEWEST_EARLIER else "chance"
    if abs(now - centre) > reach:
        verdict = "unusual" if len(plain) >= FEWEST_EARLIER else "cannot tell"
    again = last_year is not None and abs(now - last_year) < abs(now) / 2 and abs(now) > max(LEAST_SEASON, Z * chance)
    if again and not (centre and verdict == "unusual"):
        verdict = "seasonal"
    low, high = np.expm1([centre - reach, centre + reach]).round(4)
    year_before = None if last_year is None else round(float(np.expm1(last_year)), 6)
    return Surprise(verdict=verdict, earlier=len(plain), low=low, high=high, year_before=year_before)


def _reach(changes: list[float], chance: float) -> float:
    """How far nineteen changes in twenty go. The factor is close to Student's t, for having seen only so many."""
    if len(changes) < FEWEST_EARLIER:
        return Z * min(chance, 2)
    return max(float(np.sqrt(np.mean(np.square(changes)))) * (Z + 3 / len(changes)), Z * min(chance, 2), 0.005)
