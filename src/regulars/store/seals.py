"""Checksums over a folder that is never changed again."""

import json
import zlib
from collections import Counter
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path

from regulars.store.files import flush, is_within, write_text

MANIFEST = "manifest.json"
_LARGE = 1 << 17
_UNREADABLE = (OSError, ValueError, KeyError, TypeError)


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
        if (sums := _sums(*_version(folder / MANIFEST))) is None:
            return f"{MANIFEST} has changed"
        return next((f"{f} has changed" for f in filter(wanted, sums) if _checked(folder / f) != sums[f]), None)
    except _UNREADABLE as error:
        return str(error)


def count_sealed(folder: Path, within: str) -> int:
    """How many files were sealed in a folder `within` it. None were if the manifest has `damage`."""
    try:
        return _counts(*_version(folder / MANIFEST))[within]
    except _UNREADABLE:
        return 0


@lru_cache(16)
def _counts(manifest: Path, *state: int) -> Counter[str]:
    return Counter(name.rpartition("/")[0] for name in _sums(manifest, *state) or ())


@lru_cache(16)
def _sums(manifest: Path, *state: int) -> dict[str, int] | None:
    """By file; None if any lies outside the folder."""
    sums = dict(json.loads(manifest.read_bytes())["files"])
    return sums if all(map(is_within, sums)) else None


def _checked(path: Path) -> int:
    """A large file's checksum is taken once in a process, unless the system has seen the file change."""
    return _checksum(path) if path.stat().st_size < _LARGE else _remembered(*_version(path))


def _version(path: Path) -> tuple[Path, int, int, int, int]:
    status = path.stat()
    return path, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


@lru_cache(1024)
def _remembered(path: Path, *state: int) -> int:
    return _checksum(path)


def _checksum(path: Path) -> int:
    total = 0
    with path.open("rb") as file:
        while chunk := file.read(1 << 20):
            total = zlib.crc32(chunk, total)
    return total
