"""A shop uses its own ledger or none."""

import shutil
import sqlite3
from contextlib import closing
from functools import partial

import polars as pl
import pytest
from ledgers import lose_ledger
from shopkeeping import SmallShop, daily

import regulars
from regulars import InputError
from regulars.history.ids import customer_key
from regulars.store.erased import erased_here
from regulars.store.ledger import FILE, WrongLedgerError, copying, live, merging, open_ledger
from regulars.store.ledger.erasures import stored_marks
from regulars.store.ledger.identity import open_any


def a_shop(home):
    (shop := SmallShop(home)).add(daily("2025-01-01", "2025-01-20"))
    return shop.path


def plan(shop, name, **how):
    return regulars.plan_campaign(shop, name, assume_consent=True, **how)


def event(name):
    return [live.EventRow(name, "added", 0.0, "2025-01-21T10:00:00")]


@pytest.mark.parametrize("how", ["deleted", "emptied"])
def test_a_lost_ledger_stops_lists_and_events_until_another_is_accepted(tmp_path, ledger_url, cli, how):
    plan(shop := a_shop(tmp_path), "first")
    with open_ledger(shop) as serving:
        live.add_events(serving, event("a"))
        if how == "emptied" and ledger_url is None:
            (shop / FILE).write_bytes(b"")
        else:
            lose_ledger(shop, ledger_url)
        for _ in range(2):
            with pytest.raises(InputError, match="ledger"):
                live.add_events(serving, event("b"))
        done = cli("campaign", "plan", shop, "--name", "second", "--assume-consent")
        assert (done.code, "regulars restore BACKUP" in done.err, "accept-ledger" in done.err) == (2, True, True)
        assert not (shop / "lists" / "second.csv").exists()
        assert (shop / FILE).exists() == (how == "emptied" and ledger_url is None)
        assert regulars.accept_ledger(shop).campaigns == 0
        assert live.add_events(serving, event("b")) == 0
    assert regulars.accept_ledger(shop).events == 1
    assert plan(shop, "second").listed


def test_another_shops_ledger_is_refused(tmp_path, ledger_url):
    one, other = a_shop(tmp_path / "one"), a_shop(tmp_path / "other")
    host = shutil.copytree(one, tmp_path / "host")
    plan(one, "first")
    if ledger_url is None:
        for shop in (other, host):
            shutil.copy(one / FILE, shop)
    with pytest.raises(WrongLedgerError, match="another shop's"):
        plan(other, "second")
    assert len(regulars.list_campaigns(host).campaigns) == 1


def copy_of(shop, path):
    with open_ledger(shop) as ledger:
        copying.snapshot(ledger, path, path.name)
        return partial(put_back, shop, path, ledger.secret)


def put_back(shop, path, secret, url):
    """As `cp` or `pg_restore` would."""
    lose_ledger(shop, url)
    if url is None:
        shutil.copy(path, shop / FILE)
    else:
        with copying.open_file(path, secret) as copy, open_any(shop) as ledger:
            merging.merge(copy, ledger, copy.id)


@pytest.mark.parametrize("remedy", ["restore", "accept-ledger"])
def test_an_older_copy_of_the_ledger_stops_lists_until_it_is_restored_or_accepted(tmp_path, ledger_url, cli, remedy):
    plan(shop := a_shop(tmp_path), "first", top=8, by="spend")
    put_older_back, backup = copy_of(shop, tmp_path / "older"), tmp_path / "shop.zip"
    plan(shop, "first", refused=pl.DataFrame({"customer": ["c1"]}))
    regulars.backup(shop, backup)
    host = shutil.copytree(shop, tmp_path / "host")
    put_older_back(ledger_url)
    for command in (["campaign", "plan", shop, "--name", "second", "--assume-consent"], ["backup", shop, backup]):
        done = cli(*command)
        assert (done.code, done.err.count("older copy"), "regulars restore BACKUP" in done.err) == (2, 1, True)
    done = cli(remedy, *[backup] * (remedy == "restore"), shop)
    assert (done.code, "--refused" in done.out) == (0, True)
    assert plan(shop, "second").left_out.get("refused", 0) == (remedy == "restore")
    assert len(regulars.list_campaigns(host).campaigns) == (2 if ledger_url else 1)


def test_a_copy_from_after_the_backup_is_not_said_to_have_survived(tmp_path):
    regulars.backup(shop := a_shop(tmp_path), backup := tmp_path / "shop.zip")
    older = (shop / FILE).read_bytes()
    with open_ledger(shop) as ledger:
        live.add_events(ledger, event("lost"))
    (shop / FILE).write_bytes(older)
    assert "events" in regulars.restore(backup, shop).missing
    assert "events" in regulars.restore(backup, shop, replace=True).missing


def test_an_older_copy_of_the_ledger_learns_of_later_erasures(tmp_path):
    first = plan(shop := a_shop(tmp_path), "first")
    gone, older = first.list_file.read_text().splitlines()[1].split(",")[0], (shop / FILE).read_bytes()
    regulars.erase(shop, gone)
    (shop / FILE).write_bytes(older)
    regulars.accept_ledger(shop)
    assert plan(shop, "first").listed == first.listed - 1
    with closing(sqlite3.connect(shop / FILE)) as ledger:
        assert not ledger.execute("SELECT * FROM assignments WHERE customer = ?", [gone]).fetchall()


def test_the_releases_marks_become_keyed_ones(released):
    key, before = customer_key(released.answers["erased"]), shutil.copytree(released.shop, released.path / "copy")
    assert f"{key:016x}" in (released.shop / "erased.keys").read_text()
    assert key.to_bytes(8) in (released.shop / FILE).read_bytes()
    with open_ledger(released.shop) as ledger:
        assert key in stored_marks(ledger) and key in erased_here(released.shop)
    assert f"{key:016x}" not in (released.shop / "erased.keys").read_text()
    assert key.to_bytes(8) not in (released.shop / FILE).read_bytes()
    assert erased_here(before).values.isdisjoint(erased_here(released.shop).values)
    (before / FILE).unlink()
    with pytest.raises(WrongLedgerError, match="missing"):
        plan(before, "next")


def test_a_lost_key_stops_imports(tmp_path):
    regulars.erase(shop := a_shop(tmp_path), "c1")
    (shop / "erasure.key").unlink()
    with pytest.raises(InputError, match=r"erasure\.key"):
        regulars.build(daily("2025-01-21", "2025-01-31"), shop, only="segments")
    assert regulars.accept_ledger(shop).erasures_lost
    assert plan(shop, "first").listed


def test_a_ledger_that_is_lost_while_open_names_the_remedy_at_once(tmp_path, ledger_url):
    with open_ledger(tmp_path) as ledger:
        lose_ledger(tmp_path, ledger_url)
        with pytest.raises(WrongLedgerError, match="regulars restore"):
            live.set_stock(ledger, "", {"tea": False})
