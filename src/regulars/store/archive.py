"""A backup's file: a ZIP of a shop folder, with a list of what it must hold. One that is read is not trusted."""

import shutil
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import Literal

from regulars.core.errors import InputError
from regulars.core.record import Record
from regulars.store.files import is_within

FORMAT = 1
CONTENTS = "backup.json"
MOST_CONTENTS = 1 << 26  # bytes
_PACKED = {".parquet", ".xlsx", ".gz", ".zip"}
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, KeyError, ValueError, RuntimeError, NotADirectoryError)


class Version(Record):
    """What every format of backup begins with."""

    format: int = FORMAT


class Contents(Version):
    """What a backup says of itself."""

    id: str
    made: datetime
    shop: str
    """The fingerprint of the shop's secret."""
    ledger: Literal["sqlite", "postgresql"]
    """What the shop used. The backup holds either as a SQLite file."""
    files: dict[str, int] = {}
    """Each one's size."""


def write_archive(path: Path, contents: Contents, files: Mapping[str, Path]) -> None:
    """Write the files under those names."""
    with zipfile.ZipFile(path, "w", compresslevel=1, strict_timestamps=False) as archive:
        for name, file in files.items():
            archive.write(file, f"shop/{name}", zipfile.ZIP_STORED if file.suffix in _PACKED else zipfile.ZIP_DEFLATED)
        sizes = {name: entry.file_size for name, entry in zip(files, archive.infolist(), strict=True)}
        archive.writestr(CONTENTS, contents.model_copy(update={"files": sizes}).model_dump_json(indent=1))


def read_contents(path: Path) -> Contents:
    """What a backup says of itself."""
    with _opened(path) as archive, archive.open(CONTENTS) as file:
        text = file.read(MOST_CONTENTS)
        if (found := Version.model_validate_json(text).format) > FORMAT:
            raise InputError(f"{path} is a backup of format {found}, made by a newer Regulars. Upgrade Regulars.")
        return Contents.model_validate_json(text)


def unpack(path: Path, folder: Path) -> Contents:
    """Write a backup's files into an empty folder, each as a plain file that has matched its size and checksum."""
    contents = read_contents(path)
    if (size := sum(map(abs, contents.files.values()))) > shutil.disk_usage(folder).free:
        raise InputError(f"{path} unpacks to {size:,} bytes. Free some space, or point TMPDIR at a larger disk.")
    with _opened(path) as archive:
        for name, size in contents.files.items():
            if not is_within(name) or archive.getinfo(f"shop/{name}").file_size != size:
                raise unsound(path, f"{name!r:.80} is out of place")
            try:
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                file = (folder / name).open("xb")
            except FileExistsError:
                raise unsound(path, f"{name!r:.80} is in it twice") from None
            with file, archive.open(f"shop/{name}") as entry:
                shutil.copyfileobj(entry, file)
    return contents


def unsound(path: Path, fault: object) -> InputError:
    """The error for a file that cannot be restored."""
    cause = str(fault).strip().partition("\n")[0].rstrip(".")
    message = f"{path} is damaged, or is no backup of Regulars ({cause}). Nothing was changed. Use another backup."
    return InputError(message, setting="file")


@contextmanager
def _opened(path: Path) -> Iterator[zipfile.ZipFile]:
    if not path.is_file():
        raise InputError(f"{path} is not a file. Give the one that `regulars backup` wrote.", setting="file")
    try:
        with zipfile.ZipFile(path) as archive:
            yield archive
    except InputError:
        raise
    except _DAMAGE as error:
        raise unsound(path, error) from None
