"""Files that have been dropped in and not yet added, with the answers on how to read them; and forms' attachments."""

import filecmp
import re
import secrets
import shutil
from collections.abc import AsyncIterable
from contextlib import suppress
from pathlib import Path
from typing import Any

import polars as pl

from regulars.app.questions import IN_QUESTION, rows_of
from regulars.core.blocks import Table
from regulars.core.errors import InputError
from regulars.ingest import ReadSettings, Receipt
from regulars.ingest.settings import Question
from regulars.ingest.sources.tables import LINE, InputTable, take
from regulars.ingest.typed import opened

MOST_BYTES = 4 * 10**9
KINDS = {"source": "Order exports", "items": "Product catalogue", "customers": "Customer list"}
"""By the keyword of `build` that takes them."""


class Uploads:
    """They are kept outside the shop, and only until they are added or discarded."""

    def __init__(self, home: Path) -> None:
        self.home, self.attachments = home / "orders", home / "attached"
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
        self.rows: Table | None = None
        self.version = secrets.token_hex(4)

    def files(self) -> dict[str, list[Path]]:
        """By their kind, for the kinds that have any."""
        return {kind: found for kind in KINDS if (found := sorted((self.home / kind).glob("*")))}

    def room(self) -> int:
        """The bytes that may still be added."""
        return MOST_BYTES - sum(path.stat().st_size for paths in self.files().values() for path in paths)

    def ask(self, question: Question) -> None:
        """Keep a question, with its own rows or else those of the file that it names."""
        self.changed()
        self.question, self.rows = question.with_traceback(None), rows_of(question)
        if self.rows is None and not question.currencies:
            paths = [path for paths in self.files().values() for path in paths if path.name in question.seen]
            with suppress(InputError), opened(paths, ReadSettings(encoding=self.answers.get("encoding"))) as tables:
                self.rows = _shown(next((one for one in tables if one.name in question.seen), tables[0]), question.seen)

    def remove(self, kind: str, name: str) -> None:
        """Delete one of the files. The answers may have been about it, so they go too."""
        for path in self.files().get(kind, []):
            if path.name == name:
                path.unlink()
        self.answers = {}
        self.changed()

    def attached(self, key: str) -> Path | None:
        """The attachment that `save` gave that key, while it is kept."""
        return next((path for path in self.attachments.glob("*/*") if _key(path) == key), None)

    def by_name(self, message: object) -> str:
        """A message that names these files as their owner does, without their folders."""
        return re.sub(rf"{re.escape(str(self.home.parent))}.\w+.\w+.", "", str(message))

    async def save(self, kind: str, name: str, size: int, chunks: AsyncIterable[bytes]) -> str:
        """Stream a file to the disk, whole or not at all, and give its key.

        Args:
            kind: One of `KINDS`, or `attached`.
            size: What the sender says it is.
        """
        name = re.sub(r'[\x00-\x1f/\\:*?"<>|]', "_", name).strip(". ").encode()[-200:].decode(errors="ignore")
        if kind not in (*KINDS, "attached") or not name:
            raise InputError("That file has no name.")
        room, too_large = self.room(), InputError(f"The files may come to {MOST_BYTES / 1e9:g} GB at a time.")
        if size > room:
            raise too_large
        folder = self.home / kind if kind in KINDS else self.attachments / secrets.token_hex(8)
        folder.mkdir(parents=True, exist_ok=True)
        draft = folder.parent / f".{secrets.token_hex(8)}"
        try:
            with draft.open("wb") as file:
                async for chunk in chunks:
                    if file.tell() + len(chunk) > room:
                        raise too_large
                    file.write(chunk)
            path = draft.replace(self._free_place(folder / name, draft))
        finally:
            draft.unlink(missing_ok=True)
        if kind in KINDS:
            self.changed()
        return _key(path)

    @staticmethod
    def _free_place(path: Path, draft: Path) -> Path:
        """Two tills' exports may have one name. Only the same file again takes the place of the first."""
        while path.exists() and not filecmp.cmp(path, draft, shallow=False):
            path = path.with_name(f"_{path.name}")
        return path


def _shown(table: InputTable, message: str) -> Table:
    """The row that a message names, or else the first ones."""
    if named := re.search(rf"{re.escape(table.name)}, {table.unit} (\d+)", message):
        for piece in table.pieces:
            if len(rows := piece.load(table.columns).filter(pl.col(LINE) == int(named[1]))):
                return Table(take(rows, table.columns), IN_QUESTION)
    return Table(take(table.sample.head(4), table.columns), "Its first rows")


def _key(path: Path) -> str:
    return f"{path.parent.name}/{path.name}"
