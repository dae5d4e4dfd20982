"""PostgreSQL and SQLite through ADBC. No message made here holds the URL or its password."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import polars as pl

from regulars.core.errors import InputError
from regulars.ingest.sources.header import distinct_names

_EXAMPLE = "postgresql://user@host/shop?table=orders or sqlite:///shop.db?table=orders"


def is_url(text: str) -> bool:
    """Whether this is an address rather than a path."""
    return re.match(r"\s*[A-Za-z][\w+:]+://", text) is not None


def quoted(name: str) -> str:
    """A name as an SQL identifier."""
    return '"' + name.replace('"', '""') + '"'


class Database:
    """A table or query in a database. Either may also end the URL, as `?table=orders` or `?query=SELECT ...`."""

    def __init__(self, url: str, *, table: str | None = None, query: str | None = None) -> None:
        url, *asked = re.split(r"[?&]query=", url.strip(), maxsplit=1)
        if named := re.search(r"(?<=[?&])table=([^&@]*)(&|$)", url):
            url = (url[: named.start()] + url[named.end() :]).rstrip("?&")
        scheme, _, self._address = url.partition("://")
        kind = scheme.partition("+")[0].lower()
        if kind not in {"postgresql", "postgres", "sqlite"} or not self._address:
            raise InputError(f"Only files, PostgreSQL and SQLite can be read. Write a URL as {_EXAMPLE}.")
        self.sqlite = kind == "sqlite"
        self.table = table or (unquote(named[1]) if named else None)
        self.query = query or (asked[0] if asked else None)
        if self.query and " " not in self.query:
            self.query = unquote(self.query)
        if bool(self.table) == bool(self.query):
            raise InputError(f"Give the database either a table or a query, as in {_EXAMPLE}.")
        engine = "SQLite" if self.sqlite else "PostgreSQL"
        self.label = f"{engine} table {self.table}" if self.table else f"{engine} query"

    def __repr__(self) -> str:
        return f"<{self.label}>"

    @property
    def parts(self) -> list[str]:
        """The table's schema, if it names one, and its name."""
        return [self.table or ""] if self.sqlite else (self.table or "").split(".", 1)

    @property
    def select(self) -> str:
        """The query that gives the rows."""
        return (self.query or f"SELECT * FROM {'.'.join(map(quoted, self.parts))}").strip().rstrip(";")

    @contextmanager
    def cursor(self, *, writing: bool = False) -> Iterator[Any]:
        """A cursor in one transaction, which is committed only if `writing` and the block succeeds."""
        try:
            driver = import_module(f"adbc_driver_{'sqlite' if self.sqlite else 'postgresql'}.dbapi")
        except ImportError:
            raise InputError("Databases need an extra. Install it with: pip install 'regulars[databases]'") from None
        address = self._file(writing) if self.sqlite else f"postgresql://{self._address}"
        try:
            with driver.connect(address) as connection, connection.cursor() as cursor:
                if not (writing or self.sqlite):
                    cursor.execute("SET TRANSACTION READ ONLY")
                    cursor.execute("SET LOCAL DateStyle = ISO")
                yield cursor
                if writing:
                    connection.commit()
            return
        except (driver.Error, _StreamError) as error:
            cause = self._without_password(" ".join(str(error).split()))
        # Raised outside the handler, so that the driver's own message is not kept as its context.
        raise InputError(f"{self.label}: {cause:.400} Check the URL, the names and the user's rights.")

    def batches(self, order_by: str = "") -> Iterator[pl.DataFrame]:
        """The rows, as text: a SQLite column may mix types, and text keeps every digit and the local time."""
        rows = self.select
        with self.cursor() as cursor:
            cursor.execute(f"SELECT * FROM (\n{rows}\n) AS source LIMIT 0")
            names = [column[0] for column in cursor.description]
            cursor.fetchall()
            texts = (f"COALESCE(CAST({quoted(name)} AS TEXT), '') AS c{n}" for n, name in enumerate(names))
            if self.sqlite:
                cursor.adbc_statement.set_options(**{"adbc.sqlite.query.batch_rows": "200000"})
            ordering = order_by and f" ORDER BY {order_by}"
            cursor.execute(f"SELECT {', '.join(texts)} FROM (\n{rows}\n) AS source{ordering}")
            schema = dict.fromkeys(distinct_names(names), pl.String)
            yield pl.DataFrame(schema=schema)
            for batch in _stream(cursor):
                yield pl.DataFrame(batch.cast(pl.String).get_columns(), schema)

    def _file(self, writing: bool) -> str:
        path = Path(unquote(self._address.removeprefix("/"))).expanduser()
        if not writing and not path.is_file():
            raise InputError(f"There is no file {path}. Write sqlite:///relative.db or sqlite:////absolute/path.db.")
        return f"{path.resolve().as_uri()}?mode={'rwc' if writing else 'ro'}"

    def _without_password(self, message: str) -> str:
        """A password with a bare `@` or `/` is split by the driver, which then quotes the parts as a host or port."""
        secrets = re.findall(r"^[^:]*:(.*)@", self._address) + re.findall(r"password=([^&]*)", self._address)
        parts = {part for secret in secrets for part in (secret, *re.split(r"[@/:?#&=,\[\] ]", secret))}
        for part in sorted(filter(None, parts | set(map(unquote, parts))), key=len, reverse=True):
            message = re.sub(re.escape(part) if len(part) > 3 else rf"\b{re.escape(part)}\b", "***", message)
        return message


class _StreamError(Exception):
    """The database failed after it had begun to send rows."""


def _stream(cursor: Any) -> Iterator[pl.DataFrame]:
    import pyarrow as pa

    try:
        yield from map(pl.DataFrame, cursor.fetch_record_batch())
    except (OSError, pa.ArrowException) as error:
        raise _StreamError(str(error)) from None
