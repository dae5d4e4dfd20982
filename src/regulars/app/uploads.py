"""Files that have been dropped in and not yet added, with the answers so far on how to read them."""

import filecmp
import re
import secrets
import shutil
from collections.abc import AsyncIterable
from pathlib import Path
from typing import Any

from regulars.core.errors import InputError
from regulars.ingest import Receipt
from regulars.ingest.settings import Question

MOST_BYTES = 4 * 10**9
KINDS = {"source": "Order exports", "items": "Product catalogue", "customers": "Customer list"}
"""By the keyword of `build` that takes them."""


class Uploads:
    """They are kept outside the shop, and only until they are added or discarded."""

    def __init__(self, home: Path) -> None:
        self.home = home
        self.clear()

    def clear(self) -> None:
        """Delete the files, and forget the answers."""
        shutil.rmtree(self.home, ignore_errors=True)
        self.answers: dict[str, Any] = {}
        self.changed()

    def changed(self) -> None:
        """What was found no longer holds, nor does a form that was shown with it."""
        self.receipt: Receipt | None = None
        self.question: Question | None = None
        self.version = secrets.token_hex(4)

    def files(self) -> dict[str, list[Path]]:
        """By their kind, for the kinds that have any."""
        return {kind: found for kind in KINDS if (found := sorted((self.home / kind).glob("*")))}

    def room(self) -> int:
        """The bytes that may still be added."""
        return MOST_BYTES - sum(path.stat().st_size for paths in self.files().values() for path in paths)

    def answer(self, answer: dict[str, Any]) -> None:
        """Add some keywords of `build` to the answers."""
        for name, value in answer.items():
            before = self.answers.get(name)
            if before and isinstance(value, dict | list):
                value = before | value if isinstance(value, dict) else before + value
            self.answers[name] = value

    async def save(self, kind: str, name: str, size: int, chunks: AsyncIterable[bytes]) -> None:
        """Stream a file to the disk, whole or not at all. `size` is what the sender says it is."""
        name = re.sub(r'[\x00-\x1f/\\:*?"<>|]', "_", name).strip(". ").encode()[-200:].decode(errors="ignore")
        if kind not in KINDS or not name:
            raise InputError("That file has no name.")
        room, too_large = self.room(), InputError(f"The files may come to {MOST_BYTES / 1e9:g} GB at a time.")
        if size > room:
            raise too_large
        (self.home / kind).mkdir(parents=True, exist_ok=True)
        draft = self.home / secrets.token_hex(8)
        try:
            with draft.open("wb") as file:
                async for chunk in chunks:
                    if file.tell() + len(chunk) > room:
                        raise too_large
                    file.write(chunk)
            draft.replace(self._free_place(self.home / kind / name, draft))
        finally:
            draft.unlink(missing_ok=True)
        self.changed()

    @staticmethod
    def _free_place(path: Path, draft: Path) -> Path:
        """Two tills' exports may have one name. Only the same file again takes the place of the first."""
        while path.exists() and not filecmp.cmp(path, draft, shallow=False):
            path = path.with_name(f"_{path.name}")
        return path
