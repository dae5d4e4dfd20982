"""Writing files so that a reader sees the old one or the new one, whole."""

import glob
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from regulars.core.errors import InputError
from regulars.store.modes import PRIVATE, access_for


def flush(path: Path) -> None:
    """Wait until the file is on the disk."""
    with path.open("r+b") as file:
        os.fsync(file.fileno())


def _check_replaceable(path: Path) -> None:
    """Refuse a file that Windows will not let go of while it is open. Elsewhere this does nothing."""
    try:
        if path.exists():
            path.replace(path)
    except PermissionError:
        raise InputError(
            f"{path} cannot be replaced. If it is open in Excel or another program, close it and try again."
        ) from None


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a path to write to, which takes the place of `path` if the block succeeds. Its mode is `access_for`."""
    _check_replaceable(path)
    draft = path.with_name(f".{path.stem}.{os.getpid()}.draft{path.suffix}")
    try:
        draft.unlink(missing_ok=True)  # in a container, a killed run had the same process id
        draft.touch(PRIVATE)
        yield draft
        flush(draft)
        access_for(path).give(draft)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def is_draft(path: Path) -> bool:
    """Whether this is what `replacing` writes to, and leaves behind if it is killed."""
    return re.fullmatch(r"\..+\.\d+\.draft(\.[^.]*)?", path.name) is not None


def clear_drafts(path: Path) -> None:
    """Delete what killed runs were writing in place of a file."""
    for draft in path.parent.glob(f".{glob.escape(path.stem)}.*"):
        if is_draft(draft):
            draft.unlink(missing_ok=True)


def is_within(name: str) -> bool:
    """Whether a path, taken from within a folder, names something inside that folder."""
    return bool((path := Path(name)).parts) and not path.anchor and ".." not in path.parts


def write_text(path: Path, text: str) -> None:
    """Replace a file with UTF-8 text."""
    with replacing(path) as draft:
        draft.write_text(text, encoding="utf-8", newline="")
