"""Verdicts, learning and advice rest on one profit; rounds are pooled, and mailings are told apart."""

import json
import shlex

import numpy as np
import polars as pl
import pytest

import regulars
from regulars.campaigns.verdict import Arms
from regulars.store.ledger import open_ledger


def bought(shop, name="spring", *, chance=(0.2, 0.2), paid=(40.0, 40.0), first=1, seed=0):
    """Each pair is for the holdout and for those mailed."""
    members, random = shop.members(name), np.random.default_rng(seed)
    buyers = members.filter(random.random(len(members)) < np.take(chance, members["mailed"].cast(pl.Int8)))
    orders = shop.orders(buyers["customer"], first)
    return orders.with_columns(amount=np.take(paid, buyers["mailed"].cast(pl.Int8)))


def pages(shop):
    return (shop.path / "report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("terms", [{"margin": 0.6, "discount": 0.5}, {}])
def test_a_half_price_offer_that_sells_more_and_loses_money_hurt_on_every_page(shop, terms):
    shop.plan(cost=0.1, holdout=0.5, **terms)
    orders = bought(shop, chance=(0.2, 0.5), paid=(40.0, 20.0))
    measured = regulars.measure_campaign(shop.path, orders if terms else orders.with_columns(cost=16.0))
    profit = measured.result.extra_profit
    assert profit.low < measured.mailed * (0.5 * 4 - 0.2 * 24 - 0.1) < profit.high
    assert (measured.status, measured.result.extra_orders.low > 0) == ("hurt", True)
    assert measured.lesson.startswith("Mail no one") and "--like" not in str(measured)
    assert "mail no one" in pages(shop) and "mail everyone" not in pages(shop).lower()


def test_a_mail_that_only_enlarges_baskets_worked_on_every_page(shop):
    shop.plan(cost=0.3, margin=0.5, holdout=0.5)
    measured = regulars.measure_campaign(shop.path, bought(shop, paid=(40.0, 70.0)))
    assert (measured.status, measured.result.why) == ("worked", "profit rose")
    assert measured.lesson.startswith("Mail everyone") and "mail everyone" in pages(shop)


def test_more_orders_earn_no_verdict_while_profit_is_unclear_or_a_discount_has_no_margin(shop):
    shop.plan(holdout=0.5)
    orders = bought(shop, chance=(0.2, 0.4), paid=(40.0, 32.0))
    off = pl.when(pl.col("amount") < 40).then(8.0).otherwise(0.0).alias("discount amount")
    for source, terms, why in [
        (orders.with_columns(off), {}, "needs margin"),
        (orders, {"discount": 0.2}, "needs margin"),
        (orders, {"margin": 0.5, "cost": 0.8}, "profit unclear"),
    ]:
        measured = regulars.measure_campaign(shop.path, source, **terms)
        assert (measured.status, measured.result.why) == ("cannot tell", why)
        assert measured.lesson.startswith("This campaign cannot say")


def test_with_no_effect_on_skewed_profit_few_campaigns_work_or_hurt(shop):
    planned, members, random = shop.plan(top=1000, by="spend"), shop.members(), np.random.default_rng(0)

    def verdict():
        orders = random.poisson(members["expected_orders"].to_numpy())
        spend = orders * random.lognormal(3, 0.5, 1000)
        people = members.with_columns(
            ordered=orders > 0, orders_after=orders, spend_after=spend, profit_after=spend / 2
        )
        return Arms(planned, people, money=True).judge().verdict

    assert sum(verdict() != "cannot tell" for _ in range(60)) <= 7  # 3 are expected


def test_rounds_of_a_programme_are_pooled_by_their_own_differences(shop, cli):
    rounds = []
    for n, (holdout, usual) in enumerate([(0.1, 0.5), (0.5, 0.1), (0.3, 0.2)]):
        name, start = f"month-{n}", np.datetime64("2025-04-01") + 28 * n
        shop.plan(name, programme="Monthly", holdout=holdout, margin=0.5, start=str(start))
        orders = bought(shop, name, chance=(usual, usual + 0.1), first=1 + 28 * n, seed=n)
        rounds.append(regulars.measure_campaign(shop.path, orders, name))
    pooled = rounds[-1].pooled
    assert rounds[0].pooled is None and pooled.verdict == "worked"
    assert pooled.extra_profit.value == pytest.approx(sum(one.result.extra_profit.value for one in rounds))
    assert pooled.extra_profit.low < 0.1 * 20 * pooled.mailed < pooled.extra_profit.high
    assert "Over its 3 rounds, the programme “Monthly” worked" in pages(shop)
    assert json.loads(cli("campaign", "list", shop.path, "--json").out)["programmes"][0]["mailed"] == pooled.mailed
    assert len(regulars.mark_campaign(shop.path, "month-1", not_sent=True).programmes[0].rounds) == 2


def test_each_of_several_mailings_has_its_own_verdict(shop, tmp_path):
    random = np.random.default_rng(0)
    quiet, arm = random.integers(365, size=6000), random.choice(["none", "coupon", "letter"], 6000)
    answers = (arm == "coupon") & (quiet > 120) | (arm == "letter") & (quiet <= 120)
    past = pl.DataFrame({"days_since_last": quiet, "arm": arm, "bought": random.random(6000) < 0.2 + 0.4 * answers})
    regulars.fit_uplift(past, tmp_path / "model", arm="arm", control="none", outcome="bought")
    shop.plan(uplift=tmp_path / "model", holdout=0.5, margin=0.5)
    members = shop.members()
    effect = members["mailed"].to_numpy() * np.where(members["best_arm"] == "coupon", 0.2, -0.2)
    measured = regulars.measure_campaign(
        shop.path, shop.orders(members["customer"].filter(random.random(len(members)) < 0.3 + effect))
    )
    assert {name: one.verdict for name, one in measured.result.arms.items()} == {"coupon": "worked", "letter": "hurt"}
    assert "Each mailing" in str(measured)


def test_the_next_lists_command_runs_as_printed_and_holds_no_private_condition(shop, cli, people, history):
    regulars.build(history, shop.path, customers=people.with_columns(tier=pl.lit("gold")), only="value")
    shop.plan(where="tier = 'gold'")
    command = str(regulars.measure_campaign(shop.path, bought(shop, chance=(0.1, 0.4)))).splitlines()[-1]
    assert "tier = " in command and cli(*shlex.split(command)[1:], "--assume-consent").code == 0
    shop.plan("private", where="customer <> 'C7'")
    shown = str(regulars.measure_campaign(shop.path, bought(shop, "private", chance=(0.1, 0.4), first=29), "private"))
    assert "--like private" in shown and not any(text in shown + pages(shop) for text in ("C7'", "--where &#39;…"))


def test_the_ledger_holds_data_and_a_thin_campaign_names_no_flag_of_another_command(shop):
    shop.plan(top=300, by="spend")
    measured = regulars.measure_campaign(shop.path, shop.orders(["C0"] * 28))
    assert "--" not in measured.lesson
    with open_ledger(shop.path) as ledger, ledger.reading() as connection:
        record = json.loads(connection.exec_driver_sql("SELECT record FROM campaigns").scalar())
    assert (record["filter"]["top"], record["result"]["why"]) == (300, "no orders")
    assert not {"audience", "left_out", "reason", "notes"} & {*record, *record["result"]}


@pytest.mark.parametrize(("terms", "advice"), [({"discount": 0.5}, "Mail no one"), ({}, "This campaign cannot say")])
def test_a_round_that_hurt_is_not_outweighed_by_an_earlier_one_that_worked(shop, terms, advice):
    shop.plan(margin=0.5, holdout=0.5, cost=0)
    regulars.measure_campaign(shop.path, bought(shop, paid=(40.0, 160.0)))
    shop.plan("summer", like="spring", **terms)
    orders = bought(shop, "summer", paid=(40.0, 21.0), first=29, seed=1)
    measured = regulars.measure_campaign(shop.path, orders)
    assert measured.status == "hurt" and measured.lesson.startswith(advice)
    assert (measured.pooled and measured.pooled.verdict) == (None if terms else "worked")
    assert "--like" not in str(measured)
