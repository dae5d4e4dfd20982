"""A table from any source, as pieces that tasks can load on their own."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from hashlib import sha256
from pathlib import Path
from typing import Protocol
from uuid import uuid4

import polars as pl
import polars.selectors as cs

from regulars.core.errors import InputError
from regulars.core.text import plain
from regulars.history.records import place_of

LINE = "\0line"
"""The column in which a loaded piece gives each row's place in its file."""
FAULT = "\0fault"
"""The column in which a loaded piece may say why a row cannot be used."""
PIECE_ROWS = 500_000
MOST_COLUMNS = 5_000


class Piece(Protocol):
    """Some rows of a table."""

    @property
    def rows(self) -> int:
        """About how many."""

    def load(self, columns: Sequence[str]) -> pl.DataFrame:
        """Those columns, and `LINE`."""

    def digest(self) -> str:
        """Of all their cells."""


@dataclass(frozen=True)
class InputTable:
    """One file, sheet, frame or query result."""

    name: str
    columns: list[str]
    pieces: Sequence[Piece] = field(repr=False)
    sample: pl.DataFrame = field(repr=False)
    """The first rows."""
    form: str
    """The format, in words."""
    plain_numbers: bool = True
    """Whether a program wrote the numbers, so that a point is a decimal point."""
    unit: str = "row"
    spare: bool = False
    """Whether it is one of a workbook's other sheets, which are read only if the orders refer to them."""
    roles: Mapping[str, str] = field(default_factory=dict)
    """Role to column, where a join with another table has shown that."""
    of_orders: Collection[str] = ()
    """The columns that it took from a table of orders. Each line of an order has the same cell in them."""
    joined: list[str] = field(default_factory=list)
    """What was joined to it, in sentences."""
    warnings: list[str] = field(default_factory=list)
    files: list[tuple[int, str]] = field(default_factory=list)
    """As in `Export.files`."""
    passed_over: int = 0
    """How many dated rows another table has, above this one in its file."""

    def __post_init__(self) -> None:
        check_width(self.name, len(self.columns))

    @property
    def headerless(self) -> bool:
        """Whether its columns have only their numbers for names."""
        return are_numbered(self.columns)

    @property
    def headers(self) -> list[str]:
        """Its columns' names without case or spacing, sorted."""
        return sorted(set(map(plain, self.columns)))

    @property
    def rows(self) -> int:
        """About how many."""
        return sum(piece.rows for piece in self.pieces)

    def place(self, line: int) -> str:
        """Where a row is, for a message."""
        return place_of(line, self.unit, self.files or [(0, self.name)])


def are_numbered(columns: list[str]) -> bool:
    """Whether these are the names that columns get without a header."""
    return columns == [str(n + 1) for n in range(len(columns))]


def check_width(name: str, columns: int) -> None:
    """Refuse a table with too many columns."""
    if columns > MOST_COLUMNS:
        raise InputError(f"{name} has {columns:,} columns and the limit is {MOST_COLUMNS:,}. Export fewer columns.")


def numbered(rows: pl.DataFrame, first: int) -> pl.DataFrame:
    """The rows with `LINE`."""
    return rows.with_row_index(LINE, first)


def with_join_faults(rows: pl.DataFrame, raw: pl.DataFrame) -> pl.DataFrame:
    """Typed rows with the `fault` that their `raw` cells came with, if any."""
    if FAULT not in raw:
        return rows
    faults = raw[FAULT].filter(raw[LINE].is_in(rows["line"].implode()))
    return rows.with_columns(fault=faults.fill_null(rows["fault"]) if "fault" in rows else faults)


def take(rows: pl.DataFrame, columns: Sequence[str]) -> pl.DataFrame:
    """Columns by their exact names, which Polars would otherwise read as patterns."""
    return pl.DataFrame([rows.get_column(name) for name in columns])


@dataclass(frozen=True)
class HeldRows:
    """Rows in memory."""

    frame: pl.DataFrame
    first: int

    @property
    def rows(self) -> int:
        return len(self.frame)

    def load(self, columns: Sequence[str]) -> pl.DataFrame:
        return numbered(take(self.frame, columns), self.first)

    def digest(self) -> str:
        return _digest(self.frame)


@dataclass(frozen=True)
class ParquetRows:
    """A range of rows in the Parquet files of one table."""

    paths: list[Path]
    start: int
    rows: int

    def load(self, columns: Sequence[str]) -> pl.DataFrame:
        try:
            scan = scan_parquet(self.paths)
            places = [scan.collect_schema().names().index(name) for name in columns]
            return numbered(scan.select(pl.nth(places)).slice(self.start, self.rows).collect(), self.start + 1)
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
            raise damaged(self.paths[0].name, error) from None

    def digest(self) -> str:
        return _digest(self.load(scan_parquet(self.paths).collect_schema().names()).drop(LINE))


def _digest(rows: pl.DataFrame) -> str:
    """Polars' hash may change with its version. The same table is then merged with its own orders, to no effect."""
    return sha256(rows.select(~cs.object()).hash_rows().to_numpy().data).hexdigest()


def damaged(name: str, error: BaseException) -> InputError:
    """The refusal of a file that its format's reader cannot open."""
    cause = str(error).strip().partition("\n")[0]
    return InputError(f"{name} is damaged or cannot be read ({cause:.200}). Export it again.")


def scan_parquet(paths: list[Path]) -> pl.LazyFrame:
    """The parts of one table, with the columns that folders such as `store=7` stand for."""
    return pl.scan_parquet(paths, glob=False, hive_partitioning=len(paths) > 1)


def parquet_table(name: str, paths: list[Path], form: str = "Parquet") -> InputTable:
    """A table held in Parquet files."""
    scan = scan_parquet(paths)
    rows, sample = scan.select(pl.len()).collect().item(), scan.head(200).collect()
    pieces = [ParquetRows(paths, start, min(PIECE_ROWS, rows - start)) for start in range(0, rows, PIECE_ROWS)]
    return InputTable(name, sample.columns, pieces, sample, form)


def held_table(name: str, frame: pl.DataFrame, form: str, first: int = 1) -> InputTable:
    """A table that is already in memory."""
    pieces = [HeldRows(frame.slice(start, PIECE_ROWS), first + start) for start in range(0, len(frame), PIECE_ROWS)]
    return InputTable(name, frame.columns, pieces, frame.head(200), form)


def streamed_table(name: str, batches: Iterable[pl.DataFrame], form: str, scratch: Path) -> InputTable:
    """A table that arrives in batches, each of which goes straight to disk."""
    paths = []
    for batch in batches:
        paths.append(scratch / f"{uuid4().hex}.parquet")
        batch.write_parquet(paths[-1], compression="lz4", statistics=False)
    return parquet_table(name, paths, form) if paths else held_table(name, pl.DataFrame(), form)
