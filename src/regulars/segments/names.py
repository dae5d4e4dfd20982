"""Naming segments after the products that set them apart."""

from collections.abc import Sequence

import numpy as np
import polars as pl
from scipy.sparse import csr_array

EVERYONE = "All customers"
LISTED = 30


def distinctive(tastes: csr_array, names: pl.Series) -> list[list[int]]:
    """For each row of segments × items, the items that it buys more of than the shop, the most telling first.

    An item with share p of the segment's purchases and q of the shop's scores p·log(p/q), so it must be both common
    and unusual. Items of one name, such as sizes, count together, and the best seller stands for them.
    """
    family = names.rank("dense").to_numpy().astype(np.int64) - 1
    sold = tastes.sum(axis=0)
    by_sales = np.argsort(-sold, kind="stable")
    best_seller = by_sales[np.unique(family[by_sales], return_index=True)[1]]
    overall = np.bincount(family, sold) / sold.sum()
    found = []
    for segment in range(tastes.shape[0]):
        row = tastes[[segment]]
        share = np.bincount(family[row.indices], row.data / row.data.sum(), len(overall))
        more = np.flatnonzero(share > overall * 1.001)
        score = share[more] * np.log(share[more] / overall[more])
        found.append(best_seller[more[np.argsort(-score, kind="stable")[:LISTED]]].tolist())
    return found


def name_after(products: Sequence[str], segment: int, taken: Sequence[str]) -> str:
    """The products' names, with the segment's id if that does not yet make a name of its own."""
    name = " + ".join(products) or f"Segment {segment}"
    return f"{name} ({segment})" if name in taken else name
