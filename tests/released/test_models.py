"""Uplift and repeat models that the release saved give the scores that it gave."""

import polars as pl
import pytest

import regulars
from regulars.repeat.features import FeatureTable
from regulars.repeat.study import RepeatStudy
from regulars.store.folder import Folder


@pytest.fixture
def saved(tmp_path, unpack):
    return unpack("models_1.tar.xz", tmp_path / "models")


@pytest.mark.parametrize("name", ["stack", "money", "lasso"])
def test_an_uplift_folder(saved, name):
    scores = regulars.score_uplift(saved / name, saved / "people.parquet")["uplift"]
    assert scores.to_numpy() == pytest.approx(pl.read_parquet(saved / "uplift.parquet")[name].to_numpy(), abs=1e-12)


def test_the_uplift_folder_of_a_shop(saved, released):
    (folder,), expected = (released.shop / "uplift").iterdir(), pl.read_parquet(saved / "shop.parquet")
    scores = regulars.score_uplift(folder, expected.drop("uplift"))["uplift"]
    assert scores.to_numpy() == pytest.approx(expected["uplift"].to_numpy(), abs=1e-12)


def test_a_repeat_folder(saved):
    fitted = RepeatStudy.load(Folder(saved / "repeat", "repeat").current() / "study").fitted
    assert {learner.kind for learner in fitted.model.learners.values()} == {"logistic", "network", "trees"}
    features = regulars.repeat_features(saved / "log.parquet").table
    rows = FeatureTable(features.select("target"), features.drop("customer", "target").to_numpy())
    expected = pl.read_parquet(saved / "repeat" / "pairs.parquet").sort("customer", "target")["p_repeat"]
    assert fitted.model.predict(rows, fitted.name) == pytest.approx(expected.to_numpy(), abs=1e-6)
