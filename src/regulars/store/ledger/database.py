"""Connections and transactions that behave alike on SQLite and PostgreSQL."""

import os
import sqlite3
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self
from urllib.parse import quote

import sqlalchemy as sa

from regulars.core.errors import InputError
from regulars.engine import hash_text
from regulars.history.marks import NOBODY, Marks
from regulars.store.ledger import VARIABLE, LedgerUnavailableError, WrongLedgerError
from regulars.store.ledger.identity_tables import identity
from regulars.store.ledger.schema import revisions, upgrade, version_of

WAIT = 30
"""Seconds that a writer waits for another."""
READERS_WAIT = 5
"""Seconds that emptying the log waits for readers, while it holds up writers."""
_NO_SUCH_TABLE, _PAST_A_LIMIT = "42P01", "54"  # one of PostgreSQL's error codes, and a class of them


class Ledger:
    """An open ledger at the newest schema. Threads may share it; each process opens its own.

    Args:
        place: A SQLite file, which is never made here, or a PostgreSQL URL.
        prepare: Checks the ledger and calls `migrate`. It runs now, and again whenever the file has been replaced.
    """

    def __init__(self, place: Path | str, prepare: Callable[["Ledger"], None]) -> None:
        self.is_file, self.place = isinstance(place, Path), place
        self.engine = _sqlite(place) if isinstance(place, Path) else _postgres(place)
        url = self.engine.url
        self.name = str(place) if self.is_file else f"{url.database} on {url.host or 'this machine'}"
        self.id, self.secret = "", NOBODY
        """The latter makes the marks of this shop's erased customers."""
        self.written = False
        """Whether anything has been committed through this object."""
        self._prepare, self._turn, self._preparing = prepare, threading.RLock(), False
        self._checked: tuple[int, ...] | None = None
        try:
            self._ready()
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
        self._ready()
        with self._explained(), self.engine.connect() as connection:
            yield connection

    @contextmanager
    def writing(self, lock: str | None = None) -> Iterator[sa.Connection]:
        """A transaction that is on disk when the block ends, or else undone.

        Writers that name the same `lock` take turns, on every host. On SQLite all writers do.
        """
        files = self._ready()
        with self._explained(), self.engine.begin() as connection:
            if self.is_file:
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            elif lock is not None:
                connection.execute(sa.select(sa.func.pg_advisory_xact_lock(hash_text(lock, "regulars") >> 1)))
            if files is not None and not self.is_file and connection.scalar(sa.select(identity.c.id)) != self.id:
                raise self._replaced()
            yield connection
        self.written = True
        if files is not None and files != self._files():  # SQLite goes on writing to a file that has been deleted
            raise self._replaced()

    def insert(self, table: sa.Table) -> Any:
        """An insert that has `on_conflict_do_nothing` and `on_conflict_do_update`."""
        from sqlalchemy.dialects import postgresql, sqlite

        return (sqlite if self.is_file else postgresql).insert(table)

    def forget_deleted(self) -> bool:
        """Empty SQLite's write-ahead log, which still holds rows that were deleted. False if a reader prevents it."""
        if not self.is_file:
            return True
        with self.reading() as connection:
            connection.exec_driver_sql(f"PRAGMA busy_timeout = {READERS_WAIT * 1000:.0f}")
            try:
                return not connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").scalar()
            finally:
                connection.exec_driver_sql(f"PRAGMA busy_timeout = {WAIT * 1000:.0f}")

    def start_log(self) -> None:
        """Let SQLite's readers and its writer work at once."""
        self._pragma("journal_mode = WAL")

    def version(self) -> str | None:
        """The schema's revision; None for an empty database."""
        with self.reading() as connection:
            return version_of(connection, self.name)

    def identity(self) -> sa.Row | None:
        """The row of that table, if the schema has it."""
        with self.reading() as connection:
            return (
                connection.execute(identity.select()).first() if sa.inspect(connection).has_table("identity") else None
            )

    def migrate(self, secret: Marks) -> None:
        """Bring the schema up to date, for the shop that has this secret."""
        if self.version() != revisions()[-1]:
            with self.writing("schema") as connection:
                if version_of(connection, self.name) != revisions()[-1]:  # another process may have got there first
                    upgrade(connection, secret)
            if self.is_file:
                self._pragma("wal_checkpoint(PASSIVE)")
        found = self.identity()
        self.id, self.secret = found.id if found else "", secret

    def _pragma(self, text: str) -> Any:
        with self.reading() as connection:
            return connection.exec_driver_sql(f"PRAGMA {text}").scalar()

    def _files(self) -> tuple[int, ...] | None:
        """What tells SQLite's files from others of their names; None if either is gone or the ledger is emptied."""
        try:
            found = [Path(f"{self.place}{end}").stat() for end in ("", "-wal") if self.is_file]
        except FileNotFoundError:
            return None
        return None if found and not found[0].st_size else tuple(file.st_ino for file in found)

    def _ready(self) -> tuple[int, ...] | None:
        """The files that have passed the checks; None while this thread is making those."""
        if (files := self._files()) is not None and files == self._checked:
            return files
        with self._turn:
            if self._preparing:
                return None
            if self._checked is None or self._checked != self._files():
                self._checked, self._preparing = None, True
                try:
                    self.engine.dispose()
                    self._prepare(self)
                finally:
                    self._preparing = False
                self._checked = self._files()
            if self._checked is None:
                raise self._replaced()
            return self._checked

    def _replaced(self) -> InputError:
        self._checked = None
        return WrongLedgerError(
            f"The ledger ({self.name}) was deleted or replaced while it was in use. If that was not meant, put it back "
            "with `regulars restore BACKUP SHOP`."
        )

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (sa.exc.IntegrityError, sa.exc.DataError):
            raise
        except (sa.exc.DBAPIError, sa.exc.TimeoutError) as error:
            cause = str(getattr(error, "orig", error)).strip().splitlines()[0].rstrip(".")
            code = getattr(getattr(error, "orig", None), "sqlstate", None) or ""
            if code == _NO_SUCH_TABLE and not self._preparing:
                raise self._replaced() from None
            if code.startswith(_PAST_A_LIMIT):
                raise InputError(f"An id or name is too long for the ledger ({cause}). Use a shorter one.") from None
            url = self.engine.url
            for secret in filter(None, (url.password, *url.normalized_query.get("password", ()))):
                cause = cause.replace(secret, "***")
            remedy = (
                "Check the disk and try again; if the file is damaged, restore it with `regulars restore BACKUP SHOP`"
                if self.is_file
                else f"Check the server, and the URL in {VARIABLE} or [ledger] of regulars.toml"
            )
            raise LedgerUnavailableError(f"The ledger ({self.name}) cannot be used: {cause}. {remedy}.") from None


def _sqlite(path: Path) -> sa.Engine:
    # With isolation_level None the driver starts no transaction of its own, so `writing` can start the right kind.
    existing = f"file:{quote(os.fsencode(path), safe='')}?mode=rw"
    engine = sa.create_engine(
        sa.URL.create("sqlite", database=str(path)),
        creator=lambda: sqlite3.connect(existing, WAIT, isolation_level=None, check_same_thread=False, uri=True),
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
