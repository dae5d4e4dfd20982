"""What the service writes to the ledger, and what its workers read back.

These writers take turns, so ticks are committed in order and a reader that has seen one has seen all before it.
"""

import json
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import date, datetime, tzinfo
from typing import NamedTuple

import sqlalchemy as sa
from pydantic_core import to_json

from regulars.core.errors import InputError
from regulars.history.marks import NOBODY, Marks
from regulars.store.ledger import live_tables as tables
from regulars.store.ledger.database import Ledger


class Impression(NamedTuple):
    """A row of `impressions`, and the person whom it enrols in a test."""

    id: str
    at: float
    key: int | None
    visitor: str | None
    channel: str | None
    store: str | None
    model: str
    items: list[str]
    test: str | None = None
    arm: str | None = None
    person: str | None = None
    other: str | None = None
    """Their other id, if the request had both."""


class EventRow(NamedTuple):
    """A row of `events`, short of its tick."""

    id: str
    type: str
    at: float
    time: str
    key: int | None = None
    visitor: str | None = None
    reply: str | None = None
    item: str | None = None
    good: bool | None = None
    question: str | None = None
    answer: str | None = None
    lines: list[dict[str, str | float | None]] | None = None
    total: float | None = None
    happened: float | None = None
    order_id: str | None = None


class Changes(NamedTuple):
    """What happened up to a tick."""

    tick: int
    purchases: Sequence[tuple[int, str, str]] = ()
    """Key, local time and lines."""
    stock: Sequence[tuple[str, str, bool]] = ()
    erased: Marks = NOBODY


def signed(key: int) -> int:
    """A customer's key as the ledger holds it."""
    return key - (key >> 63 << 64)


def person_of(key: int | None, visitor: str | None, sticky_by: str) -> str | None:
    """Whom a live test assigns: the preferred identity, or else the other."""
    if key is not None and (sticky_by == "customer" or not visitor):
        return f"c{key}"
    return f"v{visitor}" if visitor else None


def happened_by(time: datetime, zone: tzinfo | None, received: float) -> float:
    """The latest moment that an event's time can mean: a whole day, minute or second stands for its end."""
    span = 0 if time.microsecond else 1 if time.second else 60 if time.hour or time.minute else 24 * 3600
    return min((time if time.tzinfo else time.replace(tzinfo=zone)).timestamp() + span, received)


@contextmanager
def ticking(ledger: Ledger) -> Iterator[tuple[sa.Connection, int]]:
    """A transaction, and the tick with which to mark its rows."""
    with ledger.writing("live") as connection:
        yield connection, _advance(connection)


def _advance(connection: sa.Connection) -> int:
    connection.execute(tables.clock.update().values(tick=tables.clock.c.tick + 1))
    return connection.execute(sa.select(tables.clock.c.tick)).scalar_one()


def add_impressions(ledger: Ledger, batch: Sequence[Impression]) -> None:
    """Write replies, and enrol the ids that are new to their test. Writing a batch twice does no harm."""
    with ledger.writing("live") as connection:
        if erased := _erased_among(ledger, connection, batch):
            batch = [row for row in batch if row.key not in erased]
        insert_rows(connection, tables.impressions, batch)
        if tested := [row for row in batch if row.test]:
            _enrol(connection, tested)


def _enrol(connection: sa.Connection, replies: Sequence[Impression]) -> None:
    firsts = {(row.test, one): row for row in reversed(replies) for one in (row.person, row.other) if one}
    same_as = {(row.test, row.other): row.person for row in reversed(replies) if row.other}
    tick, test = _advance(connection), tables.live_tests.c
    rows = [(*one, row.arm, row.channel, row.at, same_as.get(one), tick) for one, row in firsts.items()]
    joining = (
        "(test, person) DO UPDATE SET same_as = excluded.same_as, tick = excluded.tick "
        "WHERE enrolments.same_as IS NULL AND excluded.same_as IS NOT NULL"
    )
    insert_rows(connection, tables.enrolments, rows, on_conflict=joining)
    for name, at in {row.test: row.at for row in replies}.items():
        later = sa.func.coalesce(test.last_reply, 0) < at
        connection.execute(tables.live_tests.update().where(test.name == name, later).values(last_reply=at))


def enrolments_after(ledger: Ledger, test: str, tick: int) -> Iterator[tuple[str, str, str | None, int]]:
    """The `person`, `arm`, `same_as` and `tick` of a test's enrolments that changed after a tick, oldest first."""
    row = tables.enrolments.c
    query = sa.select(row.person, row.arm, row.same_as, row.tick).where(row.test == test, row.tick > tick)
    with ledger.reading() as connection:
        yield from connection.execution_options(yield_per=10_000).execute(query.order_by(row.tick))


def add_events(ledger: Ledger, batch: Sequence[EventRow]) -> int:
    """Commit the events whose ids are new, and say how many were not. An erased customer's are dropped."""
    with ticking(ledger) as (connection, tick):
        erased = _erased_among(ledger, connection, batch)
        rows = [(*row, tick) for row in batch if row.key not in erased]
        return len(rows) - insert_rows(connection, tables.events, rows)


def set_stock(ledger: Ledger, store: str, available: Mapping[str, bool]) -> None:
    """Commit what a store has and lacks."""
    with ticking(ledger) as (connection, tick):
        rows = [(store, item, has, tick, time.time()) for item, has in available.items()]
        update = ", ".join(f"{name} = excluded.{name}" for name in ("available", "tick", "changed"))
        insert_rows(connection, tables.stock, rows, on_conflict=f"(store, item) DO UPDATE SET {update}")


def read_stock(ledger: Ledger, store: str) -> dict[str, bool]:
    """What `set_stock` last said of each of a store's products."""
    stock = tables.stock.c
    with ledger.reading() as connection:
        rows = connection.execute(sa.select(stock.item, stock.available).where(stock.store == store))
        return {row.item: row.available for row in rows}


def register_test(ledger: Ledger, name: str, plan: Mapping[str, object]) -> None:
    """Record a live test's plan. Once it has begun, a change would move people between arms, and is refused."""
    test = tables.live_tests.c
    with ledger.writing("live") as connection:
        begun = connection.scalar(sa.select(test.plan).where(test.name == name, test.last_reply.is_not(None)))
        if begun is None:
            connection.execute(tables.live_tests.delete().where(test.name == name))
            connection.execute(tables.live_tests.insert().values(name=name, plan=json.dumps(plan)))
        elif (saved := json.loads(begun)) != plan:
            changed = next(setting for setting in plan if saved.get(setting) != plan[setting])
            raise InputError(
                f"The live test {name!r} began with {changed} = {saved.get(changed)}, and [serve.test] now has "
                f"{plan[changed]}. Change it back, or give the test a new name."
            )


def changes(ledger: Ledger, after: int, since: date) -> Changes:
    """What came after a tick, with only the purchases made and sent since a day. If nothing did, this reads one row."""
    with ledger.reading() as connection:
        tick = connection.execute(sa.select(tables.clock.c.tick)).scalar_one()
        if tick == after:
            return Changes(tick)

        def new(table: sa.Table, *columns: str) -> sa.Select:
            return sa.select(*table.c[columns]).where(table.c.tick.between(after + 1, tick)).order_by(table.c.tick)

        event = tables.events.c
        # At the start, the index of types skips earlier years. Later SQLite must be kept from it, to use the new ticks.
        kind = event.type.concat("") if after else event.type
        received = event.at >= (since - date(1970, 1, 2)).total_seconds()  # a day early, for any time zone
        bought = kind == "bought", received, event["key"].is_not(None), event.time >= since.isoformat()
        return Changes(
            tick,
            connection.execute(new(tables.events, "key", "time", "lines").where(*bought)).all(),
            connection.execute(new(tables.stock, "store", "item", "available")).all(),
            ledger.secret.union(connection.scalars(new(tables.erasures, "mark"))),
        )


def _unpacked(connection: sa.Connection) -> str:
    """SQL for the elements of the JSON list `:rows`, as a column `value`."""
    return "json_each(:rows)" if connection.dialect.name == "sqlite" else "json_array_elements(CAST(:rows AS json))"


def _cell(connection: sa.Connection, place: int, column: sa.Column) -> str:
    if connection.dialect.name == "sqlite":
        return f"json_extract(value, '$[{place}]')"
    return f"CAST(value ->> {place} AS {column.type.compile(connection.dialect)})"


def insert_rows(
    connection: sa.Connection, table: sa.Table, rows: Sequence[tuple], on_conflict: str = "DO NOTHING"
) -> int:
    """Insert rows, whose cells are in the table's order, and count those that went in. A list becomes JSON text.

    They travel as one JSON value. Row by row, the driver would wait for the interpreter's lock after each, behind a
    busy event loop, and hold the database's lock meanwhile.
    """
    if not rows:
        return 0
    names = ", ".join(f'"{column.name}"' for column in table.c)
    cells = ", ".join(_cell(connection, place, column) for place, column in enumerate(table.c))
    query = f"INSERT INTO {table.name} ({names}) SELECT {cells} FROM {_unpacked(connection)} WHERE true"
    return connection.execute(sa.text(f"{query} ON CONFLICT {on_conflict}"), {"rows": to_json(rows).decode()}).rowcount


def _erased_among(
    ledger: Ledger, connection: sa.Connection, rows: Sequence[Impression] | Sequence[EventRow]
) -> set[int]:
    if not connection.scalar(sa.select(sa.exists(tables.erasures.select()))):
        return set()
    keys = {signed(ledger.secret.mark(key)): key for key in {row.key for row in rows} if key is not None}
    wanted = f"SELECT {_cell(connection, 0, tables.erasures.c.mark)} FROM {_unpacked(connection)}"
    query = sa.text(f"SELECT mark FROM erasures WHERE mark IN ({wanted})")
    return {keys[mark] for mark in connection.scalars(query, {"rows": json.dumps([[mark] for mark in keys])})}
