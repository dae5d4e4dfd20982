"""Writing a shop to one file, with no lock, so that the service and a build go on meanwhile."""

import json
from datetime import UTC, datetime
from pathlib import Path
from typing import Any
from uuid import uuid4

from regulars.core.errors import InputError
from regulars.core.progress import log, working
from regulars.core.record import Record
from regulars.engine.scratch import scratch_folder
from regulars.store import erased
from regulars.store.archive import Contents, read_contents, write_archive
from regulars.store.files import clear_drafts, replacing
from regulars.store.folder import BUILDS, FORMAT, HISTORY, MARKER, SETTINGS, Folder, State
from regulars.store.history import whole_history
from regulars.store.layout import kept_files
from regulars.store.ledger import FILE, ledger_url, open_ledger
from regulars.store.ledger.copying import snapshot
from regulars.store.secret import KEY_FILE, own_secret
from regulars.store.settings import portable_settings

ATTEMPTS = 5


class Backup(Record):
    """A backup that was written."""

    file: Path
    made: datetime
    size: int
    """In bytes."""
    imports: int
    built: bool
    ledger: str
    """`sqlite` or `postgresql`."""


def back_up(folder: Folder, path: Path) -> Backup:
    """Write the backup, whole or not at all. It starts again if another command removes what it was reading."""
    if folder.state() == State():
        folder.current()  # says what is missing
    erased.erased_here(folder.path)  # refuses a folder that has lost its key, before a new one is made
    open_ledger(folder.path).close()  # even an empty one, by which a restore can tell that a later one has survived
    _check_place(folder, path)
    clear_drafts(path)
    for _ in range(ATTEMPTS - 1):
        state = folder.state()
        try:
            return _write(folder, state, path)
        except (FileNotFoundError, InputError) as error:
            if isinstance(error, InputError) and folder.state() == state:
                raise
    return _write(folder, folder.state(), path)


def _check_place(folder: Folder, path: Path) -> None:
    if path.resolve().is_relative_to(folder.path.resolve()):
        fault = "is inside the shop, and would be lost with it"
    elif not path.parent.is_dir():
        fault = "is in a folder that does not exist"
    elif path.exists() and not _is_replaceable(folder, path):
        fault = "exists, and is not a backup of this shop"
    else:
        return
    raise InputError(f"{path} {fault}. Name another file, such as /backups/shop.zip.", setting="file")


def _is_replaceable(folder: Folder, path: Path) -> bool:
    try:
        return (path.is_file() and not path.stat().st_size) or read_contents(path).shop == own_secret(
            folder.path
        ).fingerprint
    except InputError:
        return False


def _write(folder: Folder, state: State, path: Path) -> Backup:
    """The marks are read last: whoever is erased meanwhile is then removed when the backup is restored."""
    shop, secret, history = folder.path, own_secret(folder.path), whole_history(folder)
    fault = state.build and folder.fault_in(state.build, lines=True)
    if folder.state() != state:
        raise InputError(f"{shop} kept changing. Back it up again.")
    if fault:
        if not history.parts():
            folder.current(lines=True)  # says what is wrong
        log.warning("The build is damaged (%s), so it is left out. A restore makes a new one.", fault)
        state = state._replace(build=None)
    homes = [shop / home / name for home, name in zip((BUILDS, HISTORY), state, strict=True) if name]
    saved = [
        *(file for home in homes for file in home.rglob("*") if file.is_file()),
        *(Path(p.path) for p in history.parts()),
    ]
    files = {file.relative_to(shop).as_posix(): file for file in (*kept_files(folder), *saved, shop / KEY_FILE)}
    contents = Contents(
        id=uuid4().hex,
        made=datetime.now(UTC).replace(microsecond=0),
        shop=secret.fingerprint,
        ledger="postgresql" if ledger_url(shop) else "sqlite",
    )
    with working("Backing up"), scratch_folder() as scratch, replacing(path) as draft:
        marker = {"kind": "shop", "format": FORMAT, "current": state.build, "history": state.history}
        for name, text in ((MARKER, json.dumps(marker)), (SETTINGS, portable_settings(shop))):
            (scratch / name).write_text(text, encoding="utf-8", newline="")
            files[name] = scratch / name
        with open_ledger(shop) as ledger:
            snapshot(ledger, files.setdefault(FILE, scratch / FILE), contents.id)
        if (shop / erased.FILE).exists():
            files[erased.FILE] = shop / erased.FILE
        write_archive(draft, contents, files)
        if any(not home.exists() for home in homes) or not all(map(Path.exists, saved)):
            raise FileNotFoundError(f"{shop} kept changing")
    facts: dict[str, Any] = {
        "imports": len(history.imports),
        "built": state.build is not None,
        "ledger": contents.ledger,
    }
    return Backup(file=path.absolute(), made=contents.made, size=path.stat().st_size, **facts)
