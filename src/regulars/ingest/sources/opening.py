"""From whatever a user passes, to tables: files are known by their first bytes, not their names."""

import gzip
import json
import os
import re
import zipfile
import zlib
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import IO, Any
from uuid import uuid4

import polars as pl

from regulars.core.errors import InputError
from regulars.core.frames import from_pandas
from regulars.ingest.sources.database import Database, is_url
from regulars.ingest.sources.delimited import as_utf8, delimited_table, unwrapped
from regulars.ingest.sources.header import distinct_names
from regulars.ingest.sources.tables import PIECE_ROWS, InputTable, damaged, held_table, parquet_table, streamed_table
from regulars.ingest.sources.workbook import check_extent, workbook_tables

Source = Any
"""A path, a database URL, a Polars, pandas or Arrow table, or a list of them."""

MOST_EXPANSION = 200
FREE_EXPANSION = 100 << 20
"""An archive may unpack to this many bytes whatever its own size."""
MOST_FILES = 10_000
MOST_IN_MEMORY = 2 << 30
"""The size of an unpacked workbook or a JSON array, which cannot be read in pieces."""
OUTPUT_MARKER = "regulars.json"
"""The file that marks a folder of results."""
_TABLE_NAME = re.compile(r"[^._~].*\.(csv|tsv|txt|xlsx|xlsm|xls|ods|parquet|arrow|jsonl?|ndjson|gz|zip)", re.IGNORECASE)


def paths_in(source: Source) -> list[Path]:
    """The files and folders that a source names."""
    if isinstance(source, list | tuple):
        return [path for part in source for path in paths_in(part)]
    return [Path(source).expanduser().resolve()] if isinstance(source, str | os.PathLike) else []


def tables_under(folder: Path, beside: Collection[Path] = ()) -> list[Path]:
    """The names, from a folder, of the files in it that may hold tables, but for results and those `beside` it."""
    aside = [*beside, *(marker.parent.resolve() for marker in folder.rglob(OUTPUT_MARKER))]
    inside = (path.relative_to(folder) for path in sorted(folder.rglob("*")) if path.is_file())
    names = [name for name in inside if _is_table(name.as_posix())]
    return [name for name in names if not any(map((folder / name).resolve().is_relative_to, aside))]


@dataclass(frozen=True)
class Opener:
    """Opens sources, unpacking into `scratch`. `known` holds the headers that mark a table's first row."""

    scratch: Path
    encoding: str | None
    known: Collection[str]
    beside: Collection[Path] = ()
    """Files that a folder's listing passes over."""

    def tables(self, source: Source) -> list[InputTable]:
        """Every table in a source."""
        if isinstance(source, list | tuple):
            if not source:
                raise InputError("No file was given. Name at least one, as in: regulars inspect orders.csv")
            return [table for part in source for table in self.tables(part)]
        if isinstance(source, InputTable):
            return [source]
        if isinstance(source, str) and is_url(source):
            source = Database(source)
        if isinstance(source, Database):
            return [streamed_table(source.label, source.batches(), "database", self.scratch)]
        if isinstance(source, pl.LazyFrame):
            return [streamed_table("The table", source.collect_batches(chunk_size=PIECE_ROWS), "table", self.scratch)]
        if not isinstance(source, str | os.PathLike):
            return [held_table("The table", _frame(source), "table")]
        path = Path(source).expanduser()
        if path.is_dir():
            return list(self._folder(path))
        if not path.exists():
            raise InputError(f"There is no file {path}. Check its name and folder.")
        if path.is_file():
            return self._file(path, path.name)
        with path.open("rb") as pipe:
            return self._file(self._unpack(pipe, path.name, 1 << 40), path.name)

    def _folder(self, folder: Path) -> Iterator[InputTable]:
        if (folder / OUTPUT_MARKER).exists():
            raise InputError(f"The folder {folder} was written by Regulars. Name the order files themselves.")
        names = tables_under(folder, self.beside)
        _check_count(folder.name, len(names))
        parts = [folder / name for name in names if re.fullmatch(r"(part|data)?[-_]?\d.*\.parquet", name.name)]
        if all(path.name.startswith("part-") or "=" in path.parent.name for path in parts) and len(parts) == len(names):
            try:  # one table that a program wrote in parts: they never overlap, and an order may span two
                yield parquet_table(folder.name, parts)
            except pl.exceptions.PolarsError as error:
                raise damaged(folder.name, error) from None
        else:
            for name in names:
                yield from self._file(folder / name, name.as_posix())

    def _file(self, path: Path, name: str, depth: int = 0) -> list[InputTable]:
        with path.open("rb") as file:
            magic = file.read(6)
        try:
            if magic.startswith((b"\x1f\x8b", b"PK\x03\x04", b"PK\x05\x06")):
                return self._archive(path, name, depth)
            if magic.startswith(b"PAR1"):
                return [parquet_table(name, [path])]
            if magic == b"ARROW1":
                return [held_table(name, pl.read_ipc(path.read_bytes()), "Arrow")]
            if magic.startswith(b"\xd0\xcf\x11\xe0"):
                return workbook_tables(path, name, self.known)
            return [self._text(path, name)]
        except (
            pl.exceptions.PolarsError,
            pl.exceptions.PanicException,
            zipfile.BadZipFile,
            gzip.BadGzipFile,
            zlib.error,
            EOFError,
            NotImplementedError,
            RecursionError,
            json.JSONDecodeError,
            UnicodeError,
        ) as error:
            raise damaged(name, error) from None

    def _archive(self, path: Path, name: str, depth: int) -> list[InputTable]:
        size = path.stat().st_size
        room = max(MOST_EXPANSION * size, FREE_EXPANSION if depth == 0 else 0)
        with path.open("rb") as file:
            zipped = file.read(2) == b"PK"
        if not zipped:
            _check_depth(name, depth)
            with gzip.open(path) as packed:
                return self._file(self._unpack(packed, name, room), name, depth + 1)
        with zipfile.ZipFile(path) as archive:
            unpacked = sum(member.file_size for member in archive.infolist())
            if unpacked > room:
                raise _too_packed(name)
            if {"xl/workbook.xml", "content.xml"} & set(archive.namelist()):
                _check_size(name, unpacked)
                check_extent(archive, name)
                return workbook_tables(path, name, self.known)
            _check_depth(name, depth)
            members = sorted(member for member in archive.namelist() if _is_table(member))
            _check_count(name, len(members))
            if any(member.flag_bits & 1 for member in archive.infolist()):
                raise InputError(f"{name} is protected by a password. Unpack it, and pass the files inside.")
            tables = []
            for member in members:
                with archive.open(member) as packed:
                    tables += self._file(self._unpack(packed, name, room), f"{name}/{member}", depth + 1)
            return tables

    def _unpack(self, packed: IO[bytes] | gzip.GzipFile, name: str, room: int) -> Path:
        with (copy := self.scratch / uuid4().hex).open("wb") as out:
            while block := packed.read(1 << 20):
                if (room := room - out.write(block)) < 0:
                    raise _too_packed(name)
        return copy

    def _text(self, path: Path, name: str) -> InputTable:
        path, encoding = as_utf8(path, name, self.encoding, self.scratch)
        with path.open("rb") as file:
            start = file.read(4096).decode("utf-8-sig", errors="ignore").lstrip()
        if re.match(r"\[\s*[{\]]", start):
            _check_size(name, path.stat().st_size)
            return held_table(name, _records(name, json.loads(path.read_bytes(), parse_float=str)), "JSON")
        if not re.match(r'\{\s*"', start):
            return delimited_table(unwrapped(path, self.scratch), name, encoding, self.known)
        return streamed_table(name, _json_lines(path, name), "JSON Lines", self.scratch)


def _json_lines(path: Path, name: str) -> Iterator[pl.DataFrame]:
    """Batches of text columns. A first pass finds every key, since any line may bring a new one."""

    def records() -> Iterator[list[Any]]:
        with path.open(encoding="utf-8-sig") as file:
            line = 0
            while block := file.readlines(16 << 20):
                batch = []
                for line, text in enumerate(block, line + 1):  # noqa: B020
                    try:
                        batch.append(json.loads(text, parse_float=str) if text.strip() else {})
                    except ValueError as error:
                        raise damaged(f"{name}, line {line},", error) from None
                yield batch

    keys = {key: None for batch in records() for record in batch if isinstance(record, dict) for key in record}
    return (_records(name, batch, keys) for batch in records())


def _records(name: str, records: list[Any], keys: Collection[str] = ()) -> pl.DataFrame:
    if not all(isinstance(record, dict) for record in records):
        raise InputError(f"{name} holds JSON that is not an object per row. Export it as JSON Lines or CSV.")
    keys = keys or {key: None for record in records for key in record}
    cells = {key: [None if (cell := record.get(key)) is None else str(cell) for record in records] for key in keys}
    return pl.DataFrame(cells, dict.fromkeys(keys, pl.String))


def _frame(table: Any) -> pl.DataFrame:
    if isinstance(table, pl.DataFrame):
        return table
    if type(table).__module__.partition(".")[0] == "pandas" and hasattr(table, "columns"):
        table = table.reset_index() if any(table.index.names) and table.index.name not in table else table
        table = table.set_axis(distinct_names([str(name) for name in table.columns]), axis=1)
        return from_pandas(table.astype({name: "string" for name in table if table[name].dtype == object}))
    if isinstance(table, dict) or hasattr(table, "__arrow_c_stream__"):
        return pl.DataFrame(table)
    raise InputError(f"Cannot read a {type(table).__name__}. Pass a path, or a Polars, pandas or Arrow table.")


def _is_table(name: str) -> bool:
    *folders, last = PurePosixPath(name).parts
    aside = last.lower().startswith(("readme", "licen")) or any(folder.startswith((".", "_")) for folder in folders)
    return bool(_TABLE_NAME.fullmatch(last)) and not aside


def _check_count(name: str, files: int) -> None:
    if not files:
        raise InputError(f"{name} holds no CSV, xlsx, Parquet or JSON Lines file. Name the export itself.")
    if files > MOST_FILES:
        raise InputError(f"{name} holds {files:,} files and the limit is {MOST_FILES:,}. Join them into fewer.")


def _check_depth(name: str, depth: int) -> None:
    if depth > 1:
        raise InputError(f"{name} is packed more than twice over. Unpack it, and pass the files inside.")


def _check_size(name: str, size: int) -> None:
    if size > MOST_IN_MEMORY:
        raise InputError(f"{name} holds over {MOST_IN_MEMORY >> 30} GB, the limit for its format. Export it as CSV.")


def _too_packed(name: str) -> InputError:
    return InputError(
        f"{name} unpacks to over {MOST_EXPANSION} times its size, which is the limit. "
        "If you trust it, unpack it and pass the files inside."
    )
