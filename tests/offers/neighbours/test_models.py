"""Both models against the thesis's formulas, worked pair by pair on dense arrays."""

import numpy as np
import pytest
from scipy.sparse import csr_array

from regulars.core.errors import InputError
from regulars.offers.neighbours import NeighbourSettings, fit_item_knn, fit_user_knn

EVERY_VARIANT = pytest.mark.parametrize(
    "settings",
    [
        NeighbourSettings(similarity=similarity, data=data, k=6, shrink=shrink, most_orders=9)
        for similarity in ("cosine", "pearson", "adjusted-cosine", "jaccard")
        for data, shrink in (("binary", 0), ("count", 0), ("rating", 0), ("rating", 10))
    ],
    ids=lambda settings: f"{settings.similarity}-{settings.data}-{settings.shrink}",
)


@pytest.fixture(scope="module")
def dense():
    rng = np.random.default_rng(0)
    values = rng.integers(1, 6, (40, 30)) * (rng.random((40, 30)) < 0.35)
    values[:, 7] = 0  # never bought
    return values.astype(float)


def similarities(rows, settings):
    rows = (rows > 0) * 1.0 if settings.data == "binary" else rows
    rated = settings.data == "rating"
    means = rows.sum(0) / (np.maximum((rows > 0).sum(0), 1) if rated else len(rows))

    def one(x, y):
        shared = (x > 0) & (y > 0)
        if not shared.any():
            return 0
        if settings.similarity == "jaccard":
            return shared.sum() / ((x > 0) | (y > 0)).sum()
        weight = 1
        if settings.similarity == "adjusted-cosine":
            x, y = x - means, y - means
        if rated and settings.similarity != "cosine":
            x, y, weight = x[shared], y[shared], shared.sum() / (shared.sum() + settings.shrink)
        if settings.similarity == "pearson":
            x, y = x - x.mean(), y - y.mean()
        size = np.linalg.norm(x) * np.linalg.norm(y)
        return max(weight * (x @ y) / size, 0) if size > 1e-9 else 0

    return np.array([[one(x, y) for y in rows] for x in rows])


def assert_best(found, expected, k):
    """The kept cells have the right values, and are the k highest of their rows."""
    assert np.allclose(found[found > 0], expected[found > 0], atol=1e-5)
    assert np.allclose(np.sort(found)[:, -k:], np.sort(expected)[:, -k:], atol=1e-5)
    assert (found > 0).sum(1).max() == k


def baseline(dense):
    rated, mean = dense > 0, dense[dense > 0].mean()
    item = mean + ((dense - mean) * rated).sum(0) / (rated.sum(0) + 5)
    return item + (((dense - item) * rated).sum(1) / (rated.sum(1) + 5))[:, None]


@EVERY_VARIANT
@pytest.mark.parametrize("fit", [fit_item_knn, fit_user_knn])
def test_equals_brute_force(dense, settings, fit, tmp_path):
    matrix = csr_array(dense)
    fitted = fit(matrix, settings)
    fitted.save(tmp_path)
    model = type(fitted).load(tmp_path)
    if fit is fit_item_knn:
        near = model.neighbours.toarray()
        assert_best(near, similarities(dense.T, settings) * (1 - np.eye(30)), 6)
    else:
        near = model.nearest(matrix).sparse(40).toarray()
        assert_best(near, similarities(dense, settings), 6)

    values = (dense > 0) * 1.0 if settings.data == "binary" else dense
    scores = values @ near if fit is fit_item_knn else near @ values
    assert_best(model.top(matrix, 3, skip=matrix).sparse(30).toarray(), scores * (dense == 0), 3)
    for row in (0, 11):
        bought = np.flatnonzero(dense[row])
        assert np.allclose(model.scores(bought, dense[row, bought]), scores[row], atol=1e-4)

    if settings.data == "rating":
        rated = dense > 0
        surprise = (dense - baseline(dense)) * rated
        total, weight = (surprise @ near.T, rated @ near.T) if fit is fit_item_knn else (near @ surprise, near @ rated)
        expected = (baseline(dense) + total / (weight + 0.5)).clip(1, 5)
        assert np.allclose(model.predict(matrix, csr_array(~rated)), expected[~rated], atol=1e-4)
    else:
        with pytest.raises(InputError, match="predicts no ratings"):
            model.predict(matrix, matrix)


def two_tastes():
    """Even customers buy items 0-9, and odd ones 10-19. Item 20 is bought by a few of the odd."""
    rng = np.random.default_rng(1)
    bought = rng.random((400, 21)) < 0.5
    bought[::2, 10:], bought[1::2, :10], bought[40:, 20] = False, False, False
    return bought * 1.0


@pytest.mark.parametrize("fit", [fit_item_knn, fit_user_knn])
def test_a_cart_alone_finds_its_kind_and_nothing_finds_nothing(fit):
    model = fit(csr_array(two_tastes()))
    scores = model.scores([], [], cart=[3, 4])
    assert scores[:10].min() > 0 == scores[10:].max()
    assert not model.scores([], []).any()
    assert model.top(csr_array((0, 21)), 5).columns.shape == (0, 5)


@pytest.mark.parametrize("fit", [fit_item_knn, fit_user_knn])
def test_a_flood_of_orders_does_not_lift_a_product(fit):
    flood = np.zeros((1, 21))
    flood[0, [3, 20]] = 10_000
    matrix = csr_array(np.vstack([two_tastes(), flood]))

    def rank(**changes):
        scores = fit(matrix, NeighbourSettings(data="count", k=200, **changes)).scores([], [], cart=[3])
        return (scores > scores[20]).sum()

    assert rank() >= 9
    assert rank(most_orders=10_000) <= 1


def test_user_knn_keeps_a_bounded_sample():
    assert fit_user_knn(csr_array(two_tastes()), NeighbourSettings(most_customers=75, k=5)).customers.shape == (75, 21)


@EVERY_VARIANT
@pytest.mark.parametrize("fit", [fit_item_knn, fit_user_knn])
@pytest.mark.parametrize("shape", [(0, 4), (3, 4)])
def test_no_history_at_all(settings, fit, shape):
    model = fit(csr_array(shape, dtype=np.float32), settings.model_copy(update={"k": None}))
    assert model.scores([1], [1], cart=[2]).tolist() == [0, 0, 0, 0]
