"""Taking a customer out of the service's tables, and remembering only their key."""

import sqlalchemy as sa

from regulars.store.ledger import live_tables as tables
from regulars.store.ledger.database import Ledger
from regulars.store.ledger.live import person_of, signed, ticking


def erased_keys(ledger: Ledger) -> list[int]:
    """The keys to keep out of every build."""
    with ledger.reading() as connection:
        return [key % 2**64 for key in connection.scalars(sa.select(tables.erasures.c["key"]))]


def erase_from_service(ledger: Ledger, key: int) -> int:
    """Delete the customer's rows, and those of their visits before they signed in. Returns how many there were."""
    key, shown, done = signed(key), tables.impressions, tables.events
    with ticking(ledger) as (connection, tick):
        connection.execute(ledger.insert(tables.erasures).values(key=key, tick=tick).on_conflict_do_nothing())
        visits = sa.union(
            *(sa.select(table.c.visitor).where(table.c["key"] == key) for table in (shown, done, tables.visits))
        )
        visitors = [visitor for visitor in connection.scalars(visits) if visitor]
        deleted = 0
        for start in range(0, max(len(visitors), 1), 1000):  # a query takes only so many values
            some = visitors[start : start + 1000]
            replies, events = (
                (table.c["key"] == key) | (table.c["key"].is_(None) & table.c.visitor.in_(some))
                for table in (shown, done)
            )
            answering = done.c["key"].is_(None) & done.c.reply.in_(sa.select(shown.c.id).where(replies))
            people = [person_of(key, None, "customer"), *(person_of(None, visitor, "visitor") for visitor in some)]
            for deletion in (
                done.delete().where(done.c.order_id.in_(sa.select(done.c.id).where(events | answering))),
                done.delete().where(events | answering),
                tables.visits.delete().where(tables.visits.c["key"] == key),
                shown.delete().where(replies),
                tables.enrolments.delete().where(tables.enrolments.c.person.in_(people)),
            ):
                deleted += connection.execute(deletion).rowcount
    return deleted


def has_heard_of(ledger: Ledger, key: int) -> bool:
    """Whether the service has recorded anything of the customer, or they were erased before."""
    with ledger.reading() as connection:
        return any(
            connection.scalar(sa.select(sa.exists().where(table.c["key"] == signed(key))))
            for table in (tables.erasures, tables.events, tables.impressions, tables.visits)
        )


def wipe_free_space(ledger: Ledger) -> None:
    """Write SQLite's file afresh, since a page may hold stale copies of rows that were once moved off it."""
    if ledger.is_file:
        with ledger.reading() as connection:
            connection.exec_driver_sql("VACUUM")
        ledger.forget_deleted()
