"""A folder into which exports are put. Each file is imported once, whatever it is called, and is left where it is."""

import hashlib
import time
from pathlib import Path

from regulars.core.errors import InputError
from regulars.core.text import counted
from regulars.history.records import Cursor
from regulars.ingest.connectors.base import Connector, Delivery, Errand
from regulars.ingest.connectors.settings import FolderSettings
from regulars.ingest.sources.opening import OUTPUT_MARKER, tables_under

QUIET = 1.0
"""The seconds for which a file must have been left alone."""


class WatchedFolder(Connector[FolderSettings]):
    """Reads the files that `regulars build FOLDER` would."""

    def check(self) -> str:
        return f"{self._path} holds {counted(len(self._files()), 'export')}."

    def fetch(self, errand: Errand) -> Delivery:
        cursor, states = errand.cursor or Cursor(), {path: _state(path) for path in self._files()}
        if any(abs(time.time() - changed) < QUIET for changed, _ in states.values()):
            time.sleep(QUIET)
        seen, new = set(cursor.files), dict[Path, str]()
        for path, state in states.items():
            with path.open("rb") as file:
                digest = hashlib.file_digest(file, "sha256").hexdigest()[:32]
            if _state(path) != state:
                raise InputError(f"{path} is still being written. Run this again when it is whole.")
            if digest not in seen:
                seen.add(new.setdefault(path, digest))
        return Delivery(name=self.name, settings=self.settings, kind="file", cursor=cursor, files=new)

    @property
    def _path(self) -> Path:
        return self.settings.place(self.shop)

    def _files(self) -> list[Path]:
        if not self._path.is_dir():
            raise InputError(f"There is no folder {self._path}. Make it, or correct [connect.folder].", setting="path")
        if (self._path / OUTPUT_MARKER).exists():
            raise InputError(f"Regulars wrote {self._path}. Give [connect.folder] a folder of its own.", setting="path")
        return [self._path / name for name in tables_under(self._path)]


def _state(path: Path) -> tuple[float, int]:
    found = path.stat()
    return found.st_mtime, found.st_size
