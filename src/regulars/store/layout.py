"""What the files of a shop folder are, for the commands that must go through all of them."""

import csv
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import polars as pl
from fastexcel import FastExcelError

from regulars.store import erased
from regulars.store.files import is_within
from regulars.store.folder import BUILDS, HISTORY, MARKER, ROWS, ROWS_FILE, SETTINGS, Folder
from regulars.store.ledger import FILE, NOTE
from regulars.store.ledger.campaign_tables import lists
from regulars.store.ledger.database import Ledger
from regulars.store.ledger.identity import read_note
from regulars.store.secret import KEY_FILE

LISTS, MODELS = "lists", "uplift"
FORMER_SETTINGS = "regulars.before.toml"
"""Those that a restore replaced."""
LEDGER_FILES = [f"{FILE}{end}" for end in ("", "-wal", "-shm")]
"""Only SQLite may open these: closing one would release the locks that it holds in this process."""
OWN_FILES = {MARKER, SETTINGS, NOTE, KEY_FILE, erased.FILE, *LEDGER_FILES}
UNREADABLE = (OSError, EOFError, ValueError, csv.Error, zipfile.BadZipFile, FastExcelError, pl.exceptions.PolarsError)
"""What reading a user's file may raise."""


class ListFile(NamedTuple):
    """A mailing list that is still on the disk."""

    path: Path
    own: bool
    """False for one that another folder wrote, of which this is a copy."""
    country_code: str | None = None


def files_in(shop: Path) -> Iterator[Path]:
    """Every file, also in a folder that the shop links to."""
    for entry in sorted(shop.iterdir()):
        yield from (path for path in (sorted(entry.rglob("*")) if entry.is_dir() else [entry]) if path.is_file())


def is_saved(folder: Folder, path: Path) -> bool:
    """Whether a file belongs to a build or a state of the history, whether or not that is the current one."""
    inside = path.relative_to(folder.path)
    if inside.parent == Path(ROWS):
        return inside.match(ROWS_FILE)
    home, *rest = inside.parts
    return home in (BUILDS, HISTORY) and len(rest) > 1 and rest[0] in folder.numbered(home)


def kept_files(folder: Folder) -> list[Path]:
    """Every file beside the `OWN_FILES`, builds and history that is not known to be derived, hidden or a ledger.

    The markers of folders within come first: what they name is then either still there or found to be gone.
    """
    published = {file.name for file in (folder.path / BUILDS).glob("*/public/*")}

    def is_kept(path: Path) -> bool:
        name = path.relative_to(folder.path)
        passing = any(part.startswith((".", "~$")) for part in name.parts) or str(name).startswith(FILE)
        return not (passing or str(name).lower() in OWN_FILES or str(name) in published or is_saved(folder, path))

    return sorted(filter(is_kept, files_in(folder.path)), key=lambda path: path.name != MARKER)


def written_lists(shop: Path, ledger: Ledger) -> list[ListFile]:
    """Every file under `lists/`, the lists that were written elsewhere, and workbooks saved beside those."""
    with ledger.reading() as connection:
        noted = {row.path: row.country_code for row in connection.execute(lists.select())}
    note, found = read_note(shop), {path: ListFile(path, True) for path in (shop / LISTS).rglob("[!.~]*")}
    for name, code in noted.items():
        homes = (folder for folder in Path(name).parents if not is_within(name) and (folder / MARKER).exists())
        own = not (note and name in note.inherited) and next(homes, shop).resolve() == shop.resolve()
        found.setdefault((shop / name).with_suffix(".xlsx"), ListFile((shop / name).with_suffix(".xlsx"), False))
        found[shop / name] = ListFile(shop / name, own, code)
    present = (one for one in found.values() if one.path.is_file())
    return [one._replace(own=one.own and not one.path.is_symlink()) for one in present]
