"""Writing files so that a reader sees the old one or the new one, whole."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from regulars.core.errors import InputError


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
    """Yield a path to write to, which takes the place of `path` if the block succeeds."""
    _check_replaceable(path)
    draft = path.with_name(f".{path.stem}.{os.getpid()}.draft{path.suffix}")
    try:
        yield draft
        flush(draft)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    """Replace a file with UTF-8 text."""
    with replacing(path) as draft:
        draft.write_text(text, encoding="utf-8", newline="")
