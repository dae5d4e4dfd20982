"""The demo's last weeks, played with weekly messages whose effects are planted."""

from datetime import date, timedelta
from pathlib import Path

import numpy as np
import polars as pl

from regulars.campaigns.weekly.planning import Candidates, draw_week
from regulars.campaigns.weekly.reading import Book
from regulars.campaigns.weekly.review import lessons, review
from regulars.campaigns.weekly.store import WeekStore
from regulars.history.coverage import Coverage, SourceDays
from regulars.history.ids import keys_of
from regulars.ingest import ReadSettings
from regulars.pipeline.demo import HEADERS, as_csv, demo_chain
from regulars.pipeline.demo_files import ANSWERS
from regulars.pipeline.reading import read
from regulars.requests.week import MessageSettings, WeekSettings
from regulars.store.files import write_text
from regulars.store.folder import Folder
from regulars.store.ledger import open_ledger
from regulars.store.settings import read_settings, write_settings

WEEKS = 6
SETTINGS = WeekSettings(
    holdout=0.3,
    messages={
        "miss-you": MessageSettings(cost=0.05),
        "postcard": MessageSettings(cost=0.6),
        "voucher": MessageSettings(cost=0.05, discount=0.15),
    },
)
ANSWERING = {"miss-you": (0.09, 28, 240), "voucher": (0.1, 0, 27)}
"""The share who answer with an order, of those whose last was so many days ago. The postcard does nothing."""


def play_weeks(shop: Path) -> Path:
    """Record the chain's last weeks in a demo's ledger, and write the orders that their messages brought.

    A week that the ledger already has is not drawn again.
    """
    chain = demo_chain()
    lines, end = chain.orders, chain.orders.select(pl.col("time").dt.date().max()).item()
    people = chain.people.with_columns(keys_of(chain.people["customer"]), address=keys_of(chain.people["email"]))
    people = people.filter("consent").select("key", "address", "customer")
    with Folder(shop).locked(), open_ledger(shop) as ledger:
        if not read_settings(shop, "week", WeekSettings).messages:
            write_settings(shop, "week", SETTINGS)
        weeks = WeekStore(ledger)
        for start in (end + timedelta(1 - 7 * back) for back in range(WEEKS, 0, -1)):
            before = lines.filter(pl.col("time").dt.date() < start)
            if not any(week.start >= start for week in weeks.programme().weeks):
                _plan(weeks, before, chain.items, people, start)
            choices = weeks.choices(start).filter(~pl.col("held_out")).join(people, on="key")
            lines = pl.concat([lines, _answers(before, choices, start)])
    answers = lines[len(chain.orders) :].rename(HEADERS)
    write_text(shop / ANSWERS, as_csv(answers))
    return shop / ANSWERS


def _plan(weeks: WeekStore, lines: pl.DataFrame, items: pl.DataFrame, people: pl.DataFrame, start: date) -> None:
    orders = read(lines, ReadSettings(), items=items, as_of=start - timedelta(1)).orders
    days = SourceDays(source="", first=orders.first_day, last=orders.as_of, stores=[], orders=orders.n_orders)
    known = weeks.programme().weeks
    book = Book(orders, Coverage(sources=[days]), weeks, known, None, [])
    found = review(book, [])
    people = people.join(lines.filter(pl.col("quantity") > 0), on="customer", how="semi").drop("customer").sort("key")
    who = Candidates(people, np.ones((len(people), len(SETTINGS.messages) + 1), bool), [], [])
    weeks.add(*draw_week(book, lessons(book, found, start), SETTINGS, who, start), known)
    weeks.keep_review(found.standing, found.new)


def _answers(before: pl.DataFrame, choices: pl.DataFrame, start: date) -> pl.DataFrame:
    """Those who answer their message place their last order again, less its discount."""
    bought, random = before.filter(pl.col("quantity") > 0), np.random.default_rng(start.toordinal())
    last = bought.filter(pl.col("time") == pl.col("time").max().over("customer"))
    away = (start - pl.col("time").dt.date()).dt.total_days()
    choices = choices.sort("key").select(
        "customer", "arm", lot=random.random(len(choices)), day=random.integers(7, size=len(choices))
    )
    last, parts = last.join(choices, on="customer", maintain_order="left"), []
    for arm, (name, message) in enumerate(SETTINGS.messages.items(), 1):
        share, soonest, latest = ANSWERING.get(name, (0, 0, 0))
        answering = last.filter(pl.col("lot") < share, away.is_between(soonest, latest), arm=arm)
        parts.append(answering.with_columns((pl.col("price", "amount") * (1 - message.discount)).round(2)))
    answers = pl.concat(parts).with_columns(
        amount=(pl.col("price") * pl.col("quantity")).round(2),
        time=pl.col("time") + pl.duration(days=away + pl.col("day")),
    )
    number = pl.format("W{}-{}", pl.lit(f"{start:%m%d}"), pl.struct("time", "customer").rank("dense"))
    return answers.with_columns(order=number).sort("time", "order", "item").select(before.columns).cast(before.schema)
