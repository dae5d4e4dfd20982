"""Sparse item-item similarities: cosine, EASE, and adjacent ids."""

import numpy as np
import polars as pl
from scipy import linalg, sparse
from scipy.sparse import csr_array

from regulars.offers.catalogue import Catalogue
from regulars.offers.neighbours import top_product
from regulars.offers.neighbours.data import rows_of
from regulars.offers.neighbours.top import arrays_of

PAIRS = 150
RIDGE_ITEMS = 2500
RIDGE_LINKS = 100
ID_NEIGHBOURS = 8


def scaled(matrix: csr_array, rows: np.ndarray | None = None, columns: np.ndarray | None = None) -> csr_array:
    """The matrix with each row and column multiplied by its factor."""
    values = matrix.data.astype(np.float32)
    if rows is not None:
        values *= rows[rows_of(matrix)]
    if columns is not None:
        values *= columns[matrix.indices]
    return csr_array((values, matrix.indices, matrix.indptr), shape=matrix.shape)


def cosines(matrix: csr_array, roots: np.ndarray) -> csr_array:
    """Products × products: each column's highest cosines, best first, with `roots` as the columns' norms."""
    unit, n_items = scaled(matrix, columns=1 / roots), matrix.shape[1]
    itself = sparse.eye_array(n_items, dtype=np.float32, format="csr")
    return top_product(unit.T.tocsr(), unit, min(PAIRS, n_items), skip=itself).sparse(n_items)


def ridge(matrix: csr_array, strength: float) -> csr_array:
    """EASE among the heaviest columns: each is regressed on the others. Rows keep their largest weights, in order.

    The penalty is `strength` times the mean of the Gram matrix's diagonal.
    """
    n_items = matrix.shape[1]
    weight = np.bincount(matrix.indices, matrix.data**2, n_items)
    head = np.argsort(-weight, kind="stable")[: min(RIDGE_ITEMS, np.count_nonzero(weight))]
    if len(head) < 2:
        return csr_array((n_items, n_items), dtype=np.float32)
    gram = _gram(matrix[:, head])
    gram[np.diag_indices_from(gram)] += strength * weight[head].mean()
    factor, _ = linalg.lapack.spotrf(gram.T, overwrite_a=True)
    upper, _ = linalg.lapack.spotri(factor, overwrite_c=True)
    weights = upper + upper.T
    weights *= -2 / weights.diagonal()
    np.fill_diagonal(weights, 0)
    k = min(RIDGE_LINKS, len(head) - 1)
    sizes = np.abs(weights, order="C")
    largest = np.argpartition(sizes, -k, axis=1)[:, -k:]
    largest = np.take_along_axis(largest, np.lexsort((largest, -np.take_along_axis(sizes, largest, 1))), 1)
    by_item = np.argsort(head)
    starts = np.r_[0, np.cumsum(np.bincount(head, minlength=n_items) * k)]
    cells = np.take_along_axis(weights, largest, 1)[by_item].ravel(), head[largest[by_item]].ravel(), starts
    return csr_array(cells, shape=(n_items, n_items))


def _gram(matrix: csr_array) -> np.ndarray:
    """The lower triangle of the columns' dot products."""
    from regulars.offers.blend.gram import add_lower_triangle

    by_column, gram = matrix.T.tocsr(), np.zeros((matrix.shape[1],) * 2, np.float32)
    add_lower_triangle(arrays_of(by_column), arrays_of(by_column.T), gram)
    return gram


def id_neighbours(catalogue: Catalogue, sold: np.ndarray) -> csr_array:
    """Each product's neighbours in the order of ids, nearest first: shops number a range's variants in a row."""
    parts = catalogue.table["item"].str.extract_groups(r"(?s)^(\D*)(\d{0,18})(.*)$").struct.unnest()
    order = parts.select(pl.arg_sort_by("1", pl.col("2").cast(pl.Int64, strict=False), "3", maintain_order=True))
    ordered = order.to_series().to_numpy()
    ordered = ordered[sold[ordered]]
    place = np.zeros(len(sold), np.int64)
    place[ordered] = np.arange(len(ordered))
    steps = np.array([step * side for step in range(1, ID_NEIGHBOURS // 2 + 1) for side in (1, -1)])
    others = place[:, None] + steps
    real = sold[:, None] & (others >= 0) & (others < len(ordered))
    values = np.broadcast_to(1 / np.abs(steps), others.shape)[real].astype(np.float32)
    return csr_array((values, ordered[others[real]], np.r_[0, real.sum(axis=1).cumsum()]), shape=(len(sold),) * 2)
