"""Curves, intervals and tests against direct sums and simulated truth."""

import numpy as np
import polars as pl
import pytest
from scipy import stats

from regulars.simulate.campaigns import simulate_campaign
from regulars.stats.intervals import Estimate
from regulars.uplift import UpliftSettings, fit
from regulars.uplift.checks import check_balance
from regulars.uplift.evidence import Ranking
from regulars.uplift.fitting import decide
from regulars.uplift.preparing import prepare
from regulars.uplift.stack import ForwardValidation

SETTINGS = UpliftSettings(arm="arm", control="holdout", outcome="bought", ignore=("spend",))


def test_the_curve_is_the_difference_of_means_down_the_list():
    rng = np.random.default_rng(0)
    scores, mailed, outcome = np.repeat(np.arange(100.0), 10), np.tile(np.arange(10) < 7, 100), rng.normal(size=1000)
    evidence = Ranking([scores], [mailed], [outcome]).evidence()
    for depth, gain in evidence.curve.select("depth", "gain")[1:].rows():
        top = scores >= 100 - round(100 * depth)
        assert gain == pytest.approx(depth * (outcome[top & mailed].mean() - outcome[top & ~mailed].mean()))
    assert evidence.deciles["uplift"].mean() == pytest.approx(outcome[mailed].mean() - outcome[~mailed].mean())


def test_ties_and_row_order_do_not_matter():
    rng = np.random.default_rng(1)
    scores, mailed, outcome = rng.integers(3, size=900) * 1.0, rng.random(900) < 0.5, rng.normal(size=900)
    flattering = np.argsort(-outcome * np.where(mailed, 1, -1))
    plain = Ranking([scores], [mailed], [outcome]).evidence()
    sorted_ = Ranking([scores[flattering]], [mailed[flattering]], [outcome[flattering]]).evidence()
    assert sorted_.curve.to_numpy() == pytest.approx(plain.curve.to_numpy())
    assert sorted_.p == pytest.approx(plain.p)
    flat = Ranking([np.zeros(900)], [mailed[flattering]], [outcome[flattering]]).evidence()
    assert (flat.qini.value, flat.p, flat.deciles["uplift"].std()) == pytest.approx((0, 1, 0))


def test_intervals_cover_the_truth():
    rng, covered = np.random.default_rng(2), []
    for _ in range(400):
        x, mailed = rng.random(3000), rng.random(3000) < 0.8
        bought = rng.random(3000) < 0.2 + 0.2 * x * mailed
        evidence = Ranking([x], [mailed], [bought - 0.3]).evidence()
        half, best = evidence.curve.row(10, named=True), evidence.deciles.row(0, named=True)
        qini = evidence.qini
        covered.append(
            [half["low"] < 0.075 < half["high"], best["low"] < 0.19 < best["high"], qini.low < 0.2 / 12 < qini.high]
        )
    assert np.mean(covered, axis=0) == pytest.approx([0.95] * 3, abs=0.033)


def test_the_test_holds_its_level_for_rare_skewed_spend_and_a_small_holdout():
    rng, mailed, wins = np.random.default_rng(3), np.arange(5000) >= 500, 0
    for _ in range(600):
        x = rng.random(5000)
        spend = (rng.random(5000) < 0.03 * x**2) * rng.lognormal(4, 1, 5000)
        wins += Ranking([x], [mailed], [spend]).p_value() < 0.05
    assert wins / 600 <= 0.065


def test_a_fold_is_scored_without_its_own_or_later_outcomes():
    trial, _, _ = prepare(simulate_campaign(4000).table, SETTINGS)
    before = ForwardValidation(trial).stack_scores()
    trial.outcome[trial.folds() >= 3] = 1 - trial.outcome[trial.folds() >= 3]
    after = ForwardValidation(trial).stack_scores()
    assert [np.array_equal(a, b) for a, b in zip(before, after, strict=True)] == [True, True, True, False]


@pytest.mark.parametrize("effect", ["none", "even"])
def test_target_is_seldom_said_when_everyone_responds_alike(effect):
    """At a true rate of 5%, more than 7 in 60 has a chance of 1%. benchmarks/uplift.py runs 600."""
    tables = (
        simulate_campaign(2000, effect=effect, control_share=(0.1, 0.5)[seed % 2], seed=seed).table
        for seed in range(60)
    )
    assert sum(fit(table, SETTINGS).verdict == "target" for table in tables) <= 7


def test_the_balance_test_is_the_chi_squared_test_on_one_category():
    rng = np.random.default_rng(4)
    x, arm = rng.integers(4, size=3000), rng.choice(3, 3000, p=[0.2, 0.3, 0.5])
    table = pl.DataFrame({"x": np.array(list("abcd"))[x], "arm": arm, "y": rng.integers(2, size=3000)})
    trial, _, _ = prepare(table, UpliftSettings(arm="arm", control="0", outcome="y"))
    reference = stats.chi2_contingency(stats.contingency.crosstab(x, arm).count).pvalue
    assert check_balance(trial).p == pytest.approx(reference, abs=1e-3)


def test_the_balance_test_is_uniform_under_random_assignment():
    tables = (simulate_campaign(1500, control_share=0.1, seed=seed).table for seed in range(150))
    p = [check_balance(prepare(table, SETTINGS)[0]).p for table in tables]
    assert stats.kstest(p, "uniform").pvalue > 0.01


@pytest.mark.parametrize(
    ("ranks", "depth", "effect", "break_even", "verdict"),
    [
        (True, 1.0, 0.05, 0.0, "target"),
        (True, 0.3, -0.05, 0.0, "target"),
        (True, 1.0, 0.05, 0.01, "everyone"),
        (True, 0.0, 0.05, 0.2, "no one"),
        (False, 0.6, 0.05, 0.0, "everyone"),
        (False, 0.6, 0.05, 0.05, "no evidence"),
        (False, 0.1, -0.05, 0.0, "no one"),
    ],
)
def test_the_verdict(ranks, depth, effect, break_even, verdict):
    assert decide(ranks, depth, Estimate.around(effect, 0.01), break_even) == verdict
