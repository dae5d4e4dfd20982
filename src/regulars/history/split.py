"""The time split behind every backtest: what was known at some moment, and what came later."""

from datetime import date, datetime
from typing import NamedTuple

import numpy as np
import polars as pl

from regulars.history.shard import day_after


class Split(NamedTuple):
    """Two masks over a table's rows."""

    known: np.ndarray
    later: np.ndarray


def dated(rows: pl.DataFrame) -> np.ndarray:
    """False for each refund of unknown day. It is held at its order's time, but may have come at any time since."""
    return ~rows["undated"].fill_null(False).to_numpy() if "undated" in rows else np.ones(len(rows), bool)


def split_at(rows: pl.DataFrame, moment: date | datetime) -> Split:
    """Mark the rows that were known at a moment, and those that surely came later.

    Args:
        rows: A shard's lines, or any table with a `time` of dates or times and perhaps `undated`.
        moment: A date stands for the end of that day. A row at exactly a given time is later.

    An undated refund of an earlier order is on neither side, so that no model learns of it too soon.
    """
    before = (rows["time"] < (moment if isinstance(moment, datetime) else day_after(moment))).to_numpy()
    return Split(before & dated(rows), ~before)
