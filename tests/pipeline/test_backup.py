import json
import shutil
import sqlite3
import zipfile
from contextlib import closing

import polars as pl
import pytest
import sqlalchemy as sa
from ledgers import ledger_url, lose_ledger, new_database  # noqa: F401
from shopkeeping import SmallShop, daily

import regulars
from regulars import InputError
from regulars.pipeline import backing_up
from regulars.store.ledger import FILE, VARIABLE, live, merging, open_ledger
from regulars.store.ledger.schema import all_tables

JANUARY, FEBRUARY = daily("2025-01-01", "2025-01-31"), daily("2025-02-01", "2025-02-10")


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv(VARIABLE, raising=False)
        (shop := SmallShop(tmp_path_factory.mktemp("backup"))).add(JANUARY, title="Corner")
    return shop.path


@pytest.fixture
def shop(built, tmp_path):
    shutil.copytree(built, (shop := SmallShop(tmp_path)).path)
    shop.backup = tmp_path / "shop.zip"
    return shop


def plan(path, name, **how):
    return regulars.plan_campaign(path, name, assume_consent=True, top=8, by="spend", **how)


def send(ledger, name):
    live.add_events(ledger, [live.EventRow(name, "added", 0.5, "2025-01-21T10:00:00", key=-7, good=True)])


def rows(path):
    with open_ledger(path) as ledger, ledger.reading() as connection:
        tables = (table for table in all_tables() if table.name not in ("clock", "checkpoints"))
        return {table.name: set(connection.execute(sa.select(table))) for table in tables}


def names(path):
    return [one.name for one in regulars.list_campaigns(path).campaigns]


def test_a_lost_shop_comes_back_whole(shop, ledger_url, cli):  # noqa: F811
    listed = plan(shop.path, "first").list_file.read_bytes()
    (shop.path / "notes").mkdir()
    (shop.path / "notes" / "mine.txt").write_text("kept")
    (shop.path / ".env").write_text("KEY=hunter2")
    regulars.erase(shop.path, "c36", force=True)
    with open_ledger(shop.path) as serving:
        send(serving, "still in the log")
        assert cli("backup", shop.path, shop.backup).code == 0
    before, table = rows(shop.path), regulars.load(shop.path).customers
    lose_ledger(shop.path, ledger_url)
    shutil.rmtree(shop.path)
    assert "after the backup are missing" in cli("restore", shop.backup, shop.path).out
    assert rows(shop.path) == before and regulars.load(shop.path).customers.equals(table)
    assert (shop.path / "notes" / "mine.txt").read_text() == "kept" and not (shop.path / ".env").exists()
    assert set((shop.path / "lists" / "first.csv").read_bytes().splitlines()) <= set(listed.splitlines())
    assert {path.stat().st_mode & 0o77 for path in (shop.backup, shop.path, *shop.path.rglob("*"))} == {0}
    assert "c36" not in shop.add(FEBRUARY).customers["customer"]
    assert plan(shop.path, "second").listed and names(shop.path) == ["first", "second"]


def test_a_shop_is_set_back_only_when_asked_and_that_can_be_undone(shop):
    regulars.backup(shop.path, shop.backup)
    shop.add(FEBRUARY, customers="customer,consent\nc1,no\n")
    (shop.path / "regulars.toml").write_text("[value]\nclasses = 3\n")
    plan(shop.path, "since")
    with pytest.raises(InputError, match="--replace"):
        regulars.restore(shop.backup, shop.path)
    done = regulars.restore(shop.backup, shop.path, replace=True)
    assert (done.missing, done.dropped, names(shop.path)) == ([], ["export-1.csv"], ["since"])
    assert regulars.load(shop.path).receipt.orders == 310
    assert ["classes" in (shop.path / f"regulars{end}.toml").read_text() for end in ("", ".before")] == [False, True]
    assert "regulars.before.toml" in str(done)
    assert regulars.plan_campaign(shop.path, "look", assume_consent=True, dry_run=True).left_out["refused"] == 1
    shop.imports(undo=True)
    assert regulars.load(shop.path).receipt.orders == 410


@pytest.mark.parametrize("loss", ["damaged", "stale log", "key"])
def test_a_lost_ledger_or_key_comes_back_and_the_history_stays(shop, loss):
    plan(shop.path, "first")
    regulars.backup(shop.path, shop.backup)
    shop.add(FEBRUARY)
    with open_ledger(shop.path) as serving:
        send(serving, "later")
        log = (shop.path / f"{FILE}-wal").read_bytes()
    (shop.path / ("erasure.key" if loss == "key" else FILE)).unlink()
    if loss != "key":
        (shop.path / (FILE if loss == "damaged" else f"{FILE}-wal")).write_bytes(log)
    done = regulars.restore(shop.backup, shop.path)
    assert (done.history_restored, "events" in done.missing) == (False, loss != "key")
    assert (names(shop.path), len(rows(shop.path)["events"])) == (["first"], int(loss == "key"))
    assert regulars.load(shop.path).receipt.orders == 410
    assert len(list(shop.path.glob("*.damaged-*"))) == (loss == "damaged")


def test_a_ledger_that_was_begun_afresh_is_joined_with_the_backups(shop, ledger_url):  # noqa: F811
    plan(shop.path, "first")
    plan(shop.path, "twice", holdout=0.5)
    regulars.backup(shop.path, shop.backup)
    first = {row[1:] for row in rows(shop.path)["assignments"] if row.campaign == 1}
    lose_ledger(shop.path, ledger_url)
    regulars.accept_ledger(shop.path)
    plan(shop.path, "twice")
    twice = rows(shop.path)["assignments"]
    done = regulars.restore(shop.backup, shop.path, replace=True)
    assert (done.clashes, names(shop.path), done.former_settings) == (["twice"], ["twice", "first"], None)
    assert rows(shop.path)["assignments"] == twice | {(2, *row) for row in first}
    assert plan(shop.path, "third").listed


@pytest.mark.parametrize("order", [(0, 1), (1, 0)])
def test_two_backups_in_either_order_leave_what_the_later_knew(shop, order):
    (shop.path / "regulars.toml").write_text("[week]\nmargin = 0.5\n[week.messages.hello]\ncost = 0.0\n")
    plan(shop.path, "first", days=7)
    regulars.week(shop.path, start="2025-02-01", assume_consent=True)
    regulars.backup(shop.path, (backups := [shop.home / "early.zip", shop.backup])[0])
    early = rows(shop.path)
    regulars.week(shop.path, start="2025-02-01", not_sent=True)
    shop.add(FEBRUARY)
    regulars.measure_campaign(shop.path, name="first")
    regulars.backup(shop.path, backups[1])
    late = rows(shop.path)
    assert all(early[name] != late[name] for name in ("campaigns", "snapshots", "weeks"))
    for place in order:
        assert not regulars.restore(backups[place], shop.home / "back", replace=True).clashes
    assert rows(shop.home / "back") == late


def test_a_list_of_a_draw_that_gave_way_is_still_erased_from(shop):
    listed = plan(shop.path, "twice", out=shop.home / "elsewhere.csv").list_file
    regulars.backup(shop.path, shop.backup)
    lose_ledger(shop.path, None)
    regulars.accept_ledger(shop.path)
    plan(shop.path, "twice", holdout=0.5)
    assert regulars.restore(shop.backup, shop.path, replace=True).clashes == ["twice"]
    with pytest.raises(InputError, match=r"elsewhere\.csv"):
        regulars.erase(shop.path, pl.read_csv(listed)["customer"][0])


def test_a_week_that_was_drawn_otherwise_since_is_named(shop):
    def draw(start):
        regulars.week(shop.path, start=start, assume_consent=True)

    (settings := shop.path / "regulars.toml").write_text("[week]\nmargin = 0.5\n[week.messages.hello]\ncost = 0.0\n")
    draw("2025-02-01")
    draw("2025-02-08")
    regulars.backup(shop.path, shop.backup)
    lose_ledger(shop.path, None)
    regulars.accept_ledger(shop.path)
    draw("2025-02-01")
    settings.write_text(settings.read_text().replace("hello", "goodbye"))
    draw("2025-02-08")
    assert regulars.restore(shop.backup, shop.path, replace=True).clashes == ["week-2025-02-08"]


def test_someone_erased_since_is_in_nothing_that_comes_back(shop):
    gone = plan(shop.path, "first").list_file.read_text().splitlines()[1].split(",")[0]
    JANUARY.write_csv(export := shop.path / "export.csv")
    regulars.backup(shop.path, shop.backup)
    export.unlink()
    regulars.erase(shop.path, gone)
    lose_ledger(shop.path, None)
    shutil.rmtree(shop.path / "lists")
    assert regulars.restore(shop.backup, shop.path, replace=True).withheld == ["export.csv"]
    assert gone not in pl.read_csv(shop.path / "lists" / "first.csv")["customer"]
    again = regulars.erase(shop.path, gone)
    assert (again.in_build, again.in_history, again.campaigns) == (0, 0, 0)


def test_a_backup_moves_a_ledger_and_holds_no_password(shop, postgres, monkeypatch):
    monkeypatch.delenv(VARIABLE, raising=False)
    plan(shop.path, "first")
    regulars.backup(shop.path, shop.backup)
    before = rows(shop.path)
    with new_database(postgres) as url:
        with (shop.path / "regulars.toml").open("a") as settings:
            settings.write(f'\n[ledger]\nurl = "{url}?application_name=hunter2"\n')
        regulars.restore(shop.backup, shop.path)
        assert rows(shop.path) == before and regulars.backup(shop.path, shop.backup).ledger == "postgresql"
    with zipfile.ZipFile(shop.backup) as archive:
        assert not any(b"hunter2" in archive.read(name) for name in archive.namelist())
    with pytest.raises(InputError, match="--local-ledger"):
        regulars.restore(shop.backup, shop.home / "back")
    regulars.restore(shop.backup, shop.home / "back", local_ledger=True)
    assert rows(shop.home / "back") == before


def test_a_build_that_ends_meanwhile_spoils_nothing(shop, monkeypatch):
    def build_twice(*arguments, write=backing_up.write_archive):
        monkeypatch.undo()
        shop.add(FEBRUARY.head(50))
        shop.add(FEBRUARY)
        write(*arguments)

    monkeypatch.setattr(backing_up, "write_archive", build_twice)
    regulars.backup(shop.path, shop.backup)
    regulars.restore(shop.backup, shop.home / "back")
    assert regulars.load(shop.home / "back").receipt.orders == 410


def test_a_postgresql_ledger_is_copied_as_it_was_at_one_moment(shop, postgres, monkeypatch):
    def plan_meanwhile(*arguments, merge=merging._Merge.campaigns):
        merged = list(merge(*arguments))
        patch.undo()
        plan(shop.path, "meanwhile")
        with open_ledger(shop.path) as serving:
            send(serving, "meanwhile")
        return merged

    with new_database(postgres) as url, monkeypatch.context() as patch:
        monkeypatch.setenv(VARIABLE, url)
        plan(shop.path, "first")
        before = rows(shop.path)
        patch.setattr(merging._Merge, "campaigns", plan_meanwhile)
        regulars.backup(shop.path, shop.backup)
        assert rows(shop.path)["events"]
    monkeypatch.delenv(VARIABLE)
    regulars.restore(shop.backup, shop.home / "back", local_ledger=True)
    assert rows(shop.home / "back") == before


def test_a_released_folder_comes_back_with_its_build(released):
    regulars.backup(released.shop, released.path / "shop.zip")
    regulars.restore(released.path / "shop.zip", back := released.path / "back")
    assert regulars.load(back).customers.equals(regulars.load(released.shop).customers)
    assert rows(back) == rows(released.shop) and list(back.glob("uplift/*/regulars.json"))


def test_a_table_that_is_added_again_after_a_restore_lifts_no_later_refusal(shop):
    regulars.backup(shop.path, shop.backup)
    shop.add(customers=(agreeing := "customer,consent\nc1,yes\nc2,yes\n"))
    shop.add(customers="customer,consent\nc1,no\n")
    regulars.restore(shop.backup, shop.path, replace=True)
    shop.add(customers=agreeing)
    listed = pl.read_csv(regulars.scores(shop.path, consented_only=True).file)
    assert listed["customer"].to_list() == ["c2"]


def test_a_damaged_build_is_left_out_and_made_again_and_a_damaged_history_is_refused(shop):
    (regulars.load(shop.path).build / "items.parquet").write_text("damaged")
    assert not regulars.backup(shop.path, shop.backup).built
    next(shop.path.glob("history/orders/*")).write_text("damaged")
    with pytest.raises(InputError, match="history is damaged"):
        regulars.backup(shop.path, shop.backup)
    with pytest.MonkeyPatch.context() as patch:  # offers would only take time
        patch.setattr("regulars.api.backup.build", lambda out: regulars.build(out=out, only="value"))
        regulars.restore(shop.backup, shop.path, replace=True)
    assert regulars.load(shop.path).receipt.orders == 310


def test_nobody_elses_file_or_shop_is_overwritten(shop, cli):
    regulars.backup(shop.path, shop.backup)
    (other := SmallShop(shop.home / "other")).add(FEBRUARY)
    plan(other.path, "theirs")
    export, before = other.file("mine"), other.files()
    for arguments, words in (
        (["backup", shop.path, export], "not a backup of this shop"),
        (["backup", other.path, shop.backup], "not a backup of this shop"),
        (["backup", shop.path, shop.path / "shop.zip"], "inside the shop"),
        (["backup", shop.home / "nowhere", shop.backup], "holds no build"),
        (["restore", shop.backup, other.path, "--replace"], "not of the shop in this backup"),
        (["restore", shop.backup, other.home, "--replace"], "did not write"),
        (["restore", shop.path, shop.backup], "is not a file"),
        (["restore", export, shop.home / "new"], "no backup"),
    ):
        done = cli(*arguments)
        assert (done.code, words in done.err) == (2, True), done.err
    assert (other.files(), export.read_text()) == (before, "mine")


def repacked(path, changes):
    """The backup with some files changed or left out, and its list of contents made to agree."""
    with zipfile.ZipFile(path) as archive:
        contents = json.loads(archive.read("backup.json"))
        files = {name: archive.read(f"shop/{name}") for name in contents["files"]} | changes
    files = {name: data for name, data in files.items() if data is not None}
    with zipfile.ZipFile(path := path.with_name("changed.zip"), "w") as archive:
        archive.writestr("backup.json", json.dumps(contents | {"files": {n: len(data) for n, data in files.items()}}))
        for name, data in files.items():
            archive.writestr(f"shop/{name}", data)
    return path


def test_a_bad_backup_changes_nothing(shop, cli):
    plan(shop.path, "first")
    regulars.backup(shop.path, shop.backup)
    whole, outside, part = shop.backup.read_bytes(), shop.home / "outside", next(shop.path.glob("history/orders/*"))
    with closing(sqlite3.connect(shop.path / FILE)) as ledger, ledger:
        ledger.execute("UPDATE campaigns SET record = json_set(record, '$.kind', '../../outside')")
    for changes in (
        {"../outside": b"x"},
        {str(outside): b"x"},
        {f"history/orders/{part.name}": None},
        {"builds/000001/items.parquet": b"x"},
        {"builds/000001/public/erased.keys": b""},
        {"erasure.key": None},
        {"regulars.json": b"{"},
        {FILE: b"x" * 5000},
        {FILE: (shop.path / FILE).read_bytes()},
        whole[: len(whole) // 2],
        whole[:200] + bytes(50) + whole[250:],
    ):
        path = shop.home / "changed.zip"
        path.write_bytes(changes) if isinstance(changes, bytes) else repacked(shop.backup, changes)
        done = cli("restore", path, shop.home / "new")
        assert (done.code, "Nothing was changed" in done.err) == (2, True), done.err
        assert not (outside.exists() or (shop.home / "new").exists())
    regulars.restore(repacked(shop.backup, {"regulars.toml": b'[ledger]\nurl = "elsewhere"'}), shop.home / "new")
    assert names(shop.home / "new") == ["first"]


def test_a_restore_over_an_older_ledger_takes_the_erased_out_of_it(shop):
    who = pl.read_csv(plan(shop.path, "first").list_file)["customer"][0]
    regulars.backup(shop.path, shop.backup)
    regulars.erase(shop.path, who, force=True)
    lose_ledger(shop.path, None)
    with zipfile.ZipFile(shop.backup) as archive:
        (shop.path / FILE).write_bytes(archive.read(f"shop/{FILE}"))
    regulars.restore(shop.backup, shop.path)
    drawn = {row.customer for row in rows(shop.path)["assignments"]}
    assert len(drawn) == 7 and who not in drawn


def test_an_earlier_restore_is_not_named_as_an_export_to_add_again(shop):
    regulars.backup(shop.path, early := shop.home / "early.zip")
    shop.add(FEBRUARY)
    regulars.backup(shop.path, shop.backup)
    shop.add(daily("2025-02-11", "2025-02-12"))
    regulars.restore(shop.backup, shop.path, replace=True)
    assert regulars.restore(early, shop.path, replace=True).dropped == ["export-0.csv"]
