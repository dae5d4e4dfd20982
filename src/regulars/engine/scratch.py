"""Temporary folders. They hold customers' rows, so one that a killed process left is removed by the next."""

import os
import shutil
import tempfile
import weakref
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from filelock import FileLock

PREFIX, LOCK, SIGN = "regulars-", ".scratch.lock", ".scratch"


@contextmanager
def scratch_folder(parent: Path | None = None) -> Iterator[Path]:
    """A new folder that only this user can read, in `parent` or else the system's place for such."""
    clear_abandoned(parent)
    folder = Path(tempfile.mkdtemp(prefix=PREFIX, dir=parent))
    try:
        with FileLock(folder / LOCK, thread_local=False):
            (folder / SIGN).touch()  # only now, or it would pass for abandoned
            yield folder
    finally:
        _remove(folder)


def scratch_for(owner: object, parent: Path | None = None) -> Path:
    """A `scratch_folder` that lasts as long as its owner."""
    weakref.finalize(owner, (stack := ExitStack()).close)
    return stack.enter_context(scratch_folder(parent))


def clear_abandoned(parent: Path | None = None) -> None:
    """Remove the scratch folders whose process has ended."""
    for folder in (parent or Path(tempfile.gettempdir())).glob(f"{PREFIX}*"):
        with suppress(OSError):  # it is in use
            if _is_mine(folder) and (folder / SIGN).exists():
                with FileLock(folder / LOCK, timeout=0):
                    pass
                _remove(folder)


def _is_mine(folder: Path) -> bool:
    return not folder.is_symlink() and (not hasattr(os, "getuid") or folder.lstat().st_uid == os.getuid())


def _remove(folder: Path) -> None:
    """The sign goes last, so that a removal that is cut short is finished later."""
    for path in folder.glob("*"):
        if path.is_dir():
            shutil.rmtree(path, ignore_errors=True)
        elif path.name != SIGN:
            with suppress(OSError):
                path.unlink()
    shutil.rmtree(folder, ignore_errors=True)
