"""A short cut for the receipt of one large export, whose rows need not be kept and so need not be written at all.

Each piece cleans the orders that lie within it as soon as it is parsed. That is valid only if no other piece has their
numbers, and if nothing turns up that changes how rows are cleaned. Both are checked afterwards.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from regulars.core.runs import run_starts
from regulars.history.ids import distinct, has_repeats
from regulars.ingest.clean.cleaning import Cleaned, Cleaning, clean_rows
from regulars.ingest.clean.routing import Signs, signs_in


class Early(NamedTuple):
    """What a piece cleaned, with hashes of the order numbers that it `kept` and of those that it `sent` on."""

    cleaned: Cleaned
    signs: Signs
    kept: np.ndarray
    sent: np.ndarray


def clean_early(job: Cleaning, rows: pl.DataFrame) -> tuple[pl.DataFrame, Early]:
    """Clean all but the first order, the last, and rows without a number; those are returned."""
    codes = rows["number"].hash().to_numpy()
    numbered = rows["number"].is_not_null().to_numpy()
    edges = codes[numbered][[0, -1]] if numbered.any() else codes[:0]
    inner = numbered & ~np.isin(codes, edges)
    kept = distinct(codes[inner & run_starts(codes)])
    places = np.flatnonzero(inner)
    together = len(places) and places[-1] - places[0] + 1 == len(places)
    within = rows.slice(int(places[0]), len(places)) if together else rows.filter(inner)
    cleaned = clean_rows(job, within.with_columns(file=pl.lit(0, pl.UInt32), part=pl.lit(0, pl.UInt32)))
    return rows[np.flatnonzero(~inner)], Early(cleaned, signs_in(within, job.cut), kept, edges)


def stand_apart(pieces: Sequence[Early]) -> bool:
    """Whether every order that was cleaned early was whole."""
    runs = [distinct(np.concatenate([piece.sent for piece in pieces])), *(piece.kept for piece in pieces)]
    bounds = np.arange(1, 64, dtype=np.uint64) << 58  # a range of hashes at a time fits the processor's cache
    ranges = zip(*(np.split(run, np.searchsorted(run, bounds)) for run in runs), strict=True)
    return not any(has_repeats(np.concatenate(parts)) for parts in ranges)
