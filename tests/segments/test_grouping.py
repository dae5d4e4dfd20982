import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from planted_tastes import planted
from scipy import sparse
from sklearn.cluster import KMeans, SpectralClustering
from sklearn.metrics import adjusted_rand_score
from sklearn.metrics.pairwise import cosine_similarity, euclidean_distances

from regulars.segments import checks
from regulars.segments.checks import stability
from regulars.segments.grouping import Grouping, fit_grouping
from regulars.segments.kmeans import kmeans
from regulars.segments.settings import SegmentSettings
from regulars.segments.spectral import UNPLACED


def group(matrix, **settings):
    return fit_grouping(matrix, SegmentSettings(**settings))


@pytest.mark.parametrize(("tastes", "seed"), [(2, 1), (5, 2), (9, 3)])
def test_the_number_of_planted_tastes_is_found(tastes, seed):
    matrix, taste = planted(2500, tastes, 150, seed=seed)
    found = group(matrix)
    assert found.model.count == tastes
    assert adjusted_rand_score(taste, found.labels(matrix)) > 0.97
    assert found.gain.real and found.stability > 0.95


@pytest.mark.parametrize(("customers", "items", "picks"), [(30, 20, 6), (200, 60, 12), (2000, 40, 30), (500, 900, 20)])
@pytest.mark.parametrize("seed", [1, 2])
def test_no_structure_is_found_where_none_was_planted(customers, items, picks, seed):
    matrix, _ = planted(customers, 3, items, picks=picks, strength=0, seed=seed)
    assert group(matrix).model.count == 1
    assert not group(matrix, count=4).gain.real


def test_an_earlier_number_outlasts_a_lucky_rival_but_not_a_new_taste(monkeypatch):
    matrix, _ = planted(2500, 5, 150, seed=2)
    assert checks.choose_count(matrix, SegmentSettings(), earlier=4)[0] == 5
    alike = [checks.Gain(count=count, nats=nats, error=0.003) for count, nats in [(2, 0.038), (4, 0.035), (6, 0.030)]]
    monkeypatch.setattr(checks, "measure_gains", lambda *_: alike)
    assert [checks.choose_count(matrix, SegmentSettings(), earlier)[0] for earlier in (None, 6)] == [2, 6]


def test_tastes_are_found_when_everyone_has_bought_everything():
    taste = np.arange(400) % 2
    rates = np.array([[20, 20, 20, 1, 1, 1, 5, 5], [1, 1, 1, 20, 20, 20, 5, 5]])
    matrix = sparse.csr_array(1.0 + np.random.default_rng(0).poisson(rates[taste]))
    assert adjusted_rand_score(taste, group(matrix).labels(matrix)) == 1


def test_the_plain_method_agrees_with_scikit_learn():
    matrix, _ = planted(700)
    theirs = SpectralClustering(5, affinity="precomputed", random_state=0).fit_predict(cosine_similarity(matrix))
    ours = group(matrix, count=5, variant="shi-malik", weighting="plain").labels(matrix)
    assert adjusted_rand_score(theirs, ours) > 0.97


def test_euclidean_distance_groups_by_size_where_cosine_groups_by_taste():
    matrix, taste = planted(600, 2, picks=40)
    bulk = np.arange(600) % 3 == 0
    matrix = sparse.csr_array(matrix * np.where(bulk, 20, 1)[:, None])
    cosine, euclidean = (group(matrix, count=2, weighting="plain", distance=d) for d in ("cosine", "euclidean"))
    assert adjusted_rand_score(taste, cosine.labels(matrix)) > 0.97
    assert len(set(euclidean.labels(matrix)[~bulk])) == 1


@pytest.mark.parametrize("settings", [{}, {"polish": False}, {"variant": "shi-malik", "polish": False}])
def test_loners_and_islands_do_not_take_a_segment(settings):
    matrix, taste = planted()
    strays = sparse.block_diag([np.ones((3, 2)), sparse.eye_array(20), np.zeros((2, 1))])
    everyone = sparse.csr_array(sparse.block_diag([matrix, strays]))
    everyone.eliminate_zeros()
    found = group(everyone, count=5, **settings)
    assert adjusted_rand_score(taste, found.labels(everyone)[:1500]) > 0.93
    assert set(found.model.labels(everyone)[1500:]) == {UNPLACED}
    assert set(found.labels(everyone)[1500:]) == {found.mainstream}


def test_a_sample_labels_everyone():
    matrix, taste = planted(5000)
    found = group(matrix, sample=1000)
    assert found.fitted_on == 1000
    assert adjusted_rand_score(taste, found.labels(matrix)) > 0.95


def test_the_papers_recipe_reports_how_well_its_classifier_does(tmp_path):
    matrix, taste = planted(2400, 4)
    settings = {"count": 4, "weighting": "plain", "sample": 1200}
    group(matrix, method="sample-boost", **settings).save(tmp_path)
    found = Grouping.load(tmp_path)
    agreement = np.mean(found.labels(matrix) == group(matrix, **settings).labels(matrix))
    assert 0.9 < agreement < 1
    assert found.model.accuracy == pytest.approx(agreement, abs=0.04)
    assert found.model.naive_accuracy < 0.35
    assert min(found.stability, adjusted_rand_score(taste, found.labels(matrix))) > 0.85


@given(
    arrays(float, array_shapes(min_dims=2, max_dims=2, min_side=2, max_side=8), elements=st.sampled_from([0, 1, 3])),
    st.fixed_dictionaries(
        {
            "count": st.sampled_from([None, 1, 2]),
            "method": st.sampled_from(["spectral", "sample-boost"]),
            "variant": st.sampled_from(["ng-jordan-weiss", "shi-malik"]),
            "distance": st.sampled_from(["cosine", "euclidean"]),
            "weighting": st.sampled_from(["balanced", "plain"]),
        }
    ),
)
def test_any_tiny_shop_gets_a_label_for_everyone(counts, settings):
    buyers = (counts > 0).sum(axis=0)
    assume(buyers.max() > 1 and np.count_nonzero(buyers) > 1)
    found = group(matrix := sparse.csr_array(counts), **settings)
    assert set(found.labels(matrix)) <= set(range(settings["count"] or found.model.count))
    assert found.labels(matrix[:0]).shape == (0,)


@pytest.mark.parametrize(
    ("first", "second", "index"),
    [([0, 0, 1, 1, UNPLACED], [1, 1, 0, 0, 0], 1), ([0, 0, 1, 1, 1], [0] * 5, 0), ([0] * 5, [1] * 5, None)],
)
def test_stability_counts_the_placed_and_is_none_without_groups(first, second, index):
    fits = iter([lambda _: np.array(first), lambda _: np.array(second)])
    assert stability(sparse.csr_array(np.ones((5, 2))), lambda _: next(fits)) == index


@pytest.mark.filterwarnings("error")
def test_kmeans_gives_no_more_centres_than_there_are_distinct_points():
    points = np.repeat(np.eye(3), 50, axis=0) + np.random.default_rng(0).normal(0, 1e-15, (150, 3))
    assert len(kmeans(points, 5, starts=3, earlier=np.arange(150) % 5)) == 3


def test_kmeans_started_on_a_sample_is_as_tight_as_on_everyone():
    rng = np.random.default_rng(0)
    points = rng.normal(size=(8000, 6)) + 2 * rng.normal(size=(10, 6))[rng.integers(10, size=8000)]
    ours = euclidean_distances(points, kmeans(points, 10, starts=10), squared=True).min(axis=1).sum()
    assert ours < 1.005 * KMeans(10, n_init=10, random_state=0).fit(points).inertia_
