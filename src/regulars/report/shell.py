"""Commands that a reader can paste."""

import os
from pathlib import Path

from regulars.core.blocks import Text
from regulars.core.shell import typed


def quoted(path: str | Path) -> str:
    """The folder as typed at a shell: relative where it can be, since a report is passed on to others."""
    path = Path(path).absolute()
    text = str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)
    return typed([f".{os.sep}{text}" if text.startswith("-") else text])


def command(verb: str, folder: str | Path, *words: str) -> Text:
    """A command on a folder."""
    return Text(f"regulars {verb} {quoted(folder)} {typed(words)}".rstrip(), "command", words=(verb, *words))
