import pkgutil
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import date, datetime
from importlib import import_module

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from regulars.core.errors import InputError
from regulars.store import ledger as package
from regulars.store.ledger import FILE, VARIABLE, LedgerUnavailableError, has_ledger, live, open_ledger, schema
from regulars.store.ledger.campaign_tables import refusals
from regulars.store.ledger.identity import open_any

OPEN_AND_WRITE = """
import os, sys
from pathlib import Path
from regulars.store.ledger import database, open_ledger
from regulars.store.ledger.campaign_tables import refusals
import alembic.command
print(flush=True)
sys.stdin.readline()
with open_ledger(Path(sys.argv[1])).writing() as connection:
    connection.execute(refusals.insert().values(key=int(sys.argv[2])))
os._exit(0)
"""


def keys(shop):
    with open_ledger(shop) as ledger, ledger.reading() as connection:
        return sorted(connection.scalars(refusals.select()))


def test_migrations_make_the_declared_tables(tmp_path, ledger_url):
    for module in pkgutil.iter_modules(package.__path__):
        import_module(f"{package.__name__}.{module.name}")
    with open_ledger(tmp_path) as ledger, ledger.reading() as connection:
        context = MigrationContext.configure(connection, opts={"version_table": schema.VERSION_TABLE})
        assert compare_metadata(context, schema.metadata) == []
        assert context.get_current_revision() == schema.revisions()[-1]
    assert (tmp_path / FILE).exists() == (ledger_url is None)


def test_processes_that_start_together_migrate_once_and_keep_their_commits(tmp_path, ledger_url):
    commands = [[sys.executable, "-c", OPEN_AND_WRITE, tmp_path, str(n)] for n in range(3)]
    children = [subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) for command in commands]
    for child in children:
        child.stdout.readline()
    for child in children:
        child.stdin.close()
        child.stdout.close()
    assert [child.wait() for child in children] == [0, 0, 0]
    assert keys(tmp_path) == [0, 1, 2]


def test_writers_with_one_lock_take_turns(tmp_path, ledger_url):
    def add_next(_):
        with ledger.writing("counter") as connection:
            count = connection.scalar(sa.select(sa.func.count()).select_from(refusals))
            connection.execute(refusals.insert().values(key=count))

    with open_ledger(tmp_path) as ledger, ThreadPoolExecutor(4) as pool:
        list(pool.map(add_next, range(24)))
    assert keys(tmp_path) == list(range(24))


def test_a_failed_block_writes_nothing(tmp_path, ledger_url):
    with open_ledger(tmp_path) as ledger, pytest.raises(ZeroDivisionError), ledger.writing() as connection:
        connection.execute(refusals.insert().values(key=1))
        raise ZeroDivisionError
    assert keys(tmp_path) == []


def test_a_failed_migration_leaves_nothing_half_made(tmp_path, ledger_url, monkeypatch):
    def interrupted(connection, secret):
        schema.upgrade(connection, secret)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr("regulars.store.ledger.database.upgrade", interrupted)
        open_ledger(tmp_path)
    with monkeypatch.context() as patch:
        patch.setattr("regulars.store.ledger.database.upgrade", lambda connection, secret: None)
        with open_any(tmp_path) as ledger, ledger.reading() as connection:
            assert sa.inspect(connection).get_table_names() == []


def test_a_newer_schema_is_refused(tmp_path, ledger_url):
    with open_ledger(tmp_path) as ledger, ledger.writing() as connection:
        connection.exec_driver_sql(f"UPDATE {schema.VERSION_TABLE} SET version_num = '9999'")
    with pytest.raises(InputError, match="schema 9999, written by a newer Regulars"):
        open_ledger(tmp_path)


def test_sqlite_commits_are_durable(tmp_path):
    assert not has_ledger(tmp_path)
    with open_ledger(tmp_path) as ledger, ledger.reading() as connection:
        assert connection.exec_driver_sql("PRAGMA journal_mode").scalar() == "wal"
        assert connection.exec_driver_sql("PRAGMA synchronous").scalar() == 2
    assert has_ledger(tmp_path)


def test_a_damaged_file_is_named_and_left_alone(tmp_path):
    (tmp_path / FILE).write_bytes(b"not a database" * 100)
    with pytest.raises(LedgerUnavailableError, match="restore it"):
        open_ledger(tmp_path)
    assert (tmp_path / FILE).read_bytes() == b"not a database" * 100


@pytest.mark.parametrize(
    "line",
    [
        'url = "postgresql://shop:hunter2@127.0.0.1:{port}/shop"',
        'url = "postgresql://127.0.0.1:{port}/shop?password=hunter2"',
        'url = "postgresql://shop:x@hunter2@127.0.0.1:{port}/shop"',
        'url = "mysql://shop:hunter2@127.0.0.1:{port}/shop"',
        'url = "password=hunter2"',
        'uri = "postgresql://shop:hunter2@127.0.0.1:{port}/shop"',
    ],
)
def test_no_message_shows_a_password(tmp_path, monkeypatch, line):
    monkeypatch.delenv(VARIABLE, raising=False)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))  # ours, and not listening
        (tmp_path / "regulars.toml").write_text(f"[ledger]\n{line.format(port=closed.getsockname()[1])}\n")
        with pytest.raises(InputError, match=r"\[ledger\]") as refused:
            open_ledger(tmp_path)
    assert "hunter2" not in str(refused.value)


@pytest.mark.parametrize(("tick", "since"), [(1, date.min), (0, date(2025, 1, 1))], ids=["polling", "starting"])
def test_looking_for_news_takes_no_longer_in_a_ledger_of_many_purchases(tmp_path, tick, since):
    sent = datetime.fromisoformat("2025-01-01T00:00+14:00").timestamp()
    with open_ledger(tmp_path) as ledger:
        live.add_events(ledger, [live.EventRow(str(n), "bought", n, "1970-01-01", n, lines=[]) for n in range(5000)])
        live.add_events(ledger, [live.EventRow("new", "bought", sent, "2025-01-01", 1, lines=[])])
        with ledger.reading() as connection:
            steps = []
            connection.connection.set_progress_handler(lambda: steps.append(1), 1)
        assert len(live.changes(ledger, tick, since).purchases) == 1
    assert 0 < len(steps) < 1000
