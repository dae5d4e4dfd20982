"""Orders that have been fetched but not yet imported. On disk, memory stays flat and a kill loses one page."""

import json
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime
from hashlib import sha256
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl

BATCH = 10_000
_TABLES = """
    PRAGMA journal_mode = TRUNCATE;
    CREATE TABLE IF NOT EXISTS orders (id TEXT PRIMARY KEY, updated REAL, rows TEXT);
    CREATE INDEX IF NOT EXISTS by_change ON orders (updated, id);
    CREATE TABLE IF NOT EXISTS streams (name TEXT PRIMARY KEY, reached REAL);
    CREATE TABLE IF NOT EXISTS purpose (text TEXT);
"""


class Fetched(NamedTuple):
    """One order as a vendor has it now."""

    id: str
    updated: datetime
    customer: str | None
    rows: list[dict[str, Any]]
    """Its lines, by column. There are none if it is no sale, as a draft is not."""


class Stage:
    """The latest version of each order, and how far each stream of them was read.

    What a file holds is thrown away if it is damaged, or was fetched for another `purpose`.
    """

    def __init__(self, path: Path, purpose: str) -> None:
        try:
            usable = self._open(path) == [(purpose,)] and self._db.execute("PRAGMA quick_check").fetchone() == ("ok",)
        except sqlite3.DatabaseError:
            usable = False
        if not usable:
            self.close()
            for file in path.parent.glob(f"{path.name}*"):
                file.unlink()
            self._open(path)
            with self._db:
                self._db.execute("INSERT INTO purpose VALUES (?)", [purpose])

    def _open(self, path: Path) -> list[tuple[str]]:
        path.touch(0o600)
        self._db = sqlite3.connect(path)
        self._db.executescript(_TABLES)
        return self._db.execute("SELECT text FROM purpose").fetchall()

    def close(self) -> None:
        """Let go of the file."""
        self._db.close()

    def reached(self, stream: str) -> datetime | None:
        """The time of change from which a stream is to go on."""
        row = self._db.execute("SELECT reached FROM streams WHERE name = ?", [stream]).fetchone()
        return row and datetime.fromtimestamp(row[0], UTC)

    def add(self, orders: Iterable[Fetched], stream: str, reached: datetime) -> None:
        """Keep a page and the place after it, both or neither."""
        values = ((order.id, order.updated.timestamp(), json.dumps(order.rows)) for order in orders)
        with self._db:
            self._db.executemany("INSERT OR REPLACE INTO orders VALUES (?, ?, ?)", values)
            self._db.execute("INSERT OR REPLACE INTO streams VALUES (?, ?)", [stream, reached.timestamp()])

    def digest(self, since: datetime | None = None) -> str:
        """Of the orders that changed from then on. Blank if there are none."""
        digest = sha256()
        for text in self._texts(since):
            digest.update(text.encode())
        return "" if digest.digest() == sha256().digest() else digest.hexdigest()[:32]

    def batches(self, columns: Sequence[str]) -> Iterator[pl.DataFrame]:
        """Every line, as text."""
        lines = ([row.get(name) for name in columns] for text in self._texts() for row in json.loads(text))
        while batch := [[None if cell is None else str(cell) for cell in line] for line in islice(lines, BATCH)]:
            yield pl.DataFrame(batch, dict.fromkeys(columns, pl.String), orient="row")

    def _texts(self, since: datetime | None = None) -> Iterator[str]:
        query = "SELECT rows FROM orders WHERE updated >= ? AND rows != '[]' ORDER BY updated, id"
        return (text for (text,) in self._db.execute(query, [since.timestamp() if since else float("-inf")]))
