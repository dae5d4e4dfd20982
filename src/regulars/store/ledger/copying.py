"""Copying a ledger into a file for a backup, and knowing such a file."""

import sqlite3
from contextlib import closing, suppress
from pathlib import Path

import sqlalchemy as sa

from regulars.history.marks import Marks
from regulars.store.ledger import LedgerUnavailableError
from regulars.store.ledger.database import Ledger
from regulars.store.ledger.identity_tables import checkpoints
from regulars.store.ledger.merging import merge
from regulars.store.modes import make_file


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
