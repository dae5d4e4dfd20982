import numpy as np
import pytest
from scipy.sparse import csr_array

from regulars.offers.neighbours import top_product


def whole_numbers(rng, shape, density, low=1):
    """Their sums are exact in float32, and full of ties."""
    return (rng.integers(low, 4, shape) * (rng.random(shape) < density)).astype(np.float32)


@pytest.mark.parametrize("density", [0, 0.01, 0.05, 0.6])
@pytest.mark.parametrize("k", [1, 10, 500])
@pytest.mark.parametrize("low", [1, -3])
def test_equals_sorting_the_dense_product(density, k, low):
    rng = np.random.default_rng(k)
    left, right = whole_numbers(rng, (300, 80), density, low), whole_numbers(rng, (80, 400), density, low)
    skip = whole_numbers(rng, (300, 400), 0.1)
    product = np.pad(np.maximum(left @ right, 0) * (skip == 0), [(0, 0), (0, k)])
    best = np.argsort(-product, axis=1, kind="stable")[:, :k]
    scores = np.take_along_axis(product, best, axis=1)
    for threads in (1, 3):
        top = top_product(csr_array(left), csr_array(right), k, skip=csr_array(skip), threads=threads)
        assert np.array_equal(top.scores, scores)
        assert np.array_equal(top.columns, np.where(scores > 0, best, -1))
    assert np.allclose(top.sparse(400).sum(axis=1), scores.sum(axis=1))


def test_no_rows_and_wrong_shapes():
    assert top_product(csr_array((0, 3)), csr_array((3, 5)), 2).columns.shape == (0, 2)
    with pytest.raises(ValueError, match="Cannot take"):
        top_product(csr_array((2, 4)), csr_array((3, 5)), 2)
