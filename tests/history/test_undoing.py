"""Replacing, undoing and erasing, and what a kill, a full disk or damage leaves behind."""

import errno
import io
import os
import shutil
import subprocess
import sys
from itertools import count
from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal
from shopkeeping import daily

import regulars
from regulars import InputError

JANUARY, FEBRUARY = daily("2025-01-01", "2025-01-31"), daily("2025-01-25", "2025-02-28")


def traces(shop, text):
    """The files that hold a text, in their bytes or in a cell."""

    def content(path, data):
        return pl.read_parquet(io.BytesIO(data)).write_json().encode() if path.suffix == ".parquet" else data

    return [path for path, data in shop.files().items() if text.encode() in content(path, data)]


@pytest.mark.parametrize("replace", [False, True])
def test_undo_brings_back_the_history_and_the_build(shop, replace):
    before = shop.add(JANUARY)
    table, lines = (shop.path / "customers.csv").read_bytes(), before.orders.collect()
    built = shop.add(FEBRUARY.with_columns(amount=1), replace=replace, xlsx=True)
    assert built.receipt.orders == (350 if replace else 590)
    shop.add()
    shop.add()
    log = shop.imports(undo=True)
    assert (log.undone.replaced, len(log.imports), log.can_undo) == (replace, 1, False)
    assert ((shop.path / "customers.csv").read_bytes(), (shop.path / "customers.xlsx").exists()) == (table, False)
    assert_frame_equal(shop.add().orders.collect(), lines)
    with pytest.raises(InputError, match="no import to take back"):
        shop.imports(undo=True)


def test_undo_and_replace_leave_campaigns_alone(shop):
    shop.add(JANUARY)
    shop.add(FEBRUARY)
    regulars.plan_campaign(shop.path, "spring", assume_consent=True)
    ledger = regulars.list_campaigns(shop.path).campaigns
    shop.imports(undo=True)
    assert "spring" in (shop.path / "report.html").read_text(encoding="utf-8")
    shop.add(FEBRUARY, replace=True)
    assert regulars.list_campaigns(shop.path).campaigns == ledger


def test_undoing_the_first_import_leaves_an_empty_shop_and_forgets_its_answers(shop, cli):
    rows = "order,date,amount\n1,01/02/2025,5\n"
    shop.add(rows, date_order="mdy")
    assert "no build now" in cli("imports", shop.path, "--undo").out
    assert not (shop.path / "report.html").exists()
    with pytest.raises(InputError, match="no history"):
        shop.add()
    with pytest.raises(InputError, match="--date-order"):
        shop.add(rows)


def test_a_refused_first_build_leaves_no_folder(shop, cli):
    for files in ([], ["--replace"], [shop.file("order,date\n1,01/02/2025\n")]):
        assert cli("build", *files, "--out", shop.path).code == 2
    assert cli("imports", shop.path, "--undo").code == 2
    assert not shop.path.exists()


def test_erasure_covers_the_history_and_what_is_kept_for_undoing(shop):
    theirs = pl.DataFrame(
        [
            ("Z-1", "2025-01-26 10:00:00", "zelda", "Tea 1", 4.5, "z@secret.example"),
            ("Z-1", None, None, "Tea 2", 6.5, None),
            ("Z-1", "2025-01-29 10:00:00", None, "Tea 2", -6.5, None),
        ],
        [*JANUARY.columns, "email"],
        orient="row",
    )
    january = pl.concat(
        [JANUARY.with_columns(pl.col("order").cast(str), pl.col("time").dt.to_string("%F %T")), theirs], how="diagonal"
    )
    shop.add(january, customers="customer,phone\nzelda,555-0199\nc1,555-0100\n")
    shop.add(pl.concat([FEBRUARY.cast(str), theirs.drop("email").cast(str)]))
    marks = ["zelda", "secret.example", "555-0199", "Z-1"]
    assert all(traces(shop, mark) for mark in marks)
    assert regulars.erase(shop.path, "zelda").in_history == 1
    for again in (lambda: None, lambda: shop.imports(undo=True), shop.add, lambda: shop.add(january, replace=True)):
        again()
        assert [traces(shop, mark) for mark in marks] == [[]] * 4
    assert regulars.load(shop.path).receipt.net == JANUARY["amount"].sum()


def test_someone_who_is_only_in_hidden_or_replaced_orders_can_be_erased(shop):
    shop.add(JANUARY.with_columns(customer=pl.lit("yves")), busy_accounts="keep")
    shop.add(JANUARY, FEBRUARY.tail(5).with_columns(customer=pl.lit("zelda")), as_of="2025-01-31", replace=True)
    regulars.erase(shop.path, ["zelda", "yves"])
    assert traces(shop, "zelda") == traces(shop, "yves") == []


def test_a_disk_that_fills_at_any_write_changes_all_or_nothing(shop, monkeypatch, cli):
    shop.add(JANUARY)
    export, real, files = shop.file(FEBRUARY), os.fsync, shop.files("history")
    for allowed in count():
        calls = count()

        def fsync(file, allowed=allowed, calls=calls):
            if next(calls) >= allowed:
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
            real(file)

        monkeypatch.setattr(os, "fsync", fsync)
        done = cli("build", export, "--out", shop.path, "--only", "repeat")
        if regulars.load(shop.path).receipt.orders == 590:
            break
        assert (done.code, "Free some space" in done.err, shop.files("history") == files) == (2, True, True)
    assert allowed > 10
    assert [one.orders for one in shop.imports().imports] == [310, 590]


@pytest.mark.skipif(os.name == "nt", reason="needs SIGKILL")
@pytest.mark.parametrize(
    ("where", "orders"),
    [("store.history.flush", 310), ("store.folder.Folder._point_to", 310), ("store.folder.Folder.sweep", 590)],
)
def test_a_kill_leaves_all_or_nothing_and_the_next_run_finishes(shop, where, orders):
    shop.add(JANUARY)
    script = (
        "import os, sys, unittest.mock as mock; from regulars.cli import main\n"
        f"with mock.patch('regulars.{where}', lambda *_, **__: os.kill(os.getpid(), 9)): main(sys.argv[1:])"
    )
    command = [sys.executable, "-c", script, "build", shop.file(FEBRUARY), "--only", "repeat", "--out", shop.path]
    assert subprocess.run(command, env=os.environ | {"TMPDIR": str(shop.home)}, capture_output=True).returncode == -9
    assert (regulars.load(shop.path).receipt.orders, shop.imports().imports[-1].orders) == (orders, orders)
    assert shop.add(FEBRUARY).receipt.orders == 590
    assert len(shop.files("history/orders")) == 3  # January as it was, January without its last week, and February
    assert shop.imports(undo=True).imports[-1].orders == 310


@pytest.mark.parametrize("victim", ["orders/*", "state-*/imports.json"])
def test_a_damaged_history_is_named_and_can_be_replaced(shop, victim):
    shop.add(JANUARY, customers="customer,consent\nc1,no\n")
    next((shop.path / "history").glob(victim)).write_bytes(b"PAR1")
    with pytest.raises(InputError, match=r"damaged.*--replace"):
        shop.add(FEBRUARY)
    assert shop.add(FEBRUARY, replace=True).receipt.orders == 350
    assert regulars.plan_campaign(shop.path, "look", assume_consent=True).left_out == {"refused": 1}


def test_the_history_survives_the_loss_of_the_builds_and_the_marker(shop):
    shop.add(JANUARY)
    shutil.rmtree(shop.path / "builds")
    (shop.path / "regulars.json").write_text("{")
    with pytest.raises(InputError, match="damaged") as error:
        shop.add()
    (shop.path / "regulars.json").write_text("{" + str(error.value).split("{")[1].split("}")[0] + "}")
    assert shop.add().receipt.orders == 310


def test_a_moved_shop_keeps_its_history_and_the_users_own_folder_in_it(shop):
    shop.add(JANUARY)
    shop.path = Path(shutil.move(shop.path, shop.home / "else [where]"))
    (own := shop.path / "history" / "202501" / "till.csv").parent.mkdir()
    own.write_text("mine")
    assert (shop.add(FEBRUARY).receipt.orders, own.read_text()) == (590, "mine")
    assert regulars.erase(shop.path, "c1").not_changed == ["history/202501/till.csv"]
