"""Item cold start: a product that has not sold borrows the score of the one with the most similar name."""

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from regulars.core.record import Record
from regulars.offers.catalogue import Catalogue
from regulars.offers.neighbours import top_product

BORROWED = 0.4
FEW = 10
MOST_BORROWERS = 3


class ColdStart(Record):
    """Which sold product stands in for each unsold one."""

    stand_ins: np.ndarray
    """For each product, itself or, if it has not sold, its lookalike."""
    heirs: np.ndarray
    """For each product, the next new one that borrows from it, or -1."""
    share: float
    """The part of its stand-in's score that a product gets. It is small if many are unsold, as that is dead stock."""

    @classmethod
    def none(cls, n_items: int) -> "ColdStart":
        """No stand-ins, for a backtest, since the catalogue of an earlier day is not known."""
        return cls(stand_ins=np.arange(n_items, dtype=np.int32), heirs=np.full(n_items, -1, np.int32), share=0)

    @classmethod
    def fit(cls, catalogue: Catalogue, popularity: np.ndarray) -> "ColdStart":
        """Match by the words of the name and the category. Among equals the better seller wins."""
        found = cls.none(len(catalogue))
        unsold = (
            (popularity == 0) & (catalogue.table["orders"].to_numpy() == 0) & (catalogue.canonical == found.stand_ins)
        )
        new, sold = np.flatnonzero(unsold), np.argsort(-popularity, kind="stable")[: np.count_nonzero(popularity)]
        if not len(new):
            return found
        words = _words(catalogue)
        nearest = top_product(words[new], words[sold].T.tocsr(), 1).columns[:, 0]
        lines: dict[int, list[int]] = {}
        for item, lookalike in zip(new[nearest >= 0].tolist(), sold[nearest[nearest >= 0]].tolist(), strict=True):
            found.stand_ins[item] = lookalike
            if len(line := lines.setdefault(lookalike, [lookalike])) <= MOST_BORROWERS:
                found.heirs[line[-1]] = item
                line.append(item)
        return found.model_copy(update={"share": BORROWED * min(1, FEW / len(new))})


def _words(catalogue: Catalogue) -> csr_array:
    """Products × words, by inverse frequency. A name that only repeats the id has no words."""
    name = pl.when(pl.col("name") != pl.col("item")).then("name").otherwise(pl.lit(""))
    terms = pl.concat_list(name.str.to_lowercase().str.extract_all(r"\w{2,}"), " " + pl.col("category"))
    cells = catalogue.table.select(word=terms).with_row_index().explode("word").drop_nulls().unique(maintain_order=True)
    weight = (1 + len(catalogue) / pl.len().over("word")).log()
    cells = cells.select("index", pl.col("word").rank("dense"), weight=weight.cast(pl.Float32))
    rows, columns, weights = (column.to_numpy() for column in cells)
    shape = len(catalogue), int(columns.max(initial=0)) + 1
    return csr_array((weights, (rows.astype(np.int32), columns.astype(np.int32))), shape=shape)
