"""Connections and transactions that behave alike on SQLite and PostgreSQL."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self

import sqlalchemy as sa
from filelock import FileLock

from regulars.core.errors import InputError
from regulars.engine import hash_text
from regulars.store.ledger import VARIABLE, LedgerUnavailableError
from regulars.store.ledger.schema import is_current, upgrade

WAIT = 30
"""Seconds that a writer waits for another."""


class Ledger:
    """An open ledger at the newest schema. Threads may share it; each process opens its own."""

    def __init__(self, place: Path | str) -> None:
        self.is_file = isinstance(place, Path)
        self.engine = _sqlite(place) if isinstance(place, Path) else _postgres(place)
        url = self.engine.url
        self.name = str(place) if self.is_file else f"{url.database} on {url.host or 'this machine'}"
        try:
            if isinstance(place, Path):
                with FileLock(place.with_name(".ledger.lock")):  # switching to WAL does not wait its turn
                    self._pragma("journal_mode = WAL")
            self._migrate()
        except BaseException:
            self.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Close its connections."""
        self.engine.dispose()

    @contextmanager
    def reading(self) -> Iterator[sa.Connection]:
        """A connection for queries."""
        with self._explained(), self.engine.connect() as connection:
            yield connection

    @contextmanager
    def writing(self, lock: str | None = None) -> Iterator[sa.Connection]:
        """A transaction that is on disk when the block ends, or else undone.

        Writers that name the same `lock` take turns, on every host. On SQLite all writers do.
        """
        with self._explained(), self.engine.begin() as connection:
            if self.is_file:
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            elif lock is not None:
                connection.execute(sa.select(sa.func.pg_advisory_xact_lock(hash_text(lock, "regulars") >> 1)))
            yield connection

    def insert(self, table: sa.Table) -> Any:
        """An insert that has `on_conflict_do_nothing` and `on_conflict_do_update`."""
        from sqlalchemy.dialects import postgresql, sqlite

        return (sqlite if self.is_file else postgresql).insert(table)

    def forget_deleted(self) -> None:
        """Empty SQLite's write-ahead log, which still holds rows that were deleted."""
        if self.is_file:
            self._pragma("wal_checkpoint(TRUNCATE)")

    def _pragma(self, text: str) -> None:
        with self.reading() as connection:
            connection.exec_driver_sql(f"PRAGMA {text}").all()

    def _migrate(self) -> None:
        with self.reading() as connection:
            current = is_current(connection, self.name)
        if not current:
            with self.writing("schema") as connection:
                if not is_current(connection, self.name):  # another process may have got there first
                    upgrade(connection)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (sa.exc.IntegrityError, sa.exc.DataError):
            raise
        except (sa.exc.DBAPIError, sa.exc.TimeoutError) as error:
            cause = str(getattr(error, "orig", error)).strip().splitlines()[0].rstrip(".")
            url = self.engine.url
            for secret in filter(None, (url.password, *url.normalized_query.get("password", ()))):
                cause = cause.replace(secret, "***")
            remedy = (
                "Check the disk and try again; if the file is damaged, restore it from a backup"
                if self.is_file
                else f"Check the server, and the URL in {VARIABLE} or [ledger] of regulars.toml"
            )
            raise LedgerUnavailableError(f"The ledger ({self.name}) cannot be used: {cause}. {remedy}.") from None


def _sqlite(path: Path) -> sa.Engine:
    # With isolation_level None the driver starts no transaction of its own, so `writing` can start the right kind.
    engine = sa.create_engine(
        sa.URL.create("sqlite", database=str(path)),
        connect_args={"timeout": WAIT, "isolation_level": None},
        hide_parameters=True,
    )

    @sa.event.listens_for(engine, "connect")
    def configure(connection: sqlite3.Connection, _: object) -> None:
        for pragma in ("synchronous = FULL", "fullfsync = ON", "foreign_keys = ON", "secure_delete = ON"):
            connection.execute(f"PRAGMA {pragma}")

    return engine


def _postgres(text: str) -> sa.Engine:
    try:
        url = sa.make_url(text)
    except (sa.exc.ArgumentError, ValueError):
        url = None
    if url is None or url.get_backend_name() not in ("postgresql", "postgres") or "@" in (url.host or ""):
        raise InputError(
            f"The ledger's URL, in {VARIABLE} or [ledger] of regulars.toml, is not a PostgreSQL one. Write it as "
            "postgresql://USER:PASSWORD@HOST:PORT/DATABASE, with any @ in the password as %40."
        )
    try:
        return sa.create_engine(
            url.set(drivername="postgresql+psycopg"),
            connect_args={} if "connect_timeout" in url.query else {"connect_timeout": 5},
            pool_pre_ping=True,
            hide_parameters=True,
        )
    except ImportError:
        raise InputError("A PostgreSQL ledger needs a driver. Run `pip install 'regulars[databases]'`.") from None
