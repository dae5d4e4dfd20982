import os
import stat
import subprocess
import sys
import tempfile

import pytest
from shopkeeping import SmallShop, daily

import regulars
from regulars.store.files import write_text
from regulars.store.folder import Folder

pytestmark = pytest.mark.skipif(os.name == "nt", reason="needs POSIX modes")


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


def modes(folder):
    return {mode(path) for path in (folder, *folder.rglob("*"))}


def use(shop, month):
    shop.add(daily(f"2025-{month}-01", f"2025-{month}-28", each=3))
    regulars.plan_campaign(shop.path, f"m{month}", assume_consent=True, days=7)
    regulars.close_campaign(shop.path, f"m{month}")
    regulars.erase(shop.path, f"c{int(month)}")


def test_a_new_shop_is_private_and_then_keeps_what_its_owner_sets(tmp_path):
    use(shop := SmallShop(tmp_path), "01")
    assert modes(shop.path) == {0o700, 0o600}
    owner = 4321 if os.getuid() == 0 else os.getuid()  # the service's user, while root goes on building
    for path in (shop.path, *shop.path.rglob("*")):
        os.chown(path, owner, -1)
        path.chmod(0o750 if path.is_dir() else 0o640)
    kept = [shop.path / name for name in ("customers.csv", "regulars.toml", "erased.keys", "lists/m01.csv")]
    for path in kept:
        path.chmod(0o600)
    use(shop, "02")
    assert {path for path in shop.path.rglob("*") if mode(path) not in (0o750, 0o640)} == set(kept)
    assert {path.stat().st_uid for path in shop.path.rglob("*")} == {owner}


def test_a_released_folder_stays_open_to_its_service(released):
    for path in (released.shop, *released.shop.rglob("*")):
        path.chmod(0o755 if path.is_dir() else 0o644)
    regulars.build(released.path / "orders.csv", released.shop, only="repeat")
    assert modes(released.shop) == {0o755, 0o644}


@pytest.mark.parametrize(("made", "files"), [(0o755, 0o600), (0o750, 0o640), (0o2775, 0o660)])
def test_an_empty_folder_keeps_its_mode_and_is_shared_only_if_it_was_made_for_that(tmp_path, made, files):
    tmp_path.chmod(made)
    Folder(tmp_path).claim()
    assert (mode(tmp_path), mode(tmp_path / "erasure.key")) == (made, files)


def test_a_file_outside_any_shop_is_private(tmp_path):
    write_text(tmp_path / "list.csv", "customer")
    assert mode(tmp_path / "list.csv") == 0o600


def test_a_kill_at_the_first_write_does_not_block_the_next(tmp_path):
    (tmp_path / ".regulars.77.draft.json").write_text("{")
    with Folder(tmp_path).new_build():
        pass
    assert not list(tmp_path.glob("*draft*"))


@pytest.mark.skipif(os.name == "nt" or os.geteuid() != 0, reason="needs root, to become another user")
def test_the_files_that_sqlite_makes_for_a_member_of_the_group_are_the_groups():
    script = """if True:
        import os, pathlib, sys
        from regulars.store.ledger import open_ledger

        open_ledger(shop := pathlib.Path(sys.argv[1])).close()
        for path in shop, *shop.iterdir():
            os.chown(path, 0, 61000)
            path.chmod(0o770 if path.is_dir() else 0o660)
        os.setgroups([61000]), os.setgid(61001), os.setuid(61001)
        with open_ledger(shop):
            print([path.stat().st_gid for path in shop.glob("ledger.sqlite*")])
    """
    with tempfile.TemporaryDirectory() as shop:  # pytest's own are closed to other users
        done = subprocess.run([sys.executable, "-c", script, shop], capture_output=True, text=True)
    assert done.stdout == "[61000, 61000, 61000]\n", done.stderr
