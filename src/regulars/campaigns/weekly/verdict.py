"""The running comparison with the standing holdout: sums for a cohort, then figures from the sums of all.

Everyone counts from the first week in which they could have had a message, whatever they are sent or refuse later.
The forecast of that week is the one covariate that no message can have touched.
"""

from typing import NamedTuple, Self

import numpy as np

from regulars.campaigns.results import Extra
from regulars.campaigns.weekly.choosing import holdout_lots
from regulars.campaigns.weekly.cohort import ABSENT, Cohort, by_arm
from regulars.campaigns.weekly.records import WEEK, Message, SoFar, Worth
from regulars.core.days import day_of
from regulars.experiments.pooling import Round, running

FEWEST_BUYERS = 20
"""There is no verdict until the holdout would have had this many buyers, or has had them."""
USUAL_GAIN = 0.1
"""Of profit. Messages seldom add more."""


class Tally(NamedTuple):
    """One week's sums. Each of `to_date`, `alone` and `messages` ends in sides × columns × columns: the products of 1,
    some covariates and the profit after costs, for those outside the holdout and then for those in it."""

    to_date: np.ndarray
    alone: np.ndarray
    messages: np.ndarray
    """By message, for those for whom it was chosen."""
    buyers: np.ndarray
    """To date, on each side."""
    places: np.ndarray
    """The places in the draw outside the holdout: of all, and of people who have never been in the holdout."""
    totals: np.ndarray
    """Everyone's orders and profit, and the cost of sending."""

    def plus(self, other: Self) -> "Tally":
        """With the sums of other people."""
        return Tally(*(mine + theirs for mine, theirs in zip(self, other, strict=True)))


def tallies(cohort: Cohort, ends: list[int | None], shares: list[float]) -> list[Tally]:
    """The sums for each mailing that has an end.

    Args:
        ends: For each mailing, the last day that counts with it; None if its orders are not all known.
        shares: The holdout's share in each. If it changed, those who thereby changed sides are on neither.
    """
    lot, sales, found = holdout_lots(cohort.keys), cohort.sales, []
    sides = lot >= max(shares), lot < min(shares)
    entered, bought = np.zeros((2, cohort.size), bool)
    forecast, weeks, earned = np.zeros((3, cohort.size))
    for mailing, end in zip(cohort.mailings, ends, strict=True):
        drawn = mailing.chosen != ABSENT
        forecast = np.where(drawn & ~entered, mailing.baseline, forecast)
        entered |= drawn
        if end is None:
            continue
        cost = by_arm(mailing.messages, "cost")[mailing.sent]
        orders, profit = (cohort.total(column, mailing.first, mailing.last) for column in (sales.orders, sales.profit))
        net = profit - cost + (cohort.total(sales.profit, mailing.last + 1, end) if end > mailing.last else 0)
        net -= sum(one.cost * one.reached for one in cohort.postage if mailing.first <= one.day <= end)
        weeks += entered * (end + 1 - mailing.first) / WEEK
        earned += entered * net
        bought |= entered & (orders > 0)
        counted = [side & entered for side in sides]
        chosen = [mailing.chosen == arm for arm in range(1, len(mailing.messages) + 1)]
        given = ~mailing.held_out, mailing.held_out
        found.append(
            Tally(
                to_date=_products([weeks, weeks * forecast, earned], counted),
                alone=_products([forecast, net], counted),
                messages=np.array([_products([mailing.baseline, profit - cost], given & rows) for rows in chosen]),
                buyers=np.array([(bought & side).sum() for side in sides]),
                places=np.array([(drawn & side).sum() for side in (given[0], sides[0])]),
                totals=np.array([orders.sum(), profit.sum(), cost.sum()]),
            )
        )
    return found


def _products(columns: list[np.ndarray], sides: list[np.ndarray] | np.ndarray) -> np.ndarray:
    tables = (np.array([np.ones(len(rows)), *(c[rows] for c in columns)]) for rows in map(np.flatnonzero, sides))
    return np.array([table @ table.T for table in tables])


def adjusted_gap(products: np.ndarray) -> Round | None:
    """`pooling.round_of` from sums, with the covariates regressed out. None with fewer than two on a side."""
    if (people := products[:, 0, 0]).min() < 2:
        return None
    means = products[:, 0, 1:] / people[:, None]
    spreads = products[:, 1:, 1:] - people[:, None, None] * means[:, :, None] * means[:, None, :]
    within, scale = spreads.sum(0), np.sqrt(products.sum(0).diagonal()[1:-1]) + 1e-12
    slopes = np.linalg.solve(
        within[:-1, :-1] / np.outer(scale, scale) + 1e-9 * np.eye(len(scale)), within[:-1, -1] / scale
    )
    residual = np.r_[-slopes / scale, 1]
    gap, squares = (means[0] - means[1]) @ residual, np.maximum(spreads @ residual @ residual, 0)
    own = (squares / (people - 1) / people).sum()
    dealt = (squares.sum() + gap**2 / (1 / people).sum()) / (people.sum() - 1) * (1 / people).sum()
    return Round(value=gap * people[0], variance=max(own, dealt) * people[0] ** 2)


def running_verdicts(weeks: list[Tally], ends: list[int]) -> list[SoFar]:
    """How things stood after each of those weeks, once there were people on both sides."""
    curve, first, apart, places, cost = list[SoFar](), None, 0.0, np.zeros(2), 0.0
    for number, (week, end) in enumerate(zip(weeks, ends, strict=True), 1):
        places, cost = places + week.places, cost + week.totals[2]
        total, alone = adjusted_gap(week.to_date), adjusted_gap(week.alone)
        if total is None or alone is None:
            continue
        # Where one week's orders cancel the next's, as a subscription's do, a total's variance would not grow.
        apart += alone.variance
        total = Round(value=total.value, variance=max(total.variance, apart))
        first = first if first and first.variance else total
        found, scale = running(total, first), places[0] / max(places[1], 1)
        people, anyway = week.to_date[:, 0, 0], week.to_date[0, 0, -1] - found.value
        enough = max(week.buyers[1], week.buyers.sum() * people[1] / people.sum()) >= FEWEST_BUYERS
        verdict = found.verdict if enough else "cannot tell"
        detectable = round((found.high - found.value) / anyway, 4) if anyway > 0 else None
        curve.append(
            SoFar(
                last_day=day_of(end),
                weeks=number,
                verdict=verdict,
                extra_profit=_extra(scale, found.value, found.low, found.high),
                profit_anyway=round(scale * anyway, 2),
                cost=round(cost, 2),
                people=people[0],
                held_out=people[1],
                detectable=detectable,
                too_small=verdict == "cannot tell" and not (enough and (detectable or 1) <= USUAL_GAIN),
            )
        )
    return curve


def worth(weeks: list[Tally], messages: list[list[Message]]) -> list[Worth]:
    """Of each message that was sent in those weeks, given each week's messages."""
    sums, costs, firsts = dict[str, np.ndarray](), dict[str, float](), dict[str, Round]()
    shown = dict[str, str]()
    for week, offered in zip(weeks, messages, strict=True):
        for message, products in zip(offered, week.messages, strict=True):
            shown[label := message.label] = message.shown
            sums[label] = sums.get(label, 0) + products
            costs[label] = costs.get(label, 0) + message.cost * products[0, 0, 0]
            if label not in firsts and sums[label][1, 0, 0] >= FEWEST_BUYERS and (gap := adjusted_gap(sums[label])):
                firsts[label] = gap
    found = []
    for label, products in sums.items():
        pooled = running(gap, firsts[label]) if label in firsts and (gap := adjusted_gap(products)) else None
        extra = _extra(1, pooled.value, pooled.low, pooled.high) if pooled else None
        found.append(
            Worth(message=shown[label], sent=products[0, 0, 0], cost=round(costs[label], 2), extra_profit=extra)
        )
    return found


def _extra(scale: float, value: float, low: float, high: float) -> Extra:
    return Extra(value=round(scale * value, 2), low=round(scale * low, 2), high=round(scale * high, 2))
