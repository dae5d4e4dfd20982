"""The compiled loops behind `top_product` and the correlation of ratings. Importing this loads Numba.

A score and its column are packed into one 64-bit key: the float's bits, which order as positive floats do, above the
column's complement. A larger key is then a higher score or, in a tie, an earlier column. Indices are unsigned, which
spares Numba its check for negative ones.
"""

import numpy as np

from regulars.core.jit import kernel

PLAIN, OFFSET, JACCARD = 0, 1, 2
_BLOCK = 32
_LOW = np.uint64(0xFFFFFFFF)
_ONE = np.uint64(1)
_HALF = np.uint64(32)


@kernel
def _keep_largest(keys: np.ndarray, held: np.uint64, k: np.uint64) -> None:
    """Move the k largest of the first `held` keys to the front, their smallest last: a quickselect with no branches."""
    low, high, wanted = np.uint64(0), held - _ONE, k - _ONE
    while low < high:
        middle = (low + high) >> _ONE
        pivot = keys[middle]
        keys[middle] = keys[high]
        split = low
        for at in range(low, high):
            key = keys[at]
            keys[at] = keys[split]
            keys[split] = key
            split += np.uint64(key > pivot)
        keys[high] = keys[split]
        keys[split] = pivot
        if split == wanted:
            return
        if split < wanted:
            low = split + _ONE
        else:
            high = split - _ONE


@kernel
def fill_top(
    left: tuple[np.ndarray, np.ndarray, np.ndarray],
    right: tuple[np.ndarray, np.ndarray, np.ndarray],
    skip: tuple[np.ndarray, np.ndarray],
    width: int,
    form: int,
    row_terms: np.ndarray,
    column_terms: np.ndarray,
    out: np.ndarray,
) -> None:
    """Write the keys of each row's best scores into `out`, unsorted. Matrices are (pointers, indices, values)."""
    left_at, left_index, left_value = left
    right_at, right_index, right_value = right
    skip_at, skip_index = skip
    k = np.uint64(out.shape[1])
    sums = np.zeros(width + _BLOCK, np.float32)
    found = np.empty(width + _BLOCK, np.uint32)
    keys = np.empty(2 * out.shape[1] + 16, np.uint64)
    cell = np.empty(1, np.float32)
    bits = cell.view(np.uint32)
    room = np.uint64(len(keys))
    for row in range(len(out)):
        work = 0
        for at in range(np.uint64(left_at[row]), np.uint64(left_at[row + 1])):
            inner, weight = np.int64(left_index[at]), left_value[at]
            work += right_at[inner + 1] - right_at[inner]
        n_found = np.uint64(0)
        sweep = work > width // 2  # then reading the whole row costs less than listing the columns touched
        for at in range(np.uint64(left_at[row]), np.uint64(left_at[row + 1])):
            inner, weight = np.int64(left_index[at]), left_value[at]
            start, stop = np.uint64(right_at[inner]), np.uint64(right_at[inner + 1])
            if sweep:
                for entry in range(start, stop):
                    sums[right_index[entry]] += weight * right_value[entry]
            else:
                for entry in range(start, stop):
                    column = right_index[entry]
                    before = sums[column]
                    found[n_found] = column
                    n_found += np.uint64(before == 0)
                    sums[column] = before + weight * right_value[entry]
        if len(skip_at):
            for at in range(skip_at[row], skip_at[row + 1]):
                sums[skip_index[at]] = 0
        if sweep:
            for place in range(np.uint64(width)):
                found[n_found] = place
                n_found += np.uint64(sums[place] != 0)

        held, least = np.uint64(0), np.float32(1e-30)
        for at in range(n_found):
            column = found[at]
            score = sums[column]
            sums[column] = 0
            if form != PLAIN and score != 0:
                if form == JACCARD:
                    score /= row_terms[row, 0] + column_terms[column, 0] - score
                else:
                    score -= row_terms[row, 0] * column_terms[column, 0] + row_terms[row, 1] * column_terms[column, 1]
            if score >= least:
                cell[0] = score
                keys[held] = (np.uint64(bits[0]) << _HALF) | (_LOW - np.uint64(column))
                held += _ONE
                if held == room:
                    _keep_largest(keys, held, k)
                    held = k
                    bits[0] = keys[k - _ONE] >> _HALF
                    least = cell[0]
        if held > k:
            _keep_largest(keys, held, k)
        for at in range(min(held, k)):
            out[row, at] = keys[at]


@kernel
def fill_correlations(
    left: tuple[np.ndarray, np.ndarray, np.ndarray],
    right: tuple[np.ndarray, np.ndarray, np.ndarray],
    width: int,
    centre: bool,
    shrink: float,
    out: tuple[np.ndarray, np.ndarray, np.ndarray],
) -> None:
    """Write, as a sparse matrix, the positive cosines of left's rows with right's columns over their shared cells.

    With `centre`, each side's mean over those cells is removed first, which gives Pearson's correlation.
    """
    left_at, left_index, left_value = left
    right_at, right_index, right_value = right
    out_at, out_index, out_value = out
    sums = np.zeros((width, 6))
    written = 0
    for row in range(len(left_at) - 1):
        for at in range(left_at[row], left_at[row + 1]):
            inner, a = np.int64(left_index[at]), np.float64(left_value[at])
            for entry in range(right_at[inner], right_at[inner + 1]):
                other, b = right_index[entry], np.float64(right_value[entry])
                for place, term in enumerate((1.0, a, b, a * a, b * b, a * b)):
                    sums[other, place] += term
        for column in range(width):
            if sums[column, 0] == 0:
                continue
            n, x, y, xx, yy, xy = sums[column]
            sums[column] = 0
            if centre:
                xx, yy, xy = xx - x * x / n, yy - y * y / n, xy - x * y / n
            if min(xx, yy, xy) > 1e-9:
                out_index[written] = column
                out_value[written] = xy / np.sqrt(xx * yy) * n / (n + shrink)
                written += 1
        out_at[row + 1] = written
