"""The blend's parts against plain calculations."""

import numpy as np
import pytest
from numba import njit
from scipy.sparse import csr_array, random_array
from scipy.special import log_softmax, softmax

from regulars.offers.baskets import DAY, Query
from regulars.offers.blend import candidates, learning, links, scoring
from regulars.offers.blend.layout import Link, Signal
from regulars.offers.blend.learning import priority_sample
from regulars.offers.blend.network import STEP, RankingNetwork
from regulars.offers.request import Request
from regulars.offers.selection import choose
from regulars.stats.intervals import clustered_share


def test_ridge_weights_are_each_column_regressed_on_the_others():
    matrix = random_array((300, 12), density=0.3, format="csr", rng=0, dtype=np.float32)
    dense, found = matrix.toarray().astype(float), links.ridge(matrix, 0.5)
    penalty = 0.5 * (dense**2).sum(axis=0).mean()
    for column in range(12):
        others = np.delete(dense, column, axis=1)
        weights = np.linalg.solve(others.T @ others + penalty * np.eye(11), others.T @ dense[:, column])
        assert found.toarray()[:, column] == pytest.approx(np.insert(weights, column, 0), abs=1e-5)
    assert (np.diff(np.abs(found.data).reshape(12, 11)) <= 0).all()


def test_the_compiled_network_follows_its_formula():
    random = np.random.default_rng(0)
    used, scales, signals = [1, 4, 5, 9, 12], random.uniform(1, 50, 5), random.normal(size=(13, 700))
    weights, biases, outputs = random.normal(size=(4, 5)) / 5, random.normal(size=4), np.array([1, 0.5, -0.5, 1])
    signals, scores = signals.astype(np.float32), np.empty(700, np.float32)
    scoring.score_candidates(RankingNetwork.of(used, scales, weights, biases, outputs).packed, signals, 3, 690, scores)
    values = signals[used, 3:690].T
    inputs = np.vectorize(scoring.level.py_func)(values, scales.astype(np.float32))
    assert inputs == pytest.approx(np.sign(values) * np.log2(1 + np.abs(values) * scales), abs=0.09)
    units = inputs @ weights.T + biases
    expected = softmax(units[:, 0] + np.maximum(units[:, 1:], 0) @ outputs[1:])
    assert scores[3:690] == pytest.approx(expected, rel=1e-3) and not scores[:3].any()


def test_the_quick_exponential_has_five_digits():
    powers = -np.r_[np.linspace(0, 60, 100_001), 1e30].astype(np.float32)
    found = njit(lambda values: [scoring.exp_below_zero(value) for value in values])(powers)
    np.testing.assert_allclose(found, np.exp(powers.clip(-60).astype(float)), rtol=1e-5)


def test_the_gradient_matches_finite_differences():
    random = np.random.default_rng(0)
    parts = random.normal(size=(6, 5, 3)), random.normal(size=(6, 5)), random.random((6, 5)), random.normal(size=(4, 3))
    signals, offsets, truth, parameters = (part.astype(np.float32) for part in parts)
    parameters[-1, 0], rows, signals = 1, np.array([4, 0, 0, 2]), (signals / STEP).astype(np.int16)

    def loss(values):
        units = signals * STEP @ values[:-1]
        logits = units[..., 0] + np.maximum(units[..., 1:], 0) @ values[-1, 1:] + offsets
        return -(truth * log_softmax(logits, axis=1))[rows].sum() / len(rows)

    steps = 1e-6 * np.eye(12).reshape(12, 4, 3)
    expected = [(loss(parameters + step) - loss(parameters - step)) / 2e-6 for step in steps]
    inputs, units, slope = np.empty((20, 3), np.float32), np.empty((20, 3), np.float32), np.empty_like(parameters)
    njit(lambda *given: learning.gradient(*given))(parameters, (signals, offsets, truth), rows, inputs, units, slope)
    assert slope.ravel() == pytest.approx(expected, abs=1e-5)


def test_sampled_wrong_answers_stand_for_all_of_them():
    @njit
    def estimates(sizes, values):
        places, masses, sums = np.empty(30, np.int64), np.empty(30, np.float32), np.zeros(2000)
        for trial in range(len(sums)):
            for at in range(priority_sample(sizes, len(places), trial * len(sizes), places, masses)):
                sums[trial] += values[places[at]] * masses[at]
        return sums

    random = np.random.default_rng(0)
    sizes, values = random.pareto(1, 300).astype(np.float32) + 0.3, random.random(300)
    assert estimates(sizes, values).mean() == pytest.approx(values.sum(), rel=0.02)


def test_the_candidates_signals_equal_plain_sums(pizzeria):
    blend = pizzeria.recommender.model("blend").blend
    fitted, workspace = blend.signals, blend.signals.workspace()
    n, cart = len(fitted.traits), np.array([10, 30], np.int32)
    bought, ages = np.array([5, 10, 5, 7, 5], np.int32), np.array([90, 90, 20, 20, 0])
    query = Query(cart, bought, (fitted.now - ages * DAY).astype(np.int32), 1)
    for asked in (query._replace(cart=cart + 1, items=bought + 1), query):  # the first must leave nothing behind
        first, count = candidates.generate_candidates(
            fitted.packed, tuple(blend.limits["cart"]), asked[:5], tuple(workspace)
        )
    assert (first, count) == (2, n) and (workspace.slots == -1).all() and not workspace.votes.any()
    signals = workspace.signals[:, np.argsort(workspace.items[:count])]
    tables = csr_array(fitted.links).toarray().reshape(len(Link), n, n)
    orders = fitted.orders.toarray()
    one_more = (orders[:, cart] > 0).all(axis=1) & ((orders > 0).sum(axis=1) == 3)
    alike = fitted.categories[:, None] == fitted.categories
    for signal, expected in {
        Signal.OWN_CATEGORY: alike[:, bought] @ np.exp(-ages / 90) / np.exp(-ages / 90).sum(),
        Signal.CART_CATEGORY: alike[:, cart].sum(axis=1),
        Signal.OWN_ORDERS: np.bincount(bought, minlength=n),
        Signal.OWN_SEASON: np.bincount(bought, np.exp(-ages / 90), n),
        Signal.PAIRED: tables[Link.PAIRED, cart].mean(axis=0),
        Signal.BEST_PAIR: tables[Link.PAIRED, cart].max(axis=0),
        Signal.EASE: tables[Link.EASE, cart].sum(axis=0) / np.sqrt(2),
        Signal.SAME_ORDERS: orders[one_more].sum(axis=0),
        Signal.SEGMENT: fitted.segments[2],
        Signal.SOLD: pizzeria.recommender.sellers.overall,
        Signal.N_ORDERS: np.full(n, 3),
    }.items():
        assert expected.any() and signals[signal] == pytest.approx(expected, abs=1e-5), signal.name


def test_each_kernel_is_compiled_for_one_signature(pizzeria):
    for model in ("blend", "item-knn", "user-knn", "segment-top"):
        for cart in ([], ["Cola"]):
            pizzeria.recommender.recommend(Request(customer="C100001", cart=cart, model=model))
    kernels = (
        candidates.generate_candidates,
        scoring.score_candidates,
        scoring.add_cold_start,
        scoring.explain,
        scoring.choose_for_each,
        choose,
    )
    assert [len(kernel.signatures) for kernel in kernels] == [1] * 6


def test_intervals_cover_the_truth_when_buyers_differ():
    random = np.random.default_rng(0)
    buyers = np.repeat(np.arange(80), 8)
    found = [
        clustered_share(random.random(640) < random.beta(1, 3, 80)[buyers], np.ones(640), buyers) for _ in range(1000)
    ]
    assert 0.93 < np.mean([one.low <= 0.25 <= one.high for one in found]) < 0.97
    assert clustered_share(np.zeros(640), np.ones(640), buyers).high == pytest.approx(
        0.0458, abs=1e-4
    )  # Wilson, 0 of 80
