import numpy as np
import pytest
from planted_tastes import planted
from scipy.sparse import csr_array
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.feature_selection import VarianceThreshold
from sklearn.metrics import adjusted_rand_score
from sklearn.pipeline import make_pipeline

from regulars import InputError
from regulars.segments.estimator import TasteClustering

MATRIX, TASTE = planted()


def test_a_clone_in_a_pipeline_labels_new_customers():
    pipeline = clone(make_pipeline(VarianceThreshold(), TasteClustering(variant="shi-malik")))
    pipeline.set_params(tasteclustering__n_clusters=5).fit(MATRIX[:1000])
    assert pipeline[-1].variant == "shi-malik"
    assert adjusted_rand_score(TASTE[1000:], pipeline.predict(MATRIX[1000:])) > 0.93


def test_every_form_of_a_matrix_gives_the_same_labels_and_is_left_alone():
    with_zeros = csr_array(MATRIX.toarray() + 1)
    with_zeros.data -= 1
    expected = TasteClustering().fit(MATRIX)
    assert expected.n_clusters_ == 5
    for form in (MATRIX.toarray().astype(int), MATRIX.tocsc(), with_zeros):
        np.testing.assert_array_equal(TasteClustering().fit_predict(form), expected.labels_)
    assert with_zeros.nnz == np.prod(MATRIX.shape)


def test_misuse_is_named():
    with pytest.raises(NotFittedError):
        TasteClustering().predict(MATRIX)
    with pytest.raises(ValueError, match="Negative"):
        TasteClustering().fit(-MATRIX)
    with pytest.raises(ValueError, match="10 features"):
        TasteClustering(5).fit(MATRIX).predict(MATRIX[:, :10])
    with pytest.raises(InputError, match="variant"):
        TasteClustering(variant="other").fit(MATRIX)
