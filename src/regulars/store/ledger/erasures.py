"""Taking people out of every table of the ledger, and remembering only their marks.

A table names a person in a column `key` or `customer`, in a Parquet blob `parquet` that has a `key`, or as the
`visitor`, `person` or `same_as` of the service.
"""

import io
import secrets
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from typing import Any

import polars as pl
import sqlalchemy as sa

from regulars.history.ids import among, keys_of
from regulars.history.marks import Marks
from regulars.store.ledger.database import Ledger
from regulars.store.ledger.live import person_of, signed, ticking
from regulars.store.ledger.live_tables import erasures, events, impressions
from regulars.store.ledger.schema import all_tables

AT_ONCE = 200  # a query takes only so many values
PERSON_COLUMNS = ("person", "same_as")


def stored_marks(ledger: Ledger) -> Marks:
    """Those to keep out of every build."""
    with ledger.reading() as connection:
        return ledger.secret.union(connection.scalars(sa.select(erasures.c.mark)))


def add_marks(ledger: Ledger, marks: Marks) -> None:
    """From now on the service records nothing of these people."""
    if new := marks.values - stored_marks(ledger).values:
        with ticking(ledger) as (connection, tick):
            rows = [{"mark": signed(mark), "tick": tick} for mark in new]
            connection.execute(ledger.insert(erasures).on_conflict_do_nothing(), rows)


def catch_up(ledger: Ledger, marks: Marks) -> None:
    """Erase those whom the ledger has not heard were erased, as when an older copy of it has been put back."""
    if marks and not marks.values <= stored_marks(ledger).values:
        if delete_people(ledger, marked_keys(ledger, marks)).total():
            ledger.forget_deleted()
        add_marks(ledger, marks)


def marked_keys(ledger: Ledger, marks: Marks) -> set[int]:
    """The keys that any table still holds of erased people."""
    return set().union(*(marks.among(keys) for _, keys in keys_by_table(ledger)))


def keys_by_table(ledger: Ledger) -> Iterator[tuple[str, pl.Series]]:
    """Every key in the ledger, some at a time, with the name of its table."""
    with ledger.reading() as connection:
        for table in all_tables():
            for column in (table.c[name] for name in ("key", "customer", *PERSON_COLUMNS) if name in table.c):
                if column.name == "customer" and "key" in table.c:
                    continue
                query = sa.select(column).where(column.is_not(None)).distinct().execution_options(yield_per=100_000)
                yield from ((table.name, _keys(column.name, some)) for some in connection.scalars(query).partitions())
    yield from ((name, rows["key"]) for name, rows in blob_rows(ledger, ["key"]) if "key" in rows)


def blob_rows(ledger: Ledger, columns: Collection[str]) -> Iterator[tuple[str, pl.DataFrame]]:
    """Each Parquet blob's table name and rows, with those of the columns that it has."""
    with ledger.reading() as connection:
        for table in (table for table in all_tables() if "parquet" in table.c):
            for blob in connection.scalars(sa.select(table.c.parquet).execution_options(yield_per=1)):
                if blob:
                    yield (
                        table.name,
                        pl.scan_parquet(blob).select(pl.selectors.by_name(columns, require_all=False)).collect(),
                    )


def delete_people(ledger: Ledger, keys: Collection[int]) -> Counter[str]:
    """Delete the rows of these keys, and of their visits before they signed in. Counts them by table."""
    deleted = Counter[str]()
    for some in _batches(sorted(keys)):
        with ticking(ledger) as (connection, _):
            deleted.update(_delete_rows(connection, [signed(key) for key in some]))
    for table in all_tables() if keys else ():
        with ledger.writing("campaigns") as connection:
            if "parquet" in table.c:
                deleted[table.name] += _shorten_blobs(connection, table, keys)
            elif "customer" in table.c and "key" not in table.c:
                ids = pl.Series(connection.scalars(sa.select(table.c.customer).distinct()).all(), dtype=pl.String)
                for theirs in _batches(ids.filter(keys_of(ids).is_in(among(keys))).to_list()):
                    deleted[table.name] += connection.execute(
                        table.delete().where(table.c.customer.in_(theirs))
                    ).rowcount
    return deleted


def wipe_free_space(ledger: Ledger) -> bool:
    """Write SQLite's file afresh, since a page may hold stale copies of rows. False if a reader keeps the old pages."""
    if ledger.is_file:
        with ledger.reading() as connection:
            connection.exec_driver_sql("VACUUM")
    return ledger.forget_deleted()


def _delete_rows(connection: sa.Connection, keys: Sequence[int]) -> Counter[str]:
    tables, deleted = all_tables(), Counter[str]()
    linked = (sa.select(t.c.visitor).where(t.c["key"].in_(keys)) for t in tables if "key" in t.c and "visitor" in t.c)
    answered = impressions.c.id.in_(sa.select(events.c.reply).where(events.c["key"].in_(keys)))
    as_guests = sa.select(impressions.c.visitor).where(answered, impressions.c["key"].is_(None))
    visitors = [visitor for visitor in connection.scalars(sa.union(*linked, as_guests)) if visitor]
    for some in list(_batches(visitors)) or [[]]:
        people = [*(person_of(key, None, "customer") for key in keys), *(person_of(None, v, "visitor") for v in some)]

        def theirs(table: sa.Table, visitors: Sequence[str] = some) -> list[sa.ColumnElement[bool]]:
            nameless = table.c["key"].is_(None) if "key" in table.c else sa.true()
            found: list[sa.ColumnElement[bool]] = [table.c["key"].in_(keys)] if "key" in table.c else []
            found += [nameless & table.c.visitor.in_(visitors)] if "visitor" in table.c else []
            if "reply" in table.c:
                found.append(
                    nameless & table.c.reply.in_(sa.select(impressions.c.id).where(sa.or_(*theirs(impressions))))
                )
            return found

        refunds = events.delete().where(events.c.order_id.in_(sa.select(events.c.id).where(sa.or_(*theirs(events)))))
        deleted[events.name] += connection.execute(refunds).rowcount
        for table in sorted(tables, key=lambda table: table is impressions):  # others are found through its rows
            if conditions := [*theirs(table), *(table.c[n].in_(people) for n in PERSON_COLUMNS if n in table.c)]:
                deleted[table.name] += connection.execute(table.delete().where(sa.or_(*conditions))).rowcount
    return deleted


def _shorten_blobs(connection: sa.Connection, table: sa.Table, keys: Collection[int]) -> int:
    removed, spanned = 0, "first_key" in table.c and "last_key" in table.c
    spans = table.c["first_key", "last_key"] if spanned else ()
    for row in connection.execute(sa.select(*table.primary_key, *spans)).all():
        if spanned and not any(row[-2] <= signed(key) <= row[-1] for key in keys):
            continue
        this = [column == value for column, value in zip(table.primary_key, row, strict=False)]
        blob = connection.scalar(sa.select(table.c.parquet).where(*this))
        if not blob or "key" not in (rows := pl.read_parquet(blob)):
            continue
        if len(rest := rows.filter(~pl.col("key").is_in(among(keys)))) < len(rows):
            rest.write_parquet(data := io.BytesIO(), statistics=False)
            changes: dict[str, Any] = {"parquet": data.getvalue()}
            if spanned and rest.is_empty():  # its columns are still needed
                changes |= dict.fromkeys(("first_key", "last_key"), secrets.randbits(63))
            elif spanned:  # the ends are keys too
                left = rest["key"].reinterpret(signed=True)
                changes |= {"first_key": left.min(), "last_key": left.max()}
            connection.execute(table.update().where(*this).values(changes))
            removed += len(rows) - len(rest)
    return removed


def _keys(column: str, values: Sequence[Any]) -> pl.Series:
    if column == "customer":
        return keys_of(pl.Series(values, dtype=pl.String))
    keys = pl.Series(values) if column == "key" else pl.Series(values).str.extract(r"^c(-?\d+)$")
    return keys.cast(pl.Int64).reinterpret(signed=False)


def _batches(values: Sequence[Any]) -> Iterator[Sequence[Any]]:
    return (values[start : start + AT_ONCE] for start in range(0, len(values), AT_ONCE))
