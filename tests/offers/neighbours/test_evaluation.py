from datetime import datetime

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.sparse import csr_array

from regulars.core.errors import UnsupportedError
from regulars.history.shard import LINES, Shard
from regulars.offers.neighbours import (
    Confusion,
    Evaluation,
    NeighbourSettings,
    evaluate,
    fit_user_knn,
    moving_average,
    ratings_of,
)


def test_the_published_confusion_matrix():
    confusion = Confusion(classes=list("ABC"), counts=[[39, 8, 5], [6, 25, 4], [6, 0, 46]])
    outcomes = confusion.outcomes("A")
    assert dict(outcomes) == {"true_positive": 39, "false_positive": 12, "true_negative": 75, "false_negative": 13}
    assert (outcomes.precision, outcomes.recall, confusion.accuracy) == (39 / 51, 39 / 52, 110 / 139)
    assert Confusion.of(["a", "b"], np.array([0, 0, 0, 1]), np.array([0, 1, 1, 1])).counts == [[1, 2], [0, 1]]


def test_moving_average_equals_pandas():
    values = np.random.default_rng(0).random(50)
    assert np.allclose(moving_average(values, 7), pd.Series(values).rolling(7, min_periods=1).mean())


def shop(tastes, customers=600):
    rng = np.random.default_rng(0)
    mine = np.arange(customers)[:, None] % tastes == np.arange(200) % tastes
    return csr_array((rng.random(mine.shape) < mine * 0.06 * tastes) * 1.0)


def test_planted_tastes_are_found_and_none_where_there_are_none(tmp_path):
    planted = evaluate(shop(10))
    *models, naive = planted.grades
    assert min(model.accuracy for model in models) > 5 * naive.accuracy
    *models, naive = evaluate(shop(1)).grades
    assert max(model.accuracy for model in models) < 1.25 * naive.accuracy
    planted.save(tmp_path)
    assert "Confusion matrix of user-knn" in str(Evaluation.load(tmp_path))


def test_counts_against_sets():
    known, later = shop(10), shop(5)
    settings = NeighbourSettings(k=20)
    metrics = evaluate(known, settings, later).grades[1]
    offers = fit_user_knn(known, settings).top(known, 10, skip=known).columns
    counts = np.zeros((2, 2), int)
    for had, got, offered in zip(known.toarray(), later.toarray(), offers, strict=True):
        if had.any() and got[had == 0].any():
            for item in np.flatnonzero(had == 0):
                counts[int(not got[item]), int(item not in offered)] += 1
    assert metrics.confusion.counts == counts.tolist()


def test_holdout_keeps_k_within_the_size_of_a_taste():
    rng = np.random.default_rng(0)
    tastes = np.repeat(rng.random((20, 100)) < 0.2, 25, axis=0)
    model = fit_user_knn(csr_array((tastes & (rng.random(tastes.shape) < 0.8)) * 1.0))
    assert model.settings.k <= 50
    assert dict(model.trials)[model.settings.k] > dict(model.trials)[200]


def test_too_few_customers():
    with pytest.raises(UnsupportedError, match="needs 10 customers"):
        evaluate(shop(2, customers=5))


def test_only_the_latest_rating_counts_even_if_it_is_zero():
    rows = [(1, "a", day, datetime(2020, 1, day), item, 1, 0, True) for day, item in enumerate([0, 1, 0, 0], 1)]
    lines = pl.DataFrame(rows, dict(LINES), orient="row")
    shard = Shard(lines.with_columns(rating=pl.Series([5.0, 3, 5, 0])), 3)
    assert (ratings_of(shard).indices.tolist(), ratings_of(shard).data.tolist()) == ([0, 1], [0, 3])
    with pytest.raises(UnsupportedError, match="--map rating"):
        ratings_of(Shard(lines, 3))


def test_movielens_beats_the_averages(data):
    ratings = pl.read_csv(data / "movielens" / "ratings.csv")
    cells = [ratings[name].rank("dense").to_numpy() - 1 for name in ratings.columns[:2]]
    settings = NeighbourSettings(data="rating", similarity="adjusted-cosine", k=400)
    *models, naive = evaluate(csr_array((ratings["rating"].to_numpy(), cells)), settings).grades
    assert max(model.mae for model in models) < naive.mae < 0.68
