"""The fields of `--json` that docs/reference.md lists for the commands that write something."""

import json

import polars as pl
import pytest

import regulars
from regulars.simulate.campaigns import simulate_campaign
from regulars.simulate.chain import pizza_chain


@pytest.fixture(scope="module")
def orders(tmp_path_factory):
    pizza_chain(customers=600, days=300).orders.write_csv(path := tmp_path_factory.mktemp("json") / "orders.csv")
    return path


def test_build_and_write_customers(cli, orders, tmp_path):
    built = json.loads(cli("build", orders, "--out", shop := tmp_path / "shop", "--only", "segments", "--json").out)
    receipt = json.loads(cli("inspect", orders, "--json").out)
    assert (built["folder"], built["report"]) == (str(shop), str(shop / "report.html"))
    assert built["receipt"]["coverage"]["sources"][0]["orders"] == built["added"]["orders"] == receipt["orders"]
    built["receipt"]["coverage"] = None
    assert (built["as_of"], built["parts"], built["receipt"]) == (receipt["last_day"], ["segments"], receipt)
    assert "--only" in built["skipped"]["value"].pop("message")
    assert built["skipped"]["value"] == {"why": "not asked", "setting": "only"}

    done = cli("write-customers", shop, f"sqlite:///{(tmp_path / 'crm.db').as_posix()}?table=people", "--json")
    assert json.loads(done.out) == {"rows": receipt["customers"], "to": "people"}


def test_repeat(cli, orders, tmp_path):
    flags = "--target", "category", "--horizon", 30, "--model", "logistic", "--out", tmp_path, "--json"
    found, pairs = json.loads(cli("repeat", orders, *flags).out), pl.read_parquet(tmp_path / "pairs.parquet")
    assert (found["folder"], found["target"], found["recent"], found["horizon"]) == (str(tmp_path), "category", 30, 30)
    assert (found["pairs"], found["expected"]) == pytest.approx((len(pairs), pairs["p_repeat"].sum()), abs=0.01)
    assert found["model"] in {row["model"] for row in found["comparison"] if 0 < row["auc"] < 1}


def test_uplift_score(cli, tmp_path):
    (table := simulate_campaign(2000).table).write_csv(people := tmp_path / "people.csv")
    regulars.fit_uplift(table, tmp_path / "model", arm="arm", control="holdout", outcome="bought", ignore="spend")
    done = cli("uplift", "score", tmp_path / "model", people, "--out", out := tmp_path / "ranked.csv", "--json")
    assert json.loads(done.out) == {"rows": 2000, "to": str(out)}
