"""Checksums over a folder that is never changed again."""

import json
import zlib
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path

from regulars.store.files import flush, is_within, write_text

MANIFEST = "manifest.json"
_LARGE = 8 << 20


def seal(folder: Path, form: int) -> None:
    """Put every file on the disk, then their checksums and the number of the format."""
    files = sorted(path for path in folder.rglob("*") if path.is_file())
    for path in files:
        flush(path)
    sums = {path.relative_to(folder).as_posix(): _checksum(path) for path in files}
    write_text(folder / MANIFEST, json.dumps({"format": form, "files": sums}, indent=1))


def damage(folder: Path, wanted: Callable[[str], bool]) -> str | None:
    """What is wrong with the sealed files whose names are `wanted`, if anything is."""
    try:
        if (sums := _sums((folder / MANIFEST).read_bytes())) is None:
            return f"{MANIFEST} has changed"
        return next((f"{f} has changed" for f in filter(wanted, sums) if _checked(folder / f) != sums[f]), None)
    except (OSError, ValueError, KeyError, TypeError) as error:
        return str(error)


@lru_cache(16)
def _sums(manifest: bytes) -> dict[str, int] | None:
    """By file; None if any lies outside the folder."""
    sums = dict(json.loads(manifest)["files"])
    return sums if all(map(is_within, sums)) else None


def _checked(path: Path) -> int:
    """A large file's checksum is taken once in a process, unless the system has seen the file change."""
    if (status := path.stat()).st_size < _LARGE:
        return _checksum(path)
    return _remembered(path, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)


@lru_cache(1024)
def _remembered(path: Path, *state: int) -> int:
    return _checksum(path)


def _checksum(path: Path) -> int:
    total = 0
    with path.open("rb") as file:
        while chunk := file.read(1 << 20):
            total = zlib.crc32(chunk, total)
    return total
