"""A table or query in PostgreSQL or SQLite."""

import json
import re
from collections.abc import Iterator
from hashlib import sha256

import polars as pl

from regulars.core.text import counted, find_column
from regulars.history.records import Cursor
from regulars.ingest.connectors.base import Connector, Delivery, Errand
from regulars.ingest.connectors.pieces import Pieces
from regulars.ingest.connectors.settings import DatabaseSettings
from regulars.ingest.sources.database import Database, quoted
from regulars.ingest.sources.tables import streamed_table

URL = "REGULARS_DATABASE_URL"
LOOKBACK = 500
"""So many of the latest rows are read again, since a slow transaction commits behind the others."""


class DatabaseQuery(Connector[DatabaseSettings]):
    """Reads the orders that have a row whose `updated` has risen, or else all."""

    def check(self) -> str:
        database = self._database()
        return f"The {database.label} has {counted(len(self._columns(database)), 'column')}."

    def fetch(self, errand: Errand) -> Delivery:
        database, settings = self._database(), self.settings
        place = re.sub(r"//.*@|\?.*", "", self.secrets.need(URL))  # a new password opens the same rows
        account = _digest([place, settings.table, settings.query, settings.updated, settings.order])
        before = errand.cursor if errand.cursor and errand.cursor.account == account else Cursor()
        since, recent, table = None, "", None
        batches = database.batches()
        if settings.updated and settings.order:
            self._names = self._columns(database)
            self._changed, self._order = (find_column(self._names, name) for name in (settings.updated, settings.order))
            since, recent = _latest(database, quoted(self._changed), quoted(self._order))
            if before.since:
                batches = self._changes(before.since)
            elif since:
                batches = self._everything(errand, account, since)
        if not recent or recent != before.recent:
            table = streamed_table(database.label, batches, "database", errand.scratch)
            recent = recent or _digest([piece.digest() for piece in table.pieces])
        is_news = table is not None and table.rows > 0 and recent != before.recent
        return Delivery(
            name=self.name,
            settings=settings,
            kind="rows",
            cursor=Cursor(account=account, since=since, recent=recent, sold=before.sold) if is_news else before,
            table=table if is_news else None,
        )

    def _changes(self, since: str) -> Iterator[pl.DataFrame]:
        rows, changed, order = f"(\n{self._database().select}\n)", quoted(self._changed), quoted(self._order)
        fresh = f"({changed} >= {_literal(json.loads(since))} OR {changed} IS NULL)"
        touched = f"SELECT {order} FROM {rows} AS touched WHERE {fresh}"
        return self._database(f"SELECT * FROM {rows} AS every WHERE {fresh} OR {order} IN ({touched})").batches()

    def _everything(self, errand: Errand, account: str, since: str) -> Iterator[pl.DataFrame]:
        """From where an earlier attempt stopped. The orders that have changed since that began are read again."""
        pieces = Pieces(errand.stage.with_suffix(""), _digest([account, self._names]), self._order, since)
        key = f"COALESCE(CAST({quoted(self._order)} AS TEXT), '')"
        every = f"SELECT * FROM (\n{self._database().select}\n) AS every"
        pieces.extend(self._database(f"{every} WHERE {key} > {_literal(pieces.last)}").batches(order_by=key))
        again = pl.Series(dtype=pl.String)
        for batch in self._changes(pieces.since) if pieces.last else ():
            again.append(batch[self._order].unique())
            yield batch.filter(batch[self._order] != "")
        for path in pieces.taken(errand.scratch):
            rows = pl.read_parquet(path, glob=False)
            yield rows.filter(~rows[self._order].is_in(again.implode()))
        yield from self._database(f"{every} WHERE {key} = ''").batches()

    def _database(self, query: str | None = None) -> Database:
        url = self.secrets.need(URL)
        return Database(url, table=None if query else self.settings.table, query=query or self.settings.query)

    def _columns(self, database: Database) -> list[str]:
        with database.cursor() as cursor:
            cursor.execute(f"SELECT * FROM (\n{database.select}\n) AS source LIMIT 0")
            columns = [column[0] for column in cursor.description]
            cursor.fetchall()
        for name in filter(None, (self.settings.updated, self.settings.order)):
            find_column(columns, name, "In [connect.database], the name")
        return columns


def _latest(database: Database, changed: str, order: str) -> tuple[str | None, str]:
    """The value, as JSON, from which the next pull is to read; and a digest that changes with the latest rows."""
    rows = f"(\n{database.select}\n)"
    numeric = f"typeof({changed}) IN ('integer', 'real')" if database.sqlite else "FALSE"
    with database.cursor() as cursor:
        cursor.execute(
            f"SELECT CAST({changed} AS TEXT) AS c0, {numeric} AS c1, COALESCE(CAST({order} AS TEXT), '') AS c2, "
            f"(SELECT COUNT(*) FROM {rows} AS every) AS c3 FROM {rows} AS source WHERE {changed} IS NOT NULL "
            f"ORDER BY {changed} DESC, {order} LIMIT {LOOKBACK}"
        )
        latest = cursor.fetchall()
    if not latest:
        return None, ""
    text, is_number, *_ = latest[-1]
    return (text if is_number else json.dumps(text)) if len(latest) == LOOKBACK else None, _digest(latest)


def _literal(value: object) -> str:
    return repr(value) if isinstance(value, int | float) else "'" + str(value).replace("'", "''") + "'"


def _digest(values: object) -> str:
    return sha256(repr(values).encode()).hexdigest()[:32]
