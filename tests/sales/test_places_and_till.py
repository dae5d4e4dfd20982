"""Places, products and hours against independent counts, and the report of a till with no customers."""

import json
import shlex
from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest
from planted_sales import CHAIN, at_noon, build, newcomers
from reports import commands_in, words_by_page

import regulars
from regulars.core.blocks import Table
from regulars.report.pages.places import places_page

DAY = pl.col("time").dt.date()
BOUGHT = CHAIN.orders.filter(pl.col("quantity") > 0)


def test_each_kind_of_place_adds_up_to_the_receipt(chain):
    found = regulars.places(chain)
    assert [table.by for table in found.tables] == ["store", "channel", "country"]
    lines = CHAIN.orders.join(CHAIN.people, on="customer", how="left")
    country = (
        pl.when(pl.col("customer").is_null())
        .then(pl.lit("(guests)"))
        .otherwise(pl.col("Country").fill_null("(not known)"))
    )
    for table in found.tables:
        sales = dict(lines.with_columns(country=country).group_by(table.by).agg(pl.sum("amount")).rows())
        assert {one.name: one.sales for one in table.places} == pytest.approx(sales)
        assert sum(one.sales for one in table.places) == pytest.approx(chain.receipt.net)
        assert sum(one.orders for one in table.places) == chain.receipt.orders
        assert sum(one.customers for one in table.places) == chain.receipt.customers


@pytest.mark.parametrize("customers", [True, False])
def test_sales_by_country_follow_each_orders_own_country(customers, tmp_path):
    sent = pl.lit(pl.Series(["DK", "SE", "NO", None])).gather(pl.col("order").rank("dense") % 4)
    lines = CHAIN.orders.head(4000).drop("store", "channel", *["customer"] * (not customers)).with_columns(sent=sent)
    on_first_line = lines.with_columns(sent=pl.when(pl.col("order").is_first_distinct()).then("sent"))
    early = lines["time"].sort()[2000].date() > DAY
    build(on_first_line.filter(early).rename({"sent": "Country"}), tmp_path / "shop")
    shop = build(on_first_line.filter(~early).rename({"sent": "Billing Country"}), tmp_path / "shop")
    (table,) = regulars.places(shop, "Country").tables
    counted = dict(lines.group_by(pl.col("sent").fill_null("(not known)")).agg(pl.sum("amount")).rows())
    assert {one.name: one.sales for one in table.places} == pytest.approx(counted)
    assert sum(one.customers for one in table.places) == shop.receipt.customers
    assert "wherever" not in words_by_page(shop.report)["countries"]


def test_a_customers_store_repeat_rate_and_slipping_agree_with_pandas(chain):
    orders = BOUGHT.drop_nulls("customer").unique("order").sort("time").to_pandas()
    visits = orders.groupby(["customer", "store"]).time.agg(["size", "max"]).sort_values(["size", "max"]).reset_index()
    people = chain.customers.to_pandas().set_index("customer")
    assert dict(people.store) == dict(visits.groupby("customer").store.last())
    firsts = orders.groupby("customer").first()
    age = (orders.time.dt.normalize() - orders.customer.map(firsts.time.dt.normalize())).dt.days
    firsts["again"] = age.between(1, 89).groupby(orders.customer).any()
    firsts = firsts[firsts.time.dt.date.between(regulars.worth(chain).new_from, chain.summary.as_of - timedelta(89))]
    for place in regulars.places(chain, "store").tables[0].places:
        again, stages = firsts.again[firsts.store == place.name], people.stage[people.store == place.name]
        assert (place.repeat_rate.value, place.repeat_rate.people) == (pytest.approx(again.mean()), len(again))
        assert place.slipping.value == pytest.approx((stages == "slipping").sum() / (stages != "lapsed").sum())
        assert place.repeat_rate.low < place.repeat_rate.value < place.repeat_rate.high


def test_a_better_channel_stands_out_and_a_tiny_one_shows_no_rates():
    shop = build(newcomers(0, {"app": (500, 2, 0), "web": (2000, 1, 0), "fax": (4, 1, 0)}))
    places = {one.name: one for one in regulars.places(shop).tables[0].places}
    assert places["app"].stands_out == {"repeat_rate": True, "worth": True} and not places["fax"].stands_out
    assert "fax" not in " ".join(words_by_page(shop.report)["channels"]).partition("with intervals")[2]


def test_a_place_that_is_said_to_stand_out_is_in_the_table_however_small():
    found = regulars.places(build(newcomers(0, {"web": (2000, 1, 0), "shop": (900, 1, 0), "app": (200, 3, 0)})))
    tables = [block for block in places_page(found, None, most=1).blocks if isinstance(block, Table)]
    assert found.tables[0].places[-1].stands_out and all("app" in one.data["Channel"] for one in tables)


def test_the_menu_agrees_with_a_count(chain):
    found = regulars.products(chain)
    lines = CHAIN.orders.filter(chain.summary.as_of - timedelta(91) < DAY).join(CHAIN.items["item", "cost"], on="item")
    sums = lines.group_by("name").agg(
        pl.sum("quantity", "amount"), earned=(pl.col("amount") - pl.col("cost") * pl.col("quantity")).sum()
    )
    assert sum(one.sales for one in found.menu) + found.other_sales == pytest.approx(lines["amount"].sum())
    for one in found.menu:
        _, units, sales, earned = sums.row(by_predicate=pl.col("name") == one.name)
        assert (one.units, one.sales, one.margin) == pytest.approx((units, sales, earned / units), abs=1e-3)
        popular, good = (
            units >= 0.7 * sums["quantity"].mean(),
            earned / units >= sums["earned"].sum() / sums["quantity"].sum(),
        )
        assert (one.kind in ("star", "workhorse"), one.kind in ("star", "puzzle")) == (popular, good)
    assert len({one.kind for one in found.menu}) == 4


def test_hours_agree_with_a_count(chain):
    found, recent = regulars.hours(chain), chain.summary.as_of - timedelta(364) < DAY
    assert sum(one.sales for one in found.weekdays) == pytest.approx(CHAIN.orders.filter(recent)["amount"].sum())
    saturdays = BOUGHT.filter(recent, pl.col("time").dt.weekday() == 6).unique("order")["time"].dt.hour()
    saturday = found.weekdays[5]
    assert (saturday.weekday, saturday.days) == ("Saturday", 52)
    assert saturday.orders_by_hour == np.bincount(saturdays, minlength=24).tolist()


def till(*, planted):
    """Thirty products that are bought independently, in orders of very different sizes, as trade halves."""
    rng = np.random.default_rng(0)
    day = np.r_[rng.integers(84, size=6000), rng.integers(84, 112, size=1000)]
    chances = np.outer(rng.choice([0.04, 0.3], len(day), p=[0.8, 0.2]), np.ones(30))
    if planted:
        chances[day >= 84, 0] *= 2.5
        chances[day >= 84, 1] /= 4
    held = rng.random(chances.shape) < chances
    held[:, 3] |= planted & held[:, 2] & (rng.random(len(day)) < 0.7)
    order, item = np.nonzero(held)
    time = at_noon(day[order]) + pl.Series(order % 5 * 3_600_000).cast(pl.Duration("ms"))
    return pl.select(order=order, time=time, item=pl.format("Bun {}", pl.Series(item)), amount=2.5)


def test_planted_trends_and_pairs_are_found_and_nothing_else():
    orders = till(planted=True)
    found = regulars.products(build(orders))
    assert [[one.name for one in some] for some in (found.rising, found.falling)] == [["Bun 0"], ["Bun 1"]]
    assert found.rising[0].now == len(orders.filter(found.period.first <= DAY, item="Bun 0"))
    assert [(one.name, one.other) for one in found.pairs] == [("Bun 2", "Bun 3")]
    assert (
        found.pairs[0].orders
        == orders.filter(pl.col("item").is_in(["Bun 2", "Bun 3"]))["order"].is_duplicated().sum() / 2
    )
    found = regulars.products(build(till(planted=False)))
    assert found.compared and found.rising == found.falling == found.pairs == []


def test_a_till_with_no_customers_has_no_empty_page(cli):
    shop = regulars.build(till(planted=True), only="value")
    pages = words_by_page(shop.report)
    assert list(pages) == ["what-changed", "busy-hours", "products", "forecast", "your-data"]
    assert "won back" not in " ".join(pages["what-changed"])
    assert all(len(words) > 80 for words in pages.values())
    assert "customer=COLUMN" in cli("worth", shop.folder.path).err
    assert "store=COLUMN" in cli("places", shop.folder.path).err


ODD = {
    "one order": CHAIN.orders.head(1),
    "one day": CHAIN.orders.filter(date(2025, 1, 4) == DAY),
    "thirty orders": CHAIN.orders.filter(pl.col("order").rank("dense") % 200 == 0),
    "ten days": CHAIN.orders.filter(date(2024, 1, 11) > DAY),
    "no amounts": CHAIN.orders.drop("amount", "price").gather_every(9),
    "all free": CHAIN.orders.drop("price").with_columns(amount=0.0).gather_every(9),
    "no products": CHAIN.orders.select("customer", "amount", time=DAY).gather_every(9),
    "one customer": CHAIN.orders.with_columns(customer=pl.when(pl.col("customer") == "C100007").then("customer")),
    "mostly refunded": pl.concat([BOUGHT[:900], BOUGHT[900:2500].with_columns(-pl.col("amount", "quantity"))]),
}


@pytest.mark.parametrize("name", ODD)
def test_every_question_of_an_odd_shop_is_answered_or_refused_in_words(name, cli):
    shop = build(ODD[name], busy_accounts="keep", stray_dates="keep")
    words = " ".join(word for page in words_by_page(shop.report).values() for word in page).lower().split()
    assert not {"nan", "inf", "nan%", "inf%"} & set(words)
    for command in commands_in(shop.report):
        if command.split()[1] in ("changes", "worth", "forecasts"):
            assert cli(*shlex.split(command)[1:]).code == 0
    for question in ("changes", "worth", "worth --by store --margin 0.3", "places", "forecasts", "products", "hours"):
        verb, *flags = question.split()
        done = cli(verb, shop.folder.path, *flags)
        assert (done.code, bool(done.out)) in ((0, True), (2, False))
        assert done.code or json.loads(cli(verb, shop.folder.path, *flags, "--json").out)


def test_shards_change_nothing_and_a_sample_changes_no_count(chain, monkeypatch):
    def answers(shop):
        return [ask(shop).as_json() for ask in (regulars.changes, regulars.places, regulars.products, regulars.hours)]

    monkeypatch.setattr("regulars.ingest.intake.SHARD_LINES", 4000)
    shop = regulars.build(CHAIN.orders, items=CHAIN.items, customers=CHAIN.people, only="value")
    assert len(list((shop.build / "orders").iterdir())) > 3 and answers(shop) == answers(chain)
    whole = regulars.worth(chain, "first-category")
    monkeypatch.setattr("regulars.sales.order_table.sample_share", lambda orders: 0.6)
    sampled = regulars.worth(regulars.build(out=shop.folder.path, only="value"), "first-category")
    assert [(one.customers, one.observed) for one in sampled.groups] == [
        (g.customers, g.observed) for g in whole.groups
    ]
    assert sampled.overall.value == pytest.approx(whole.overall.value, rel=0.03)


def test_shards_that_are_empty_or_hold_only_guests_are_no_trouble(monkeypatch):
    orders = CHAIN.orders.filter(pl.col("customer").is_in(["C100007", "C100008", "C100009", "C100010"]))
    orders = pl.concat([orders, CHAIN.orders.filter(pl.col("customer").is_null()).head(6)])
    monkeypatch.setattr("regulars.ingest.intake.SHARD_LINES", len(orders) // 12)
    monkeypatch.setattr("regulars.sales.order_table.sample_share", lambda orders: 0.999)
    shop = build(orders, busy_accounts="keep", stray_dates="keep")
    assert any(pl.read_parquet(path).is_empty() for path in (shop.build / "orders").iterdir())
    for by in (None, "first-product", "store"):
        assert regulars.worth(shop, by).overall.customers == 4
    assert regulars.changes(shop, "2024-06").now == pytest.approx(shop.receipt.net_by_month["2024-06"])


def test_a_build_that_kept_no_orders_says_so(released, cli):
    done = cli("changes", released.shop)
    assert done.code == 2 and "Build it again from all your exports" in done.err
