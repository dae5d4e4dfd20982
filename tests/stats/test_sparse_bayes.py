from itertools import product

import numpy as np
import pytest
from scipy.stats import multivariate_normal

from regulars.stats import sparse_bayes
from regulars.stats.shares import SharePrior


def test_the_posterior_is_close_to_the_exact_sum_over_every_mixture(monkeypatch):
    monkeypatch.setattr(sparse_bayes, "PRIOR_COUNT", 1e9)  # so that the weights stay as given
    random, scales, weights = np.random.default_rng(0), np.array([0.02, 1]), np.array([0.8, 0.2])
    x = random.normal(size=(40, 5)) + 0.5 * random.normal(size=(40, 1))
    y = x @ [1, 0, 0, 0.4, 0] + random.normal(size=40)
    chances, means = [], []
    for parts in map(list, product(range(2), repeat=5)):
        prior = np.diag(scales[parts] ** 2)
        chances.append(weights[parts].prod() * multivariate_normal(cov=x @ prior @ x.T + np.eye(40)).pdf(y))
        means.append(np.linalg.solve(x.T @ x + np.linalg.inv(prior), x.T @ y))
    tiled = np.tile(scales, (5, 1)), np.tile(weights, (5, 1))
    mean, _ = sparse_bayes.sparse_posterior(x.T @ x, x.T @ y, *tiled, np.zeros(5, int))
    assert mean == pytest.approx(np.average(means, 0, chances), abs=0.02)


def test_shares_that_come_in_two_kinds_give_the_chance_of_each_kind():
    random = np.random.default_rng(0)
    keen, trials = random.random(50_000) < 0.25, random.integers(1, 15, 50_000)
    prior = SharePrior.fit(random.binomial(trials, np.where(keen, 0.75, 0.15)), trials)
    hits, of = np.array([0, 0, 1, 2, 5, 300]), np.array([0, 4, 1, 4, 5, 400])
    odds = (0.75 / 0.15) ** hits * (0.25 / 0.85) ** (of - hits) / 3
    assert prior.leaning(hits, of) == pytest.approx(odds / (1 + odds), abs=0.13)
