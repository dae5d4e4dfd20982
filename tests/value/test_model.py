from datetime import date, datetime, timedelta
from pathlib import Path

import numpy as np
import polars as pl
import polars.selectors as cs
import pytest
from polars.testing import assert_frame_equal

from regulars.core.days import day_number
from regulars.core.errors import UnsupportedError
from regulars.history import Shard
from regulars.history.split import split_at
from regulars.ingest import ReadSettings, read_orders
from regulars.pipeline.analysing import describe
from regulars.report.document import render
from regulars.report.pages.value import pages as value_pages
from regulars.report.pages.value_words import warnings
from regulars.simulate.buyers import START, simulate_buyers
from regulars.simulate.chain import pizza_chain
from regulars.value import model as model_module
from regulars.value.analysis import ValueAnalysis
from regulars.value.forecaster import Forecaster
from regulars.value.model import ValueModel, training_sample
from regulars.value.settings import ValueSettings
from regulars.value.transactions import Transactions


def on(day):
    return START + timedelta(day)


def table_of(rows):
    """Orders from (customer, day, amount)."""
    rows = [(who, datetime(2022, 1, 1, 12) + timedelta(int(day)), float(paid)) for who, day, paid in rows]
    return pl.DataFrame(rows, ["customer", "time", "amount"], orient="row")


def forecast(table, as_of=None, shards=None, **settings):
    """The model and its scored table, after the checks that every forecast must pass."""
    meant = ReadSettings(huge_amounts="keep", stray_dates="keep", busy_accounts="keep")
    orders, _ = read_orders(table, meant, as_of=None if as_of is None else on(as_of), shards=shards)
    model = ValueModel.fit(orders, training_sample(orders), ValueSettings(**settings))
    scored = pl.concat(orders.map(lambda shard: shard.customers.hstack(model.score(shard)), "Scoring"))
    numbers = scored.drop("spend", "predicted_margin", strict=False).select(cs.float()).to_numpy()
    assert np.isfinite(numbers).all() and (numbers >= 0).all()
    assert scored.select(pl.col("predicted_spend").is_between("spend_low", "spend_high").all()).item()
    assert scored["p_order"].max() <= 1 and (scored["next_order"].drop_nulls() > orders.as_of).all()
    assert (scored["next_order"].is_null() == (scored["p_order"] < 0.5)).filter(scored["p_order"] != 0.5).all()
    pages = value_pages(describe(ValueAnalysis(model), scored.lazy()), Path("shop"))
    assert "nan" not in " ".join(page.lead for page in pages) and render("", "", pages)
    return model, scored


def caveats(model, scored):
    return warnings(ValueAnalysis(model).findings(scored.lazy()))


def row(scored, customer):
    return scored.row(by_predicate=pl.col("customer") == customer, named=True)


def what_followed(table, scored, day, days):
    later = table.filter(pl.col("time").dt.date().is_between(on(day + 1), on(day + days)))
    spend = later.group_by("customer").agg(pl.col("amount").sum())
    return scored.join(spend, on="customer", how="left", maintain_order="left")["amount"].fill_null(0).to_numpy()


@pytest.fixture(scope="module")
def shop():
    return simulate_buyers(4000, 900, joining=(-0.5, 1))


@pytest.fixture(scope="module")
def small():
    return simulate_buyers(500, 400)


@pytest.fixture(scope="module")
def odd(shop):
    """The shop on day 700, with some unusual customers."""
    rows = [("once-long-ago", 3, 40), ("once-just-now", 698, 40), ("giant", 690, 1e7)]
    rows += [("negative", 650, 30), ("negative", 660, -500), ("twice-in-a-day", 680, 20), ("twice-in-a-day", 680, 30)]
    rows += [("once-in-a-day", 680, 50), ("reversed", 500, 3), ("reversed", 695, 168_000), ("reversed", 697, -168_000)]
    for name, last in {"weekly": 697, "weekly-stopped": 665, "weekly-gone": 400}.items():
        rows += [(name, day, 40) for day in range(last, 200, -7)]
    rows += [("refunded-first", 100, -5000), *(("refunded-first", day, 40) for day in range(697, 200, -7))]
    rows += [("quarterly", day, 40) for day in range(665, 0, -91)]
    return forecast(pl.concat([shop, table_of(rows)]), 700, horizon=90)[1]


def test_forecasts_are_calibrated_on_a_simulated_future(shop):
    model, scored = forecast(shop, 700, years=3)
    actual = what_followed(shop, scored, 700, 180)
    assert (model.horizon, model.extrapolated, model.method, caveats(model, scored)) == (180, False, "boosted", [])
    assert scored["predicted_spend"].sum() == pytest.approx(actual.sum(), rel=0.1)
    assert scored["p_order"].mean() == pytest.approx((actual > 0).mean(), abs=0.03)
    assert (actual > scored["spend_high"].to_numpy()).mean() == pytest.approx(0.09, abs=0.03)
    likely = (scored["p_order"] > 0.92).to_numpy()
    assert (actual < scored["spend_low"].to_numpy())[likely].mean() == pytest.approx(0.1, abs=0.05)
    assert model.backtest.model.rmse < model.backtest.last_period.rmse
    assert (scored["value_class"] == "High").mean() == pytest.approx(0.5, abs=0.01)
    assert (scored["lifetime_value"] >= 0.95 * scored["predicted_spend"] - 0.01).all()
    assert 2 < scored["lifetime_value"].sum() / scored["predicted_spend"].sum() < 3 * 365 / 180


def test_the_backtest_is_the_forecast_that_would_have_been_made(shop):
    test = forecast(shop, 700, horizon=90)[0].backtest
    scored = forecast(shop, 610, horizon=90, method="boosted")[1]
    actual = what_followed(shop, scored, 610, 90)
    assert test.spend == pytest.approx(actual.sum())
    assert test.model.mae == pytest.approx((scored["predicted_spend"] - actual).abs().mean(), rel=1e-3)


@pytest.mark.parametrize("day", [650, 730])
def test_the_total_follows_the_season_either_side_of_christmas(day):
    table = simulate_buyers(6000, 830, christmas=1.5, joining=(-1, 1))
    errors = {}
    for method in ("auto", "bg-nbd"):
        scored = forecast(table, day, horizon=90, method=method)[1]
        errors[method] = abs(scored["predicted_spend"].sum() / what_followed(table, scored, day, 90).sum() - 1)
    assert errors["auto"] < 0.12 < errors["bg-nbd"]


def test_a_one_time_buyer_fades(odd):
    old, new = row(odd, "once-long-ago"), row(odd, "once-just-now")
    assert old["p_order"] < 0.05 < 0.4 < new["p_order"]
    assert (old["stage"], old["value_class"], new["stage"]) == ("lapsed", "Low", "new")
    assert old["reason_1"] == "Has ordered only once"


def test_refunded_customers_are_not_valuable(odd):
    assert row(odd, "reversed")["orders"] == 2
    for name in ("reversed", "negative"):
        assert row(odd, name)["predicted_spend"] < row(odd, "once-just-now")["predicted_spend"] / 4
    assert (row(odd, "reversed")["value_class"], row(odd, "reversed")["reason_1"]) == ("Low", "Had orders refunded")


def test_a_refund_from_before_the_file_leaves_later_orders_whole(odd):
    assert row(odd, "refunded-first")["predicted_spend"] == row(odd, "weekly")["predicted_spend"]


def test_one_dominant_customer_does_not_move_the_others(small):
    alone = forecast(small)[1]["predicted_spend"].sum()
    scored = forecast(pl.concat([small, table_of([("hotel", 300, 1e6), ("hotel", 390, 1e6)])]))[1]
    assert scored.filter(pl.col("customer") != "hotel")["predicted_spend"].sum() == pytest.approx(alone, rel=0.1)
    assert row(scored, "hotel")["predicted_spend"] > 2e5


@pytest.mark.parametrize("seasonal", [False, True])
def test_large_accounts_get_the_season_only_if_they_have_shown_it(seasonal):
    large = simulate_buyers(
        10, 730, rates=(50, 250), leaving=(1, 1e9), sizes=(9, 50, 700), joining=(0, 0), christmas=2 * seasonal
    ).with_columns(customer="large-" + pl.col("customer"))
    table = pl.concat([simulate_buyers(4000, 730, christmas=2, joining=(-1, 1)), large])
    scored = forecast(table, 660, horizon=60)[1].filter(pl.col("customer").str.starts_with("large"))
    assert scored["predicted_spend"].sum() == pytest.approx(what_followed(table, scored, 660, 60).sum(), rel=0.25)


def test_reasons_about_recency_agree_with_the_calendar():
    scored = forecast(simulate_buyers(1500, 700, joining=(0, 0.1), leaving=(0.7, 60)))[1]

    def given(reason):
        return scored.filter(pl.any_horizontal(pl.col("reason_1", "reason_2") == reason))

    assert set(given("Ordered recently")["stage"]) == {"active"}
    assert given("Has been away a long time")["last_order"].max() < on(699 - 14)


def test_one_giant_order_sets_no_forecast(odd):
    assert row(odd, "giant")["predicted_spend"] < 2 * odd.filter(pl.col("customer") != "giant")["predicted_spend"].max()


def test_two_orders_on_one_day_are_one_visit(odd):
    assert row(odd, "twice-in-a-day")["predicted_spend"] == row(odd, "once-in-a-day")["predicted_spend"]


def test_the_reasons_of_those_who_are_away_say_so(odd):
    away = odd.filter(pl.col("stage").is_in(["slipping", "lapsed"]))
    assert len(away) > 100 and all("Has been away a long time" in pair for pair in away["reason_1", "reason_2"].rows())


def test_half_have_ordered_by_their_next_order_day():
    orders = pizza_chain(2500, days=640, start=START).orders
    _, scored = forecast(orders, as_of=540, horizon=90)
    later = (
        orders.filter(pl.col("time").dt.date() > on(540), pl.col("quantity") > 0)
        .group_by("customer")
        .agg(pl.min("time"))
    )
    dated = scored.drop_nulls("next_order").join(later, on="customer", how="left")
    in_time = (dated["time"].dt.date() <= dated["next_order"]).fill_null(False)
    assert len(dated) > 300 and in_time.mean() == pytest.approx(0.5, abs=0.08)


@pytest.mark.parametrize("converts", [False, True])
def test_those_who_never_paid_are_worth_what_such_people_went_on_to_pay(converts):
    orders = pizza_chain(800, days=400).orders.select("customer", "time", "amount").drop_nulls()
    free = pl.col("customer").str.ends_with("7")
    if converts:  # only their first order is a free sample
        free &= pl.col("time") == pl.min("time").over("customer")
    _, scored = forecast(orders.with_columns(amount=pl.when(free).then(0).otherwise("amount")))
    unpaid, paid = (
        scored.filter((pl.col("spend") == 0) == none, orders=1)["predicted_spend"].mean() for none in (True, False)
    )
    assert unpaid / paid == pytest.approx(int(converts), abs=0.5 if converts else 0.01)


def test_stages_follow_each_customers_own_rhythm(odd):
    names = "weekly", "weekly-stopped", "weekly-gone", "quarterly"
    assert [row(odd, name)["stage"] for name in names] == ["active", "slipping", "lapsed", "active"]
    assert row(odd, "weekly")["next_order"] == on(704)
    assert (
        0 <= (row(odd, "quarterly")["next_order"] - on(756)).days < 25
    )  # later than the rhythm, as they may have left
    assert row(odd, "weekly-stopped")["value_at_risk"] > 100 and row(odd, "weekly")["value_at_risk"] == 0


def test_equal_customers_get_equal_scores(odd):
    for measure, score in {
        "orders": "frequency_score",
        "spend": "monetary_score",
        "last_order": "recency_score",
    }.items():
        ranked = odd.sort(measure)
        assert ranked[score].is_sorted() and ranked.n_unique([measure, score]) == ranked[measure].n_unique()
        assert (ranked[score][0], ranked[score][-1]) == (1, 5)


def test_fifty_loyal_heavy_buyers():
    rng = np.random.default_rng(0)
    rows = [(f"c{n}", day, rng.gamma(9, 5)) for n in range(50) for day in np.flatnonzero(rng.random(1100) < 0.8)]
    model, scored = forecast(table_of(rows))
    assert model.horizon == 365 and scored["p_order"].min() > 0.99 and set(scored["stage"]) == {"active"}
    assert scored["predicted_spend"].to_numpy() == pytest.approx(365 * 0.8 * 45, rel=0.12)


def test_only_one_time_buyers():
    model, scored = forecast(table_of([(f"c{n}", n, 30) for n in range(700)]))
    assert model.method == "recent-pace" and "there are none" in caveats(model, scored)[0]
    assert scored["p_order"].max() < 0.01


def test_thirty_days_of_history_get_the_simple_rule(shop):
    model, scored = forecast(shop, 29)
    assert (model.method, model.horizon, model.backtest) == ("recent-pace", 30, None)
    assert "there are 30" in caveats(model, scored)[0]
    assert scored["predicted_spend"].sum() == pytest.approx(what_followed(shop, scored, 29, 30).sum(), rel=0.3)


@pytest.mark.parametrize(
    "rows",
    [
        [("a", 0, 5)],
        [("a", 0, 5), ("a", 1, -5), ("b", 400, 9)],
        [(f"c{n}", day + n, 5 - 10 * (day % 2)) for n in range(40) for day in (0, 1, 90, 91, 200, 201)],
    ],
)
def test_tiny_and_fully_refunded_shops(rows):
    assert forecast(table_of(rows), years=2)[1]["predicted_spend"].max() < 9


def test_a_shop_that_has_closed(small):
    scored = forecast(small, 900)[1]
    assert scored["predicted_spend"].sum() < 0.03 * scored["spend"].sum()


def test_without_amounts_orders_are_counted(small):
    model, scored = forecast(small.drop("amount"), 300, horizon=90)
    actual = what_followed(small.with_columns(amount=1), scored, 300, 90)
    assert not model.money and scored["predicted_spend"].sum() == pytest.approx(actual.sum(), rel=0.2)


def test_without_customers_the_part_says_what_it_needs(small):
    with pytest.raises(UnsupportedError, match="--map customer"):
        forecast(small.drop("customer"))


def test_later_rows_row_order_and_shards_change_nothing(small):
    known = small.filter(pl.col("time").dt.date() <= on(300))
    later = pl.concat([small, table_of([("C1", 301, -1e4), ("C2", 301, 1e6), ("late", 302, 5)])])
    assert_frame_equal(forecast(known, 300)[1], forecast(later.reverse(), 300, shards=5)[1], check_exact=True)


def test_snapshots_agree_with_the_shards_own_past(small):
    lines = read_orders(small)[0].sample(1).lines.with_columns(undated=False)
    refunds = lines.gather_every(3).with_columns(-pl.col("amount"), purchase=False, undated=True)
    shard = Shard(pl.concat([lines, refunds]).sort("key", "time"), 0)
    days = day_number(START), day_number(on(200))
    whole = Transactions.of(shard, days[0], day_number(on(399)), money=True)
    past, direct = (
        whole.until(days[1])[0],
        Transactions.of(shard.where(split_at(shard.lines, on(200)).known), *days, money=True),
    )
    assert whole.sums["net"].sum() < 0.8 * small["amount"].sum()
    assert past.total(past.sums["net"]) == pytest.approx(direct.total(direct.sums["net"]))


def test_a_longer_horizon_is_extrapolated(shop):
    model, scored = forecast(shop, 400, horizon=450)
    assert (model.tried, model.backtest.days) == (133, 133) and "extrapolated" in caveats(model, scored)[0]
    assert scored["predicted_spend"].sum() == pytest.approx(what_followed(shop, scored, 400, 450).sum(), rel=0.25)


def test_corrections_weaken_past_the_horizon_they_were_learned_for(shop):
    history = Transactions.of(read_orders(shop)[0].sample(1), day_number(START), day_number(on(899)), money=True)
    model = Forecaster.fit(history, "boosted", 160, 160)
    btyd, short = model.base.forecast(history, 160), model.corrections.model_copy(update={"tried": 10})
    full = model.corrections.apply(btyd, 160)[0]
    unclipped = (full > 0.21) & (full < 4.9)
    assert full[unclipped].std() > 0.02
    assert short.apply(btyd, 160)[0][unclipped] == pytest.approx(np.sqrt(full[unclipped]))


def test_a_stray_old_order_does_not_lengthen_the_horizon(small):
    assert forecast(pl.concat([small, table_of([("old", -2000, 9)])]))[0].horizon == 90


def test_a_naive_rule_that_clearly_wins_is_used_despite_a_giant_order():
    rows = [(f"c{n}", day, 10 + n) for n in range(200) for day in range(n % 30, 600, 30)]
    model, scored = forecast(table_of([*rows, ("c8", 595, 1e7)]), horizon=90)
    assert model.method == "last-period" and "same as last period" in caveats(model, scored)[0]
    assert row(scored, "c7")["predicted_spend"] == 3 * 17 and row(scored, "c8")["predicted_spend"] < 5000


def test_margin_follows_each_customers_own_rate(small):
    rate = pl.when(pl.col("customer").str.ends_with("1")).then(0.1).otherwise(0.5)
    scored = forecast(small.with_columns(cost=pl.col("amount") * (1 - rate)))[1]
    loyal = scored.filter(pl.col("orders") > 9, pl.col("predicted_spend") > 5)
    assert loyal.select((pl.col("predicted_margin") / pl.col("predicted_spend") - rate).abs().max()).item() < 0.13


def test_a_large_shop_trains_on_a_sample_and_reloads(shop, monkeypatch, tmp_path):
    monkeypatch.setattr(model_module, "MOST_CUSTOMERS", 1000)
    monkeypatch.setattr(model_module, "FEWEST_SAMPLED", 10)
    model, scored = forecast(shop, classes=4)
    assert model.share * len(scored) == pytest.approx(1000, rel=0.1) and len(scored) == shop["customer"].n_unique()
    assert scored["value_class"].unique().sort().to_list() == ["Low", "Medium", "High", "Top"]
    model.save(tmp_path)
    again = ValueModel.load(tmp_path).score(read_orders(shop)[0].sample(1))
    assert_frame_equal(again, scored.select(again.columns), check_exact=True)


def test_cohorts_count_whole_months_only():
    rows = [("a", 0, 10), ("a", 35, 20), ("a", 36, 5), ("b", 5, 10), ("c", 40, 8), ("c", 70, -2), ("c", 125, 99)]
    table = forecast(table_of(rows))[0].cohorts.table
    january, february = (table.filter(pl.col("cohort") == date(2022, month, 1)) for month in (1, 2))
    assert january.select("ordering", "spend").rows() == [(1, 10), (0.5, 22.5), (0, 22.5), (0, 22.5)]
    assert february.select("ordering", "spend").rows() == [(1, 8), (0, 6), (0, 6)]


def test_corrections_that_do_not_converge_are_left_out_with_a_warning(shop, monkeypatch, caplog):
    monkeypatch.setattr("regulars.stats.glm.MOST_STEPS", 1)
    model, _ = forecast(shop)
    assert model.predictor.model.corrections is None and "without its learned corrections" in caplog.text


def test_a_first_christmas_is_not_taken_for_the_shops_lasting_pace():
    table = simulate_buyers(6000, 470, christmas=2.5, joining=(-1, 1)).filter(pl.col("time").dt.date() >= on(40))
    model, scored = forecast(table, 374, horizon=90)
    assert model.method == "boosted"  # "same as last period" would forecast a second Christmas
    plain = forecast(table, 374, horizon=90, method="pareto-nbd")[1]
    actual = what_followed(table, scored, 374, 90).sum()
    assert abs(scored["predicted_spend"].sum() - actual) < 0.75 * (plain["predicted_spend"].sum() - actual)


def test_a_rise_that_has_not_ended_is_not_taken_for_a_rush():
    rng = np.random.default_rng(0)
    chance = np.where(np.arange(300) < 260, 0.03, 0.06)
    table = table_of((f"C{who}", day, 30) for who, day in np.argwhere(rng.random((800, 300)) < chance))
    level = forecast(table, horizon=60, method="boosted")[0].predictor.model.spend_level
    assert level.factors["steady"] > 0.98 and level.factors["recent"] > 1.3


def test_a_shop_in_decline_is_forecast_to_go_on_falling():
    table = simulate_buyers(6000, 830, growth=-0.3, joining=(-1, 1))
    scored = forecast(table, 730, horizon=90)[1]
    assert scored["predicted_spend"].sum() == pytest.approx(what_followed(table, scored, 730, 90).sum(), rel=0.12)


def test_a_few_large_orders_last_year_are_half_believed_as_a_season():
    rng = np.random.default_rng(0)
    visits = np.argwhere(rng.random((600, 730)) < 0.03)
    table = table_of((f"C{who}", day, 150 if 365 <= day < 455 and who < 60 else 30) for who, day in visits)
    level = forecast(table, horizon=90, method="boosted")[0].predictor.model.spend_level
    assert 1.05 < level.factors["season"] < 1.22  # money alone says about 1.33


def test_one_small_order_puts_no_more_than_itself_at_risk(small):
    scored = forecast(pl.concat([small, table_of([("once", 100, 7.17)])]), horizon=120)[1]
    assert 0 < row(scored, "once")["value_at_risk"] <= 7.17
