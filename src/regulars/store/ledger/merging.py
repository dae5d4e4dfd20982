"""Adding one ledger to another. Either may be the later one, and each may have been used without the other."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import polars as pl
import sqlalchemy as sa

from regulars.store.ledger import campaign_tables, live_tables
from regulars.store.ledger.campaign_tables import WEEKLY, assignments, campaigns, lists, refusals, snapshots
from regulars.store.ledger.database import Ledger
from regulars.store.ledger.identity_tables import identity
from regulars.store.ledger.live_tables import clock, enrolments, erasures, events, live_tests, reply_counts, stock
from regulars.store.ledger.pieces import save_pieces
from regulars.store.ledger.push_tables import tool_answers
from regulars.store.ledger.week_tables import week_choices, weeks

ROWS_AT_ONCE, BLOBS_AT_ONCE = 10_000, 4
Row = dict[str, Any]
Wins = Callable[[Any, Any], sa.ColumnElement[bool]]
"""From the columns of the source's row and of the target's, whether the source's takes its place."""


def merge(source: Ledger, target: Ledger, ledger_id: str) -> list[str]:
    """Add what the target lacks and give it that id, in one transaction.

    Gives the names of the campaigns, weeks and live tests that are different things in each. One of each stays.
    """
    with _at_one_moment(source) as old, target.writing("live") as new:
        both = _Merge(old, new, target)
        clashes = [*both.campaigns(), *both.weeks(), *both.live_tests()]
        both.consent()
        both.the_rest()
        new.execute(clock.update().values(tick=both.tick + old.execute(clock.select()).scalar_one() + 1))
        new.execute(identity.update().values(id=ledger_id))
        if not target.is_file:
            new.execute(sa.text("SELECT setval(pg_get_serial_sequence('campaigns', 'id'), max(id)) FROM campaigns"))
    target.id = ledger_id
    return clashes


class _Merge:
    """The rule for each table, from the source `old` to the target `new`."""

    def __init__(self, old: sa.Connection, new: sa.Connection, target: Ledger) -> None:
        self.old, self.new, self.target = old, new, target
        self.tick: int = new.execute(clock.select()).scalar_one()

    def campaigns(self) -> Iterator[str]:
        """Of one draw, the later record counts. Every list stays known, so that people can be erased from it."""
        known = {row.name: row for row in self.new.execute(campaigns.select())}
        last = max((row.id for row in known.values()), default=0)
        self._copy(lists, lists.c.campaign == WEEKLY)
        for theirs in self.old.execute(campaigns.select().order_by(campaigns.c.id)).all():
            ours = known.get(theirs.name)
            number = ours.id if ours else (last := max(theirs.id, last + 1))
            self._copy(lists, lists.c.campaign == theirs.id, campaign=number)
            if ours is None:
                self._copy(assignments, assignments.c.campaign == theirs.id, campaign=number)
            elif _draw(self.old, theirs) != _draw(self.new, ours):
                yield theirs.name
                continue
            if ours is None or theirs.changed > ours.changed:
                self._copy(campaigns, campaigns.c.id == theirs.id, _later, id=number)
                self.new.execute(snapshots.delete().where(snapshots.c.campaign == number))
                self._copy(snapshots, snapshots.c.campaign == theirs.id, campaign=number)

    def weeks(self) -> Iterator[str]:
        """The later record of a day counts, with its own choices."""
        known = {row.day: row for row in self.new.execute(sa.select(*weeks.c["day", "record", "changed"]))}
        for theirs in self.old.execute(weeks.select().order_by(weeks.c.day)).all():
            ours, day = known.get(theirs.day), theirs.day
            if ours is None or theirs.changed > ours.changed:
                self._copy(weeks, weeks.c.day == day, _later)
                self.new.execute(week_choices.delete().where(week_choices.c.day == day))
                self._copy(week_choices, week_choices.c.day == day)
            if ours is not None and _drawn(ours.record) != _drawn(theirs.record):
                yield f"week-{day}"

    def live_tests(self) -> Iterator[str]:
        """A test runs to its last reply in either, and a person keeps the arm of their first."""
        begun = live_tests.c.last_reply.is_not(None)
        known = {row.name: row for row in self.new.execute(live_tests.select().where(begun))}
        self._copy(live_tests, ~begun)
        for theirs in self.old.execute(live_tests.select().where(begun)).all():
            ours, this = known.get(theirs.name), live_tests.c.name == theirs.name
            if ours is not None and json.loads(ours.plan) != json.loads(theirs.plan):
                yield theirs.name
                continue
            self._copy(enrolments, enrolments.c.test == theirs.name, _enrolled_first)
            if ours is None:
                self._copy(live_tests, this, lambda *_: sa.true())
            elif ours.last_reply != theirs.last_reply:  # a saved result may lack the other's people
                last = max(ours.last_reply, theirs.last_reply)
                self.new.execute(live_tests.update().where(this).values(last_reply=last, result=None))

    def consent(self) -> None:
        """The firmer refusal stands. Of two readings of the mail tool on one day, a no in either does."""
        self._copy(refusals, wins=lambda theirs, _: theirs.from_file)
        days = sa.select(tool_answers.c.day).distinct()
        shared = set(self.old.scalars(days)) & set(self.new.scalars(days))
        self._copy(tool_answers, tool_answers.c.day.not_in(shared))
        for day in shared:
            pieces = sa.select(tool_answers.c.parquet).where(tool_answers.c.day == day)
            theirs, ours = (pl.concat(map(pl.read_parquet, one.scalars(pieces))) for one in (self.old, self.new))
            said = pl.concat([ours, theirs.filter(~pl.col("consent"))]).group_by("key").agg(pl.col("consent").all())
            self.new.execute(tool_answers.delete().where(tool_answers.c.day == day))
            save_pieces(self.new, tool_answers, said, day=day)

    def the_rest(self) -> None:
        """In all but the first two, rows of one key say the same."""
        self._copy(stock, wins=_later)
        self._copy(reply_counts, wins=lambda theirs, ours: theirs.replies > ours.replies)
        for table in (events, erasures, live_tables.impressions, live_tables.visits, campaign_tables.uploaded_details):
            self._copy(table)

    def _copy(
        self, table: sa.Table, which: sa.ColumnElement[bool] | None = None, wins: Wins | None = None, **instead: Any
    ) -> None:
        """Add some of the source's rows, with some values `instead` of theirs, and with ticks that the workers hear."""
        insert = self.target.insert(table)
        if wins is None:
            insert = insert.on_conflict_do_nothing()
        else:
            values = {column.name: insert.excluded[column.name] for column in table.c if not column.primary_key}
            insert = insert.on_conflict_do_update(
                index_elements=list(table.primary_key), set_=values, where=wins(insert.excluded, table.c)
            )
        query = table.select().where(sa.true() if which is None else which)
        query = query.execution_options(yield_per=BLOBS_AT_ONCE if "parquet" in table.c else ROWS_AT_ONCE)
        for some in self.old.execute(query).mappings().partitions():
            rows = ({**row, **instead} for row in some)
            self.new.execute(insert, [r | {"tick": r["tick"] + self.tick} if "tick" in r else r for r in rows])


@contextmanager
def _at_one_moment(ledger: Ledger) -> Iterator[sa.Connection]:
    with ledger.reading() as connection:
        yield connection if ledger.is_file else connection.execution_options(isolation_level="REPEATABLE READ")


def _later(theirs: Any, ours: Any) -> sa.ColumnElement[bool]:
    return theirs.changed > ours.changed


def _enrolled_first(theirs: Any, ours: Any) -> sa.ColumnElement[bool]:
    return (theirs.at < ours.at) | ((theirs.at == ours.at) & ours.same_as.is_(None))


def _draw(connection: sa.Connection, campaign: sa.Row) -> tuple[str, set[sa.Row]]:
    """The day of the build from which it was drawn, and everyone's arm."""
    arms = sa.select(*assignments.c["key", "mailed"]).where(assignments.c.campaign == campaign.id)
    return json.loads(campaign.record)["as_of"], set(connection.execute(arms))


def _drawn(record: str) -> Row:
    """A week's record, but for how it went out."""
    return json.loads(record) | {"sent": None, "push": None}
