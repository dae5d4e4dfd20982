"""`from ledgers import ledger_url` gives a fixture that runs a test on SQLite, then on a new PostgreSQL database."""

import uuid
from contextlib import contextmanager

import pytest
import sqlalchemy as sa

from regulars.store.ledger import VARIABLE


@contextmanager
def new_database(server):
    """The URL of an empty database on the server, dropped afterwards."""
    url, name = sa.make_url(server), f"ledger_{uuid.uuid4().hex}"
    admin = sa.create_engine(url.set(drivername="postgresql+psycopg"), isolation_level="AUTOCOMMIT")
    with admin.connect() as connection:
        connection.exec_driver_sql(f"CREATE DATABASE {name}")
        try:
            yield url.set(database=name).render_as_string(hide_password=False)
        finally:
            connection.exec_driver_sql(f"DROP DATABASE {name} WITH (FORCE)")
    admin.dispose()


@pytest.fixture(params=["sqlite", "postgresql"])
def ledger_url(request, monkeypatch):
    """Points every shop's ledger, in this process and its children, at the database. None for SQLite."""
    monkeypatch.delenv(VARIABLE, raising=False)
    if request.param == "sqlite":
        yield None
        return
    with new_database(request.getfixturevalue("postgres")) as url:
        monkeypatch.setenv(VARIABLE, url)
        yield url


def lose_ledger(shop, url):
    """Delete the SQLite files, or every table of the PostgreSQL database."""
    if url is None:
        for path in shop.glob("ledger.sqlite*"):
            path.unlink()
        return
    engine = sa.create_engine(sa.make_url(url).set(drivername="postgresql+psycopg"))
    with engine.begin() as connection:
        connection.exec_driver_sql("DROP SCHEMA public CASCADE; CREATE SCHEMA public")
    engine.dispose()
