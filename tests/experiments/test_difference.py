import math
from dataclasses import asdict

import numpy as np
import polars as pl
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import regulars
from regulars.experiments.difference import difference


def spend(random, people, buying=0.009):
    return (random.random(people) < buying) * random.lognormal(4.4, 0.85, people).round(2)


def welch_t(a, b, axis=-1):
    return (a.mean(axis) - b.mean(axis)) / np.sqrt(sum(x.var(axis, ddof=1) / x.shape[axis] for x in (a, b)))


def test_large_even_samples_give_welchs_answer():
    random = np.random.default_rng(0)
    arm, control = random.normal(10.1, 3, 4000), random.normal(10, 1, 4000)
    ours, theirs = difference(arm, control), stats.ttest_ind(arm, control, equal_var=False)
    assert ours.p == pytest.approx(theirs.pvalue, rel=1e-9)
    assert (ours.low, ours.high) == pytest.approx(tuple(theirs.confidence_interval()), rel=1e-9)


@pytest.mark.parametrize("sizes", [(9, 6), (40, 400), (900, 60)])
def test_skewed_samples_give_scipys_randomisation_test(sizes):
    random = np.random.default_rng(1)
    arm, control = random.lognormal(0.3, 1.2, sizes[0]), random.lognormal(0, 1.2, sizes[1])
    theirs = stats.permutation_test((arm, control), welch_t, n_resamples=9999, rng=0, batch=1000)
    assert difference(arm, control).p == pytest.approx(theirs.pvalue, rel=0.15, abs=0.003)


def test_small_rates_give_fishers_exact_test():
    arm, control = (np.arange(60) < 14).astype(float), (np.arange(90) < 9).astype(float)
    theirs = 2 * stats.fisher_exact([[14, 46], [9, 81]], "greater").pvalue
    assert difference(arm, control).p == pytest.approx(theirs, abs=2e-4)


def test_false_wins_on_hillstroms_spend_at_4500_against_500(data):
    values = pl.read_csv(data / "hillstrom.csv", infer_schema_length=None)["spend"].to_numpy()
    random = np.random.default_rng(0)
    samples = [(random.choice(values, 4500), random.choice(values, 500)) for _ in range(600)]
    arms = pl.Series(["mail"] * 4500 + ["holdout"] * 500)
    tables = (pl.DataFrame({"arm": arms, "spend": np.concatenate(sample)}) for sample in samples)
    results = [regulars.compare(table, arm="arm", control="holdout", metric="spend").results[0] for table in tables]
    assert np.mean([r.verdict == "better" for r in results]) <= 0.04
    assert np.mean([r.verdict == "worse" for r in results]) <= 0.04
    assert all((r.p <= 0.05) == (r.low > 0 or r.high < 0) for r in results)
    assert np.mean([welch_t(*sample) > 1.96 for sample in samples]) > 0.12  # the fault that this guards against


@pytest.mark.parametrize("sizes", [(4500, 500), (500, 4500)])
def test_intervals_cover_a_planted_effect_and_find_it(sizes):
    random = np.random.default_rng(2)
    results = [difference(spend(random, sizes[0], 0.06), spend(random, sizes[1], 0.02)) for _ in range(120)]
    truth = 0.04 * math.exp(4.4 + 0.85**2 / 2)
    assert np.mean([r.low <= truth <= r.high for r in results]) >= 0.9
    assert np.mean([r.relative_low <= 2 <= (r.relative_high or math.inf) for r in results]) >= 0.9
    assert np.mean([r.low > 0 for r in results]) > 0.55


def test_one_huge_order_is_not_a_win():
    random = np.random.default_rng(3)
    ps = [difference(np.r_[random.gamma(2, 20, 899), 1e7], random.gamma(2, 20, 100)).p for _ in range(40)]
    assert sum(p < 0.05 for p in ps) <= 5


def test_a_holdout_with_no_buyers_may_still_be_the_better_arm():
    result = difference((np.arange(4500) < 5).astype(float), np.zeros(500))
    assert result.p > 0.5
    assert result.low == pytest.approx(5 / 4500 - stats.binomtest(0, 500).proportion_ci().high, rel=0.2)
    assert result.relative is None


def test_a_ratio_has_the_spread_of_a_bootstrap_over_people():
    random = np.random.default_rng(4)
    orders = [random.poisson(rate, 3000).astype(float) for rate in (1.5, 1)]
    money = [n * random.gamma(9, size / 9, 3000) for n, size in zip(orders, (31, 30), strict=True)]
    result = difference(*money, per=tuple(orders))
    rows = random.integers(3000, size=(2, 600, 3000))
    ratios = [y[r].sum(axis=1) / n[r].sum(axis=1) for y, n, r in zip(money, orders, rows, strict=True)]
    assert result.difference == pytest.approx(money[0].sum() / orders[0].sum() - money[1].sum() / orders[1].sum())
    assert result.high - result.low == pytest.approx(2 * 1.96 * np.std(ratios[0] - ratios[1]), rel=0.07)


def test_adjustment_agrees_with_regression_and_narrows_the_interval():
    random = np.random.default_rng(5)
    before, mailed = random.gamma(4, 10, (80_000, 2)), np.arange(80_000) < 40_000
    after = before @ [0.8, 0.2] + 0.3 * mailed + random.normal(0, 8, 80_000)
    fit = sm.OLS(after, sm.add_constant(np.c_[mailed, before])).fit()
    result = difference(after[mailed], after[~mailed], before=(before[mailed], before[~mailed]))
    assert (result.low, result.high) == pytest.approx(tuple(fit.conf_int()[1]), abs=1e-3)
    assert result.variance_removed == pytest.approx(fit.rsquared, abs=1e-3)


def test_always_valid_results_survive_daily_looks():
    random = np.random.default_rng(6)

    def ever_clear(effect, planned):
        arm, control = random.normal(effect, 1, 5000), random.normal(0, 1, 5000)
        looks = [difference(arm[:n], control[:n], planned=planned) for n in range(250, 5001, 250)]
        assert all((look.p < 0.05) == (look.low > 0 or look.high < 0) for look in looks)
        return any(look.p < 0.05 for look in looks)

    assert np.mean([ever_clear(0, 4000) for _ in range(150)]) <= 0.05
    assert np.mean([ever_clear(0, None) for _ in range(60)]) > 0.12
    assert np.mean([ever_clear(0.1, 4000) for _ in range(20)]) >= 0.9


AMOUNTS = st.lists(st.sampled_from([0.0, 0.0, 0.0, 1.0, 1.0, 0.1, 25.5, -40.0, 1e9]), max_size=12).map(np.array)


@given(AMOUNTS, AMOUNTS, st.sampled_from([None, 10, 10**9]), st.booleans())
def test_results_are_finite_or_explained_and_mirror_when_arms_swap(arm, control, planned, ratio):
    per = (np.abs(arm[::-1]), np.abs(control[::-1])) if ratio else None
    result = difference(arm, control, per=per, planned=planned)
    assert all(math.isfinite(value) for value in asdict(result).values() if isinstance(value, float))
    assert (result.p is None) == (result.note is not None)
    if result.p is not None:
        assert result.low <= result.difference <= result.high
        swapped = difference(control, arm, per=per and per[::-1], planned=planned)
        assert swapped.p == pytest.approx(result.p, abs=0.03)
