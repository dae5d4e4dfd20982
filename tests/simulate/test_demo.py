import shlex
import shutil
import tomllib

import polars as pl
import pytest

import regulars
from regulars.api.demo import run_demo_campaign
from regulars.simulate.campaigns import QUIET_DAYS, RESPONSE
from regulars.simulate.chain import pizza_chain


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    return regulars.demo(tmp_path_factory.mktemp("first") / "my demo")


@pytest.fixture
def copy(shop, tmp_path):
    return shutil.copytree(shop.folder.path, tmp_path / "demo")


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def assert_refused(cli, folder):
    before = contents(folder)
    outcome = cli("demo", "--out", folder)
    assert outcome.code == 2 and "new or empty folder" in outcome.err
    assert contents(folder) == before


def test_the_export_is_read_in_full_and_every_part_is_built(shop):
    files = [shop.folder.path / name for name in ("orders.csv", "weekly_orders.csv")]
    export = pl.concat(pl.read_csv(file, infer_schema_length=None) for file in files)
    assert shop.receipt.net == pytest.approx(export["Line Total"].sum())
    assert shop.receipt.orders == export.filter(pl.col("Quantity") > 0)["Order ID"].n_unique()
    assert not shop.summary.skipped
    assert (len(shop.customers), shop.customers["segment"].n_unique()) == (3000, 6)
    assert "(simulated)" in shop.report.read_text(encoding="utf-8")


def test_its_weekly_messages_recover_what_was_planted(shop):
    plan = regulars.week(shop.folder.path, start="2026-02-02", consented_only=True, dry_run=True)
    planted, costs = pl.read_csv(shop.folder.path / "weekly_orders.csv"), pl.read_csv(shop.folder.path / "items.csv")
    lines = planted.join(costs, left_on="SKU", right_on="item")
    truth = (lines["Line Total"] - lines["Quantity"] * lines["cost"]).sum() - plan.so_far.cost
    assert plan.so_far.weeks == 6 and plan.so_far.extra_profit.low < truth < plan.so_far.extra_profit.high
    people = {message.name: message.people for message in plan.messages}
    assert people["miss-you"] > 5 * people["postcard"]
    assert "What each message has been worth" in shop.report.read_text(encoding="utf-8")


def test_its_campaign_recovers_what_was_planted_and_can_be_run_again(copy):
    written = (copy / "campaign.csv").read_bytes()
    extra = run_demo_campaign(copy).result.extra_orders
    moved = pl.read_csv(written).filter(pl.col("days_since_last").is_between(*QUIET_DAYS), arm="mail")
    assert extra.low < RESPONSE * len(moved) < extra.high
    assert (copy / "campaign.csv").read_bytes() == written


def test_its_later_orders_continue_its_history(copy):
    assert regulars.build(copy / "later_orders.csv", copy, only="value").receipt.warnings == []
    log = regulars.imports(copy)
    assert ([source.source for source in log.sources], log.gaps) == (["simulated"], [])
    assert "January 2026" in str(regulars.changes(copy))


def test_erasing_cleans_the_exports_that_it_keeps_in_its_folder(cli, copy):
    who = pl.read_csv(copy / "later_orders.csv")["Customer ID"].drop_nulls()[0]
    before = (copy / "orders.csv").read_text().splitlines()
    assert cli("erase", copy, who).code == 0
    assert (copy / "orders.csv").read_text().splitlines() == [line for line in before if who not in line]
    assert not any(who in path.read_text(encoding="utf-8") for path in copy.glob("*.csv"))


def test_its_rules_are_the_papers(shop):
    rules = tomllib.loads((shop.folder.path / "regulars.toml").read_text(encoding="utf-8"))["offers"]["rules"]
    assert len(rules) == 12 and {"cart": ["pizza", "drink"], "show": "snack"} in rules


def test_a_second_run_keeps_settings_and_suggests_commands_that_work(cli, shop, copy):
    settings = copy / "regulars.toml"
    settings.write_text("# mine\n" + settings.read_text(encoding="utf-8"), encoding="utf-8")
    outcome = cli("demo", "--out", copy)
    assert (
        outcome.code == 0
        and "simulated" in outcome.out
        and "regulars open" in outcome.out
        and "report.html" in outcome.out
    )
    assert settings.read_text(encoding="utf-8").startswith("# mine")
    assert regulars.load(copy).customers.select(shop.customers.columns).equals(shop.customers)
    commands = [shlex.split(line)[1:] for line in outcome.out.splitlines() if "regulars recommend" in line]
    assert [cli(*command).code for command in commands] == [0, 0]


@pytest.mark.parametrize("name", ["orders.csv", "regulars.toml", "notes.txt"])
def test_a_folder_with_someones_file_is_left_alone(cli, tmp_path, name):
    (tmp_path / name).write_text("# mine")
    assert_refused(cli, tmp_path)


def test_a_demo_whose_export_was_replaced_is_left_alone(cli, copy):
    (copy / "orders.csv").write_text("customer,time\n1,2025-01-01\n")
    assert_refused(cli, copy)


def test_a_real_shop_is_left_alone_even_in_a_former_demo(cli, copy, tmp_path):
    real = pizza_chain(20, 30).orders.with_columns(item="name")
    for folder in (tmp_path / "real", copy):
        warnings = regulars.build(real, folder, only="segments").receipt.warnings
        assert any("simulated" in warning for warning in warnings) == (folder == copy)
        assert_refused(cli, folder)
