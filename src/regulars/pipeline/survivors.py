"""What is left where a backup is to be restored, and whether restoring there is safe. Looking changes nothing."""

import time
from pathlib import Path

import sqlalchemy as sa

from regulars.core.errors import InputError
from regulars.pipeline.unpacking import Unpacked
from regulars.store.folder import HISTORY, MARKER, Folder, State
from regulars.store.layout import LEDGER_FILES, LISTS, OWN_FILES
from regulars.store.ledger import FILE, VARIABLE, had_ledger, ledger_url
from regulars.store.ledger.copying import is_damaged
from regulars.store.ledger.database import Ledger
from regulars.store.ledger.identity import is_older, read_note
from regulars.store.ledger.live_tables import erasures
from regulars.store.secret import read_secret


class Survivors:
    """The folder and the ledger that a backup meets. Making one raises `InputError` if they must be left alone."""

    def __init__(self, folder: Folder, backup: Unpacked, *, replace: bool, local_ledger: bool) -> None:
        self._shop = shop = folder.path
        if shop.is_file():
            raise InputError(f"{shop} is a file. Name the backup first, and then the shop's folder.", setting="shop")
        self._url, self.ledger_id, self.marks = ledger_url(shop), "", list[int]()
        """The id and the marks of the ledger that is there, if one is."""
        self._older = False
        if backup.contents.ledger == "postgresql" and not (self._url or local_ledger or (shop / FILE).exists()):
            raise InputError(
                f"This shop's ledger was in PostgreSQL, which may know of later refusals. Set {VARIABLE} to that "
                "database, or to an empty one. To keep the ledger in the folder instead, add --local-ledger.",
                setting="local_ledger",
            )
        self._look_at_ledger(backup.contents.shop)
        secret, note = read_secret(shop), read_note(shop)
        keyless = bool(self.ledger_id) or (note is not None and note.id == backup.ledger.id)
        self.same_shop = keyless if secret is None else secret.fingerprint == backup.contents.shop
        self.occupied = folder.state() != State() if (shop / MARKER).exists() else bool(folder.numbered(HISTORY))
        if not (shop / MARKER).exists() and not (self.same_shop and self.occupied):
            folder.check_empty([*OWN_FILES, LISTS], "Restore into a new or empty folder.", "shop")
        if not self.same_shop and (note or (had_ledger(shop) and (self.occupied or secret is not None))):
            raise InputError(
                f"{shop} is another shop, with a ledger of its own. Restore into a new folder.", setting="shop"
            )
        lost = self.same_shop and (secret is None or self._older or (note is not None and note.id != self.ledger_id))
        if self.occupied and not (replace or lost):
            raise InputError(
                f"{shop} already holds a shop. Add --replace to set its history and settings back to the backup's, "
                "or restore into a new folder.",
                setting="replace",
            )
        self.wholly = replace or not self.occupied
        """Whether the history, build and settings are to be restored too."""

    def set_aside_damage(self) -> None:
        """Clear the way for a new SQLite file. A log that has lost its own file would corrupt another."""
        if self._url or self.ledger_id:
            return
        keep, stamp = _has_bytes(self._shop / FILE), time.strftime("%Y%m%d-%H%M%S")
        for path in (path for name in LEDGER_FILES if (path := self._shop / name).exists()):
            if keep:
                path.replace(path.with_name(path.name.replace(FILE, f"{FILE}.damaged-{stamp}")))
            else:
                path.unlink()

    def _look_at_ledger(self, fingerprint: str) -> None:
        file = self._shop / FILE
        if not self._url and (not _has_bytes(file) or is_damaged(file)):
            return

        def look(ledger: Ledger) -> None:
            if ledger.is_file:
                ledger.start_log()
            if ledger.version() is None:
                return
            if (found := ledger.identity()) is None or found.shop != fingerprint:
                raise InputError(
                    f"The ledger that is there ({ledger.name}) is not of the shop in this backup. Restore into a new "
                    f"folder, with {VARIABLE} unset or set to an empty database.",
                    setting="shop",
                )
            with ledger.reading() as connection:
                self.ledger_id, self.marks = found.id, list(connection.scalars(sa.select(erasures.c.mark)))
            self._older = is_older(ledger, read_note(self._shop))

        Ledger(self._url or file, look).close()


def _has_bytes(path: Path) -> bool:
    return path.is_file() and path.stat().st_size > 0
