from datetime import date

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate, optimize, special, stats
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from regulars import InputError
from regulars.simulate.buyers import simulate_buyers
from regulars.value import BGNBD, GammaGamma, ParetoNBD, bgnbd, gammagamma, pareto, summarise

X, TX, AGE = np.array([[0, 0, 30], [2, 30.43, 38.86], [7, 10, 300], [1, 1, 1], [40, 200, 230]], float).T


@pytest.fixture(scope="module")
def cdnow(data):
    rows = [line.split() for line in (data / "cdnow_sample.txt").read_text().splitlines()]
    orders = pl.DataFrame(
        [(row[1], row[2], float(row[4])) for row in rows], ["customer", "time", "amount"], orient="row"
    )
    return summarise(orders.with_columns(pl.col("time").str.to_date("%Y%m%d")), as_of="1997-09-30", period_days=7)


@pytest.fixture(scope="module")
def simulated():
    return summarise(simulate_buyers(20_000, 730))


@pytest.mark.parametrize(
    ("model", "parameters", "log_likelihood"),
    [
        (BGNBD, [0.243, 4.414, 0.793, 2.426], -9582.4),
        (ParetoNBD, [0.553, 10.578, 0.606, 11.669], -9595.0),
        (GammaGamma, [6.25, 3.74, 15.44], -4055.9),
    ],
)
def test_published_cdnow_fits(cdnow, model, parameters, log_likelihood):
    fitted = model().fit(cdnow)
    assert fitted.log_likelihood_ == pytest.approx(log_likelihood, abs=0.1)
    assert list(fitted.params_.values()) == pytest.approx(parameters, rel=0.005)


def test_simulated_parameters_are_recovered(simulated):
    r, alpha, s, beta = ParetoNBD().fit(simulated).params_.values()
    assert [r, alpha, s, s / beta] == pytest.approx([0.8, 40, 0.7, 0.7 / 250], rel=0.2)
    p, q, gamma = GammaGamma().fit(simulated).params_.values()
    assert [p, q, p * gamma / (q - 1)] == pytest.approx([5, 4, 40], rel=0.15)


@pytest.mark.parametrize("parameters", [[0.5, 10, 0.6, 12], [2, 40, 1, 3], [0.3, 2, 4, 500]])
@pytest.mark.parametrize("maths", [bgnbd, pareto, gammagamma])
def test_gradients_match_differences(maths, parameters):
    rows = (X + 1, AGE) if maths is gammagamma else (X, TX, AGE)
    likelihood, at = maths.likelihood(*rows, np.arange(1.0, 6)), np.array(parameters[: len(maths.NAMES)], float)
    assert likelihood(at)[1] == pytest.approx(
        optimize.approx_fprime(at, lambda p: likelihood(p)[0], 1e-6 * at), rel=1e-3, abs=1e-4
    )


@pytest.mark.parametrize("parameters", [[0.5, 10, 0.6, 12], [2, 40, 1, 3], [0.3, 2, 4, 500]])
def test_pareto_matches_its_closed_form_and_direct_integration(parameters):
    r, alpha, s, beta = parameters
    far, second = max(alpha, beta), s + 1 if alpha >= beta else r + X
    ends = [
        special.hyp2f1(r + s + X, second, r + s + X + 1, abs(alpha - beta) / (far + t)) / (far + t) ** (r + s + X)
        for t in (TX, AGE)
    ]
    alive = 1 / (1 + s / (r + s + X) * (alpha + AGE) ** (r + X) * (beta + AGE) ** s * (ends[0] - ends[1]))
    assert pareto.alive(parameters, X, TX, AGE) == pytest.approx(alive, rel=1e-6)
    assert special.expit(-pareto.odds_gone(parameters, X, TX, AGE, pareto.QUICK)) == pytest.approx(alive, abs=0.002)

    rng = np.random.default_rng(0)
    rate, leaving = rng.gamma(r + X, 1 / (alpha + AGE), (200_000, 5)), rng.gamma(s, 1 / (beta + AGE), (200_000, 5))
    exposure = rate * np.minimum(rng.exponential(1 / leaving), 90)
    assert pareto.orders(parameters, X, AGE, 90) == pytest.approx(exposure.mean(0), rel=0.02)
    for points in (pareto.EXACT, pareto.QUICK):
        assert pareto.chance(parameters, X, AGE, 90, points) == pytest.approx(1 - np.exp(-exposure).mean(0), abs=0.004)


@pytest.mark.parametrize(
    "parameters", [[0.24, 4.4, 0.8, 2.4], [1, 20, 1, 3], [1, 9, 0.4, 0.6], [2, 5, 1e-4, 9e3], [300, 900, 400, 5e3]]
)
def test_bgnbd_orders_match_a_sum_over_counts(parameters):
    r, alpha, a, b = parameters
    x, age, n = np.r_[X, 2000], np.r_[AGE, 2100], np.arange(5000)[:, None]
    reached = stats.nbinom.sf(n, r + x, (alpha + age) / (alpha + age + 90))
    stayed = np.exp(special.betaln(a, b + x + n) - special.betaln(a, b + x))
    assert bgnbd.orders(np.array(parameters, float), x, age, 90) == pytest.approx((reached * stayed).sum(0), rel=1e-4)


def test_order_value_is_the_posterior_mean():
    def density(nu):
        return stats.gamma.pdf(nu, 4, scale=1 / 15) * stats.gamma.pdf(80, 6 * 3, scale=1 / (nu * 3))

    mean = integrate.quad(lambda nu: 6 / nu * density(nu), 0, 2)[0] / integrate.quad(density, 0, 2)[0]
    assert gammagamma.order_value([6, 4, 15], 3, 80) == pytest.approx(mean)


@given(st.lists(st.floats(-7, 7), min_size=4, max_size=4), st.integers(0, 5000), st.floats(0, 1), st.floats(0, 5000))
def test_any_parameters_give_sane_predictions(logs, x, share, age):
    parameters, (x, tx, age) = np.exp(logs), np.array([[x], [share * age * (x > 0)], [age]], float)
    for maths in (bgnbd, pareto):
        chance, orders = maths.chance(parameters, x, age, 90)[0], maths.orders(parameters, x, age, 90)[0]
        assert 0 <= maths.alive(parameters, x, tx, age)[0] <= 1
        assert 0 <= chance <= min(1, orders * 1.001)
        assert orders <= 1.001 * 90 * (parameters[0] + x[0]) / (parameters[1] + age[0])


def test_estimators_behave_as_scikit_learns(simulated):
    table = simulated.head(1500)
    model = clone(BGNBD(horizon=30))
    with pytest.raises(NotFittedError):
        model.predict(table)
    array = table.select("frequency", "recency", "age").to_numpy()
    expected = model.fit(table).predict(table)
    assert clone(model).fit(array).predict(table.to_pandas().rename(columns={"age": "T"})) == pytest.approx(expected)
    assert (model.p_order(table) <= np.minimum(model.p_alive(table), expected)).all()
    assert cross_val_score(model, array, cv=2).mean() == pytest.approx(model.score(table), rel=0.01)
    orders = simulate_buyers(300, 365)
    assert len(make_pipeline(FunctionTransformer(summarise), ParetoNBD()).fit(orders).predict(orders)) == 300


def test_weights_equal_repeated_rows(simulated):
    table = simulated.head(500)
    weighted = ParetoNBD().fit(table, sample_weight=np.r_[[2] * 100, [1] * 400])
    assert weighted.params_ == pytest.approx(ParetoNBD().fit(pl.concat([table, table.head(100)])).params_)


@pytest.mark.parametrize(
    ("rows", "message"),
    [([[1, 9, 5]], "at most age"), ([[0, 0, 5]], "repeat order"), ([[1, np.nan, 5]], "recency"), ([[1, 2]], "shape")],
)
def test_bad_rows_are_refused(rows, message):
    with pytest.raises(InputError, match=message):
        BGNBD().fit(rows)


def test_summary_counts_days_and_takes_off_refunds():
    rows = [("a", 1, 10), ("a", 1, 5), ("a", 8, 30), ("a", 15, 20), ("a", 16, -10), ("a", 30, 99), ("b", 8, 7)]
    rows += [("c", 2, -4), (None, 3, 1)]
    orders = pl.DataFrame(
        [(who, date(2024, 1, day), paid) for who, day, paid in rows], ["id", "time", "amount"], orient="row"
    )
    found = summarise(orders.reverse(), customer="id", as_of=date(2024, 1, 22), period_days=7)
    assert found.rows() == [("a", 2, 2, 3, 20), ("b", 0, 0, 2, 0)]
    with pytest.raises(InputError, match="customer="):
        summarise(orders)


def test_summary_of_an_untidy_pandas_table():
    orders = pl.DataFrame({"customer": ["a"] * 3, "time": [date(2024, 1, day) for day in (1, 8, 20)]}).to_pandas()
    orders["note"] = [1, "gift", None]
    for as_of in ("2024-01-10", "2024-01-10 18:00", np.datetime64("2024-01-10")):
        assert summarise(orders, as_of=as_of).rows() == [("a", 1, 7, 9)]
    with pytest.raises(InputError, match="2025-12-31"):
        summarise(orders, as_of="10/1/2024")


def test_summary_matches_a_plain_grouping(simulated):
    day = pl.col("time").dt.date()
    plain = simulate_buyers(20_000, 730).group_by("customer").agg(day.n_unique() - 1, lifespan=day.max() - day.min())
    expected = plain.sort("customer").with_columns(pl.col("lifespan").dt.total_days())
    assert simulated.select("customer", "frequency", "recency").rows() == expected.rows()
