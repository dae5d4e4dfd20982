import numpy as np
import polars as pl
import pytest
from scipy import stats
from statsmodels.stats.power import NormalIndPower
from statsmodels.stats.proportion import power_proportions_2indep

from regulars.core.errors import InputError
from regulars.engine import stable_hash
from regulars.experiments import PowerSettings, assign, assign_one, draw_holdout, plan_test

IDS = pl.Series([f"C{n}" for n in range(30_000)])
SHARES = {"rules": 0.7, "blend": 0.2, "none": 0.1}


def test_assignment_follows_the_shares_and_is_independent_between_tests():
    first, second = assign(IDS, SHARES, "first"), assign(IDS, SHARES, "second")
    assert (
        stats.chisquare([(first == arm).sum() for arm in SHARES], [30_000 * s for s in SHARES.values()]).pvalue > 0.01
    )
    assert stats.chi2_contingency(stats.contingency.crosstab(first.to_list(), second.to_list()).count).pvalue > 0.01


def test_one_person_gets_the_same_arm_however_the_shares_are_written():
    rewritten = {"none": 10, "unused": 0, "blend": 20, "rules": 70}
    assert [assign_one(person, rewritten, "t") for person in IDS[:300]] == assign(IDS[:300], SHARES, "t").to_list()
    with pytest.raises(InputError, match="shares"):
        assign_one("C1", {"a": 0}, "t")


def test_a_holdout_is_exact_unrelated_to_key_order_and_to_other_campaigns():
    keys = np.sort(stable_hash(IDS))
    held, other = draw_holdout(keys, 3000, "a"), draw_holdout(keys, 3000, "b")
    assert held.sum() == 3000
    assert (draw_holdout(keys[::-1], 3000, "a") == held[::-1]).all()
    assert stats.chisquare(held.reshape(10, -1).sum(axis=1)).pvalue > 0.01
    assert (held & other).sum() == pytest.approx(300, abs=55)


def test_sizes_agree_with_statsmodels():
    rates = plan_test(PowerSettings(rate=0.05, lift=0.2, holdout=0.1))
    theirs = power_proportions_2indep(0.01, 0.05, rates.arm_people, ratio=rates.control_people / rates.arm_people)
    assert theirs.power == pytest.approx(0.8, abs=0.001)
    means = plan_test(PowerSettings(sd=15, effect=0.5, arms=3, metrics=2, power=0.9))
    assert means.arm_people == pytest.approx(NormalIndPower().solve_power(0.5 / 15, alpha=0.05 / 4, power=0.9), abs=2)


@pytest.mark.parametrize("metric", [{"rate": 0.05}, {"mean": 0.05, "sd": 0.4, "variance_removed": 0.3}])
def test_the_smallest_effect_inverts_the_size(metric):
    people = plan_test(PowerSettings(**metric, effect=0.01, holdout=0.2)).people
    assert plan_test(PowerSettings(**metric, people=people, holdout=0.2)).lift == pytest.approx(0.2, rel=1e-3)


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ({"lift": 0.1}, "either --rate"),
        ({"rate": 0.1}, "Give one of"),
        ({"rate": 0.1, "lift": 0}, "change of 0"),
        ({"rate": 0.1, "lift": 20}, "fractions"),
        ({"sd": 1, "lift": 0.1}, "--mean"),
        ({"rate": 0.9, "people": 10}, "larger test"),
    ],
)
def test_impossible_plans_are_explained(flags, words):
    with pytest.raises(InputError, match=words):
        plan_test(PowerSettings(**flags))
