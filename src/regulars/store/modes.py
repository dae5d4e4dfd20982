"""Who may read what is written. In a saved folder a new file is as `regulars.json` is; elsewhere it is private."""

import os
import stat
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

MARKER = "regulars.json"
PRIVATE = 0o600


class Access(NamedTuple):
    """A file's mode, owner and group. -1 leaves an owner or group as the system chose it."""

    mode: int = PRIVATE
    owner: int = -1
    group: int = -1

    def give(self, path: Path) -> None:
        """Set them as far as this user and this file system may. Whoever can read a folder can also enter it."""
        if hasattr(os, "chown"):
            for owner, group in (-1, self.group), (self.owner, -1):  # only root can give a file away
                with suppress(OSError):
                    os.chown(path, owner, group)
        entering = (self.mode & 0o444) >> 2 | path.stat().st_mode & stat.S_ISGID if path.is_dir() else 0
        with suppress(PermissionError):  # FAT and some network drives have no modes
            path.chmod(self.mode | entering)


def access_for(path: Path) -> Access:
    """What a file has, or else what a new file or folder there should have."""
    if path.is_file():
        found = path.stat()
        return Access(stat.S_IMODE(found.st_mode), found.st_uid, found.st_gid)
    for folder in path.absolute().parents:
        if (folder / MARKER).is_file() and not folder.stat().st_mode & stat.S_ISVTX:  # anyone can put one in /tmp
            found = (folder / MARKER).stat()
            return Access(found.st_mode & 0o666 | PRIVATE, found.st_uid, found.st_gid)
    if path.name != MARKER:
        return Access()
    found = path.parent.stat()  # a folder that is open to its group alone, or passes its group on, was made for sharing
    shared = not found.st_mode & 0o007 or found.st_mode & stat.S_ISGID
    return Access(PRIVATE | found.st_mode & (0o060 if shared else 0), found.st_uid, found.st_gid)


def make_file(path: Path) -> Path:
    """Make an empty file, unless it exists."""
    access = access_for(path)
    with suppress(FileExistsError):
        path.touch(PRIVATE, exist_ok=False)
        access.give(path)
    return path


def make_folder(path: Path) -> Path:
    """Make a folder and any missing ones above it, unless it exists. Those above a saved folder are ordinary ones."""
    if not path.is_dir():
        access = access_for(path)
        if access == Access():
            path.parent.mkdir(parents=True, exist_ok=True)
        else:
            make_folder(path.parent)
        path.mkdir(0o700, exist_ok=True)
        access.give(path)
    return path


def give_all(folder: Path) -> None:
    """Give a new folder and everything in it what a new file there should have."""
    access = access_for(folder)
    for path in (*folder.rglob("*"), folder):
        access.give(path)
