"""The watched folder, the database, and the settings and secrets of every source."""

import os
import sqlite3
from contextlib import closing
from uuid import uuid4

import polars as pl
import pytest
from pulls import add, lines, take, totals
from standins import VENDORS

import regulars
from regulars.ingest.connectors import database
from regulars.ingest.connectors.keys import Secrets
from regulars.ingest.connectors.pieces import Pieces
from regulars.ingest.connectors.settings import ConnectSettings
from regulars.pipeline.pulling import check
from regulars.store.stages import clear_stages, stage_file


def configured(tmp_path, text):
    (home := tmp_path / "shop").mkdir()
    (home / "regulars.toml").write_text(text)
    return home


def test_a_folder_s_files_are_imported_once_and_remove_nothing(tmp_path, shop):
    home, exporter = configured(tmp_path, '[connect.folder]\npath = "inbox"'), VENDORS["woocommerce"](shop)
    (inbox := home / "inbox").mkdir()
    shop.go_to(40)
    statuses, added = take(home, shop.now.date())
    assert (statuses["folder"].state, added) == ("stale", None)
    exporter.export(inbox / "orders.csv")
    assert take(home, shop.now.date())[0]["folder"].state == "ok"
    (inbox / "orders.csv").rename(inbox / "renamed.csv")
    statuses, added = take(home, shop.now.date())
    assert not statuses["folder"].news and added is None
    shop.go_to(50)
    truth = shop.truth()
    shop.visible.remove(next(order for order in shop.visible[50:] if not (order.refunded or order.cancelled)))
    exporter.export(inbox / "renamed.csv")
    assert take(home, shop.now.date())[1].removed == 0 and totals(home) == truth
    assert check(home, "folder").reason.endswith("holds 1 export.")


def test_a_file_with_a_question_holds_up_no_other(tmp_path, shop):
    home, exporter = configured(tmp_path, '[connect.folder]\npath = "../inbox"'), VENDORS["woocommerce"](shop)
    assert check(home, "folder").setting == "path"
    (inbox := tmp_path / "inbox").mkdir()
    shop.go_to(40)
    exporter.export(inbox / "orders.csv")
    early = shop.truth()
    shop.go_to(47)
    exporter.statuses[shop.visible[-1].number] = "layaway"
    odd = exporter.export(inbox / "more orders.csv")
    (inbox / "torn.zip").write_bytes(b"PK\x03\x04 torn")
    assert take(home, shop.now.date())[0]["folder"].state == "failed" and totals(home) == early
    (inbox / "torn.zip").unlink()
    status = take(home, shop.now.date())[0]["folder"]
    assert status.state == "question" and "more orders.csv" in status.reason and totals(home) == early
    add(home, odd, statuses={"layaway": "sale"})
    statuses, added = take(home, shop.now.date())
    assert (statuses["folder"].state, added, totals(home)) == ("ok", None, shop.truth())


@pytest.fixture
def sql(request, tmp_path, monkeypatch):
    """A function that runs a statement for each row, and a name for a table."""
    if request.param == "sqlite":
        url, connection = f"sqlite:///{tmp_path}/till.db", sqlite3.connect(tmp_path / "till.db")
    else:
        import psycopg

        connection = psycopg.connect(url := request.getfixturevalue("postgres"))
    monkeypatch.setenv(database.URL, url)
    table = f"sales_{uuid4().hex}"

    def run(statement, rows=((),)):
        connection.cursor().executemany(statement.replace("?", "?" if request.param == "sqlite" else "%s"), rows)
        connection.commit()

    with closing(connection):
        yield run, table
        run(f"DROP TABLE {table}")


@pytest.mark.parametrize(
    ("sql", "updated"), [("sqlite", "revision"), ("sqlite", None), ("postgresql", "updated_at")], indirect=["sql"]
)
def test_a_database_gives_whole_orders_that_changed(tmp_path, shop, sql, updated, monkeypatch):
    monkeypatch.setattr(database, "LOOKBACK", 20)
    run, table = sql
    columns = "order_id TEXT, email TEXT, date TIMESTAMP, product TEXT, amount NUMERIC, status TEXT"
    run(f"CREATE TABLE {table} ({columns}, updated_at TIMESTAMP, revision BIGINT)")
    more = f'updated = "{updated}"\norder = "order_id"' if updated else ""
    home = configured(tmp_path, f'[connect.database]\nquery = "SELECT * FROM {table};"\n{more}')
    for day in (40, 47, 54):
        shop.go_to(day)
        run(f"DELETE FROM {table}")
        rows = [
            (
                *(str(order.number), order.person and order.person.email, f"{order.local:%F %T}", line.product.name),
                0 if n == 0 and shop.has(order.refunded) else line.net / 100,
                "cancelled" if shop.has(order.cancelled) else "paid",
                *(f"{(time := shop.updated(order) if n == 0 else order.arrives):%F %T}", int(time.timestamp())),
            )
            for order in shop.visible
            for n, line in enumerate(order.lines)
        ]
        run(f"INSERT INTO {table} VALUES (?, ?, ?, ?, ?, ?, ?, ?)", rows)
        statuses, added = take(home, shop.now.date())
        assert statuses["database"].reason is None and totals(home)[1] == shop.truth()[1]
    assert added.changed and (added.known < 20) == bool(updated)
    assert take(home, shop.now.date())[1] is None
    add(whole := tmp_path / "whole", f"{os.environ[database.URL]}?table={table}")
    assert lines(home) == lines(whole) and check(home, "database").reason.endswith("has 8 columns.")


@pytest.mark.parametrize("sql", ["sqlite", "postgresql"], indirect=True)
def test_a_database_s_first_pull_resumes_and_sees_what_changed_meanwhile(tmp_path, shop, sql, monkeypatch):
    monkeypatch.setattr(database, "LOOKBACK", 6)
    run, table = sql
    run(f"CREATE TABLE {table} (order_id INT, email TEXT, date DATE, product TEXT, amount NUMERIC, revision INT)")
    insert, day = f"INSERT INTO {table} VALUES (?, ?, ?, ?, ?, ?)", shop.now.date()

    def order(number, revision):
        return [
            (number, f"{number % 9}@example.com", str(day), f"Tea {n}", 5 + n + number % 7, revision) for n in range(3)
        ]

    run(insert, [row for number in range(2, 102) for row in order(number, number)])
    run(insert, [(None, "till@example.com", str(day), "Tea 0", 5, 101)])
    home = configured(tmp_path, f'[connect.database]\ntable = "{table}"\nupdated = "revision"\norder = "order_id"')
    batches, read = database.Database.batches, []

    def breaking(self, order_by=""):
        for piece in (piece for batch in batches(self, order_by) for piece in batch.iter_slices(50)):
            read.append(len(piece))
            if len(read) == 5:
                raise regulars.InputError("The connection was lost.")
            yield piece

    monkeypatch.setattr(database.Database, "batches", breaking)
    assert take(home, day)[0]["database"].state == "failed"
    run(f"UPDATE {table} SET amount = 1, revision = 200 WHERE order_id IN (10, 99) AND product = 'Tea 1'")
    run(insert, [row for number in range(102, 106) for row in order(number, number + 100)])
    assert take(home, day)[0]["database"].reason is None and sum(read[5:]) < 140
    add(whole := tmp_path / "whole", f"{os.environ[database.URL]}?table={table}")
    assert lines(home) == lines(whole) and not any((home / ".pulled").iterdir())
    run(insert, order(106, None))
    assert take(home, day)[1].gained == 1


def test_rows_that_an_erasure_clears_in_mid_pull_are_not_taken_for_read(tmp_path):
    def batches():
        yield pl.DataFrame({"order": ["1", "2"]})
        clear_stages(tmp_path)
        yield pl.DataFrame({"order": ["3", "4"]})

    stem = stage_file(tmp_path, "database").with_suffix("")
    (pieces := Pieces(stem, "all", "order", "0")).extend(batches())
    assert Pieces(stem, "all", "order", "0").last == ""
    with pytest.raises(FileNotFoundError):
        pieces.taken(tmp_path)


@pytest.mark.parametrize("sql", ["sqlite"], indirect=True)
def test_an_edited_row_with_no_order_id_counts_once_and_a_deleted_one_stays(tmp_path, shop, sql):
    run, table = sql
    run(f"CREATE TABLE {table} (email TEXT, date DATE, product TEXT, amount NUMERIC)")
    insert, day = f"INSERT INTO {table} VALUES (?, ?, ?, ?)", shop.now.date()
    run(insert, [(email, str(day), "Tea", 10) for email in ("a@example.com", "b@example.com", "c@example.com", None)])
    take(home := configured(tmp_path, f'[connect.database]\ntable = "{table}"'), day)
    run(f"UPDATE {table} SET amount = 7 WHERE email IS NULL OR email = 'a@example.com'")
    run(f"DELETE FROM {table} WHERE email = 'b@example.com'")
    run(insert, [("c@example.com", str(day), "Tea", 3)])
    assert take(home, day)[1].changed == 2 and totals(home) == (4, 7 + 10 + 13 + 7)


@pytest.mark.parametrize(
    "written",
    ["leaf", "Leaf.myshopify.com", "https://leaf.myshopify.com/admin/", "admin.shopify.com/store/leaf/orders"],
)
def test_a_store_is_named_as_it_was_copied(written):
    assert ConnectSettings.checked({"shopify": {"shop": written}}).shopify.shop == "https://leaf.myshopify.com"


@pytest.mark.parametrize(
    "table",
    [
        {"woocommerce": {"url": "http://example.com"}},
        {"woocommerce": {"url": "https://ck:hush@example.com"}},
        {"woocommerce": {"url": "https://example.com?consumer_secret=hush"}},
        {"square": {"token": "hush"}},
        {"database": {"url": "postgresql://me:hush@example.com/shop", "table": "sales"}},
        {"database": {"table": "sales", "updated": "at"}},
    ],
)
def test_unsafe_or_incomplete_settings_are_refused_without_showing_a_secret(table):
    with pytest.raises(regulars.InputError) as refusal:
        ConnectSettings.checked(table)
    assert "hush" not in str(refusal.value)


def test_secrets_come_from_the_environment_or_a_private_file(tmp_path, monkeypatch):
    secrets = Secrets(tmp_path)
    with pytest.raises(regulars.InputError, match="REGULARS_A is not set"):
        secrets.need("REGULARS_A")
    secrets.file.write_text('export REGULARS_A="a${b}#c"\r\nREGULARS_B = filed\r\n', encoding="utf-8-sig")
    secrets.file.chmod(0o640)
    with pytest.raises(regulars.InputError, match="chmod 600"):
        secrets.need("REGULARS_A")
    secrets.file.chmod(0o600)
    monkeypatch.setenv("REGULARS_B", "set\n")
    assert (secrets.need("REGULARS_A"), secrets.need("REGULARS_B")) == ("a${b}#c", "set")
    assert secrets.hide("a${b}#c\nor a%24%7Bb%7D%23c") == "*** or ***"


def test_saved_secrets_are_private_and_read_back_as_typed(tmp_path):
    secrets = Secrets(tmp_path)
    secrets.save({"REGULARS_A": "old", "REGULARS_B": " it's \\ #${b}\n", "REGULARS_C": "c"})
    secrets.save({"REGULARS_A": "new", "REGULARS_C": ""})
    with pytest.raises(regulars.InputError, match="line break"):
        secrets.save({"REGULARS_A": "lost", "REGULARS_C": "c\nREGULARS_A=other"})
    assert [secrets.get(f"REGULARS_{name}") for name in "ABC"] == ["new", "it's \\ #${b}", None]
