"""The rows of a database's first pull, kept as they arrive so that a kill loses one batch."""

import shutil
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

import polars as pl


class Pieces:
    """Parquet files of whole orders, in the order of their ids as text.

    What is there is thrown away if it is damaged, or was read for another `purpose`.

    Args:
        stem: What the files' names begin with.
        order: The column of the order's id.
        since: From which value changes must be read afterwards. If an earlier attempt is taken up, it is that one's.
    """

    def __init__(self, stem: Path, purpose: str, order: str, since: str) -> None:
        self.stem, self.purpose, self.order, self.since = stem, purpose, order, since
        self.last = ""
        """The id of the last order that an earlier attempt kept."""
        self.count = len(found := list(stem.parent.glob(f"{stem.name}.*.parquet")))
        with suppress(pl.exceptions.PolarsError, KeyError, FileNotFoundError):
            notes, ids = [], []
            for path in self.paths():
                notes.append(pl.read_parquet_metadata(path))
                ids.append(pl.read_parquet(path, glob=False)[order][-1])
            if notes and all(note["purpose"] == purpose for note in notes):
                self.since, self.last = notes[0]["since"], ids[-1]
        if not self.last:
            self.count = 0
            for path in found:
                path.unlink()

    def paths(self) -> list[Path]:
        """All that there should be, so that one which an erasure has deleted meanwhile is missed."""
        return [self._path(number) for number in range(self.count)]

    def extend(self, batches: Iterable[pl.DataFrame]) -> None:
        """Keep the rows that follow. An order that may go on in the next batch waits for it."""
        draft, notes = self.stem.with_suffix(".draft"), {"purpose": self.purpose, "since": self.since}
        for rows in filter(len, self._whole_orders(batches)):
            draft.touch(0o600)
            with draft.open("wb") as file:
                rows.write_parquet(file, compression="lz4", statistics=False, metadata=notes)
            draft.replace(self._path(self.count))
            self.count += 1

    def taken(self, scratch: Path) -> list[Path]:
        """Move them away, the last first, so that a kill leaves a beginning."""
        return [Path(shutil.move(path, scratch)) for path in self.paths()[::-1]][::-1]

    def _path(self, number: int) -> Path:
        return self.stem.with_suffix(f".{number}.parquet")

    def _whole_orders(self, batches: Iterable[pl.DataFrame]) -> Iterator[pl.DataFrame]:
        held = pl.DataFrame()
        for batch in filter(len, batches):
            rows = pl.concat([held, batch]) if len(held) else batch
            unfinished = rows[self.order] == rows[self.order][-1]
            held = rows.filter(unfinished)
            yield rows.filter(~unfinished)
        yield held
