"""A table or query in PostgreSQL or SQLite."""

import json
from hashlib import sha256

from regulars.core.text import counted, find_column
from regulars.history.records import Cursor
from regulars.ingest.connectors.base import Connector, Delivery, Errand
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
        account = _digest([settings.table, settings.query, settings.updated, settings.order])
        before = errand.cursor if errand.cursor and errand.cursor.account == account else Cursor()
        rows, since, recent, table = f"(\n{database.select}\n)", None, "", None
        query = database.select
        if settings.updated and settings.order:
            columns = self._columns(database)
            changed, order = (quoted(find_column(columns, name)) for name in (settings.updated, settings.order))
            since, recent = _latest(database, rows, changed, order)
            if before.since:
                fresh = f"({changed} >= {_literal(json.loads(before.since))} OR {changed} IS NULL)"
                touched = f"SELECT {order} FROM {rows} AS touched WHERE {fresh}"
                query = f"SELECT * FROM {rows} AS every WHERE {fresh} OR {order} IN ({touched})"
        if not recent or recent != before.recent:
            table = streamed_table(database.label, self._database(query).batches(), "database", errand.scratch)
            recent = recent or _digest([piece.digest() for piece in table.pieces])
        is_news = table is not None and table.rows > 0 and recent != before.recent
        return Delivery(
            name=self.name,
            settings=settings,
            kind="rows",
            cursor=Cursor(account=account, since=since, recent=recent, sold=before.sold) if is_news else before,
            table=table if is_news else None,
        )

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


def _latest(database: Database, rows: str, changed: str, order: str) -> tuple[str | None, str]:
    """The value, as JSON, from which the next pull is to read; and a digest that changes with the latest rows."""
    numeric = f"typeof({changed}) IN ('integer', 'real')" if database.sqlite else "FALSE"
    with database.cursor() as cursor:
        cursor.execute(
            f"SELECT CAST({changed} AS TEXT) AS c0, {numeric} AS c1, COALESCE(CAST({order} AS TEXT), '') AS c2, "
            f"COUNT(*) OVER () AS c3 FROM {rows} AS source WHERE {changed} IS NOT NULL "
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
