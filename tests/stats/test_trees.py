import numpy as np
import pytest

from regulars.stats.boosting import Sample, Target, train_booster, train_boosters
from regulars.stats.trees import Trees


def train(table, target, rounds=30, **parameters):
    return train_booster({"num_threads": 1} | parameters, rounds, Sample(table, target.copy()))


@pytest.fixture
def table():
    return np.random.default_rng(0).normal(size=(3001, 4)).astype(np.float32)


@pytest.mark.parametrize(("objective", "leaves"), [("l2", 2), ("binary", 8), ("tweedie", 31)])
def test_scores_match_lightgbm_after_a_reload(table, objective, leaves, tmp_path):
    target = table[:, 0] * table[:, 1] + table[:, 2] > 0.5
    table[target & (table[:, 3] > 0), 1] = np.nan
    booster = train(table, target, objective=objective, num_leaves=leaves)
    table[::7, 0], table[::11, 2], table[::13, 1] = np.nan, np.nan, np.inf  # none of which training saw
    Trees.from_booster(booster).save(tmp_path)
    assert Trees.load(tmp_path).predict(table.T) == pytest.approx(booster.predict(table, raw_score=True), abs=1e-4)


def test_values_beside_a_threshold_go_the_same_way(table):
    booster = train(table, table[:, 0], num_leaves=8)
    trees = Trees.from_booster(booster)
    edges = np.r_[trees.steps[:, 0], np.nextafter(trees.steps[:, 0], np.float32(9))]
    rows = np.tile(edges[:, None], 4)
    assert trees.predict(rows.T) == pytest.approx(booster.predict(rows), abs=1e-5)


def test_parts_find_each_features_effect(table):
    effects = 2.0 * (table[:, 0] > 0), -1.0 * (table[:, 1] > 0)
    trees = Trees.from_booster(train(table, sum(effects), 100, num_leaves=4))
    parts = trees.explain(table.T, [0, 1, 2, 2])
    for part, effect in zip(parts, [*effects, np.zeros(len(table))], strict=True):
        assert part == pytest.approx(effect - effect.mean(), abs=0.05)


def test_a_model_without_splits_is_its_mean(table):
    assert Trees.from_booster(train(table, np.full(len(table), 3.0))).predict(table[:2].T) == pytest.approx([3, 3])


def test_what_cannot_be_scored_is_refused(table):
    with pytest.raises(ValueError, match="4 features"):
        Trees.from_booster(train(table, table[:, 0])).predict(table)
    with pytest.raises(ValueError, match="one output"):
        Trees.from_booster(train(table, table.argmax(1), objective="multiclass", num_class=4))
    with pytest.raises(ValueError, match="Linear"):
        Trees.from_booster(train(table, table[:, 0], linear_tree=True))


def test_boosters_that_share_their_bins_are_those_trained_apart():
    rng = np.random.default_rng(0)
    data, shared = rng.normal(size=(2000, 3)), {"num_leaves": 4, "max_bin": 31}
    targets = [
        Target({"objective": "tweedie", "monotone_constraints": [1, 0, 0]}, np.exp(data[:, 0]), data[:, 1] / 3),
        Target({"objective": "binary"}, data[:, 2] > rng.normal(size=2000), data[:, 0] / 2),
    ]
    for together, (own, label, offset) in zip(train_boosters(shared, 5, data, targets), targets, strict=True):
        apart = train_booster(shared | own, 5, Sample(data, label, offset)).predict(data)
        assert apart.std() > 0 and np.array_equal(together.predict(data), apart)
