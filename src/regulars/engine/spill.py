"""Rows handed from one round of tasks to the next, as files."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple
from uuid import uuid4

import polars as pl


class Parcel(NamedTuple):
    """Where some rows lie in a file."""

    path: Path
    start: int
    size: int


Spill = dict[int, Parcel]
"""One task's rows, by the number of the task that is to read them."""


def spill(rows: pl.DataFrame, destination: pl.Expr, folder: Path) -> Spill:
    """Split rows by destination, keeping their order, into one new file."""
    parts = rows.with_columns(destination.alias("\0to")).partition_by("\0to", as_dict=True, include_key=False)
    parcels = {}
    with (path := folder / uuid4().hex).open("wb", buffering=0) as file:
        for (number,), part in parts.items():
            start = file.tell()
            part.write_ipc_stream(file)
            parcels[number] = Parcel(path, start, file.tell() - start)
    return parcels


def parcels_for(spills: Iterable[Spill], number: int) -> list[Parcel]:
    """Everything addressed to one task."""
    return [parcels[number] for parcels in spills if number in parcels]


def gather(parcels: Sequence[Parcel]) -> pl.DataFrame:
    """The rows of some parcels, in order. Columns that one lacks are null there."""
    frames = []
    for path, start, size in parcels:
        with path.open("rb") as file:
            file.seek(start)
            frames.append(pl.read_ipc_stream(file.read(size)))
    return pl.concat(frames, how="diagonal_relaxed", rechunk=True)


def discard(spills: Iterable[Spill]) -> None:
    """Free the disk once a round is over."""
    for path in {parcel.path for parcels in spills for parcel in parcels.values()}:
        path.unlink(missing_ok=True)
