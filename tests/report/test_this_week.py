"""This week offers only what can be planned and measured, and knows what is running."""

import json
import shlex

import polars as pl
import pytest
from reports import commands_in, words_by_page

import regulars
from regulars.pipeline.activity import saved_campaigns
from regulars.pipeline.agenda import agenda
from regulars.pipeline.builds import BuildFindings
from regulars.simulate.chain import pizza_chain

CHAIN = pizza_chain(2500, days=400)
AGREED = CHAIN.people.with_columns(consent=~pl.col("customer").str.ends_with("0"))


def proposals(shop):
    found = agenda(shop.folder, shop.build, BuildFindings.load(shop.build), saved_campaigns(shop.folder))
    return {one.action.name.rsplit("-", 3)[0]: one for one in found}


def plans_in(shop):
    return [shlex.split(text)[1:] for text in commands_in(shop.report) if f"-{shop.summary.as_of}" in text]


@pytest.fixture
def shop(tmp_path):
    return regulars.build(CHAIN.orders, tmp_path / "shop", customers=AGREED, only="value,reorder")


def test_each_command_draws_the_people_and_detects_the_rise_that_the_page_gives(shop, cli):
    ready = [one for one in proposals(shop).values() if one.status == "ready"]
    assert len(ready) > 1 and [one.worth for one in ready] == sorted((one.worth for one in ready), reverse=True)
    for one, words in zip(ready[:3], plans_in(shop), strict=True):
        plan = json.loads(cli(*words, "--dry-run", "--json").out)
        assert (plan["matched"], plan["mailed"] + plan["held_out"]) == (one.matched, one.people)
        assert plan["detectable"]["extra_orders"] / plan["detectable"]["orders_anyway"] == pytest.approx(one.lift, 0.01)
        assert one.lift <= 0.5 and one.people < one.matched


def test_a_list_that_is_running_is_not_offered_again_and_its_people_are_not_counted(shop, cli):
    before = proposals(shop)
    assert cli(*next(words for words in plans_in(shop) if "active" in words)).code == 0
    after = proposals(shop)
    assert (after["best"].status, after["best"].people) == ("running", 0)
    assert after["due"].people < before["due"].people and after["lapsed"] == before["lapsed"]
    assert not any("active" in words for words in plans_in(shop))
    regulars.close_campaign(shop, after["best"].name)
    assert (again := proposals(shop)["best"]).status == "ready" and again.name == f"{after['best'].name}-2"


def test_a_list_does_not_lead_by_being_long(shop, tmp_path):
    half = AGREED.with_columns(consent=pl.col("consent") & (pl.int_range(pl.len()) % 2 == 0))
    fewer = proposals(regulars.build(CHAIN.orders, tmp_path / "half", customers=half, only="value"))["best"]
    assert fewer.people < 0.65 * (best := proposals(shop)["best"]).people
    assert fewer.worth == pytest.approx(best.worth, rel=0.1)


def test_a_sample_gives_about_the_same_counts(shop, tmp_path, monkeypatch):
    monkeypatch.setattr("regulars.pipeline.prospects.MOST_CUSTOMERS", 1200)
    sampled = proposals(regulars.build(CHAIN.orders, tmp_path / "large", customers=AGREED, only="value,reorder"))
    for name, one in proposals(shop).items():
        assert sampled[name].people == pytest.approx(one.people, abs=4 * one.people**0.5)


def test_where_consent_is_unknown_the_command_writes_no_list(tmp_path, cli):
    shop = regulars.build(CHAIN.orders, tmp_path / "shop", only="value")
    assert [cli(*words).code for words in plans_in(shop)][:1] == [0] and not saved_campaigns(shop.folder)


@pytest.mark.parametrize("count", [30, 150, 1000])
def test_every_command_of_a_small_shop_runs_and_nothing_unmeasurable_is_offered(count, tmp_path, cli):
    orders = pizza_chain(count // 3, days=300, seed=count).orders
    orders = orders.filter(pl.col("order").rank("dense") <= count)
    shop = regulars.build(orders, tmp_path / "shop", stray_dates="keep")
    for text in dict.fromkeys(commands_in(shop.report)):
        done = cli(*shlex.split(text)[1:])
        assert done.code == 0, f"{text}: {done.err}"
    if count <= 150:
        page = " ".join(words_by_page(shop.report)["this-week"])
        assert "Start here" not in page and "Gini" not in " ".join(words_by_page(shop.report)["value"])
