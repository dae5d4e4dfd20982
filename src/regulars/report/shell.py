"""Commands that a reader can paste."""

import os
import shlex
import subprocess
from collections.abc import Sequence
from pathlib import Path

from regulars.core.blocks import Text


def typed(words: Sequence[str]) -> str:
    """The words, quoted for this system's shell."""
    return subprocess.list2cmdline(words) if os.name == "nt" else shlex.join(words)


def quoted(path: str | Path) -> str:
    """The folder as typed at a shell: relative where it can be, since a report is passed on to others."""
    path = Path(path).absolute()
    text = str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)
    return typed([f".{os.sep}{text}" if text.startswith("-") else text])


def command(verb: str, folder: str | Path, *words: str) -> Text:
    """A command on a folder."""
    return Text(f"regulars {verb} {quoted(folder)} {typed(words)}".rstrip(), "command", words=(verb, *words))
