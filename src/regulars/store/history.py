"""A shop's history on disk: a small folder for each state of it, and files of rows that the states share."""

import json
import shutil
from collections.abc import Collection
from pathlib import Path

import polars as pl

from regulars.core.errors import DamagedError
from regulars.history.parts import Part
from regulars.history.records import History
from regulars.store.files import flush, replacing
from regulars.store.folder import HISTORY, ROWS, ROWS_USED, Change, Folder
from regulars.store.modes import access_for, make_folder
from regulars.store.seals import damage

RECORD = "imports.json"
TABLES = ("days", "refusals", "catalogue", "people", "contacts")


def load_history(folder: Folder, tables: Collection[str] = TABLES, *, undone: bool = False) -> History:
    """The shop's history, which is empty if it has none.

    Args:
        tables: Those of `TABLES` to load. A history that lacks any must not be saved.
        undone: Give it as it was before the last import.
    """
    state = folder.undo_state() if undone else folder.state()
    if state is None or state.history is None:
        return History()
    loaded = _tables(home := folder.path / HISTORY / state.history, tables)
    history = History.model_validate(json.loads((home / RECORD).read_bytes()) | loaded)
    return history.with_parts(lambda part: _at(part, folder.path / ROWS / Path(part.path).name))


def load_refusals(folder: Folder) -> pl.DataFrame:
    """The history's refusals alone, without the record of its files, which grows with the shop."""
    name = folder.state().history
    return History.model_validate(_tables(folder.path / HISTORY / name, ["refusals"]) if name else {}).refusals


def _tables(home: Path, tables: Collection[str]) -> dict[str, pl.DataFrame]:
    files = {f"{name}.parquet": name for name in tables}
    if fault := damage(home, lambda file: file == RECORD or file in files):
        raise DamagedError(
            f"The shop's history in {home} is damaged ({fault}). Run `regulars restore BACKUP SHOP --replace`, or "
            "build again from all your exports with --replace.",
            history=True,
        )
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
    return home.name


def _at(part: Part, path: Path) -> Part:
    return part.model_copy(update={"path": str(path)})
