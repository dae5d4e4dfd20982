"""From a build's customers and what has been learnt to one week's draw."""

from datetime import date
from typing import NamedTuple

import numpy as np
import polars as pl

from regulars.campaigns.audience import Customers
from regulars.campaigns.contacts import leave_out_taken
from regulars.campaigns.funnel import Funnel, check_consent, keep_contactable
from regulars.campaigns.records import LeftOut
from regulars.campaigns.store import Store
from regulars.campaigns.weekly.choosing import draw, holdout_lots, lots
from regulars.campaigns.weekly.cohort import NOTHING, Cohort, by_arm
from regulars.campaigns.weekly.learner import Gains, Learner, Lesson
from regulars.campaigns.weekly.reading import Book
from regulars.campaigns.weekly.reasons import TRIAL, leading_terms, reason_words
from regulars.campaigns.weekly.records import Allotment, Message, Week
from regulars.campaigns.weekly.store import CHOICES
from regulars.core.audience import Audience
from regulars.core.days import day_number
from regulars.core.errors import InputError
from regulars.core.text import find_column
from regulars.requests.week import MessageSettings, WeekRequest, WeekSettings


class Candidates(NamedTuple):
    """Those who may be sent something this week, in key order."""

    people: pl.DataFrame
    """Their `key` and `address`."""
    allowed: np.ndarray
    """People × arms."""
    left_out: list[LeftOut]
    notes: list[str]


def candidates(
    store: Store, customers: Customers, settings: WeekSettings, request: WeekRequest, start: date
) -> Candidates:
    """From customers whose consent is up to date."""
    audiences = [_audience(customers, name, message) for name, message in settings.messages.items()]
    members = [pl.lit(True) if keys is None else pl.col("key").is_in(keys.implode()) for keys in audiences]
    people = customers.table.select("key", "customer", "address", "email", "phone", "consent", "first_order")
    funnel = Funnel(people)
    keep_contactable(funnel, request, request, oldest=True)  # first, so that no inbox changes sides of the holdout
    funnel.keep(pl.any_horizontal(members), "in no message's audience")
    leave_out_taken(funnel, store, start, chosen_on=customers.as_of)
    notes = [*check_consent(funnel.people, request, dry_run=request.dry_run), *dict.fromkeys(customers.notes)]
    people = funnel.people.select("key", "address").sort("key")
    allowed = people.with_columns(member.alias(str(n)) for n, member in enumerate([pl.lit(True), *members]))
    return Candidates(people, allowed.drop(people.columns).to_numpy(order="c"), funnel.left_out, notes)


def _audience(customers: Customers, name: str, message: MessageSettings) -> pl.Series | None:
    """The keys of those who match a message's filters; None if it has none."""
    if (audience := message.narrowed(Audience)) == Audience():
        return None
    try:
        people = customers.matching(audience)
        if audience.top and audience.by:
            by = find_column(people.drop("key", "address").columns, audience.by, "by")
            people = people.select("key", rank=by).sort("rank", "key", descending=True, nulls_last=True)
            people = people.head(audience.top)
    except InputError as error:
        raise InputError(f"Correct [week.messages.{name}] in regulars.toml: {error}", setting=error.setting) from None
    return people["key"]


def draw_week(
    book: Book, lessons: list[Lesson], settings: WeekSettings, who: Candidates, start: date
) -> tuple[Week, pl.DataFrame]:
    """The week, and its `CHOICES`. The same orders, weeks and settings always give the same."""
    messages = [Message(name=name, cost=one.cost, discount=one.discount) for name, one in settings.messages.items()]
    population, first, keys = book.population, day_number(start), who.people["key"].to_numpy()
    known = min(day_number(book.orders.as_of), first - 1)
    terms = list(population.profiles(book.sample, known, first, messages).terms)
    learner = Learner.fit(lessons, messages, terms, population.margin)

    def score(cohort: Cohort) -> list[np.ndarray]:
        profiles = population.profiles(cohort, known, first, messages, as_chosen=True)
        baseline = (profiles.orders * profiles.per_order()).round(2).astype(np.float32)
        drawn = np.searchsorted(keys, cohort.keys, "right") > np.searchsorted(keys, cohort.keys)
        return [column[drawn] for column in (*learner.gains(profiles), leading_terms(learner, profiles), baseline)]

    *columns, leading, baseline = map(np.concatenate, zip(*book.map(score, "Choosing messages"), strict=True))
    held_out, costs = holdout_lots(keys) < settings.holdout, by_arm(messages, "cost")
    gains, tried, lot = Gains(*columns), learner.novelty < 0.5, lots(keys, str(start))
    drawn = draw(gains, who.allowed, lot, held_out, costs, learner.novelty, settings.budget, baseline)
    picked = np.arange(len(keys)), drawn.arm
    explained = (drawn.arm == drawn.best) & tried[drawn.arm]
    reasons = pl.Series([*reason_words(terms), TRIAL]).gather(np.where(explained, leading[picked], len(terms)))
    choices = who.people.with_columns(
        arm=drawn.arm,
        held_out=held_out,
        probability=drawn.probability,
        reason=reasons,
        lift=gains.lift[picked].astype(np.float32).round(2),
        baseline=baseline,
    ).with_columns(pl.when(pl.col("arm") > NOTHING).then(pl.col("address", "reason")).name.keep())

    allotments = []
    for arm, message in enumerate(messages, 1):
        sent = (drawn.arm == arm) & ~held_out
        why = reasons.filter(sent).rename("reason").value_counts().sort("count", "reason", descending=[True, False])
        allotments.append(
            Allotment(
                **dict(message),
                audience=int((who.allowed[:, arm] & ~held_out).sum()),
                people=int(sent.sum()),
                expected_profit=round(float(gains.mean[sent, arm].sum(dtype=float)), 2) if tried[arm] else None,
                reasons=dict(why.iter_rows()),
            )
        )
    week = Week(
        start=start,
        sent=start,
        as_of=book.orders.as_of,
        holdout=settings.holdout,
        budget=settings.budget,
        messages=allotments,
        left_out=who.left_out,
        drawn=len(keys),
        held_out=int(held_out.sum()),
    )
    return week, choices.cast(CHOICES)
