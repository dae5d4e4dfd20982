"""An analysis is its own code, its page and one entry in the registry. All else follows from that entry."""

import json
import re
import subprocess
import sys

import polars as pl
import pytest
import weekdays
from reports import page_of, words_by_page

import regulars
from regulars.pipeline.builds import BuildFindings, load_findings
from regulars.registry import ANALYSES
from regulars.simulate.chain import pizza_chain

ORDERS = pizza_chain(300, days=200).orders
FITTING = {"lightgbm", "sklearn", "numba"}


@pytest.fixture
def plugged_in(monkeypatch, tmp_path):
    monkeypatch.setitem(ANALYSES, "weekdays", weekdays.ENTRY)
    monkeypatch.chdir(tmp_path)
    ORDERS.write_csv("orders.csv")
    (shop := tmp_path / "shop").mkdir()
    return shop


def test_a_new_analysis_gets_its_settings_column_page_and_audience(plugged_in, cli):
    (plugged_in / "regulars.toml").write_text("[weekdays]\nleast_orders = 3\n")
    done = cli("build", "orders.csv", "--out", "shop", "--only", "weekdays")
    shop = regulars.load("shop")
    assert shop.customers["weekday"].is_not_null().equals(shop.customers["orders"] >= 3, check_names=False)

    sales = ORDERS.group_by(pl.col("time").dt.strftime("%A")).agg(pl.sum("amount"))
    best, amount = sales.sort("amount").row(-1)
    assert f"{best} sells most." in done.out
    assert f"{best} {amount:,.0f}" in " ".join(words_by_page(shop.report)["weekdays"])
    people, week = len(shop.customers.filter(weekday=best)), " ".join(words_by_page(shop.report)["this-week"])
    assert f"Write to those who come on {best} {people} Too few to measure" in week

    (action,) = BuildFindings.load(shop.build).actions()
    flags = "--name", action.name, *action.audience.flags()
    planned = cli("campaign", "plan", "shop", *flags, "--assume-consent", "--json")
    assert json.loads(planned.out)["matched"] == people > 0


def test_set_only_and_a_rebuild_know_a_new_analysis(plugged_in, cli):
    build = "build", "orders.csv", "--out", "shop", "--only"
    assert cli(*build, "weekdays", "--as-of", "2024-05-01", "--set", "weekdays.least_orders=99").code == 0
    assert regulars.load("shop").customers["weekday"].count() == 0
    assert "colour" in cli(*build, "weekdays", "--set", "weekdays.colour=red").err
    assert "weekdays" in cli(*build, "weekends").err
    assert "left out by --only" in page_of(regulars.build(ORDERS, only="segments"), "Weekdays").lead
    assert (
        page_of(regulars.build(ORDERS.drop("price", "amount"), only="weekdays"), "Weekdays").lead
        == "Sales need amounts."
    )

    regulars.build(ORDERS, "shop", only="weekdays", as_of="2024-05-01")
    shop = regulars.build(ORDERS, "shop", only="weekdays")
    moved = (shop.customers["weekday"] != shop.customers["weekday_before"]).sum()
    assert moved and f"{moved} customers changed weekday" in " ".join(words_by_page(shop.report)["weekdays"])


def test_a_build_from_before_an_analysis_says_so(monkeypatch):
    shop = regulars.build(ORDERS, only="segments")
    monkeypatch.setitem(ANALYSES, "weekdays", weekdays.ENTRY)
    assert "Build again" in page_of(shop, "Weekdays").lead


@pytest.fixture(scope="module")
def shop():
    return regulars.build(ORDERS)


@pytest.mark.parametrize("name", ANALYSES)
def test_findings_are_small_name_no_customer_and_give_the_registered_pages(shop, name):
    files = list((shop.build / "findings" / name).iterdir())
    texts = [pl.read_parquet(path).write_json() if path.suffix == ".parquet" else path.read_text() for path in files]
    assert not re.search(r"C1\d{5}|regulars ", "".join(texts))
    assert sum(path.stat().st_size for path in files) < 100_000
    pages = [page_of(shop, title) for title in ANALYSES[name].titles]
    actions = load_findings(shop.build, name).actions
    assert sorted(name for page in pages for name in page.advice) == sorted(action.name for action in actions)


def loaded_by(code, *arguments):
    script = f"import regulars, sys; {code}; print(*sys.modules)"
    return set(subprocess.check_output([sys.executable, "-c", script, *arguments], text=True).split())


@pytest.mark.parametrize("name", ANALYSES)
def test_a_build_of_one_analysis_loads_no_other(name, tmp_path):
    ORDERS.write_parquet(path := tmp_path / "orders.parquet")
    loaded = loaded_by("regulars.build(sys.argv[1], only=sys.argv[2])", path, name)
    for other, entry in ANALYSES.items():
        assert {place.partition(":")[0] in loaded for place in entry[:3]} == {other == name}


def test_a_plain_install_reads_pandas_and_workbooks_and_serves_without_pyarrow(tmp_path):
    (tmp_path / "pyarrow.py").write_text("raise ModuleNotFoundError(name='pyarrow')")
    ORDERS.write_csv(tmp_path / "orders.csv")
    ORDERS.head(50).write_excel(tmp_path / "orders.xlsx")
    code = (
        "import os; os.chdir(sys.argv[1]); sys.path.insert(0, sys.argv[1]); regulars.inspect('orders.xlsx');"
        "import pandas; table = pandas.read_csv('orders.csv', parse_dates=['time']); regulars.build(table, out='s');"
        "import regulars.value; who = regulars.value.summarise(table)['customer'].cast(str)[7];"
        "from regulars.service.deployment import Deployment, Path; from regulars.history.ids import customer_key;"
        "assert Deployment(Path('s')).scores(customer_key(who))['customer'] == who"
    )
    assert {entry[0].partition(":")[0] for entry in ANALYSES.values()} <= loaded_by(code, tmp_path)


def test_opening_and_showing_a_shop_load_no_model(shop):
    findings = {entry.findings.partition(":")[0] for entry in ANALYSES.values()}
    assert not loaded_by("regulars.load(sys.argv[1])", shop.folder.path) & {*FITTING, *findings, "scipy"}
    assert not loaded_by("str(regulars.load(sys.argv[1]))", shop.folder.path) & {*FITTING, "scipy"}
    assert "scipy" not in loaded_by("regulars.close_campaign, regulars.live_tests")


def test_rewriting_the_report_reads_no_model(released):
    build = regulars.load(released.shop).build
    watch = "sys.addaudithook(lambda event, given: event == 'open' and print(given[0]))"
    code = (
        "from regulars.api.report import refresh_report; folder = regulars.load(sys.argv[1]).folder;"
        f"build = folder.current(); folder.current = lambda: build; {watch};"
        "refresh_report(folder)"
    )
    used = loaded_by(code, released.shop)
    assert not used & {*FITTING, *(entry.analysis.partition(":")[0] for entry in ANALYSES.values())}
    read = {path.removeprefix(str(build))[1:].replace("\\", "/").split("/")[0] for path in used if str(build) in path}
    assert read == {"summary", "receipt", "findings"}
