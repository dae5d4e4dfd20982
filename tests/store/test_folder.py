import json
import subprocess
import sys
from pathlib import Path

import pytest

from regulars.core.errors import InputError
from regulars.core.settings import Settings
from regulars.store.folder import Folder
from regulars.store.settings import read_settings, write_settings


def save(folder, text, name="report.html", **options):
    with folder.new_build(**options) as draft:
        (draft / "public" / name).write_text(text)


def seen(folder):
    return (folder.path / "report.html").read_text(), (folder.current() / "public" / "report.html").read_text()


def builds(folder):
    return sorted(path.name for path in (folder.path / "builds").iterdir())


@pytest.fixture
def folder(tmp_path):
    save(made := Folder(tmp_path / "shop"), "first")
    return made


def test_a_build_replaces_the_last_and_older_ones_are_pruned(folder):
    save(folder, "second")
    save(folder, "third")
    assert seen(folder) == ("third", "third")
    assert builds(folder) == ["000002", "000003"]
    save(folder, "fourth", keep_previous=False)
    assert builds(folder) == ["000004"]


def test_files_of_an_earlier_build_do_not_linger(folder):
    save(folder, "workbook", "customers.xlsx")
    (folder.path / "notes.txt").write_text("mine")
    save(folder, "third")
    assert not (folder.path / "customers.xlsx").exists()
    assert (folder.path / "notes.txt").read_text() == "mine"


def test_a_failed_build_leaves_the_last_whole(folder):
    with pytest.raises(ZeroDivisionError), folder.new_build() as draft:
        (draft / "public" / "report.html").write_text("half")
        _ = 1 / 0
    assert seen(folder) == ("first", "first")
    assert builds(folder) == ["000001"]


def test_a_killed_build_leaves_the_last_whole_and_no_lock(folder):
    script = (
        "import os, sys; from regulars.store.folder import Folder\n"
        "with Folder(sys.argv[1]).new_build() as draft:\n"
        "    (draft / 'public' / 'report.html').write_text('half'); os._exit(9)"
    )
    assert subprocess.run([sys.executable, "-c", script, folder.path]).returncode == 9
    assert seen(folder) == ("first", "first")
    save(folder, "next")
    assert builds(folder) == ["000001", "000002"] and seen(folder) == ("next", "next")


def test_a_second_writer_is_refused(folder):
    script = "import sys; from regulars.store.folder import Folder\nwith Folder(sys.argv[1]).new_build(): pass"
    with folder.new_build():
        done = subprocess.run([sys.executable, "-c", script, folder.path], capture_output=True, text=True)
    assert "Another command is writing" in done.stderr


def test_other_peoples_files_are_never_written_among(tmp_path):
    (tmp_path / "report.html").write_text("theirs")
    with pytest.raises(InputError, match="did not write"):
        save(Folder(tmp_path), "ours")
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("report.html", "theirs")]


def test_each_kind_refuses_the_others(folder):
    with pytest.raises(InputError, match="belongs to `regulars build`"):
        save(Folder(folder.path, "uplift"), "model")


def test_a_newer_format_is_neither_read_nor_overwritten(folder):
    (folder.path / "regulars.json").write_text(json.dumps({"format": 99}))
    for use in (folder.current, lambda: save(folder, "second")):
        with pytest.raises(InputError, match="Upgrade Regulars"):
            use()


@pytest.mark.parametrize("file", ["builds/000001/public/report.html", "builds/000001/manifest.json", "regulars.json"])
def test_damage_is_named(folder, file):
    (folder.path / file).write_text("fIrst")
    with pytest.raises(InputError, match="damaged"):
        folder.current()


def test_a_damaged_build_can_be_built_over(folder):
    (folder.path / "builds/000001/public/report.html").unlink()
    assert folder.previous() is None
    save(folder, "second")
    assert seen(folder) == ("second", "second")


class Example(Settings):
    count: int = 1
    word: str = ""


def test_writing_settings_keeps_the_users_own_text(tmp_path):
    (tmp_path / "regulars.toml").write_text("# mine\n[segments]\ncount = 4 # why\n\n[value]\nhorizon = 30\n")
    write_settings(tmp_path, "segments", Example(count=4, word="tea"))
    text = (tmp_path / "regulars.toml").read_text()
    assert all(kept in text for kept in ("# mine", "count = 4 # why", "horizon = 30"))
    assert read_settings(tmp_path, "segments", Example) == Example(count=4, word="tea")


@pytest.mark.parametrize(
    ("text", "named"), [("[segments]\ncuont = 4", "cuont"), ("[segmnts]", "segmnts"), ("[segments", "not valid TOML")]
)
def test_a_mistake_in_the_settings_is_named(tmp_path, text, named):
    (tmp_path / "regulars.toml").write_text(text)
    with pytest.raises(InputError, match=named):
        read_settings(tmp_path, "segments", Example)


def test_a_file_that_windows_holds_open_stops_the_build_before_anything_changes(folder, monkeypatch):
    before, replace = (folder.current_id(), seen(folder)), Path.replace

    def refusing(source, target):
        if target == folder.path / "report.html":
            raise PermissionError(13, "Access is denied")
        return replace(source, target)

    monkeypatch.setattr(Path, "replace", refusing)
    with pytest.raises(InputError, match="close it and try again"):
        save(folder, "newer")
    assert (folder.current_id(), seen(folder)) == before
