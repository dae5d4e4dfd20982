import numpy as np
import pytest
from scipy.special import expit
from sklearn import metrics

from regulars.stats.metrics import BinaryConfusion, adjusted_rand_index, auc, gini, log_loss

RANDOM = np.random.default_rng(0)
ACTUAL = RANDOM.random(500) < 0.2
SCORE = (ACTUAL + RANDOM.normal(size=500)).round(1)


@pytest.mark.parametrize("balanced", [False, True])
@pytest.mark.parametrize("name", ["accuracy", "precision", "recall", "f1"])
def test_the_four_measures_match_scikit_learn(name, balanced):
    counts = BinaryConfusion.of(ACTUAL, SCORE > 0.5)
    weights = np.where(ACTUAL, 1 / ACTUAL.sum(), 1 / (~ACTUAL).sum()) if balanced else None
    theirs = getattr(metrics, f"{name}_score")(ACTUAL, SCORE > 0.5, sample_weight=weights)
    assert getattr(counts.balanced() if balanced else counts, name) == pytest.approx(theirs)


def test_a_share_of_no_cases_is_none():
    counts = BinaryConfusion.of(np.zeros(3, bool), np.zeros(3, bool))
    assert (counts.precision, counts.recall, counts.f1, counts.accuracy, counts.error_rate) == (None, None, None, 1, 0)
    assert gini(SCORE, np.ones(500)) is None


def test_auc_gini_and_log_loss_match_scikit_learn():
    theirs = metrics.roc_auc_score(ACTUAL, SCORE)
    assert auc(ACTUAL, SCORE)[0] == pytest.approx(theirs)
    assert auc(ACTUAL, SCORE, less=-SCORE)[0] == pytest.approx(2 * theirs - 1)
    assert gini(SCORE, 1.0 * ACTUAL) == pytest.approx(2 * theirs - 1)
    assert log_loss(ACTUAL, SCORE) == pytest.approx(metrics.log_loss(ACTUAL, expit(SCORE)))


def test_delongs_error_is_the_spread_between_samples():
    rng, found = np.random.default_rng(1), []
    for _ in range(600):
        score = ACTUAL + rng.normal(size=500)
        found.append([auc(ACTUAL, score), auc(ACTUAL, score, less=score + rng.normal(size=500))])
    values, errors = np.moveaxis(found, 2, 0)
    assert errors.mean(axis=0) == pytest.approx(values.std(axis=0), rel=0.08)


@pytest.mark.parametrize("kept", [0, 0.6, 1])
def test_the_adjusted_rand_index_matches_scikit_learn(kept):
    random = np.random.default_rng(1)
    first = random.integers(5, size=300)
    second = np.where(random.random(300) < kept, (first + 2) % 5, random.integers(7, size=300))
    assert adjusted_rand_index(first, second) == pytest.approx(metrics.adjusted_rand_score(first, second))
