"""A new customer's worth and payback, against independent counts and planted truth."""

import json
from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest
from planted_sales import CHAIN, START, at_noon, build, later_orders, newcomers

import regulars
from regulars.ingest import ReadSettings
from regulars.ingest.ad_spend import read_ad_spend
from regulars.stats.shrinkage import shrink

DAY = pl.col("time").dt.date()
GROUPS = {"search": (3000, 1, 0), "social": (3000, 0.3, 0), "young": (1500, 2, 620)}


def truth(days, pace):
    return 40 * (1 + later_orders(days, pace))


@pytest.fixture(scope="module")
def planted():
    return build(newcomers(0, GROUPS))


@pytest.mark.parametrize(
    ("by", "column"),
    [("first-product", "name"), ("first-category", "category"), ("Store", "store"), ("country", "Country")],
)
def test_counts_and_observed_means_agree_with_pandas(chain, by, column):
    lines = CHAIN.orders.join(CHAIN.people, on="customer").to_pandas()
    firsts = lines[lines.quantity > 0].sort_values(["time", "amount", "item"], ascending=[True, False, True])
    firsts = firsts.drop_duplicates("customer").set_index("customer")
    age = (lines.time.dt.normalize() - lines.customer.map(firsts.time.dt.normalize())).dt.days
    firsts["spent"] = lines[age < 90].groupby("customer").amount.sum()
    firsts[column] = firsts[column].fillna("(not known)")
    grown = firsts[firsts.time.dt.date <= chain.summary.as_of - timedelta(89)]
    found = regulars.worth(chain, by, days=90)
    assert {one.group: one.customers for one in found.groups} == dict(firsts[column].value_counts())
    observed = {one.group: one.observed for one in found.groups if one.observed is not None}
    assert observed == pytest.approx(dict(grown.groupby(column).spent.mean()), abs=1e-3)
    assert found.overall.newcomers == (firsts.time.dt.date >= found.new_from).sum() < len(firsts)
    assert all(one.low < one.value < one.high for one in found.groups)


@pytest.mark.parametrize("days", [90, 180, 365])
def test_planted_worth_is_found_even_where_nobody_has_had_the_time(planted, days):
    found = {one.group: one for one in regulars.worth(planted, "channel", days=days).groups}
    for name, (_, pace, _) in GROUPS.items():
        assert found[name].low < truth(days, pace) < found[name].high
        assert found[name].value == pytest.approx(truth(days, pace), rel=0.07)
    assert (found["young"].observed is None) == (days > 110)


def test_the_backtest_is_what_an_earlier_build_would_have_said(planted):
    test, orders = regulars.worth(planted, days=90).backtest, newcomers(0, GROUPS)
    aged = orders.with_columns(first=DAY.min().over("customer")).filter((DAY - pl.col("first")).dt.total_days() < 90)
    young = aged.filter(pl.col("first").is_between(test.day - timedelta(88), test.day))
    assert test.customers == young["customer"].n_unique()
    assert test.actual == pytest.approx(young["amount"].sum() / test.customers, abs=1e-3)
    assert abs(test.forecast - test.actual) < abs(test.naive - test.actual) and not test.naive_wins
    doubled = orders.with_columns(amount=pl.col("amount") * pl.when(test.day < DAY).then(2).otherwise(1))
    later = regulars.worth(build(doubled), days=90).backtest
    assert (later.forecast, later.naive) == (test.forecast, test.naive) and later.actual > test.actual


def test_small_groups_are_drawn_to_the_mean_and_their_intervals_hold():
    paces = np.random.default_rng(1).uniform(0.5, 1.5, 150)
    found = regulars.worth(build(newcomers(1, {f"g{n}-": (40, pace, 0) for n, pace in enumerate(paces)})), "channel")
    rows = [(truth(180, paces[int(g.group[1:-1])]), g.value, g.low, g.high, g.observed) for g in found.groups]
    true, value, low, high, observed = np.array(rows).T
    assert np.mean((low < true) & (true < high)) >= 0.9 and np.mean(high - low) < 2.6 * np.std(true) * 1.96
    assert np.mean((value - true) ** 2) < 0.8 * np.mean((observed - true) ** 2)


def test_groups_that_do_not_differ_are_not_said_to():
    shop = build(newcomers(2, {f"g{n}-": (150, 1, 0) for n in range(12)}))
    assert "No large group is clearly worth more" in str(regulars.worth(shop, "channel"))
    assert not any(place.stands_out for place in regulars.places(shop).tables[0].places)


def test_shrinking_keeps_precise_means_and_pools_vague_ones():
    means, variances = shrink(np.array([10.0, 20, 30, 100]), np.array([1e-6, 1e-6, 1e-6, 1e8]), 10)
    assert means == pytest.approx([10, 20, 30, 20], abs=0.01) and variances[3] > 50 > 1e-5 > variances[0]


def test_customers_from_before_the_history_do_not_flatter_newcomers():
    rng = np.random.default_rng(3)
    old = pl.select(
        customer=pl.Series(rng.integers(1000, size=12_000)).cast(str), time=at_noon(rng.integers(500, size=12_000))
    )
    orders = pl.concat([newcomers(3, {"a": (2000, 1, 0)}, 500), old.with_columns(amount=40.0)], how="diagonal")
    found = regulars.worth(build(orders.drop("order", "channel"))).overall
    assert found.value == pytest.approx(truth(180, 1), rel=0.06) and found.observed > 1.2 * truth(180, 1)


def test_a_gap_does_not_lower_worth(tmp_path):
    orders = newcomers(4, {"a": (5000, 1, 0)})
    build(orders.filter(date(2025, 3, 1) > DAY), tmp_path / "shop")
    found = regulars.worth(build(orders.filter(date(2025, 5, 1) <= DAY), tmp_path / "shop")).overall
    assert found.value == pytest.approx(truth(180, 1), rel=0.04) and found.observed < 0.96 * found.value


def test_refunds_that_are_still_to_come_are_allowed_for():
    bought = newcomers(5, {"a": (3000, 0, 0)}, 300).with_columns(quantity=1)
    back = bought[::2].with_columns(
        -pl.col("amount", "quantity"), pl.col("order") + 10**6, time=pl.col("time").dt.offset_by("50d")
    )
    shop = build(pl.concat([bought, back.filter(START + timedelta(300) > DAY)]))
    assert regulars.worth(shop, days=90).overall.value == pytest.approx(20, rel=0.06)


def test_a_refund_on_the_first_day_counts_where_orders_have_no_time():
    bought = newcomers(8, {"a": (60, 0, 0)}, 300).with_columns(time=DAY, amount=30.0, quantity=3)
    back = bought.with_columns(pl.col("order") + 1000, amount=-10.0, quantity=-1)
    found = regulars.worth(build(pl.concat([bought, back])), days=30).overall
    assert (found.observed, found.first_day, found.value) == (20, 20, 20)


def test_a_short_history_is_extrapolated_only_so_far():
    shop = build(newcomers(6, {"a": (2000, 1, 0)}, 150))
    found = regulars.worth(shop, days=180)
    assert "extrapolated" in found.caveats and found.overall.low < truth(180, 1) < found.overall.high
    found = regulars.worth(shop, days=365)
    assert found.overall.value is None and "too short" in str(found)


def test_an_erased_customer_leaves_what_the_build_kept_for_worth(tmp_path):
    shop = build(newcomers(7, {"a": (60, 1, 0)}), tmp_path / "shop").folder.path
    assert regulars.erase(shop, "a7").remains == []
    assert regulars.worth(shop).overall.customers == 59


def test_a_discount_on_the_first_order_is_a_group():
    orders = newcomers(7, {"a": (60, 1, 0), "b": (40, 1, 0)})
    first = pl.col("time") == pl.min("time").over("customer")
    shop = build(orders.with_columns(discount=pl.when(first == (pl.col("channel") == "b")).then(2.5).otherwise(0)))
    assert {one.group: one.customers for one in regulars.worth(shop, "discount").groups} == {
        "Full price": 60,
        "With a discount": 40,
    }


def test_payback_by_channel(planted, cli, tmp_path):
    firsts = (
        newcomers(0, GROUPS)
        .sort("time")
        .unique("customer", keep="first")
        .filter(DAY.is_between(date(2025, 1, 1), date(2025, 2, 28)))
    )
    won = dict(firsts["channel"].value_counts().rows())
    rows = [
        (month, name, cost * won[name.lower()] / 2)
        for month in ("2025-01", "2025-02")
        for name, cost in (("Search", 60), ("social", 10))
    ]
    pl.DataFrame([*rows, ("2025-01", "radio", 100)], ["Month", "Channel", "Spend"], orient="row").write_csv(
        ads := tmp_path / "ads.csv"
    )
    ask = "worth", planted.folder.path, "--by", "channel", "--ad-spend", ads
    assert "--margin" in cli(*ask).err
    payback = json.loads(cli(*ask, "--margin", "0.5", "--json").out)["payback"]
    groups = {one["group"]: one for one in payback["groups"]}
    assert [groups[name]["cost"] for name in GROUPS] == [60, 10, None]
    assert truth(120, 1) < 120 < truth(150, 1) and [groups[name]["month"] for name in GROUPS] == [5, 0, None]
    assert groups["search"]["most"] == pytest.approx(truth(180, 1) / 2, rel=0.05)
    assert payback["overall"]["cost"] == pytest.approx((60 * won["search"] + 10 * won["social"] + 100) / len(firsts))
    assert payback["advertising"]["unmatched"] == ["radio"]
    assert "not earned back" in str(regulars.worth(planted, margin=0.5, acquisition_cost=1000))


def test_only_the_spend_of_days_with_known_newcomers_counts(planted):
    ads = pl.DataFrame({"day": pl.date_range(date(2023, 6, 1), date(2026, 6, 1), eager=True), "cost": 10.0})
    found = regulars.worth(planted, margin=0.5, ad_spend=ads)
    spent = found.payback.advertising
    assert (spent.first, spent.last) == (found.new_from, planted.summary.as_of)
    assert (spent.spend, spent.newcomers) == (10 * ((spent.last - spent.first).days + 1), found.overall.newcomers)
    with pytest.raises(regulars.InputError, match="newcomers can be counted only"):
        regulars.worth(planted, margin=0.5, ad_spend=ads.head(100))


def test_the_margin_comes_from_the_catalogues_costs(chain):
    lines = CHAIN.orders.join(CHAIN.items.select("item", "cost"), on="item")
    margin = 1 - (lines["cost"] * lines["quantity"]).sum() / lines["amount"].sum()
    assert regulars.worth(chain).payback.margin == pytest.approx(margin, abs=1e-4)


@pytest.mark.parametrize(
    ("text", "last"),
    [
        ("month,spend\n2025-02,1200.50\n2025-03,0\n", 28),
        ('Month;Cost\nFebruary 2025;"1.200,50 €"\nMarch 2025;0\nTotal;1.200,50 €\n', 28),
        ("Month,Ad spend\nFeb-25,1200.50\nMar-25,0\n", 28),
        ("Date,Spend\n02/2025,1200.50\n", 28),
        ('date,amount\n2025-02-28,"$1,200.50"\n2025-03-31,$0\n', 28),
        ("Date,Spend\n45689,1200.5\n45690,0\n", 1),
        ("Month,Campaign,Spend\n2025-02,A,1200.5\n2025-03,A,10\n,All,1210.5\n", 28),
        ("Week,Cost\n2025-02-01,1200.5\n", 7),
        ("Day,Cost\n01/02/2025,1200.5\n13/02/2025,0\n", 1),
        ("Reporting starts,Reporting ends,Campaign name,Amount spent (USD)\n2025-02-01,2025-02-10,A,1200.5\n", 10),
    ],
)
def test_advertising_spend_as_people_save_it(text, last, tmp_path):
    (path := tmp_path / "ads.csv").write_text(text, encoding="utf-8")
    assert read_ad_spend(path, ReadSettings(), None).row(0) == (date(2025, 2, 1), date(2025, 2, last), 1200.5)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("when,how much\n2025-02,1\n", "headed month"),
        ("month,spend\nFebruary,1\n", "not a day or a month"),
        ("month,spend\n2025-02,lots\n", "not a number"),
        ("month,channel,spend\n2025-02,web,5\n,app,7\n", "Give every row its date"),
        ("month,spend\n2025-01,5\n2025-02,n/a\n", "'n/a' in 'spend' for 2025-02"),
        ("month,spend\n2025-02,0\n", "more than 0"),
        ("day,spend\n01/02/2025,1\n02/02/2025,1\n", "--date-order"),
    ],
)
def test_unreadable_advertising_spend_is_refused(chain, cli, text, words, tmp_path):
    (path := tmp_path / "ads.csv").write_text(text)
    done = cli("worth", chain.folder.path, "--ad-spend", path)
    assert done.code == 2 and words in done.err


def test_an_attribute_of_many_numbers_is_cut_in_four_and_an_unknown_one_is_refused(chain, cli):
    groups = regulars.worth(chain, "age").groups
    assert {one.group for one in groups} == {"up to 32", "over 32, up to 44", "over 44, up to 57", "over 57"}
    for by in ("email", "discount"):
        done = cli("worth", chain.folder.path, "--by", by)
        assert done.code == 2 and "'first-product'" in done.err and "'age'" in done.err
