"""Copying a ledger: into a file for a backup, and from that file into whatever ledger the shop has by then."""

import json
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from regulars.history.marks import Marks
from regulars.store.ledger import LedgerUnavailableError
from regulars.store.ledger.campaign_tables import WEEKLY, assignments, campaigns
from regulars.store.ledger.database import Ledger
from regulars.store.ledger.identity_tables import checkpoints, identity
from regulars.store.ledger.live_tables import clock
from regulars.store.ledger.schema import all_tables
from regulars.store.ledger.week_tables import weeks
from regulars.store.modes import make_file

ROWS_AT_ONCE, BLOBS_AT_ONCE = 10_000, 4
Row = dict[str, Any]


def open_file(path: Path, secret: Marks) -> Ledger:
    """A ledger in a file that is no shop's own. It is made if need be."""

    def prepare(ledger: Ledger) -> None:
        ledger.start_log()
        ledger.migrate(secret)

    return Ledger(make_file(path), prepare)


def is_damaged(path: Path) -> bool:
    """Whether SQLite finds a file corrupt. One that is only locked or out of reach is not."""
    try:
        with closing(sqlite3.connect(path)) as connection:
            return connection.execute("PRAGMA quick_check(1)").fetchone() != ("ok",)
    except sqlite3.DatabaseError as error:
        return error.sqlite_errorname.startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB"))


def snapshot(ledger: Ledger, path: Path, backup: str) -> None:
    """Write the ledger as it is at one moment to a new SQLite file, and note that backup's id in it if it can."""
    if ledger.is_file:
        with ledger.reading() as connection:
            connection.exec_driver_sql("VACUUM INTO ?", (str(path),))
    else:
        with open_file(path, ledger.secret) as copy:
            merge(ledger, copy, ledger.id)
    with suppress(LedgerUnavailableError), ledger.writing() as connection:  # its disk may be full
        connection.execute(checkpoints.insert().values(id=backup))


def descends_from(ledger: Ledger, backup: str) -> bool:
    """Whether this is the ledger of which that backup was made, or a copy of it from since."""
    with ledger.reading() as connection:
        return bool(connection.scalar(sa.select(sa.exists().where(checkpoints.c.id == backup))))


def merge(source: Ledger, target: Ledger, ledger_id: str) -> list[str]:
    """Add what the target lacks and give it that id, in one transaction. Where both have a row, the target's stays.

    Gives the names of the campaigns and weeks that each has drawn differently.
    """
    with _at_one_moment(source) as old, target.writing("live") as new:
        numbers, clashes = _merge_campaigns(old, new)
        ours, theirs = _drawn_weeks(new), _drawn_weeks(old)
        clashes += [f"week-{day}" for day, drawn in theirs.items() if ours.get(day, drawn) != drawn]
        ticks = [one.execute(clock.select()).scalar_one() for one in (old, new)]
        for table in (table for table in all_tables() if table not in (campaigns, clock, identity, checkpoints)):
            changed = _row_changer(table, new, numbers, ticks[1])
            size = BLOBS_AT_ONCE if "parquet" in table.c else ROWS_AT_ONCE
            for some in old.execute(table.select().execution_options(yield_per=size)).mappings().partitions():
                if rows := [row for row in (changed(dict(row)) for row in some) if row]:
                    new.execute(target.insert(table).on_conflict_do_nothing(), rows)
        new.execute(clock.update().values(tick=sum(ticks) + 1))
        new.execute(identity.update().values(id=ledger_id))
        if not target.is_file:
            new.execute(sa.text("SELECT setval(pg_get_serial_sequence('campaigns', 'id'), max(id)) FROM campaigns"))
    target.id = ledger_id
    return clashes


@contextmanager
def _at_one_moment(ledger: Ledger) -> Iterator[sa.Connection]:
    with ledger.reading() as connection:
        yield connection if ledger.is_file else connection.execution_options(isolation_level="REPEATABLE READ")


def _merge_campaigns(old: sa.Connection, new: sa.Connection) -> tuple[dict[int, int], list[str]]:
    """The new number of each campaign that is added, and the names of those that clash."""
    known = {row.name: row.id for row in new.execute(sa.select(campaigns.c.name, campaigns.c.id))}
    numbers, clashes = {WEEKLY: WEEKLY}, []
    for row in old.execute(campaigns.select().order_by(campaigns.c.id)).all():
        if row.name not in known:
            known[row.name] = numbers[row.id] = max(row.id, 1 + max(known.values(), default=0))
            new.execute(campaigns.insert().values(row._asdict() | {"id": numbers[row.id]}))
        elif _held_out(old, row.id) != _held_out(new, known[row.name]):
            clashes.append(row.name)
    return numbers, clashes


def _drawn_weeks(connection: sa.Connection) -> dict[str, Row]:
    """Each week's record, but for when it was sent."""
    rows = connection.execute(sa.select(weeks.c.day, weeks.c.record).order_by(weeks.c.day))
    return {day: json.loads(record) | {"sent": None} for day, record in rows}


def _held_out(connection: sa.Connection, number: int) -> set[int]:
    row = assignments.c
    return set(connection.scalars(sa.select(row["key"]).where(row.campaign == number, ~row.mailed)))


def _row_changer(
    table: sa.Table, new: sa.Connection, numbers: dict[int, int], tick: int
) -> Callable[[Row], Row | None]:
    """What a row of the source is to be in the target. The pieces of one draw are never mixed with another's."""
    whole = [column for column in table.primary_key if column.name != "first_key"]
    present = set(map(tuple, new.execute(sa.select(*whole).distinct()))) if "first_key" in table.c else set()

    def changed(row: Row) -> Row | None:
        if "campaign" in row:
            return row | {"campaign": numbers[row["campaign"]]} if row["campaign"] in numbers else None
        if present and tuple(row[column.name] for column in whole) in present:
            return None
        return row | {"tick": row["tick"] + tick} if "tick" in row else row

    return changed
