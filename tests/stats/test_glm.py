from functools import partial

import numpy as np
import pytest
import statsmodels.api as sm
from glum import GeneralizedLinearRegressor, TweedieDistribution
from scipy.special import expit

from regulars.stats import glm
from regulars.stats.glm import ConvergenceError, Dense, Glm, binomial, poisson, tweedie

ROWS, TERMS = 3000, 6
FAMILIES = {  # ours, statsmodels' and glum's
    "binomial": (binomial, sm.families.Binomial(), "binomial"),
    "poisson": (poisson, sm.families.Poisson(), "poisson"),
    "tweedie": (partial(tweedie, power=1.6), sm.families.Tweedie(var_power=1.6), TweedieDistribution(1.6)),
}


def problem(name):
    rng = np.random.default_rng(0)
    x, offset = np.column_stack([np.ones(ROWS), rng.normal(size=(ROWS, TERMS - 1))]), rng.normal(0, 0.5, ROWS)
    score = offset + x @ [-1, 0.8, -0.5, 0.2, 0, 0]
    if name == "binomial":
        return x, 1.0 * (rng.random(ROWS) < expit(score)), offset
    counts = rng.poisson(np.exp(score))
    return x, 1.0 * counts if name == "poisson" else rng.gamma(2 * counts, 0.5), offset


@pytest.mark.parametrize("name", FAMILIES)
def test_without_a_penalty_it_matches_statsmodels(name):
    (x, y, offset), (family, theirs, _) = problem(name), FAMILIES[name]
    reference = sm.GLM(y, x, theirs, offset=offset).fit(tol=1e-13)
    model = Glm(Dense(x), y, family, np.zeros(TERMS), offset)
    assert model.fit(np.zeros(TERMS), tolerance=1e-10) == pytest.approx(reference.params, abs=1e-7)
    assert model.refresh() == pytest.approx(-reference.model.hessian(model.beta, scale=1, observed=True), rel=1e-6)


@pytest.mark.parametrize("name", FAMILIES)
@pytest.mark.parametrize("l1_ratio", [0, 0.5, 1])
def test_with_penalties_it_matches_glum(name, l1_ratio):
    (x, y, offset), (family, _, theirs) = problem(name), FAMILIES[name]
    each = np.array([0, 1, 2, 1, 3, 3.0])
    reference = GeneralizedLinearRegressor(
        family=theirs, alpha=60 / ROWS, l1_ratio=l1_ratio, P1=each[1:], P2=each[1:], gradient_tol=1e-9
    ).fit(x[:, 1:].copy(), y, offset=offset)
    l2, l1 = 60 * (1 - l1_ratio) * each, 60 * l1_ratio * each if l1_ratio else None
    beta = Glm(Dense(x), y, family, np.zeros(TERMS), offset).fit(l2, l1, tolerance=1e-10)
    assert beta == pytest.approx(np.r_[reference.intercept_, reference.coef_], abs=1e-6)
    assert (beta[-2:] == 0).all() == bool(l1_ratio)


@pytest.mark.parametrize("name", FAMILIES)
@pytest.mark.parametrize("start", [-12.0, 12.0])
def test_a_far_start_reaches_the_same_optimum(name, start):
    x, y, offset = problem(name)
    near, far = (
        Glm(Dense(x), y, FAMILIES[name][0], np.eye(TERMS)[0] * at, offset).fit(np.ones(TERMS)) for at in (0, start)
    )
    assert far == pytest.approx(near, abs=1e-4)


def test_single_precision_in_blocks_is_enough(monkeypatch):
    x, y, offset = problem("binomial")
    exact = Glm(Dense(x), y, binomial, np.zeros(TERMS), offset).fit(np.ones(TERMS))
    monkeypatch.setattr(glm, "BLOCK", 700)
    single = Dense(x.astype(np.float32))
    assert single.gram(y) == pytest.approx(x.T @ (x * y[:, None]), abs=1e-2)
    assert Glm(single, y, binomial, np.zeros(TERMS), offset).fit(np.ones(TERMS)) == pytest.approx(exact, abs=1e-4)


def test_a_faint_ridge_settles_separated_classes_and_repeated_columns():
    x = problem("binomial")[0][:, [0, 1, 1]]
    beta = Glm(Dense(x), x[:, 1] > 0, binomial, np.zeros(3)).fit(np.full(3, 1e-6), tolerance=1e-8)
    assert beta[1] == pytest.approx(beta[2], rel=1e-3)
    assert ((x @ beta > 0) == (x[:, 1] > 0)).mean() > 0.999


def test_it_says_when_it_did_not_converge(monkeypatch):
    x, y, _ = problem("binomial")
    with pytest.raises(ConvergenceError, match="cannot be told apart"):
        Glm(Dense(x * [1, 1, 1, 1, 1, 0]), y, binomial, np.zeros(TERMS)).fit(np.zeros(TERMS))
    with pytest.raises(ConvergenceError, match="no step improved"):
        Glm(Dense(x), np.r_[np.nan, y[1:]], binomial, np.zeros(TERMS)).fit(np.ones(TERMS))
    monkeypatch.setattr(glm, "MOST_STEPS", 2)
    with pytest.raises(ConvergenceError, match="after 2 steps"):
        Glm(Dense(x), y, binomial, np.zeros(TERMS)).fit(np.ones(TERMS))
