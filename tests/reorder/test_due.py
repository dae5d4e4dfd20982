"""Reorder chances and product audiences, on a shop whose habits are planted."""

import json
from datetime import date, datetime, timedelta

import numpy as np
import polars as pl
import pytest

import regulars
from regulars.campaigns import list_products
from regulars.core.audience import Audience
from regulars.history import Shard
from regulars.pipeline.builds import load_findings
from regulars.pipeline.campaigns import shop_customers
from regulars.reorder.chances import Cases, cut_offs, learn
from regulars.reorder.model import ReorderModel
from regulars.reorder.pairs import FEATURES, Purchases, pair_features, product_features
from regulars.requests.campaigns import ListSettings
from regulars.store.builds import build_orders

START, DAYS = datetime(2024, 1, 1, 12), 400
AS_OF = (START + timedelta(days=DAYS - 1)).date()
ITEMS = pl.DataFrame(
    {
        "item": ["beans", "filters", "kibble", "kibble-xl", "lead", *(f"gift{n}" for n in range(20))],
        "name": ["Beans", "Filters", "Kibble", "Kibble", "Lead", *(f"Gift {n}" for n in range(20))],
        "category": ["Coffee", "Coffee", "Dogs", "Dogs", "Dogs", *["Gifts"] * 20],
        "price": 5.0,
        "image": "https://example.com/a.png",
    }
)


def purchases(seed=0, customers=500):
    """Even customers buy beans every 40 days or so; odd ones buy kibble at random, and only they buy leads."""
    random, rows = np.random.default_rng(seed), []
    for n in range(customers):
        if n % 2:
            days = random.integers(DAYS + 28, size=8)
            rows += [(n, day, random.choice(["kibble", "kibble-xl"])) for day in days]
            rows += [(n, day, "lead") for day in random.integers(DAYS + 28, size=random.poisson(0.7))]
        else:
            days = np.arange(random.integers(40), DAYS + 28, 40)
            rows += [(n, max(day + random.integers(-2, 3), 0), "beans") for day in days]
        rows += [(n, day, f"gift{random.integers(20)}") for day in random.integers(DAYS + 28, size=3)]
    rows = [(f"C{n}", f"{n}-{day}", START + timedelta(days=int(day)), str(item), 5.0) for n, day, item in rows]
    lines = pl.DataFrame(rows, ["customer", "order", "time", "item", "amount"], orient="row")
    return lines.with_columns(
        store=pl.when(pl.col("customer").str.len_chars() < 4).then(pl.lit("North")).otherwise(pl.lit("South"))
    )


LINES = purchases()
KNOWN, LATER = (LINES.filter((pl.col("time").dt.date() > AS_OF) == later) for later in (False, True))


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    people = (
        KNOWN.select("customer")
        .unique()
        .with_columns(Country=pl.col("customer").str.tail(1).replace_strict({"1": "Wales"}, default="France"))
    )
    folder = tmp_path_factory.mktemp("due") / "shop"
    return regulars.build(KNOWN, folder, items=ITEMS, customers=people, only=["reorder", "offers"])


def matching(shop, **filters):
    return set(shop_customers(shop.folder, shop.build).matching(Audience(**filters))["customer"])


def buyers(lines, *items):
    return set(lines.filter(pl.col("item").is_in(items))["customer"])


def with_outcome(pairs, days):
    later = LATER.filter(pl.col("time").dt.date() <= AS_OF + timedelta(days=days))
    return pairs.with_columns(
        bought=pl.struct("customer", "item").is_in(later.select(pl.struct("customer", "item")).to_series().implode())
    )


@pytest.mark.parametrize("days", [14, 28])
def test_the_chances_find_a_rhythm_and_add_up_to_what_is_then_bought(shop, days):
    pairs = with_outcome(regulars.due(shop, within=days, least_chance=0).pairs, days)
    assert len(pairs) == KNOWN.n_unique(["customer", "item"]) and pairs["chance"].is_sorted(descending=True)
    count = pairs["bought"].sum()
    assert pairs["chance"].sum() == pytest.approx(count, abs=3 * count**0.5)
    first = pairs.head(60)
    assert first["bought"].mean() > 0.85 and set(first["item"]) == {"beans"}


def test_the_backtest_shows_the_lead_over_both_rules(shop):
    test = load_findings(shop.build, "reorder").backtest
    assert test.day == AS_OF - timedelta(days=14) and not test.naive
    assert test.bought["model"].low > test.bought["faded count"].high
    assert test.bought["model"].value > test.bought["usual gap"].value


def test_the_last_day_of_each_pair_is_its_own(shop):
    last = KNOWN.group_by("customer", "item").agg(own=pl.col("time").max().dt.date())
    pairs = regulars.due(shop, least_chance=0).pairs.join(last, on=["customer", "item"])
    assert len(pairs) == len(last) and pairs["last_bought"].equals(pairs["own"])


def test_features_use_nothing_after_their_day(shop):
    everything, cut = build_orders(shop.build).sample(1), date(2024, 9, 1)
    today, found = (cut - date(1970, 1, 1)).days, []
    for shard in (everything, everything.where(pl.col("time").dt.date() <= cut)):
        bought = Purchases.of(shard)
        found.append(
            pair_features(bought, today, np.flatnonzero(bought.counts(today)), product_features(bought, today, 14))
        )
    np.testing.assert_allclose(*found, rtol=1e-6)


def test_the_features_of_one_pair_by_hand():
    days = [0, 10, 10, 30, 35]
    lines = pl.DataFrame(
        {
            "time": [datetime(1970, 1, 1 + 0) + timedelta(days=day) for day in days],
            "item": [0, 0, 0, 0, 1],
            "quantity": [1.0, 1, 1, 6, 1],
        }
    )
    lines = lines.with_columns(
        key=pl.lit(1, pl.UInt64), customer=pl.lit("a"), order=pl.Series(days), amount=1.0, purchase=True
    )
    bought = Purchases.of(Shard(lines, 2))
    found = dict(
        zip(FEATURES, pair_features(bought, 40, np.array([0]), product_features(bought, 40, 14))[:, 0], strict=True)
    )
    wanted = {
        "count": 3,
        "since_last": 10,
        "last_gap": 20,
        "mean_gap": 15,
        "last_quantity": 2,
        "visits_missed": 1,
        "since_visit": 5,
    }
    assert {name: found[name] for name in wanted} == wanted
    assert found["faded"] == pytest.approx(np.exp(-np.array([40, 30, 10]) / 120).sum())


def test_scores_do_not_depend_on_the_shards(shop):
    model, everyone = ReorderModel.load(shop.build / "reorder" / "model"), build_orders(shop.build).sample(1)
    halves = (everyone.where((pl.col("key") < 2**62) == low) for low in (True, False))
    assert pl.concat(map(model.pairs, halves)).equals(model.pairs(everyone))


def test_the_naive_rule_is_used_where_it_clearly_wins(shop):
    bought, random = Purchases.of(build_orders(shop.build).sample(1)), np.random.default_rng(0)
    today = int(bought.day.max())

    def cases(cut):  # the second feature told much until the last window, and then the opposite
        features = random.uniform(0.1, 3, (2, 2000))
        truth = features[0] * features[1] ** (-2 if cut == today - 14 else 2)
        return Cases(features, random.random(2000) < truth / (1 + truth), np.ones(2000), np.arange(2000))

    assert learn(bought, today, 14, cases, [0, 1], "").model.naive


def test_a_window_in_a_gap_is_not_learnt_from(shop):
    everyone = build_orders(shop.build).sample(1)
    today = int(Purchases.of(everyone).day.max())
    missing = pl.col("time").dt.date().to_physical().is_between(today - 41, today - 30)
    whole, holed = (set(cut_offs(Purchases.of(shard), today, 14)) for shard in (everyone, everyone.where(~missing)))
    assert whole - holed == {today - 42}


def test_the_command_writes_the_top_pairs(shop, cli, tmp_path):
    done = cli("due", shop.folder.path, "--top", 30, "--item", "coffee", "--out", tmp_path / "due.csv", "--json")
    written = pl.read_csv(tmp_path / "due.csv")
    assert written.columns == ["customer", "item", "name", "chance", "last_bought"]
    assert written.to_dicts() == json.loads(done.out)["pairs"] and len(written) == 30
    assert "Beans" in cli("due", shop.folder.path).out


def test_too_short_a_history_is_refused_with_its_cause(cli, tmp_path):
    shop = regulars.build(KNOWN.filter(pl.col("time") < START + timedelta(days=30)), tmp_path / "s", only="reorder")
    done = cli("due", shop.folder.path)
    assert done.code == 2 and "43 days" in done.err and "43 days" in shop.summary.why_absent("reorder")


def test_audiences_by_what_was_bought_match_a_plain_count(shop):
    recent = KNOWN.filter(pl.col("time").dt.date() > AS_OF - timedelta(days=30))
    dogs = "kibble", "kibble-xl", "lead"
    assert matching(shop, bought="KIBBLE") == buyers(KNOWN, "kibble", "kibble-xl")
    assert matching(shop, bought="kibble-xl") == buyers(KNOWN, "kibble-xl")
    assert matching(shop, bought=["lead", "gift3"], bought_within=30) == buyers(recent, "lead", "gift3")
    assert matching(shop, bought="dogs", not_bought="Dogs", not_bought_within=30) == buyers(KNOWN, *dogs) - buyers(
        recent, *dogs
    )
    assert matching(shop, not_bought="Filters") == set(KNOWN["customer"])
    assert matching(shop, country="wales") == {one for one in KNOWN["customer"] if one.endswith("1")}


def test_the_due_audience_is_the_due_list(shop):
    due = regulars.due(shop).pairs
    assert matching(shop, due=14) == set(due["customer"])
    assert matching(shop, due=14, bought="Coffee") == buyers(due, "beans")
    assert load_findings(shop.build, "reorder").customers == due["customer"].n_unique()


def test_likely_buyers_are_found_among_those_who_never_bought(shop):
    likely = matching(shop, likely_to_buy="Lead", not_bought="Lead")
    owners = buyers(KNOWN, "kibble", "kibble-xl") - buyers(KNOWN, "lead")
    assert likely <= owners and len(likely) > len(owners) / 2


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--bought", "bean"], "'Beans'"),
        (["--bought-within", "30"], "needs --bought"),
        (["--likely-to-buy", "Filters"], "there were 0"),
        (["--channel", "web"], "--map channel"),
    ],
)
def test_a_filter_that_cannot_be_used_says_why(shop, cli, flags, words):
    done = cli("campaign", "plan", shop.folder.path, "--name", "x", "--dry-run", *flags)
    assert done.code == 2 and words in done.err


def test_a_list_keeps_products_to_buy_again_apart_from_new_ones(shop):
    settings = shop.folder.path / "regulars.toml"
    before = settings.read_text(encoding="utf-8")
    settings.write_text(before + '\n[offers]\nblocked = ["Gift 1"]\n', encoding="utf-8")
    try:
        rows = pl.read_csv(regulars.plan_campaign(shop, "all", assume_consent=True).list_file)
    finally:
        settings.write_text(before, encoding="utf-8")
    own = dict(KNOWN.group_by("customer").agg(pl.col("item").unique()).rows())
    for row in rows.iter_rows(named=True):
        again, new = ({row[f"{kind}_1"], row[f"{kind}_2"]} - {None} for kind in ("again", "new"))
        assert again and again <= set(own[row["customer"]]) and len(new) == 2 and not new & set(own[row["customer"]])
        assert "gift1" not in again | new and row["again_1_name"] != row["again_2_name"]
    assert rows["new_1_price", "again_1_image"].unique().rows() == [(5.0, "https://example.com/a.png")]


def test_a_list_is_the_same_in_any_batches_and_metas_scores_no_product(shop, monkeypatch):
    customers = shop_customers(shop.folder, shop.build)
    people = customers.table.gather_every(3)
    whole = customers.with_products(people, ListSettings())
    monkeypatch.setattr(list_products, "BATCH", 17)
    assert customers.with_products(people, ListSettings()).equals(whole) and whole["new_2"].null_count() == 0
    assert customers.with_products(people, ListSettings(format="meta")).equals(people)


def test_a_customers_page_has_their_rows_of_the_due_list(shop):
    pairs = regulars.due(shop).pairs
    for customer in pairs["customer"][0], pairs["customer"][-1], min(set(KNOWN["customer"]) - set(pairs["customer"])):
        found, theirs = regulars.customer(shop, customer), pairs.filter(customer=customer).drop("customer")
        assert [dict(one) for one in found.due] == theirs.to_dicts() and found.due_within == 14
        assert ("Due to buy again in 14 days" if len(theirs) else "No product of theirs is due") in str(found)


def test_a_lists_reorders_are_each_ones_likeliest_of_different_names(shop):
    pairs = regulars.due(shop, least_chance=0).pairs.sort("chance", "item", descending=[True, False])
    ranked = pairs.unique(["customer", "name"], keep="first", maintain_order=True)
    likeliest = dict(ranked.group_by("customer").agg(pl.col("item").head(2)).rows())
    customers = shop_customers(shop.folder, shop.build)
    rows = customers.with_products(customers.table, ListSettings(), new=False)["customer", "again_1", "again_2"].rows()
    assert {customer: list(filter(None, items)) for customer, *items in rows} == likeliest
