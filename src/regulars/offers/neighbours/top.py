"""The best few entries in each row of a sparse product, found without ever holding the product."""

from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from typing import Final, NamedTuple

import numpy as np
from scipy.sparse import csr_array

from regulars.core.threads import cores

_PLAIN: Final = ("C_CONTIGUOUS", "WRITEABLE")
_NO_TERMS = np.empty((0, 2), np.float32), np.empty((0, 2), np.float32)
_MOST_ROWS = 8192  # in one task, so that its keys stay in the cache
_LEAST_WORK = 200_000  # multiplications that are worth a task


class Top(NamedTuple):
    """Rows × k columns and their scores, best first. A row with fewer is padded with column -1 and score 0."""

    columns: np.ndarray
    scores: np.ndarray

    @classmethod
    def stacked(cls, tops: "list[Top]") -> "Top":
        """The rows of several, in order."""
        return cls(*(np.concatenate(parts) for parts in zip(*tops, strict=True)))

    def sparse(self, width: int) -> csr_array:
        """The same as a sparse array, whose rows stay best first."""
        real = self.columns >= 0
        pointers = np.zeros(len(real) + 1, np.int32 if real.size < 2**31 else np.int64)
        np.cumsum(real.sum(axis=1), out=pointers[1:])
        return csr_array((self.scores[real], self.columns[real], pointers), shape=(len(real), width))


class SimilarityTerms(NamedTuple):
    """Turns each non-zero product p into a similarity, from two numbers for its row, r, and two for its column, c.

    The similarity is p - r·c or, for `jaccard`, p / (r[0] + c[0] - p).
    """

    rows: np.ndarray
    columns: np.ndarray
    jaccard: bool = False


def top_product(
    left: csr_array,
    right: csr_array,
    k: int,
    *,
    skip: csr_array | None = None,
    terms: SimilarityTerms | None = None,
    threads: int | None = None,
) -> Top:
    """The k highest positive entries in each row of `left @ right`, in float32. Ties go to the earlier column.

    Args:
        left: Rows × inner.
        right: Inner × columns.
        k: How many to keep in each row.
        skip: Rows × columns, whose stored cells are left out.
        terms: What turns each product into a similarity before it is ranked.
        threads: By default one for each core. Give 1 from inside a shard; the result is the same for any number.
    """
    from regulars.offers.neighbours import kernel

    n_rows, width = left.shape[0], right.shape[1]
    if k < 1 or left.shape[1] != right.shape[0] or (skip is not None and skip.shape != (n_rows, width)):
        raise ValueError(f"Cannot take the top {k} of a {left.shape} by {right.shape} product")
    left_at, *left_cells = arrays_of(left)
    right_parts = arrays_of(right)
    skip_at, skip_index = (np.empty(0, np.int64), np.empty(0, np.uint32)) if skip is None else arrays_of(skip)[:2]
    form = kernel.PLAIN if terms is None else kernel.JACCARD if terms.jaccard else kernel.OFFSET
    row_terms, column_terms = (np.require(part, np.float32, _PLAIN) for part in (terms or _NO_TERMS)[:2])
    top = Top(np.empty((n_rows, k), np.int32), np.empty((n_rows, k), np.float32))

    def fill(span: tuple[int, int]) -> None:
        start, stop = span
        keys = np.zeros((stop - start, k), np.uint64)
        rows, skipped = (left_at[start : stop + 1], *left_cells), (skip_at[start : stop + 1], skip_index)
        kernel.fill_top(rows, right_parts, skipped, width, form, row_terms[start:stop], column_terms, keys)
        keys.sort(axis=1)
        top.columns[start:stop] = ~keys[:, ::-1].astype(np.int32)
        top.scores[start:stop] = (keys[:, ::-1] >> np.uint64(32)).astype(np.uint32).view(np.float32)

    threads = threads or cores()
    work = left.nnz * right.nnz // max(right.shape[0], 1)
    tasks = max(min(16 * threads, work // _LEAST_WORK) if threads > 1 else 1, -(-n_rows // _MOST_ROWS), 1)
    spans = list(pairwise(n_rows * task // tasks for task in range(tasks + 1)))
    if threads == 1 or tasks == 1:
        for span in spans:
            fill(span)
    else:
        with ThreadPoolExecutor(threads) as pool:
            list(pool.map(fill, spans))
    return top


def arrays_of(matrix: csr_array) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Pointers, indices and values: contiguous, writable and of fixed types, so that Numba compiles only once."""
    matrix = matrix.tocsr()
    indices = np.require(matrix.indices, np.int32, _PLAIN).view(np.uint32)
    return np.require(matrix.indptr, np.int64, _PLAIN), indices, np.require(matrix.data, np.float32, _PLAIN)
