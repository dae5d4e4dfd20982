"""Lines with cells from other tables. Each line finds at most one row in each, so none is ever lost or repeated."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from hashlib import sha256
from pathlib import Path
from uuid import uuid4

import polars as pl

from regulars.core.errors import InputError
from regulars.core.text import listed
from regulars.ingest.joins.links import keys
from regulars.ingest.sources.tables import FAULT, LINE, HeldRows, InputTable, Piece, take

KEY, _FOUND = "\0key", "\0found"


@dataclass(frozen=True)
class Lookup:
    """Rows on disk under their `KEY`. Where several have one key, the first counts."""

    by: list[str]
    """The lines' columns that hold the key."""
    paths: list[Path]
    columns: list[str]
    digest: str
    lacking: str | None
    """What to say of a key that is not among them. Without it, the line's new cells are blank."""

    def added_to(self, rows: pl.DataFrame) -> pl.DataFrame:
        """The rows with these columns, and with a `FAULT` where they should have found some and did not."""
        wanted = key_of(rows, self.by)
        near = pl.col(KEY).is_between(pl.lit(wanted.min(), pl.String), pl.lit(wanted.max(), pl.String))
        scans = (pl.scan_parquet(path, glob=False) for path in self.paths)
        found = pl.concat(scans, how="diagonal_relaxed").filter(near, pl.col(KEY).is_in(wanted.unique().implode()))
        found = found.unique(KEY, keep="first", maintain_order=True).with_columns(pl.lit(True).alias(_FOUND))
        cells = wanted.to_frame(KEY).join(found.collect(), on=KEY, how="left", maintain_order="left")
        rows = rows.hstack(take(cells, self.columns))
        if self.lacking is None:
            return rows
        value = keys(rows.get_column(self.by[0]))
        fault = ("'" + value.str.head(60) + f"' in {self.by[0]!r}, {self.lacking}").set(
            cells[_FOUND].is_not_null(), None
        )
        return rows.with_columns((rows[FAULT].fill_null(fault) if FAULT in rows else fault).alias(FAULT))


def key_of(rows: pl.DataFrame, columns: Sequence[str]) -> pl.Series:
    """One text for the ids in those columns; null where the first is blank."""
    key, *others = (keys(rows.get_column(column)) for column in columns)
    for other in others:
        key = key + "\x1f" + other.fill_null("")
    return key.alias(KEY)


def held_lookup(rows: pl.DataFrame, by: str, lacking: str | None, folder: Path) -> Lookup:
    """A lookup of a table in memory, whose first column is the key."""
    rows = rows.rename({rows.columns[0]: KEY}).sort(KEY)
    rows.write_parquet(path := folder / f"{uuid4().hex}.parquet")
    return Lookup([by], [path], rows.columns[1:], HeldRows(rows, 0).digest(), lacking)


@dataclass(frozen=True)
class Staged:
    """A table on disk, under its `KEY`."""

    table: InputTable
    paths: list[Path]
    columns: list[str]
    hashes: pl.Series
    """Of its different keys. They are for counting only, and are never kept."""
    digest: str

    def having(self, hashes: pl.Series) -> pl.LazyFrame:
        """Its rows whose keys have those hashes."""
        return pl.scan_parquet(self.paths, glob=False).filter(pl.col(KEY).hash().is_in(hashes.implode()))


def stage(table: InputTable, by: Sequence[str], names: Mapping[str, str], folder: Path) -> Staged:
    """Write a table's `KEY`, and its columns under new `names`, piece by piece.

    Raises an `InputError` if two rows that differ have one key, since a line could then be either's.
    """
    paths, hashes = [], []
    for piece in table.pieces:
        rows = piece.load(list(dict.fromkeys([*by, *names])))
        cells = [rows.get_column(column).alias(name) for column, name in names.items()]
        rows = pl.DataFrame([key_of(rows, by), rows[LINE], *cells]).drop_nulls(KEY)
        rows.write_parquet(path := folder / f"{uuid4().hex}.parquet", compression="lz4")
        paths.append(path)
        hashes.append(rows[KEY].hash())
    found, digest = pl.concat(hashes).sort(), sha256("".join(piece.digest() for piece in table.pieces).encode())
    again = found.eq_missing(found.shift())
    staged = Staged(table, paths, list(names.values()), found.filter(~again), digest.hexdigest())
    if again.any():
        twice = staged.having(found.filter(again)).collect()
        twice = twice.filter(twice.drop(LINE).select(pl.struct(pl.all()).is_first_distinct()).to_series())
        for key in twice[KEY].filter(twice[KEY].is_duplicated()).head(1):
            one, other = twice.filter(pl.col(KEY) == key)[LINE][:2]
            raise InputError(
                f"{table.place(one)} and {table.unit} {other} differ, but have the same {listed(by)} "
                f"({first_id(key)!r:.60}), so its lines could be of either. Keep one row for each."
            )
    return staged


def first_id(key: str) -> str:
    """The first of the ids in a key."""
    return key.partition("\x1f")[0]


@dataclass(frozen=True)
class JoinedRows:
    """A piece of a table of lines, and the lookups that add to it in turn."""

    piece: Piece
    own: list[str]
    """Those of its columns that it keeps."""
    lookups: list[Lookup]

    @property
    def rows(self) -> int:
        return self.piece.rows

    def load(self, columns: Sequence[str]) -> pl.DataFrame:
        wanted = {*columns, *(column for lookup in self.lookups for column in lookup.by)}
        rows = self.piece.load([column for column in self.own if column in wanted])
        for lookup in self.lookups:
            rows = lookup.added_to(rows)
        return take(rows, [LINE, *columns, *([FAULT] if FAULT in rows else [])])

    def digest(self) -> str:
        return sha256(" ".join([self.piece.digest(), *(lookup.digest for lookup in self.lookups)]).encode()).hexdigest()


def joined(table: InputTable, own: list[str], lookups: list[Lookup]) -> InputTable:
    """A table's `own` columns, and those that the lookups add."""
    columns = [*own, *(column for lookup in lookups for column in lookup.columns)]
    sample = JoinedRows(HeldRows(table.sample, 1), own, lookups).load(columns)
    pieces = [JoinedRows(piece, own, lookups) for piece in table.pieces]
    return replace(table, columns=columns, pieces=pieces, sample=take(sample, columns), spare=False)
