"""The files that hold an export's rows. One is never changed: it is replaced by a shorter one, or dropped."""

import io
import zlib
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path
from uuid import uuid4

import polars as pl

from regulars.core.errors import DamagedError
from regulars.core.record import Record
from regulars.engine import Engine
from regulars.engine.spill import Parcel, Spill, gather, parcels_for, spill

FEWEST_ROWS = 5_000
PARTS_OF_A_PIECE = 8  # exports are mostly in order of time, so the next one overlaps a part or two


class Part(Record):
    """Neighbouring rows of one export, typed and under the roles' names, with their `line` in the file."""

    path: str
    rows: int
    checksum: int | None
    """None for a working copy, which is an Arrow file. Those that a shop keeps are Parquet."""

    def read(self, columns: Collection[str] | None = None) -> pl.DataFrame:
        """The rows, with all their columns or with those of the given ones that they have."""
        rows = pl.scan_ipc(self.path, glob=False) if self.checksum is None else pl.scan_parquet(self.checked())
        return (rows if columns is None else rows.select(pl.selectors.by_name(columns, require_all=False))).collect()

    def checked(self) -> bytes:
        """The bytes of a part that a shop keeps, if they are as they were written."""
        path = Path(self.path)
        if not path.exists() or zlib.crc32(data := path.read_bytes()) != self.checksum:
            raise DamagedError(
                f"The shop's history is damaged: {path} is missing or has changed. Run `regulars restore BACKUP "
                "SHOP --replace`, or build again from all your exports with --replace.",
                history=True,
            )
        return data


def write_parts(rows: pl.DataFrame, folder: Path, *, lasting: bool) -> list[Part]:
    """Write rows into a folder, in their order: as parts that a shop can keep if `lasting`, or else as one."""
    if lasting:
        return [
            write_part(some, folder) for some in rows.iter_slices(max(FEWEST_ROWS, -(-len(rows) // PARTS_OF_A_PIECE)))
        ]
    rows.write_ipc(path := folder / f"{uuid4().hex}.arrow")
    return [Part(path=str(path), rows=len(rows), checksum=None)]


def write_part(rows: pl.DataFrame, folder: Path) -> Part:
    """Write rows as one part that a shop can keep."""
    rows.write_parquet(data := io.BytesIO(), compression="zstd", compression_level=1, statistics=False)
    (path := folder / f"{uuid4().hex}.parquet").write_bytes(data.getbuffer())
    return Part(path=str(path), rows=len(rows), checksum=zlib.crc32(data.getbuffer()))


def without_lines(parts: Sequence[Part], dropped: Iterable[Spill], engine: Engine) -> dict[str, Part | None]:
    """For the path of each part that loses rows, the part that takes its place, if anything is left.

    `dropped` holds the `line` of each such row, sent to its part's place among `parts`.
    """
    dropped = list(dropped)
    tasks = [(parts[n], parcels_for(dropped, n), engine.scratch) for n in sorted(set().union(*dropped))]
    shorter = engine.map(_shorten, tasks, "Updating the history")
    return {part.path: new for (part, *_), new in zip(tasks, shorter, strict=True)}


def only_lines_of(parts: Sequence[Part], kept: Sequence[Part], engine: Engine) -> list[Part]:
    """Parts of a file, less the lines that other parts of the same file no longer have."""
    lines = pl.concat([pl.Series(dtype=pl.UInt32), *(part.read(["line"])["line"] for part in kept)]).implode()
    gone = (part.read(["line"]).filter(~pl.col("line").is_in(lines)) for part in parts)
    dropped = [spill(some, pl.lit(n), engine.scratch) for n, some in enumerate(gone) if len(some)]
    shorter = without_lines(parts, dropped, engine)
    return [new for part in parts if (new := shorter.get(part.path, part))]


def _shorten(task: tuple[Part, list[Parcel], Path]) -> Part | None:
    part, parcels, folder = task
    lines = gather(parcels)["line"]
    if len(lines) == part.rows:
        return None
    rest = part.read().filter(~pl.col("line").is_in(lines.implode()))
    only_totals = "reason" in rest and not rest["reason"].has_nulls()
    return None if only_totals else write_part(rest, folder)
