"""Customers × items matrices with known groups."""

import numpy as np
import polars as pl
from scipy.sparse import csr_array


def planted(customers=1500, tastes=5, items=60, *, picks=12, strength=0.7, seed=1):
    """Each customer picks from their taste's menu, or with chance 1 - `strength` from a common one."""
    rng = np.random.default_rng(seed)
    menus = strength * rng.dirichlet(np.full(items, 0.05), tastes) + (1 - strength) * rng.dirichlet(np.ones(items))
    taste = rng.integers(tastes, size=customers)
    counts = rng.multinomial(3 + rng.poisson(picks - 3, customers), menus[taste])
    return csr_array(counts.astype(np.float32)), taste


def as_orders(matrix):
    """A one-line order for each count, with ids that sort as the rows and columns do."""
    cells = matrix.tocoo()
    row, column = (np.repeat(axis, cells.data.astype(int)) for axis in (cells.row, cells.col))
    return pl.DataFrame({"customer": row, "item": column}).select(
        customer="c" + pl.col("customer").cast(pl.String).str.zfill(6),
        item="p" + pl.col("item").cast(pl.String).str.zfill(6),
        order=pl.int_range(pl.len()).cast(pl.String),
        time=pl.datetime(2025, 1, 1) + pl.duration(days=pl.int_range(pl.len()) % 300),
    )
