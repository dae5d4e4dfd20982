"""What the service has learnt: the results of live tests, and people's opinions of offers."""

from datetime import date, datetime
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from regulars.core.record import Record
from regulars.experiments import CompareSettings, Comparison
from regulars.experiments.live import OF_OFFERS, WHOLE_ORDER, last_per_visit, opinions_by_model, outcomes
from regulars.store.serve_settings import NO_OFFER, LiveTestPlan, ServeSettings

if TYPE_CHECKING:
    from regulars.store.ledger.database import Ledger

GRACE = 24 * 3600  # seconds after a test's last reply in which events still count
MOST_OPINIONS = 20_000
MOST_CHANNELS = 20
WINDOW = 50


class LiveResult(Record):
    """What a live test has shown so far."""

    plan: LiveTestPlan
    running: bool
    first_day: date
    last_day: date
    totals: pl.DataFrame
    """A row per channel and arm: people, and the sums of each metric."""
    comparison: Comparison | None
    """None while an arm is still empty."""


class OpinionTally(Record):
    """People's opinions of offers, and their answers to the kiosk's questions."""

    accuracy: np.ndarray
    """After each opinion, the share of the latest `WINDOW` that called the offer good."""
    by_model: pl.DataFrame
    answers: pl.DataFrame
    """`question`, `answer`, `people` and their `share` of those who answered it."""


def live_results(ledger: "Ledger", settings: ServeSettings) -> list[LiveResult]:
    """The result of each test that has begun, latest first."""
    from regulars.store.ledger import live_records

    def day(at: float) -> date:
        return datetime.fromtimestamp(at, settings.zone).date()

    tests = []
    for saved, last_reply in live_records.begun_tests(ledger):
        plan = LiveTestPlan.model_validate(saved)
        people = live_records.enrolled(ledger, plan.name)
        start = people.select(pl.min("at").fill_null(last_reply)).item()
        events = live_records.shopping(ledger, start, last_reply + GRACE)
        identities = ["c" + pl.col("key").cast(pl.String), "v" + pl.col("visitor")]
        first, second = identities if plan.sticky_by == "customer" else reversed(identities)
        table = _with_few_channels(outcomes(people, events.with_columns(first=first, second=second)))
        totals = table.group_by("channel", "arm").agg(pl.len().alias("people"), pl.col(WHOLE_ORDER + OF_OFFERS).sum())
        tests.append(
            LiveResult(
                plan=plan,
                running=settings.test is not None and settings.test.name == plan.name,
                first_day=day(start),
                last_day=day(last_reply),
                totals=totals.sort("channel", "arm"),
                comparison=_compare(plan, table) if table["arm"].n_unique() == len(plan.arms) else None,
            )
        )
    return tests


def tally_opinions(ledger: "Ledger") -> OpinionTally:
    """The latest opinions and answers, with each visit's last word counted once."""
    from regulars.offers.neighbours import moving_average
    from regulars.store.ledger.live_records import feedback

    rated = last_per_visit(feedback(ledger, "rated", MOST_OPINIONS), "item")
    answers = last_per_visit(feedback(ledger, "answered", MOST_OPINIONS), "question")
    tally = answers.group_by("question", "answer").len("people")
    tally = tally.with_columns(share=pl.col("people") / pl.sum("people").over("question"))
    return OpinionTally(
        accuracy=moving_average(rated["good"].to_numpy(), WINDOW),
        by_model=opinions_by_model(rated),
        answers=tally.sort("question", "people", "answer", descending=[False, True, False]),
    )


def _with_few_channels(table: pl.DataFrame) -> pl.DataFrame:
    channel = pl.col("channel").fill_null("not given")
    counts = table.group_by(channel).len().sort("len", "channel", descending=[True, False])
    usual = counts["channel"].head(MOST_CHANNELS).to_list()
    return table.with_columns(channel=pl.when(channel.is_in(usual)).then(channel).otherwise(pl.lit("others")))


def _compare(plan: LiveTestPlan, table: pl.DataFrame) -> Comparison:
    """Against no offer, more offers taken is no finding."""
    from regulars.experiments import compare_arms  # loads SciPy

    all_offer = all(arm.model != NO_OFFER for arm in plan.arms.values())
    settings = CompareSettings(
        arm="arm",
        control=plan.control,
        metrics=WHOLE_ORDER + OF_OFFERS[1:] * all_offer,
        split=plan.shares,
        by="channel" if table["channel"].n_unique() > 1 else None,
        confidence=0.95,
        always_valid=True,
        planned=plan.planned,
    )
    return compare_arms(table, settings)
