import json

import pandas as pd
import pytest
from scipy import stats

import regulars


def test_cookie_cats(cli, data):
    flags = "--arm version --control gate_30 --metric retention_7 --split gate_30=50% --split gate_40=50% --json"
    result = json.loads(cli("compare", data / "cookie_cats.csv", *flags.split()).out)
    (effect,) = result["results"]
    assert result["people"] == {"gate_30": 44_700, "gate_40": 45_489}
    assert result["split_p"] == pytest.approx(0.0087, abs=1e-4)
    assert (effect["control_mean"], effect["mean"]) == pytest.approx((0.190201, 0.182000), abs=1e-6)
    assert (round(effect["p"], 4), effect["verdict"]) == (0.0016, "worse")


def test_hillstrom_from_pandas(data):
    table = pd.read_csv(data / "hillstrom.csv")
    result = regulars.compare(table, arm="segment", control="No E-Mail", metric=["visit", "spend"])
    spend = dict(list(table.groupby("segment").spend))
    assert [effect.verdict for effect in result.results] == ["better"] * 4
    for effect in result.results[2:]:
        theirs = stats.ttest_ind(spend[effect.arm], spend["No E-Mail"], equal_var=False).confidence_interval()
        assert (effect.low, effect.high) == pytest.approx(tuple(theirs), abs=0.01)
    assert "<table>" in result._repr_html_()


def test_no_buyers_gives_null_and_a_reason_and_a_wrong_control_gives_the_arms(cli, tmp_path):
    (file := tmp_path / "test.csv").write_text("mailed,spend\n" + "1,0\n0,0\n" * 5)
    flags = ["compare", file, "--arm", "mailed", "--metric", "spend", "--control"]
    (effect,) = json.loads(cli(*flags, "0", "--json").out)["results"]
    assert (effect["difference"], effect["p"], effect["verdict"]) == (0, None, "cannot tell")
    assert "Everyone has 0" in cli(*flags, "0").out
    refused = cli(*flags, "holdout")
    assert refused.code == 2 and "The arms are '0', '1'" in refused.err


def test_power_from_a_file_matches_power_from_its_figures(cli, data):
    table = pd.read_csv(data / "hillstrom.csv")
    planned = json.loads(cli("power", data / "hillstrom.csv", "--metric", "spend", "--lift", "0.3", "--json").out)
    assert planned["people"] == regulars.power(mean=table.spend.mean(), sd=table.spend.std(), lift=0.3).people
    adjusted = regulars.power(table, metric="spend", adjust="conversion", lift=0.3).people
    assert adjusted == pytest.approx(planned["people"] * (1 - table.spend.corr(table.conversion) ** 2), abs=3)
    assert "from 5.00% to 6.00%" in cli("power", "--rate", "0.05", "--lift", "0.2").out


def test_arms_keep_their_spelling(cli, tmp_path):
    (file := tmp_path / "test.csv").write_text("offer,spend\n" + "None,1\n10%,2\n1.10,3\n1.1,4\n" * 3)
    result = json.loads(cli("compare", file, "--arm", "offer", "--control", "None", "--metric", "spend", "--json").out)
    assert {effect["arm"]: effect["difference"] for effect in result["results"]} == {"10%": 1, "1.10": 2, "1.1": 3}
