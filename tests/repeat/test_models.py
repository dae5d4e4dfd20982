import numpy as np
import polars as pl
import pytest
import statsmodels.api as sm
from scipy.special import expit
from scipy.stats import binomtest
from sklearn import metrics

from regulars.repeat.backtest import _scored
from regulars.repeat.cohorts import ReturnCohorts, rate_intervals
from regulars.repeat.learners import LabelledRows, fit_logistic, fit_network, fit_trees
from regulars.repeat.level import expected_rate, latest_rate
from regulars.repeat.settings import past_cutoffs


def examples(x, y):
    return LabelledRows(x.astype(np.float32), y, np.zeros(len(y)), np.arange(len(y)) % 2)


def test_the_network_and_trees_learn_what_a_line_cannot():
    rng = np.random.default_rng(0)
    x = rng.random((6000, 4))
    rows = examples(x, rng.random(6000) < expit(12 * (abs(x[:, 0] - 0.5) - 0.25)))
    train, check = rows.where(np.arange(6000) < 5000), rows.where(np.arange(6000) >= 5000)
    learners = fit_logistic(train, check), fit_network(train, check), fit_trees(train, check, quick=True)
    line, network, trees = (metrics.roc_auc_score(check.y, learner.odds(check.x)) for learner in learners)
    assert line < 0.56 and min(network, trees) > 0.8


def test_balanced_sampling_keeps_the_rarer_class_whole():
    y = np.random.default_rng(0).random(1000) < 0.1
    even = examples(np.arange(1000)[:, None], y).balanced()
    assert even.y.sum() == y.sum() and len(np.unique(even.x)) == len(even.y)
    assert [even.y[even.cutoff == cutoff].mean() for cutoff in (0, 1)] == [0.5, 0.5]


def test_auc_matches_scikit_learn_and_its_interval_covers_chance():
    rng, covered, overruled = np.random.default_rng(0), 0, 0
    for _ in range(200):
        y, chances = rng.random(300) < 0.3, {name: rng.random(300).round(1) for name in ("blend", "naive")}
        test = _scored(y, chances, None)
        covered += test.of("blend")["auc_low"] < 0.5 < test.of("blend")["auc_high"]
        overruled += test.naive_wins("blend")
    assert test.of("blend")["auc"] == pytest.approx(metrics.roc_auc_score(y, chances["blend"]))
    assert 182 <= covered <= 198 and overruled <= 10
    assert _scored(y, chances | {"naive": y * 0.5 + chances["naive"] / 2}, None).naive_wins("blend")


def test_the_rate_follows_the_latest_buyers_though_they_were_watched_for_less():
    rng = np.random.default_rng(0)
    cutoff = np.repeat([0, 60], 40_000)
    wait = rng.geometric(np.where(cutoff == 0, 0.01, 0.005))
    assert expected_rate(cutoff, wait, 90, 90) == pytest.approx(1 - 0.995**30 * 0.99**60, abs=0.01)


@pytest.mark.parametrize(
    "rate_on", [lambda day: 0.35 + 0.25 * np.sin(day / 364 * 2 * np.pi), lambda day: 0.7 - day / 2000]
)
def test_the_rate_follows_the_season_or_the_trend_whichever_holds(rate_on):
    errors, rng = [], np.random.default_rng(0)
    for today in range(700, 1064, 30):
        cutoff = np.repeat(past_cutoffs(0, today, 30, 90), 3000)
        wait = rng.geometric(1 - (1 - rate_on(cutoff)) ** (1 / 90))
        rules = expected_rate(cutoff, wait, today, 90), latest_rate(cutoff, wait, today, 90), rate_on(today - 364)
        errors.append(np.abs(np.array(rules) - rate_on(today)))
    ours, *others = np.mean(errors, axis=0)
    assert ours < 0.8 * np.mean(others)


@pytest.mark.parametrize(("history", "recent", "horizon"), [(274, 14, 91), (37, 30, 7), (2000, 1, 365), (9, 1, 1)])
def test_cutoffs_lie_inside_the_history_and_one_is_a_horizon_back(history, recent, horizon):
    cutoffs = past_cutoffs(1, history, recent, horizon)
    assert history - horizon in cutoffs and recent <= cutoffs[0] and cutoffs[-1] < history


def test_the_waiting_curve_is_kaplan_meier():
    rng = np.random.default_rng(0)
    wait, age = rng.geometric(0.03, 2000), rng.integers(0, 100, 2000)
    days, returned = np.minimum(wait, age), wait <= age
    waits = pl.DataFrame({"group": days, "buyers": 1, "returned": returned}).group_by("group").sum().sort("group")
    theirs = sm.SurvfuncRight(days, returned)
    ours = ReturnCohorts(**dict.fromkeys(ReturnCohorts.model_fields, waits)).back_by(theirs.surv_times[:40])
    np.testing.assert_allclose(ours, 1 - theirs.surv_prob[:40])


def test_groups_are_called_different_only_when_they_are():
    returned = np.append(np.random.default_rng(0).binomial(200, 0.2, 300), [0, 90])
    groups = rate_intervals(pl.DataFrame({"group": range(302), "buyers": 200, "returned": returned}), 0.2)
    assert groups.filter(pl.col("verdict") != 0)["group", "verdict"].rows() == [(301, 1), (300, -1)]
    assert groups["low", "high"].row(0) == pytest.approx(tuple(binomtest(90, 200).proportion_ci()))
