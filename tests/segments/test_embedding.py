import numpy as np
import pytest
from planted_tastes import planted
from scipy.linalg import eigh
from scipy.sparse import csr_array
from scipy.spatial.distance import pdist
from sklearn.metrics.pairwise import cosine_similarity
from sklearn.preprocessing import normalize

from regulars.segments.embedding import fit_embedding
from regulars.segments.settings import SegmentSettings

TABLE_2 = csr_array(np.array([[20.0, 3, 5, 10], [7, 1, 2, 1], [7, 2, 5, 14]]))
SHAPES = [(300, 40), (40, 300), (600, 1500), (900, 700)]  # both sides, by the dense and the sparse solver


def points(matrix, dimensions, **settings):
    return fit_embedding(matrix, dimensions, SegmentSettings(**settings)).points(matrix)


def assert_same_but_for_signs(ours, theirs):
    np.testing.assert_allclose(ours * np.sign((ours * theirs).sum(axis=0)), theirs, atol=1e-5 * np.abs(theirs).max())


def test_euclidean_distances_are_those_of_the_papers_table_2():
    ab, ca, bc = pdist(points(TABLE_2, 3, distance="euclidean", weighting="plain"))
    assert (ab, bc, ca) == pytest.approx((16.22, 13.38, 13.64), abs=0.005)


def test_cosines_follow_from_the_papers_table_2():
    """The paper prints 0.9183, 0.5848 and 0.7947: the same order, but not what its table gives."""
    embedding = fit_embedding(TABLE_2, 3, SegmentSettings(variant="shi-malik", weighting="plain"))
    vectors = embedding.points(TABLE_2)
    degrees = np.diag(np.linalg.inv(vectors @ vectors.T))
    scaled = degrees[:, None] * vectors / np.linalg.norm(embedding.directions, axis=0)
    similarity = scaled @ scaled.T  # W = D U Λ Uᵀ D
    assert similarity[[0, 1, 2], [1, 2, 0]] == pytest.approx([0.9511, 0.6109, 0.8130], abs=5e-5)


@pytest.mark.parametrize(("customers", "items"), SHAPES)
def test_both_variants_match_a_dense_eigendecomposition(customers, items):
    matrix, _ = planted(customers, 4, items, picks=25)
    similarity = cosine_similarity(matrix.astype(float))
    degrees = np.diag(similarity.sum(axis=1))
    _, generalised = eigh(degrees - similarity, degrees, subset_by_index=[0, 3])
    assert_same_but_for_signs(points(matrix, 4, variant="shi-malik", weighting="plain"), generalised)

    root = np.diag(similarity.sum(axis=1) ** -0.5)
    _, symmetric = eigh(np.eye(customers) - root @ similarity @ root, subset_by_index=[0, 3])
    assert_same_but_for_signs(points(matrix, 4, weighting="plain"), normalize(symmetric))


@pytest.mark.parametrize(("customers", "items"), SHAPES)
def test_the_default_matches_a_dense_regularised_eigendecomposition(customers, items):
    matrix, _ = planted(customers, 4, items, picks=25)
    counts = matrix.toarray().astype(float)
    counts = counts[:, counts.any(axis=0)]
    variety = (counts > 0).sum(axis=1)
    trust = np.sqrt(variety / (variety + 30))
    similarity = cosine_similarity(np.log1p(counts) * np.log1p(customers / (counts > 0).sum(axis=0)))
    similarity *= np.outer(trust, trust)
    degrees = similarity.sum(axis=1) + similarity.sum(axis=1).mean()
    values, vectors = eigh(similarity / np.sqrt(np.outer(degrees, degrees)))
    assert_same_but_for_signs(points(matrix, 4), normalize((vectors * np.sqrt(values.clip(0)))[:, :-5:-1]))


def test_no_dimension_is_made_up_beyond_the_rank():
    two_kinds = csr_array(np.tile([[1.0, 1, 0, 0], [0, 0, 1, 1]], (10, 1)))
    assert points(two_kinds, 4, weighting="plain").shape == (20, 2)
