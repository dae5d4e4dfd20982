"""What the service has learnt: the results of live tests, and people's opinions of offers."""

from datetime import date, datetime
from pathlib import Path
from typing import TYPE_CHECKING
from zoneinfo import ZoneInfo

import polars as pl

from regulars.experiments import CompareSettings, compare_arms
from regulars.experiments.live import OF_OFFERS, WHOLE_ORDER, last_per_visit, opinions_by_model, outcomes
from regulars.report.pages.live import WINDOW, LiveTest, Opinions
from regulars.store.folder import Folder
from regulars.store.ledger import has_ledger, open_ledger
from regulars.store.serve_settings import NO_OFFER, LiveTestPlan, ServeSettings, serve_settings

if TYPE_CHECKING:
    from regulars.store.ledger.database import Ledger

GRACE = 24 * 3600  # seconds after a test's last reply in which events still count
MOST_OPINIONS = 20_000
MOST_CHANNELS = 20


def live_tests(shop: str | Path) -> list[LiveTest]:
    """The results so far of each live test of a shop, latest first."""
    path = _existing(shop)
    if not has_ledger(path):
        return []
    with open_ledger(path) as ledger:
        return read_tests(ledger, serve_settings(path))


def opinions(shop: str | Path) -> Opinions:
    """What people said of the offers, and their answers to the kiosk's questions."""
    with open_ledger(_existing(shop)) as ledger:
        return read_opinions(ledger)


def read_tests(ledger: "Ledger", settings: ServeSettings) -> list[LiveTest]:
    """`live_tests` from an open ledger."""
    from regulars.store.ledger import live_records

    def day(at: float) -> date:
        return datetime.fromtimestamp(at, ZoneInfo(settings.timezone) if settings.timezone else None).date()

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
            LiveTest(
                plan=plan,
                running=settings.test is not None and settings.test.name == plan.name,
                first_day=day(start),
                last_day=day(last_reply),
                totals=totals.sort("channel", "arm"),
                comparison=compare_arms(table, _what_to_compare(plan, table))
                if table["arm"].n_unique() == len(plan.arms)
                else None,
            )
        )
    return tests


def read_opinions(ledger: "Ledger") -> Opinions:
    """`opinions` from an open ledger."""
    from regulars.offers.neighbours import moving_average
    from regulars.store.ledger.live_records import feedback

    rated = last_per_visit(feedback(ledger, "rated", MOST_OPINIONS), "item")
    answers = last_per_visit(feedback(ledger, "answered", MOST_OPINIONS), "question")
    tally = answers.group_by("question", "answer").len("people")
    return Opinions(
        accuracy=moving_average(rated["good"].to_numpy(), WINDOW),
        by_model=opinions_by_model(rated),
        answers=tally.sort("question", "people", "answer", descending=[False, True, False]),
    )


def _existing(shop: str | Path) -> Path:
    folder = Folder(shop)
    if not folder.path.joinpath("builds").is_dir():
        folder.current()  # raises, with the remedy
    return folder.path


def _with_few_channels(table: pl.DataFrame) -> pl.DataFrame:
    channel = pl.col("channel").fill_null("not given")
    counts = table.group_by(channel).len().sort("len", "channel", descending=[True, False])
    usual = counts["channel"].head(MOST_CHANNELS).to_list()
    return table.with_columns(channel=pl.when(channel.is_in(usual)).then(channel).otherwise(pl.lit("others")))


def _what_to_compare(plan: LiveTestPlan, table: pl.DataFrame) -> CompareSettings:
    """Against no offer, more offers taken is no finding."""
    all_offer = all(arm.model != NO_OFFER for arm in plan.arms.values())
    return CompareSettings(
        arm="arm",
        control=plan.control,
        metrics=WHOLE_ORDER + OF_OFFERS[1:] * all_offer,
        split=plan.shares,
        by="channel" if table["channel"].n_unique() > 1 else None,
        confidence=0.95,
        always_valid=True,
        planned=plan.planned,
    )
