"""The secrets that open a shop's connections, from the environment or from a file that only its owner can read."""

import io
import os
from collections.abc import Mapping
from pathlib import Path
from urllib.parse import quote

from dotenv import dotenv_values, set_key

from regulars.core.errors import InputError
from regulars.core.shell import argument
from regulars.core.text import decode

SECRETS = ".secrets"
"""In the shop's folder, with a line NAME=VALUE for each. Backups leave it out."""


class Secrets:
    """Looks secrets up, and remembers them so that it can `hide` them. The environment wins over the file."""

    def __init__(self, shop: Path) -> None:
        self.file = shop / SECRETS
        self._seen: set[str] = set()

    def get(self, name: str) -> str | None:
        """A secret such as REGULARS_SQUARE_TOKEN, if it is set."""
        value = _checked(name, os.environ.get(name) or self._saved().get(name) or "")
        return self.guard(value) if value else None

    def need(self, name: str) -> str:
        """The same, or else an error that says where to put it."""
        if value := self.get(name):
            return value
        raise InputError(f"{name} is not set. Put it in the environment, or in {self.file}.", setting=name)

    def save(self, values: Mapping[str, str]) -> None:
        """Put secrets in the file, and keep its other lines. A blank one is then not set."""
        values = {name: _checked(name, value) for name, value in values.items()}
        self._saved()
        self.file.touch(0o600)
        for name, value in values.items():
            set_key(self.file.resolve(), name, value)

    def guard(self, value: str) -> str:
        """Hide this too from now on, as a token that was given for a secret."""
        self._seen |= {value, quote(value, safe="")} - {""}
        return value

    def hide(self, text: str) -> str:
        """A message on one line, without any secret that has been looked up."""
        for value in sorted(self._seen, key=len, reverse=True):
            text = text.replace(value, "***")
        return " ".join(text.split())

    def _saved(self) -> dict[str, str | None]:
        if not self.file.exists():
            return {}
        if os.name == "posix" and self.file.stat().st_mode & 0o077:
            raise InputError(f"Others can open {self.file}, so it is not used. Run: chmod 600 {argument(self.file)}")
        return dotenv_values(stream=io.StringIO(decode(self.file.read_bytes())[0]), interpolate=False)


def _checked(name: str, value: str) -> str:
    if not value.strip().isprintable():
        raise InputError(f"{name} holds a line break or an invisible character. Copy it again.", setting=name)
    return value.strip()
