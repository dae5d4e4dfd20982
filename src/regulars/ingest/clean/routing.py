"""Bringing each order's rows together, since an order is cleaned whole.

Exports mostly list an order's lines side by side, so nearly all are cleaned in the batch of rows where they lie. Only
those whose number may also be in another batch are sent on, to be gathered by number.
"""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import NamedTuple
from uuid import uuid4

import numpy as np
import polars as pl

from regulars.core.record import save_array
from regulars.core.runs import run_starts
from regulars.engine import Engine
from regulars.engine.spill import Parcel, Spill, parcels_for, spill
from regulars.history.parts import Part
from regulars.history.records import Export
from regulars.ingest.clean.people import names_per_address, shared_addresses

SLOTS_A_ROW, MOST_SLOTS = 8, 1 << 28
"""Numbers that merely share a slot are sent on for nothing, which only takes time."""
GATHERED_BYTES = 48 << 20


class Place(NamedTuple):
    """A part, with its place among all the parts and that of its export among the exports."""

    part: Part
    number: int
    file: int


def batches_of(exports: Sequence[Export], rows: int) -> list[list[Place]]:
    """The exports' parts in order, in batches of up to so many rows."""
    batches: list[list[Place]] = []
    parts, room = ((part, file) for file, export in enumerate(exports) for part in export.parts), 0
    for number, (part, file) in enumerate(parts):
        if part.rows > room:
            batches.append([])
            room = rows
        batches[-1].append(Place(part, number, file))
        room -= part.rows
    return batches


def load_batch(batch: Sequence[Place], columns: Collection[str] | None = None) -> pl.DataFrame:
    """A batch's rows, with the `file` and `part` of each."""
    frames = (
        part.read(columns).with_columns(file=pl.lit(file, pl.UInt32), part=pl.lit(number, pl.UInt32))
        for part, number, file in batch
    )
    return pl.concat(frames, how="diagonal_relaxed")


def meeting_codes(rows: pl.DataFrame) -> pl.Series:
    """A hash that is the same for rows that may belong to one order, or repeat each other. It is never kept."""
    code, customer, time = pl.col("number").hash(), pl.col("customer"), pl.col("time")
    if rows["number"].has_nulls():
        visit = customer.str.to_lowercase().hash() ^ time.dt.date().hash(1)
        minute = time.dt.truncate("1m").hash()
        code = pl.when(pl.col("number").is_not_null()).then(code).when(customer.is_null()).then(minute)
        code = code.otherwise(visit)
    return rows.select(code).to_series()


@dataclass(frozen=True)
class Survey:
    """What only all the rows together show."""

    currencies: set[str]
    logs_actions: bool
    shared_addresses: list[int]
    slots: int
    crowded: Path | None
    """A bit for each slot, set where codes from several batches fall."""


class Signs(NamedTuple):
    """The currencies and actions in some rows, and their pairs of address and buyer's name."""

    currencies: set[str]
    actions: set[str]
    names: pl.DataFrame | None


def signs_in(rows: pl.DataFrame, cut: datetime) -> Signs:
    """Of the rows before `cut`."""
    real = (pl.col("time") < cut).fill_null(True) & (pl.col("reason").is_null() if "reason" in rows else True)

    def words(column: str) -> set[str]:
        return set(rows.select(pl.col(column).filter(real).drop_nulls().unique())[column]) if column in rows else set()

    return Signs(words("currency"), words("action"), names_per_address(rows.filter(real)) if "buyer" in rows else None)


def survey(batches: Sequence[list[Place]], cut: datetime, engine: Engine, known: Sequence[Signs] = ()) -> Survey:
    """Look over every batch, and add what is `known` of other rows."""
    slots = min(SLOTS_A_ROW * sum(place.part.rows for batch in batches for place in batch), MOST_SLOTS)
    uses, signs = np.zeros(slots if len(batches) > 1 else 0, np.uint8), list(known)
    for taken, found in engine.map(partial(_look, len(uses), cut), batches, "Finding orders"):
        uses[taken] = (uses[taken] != 0) + 1
        signs.append(found)
    crowded = engine.scratch / f"{uuid4().hex}.npy" if len(uses) else None
    if crowded:
        save_array(crowded, np.packbits(np.right_shift(uses, 1, out=uses), bitorder="little"))
    return Survey(
        currencies={code for some in signs for code in some.currencies},
        logs_actions=any(some.actions - {"purchase", "ignore"} for some in signs),
        shared_addresses=shared_addresses([some.names for some in signs if some.names is not None]),
        slots=slots,
        crowded=crowded,
    )


def _look(slots: int, cut: datetime, batch: list[Place]) -> tuple[np.ndarray, Signs]:
    rows = load_batch(batch, ["number", "time", "currency", "action", "buyer", "reason"])
    if "buyer" in rows or (slots and rows["number"].has_nulls()):
        rows = rows.with_columns(load_batch(batch, ["customer"])["customer"])
    codes = meeting_codes(rows).to_numpy() if slots else np.empty(0, np.uint64)
    return _slots(codes[run_starts(codes)], slots), signs_in(rows, cut)


def _slots(codes: np.ndarray, slots: int) -> np.ndarray:
    return ((codes >> 32) * np.uint64(slots) >> 32).astype(np.int32)


def set_apart(rows: pl.DataFrame, found: Survey, partitions: int, folder: Path) -> tuple[pl.DataFrame, Spill]:
    """The rows that can be cleaned in their batch, and the others, sent on to so many partitions."""
    if found.crowded is None:
        return rows, {}
    codes = meeting_codes(rows).to_numpy()
    slots = _slots(codes, found.slots)
    leaving = (np.load(found.crowded, mmap_mode="r")[slots >> 3] >> (slots & 7).astype(np.uint8) & 1).view(bool)
    destination = pl.Series(codes[leaving].astype(np.uint32) % partitions)
    return rows.filter(~leaving), spill(rows.filter(leaving), pl.lit(destination), folder)


def gatherings(spills: Iterable[Spill], partitions: int) -> Iterator[list[Parcel]]:
    """What was sent on, as tasks: each takes whole partitions, and several if they are small."""
    spills, task, size = list(spills), list[Parcel](), 0
    for parcels in (parcels_for(spills, n) for n in range(partitions)):
        more = sum(sum(parcel.sizes) for parcel in parcels)
        if task and size + more > GATHERED_BYTES:
            yield task
            task, size = [], 0
        task, size = task + parcels, size + more
    if task:
        yield task
