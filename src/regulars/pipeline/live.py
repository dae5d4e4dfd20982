"""What the service has learnt: the results of live tests, and people's opinions of offers."""

from datetime import date, datetime
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from regulars.core.record import Record
from regulars.experiments import CompareSettings, Comparison
from regulars.experiments.live import OF_OFFERS, WHOLE_ORDER, attribute, last_per_visit, opinions_by_model, outcomes
from regulars.store.serve_settings import NO_OFFER, LiveTestPlan, ServeSettings

if TYPE_CHECKING:
    from regulars.store.ledger.database import Ledger
    from regulars.store.ledger.live_records import BegunTest

GRACE = 24 * 3600  # seconds after a test's last reply in which orders still count
LATE = 30 * 24 * 3600  # seconds after that in which they, and their refunds, may still be sent
MOST_OPINIONS = 20_000
MOST_CHANNELS = 20
WINDOW = 50
_TOTALS = {"channel": pl.String, "arm": pl.String, "people": pl.UInt32, "revenue": pl.Float64, "orders": pl.UInt32}
_TOTALS |= {"offers added": pl.UInt32, "offers bought": pl.Float64, "offer revenue": pl.Float64}


class LiveResult(Record):
    """What a live test has shown so far."""

    plan: LiveTestPlan
    running: bool
    final: bool = False
    """Whether it is kept as it stands, since no event can change it any more."""
    first_day: date
    last_day: date
    totals: pl.DataFrame
    """A row per channel and arm: people, and the sums of each metric."""
    comparison: Comparison | None
    """None while an arm is still empty."""
    early_orders: int = 0
    """Orders of its people that were sent during the test but dated before their first reply. They do not count."""


class OpinionTally(Record):
    """People's opinions of offers, and their answers to the kiosk's questions."""

    accuracy: np.ndarray
    """After each opinion, the share of the latest `WINDOW` that called the offer good."""
    by_model: pl.DataFrame
    answers: pl.DataFrame
    """`question`, `answer`, `people` and their `share` of those who answered it."""


def live_results(ledger: "Ledger", settings: ServeSettings) -> list[LiveResult]:
    """The result of each test that has begun, latest first."""
    from regulars.store.ledger.live_records import begun_tests

    def day(at: float) -> date:
        return datetime.fromtimestamp(at, settings.zone).date()

    tests = []
    for test in begun_tests(ledger):
        plan, found = LiveTestPlan.model_validate(test.plan), test.result or _work_out(ledger, test, settings)
        tests.append(
            LiveResult(
                plan=plan,
                running=settings.test is not None and settings.test.name == plan.name,
                final=test.result is not None,
                first_day=day(found["start"]),
                last_day=day(test.last_reply),
                totals=pl.DataFrame(found["totals"], _TOTALS),
                comparison=found["comparison"],
                early_orders=found["early_orders"],
            )
        )
    return tests


def save_final_results(ledger: "Ledger", settings: ServeSettings, now: float) -> None:
    """Keep the result of each test that no event can change any more, so that it is not worked out again."""
    from regulars.store.ledger.live_records import begun_tests, save_result

    for test in begun_tests(ledger):
        if test.result is None and now > test.last_reply + GRACE + LATE:
            save_result(ledger, test.plan["name"], test.last_reply, _work_out(ledger, test, settings))


def _work_out(ledger: "Ledger", test: "BegunTest", settings: ServeSettings) -> dict[str, Any]:
    """A test's result as JSON values."""
    from regulars.store.ledger import live_records

    plan, end = LiveTestPlan.model_validate(test.plan), test.last_reply + GRACE
    ids = live_records.enrolled(ledger, plan.name)
    start = ids.select(pl.min("at").fill_null(test.last_reply)).item()
    events = live_records.shopping(ledger, start, end + LATE, settings.zone)
    refunds = events.filter(type="refunded").select("id", "order_id", "lines", "total")

    def identities(of: str) -> dict[str, pl.Expr]:
        both = ["c" + pl.col(f"{of}key").cast(pl.String), "v" + pl.col(f"{of}visitor")]
        return dict(zip([f"{of}first", f"{of}second"], both[:: 1 if plan.sticky_by == "customer" else -1], strict=True))

    own = pl.col("reply_test") == plan.name
    events = events.filter(pl.col("type") != "refunded").select(
        *("id", "type", "at", "item", "lines", "total", "reply_at"),
        **identities("") | identities("reply_"),
        visit=pl.coalesce("visitor", "reply_visitor"),
        offered=pl.when(own).then("offered"),
        own=own,
    )
    elsewhere = live_records.enrolled_elsewhere(ledger, plan.name, start, end)
    elsewhere = elsewhere.select("person", "at", until=pl.col("last_reply") + GRACE)
    people, events, early = attribute(ids, events, elsewhere, end)
    table = _with_few_channels(outcomes(people, events, refunds))
    totals = table.group_by("channel", "arm").agg(pl.len().alias("people"), pl.col(WHOLE_ORDER + OF_OFFERS).sum())
    complete = table["arm"].n_unique() == len(plan.arms)
    return {
        "start": start,
        "totals": totals.sort("channel", "arm").to_dicts(),
        "comparison": _compare(plan, table).model_dump(mode="json") if complete else None,
        "early_orders": early,
    }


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
    return compare_arms(table, settings, rates=False)
