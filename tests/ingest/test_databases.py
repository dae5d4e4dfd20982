"""Reading from and writing to SQLite and a real PostgreSQL."""

import traceback
from datetime import date
from urllib.parse import urlsplit
from uuid import uuid4

import polars as pl
import pytest

from regulars import InputError, build
from regulars.api.inspect import inspect
from regulars.api.shop import write_customers
from regulars.ingest import Database, read_table
from regulars.store.write_back import replace_rows


def run(url, *statements):
    with Database(url, table="any").cursor(writing=True) as cursor:
        for statement in statements:
            cursor.execute(statement)


@pytest.fixture(params=["sqlite", "postgresql"])
def shop(request, tmp_path):
    """A database's URL, and the name of a table of orders in it. Other tables start with that name."""
    url = f"sqlite:///{tmp_path / 'my shop.db'}" if request.param == "sqlite" else request.getfixturevalue("postgres")
    name = f"t{uuid4().hex}"
    run(
        url,
        f'CREATE TABLE {name} ("Customer ID" text, order_id bigint, placed_at timestamp, amount numeric(9, 3))',
        f"INSERT INTO {name} VALUES (NULL, 1100000012345678901, '2025-01-01 23:30', 2), "
        "('007', 1100000012345678902, '2025-01-02 10:00', 1.234), ('7', 3, '2025-01-03 10:00', 4)",
    )
    yield url, name
    run(url, f"DROP VIEW IF EXISTS {name}_view", f"DROP TABLE IF EXISTS {name}_out", f"DROP TABLE {name}")


def test_a_table_or_query_is_read(shop):
    url, name = shop
    joiner = "&" if "?" in url else "?"
    whole = inspect(f"{url}{joiner}table={name}")
    assert (whole.orders, whole.customers, whole.net, whole.first_day) == (3, 2, 7.234, date(2025, 1, 1))
    assert inspect(f"{url}{joiner}query=SELECT * FROM {name} WHERE \"Customer ID\" LIKE '%07';").net == 1.234
    with pytest.raises(InputError, match="no orders"):
        inspect(Database(url, query=f"SELECT * FROM {name} WHERE amount < 0"))
    with pytest.raises(InputError, match="absent"):
        inspect(Database(url, table="absent"))


def test_customers_are_written_whole_or_not_at_all(shop):
    url, name = shop
    built, out = build(Database(url, table=name), only="segments"), f"{name}_out"
    assert write_customers(built, url, table=out) == 2
    run(url, f"CREATE VIEW {name}_view AS SELECT customer, spend FROM {out}")
    with pytest.raises(InputError, match="--replace"):
        write_customers(built, url, table=out)
    with pytest.raises(InputError, match="not a customer table"):
        write_customers(built, url, table=name, replace=True)
    assert write_customers(built, url, table=out, replace=True) == 2

    run(url, f"CREATE UNIQUE INDEX {name}_index ON {out} (customer)")
    with pytest.raises(InputError, match=r"(?i)unique"):
        replace_rows(Database(url, table=out), pl.concat([built.scan_customers()] * 2), replace=True)
    assert sorted(read_table(Database(url, table=f"{name}_view")).rows()) == [("007", 1.234), ("7", 4)]


@pytest.mark.parametrize("password", ["s3cr3t", "s3cr3t%zz", "s3cr3t%40x"])
def test_a_password_never_reaches_an_error(postgres, password):
    server = urlsplit(postgres)
    url = f"postgresql://nobody:{password}@{server.netloc.rpartition('@')[2]}/absent?{server.query}"
    with pytest.raises(InputError) as refusal:
        inspect(Database(url.rstrip("?"), table="orders"))
    assert "s3cr3t" not in "".join(traceback.format_exception(refusal.value, limit=0))


def test_a_table_that_changes_is_followed_in_the_history(shop, tmp_path):
    url, name = shop
    source, options = Database(url, table=name), {"out": tmp_path / "shop", "only": "segments"}
    build(source, **options)
    assert build(source, **options).added is None
    run(
        url,
        f"DELETE FROM {name} WHERE \"Customer ID\" = '007'",
        f"UPDATE {name} SET amount = 40 WHERE order_id = 3",
        f"INSERT INTO {name} VALUES ('7', 4, '2025-01-04 10:00', 100)",
    )
    built = build(source, **options)
    assert (built.added.known, built.added.changed, built.added.removed, built.receipt.net) == (1, 1, 1, 142)
    assert not any(url.encode() in path.read_bytes() for path in (tmp_path / "shop").rglob("*") if path.is_file())
