import json
from datetime import date

import numpy as np
import polars as pl
import pytest

import regulars
from regulars.campaigns.learning import load_model, model_folder
from regulars.campaigns.verdict import Arms
from regulars.core.errors import InputError

RESPONSIVE = pl.col("days_since_last") > 120


def buyers(members, effect, seed=0, who=RESPONSIVE):
    """A fifth buy anyway, and the mail changes that chance for some."""
    chance = 0.2 + effect * members.select(who & pl.col("mailed")).to_series().to_numpy()
    return members["customer"].filter(np.random.default_rng(seed).random(len(members)) < chance)


def measure(shop, orders, name="spring", **flags):
    return regulars.measure_campaign(shop.path, orders, name, **flags)


def test_who_responds_is_still_known_when_segments_swap_names(history, tmp_path, shop):
    tea = pl.col("customer").str.slice(1).cast(int) % 2 == 0
    item = pl.format("{} {}", pl.when(tea).then(pl.lit("Tea")).otherwise(pl.lit("Nail")), pl.int_range(pl.len()) % 5)
    shop.path, flags = tmp_path / "tastes", {"only": "segments", "segments": 2}
    built = regulars.build(history.with_columns(item=item), shop.path, **flags)
    shop.plan(holdout=0.5)
    measure(shop, shop.orders(buyers(shop.members(), 0.5, who=tea)))
    (one, first), (other, second) = built.segments["segment", "segment_name"].rows()
    regulars.build(out=shop.path, name_segment={str(one): second, str(other): first}, **flags)

    for name, start, day in ("summer", "2025-04-29", 29), ("autumn", "2025-05-27", 57):
        shop.plan(name, like="spring", top=1000, start=start)
        assert shop.members(name).select(tea.mean()).item() > 0.95
        measure(shop, shop.orders(buyers(shop.members(name), 0.5, day, who=tea), first=day), name)


def test_the_whole_loop_on_simulated_truth(shop, history, people, ledger_url):
    shop.plan(holdout=0.4, cost=0.5, margin=0.5)
    members = shop.members()
    newer = pl.concat([history, shop.orders(buyers(members, 0.4))])
    first = measure(shop, newer)
    truth = 0.4 * len(members.filter(RESPONSIVE, "mailed"))
    assert first.status == "worked"
    assert first.result.extra_orders.low < truth < first.result.extra_orders.high
    assert first.result.extra_profit.low < truth * 20 * 0.5 - 0.5 * first.mailed < first.result.extra_profit.high

    regulars.build(newer, shop.path, customers=people, only="value")
    assert "“spring” worked" in (shop.path / "report.html").read_text(encoding="utf-8")
    second = shop.plan("summer", like="spring", budget=150)
    chosen = shop.members("summer")
    assert (second.mailed, second.held_out, second.start) == (300, 200, date(2025, 4, 29))
    assert chosen.select(RESPONSIVE.mean()).item() > 0.95 > 0.6 > members.select(RESPONSIVE.mean()).item()

    measure(shop, shop.orders(buyers(chosen, 0.4, 1), first=29), "summer")
    assert load_model(model_folder(shop.path, "spring")).people == len(members) + len(chosen)
    unlike = shop.plan("autumn", like="spring", days=7, start="2025-05-27", top=600)
    measure(shop, shop.orders(buyers(shop.members("autumn"), 0, 2), first=57, days=7), "autumn")
    assert unlike.kind == "autumn"
    assert load_model(model_folder(shop.path, "autumn")).people == 600
    assert load_model(model_folder(shop.path, "spring")).people == len(members) + len(chosen)


def test_only_the_windows_purchases_count_and_refunds_take_money_back(shop):
    shop.plan(top=20, by="spend", holdout=0.5, start="2025-04-03", days=5, margin=0.5, cost=1)
    mailed, held = (shop.members().filter(mailed=arm)["customer"] for arm in (True, False))
    orders = [
        shop.orders(mailed, 2, 1),  # the day before
        shop.orders(mailed[:6], 3, 5),
        shop.orders(held[:1], 7, 1),
        shop.orders(mailed[:1], 6, 1, amount=-20.0),
        shop.orders(held, 8, 1),  # the day after
    ]
    result = measure(shop, pl.concat(orders)).result
    assert (result.extra_orders.value, result.extra_spend.value, result.extra_profit.value) == (5, 80, 30)
    assert (result.mailed_curve, result.held_out_curve) == ([0.2, 0.3, 0.4, 0.5, 0.6], [0, 0, 0, 0, 0.1])


def test_profit_comes_from_costs_and_is_never_invented(shop):
    shop.plan(top=20, by="spend", holdout=0.5)
    orders = shop.orders(shop.members().filter("mailed")["customer"])
    unknown = measure(shop, orders, as_of="2025-04-28").result
    assert unknown.extra_profit is None and "--margin" in unknown.notes[0]
    assert measure(shop, orders.with_columns(cost=15.0), as_of="2025-04-28").result.extra_profit.value == 50


@pytest.mark.parametrize(("effect", "cost", "verdict"), [(-0.15, 0, "hurt"), (0, 0, "cannot tell"), (0.15, 9, "hurt")])
def test_verdicts(shop, effect, cost, verdict):
    shop.plan(top=1000, by="spend", holdout=0.5, margin=0.5, cost=cost)
    assert measure(shop, shop.orders(buyers(shop.members(), effect, who=pl.lit(True)))).status == verdict


def test_false_wins_are_rare_and_the_promised_effect_is_found(shop):
    planned, members, random = shop.plan(top=1500, by="spend"), shop.members(), np.random.default_rng(0)

    def worked(extra):
        rates = members["expected_orders"].to_numpy() * random.gamma(3, 1 / 3, 1500)
        orders = pl.Series(random.poisson(rates + extra / planned.mailed * members["mailed"].to_numpy()))
        people = members.with_columns(orders_after=orders, ordered=orders > 0)
        return Arms(planned, people, money=False).judge().verdict == "worked"

    assert sum(worked(0) for _ in range(40)) <= 4  # 1 is expected
    assert 0.65 <= np.mean([worked(planned.detectable.extra_orders) for _ in range(25)]) <= 0.98


def test_no_verdict_before_the_window_ends_and_an_old_export_undoes_nothing(shop, cli, tmp_path):
    shop.plan(top=400, by="spend")
    orders = shop.orders(buyers(shop.members(), 0.7, who=pl.lit(True)))
    orders.filter(pl.col("time").dt.day() <= 10).write_csv(early := tmp_path / "early.csv")
    shown = cli("campaign", "measure", shop.path, early).out
    assert "Cannot tell" in shown and "window is not over" in shown and "10 of its 28 days" in shown
    assert regulars.list_campaigns(shop.path).campaigns[0].is_open
    assert measure(shop, orders).status == "worked"
    assert not measure(shop, early).result.over
    assert json.loads(cli("campaign", "list", shop.path, "--json").out)["campaigns"][0]["result"]["verdict"] == "worked"


def test_no_buyers_is_said_plainly(shop):
    shop.plan(top=300, by="spend")
    measured = measure(shop, shop.orders(["C0"] * 28), margin=0.5)  # C0 refused, so is in neither arm
    assert (measured.status, measured.result.reason) == ("cannot tell", "Nobody in either arm has ordered.")
    assert measured.lesson.startswith("No uplift model")
    json.dumps(measured.model_dump(mode="json"), allow_nan=False)


def test_exports_that_cannot_answer_are_refused(shop, history):
    with pytest.raises(InputError, match="campaign plan"):
        regulars.measure_campaign(shop.path, history)
    shop.plan()
    for orders, words in [
        (history, "ends on 2025-03-31, before"),
        (shop.orders(["C1"] * 28, first=15), "lacks the orders from 2025-04-01 to 2025-04-14"),
        (shop.orders([f"person{n}@example.com" for n in range(50)]), "--map customer"),
    ]:
        with pytest.raises(InputError, match=words):
            measure(shop, orders)
    assert regulars.list_campaigns(shop.path).campaigns[0].result is None


def test_a_model_from_uplift_fit_chooses_under_a_budget(shop, tmp_path):
    past = shop.members(shop.plan(holdout=0.5).name)
    past = past.select(
        "mailed", "days_since_last", "orders", bought=pl.col("customer").is_in(buyers(past, 0.4).implode())
    )
    regulars.fit_uplift(past, tmp_path / "model", arm="mailed", control=False, outcome="bought")
    regulars.close_campaign(shop.path, "spring")
    assert shop.plan("next", uplift=tmp_path / "model", budget=100, cost=0.5).mailed == 200
    assert shop.members("next").select(RESPONSIVE.mean()).item() > 0.95


def test_a_model_of_several_mailings_says_which_each_person_gets(shop, tmp_path):
    past = shop.members(shop.plan(holdout=0.5).name)
    past = past.select(
        "days_since_last",
        "orders",
        arm=pl.when(~pl.col("mailed")).then(pl.lit("none")).otherwise(pl.lit("coupon")),
        bought=pl.col("customer").is_in(buyers(past, 0.4).implode()),
    )
    useless = past.filter(arm="none").with_columns(arm=pl.lit("letter"))
    regulars.fit_uplift(pl.concat([past, useless]), tmp_path / "model", arm="arm", control="none", outcome="bought")
    regulars.close_campaign(shop.path, "spring")
    planned = shop.plan("next", uplift=tmp_path / "model", top=100)
    assert pl.read_csv(planned.list_file)["best_arm"].to_list() == ["coupon"] * 80


def test_a_refusal_in_the_measured_export_keeps_someone_off_the_next_list(shop, history):
    shop.plan(top=20, by="spend")
    old = history.filter(customer="C2").with_columns(consent=False)  # the build's table of people is newer than this
    newer = shop.orders(["C1"] + ["C3"] * 27).with_columns(consent=pl.col("customer") != "C1")
    measure(shop, pl.concat([old, newer]), stray_dates="keep")
    assert shop.plan("next").left_out == {"refused": 291}
    assert set(shop.members("next")["customer"]) & {"C1", "C2", "C3"} == {"C2", "C3"}
