"""`uplift fit` and `uplift score`, and their Python twins."""

import json
import subprocess
import sys

import polars as pl
import pytest

import regulars
from regulars.simulate.campaigns import simulate_campaign

ROLES = {"arm": "arm", "control": "holdout", "outcome": "bought", "ignore": "spend"}
FLAGS = [word for name, value in ROLES.items() for word in (f"--{name}", value)]
TABLE = simulate_campaign(20_000).table
PEOPLE = (
    "note,age,area,average_order,channel,days_since_order,orders,customer\n"
    '"a, b",31,north,20.50,app,200,3,0017\n'
    "1.10,,moon,31.00,PHONE,5,03,12345678901234567890\n"
    '"a, b",31,north,20.50,app,200,3,0017\n'
)


@pytest.fixture(scope="module")
def fitted(tmp_path_factory):
    return regulars.fit_uplift(TABLE, tmp_path_factory.mktemp("uplift") / "model", cost=0.5, margin=10, **ROLES)


@pytest.fixture
def people(tmp_path):
    (path := tmp_path / "people.csv").write_text(PEOPLE)
    return path


def test_a_csv_on_the_command_line_gives_what_a_table_does_in_python(cli, fitted, tmp_path):
    TABLE.write_csv(tmp_path / "campaign.csv")
    flags = *FLAGS, "--cost", 0.5, "--margin", 10, "--out", tmp_path / "out"
    done = cli("uplift", "fit", tmp_path / "campaign.csv", *flags, "--json")
    assert done.code == 0
    assert "'customer' is left out" in done.err
    assert json.loads(done.out) == json.loads((tmp_path / "out" / "summary.json").read_text()) == fitted.summary()
    assert cli("uplift", "fit", tmp_path / "campaign.csv", *flags).out.startswith("Verdict: target.")
    report = (tmp_path / "out" / "report.html").read_text(encoding="utf-8")
    assert "Profit by depth" in report
    assert "C000" not in report[report.index("<main") : report.index("</main>")]


def test_score_returns_the_rows_as_they_were_typed(cli, fitted, people, tmp_path):
    done = cli("uplift", "score", fitted.path, people, "--out", tmp_path / "ranked.csv")
    assert (done.code, done.err.splitlines()[-1][:16]) == (0, "Verdict: target.")
    lines = [line.rsplit(",", 1) for line in (tmp_path / "ranked.csv").read_text("utf-8-sig").splitlines()]
    assert [line[0] for line in lines] == PEOPLE.splitlines()
    assert lines[0][1] == "uplift"
    assert float(lines[1][1]) == float(lines[3][1]) > 0.05 > float(lines[2][1])

    cli("uplift", "score", fitted.path, people, "--out", tmp_path / "ranked.parquet")
    ranked = pl.read_parquet(tmp_path / "ranked.parquet")
    assert ranked.select("customer", "average_order").row(0) == ("0017", 20.5)
    assert ranked["uplift"].to_list() == [float(line[1]) for line in lines[1:]]


def test_score_finds_headers_written_as_words_and_points_out_an_empty_column(cli, fitted, people, tmp_path):
    plain = fitted.score(people)["uplift"]
    people.write_text(PEOPLE.replace("days_since_order", "Days Since Order"))
    assert fitted.score(people)["uplift"].equals(plain)
    people.write_text(PEOPLE.replace(",31,", ",,"))
    assert "'age' is blank in every row" in cli("uplift", "score", fitted.path, people, "--out", tmp_path / "r.csv").err


def test_score_keeps_a_tables_types(fitted, tmp_path):
    table = TABLE.head(50).with_columns(pl.col("orders").cast(pl.Int16), pl.col("area").cast(pl.Categorical))
    table.write_parquet(tmp_path / "people.parquet")
    for source in (table, tmp_path / "people.parquet"):
        scored = regulars.score_uplift(fitted.path, source)
        assert scored.drop("uplift").schema == table.schema
        assert scored.drop("uplift").equals(table)
    assert fitted.score(table.to_pandas())["uplift"].equals(scored["uplift"])


def test_score_never_overwrites_its_input_or_a_column(cli, fitted, people, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    done = cli("uplift", "score", fitted.path, people, "--out", "./people.csv")
    assert (done.code, people.read_text()) == (2, PEOPLE)
    assert "the file being scored" in done.err
    with pytest.raises(regulars.InputError, match="already has a column 'uplift'"):
        fitted.score(TABLE.with_columns(uplift=0))


def test_a_refused_fit_leaves_the_earlier_model(cli, fitted, tmp_path):
    TABLE.write_parquet(tmp_path / "campaign.parquet")
    before = (fitted.path / "summary.json").read_text()
    done = cli("uplift", "fit", tmp_path / "campaign.parquet", *FLAGS[:-2], "--out", fitted.path)
    assert (done.code, (fitted.path / "summary.json").read_text()) == (2, before)
    assert "--ignore spend" in done.err


def test_folders_of_other_things_are_refused(cli, people, tmp_path):
    assert "did not write" in cli("uplift", "fit", people, *FLAGS, "--out", tmp_path).err
    assert "regulars uplift fit" in cli("uplift", "score", tmp_path / "nowhere", people, "--out", "x.csv").err


def test_scoring_loads_no_heavy_library(fitted, people):
    code = "import sys, regulars; regulars.score_uplift(*sys.argv[1:]); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code, fitted.path, people], text=True).split()
    assert not {"numba", "scipy", "lightgbm", "sklearn"} & set(loaded)


def test_hillstrom(cli, data, tmp_path):
    flags = "--arm", "segment", "--control", "No E-Mail", "--outcome", "visit", "--out", tmp_path / "out"
    refused = cli("uplift", "fit", data / "hillstrom.csv", *flags)
    assert (refused.code, "--ignore conversion --ignore spend" in refused.err) == (2, True)
    done = cli("uplift", "fit", data / "hillstrom.csv", *flags, "--ignore", "spend", "--ignore", "conversion", "--json")
    mens, womens = json.loads(done.out)["arms"]
    assert (mens["effect"]["value"], womens["effect"]["value"]) == pytest.approx((0.0766, 0.0452), abs=1e-4)
    assert (womens["verdict"], womens["responders"][0]["who"]) == ("target", "womens is 1")
