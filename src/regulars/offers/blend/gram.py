"""The kernel that multiplies a sparse matrix by itself, at a quarter of SciPy's cost. Importing this loads Numba."""

import numpy as np

from regulars.core.jit import kernel


@kernel
def add_lower_triangle(by_column: tuple, by_row: tuple, gram: np.ndarray) -> None:
    """Add each column's dot products with itself and the earlier ones. Each row's columns must be in order."""
    (column_starts, rows, weights), (row_starts, columns, values) = by_column, by_row
    stops = row_starts.copy()
    for column in range(len(gram)):
        sums = gram[column]
        for cell in range(column_starts[column], column_starts[column + 1]):
            row, weight = rows[cell], weights[cell]
            stops[row] += 1
            for at in range(np.uint64(row_starts[row]), np.uint64(stops[row])):
                sums[columns[at]] += weight * values[at]
