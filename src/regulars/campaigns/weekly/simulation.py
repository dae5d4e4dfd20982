"""The weekly loop on a simulated shop, in memory, with the truth beside its verdicts."""

from typing import NamedTuple

import numpy as np
import polars as pl

from regulars.campaigns.weekly.choosing import draw, holdout_lots, lots
from regulars.campaigns.weekly.cohort import ABSENT, Cohort, Lines, Mailing, Sales
from regulars.campaigns.weekly.evidence import quiet_evidence, week_evidence
from regulars.campaigns.weekly.learner import HALF_LIFE, QUIET_WEEKS, Learner, Lesson
from regulars.campaigns.weekly.profiles import Population
from regulars.campaigns.weekly.records import WEEK, Message, SoFar, Worth
from regulars.campaigns.weekly.verdict import running_verdicts, tallies, worth
from regulars.core.days import day_number
from regulars.simulate.weekly import CATEGORIES, WeeklyShop


class Played(NamedTuple):
    """What the weeks came to. Money is the true extra profit in expectation, after all costs."""

    gain: float
    """Of the choices that were made, later effects included."""
    best_single: float
    """Of the one message for everyone outside the holdout that hindsight would choose, or 0."""
    ceiling: float
    """Of the best choice for each person by one who knew every hidden trait."""
    truth: list[float]
    """What had come in after each week, which is what the `curve` estimates."""
    curve: list[SoFar]
    worth: list[Worth]
    sent: np.ndarray
    """Weeks × arms: the people who had each."""


def play(shop: WeeklyShop, weeks: int = 16, holdout: float = 0.1, budget: float | None = None) -> Played:
    """Plan, send and learn for so many weeks, with everyone contactable."""
    messages = [Message(name=one.name, cost=one.cost, discount=one.discount) for one in shop.messages]
    keys, everyone = shop.random.integers(2**63, size=shop.size).astype(np.uint64), np.arange(shop.size)
    held_out, start = holdout_lots(keys) < holdout, day_number(shop.today)
    cohort = _with_orders(Cohort(keys, *_tables(shop.history.clear()), []), shop.history, [])
    population = Population.fit(cohort, start - 1, {"category": CATEGORIES}, [])
    lessons = [
        Lesson(quiet_evidence(population, cohort, start - WEEK * back), back + HALF_LIFE)
        for back in range(1, QUIET_WEEKS + 1)
    ]
    gain, ceiling, singles, truth, sent = 0.0, 0.0, np.zeros(len(shop.costs)), [], []
    for _ in range(weeks):
        first, known = day_number(shop.today), shop.joined < shop.week
        profiles = population.profiles(cohort, first - 1, first, messages, as_chosen=True)
        learner = Learner.fit(lessons, messages, list(profiles.terms), population.margin)
        gains = learner.gains(profiles)
        allowed = known[:, None] | (np.arange(len(shop.costs)) == 0)
        baseline, lot = profiles.orders * profiles.per_order(), lots(keys, str(first))
        arms = draw(gains, allowed, lot, held_out, shop.costs, learner.novelty, budget, baseline).arm
        chosen, lift = np.where(known, arms, ABSENT), gains.lift[everyone, arms]
        mailing = Mailing(first - 1, first, first + WEEK - 1, messages, chosen, held_out, lift, baseline)
        possible = shop.gains() * (known & ~held_out)
        gain, ceiling = gain + possible[mailing.sent, everyone].sum(), ceiling + possible.max(0).sum()
        singles += possible.sum(1)
        truth.append(shop.gained(mailing.sent))
        sent.append(np.bincount(mailing.sent[known & ~held_out], minlength=len(shop.costs)))
        cohort = _with_orders(cohort, shop.play(mailing.sent), [mailing])
        lessons = [Lesson(evidence, age + 1) for evidence, age in lessons]
        lessons.append(Lesson(week_evidence(population, cohort, mailing, False), 1))
    ends = [mailing.last for mailing in cohort.mailings]
    sums = tallies(cohort, list(ends), [holdout])
    curve, worths = running_verdicts(sums, ends), worth(sums, [messages] * weeks)
    return Played(gain, singles.max(), ceiling, np.cumsum(truth).tolist(), curve, worths, np.array(sent))


def _tables(lines: pl.DataFrame) -> tuple[Sales, Lines]:
    lines = lines.with_columns(day=pl.col("time").cast(pl.Int32))
    sales = lines.group_by("who", "day", maintain_order=True).agg(
        orders=pl.col("order").n_unique().cast(pl.Float64),
        full=(pl.col("amount") + pl.col("discount")).sum(),
        discount=pl.col("discount").sum(),
        profit=(pl.col("amount") - pl.col("cost")).sum(),
    )
    categories = lines["category"].cast(pl.Enum(CATEGORIES)).to_physical().to_numpy()
    bought = Lines(lines["who"].to_numpy(), lines["day"].to_numpy(), {"category": categories})
    return Sales(*(column.to_numpy() for column in sales)), bought


def _with_orders(cohort: Cohort, lines: pl.DataFrame, mailings: list[Mailing]) -> Cohort:
    sales, new = _tables(lines)
    columns = [np.r_[before, after] for before, after in zip(cohort.sales, sales, strict=True)]
    order, old = np.argsort(columns[0] * 100_000 + columns[1], kind="stable"), cohort.lines
    labels = {"category": np.r_[old.labels["category"], new.labels["category"]]}
    bought = Lines(np.r_[old.who, new.who], np.r_[old.day, new.day], labels)
    return Cohort(cohort.keys, Sales(*(column[order] for column in columns)), bought, [*cohort.mailings, *mailings])
