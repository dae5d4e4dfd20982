"""Rows handed from one round of tasks to the next, as files."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple
from uuid import uuid4

import numpy as np
import polars as pl

_TO, _REPEATS = "\0to", "\0repeats"


class Parcel(NamedTuple):
    """Where some rows lie in a file."""

    path: Path
    start: int
    sizes: tuple[int, ...]
    """The bytes of each table there: the rows, and then perhaps the runs of their other columns."""


Spill = dict[int, Parcel]
"""One task's rows, by the number of the task that is to read them."""


def spill(rows: pl.DataFrame, destination: pl.Expr, folder: Path, runs: Sequence[str] = ()) -> Spill:
    """Split rows by destination, keeping their order, into one new file.

    The columns in `runs` are written once for neighbours that agree in them all, as an order's lines do.
    """
    rows = rows.with_columns(destination.alias(_TO))
    tables = [rows.drop(runs)]
    if runs:
        shared = pl.col(_TO, *runs)
        firsts = rows.select(pl.any_horizontal(shared.ne_missing(shared.shift()))).to_series().arg_true()
        repeats = pl.Series(_REPEATS, np.diff(firsts.to_numpy(), append=len(rows)), pl.UInt32)
        tables.append(rows.select(shared)[firsts].with_columns(repeats))
    parts, parcels = [table.partition_by(_TO, as_dict=True, include_key=False) for table in tables], {}
    with (path := folder / uuid4().hex).open("wb", buffering=0) as file:
        for to in parts[0]:
            edges = [file.tell()]
            for of_table in parts:
                of_table[to].write_ipc_stream(file)
                edges.append(file.tell())
            parcels[to[0]] = Parcel(path, edges[0], tuple(np.diff(edges).tolist()))
    return parcels


def parcels_for(spills: Iterable[Spill], number: int) -> list[Parcel]:
    """Everything addressed to one task."""
    return [parcels[number] for parcels in spills if number in parcels]


def gather(parcels: Sequence[Parcel]) -> pl.DataFrame:
    """The rows of some parcels, in order. Columns that one lacks are null there."""
    read = []
    for path, start, sizes in parcels:
        with path.open("rb") as file:
            file.seek(start)
            read.append([pl.read_ipc_stream(file.read(size)) for size in sizes])
    rows, *shared = (pl.concat(frames, how="diagonal_relaxed", rechunk=True) for frames in zip(*read, strict=True))
    for runs in shared:
        rows = runs.drop(_REPEATS)[np.arange(len(runs), dtype=np.uint32).repeat(runs[_REPEATS].to_numpy())].hstack(rows)
    return rows


def discard(spills: Iterable[Spill]) -> None:
    """Free the disk once a round is over."""
    for path in {parcel.path for parcels in spills for parcel in parcels.values()}:
        path.unlink(missing_ok=True)
