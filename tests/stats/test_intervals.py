import numpy as np
import polars as pl
import pytest
import statsmodels.api as sm
from scipy.stats import norm
from statsmodels.stats.proportion import proportion_confint

from regulars.stats.intervals import Estimate, clearly_beats, clopper_pearson, clustered_ratio, wilson

HITS, TRIALS = np.array([0, 1, 17, 40]), np.array([25, 3, 200, 40])


def alarms(comparisons, told, lead=0.0, backtests=4000):
    """The share of backtests in which some rival clearly beats the model. They share 200 cases, with skewed losses."""
    rng, count = np.random.default_rng(comparisons), 0
    for _ in range(backtests):
        losses = rng.lognormal(size=200) * rng.exponential(size=(1 + comparisons, 200))
        gains = losses[0] - losses[1:] + lead
        errors = gains.std(axis=1, ddof=1) / np.sqrt(200)
        count += any(clearly_beats(gain, error, told) for gain, error in zip(gains.mean(axis=1), errors, strict=True))
    return count / backtests


@pytest.mark.parametrize("comparisons", [1, 4, 10])
def test_equal_methods_raise_one_false_alarm_in_forty_however_many_they_are(comparisons):
    assert 0.008 < alarms(comparisons, comparisons) < 0.03


def test_the_number_of_comparisons_matters_and_a_real_lead_is_found():
    assert alarms(10, 1, backtests=1000) > 0.1
    assert alarms(10, 10, lead=1, backtests=200) > 0.95


def test_rounding_is_no_lead():
    assert not clearly_beats(1e-16, 0) and clearly_beats(0.01, 0)


def test_the_normal_interval():
    assert Estimate.around(1, 2) == pytest.approx((1, -2.92, 4.92))


def test_wilsons_interval_matches_statsmodels_for_arrays_and_columns():
    theirs = np.array(proportion_confint(HITS, TRIALS, 2 * norm.sf(1.96), method="wilson"))
    assert np.array(wilson(HITS / TRIALS, TRIALS)) == pytest.approx(theirs, abs=1e-12)
    low, high = wilson(pl.col("share"), pl.col("trials"))
    columns = pl.DataFrame({"share": HITS / TRIALS, "trials": TRIALS}).select(low=low, high=high)
    assert pytest.approx(theirs, abs=1e-12) == columns.to_numpy().T


@pytest.mark.parametrize("comparisons", [1, 20])
def test_the_exact_interval_matches_statsmodels(comparisons):
    theirs = proportion_confint(HITS, TRIALS, 0.05 / comparisons, method="beta")
    assert np.array(clopper_pearson(HITS, TRIALS, comparisons)) == pytest.approx(np.array(theirs), abs=1e-12)


def test_the_clustered_error_matches_statsmodels():
    rng = np.random.default_rng(0)
    clusters = rng.integers(30, size=500)
    values = rng.normal(size=30)[clusters] + rng.normal(size=500)
    theirs = sm.OLS(values, np.ones(500)).fit(cov_type="cluster", cov_kwds={"groups": clusters})
    assert clustered_ratio(values, np.ones(500), clusters) == pytest.approx((theirs.params[0], theirs.bse[0]))
