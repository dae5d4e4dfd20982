"""Customers × items matrices: from order lines, as each kind of data, and split for a holdout."""

from copy import copy

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from regulars.core.errors import UnsupportedError
from regulars.engine import mix
from regulars.history import Shard
from regulars.offers.neighbours.settings import NeighbourSettings

HELD_OUT = 1 / 3


def ratings_of(shard: Shard) -> csr_array:
    """Each customer's latest rating of each item, so that rating again and again gains no weight."""
    if "rating" not in shard.lines:
        raise UnsupportedError('Neighbours with data = "rating" need ratings. Add --map rating=COLUMN.')
    rated = shard.lines.select("time", "item", "rating", row=pl.Series(shard.rows)).filter(pl.col("row") >= 0)
    latest = rated.drop_nulls().drop_nans().sort("time", "rating").unique(["row", "item"], keep="last")
    rows, items, ratings = (column.to_numpy() for column in latest.select("row", "item", "rating"))
    return csr_array((ratings.astype(np.float32), (rows, items)), shape=(len(shard.customers), shard.n_items))


def as_data(values: np.ndarray, settings: NeighbourSettings) -> np.ndarray:
    """Counts or ratings as the model sees them. One account has one vote on a product, or a capped count."""
    if settings.data == "binary":
        return np.ones(len(values), np.float32)
    return (np.minimum(values, settings.most_orders) if settings.data == "count" else values).astype(np.float32)


def prepared(matrix: csr_array, settings: NeighbourSettings) -> csr_array:
    """`as_data` for a matrix. Its stored cells are what was bought or rated, so a rating may be 0."""
    return with_values(matrix, as_data(matrix.data, settings))


def with_values(matrix: csr_array, values: np.ndarray | float) -> csr_array:
    """A copy of the matrix whose stored cells hold these values, as float32."""
    other = copy(matrix)  # the constructor's checks would be most of a single call
    other.data = np.full(matrix.nnz, values, np.float32) if np.isscalar(values) else np.asarray(values, np.float32)
    return other


def rows_of(matrix: csr_array) -> np.ndarray:
    """The row of each stored cell."""
    return np.repeat(np.arange(matrix.shape[0], dtype=np.int32), np.diff(matrix.indptr))


def only(matrix: csr_array, keep: np.ndarray) -> csr_array:
    """The matrix with just the stored cells that the mask `keep` marks."""
    pointers = np.concatenate([[0], np.cumsum(keep)])[matrix.indptr].astype(matrix.indptr.dtype)
    return csr_array((matrix.data[keep], matrix.indices[keep], pointers), shape=matrix.shape)


def first_in_each_row(matrix: csr_array, most: int) -> csr_array:
    """The matrix with at most that many stored cells in a row, keeping the first."""
    return only(matrix, np.arange(matrix.nnz) - matrix.indptr[rows_of(matrix)] < most)


def split_at_random(matrix: csr_array, seed: int = 0) -> tuple[csr_array, csr_array]:
    """The thesis's holdout: two thirds of the cells to learn from, and a third to test on."""
    cells = rows_of(matrix).astype(np.uint64) * np.uint64(matrix.shape[1]) + matrix.indices.astype(np.uint64)
    hidden = mix(mix(cells) + np.uint64(seed)) < np.uint64(HELD_OUT * 2**64)
    return only(matrix, ~hidden), only(matrix, hidden)


def evenly_spaced(rows: np.ndarray, most: int) -> np.ndarray:
    """At most that many of the rows, evenly spaced. Customers are in hash order, so this is a random sample."""
    return rows if len(rows) <= most else rows[np.arange(most) * len(rows) // most]
