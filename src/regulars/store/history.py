"""A shop's history on disk: a small folder for each state of it, and files of rows that the states share."""

import json
import shutil
from collections.abc import Collection
from pathlib import Path

import polars as pl

from regulars.history.parts import Part
from regulars.history.records import History
from regulars.store.buckets import FEWEST_SPLIT, KEY, scan_buckets, write_buckets
from regulars.store.files import flush, replacing
from regulars.store.folder import HISTORY, ROWS, ROWS_USED, Change, Folder, check_files
from regulars.store.modes import access_for, make_folder

RECORD = "imports.json"
TABLES = ("days", "refusals", "catalogue", "people", "contacts")
_REFUSED = "refused"  # buckets of the keys in a long table of refusals


def load_history(folder: Folder, tables: Collection[str] = TABLES, *, undone: bool = False) -> History:
    """The shop's history, which is empty if it has none.

    Args:
        tables: Those of `TABLES` to load. A history that lacks any must not be saved.
        undone: Give it as it was before the last import.
    """
    state = folder.undo_state() if undone else folder.state()
    if state is None or state.history is None:
        return History()
    loaded = _tables(home := folder.path / HISTORY / state.history, tables, RECORD)
    history = History.model_validate(json.loads((home / RECORD).read_bytes()) | loaded)
    return history.with_parts(lambda part: _at(part, folder.path / ROWS / Path(part.path).name))


def refused_keys(folder: Folder, near: Collection[int] | None = None) -> pl.Series:
    """The keys of the ids and addresses that have refused, also in imports that were since taken back.

    With some keys that they must be `near`, others may be left out.
    """
    if (name := folder.state().history) is None:
        return _keys_in(History())
    if near is not None and (folder.path / HISTORY / name / _REFUSED).exists():
        return scan_buckets(folder.path / HISTORY / name, _REFUSED, near).collect()[KEY]
    return _keys_in(History.model_validate(_tables(folder.path / HISTORY / name, ["refusals"])))


def _keys_in(history: History) -> pl.Series:
    return pl.concat([history.refusals["key"], history.refusals["address"]]).drop_nulls()


def _tables(home: Path, tables: Collection[str], *also_checked: str) -> dict[str, pl.DataFrame]:
    files = {f"{name}.parquet": name for name in tables}
    check_files(home, {*files, *also_checked}.__contains__)
    return {name: pl.read_parquet(home / file, glob=False) for file, name in files.items() if (home / file).exists()}


def whole_history(folder: Folder) -> History:
    """`load_history`, once every file of rows has matched its checksum too."""
    history = load_history(folder)
    for part in history.parts():
        part.checked()
    return history


def save_history(history: History, change: Change) -> str:
    """Write a new state of the history as part of a change, and give its name. New files of rows are moved in."""
    home, rows = change.draft(HISTORY), change.folder.path / ROWS
    make_folder(rows)
    for path in (Path(part.path) for part in history.parts()):
        if path.parent != rows and (rows / path.name).exists():  # a backup's copy, and the shop's may be damaged
            with replacing(rows / path.name) as draft:
                shutil.copyfile(path, draft)
        elif path.parent != rows:
            access = access_for(rows / path.name)
            flush(moved := Path(shutil.move(path, rows)))
            access.give(moved)
    named = history.with_parts(lambda part: _at(part, Path(Path(part.path).name)))
    (home / RECORD).write_text(named.model_dump_json(exclude=set(TABLES)), encoding="utf-8")
    (home / ROWS_USED).write_text("".join(f"{part.path}\n" for part in named.parts()), encoding="utf-8")
    for name in TABLES:
        if (table := getattr(history, name)) is not None:
            table.write_parquet(home / f"{name}.parquet")
    if len(history.refusals) >= FEWEST_SPLIT:
        write_buckets(home / _REFUSED, [keys := _keys_in(history).to_frame(KEY)], len(keys))
    return home.name


def _at(part: Part, path: Path) -> Part:
    return part.model_copy(update={"path": str(path)})
