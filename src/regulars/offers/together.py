"""Products that are bought together more often than chance would have it."""

import numpy as np
import polars as pl
from scipy.sparse import eye_array

from regulars.offers.baskets import Baskets
from regulars.offers.neighbours import top_product

LARGEST_ORDER = 1000
PARTNERS = 20
SHOWN = 15


def bought_together(baskets: Baskets, names: list[str]) -> pl.DataFrame:
    """The pairs with the most orders above chance, each with the rarer product first. A product leads one pair."""
    matrix = baskets.matrix[baskets.sizes <= LARGEST_ORDER]
    orders = np.bincount(matrix.indices, minlength=len(names))
    itself = eye_array(len(names), dtype=np.float32, format="csr")
    cells = top_product(matrix.T.tocsr(), matrix, PARTNERS, skip=itself).sparse(len(names)).tocoo()
    first, second, both = cells.row, cells.col, cells.data.astype(np.int64)
    chance = orders[first] * orders[second] / max(matrix.shape[0], 1)
    rarer = (orders[first] < orders[second]) | ((orders[first] == orders[second]) & (first < second))
    kept = np.flatnonzero(rarer & (both - chance > 4 * np.sqrt(chance)) & (both >= 5))
    kept = kept[np.argsort((chance - both)[kept], kind="stable")]
    kept = kept[np.sort(np.unique(first[kept], return_index=True)[1])[:SHOWN]]
    named = pl.Series(names)
    return pl.DataFrame(
        {
            "product": named.gather(first[kept]),
            "partner": named.gather(second[kept]),
            "orders": both[kept],
            "share": both[kept] / orders[first[kept]],
            "lift": both[kept] / chance[kept],
        }
    ).sort("orders", descending=True, maintain_order=True)
