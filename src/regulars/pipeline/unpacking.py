"""A backup as a temporary shop folder, checked from end to end before any of it reaches a real one."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import NamedTuple

import polars as pl
import sqlalchemy as sa

from regulars.campaigns.store import Store
from regulars.core.errors import InputError
from regulars.core.progress import working
from regulars.engine.scratch import scratch_folder
from regulars.pipeline.builds import BuildFindings
from regulars.store.archive import Contents, unpack, unsound
from regulars.store.erased import erased_here
from regulars.store.files import is_within, write_text
from regulars.store.folder import MARKER, SETTINGS, Folder, State
from regulars.store.history import whole_history
from regulars.store.layout import LEDGER_FILES, OWN_FILES
from regulars.store.ledger import FILE, NOTE
from regulars.store.ledger.copying import is_damaged, open_file
from regulars.store.ledger.database import Ledger
from regulars.store.ledger.identity import adopt
from regulars.store.secret import read_secret
from regulars.store.settings import portable_settings


class Unpacked(NamedTuple):
    """A backup, ready to be read."""

    contents: Contents
    folder: Folder
    ledger: Ledger


@contextmanager
def unpacked(path: Path) -> Iterator[Unpacked]:
    """The backup, for as long as the block lasts."""
    with ExitStack() as stack:
        (home := stack.enter_context(scratch_folder()) / "shop").mkdir()
        with working("Checking the backup"):
            contents, folder = unpack(path, home), Folder(home)
            try:
                _check_folder(folder, contents)
                if (secret := read_secret(home)) is None or secret.fingerprint != contents.shop:
                    raise InputError("it lacks its key")
                erased_here(home)
                if not contents.files.get(FILE) or is_damaged(home / FILE):
                    raise InputError("its ledger cannot be read")
                ledger = stack.enter_context(open_file(home / FILE, secret))
                _check_campaigns(Store(ledger, home))
                adopt(home, ledger, inheriting=True)  # the lists that it names outside the folder are never changed
            except (ValueError, KeyError, FileNotFoundError, pl.exceptions.PolarsError, sa.exc.StatementError) as error:
                raise unsound(path, str(error).replace(f"{home}/", "").partition(". ")[0]) from None
        yield Unpacked(contents, folder, ledger)


def _check_folder(folder: Folder, contents: Contents) -> None:
    if MARKER not in contents.files or folder.state() == State() or {NOTE, *LEDGER_FILES[1:]} & contents.files.keys():
        raise InputError("it holds no shop")
    write_text(folder.path / SETTINGS, portable_settings(folder.path))  # it has no say in where the ledger is
    whole_history(folder)
    if folder.current_id():
        BuildFindings.load(build := folder.current(lines=True))
        if any(file.name.lower() in OWN_FILES or not file.is_file() for file in (build / "public").iterdir()):
            raise InputError("its build would publish over the shop's own files")


def _check_campaigns(store: Store) -> None:
    for campaign in store.campaigns().values():
        if not (is_within(campaign.name) and is_within(campaign.kind)):  # each names a file
            raise InputError("a campaign's name is a path")
