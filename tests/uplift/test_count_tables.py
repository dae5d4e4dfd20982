"""The count tables and the models fitted on them, against dense algebra."""

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from regulars.stats.boosting import Sample, train_booster
from regulars.uplift.binned import Binned
from regulars.uplift.columns import Column, describe, encode
from regulars.uplift.ridge import Basis, fit_response, mean_of, shrink
from regulars.uplift.trees import BOOSTING, as_tables, boost


@given(st.lists(st.integers(1, 9), min_size=1, max_size=5), st.sampled_from([1, 7, 5000]), st.integers(0, 99))
def test_tables_equal_products_of_the_one_hot_matrix(sizes, count, seed):
    rng = np.random.default_rng(seed)
    codes = [rng.integers(size, size=count) for size in sizes]
    people = Binned.of(codes, sizes, count)
    x = np.hstack([np.eye(size)[column] for size, column in zip(sizes, codes, strict=True)])
    weights, values = rng.normal(size=count), rng.normal(size=sum(sizes))

    assert people.totals(weights) == pytest.approx(x.T @ weights)
    assert people.pair_totals(weights) == pytest.approx(x.T @ (x * weights[:, None]), abs=1e-9)
    assert people.add_up(values) == pytest.approx(x @ values)
    assert people.look_up(values) == pytest.approx(x @ values)


def test_each_group_is_shrunk_as_far_as_its_evidence_warrants():
    rng = np.random.default_rng(0)
    x = np.column_stack([np.ones(2000), rng.normal(size=(2000, 40))])
    truth = np.r_[3, rng.normal(0, 0.5, 20), np.zeros(20)]
    y = x @ truth + rng.normal(size=2000)
    beta, variance = shrink(x.T @ x, x.T @ y, np.repeat([0, 1], 20), rounds=30)
    assert variance[0] == pytest.approx(np.mean(truth[1:21] ** 2), rel=0.15)
    assert variance[-1] < variance[0] / 20
    assert np.sum((beta - truth) ** 2) < np.sum((np.linalg.lstsq(x, y)[0] - truth) ** 2)


def binned(table):
    columns = [describe(values) for values in table]
    return columns, encode(columns, table)


@pytest.mark.parametrize("binary", [True, False])
def test_the_response_model_finds_a_curve_a_category_and_blanks(binary):
    rng = np.random.default_rng(1)
    x, kind, blank = rng.random(40_000), rng.choice(list("abc"), 40_000), rng.random(40_000) < 0.1
    truth = mean_of(-2 + np.where(blank, 1, np.sin(6 * x)) + (kind == "b"), binary)
    outcome = (rng.random(40_000) < truth) * 1.0 if binary else rng.gamma(0.5, 2 * truth)
    columns, people = binned(pl.DataFrame({"x": np.where(blank, np.nan, x), "kind": kind}))
    basis = Basis.of(columns, people)
    fitted = mean_of(basis.model(fit_response(basis, outcome, binary)).predict(people), binary)
    assert np.abs(fitted - truth).mean() < 0.1 * truth.mean()


def test_trees_find_an_interaction_and_stop_early_on_noise():
    rng = np.random.default_rng(2)
    x, kind, noise = rng.random(20_000), rng.choice(list("abc"), 20_000), rng.normal(size=20_000)
    columns, people = binned(pl.DataFrame({"x": x, "kind": kind}))
    truth = 2.0 * ((x > 0.5) & (kind == "b"))
    assert np.abs(boost(columns, people, truth + noise, np.ones(20_000)).predict(people) - truth).mean() < 0.05
    assert boost(columns, people, noise, np.ones(20_000)).predict(people).std() < 0.03


@pytest.mark.parametrize("count", [30, 5000])
def test_the_tables_score_as_lightgbm_does(count):
    rng = np.random.default_rng(3)
    sizes = [20, 102, 3]
    people, everyone = (
        Binned.of([rng.integers(size - gap, size=n) for size in sizes], sizes, n) for gap, n in [(1, count), (0, 9000)]
    )
    number, kind, flag = people.codes
    target = (number > 7) * (1 + flag) + 3 * (kind % 40 == 0) + rng.normal(size=count)
    parameters = BOOSTING | {"min_data_in_leaf": 20}
    booster = train_booster(parameters, 40, Sample(people.codes.T, target), categories=[1, 2])
    assert as_tables(booster, people).predict(everyone) == pytest.approx(booster.predict(everyone.codes.T), abs=1e-12)


def test_a_rare_nonzero_value_is_not_binned_with_the_zeros():
    values = pl.Series("spend", np.r_[np.zeros(9950), np.arange(1.0, 51)])
    bins = describe(values).encode(values)
    assert bins[0] not in bins[9950:]


def test_a_value_finds_its_bin_however_it_is_stored():
    number = Column(name="x", kind="number", edges=[0.1, 2.0])
    for values in (
        pl.Series([0.1, 2, None]),
        pl.Series([0.1, 2, np.nan], dtype=pl.Float32),
        pl.Series(["0.1", " 2", ""]),
    ):
        assert number.encode(values).tolist() == [1, 2, 0]
    category = Column(name="x", kind="category", levels=["Web", "7"])
    assert category.encode(pl.Series(["Web", " WEB ", "7", "new", "", None])).tolist() == [1, 1, 2, 3, 0, 0]
    assert category.encode(pl.Series([7.0, 8.0, np.nan])).tolist() == [2, 3, 0]
    assert category.encode(pl.Series(["web", None], dtype=pl.Categorical)).tolist() == [1, 0]
    assert category.encode(pl.Series([None, None])).tolist() == [0, 0]


@pytest.mark.parametrize(
    ("name", "values", "kind"),
    [
        ("ID", np.arange(500) * 3.0, None),
        ("UNIQUE_ID", np.arange(500) * 1.0, None),
        ("userid", np.arange(500) // 10, None),
        ("row", np.arange(500), None),
        ("contact", [f"{n}@example.com" for n in range(500)], None),
        ("phone", 46_700_000_000.0 + np.arange(500), None),
        ("store_id", np.arange(500) % 30, "category"),
        ("postcode", [f"0{n % 30}" for n in range(500)], "category"),
        ("email", np.arange(500) % 2, "number"),
        ("days_since_email", np.arange(500) % 300, "number"),
        ("paid", np.arange(500) / 7, "number"),
        ("typed", [str(n / 4) for n in range(500)], "number"),
        ("joined", np.arange(500).astype("datetime64[D]"), "date"),
    ],
)
def test_ids_are_told_from_features(name, values, kind):
    found = describe(pl.Series(name, values))
    assert found == "it looks like an id" if kind is None else found.kind == kind
