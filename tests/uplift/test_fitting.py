"""Whole fits: planted effects, every model's contract, and tables that are wrong."""

import json
from datetime import date

import numpy as np
import polars as pl
import pytest

from regulars.core.errors import InputError, UnsupportedError
from regulars.simulate.campaigns import simulate_campaign
from regulars.uplift import Uplift, UpliftSettings, fit, ridge, stack

SETTINGS = UpliftSettings(arm="arm", control="holdout", outcome="bought", ignore=("spend",))
MODELS = ["stack", "lo", "lo-pniv", "lo-lasso"]
FRESH = simulate_campaign(5000, seed=99)
SMALL = simulate_campaign(3000).table


def accuracy(result, truth=FRESH.uplift):
    return np.corrcoef(result.model.score(FRESH.table)["uplift"], truth)[0, 1]


@pytest.fixture(scope="module")
def table():
    return simulate_campaign(30_000).table


@pytest.fixture(scope="module", params=MODELS)
def result(request, table):
    return fit(table, SETTINGS.changed(model=request.param, cost=0.5, margin=10))


def test_a_planted_effect_is_found(result):
    assert result.verdict == "target"
    assert accuracy(result) > (0.88 if result.settings.model == "stack" else 0.75)
    assert result.model.score(FRESH.table)["uplift"].mean() == pytest.approx(FRESH.uplift.mean(), abs=0.012)
    assert {group.who.split()[0] for group in result.arms[0].responders[:2]} == {"channel", "days_since_order"}


def test_profit_is_that_of_mailing_down_the_true_list(result):
    scores, profit = result.model.score(FRESH.table)["uplift"].to_numpy(), result.profit(result.arms[0])
    half = profit.row(10, named=True)
    assert half["profit"] == pytest.approx(np.mean((10 * FRESH.uplift - 0.5) * (scores > np.median(scores))), abs=0.06)
    assert half["low"] > profit["profit"][-1]
    assert result.arms[0].depth == pytest.approx((scores > 0.05).mean(), abs=0.02)


def test_row_and_column_order_do_not_matter(result, table):
    again = fit(table.sample(fraction=1, shuffle=True, seed=1).select(reversed(table.columns)), result.settings)
    assert again.summary() == result.summary()
    assert again.model.score(FRESH.table).equals(result.model.score(FRESH.table))


def test_a_saved_model_scores_alike(result, tmp_path):
    result.save(tmp_path)
    assert Uplift.load(tmp_path).model.score(FRESH.table).equals(result.model.score(FRESH.table))
    assert "C0" not in (tmp_path / "record.json").read_text()


def test_scoring_takes_unseen_categories_blanks_and_no_rows(result):
    odd = FRESH.table.head(3).with_columns(channel=pl.lit("fax"), orders=None, age=pl.Series([1e300, -np.inf, 5]))
    assert result.model.score(odd)["uplift"].is_finite().all()
    assert result.model.unseen(odd) == {"channel": 1}
    assert result.model.score(odd.rename({"age": "AGE "})).equals(result.model.score(odd))
    assert result.model.score(odd.clear()).shape == (0, 1)
    with pytest.raises(InputError, match="lacks 'channel'"):
        result.model.score(odd.drop("channel"))
    with pytest.raises(InputError, match=r"'days_since_order' should hold numbers, but row 2 .* 'lots'"):
        result.model.score(odd.with_columns(days_since_order=pl.Series(["1", "lots", ""])))


@pytest.mark.parametrize(("effect", "verdict"), [("even", "everyone"), ("harm", "no one"), ("none", "no evidence")])
def test_the_verdict_without_differences_between_people(effect, verdict):
    found = fit(simulate_campaign(12_000, effect=effect, seed=1).table, SETTINGS)
    assert (found.verdict, found.arms[0].responders) == (verdict, [])


def test_cost_changes_the_verdict(table):
    assert fit(table, SETTINGS.changed(cost=5, margin=10)).verdict == "no one"


def test_money_with_a_whale_and_refunds(table):
    spend = table["spend"].clone().scatter([0, 1, 2], [5000.0, -40.0, -15.0])
    found = fit(table.with_columns(spend), SETTINGS.changed(outcome="spend", ignore=["bought"]))
    assert not found.binary
    assert accuracy(found, FRESH.spend_uplift) > 0.75


def test_a_wide_table_is_screened_to_the_columns_that_matter(table, monkeypatch):
    def widened(rows):
        noise = np.random.default_rng(len(rows)).normal(size=(30, len(rows)))
        return rows.with_columns(**{f"a{number}": values for number, values in enumerate(noise)})

    monkeypatch.setattr(ridge, "MOST_BINS", 150)
    found = fit(widened(table), SETTINGS)
    used = {found.model.features[number] for number in found.model.arms["mail"].members.used}
    assert {"channel", "days_since_order"} < used
    assert len(used) < 10
    assert np.corrcoef(found.model.score(widened(FRESH.table))["uplift"], FRESH.uplift)[0, 1] > 0.85


def test_very_unequal_arms():
    found = fit(simulate_campaign(80_000, control_share=0.04).table, SETTINGS)
    assert found.verdict == "target"
    assert accuracy(found) > 0.8


def test_a_large_campaign_takes_the_threaded_path_to_the_same_evidence(table, monkeypatch):
    plain = fit(table, SETTINGS)
    monkeypatch.setattr(stack, "LARGE", 10_000)
    threaded = fit(table, SETTINGS)
    assert threaded.arms[0].evidence.curve.equals(plain.arms[0].evidence.curve)
    assert accuracy(threaded) > 0.88


def test_several_arms_against_one_control(table):
    other = simulate_campaign(15_000, effect="even", control_share=0, seed=5).table.with_columns(arm=pl.lit("coupon"))
    found = fit(pl.concat([table, other]).drop("customer"), SETTINGS)
    assert {arm.name: arm.verdict for arm in found.arms} == {"coupon": "everyone", "mail": "target"}
    assert found.advice.startswith("For mail, mail from the top") and "For coupon, mail everyone" in found.advice
    scores = found.model.score(FRESH.table)
    assert scores["uplift"].equals(scores.select("uplift_coupon", "uplift_mail").max_horizontal())
    assert ((scores["best_arm"] == "mail").to_numpy() == (FRESH.uplift > 0.04))[FRESH.uplift > 0.06].mean() > 0.9


def test_the_naive_rule_is_used_when_it_clearly_wins(monkeypatch):
    rng = np.random.default_rng(0)
    x, mailed = rng.random(8000), rng.integers(2, size=8000)
    table = pl.DataFrame({"x": x, "arm": mailed, "y": rng.random(8000) < 0.05 + 0.4 * x * mailed})
    monkeypatch.setattr(stack.ForwardValidation, "stack_scores", lambda self: [rng.random(1600) for _ in self.unseen])
    found = fit(table, UpliftSettings(arm="arm", control="0", outcome="y"))
    assert (found.arms[0].ranked_by, found.verdict) == ("likeliest buyers", "target")
    assert np.abs(found.model.score(table)["uplift"].to_numpy() - 0.4 * x).mean() < 0.03


def test_arms_that_differ_beforehand_are_not_randomised(table):
    picked = table.filter((pl.col("arm") == "mail") | (pl.col("orders") < 9))
    found = fit(picked, SETTINGS)
    assert (found.verdict, found.balance.columns) == ("not randomised", ["orders"])


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize(
    "change",
    [
        {"bought": pl.col("bought") * (pl.col("arm") == "mail")},
        {"copy": pl.col("channel"), "twice": pl.col("orders") * 2, "empty": pl.lit(None), "list": pl.lit([1])},
        {"bought": pl.col("bought").replace_strict({0: "No", 1: " yes"}), "vip": pl.col("orders") > 9},
        {"joined": pl.lit(date(2020, 1, 1)) + pl.duration(days="orders"), "^odd.*$ ": pl.col("area")},
        {"rare": pl.when(pl.col("customer") == "C000007").then(1.0)},
    ],
)
def test_awkward_tables_give_finite_results(change, model):
    table = SMALL.head(600).with_columns(**change)
    found = fit(table, SETTINGS.changed(model=model))
    json.dumps(found.summary(), allow_nan=False)
    assert found.model.score(table)["uplift"].abs().max() <= 1


def test_constant_columns_and_ids_are_left_out_with_the_reason():
    found = fit(SMALL.with_columns(country=pl.lit("SE")), SETTINGS)
    assert found.left_out == {"country": "it is the same for everyone", "customer": "it looks like an id"}


@pytest.mark.parametrize(
    ("outcome", "leak"),
    [
        ("bought", pl.col("spend")),
        ("spend", pl.col("bought")),
        ("bought", pl.when(pl.col("spend") > 40).then(pl.lit("CODE10"))),
        ("bought", (pl.col("bought") == 1) | (pl.col("orders") == 2)),
        ("bought", pl.col("bought") * 10 + pl.col("orders") % 5),
        ("average_order", pl.col("average_order") * 1.25),
    ],
)
def test_a_feature_that_gives_away_the_outcome_stops_the_run(outcome, leak):
    table = SMALL.select("arm", "channel", "age", outcome, leak.alias("after all"))
    settings = UpliftSettings(arm="arm", control="holdout", outcome=outcome)
    with pytest.raises(InputError, match="Add --ignore 'after all'"):
        fit(table, settings)
    assert "after all" in fit(table, settings.changed(keep=["after all"])).model.features


@pytest.mark.parametrize(
    ("table", "changes", "error", "message"),
    [
        (SMALL.clear(), {}, UnsupportedError, "no rows"),
        (SMALL.filter(arm="holdout"), {}, UnsupportedError, "mailed arm is empty"),
        (SMALL.filter(arm="mail"), {}, InputError, "no row is in it. The arms are 'mail'"),
        (SMALL, {"control": "none"}, InputError, "'holdout', 'mail'"),
        (SMALL.with_columns(bought=0), {}, UnsupportedError, "no buyers"),
        (SMALL.with_columns(bought=1), {}, UnsupportedError, "1 for everyone"),
        (SMALL.head(40), {}, UnsupportedError, "at least 30 in each arm"),
        (SMALL.head(90), {}, UnsupportedError, "Only .* people bought"),
        (SMALL.select("arm", "bought", "spend", x=1), {}, UnsupportedError, "'x' is left out because it is the same"),
        (SMALL.with_columns(pl.col("bought").replace(0, None)), {}, InputError, "'bought' is blank .* Write 0"),
        (SMALL.with_columns(pl.col("arm").replace("mail", " ")), {}, InputError, "'arm' is blank"),
        (pl.concat([SMALL, SMALL]), {}, InputError, "3,000 rows repeat"),
        (SMALL, {"outcome": "channel"}, InputError, "is not a number"),
        (SMALL, {"outcome": "bougth"}, InputError, "'bougth' is not a column"),
        (SMALL, {"outcome": "arm"}, InputError, "both name"),
        (SMALL, {"ignore": ["nothing"]}, InputError, "--ignore 'nothing' is not a column"),
        (SMALL, {"arm": "customer"}, InputError, "3,000 different values"),
        (SMALL, {"cost": 1}, InputError, "--cost needs --margin"),
        (SMALL.drop("bought"), {"outcome": "spend", "model": "lo"}, UnsupportedError, "outcome of 0 and 1"),
        (SMALL.with_columns(**{f"x{n}": pl.col("age") for n in range(450)}), {}, InputError, "limit is 8,000"),
    ],
)
def test_bad_input_gets_a_clear_message(table, changes, error, message):
    with pytest.raises(error, match=message):
        fit(table, SETTINGS.changed(**changes))


def test_a_margin_is_a_share_of_the_full_price_and_a_discount_is_paid_on_every_order():
    table = simulate_campaign(4000, effect="even").table.drop("spend")
    flags = {"arm": "arm", "control": "holdout", "outcome": "bought", "cost": 0.1, "margin": 0.5}
    with pytest.raises(InputError, match="--order-value"):
        fit(table, UpliftSettings(**flags))
    assert fit(table, UpliftSettings(**flags, order_value=40)).settings.break_even == 0.1 / 20
    counted = fit(table, UpliftSettings(**flags, order_value=40, discount=0.4))
    paid = table.with_columns(bought=pl.col("bought") * pl.when(arm="mail").then(24.0).otherwise(40.0))
    rates = dict(table.group_by("arm").agg(pl.mean("bought")).rows())
    for found in (counted, fit(paid, UpliftSettings(**flags, discount=0.4))):
        assert found.arms[0].effect.value == pytest.approx(4 * rates["mail"] - 20 * rates["holdout"])
        assert found.verdict == "no one"


def test_of_two_mailings_the_advice_says_which_to_send():
    random = np.random.default_rng(0)
    arm = random.choice(["none", "letter", "coupon"], 6000)
    bought = random.random(6000) < 0.1 + 0.1 * (arm == "letter") + 0.2 * (arm == "coupon")
    table = pl.DataFrame({"arm": arm, "age": random.integers(18, 80, 6000), "bought": bought})
    found = fit(table, UpliftSettings(arm="arm", control="none", outcome="bought"))
    assert "send coupon: it clearly did better than letter" in found.advice
    assert found.choice.lead.low < 0.1 < found.choice.lead.high
