"""Whole builds on shops with known truth, among them the five difficulties of Johansson and Savinainen."""

import html
import json
import os
import re
import shlex
from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest
from reports import page_of
from threadpoolctl import threadpool_limits

import regulars
from regulars.ingest.intake import Intake
from regulars.offers import analysis as part
from regulars.offers import fitting
from regulars.offers.blend.layout import MOST_CANDIDATES, Signal
from regulars.offers.blend.network import RankingNetwork
from regulars.offers.blend.training import NetworkLearner
from regulars.offers.findings import OfferBacktest, OfferEvaluation, RankingMetrics, SituationResult
from regulars.offers.neighbours import UserKnn
from regulars.stats.intervals import clustered_share

START = datetime(2024, 1, 1)


def lines_of(orders):
    """From (customer, day, items)."""
    rows = [
        (customer, f"o{number}", START + timedelta(days=float(day)), item)
        for number, (customer, day, items) in enumerate(orders)
        for item in items
    ]
    schema = {"customer": pl.String, "order": pl.String, "time": pl.Datetime, "item": pl.String}
    return pl.DataFrame(rows, schema=schema, orient="row")


def planted(n_orders=1500):
    """Half the orders hold their customer's own favourite, and a third hold tea and honey."""
    random = np.random.default_rng(0)
    orders = []
    for customer in random.integers(150, size=n_orders):
        items = {f"p{item}" for item in random.integers(60, size=2)}
        items |= {f"p{customer % 60}"} if random.random() < 0.5 else set()
        items |= {"tea", "honey"} if random.random() < 0.3 else set()
        orders.append((f"c{customer}", random.uniform(0, 300), sorted(items)))
    return orders


def build(orders, **flags):
    return regulars.build(orders if isinstance(orders, pl.DataFrame) else lines_of(orders), only="offers", **flags)


def rounds(shop):
    return {one.situation: one for one in OfferEvaluation.load(shop.part("offers") / "findings").comparison.situations}


def items(reply):
    return [offer.item for offer in reply.items]


@pytest.fixture(scope="module")
def awkward():
    """The planted shop with a flood, a loner, an old id for honey and a product that has not sold."""
    flood = [("shill", 293 + n / 500, ["tea", "junk"]) for n in range(3000)]
    orders = [
        (c, day, [{"honey": "honey-old"}.get(i, i) if day < 290 else i for i in held]) for c, day, held in planted()
    ]
    catalogue = pl.DataFrame(
        {"item": ["tea", "honey", "heather"], "name": ["Green Tea", "Clover Honey", "Heather Honey"]}
    )
    loner = [("loner", day, ["odd", "odder"]) for day in (100, 200, 280)]
    settings = {"offers": {"aliases": {"honey-old": "honey"}}}
    return build(orders + flood + loner, items=catalogue, settings=settings, busy_accounts="keep")


@pytest.fixture(scope="module")
def plain():
    return build(planted())


def test_categories_tell_what_goes_together_where_pairs_are_too_rare_to():
    random = np.random.default_rng(0)
    shelves = random.permutation(1200).reshape(40, 30).astype(str)
    orders = [
        (f"c{number % 300}", random.uniform(0, 300), random.choice(random.choice(shelves), 2, replace=False).tolist())
        for number in range(1100)
    ]
    catalogue = pl.DataFrame({"item": shelves.ravel(), "category": [f"shelf {n // 30}" for n in range(1200)]})

    def from_the_same_shelf(shop):
        return np.mean([np.isin(items(shop.recommend("c7", [shelf[0]], n=10)), shelf) for shelf in shelves.tolist()])

    assert from_the_same_shelf(build(orders, items=catalogue)) > from_the_same_shelf(build(orders)) + 0.15


def test_reasons_name_what_was_planted(plain):
    offers = {offer.item: offer.reason for offer in plain.recommend("c7", ["tea", "p20"], n=5).items}
    times = sum(customer == "c7" and "p7" in held for customer, _, held in planted())
    assert next(iter(offers.items())) == ("honey", "often bought with tea")
    assert offers["p7"] == f"bought {times} times before"
    assert {offer.reason for offer in plain.recommend(n=2).items} == {"a best seller"}


def test_often_bought_with_is_said_only_of_products_that_are():
    held = [["bread", "jam"]] * 6 + [["jam", "scone"]] * 20 + [["bread", "milk"]] * 60 + [["caviar", "jam"]]
    shop = build([(None, 0, order) for order in held])
    reasons = {offer.item: offer.reason for offer in shop.recommend(cart=["jam"]).items}
    assert reasons["scone"] == "often bought with jam" and reasons["bread"] == "a best seller"
    assert shop.recommend(cart=["caviar"]).items[0].reason == "goes with this cart"


def test_a_guest_is_never_given_a_segment_or_a_past_as_the_reason(pizzeria):
    reasons = [offer.reason for cart in ([], ["Diavola"]) for offer in pizzeria.recommend(cart=cart, n=100).items]
    assert not any("segment" in reason or "before" in reason or "similar" in reason for reason in reasons)


def test_the_blend_beats_best_sellers_where_there_is_something_to_find(pizzeria):
    cart = rounds(pizzeria)["cart"]
    blend, popular = cart.metrics[0], cart.metrics[-1]
    assert (blend.model, popular.model, cart.winner) == ("blend", "popular", None)
    assert blend.ndcg.low > popular.ndcg.high and blend.repeat_found.value > blend.new_found.value
    page = page_of(pizzeria, "Offers")
    assert f"{blend.hit_rate.value:.0%}" in page.lead and "chance" not in page.lead
    report = pizzeria.report.read_text(encoding="utf-8")
    assert "Only a live test" in report and "C1000" not in report


def test_with_nothing_to_find_no_model_beats_chance_and_no_pair_is_shown():
    """The blend's luck differs between processors, so the bounds are some four standard errors wide."""
    random, names, claims, rates = np.random.default_rng(1), [f"p{n}" for n in range(101)], 0, []
    for _ in range(20):
        shop = build([(f"c{n % 400}", random.uniform(0, 300), random.choice(names, 2, False)) for n in range(5000)])
        cart = rounds(shop)["cart"]
        rates.append([metrics.hit_rate.value for metrics in cart.metrics])
        assert OfferEvaluation.load(shop.part("offers") / "findings").together.is_empty()
        claims += cart.winner is not None or "could be chance" not in shop.report.read_text(encoding="utf-8")
    assert np.mean(rates, axis=0) == pytest.approx(0.1, abs=0.015)
    assert claims <= 5  # each of the two claims is allowed to be false once in forty


@pytest.mark.parametrize(("hits", "doubted"), [(555, True), (575, False)])
def test_a_lead_must_be_clear_even_if_the_two_models_never_hit_the_same_case(hits, doubted):
    """With 1,000 cases and best sellers at 50%, a lead of 5.5 points may be only 1.7 standard errors."""
    cases, models = np.arange(1000), {"blend": hits, "popular": 500}
    rates = {name: clustered_share(cases < found, np.ones(1000), cases) for name, found in models.items()}
    metrics = [
        RankingMetrics(model=name, hit_rate=rate, ndcg=rate, repeat_found=None, new_found=None, coverage=1)
        for name, rate in rates.items()
    ]
    cart = SituationResult(situation="cart", cases=1000, repeat_share=0, metrics=metrics, winner=None)
    tested = OfferBacktest(offers=10, known_until=START.date(), tested_from=START.date(), situations=[cart])
    evaluation = OfferEvaluation(orders=5000, comparison=tested, neighbours=None, together=pl.DataFrame())
    items = pl.DataFrame({"item": ["tea"], "name": ["Tea"], "orders": [1]})
    assert bool(part.summarise_offers(evaluation, items, sampled=False).hit_rate.caveats) == doubted


@pytest.mark.skipif(os.name == "nt", reason="splits the command as a POSIX shell does")
@pytest.mark.parametrize("best", ["Mum's $5 pie", "-x"])
def test_the_pages_command_runs_as_it_stands(cli, best):
    shop = build([("a", 0, [best, "tea"]), ("b", 1, [best])])
    (command,) = re.findall(r">regulars (recommend [^<]+)<", shop.report.read_text(encoding="utf-8"))
    reply = json.loads(cli(*shlex.split(html.unescape(command)), "--json").out)
    assert ([offer["item"] for offer in reply["items"]], reply["notes"]) == (["tea"], [])


def test_pairs_come_with_their_counts(plain):
    top = OfferEvaluation.load(plain.part("offers") / "findings").together.row(0, named=True)
    both = sum("tea" in held for *_, held in planted())
    assert {top["product"], top["partner"]} == {"tea", "honey"}
    assert (top["orders"], top["share"], top["lift"]) == pytest.approx((both, 1, 1500 / both))


def test_a_model_that_clearly_beats_the_blend_answers_for_it(monkeypatch):
    perverse = RankingNetwork.linear({Signal.SOLD: (1e4, -1)})
    monkeypatch.setattr(NetworkLearner, "add", lambda self, *_: setattr(self, "network", perverse))
    shop = build(planted(6000))
    reply = shop.recommend("c7", ["tea"], n=3)
    assert {"honey", "p7"} & set(items(reply)) and rounds(shop)["cart"].winner in reply.notes[0]
    assert shop.customers.filter(customer="c7")["offer_1"].item() == items(shop.recommend("c7"))[0]
    assert "clearly beat the blend" in shop.report.read_text(encoding="utf-8")


def test_new_products_borrow_from_their_lookalike(awkward):
    offers = awkward.recommend(cart=["tea"], n=3).items
    assert ("heather", "new, and like Clover Honey") in [(offer.item, offer.reason) for offer in offers]
    (offer,) = awkward.recommend(cart=["heather"], n=1).items
    assert (offer.item, offer.reason) == ("tea", "often bought with products like Clover Honey")


def test_aliases_pool_their_sales_under_one_id(awkward):
    assert awkward.recommend(cart=["honey-old"]) == awkward.recommend(cart=["honey"])
    assert "honey-old" not in items(awkward.recommend(n=100))
    assert set(items(awkward.recommend(model="popular", n=2))) == {"tea", "honey"}
    assert "honey" not in items(awkward.recommend("c7", repeats="never", n=100))


@pytest.mark.parametrize("model", ["blend", "popular", "item-knn", "user-knn"])
def test_one_accounts_flood_does_not_move_other_peoples_offers(awkward, model):
    assert items(awkward.recommend(cart=["tea"], model=model))[0] == "honey"
    assert "junk" not in items(awkward.recommend("c7", model=model, n=3))


def test_a_customer_like_no_one_else_gets_their_own_products_and_then_best_sellers(awkward):
    assert items(awkward.recommend("loner", ["odd"]))[0] == "odder"
    assert {"tea", "honey"} <= set(items(awkward.recommend("loner", repeats="never")))


def test_a_wide_catalogue_and_a_huge_customer_stay_within_the_workspace():
    huge = [("huge", day, [f"w{day * 700 + n}" for n in range(700)]) for day in range(12)]
    shop = build(planted(100) + huge)
    assert len(shop.recommender.catalogue) > MOST_CANDIDATES
    cart = [f"w{n}" for n in range(0, 4000, 2)]
    assert len(set(items(shop.recommend("huge", cart, n=100))) - set(cart)) == 100
    assert not any(item.startswith("w") for item in items(shop.recommend("huge", repeats="never", n=30)))


def test_a_large_shop_is_sampled_and_every_customer_is_still_known(monkeypatch):
    monkeypatch.setattr(part, "SAMPLE_LINES", 2500)
    monkeypatch.setattr(fitting, "MANY_CUSTOMERS", 100)
    shop = build(planted())
    assert 400 < OfferEvaluation.load(shop.part("offers") / "findings").orders < 1100
    favourite = pl.format("p{}", pl.col("customer").str.slice(1).cast(int) % 60)
    assert shop.customers.select(pl.concat_list("^offer_.$").list.contains(favourite).mean()).item() > 0.85
    assert "fitted again on a sample of" in shop.report.read_text(encoding="utf-8")


def test_row_order_and_shards_change_nothing(plain, monkeypatch):
    start = Intake.__init__
    monkeypatch.setattr(Intake, "__init__", lambda *given, **named: start(*given, **named | {"shards": 7}))
    other = build(lines_of(planted()).sample(fraction=1, shuffle=True, seed=0))
    assert other.customers.equals(plain.customers)
    for customer in plain.customers["customer"]:
        assert other.recommend(customer, ["p1"]) == plain.recommend(customer, ["p1"])


def test_a_till_with_no_customers_gets_cart_offers():
    shop = build(lines_of(planted()).drop("customer"))
    assert set(rounds(shop)) == {"guest cart", "guest"}
    for model in ("blend", "item-knn", "user-knn"):
        assert items(shop.recommend(cart=["tea"], model=model))[0] == "honey"


def test_ratings_reach_the_neighbour_models():
    fans = [(f"f{n}", n, item) for n in range(30) for item in "abcd"]
    rated = lines_of([(customer, day, [item]) for customer, day, item in [*fans, ("me", 40, "a")]])
    rated = rated.with_columns(rating=pl.col("item").replace_strict({"a": 5, "b": 1, "c": 5, "d": 3}))
    shop = build(rated, settings={"offers": {"neighbours": {"data": "rating", "k": 5}}})
    assert items(shop.recommend("me", model="user-knn", repeats="never")) == ["c", "d", "b"]


@pytest.mark.parametrize("data", ["binary", "rating"])
def test_erasing_finds_a_history_after_the_aliases_have_changed(data):
    orders = [("me", 0, ["a", "old", "unrated"]), ("you", 0, ["a", "b", "c", "new"])]
    rated = lines_of(orders).with_columns(rating=pl.when(pl.col("item") != "unrated").then(4))
    shop = build(rated, settings={"offers": {"aliases": {"old": "new"}, "neighbours": {"data": data}}})
    (shop.folder.path / "regulars.toml").write_text('[offers]\naliases = { b = "c" }\n')
    regulars.erase(shop.folder.path, "me")
    kept = UserKnn.load(regulars.load(shop.folder.path).part("offers") / "user-knn").customers
    assert np.diff(kept.indptr).tolist() == [4]


@pytest.mark.parametrize(
    "orders",
    [
        [("a", 0, ["x", "y"])],
        [("a", 0, ["x"]), ("b", 5, ["y"])],
        [(None, day, ["x", "y"]) for day in range(300)],
        [("a", day, ["xy"[day % 2]]) for day in range(300)],
        [(f"c{n}", 0, ["x", "y"]) for n in range(300)],
        [(f"c{n}", n, ["xy"[n % 2]]) for n in range(300)],
    ],
)
def test_the_smallest_shops_still_get_an_answer(orders):
    shop = build(orders, busy_accounts="keep")
    for model in ("blend", "item-knn", "user-knn", "segment-top"):
        assert items(shop.recommend("a", ["x"], model=model)) == ["y"]
    with pytest.raises(regulars.InputError, match="needs prices"):
        shop.recommend(rank_by="revenue")


def test_products_are_found_as_the_export_wrote_them_and_a_mistyped_exclusion_is_named():
    shop = build([("a", 0, ["1.0", "2.0", "3.0"])])
    reply = shop.recommend(cart=["1.0"], exclude=["2.0", "33"])
    assert (items(reply), reply.notes) == (["3"], ["Not in the catalogue, so ignored: 33."])


def test_one_product_or_none_skips_the_part_and_says_why():
    one = lines_of([("a", 0, ["x"]), ("b", 1, ["x"])])
    for orders, message in ((one, "two products"), (one.drop("item"), "--map item")):
        with pytest.raises(regulars.InputError, match=message):
            build(orders).recommend()


def test_the_neighbour_models_are_backtested_only_when_asked(plain):
    def tested(shop):
        found = OfferEvaluation.load(shop.part("offers") / "findings")
        return "user-knn" in [one.model for one in rounds(shop)["cart"].metrics], found.neighbours is not None

    assert tested(plain) == (False, False)
    for asked in ({"test_neighbours": True}, {"model": "item-knn"}):
        assert tested(build(planted(), settings={"offers": asked})) == (True, True)


def test_the_number_of_threads_changes_no_weight(monkeypatch):
    random = np.random.default_rng(0)
    orders = [(f"c{n % 400}", n / 10, [f"p{item}" for item in random.zipf(1.2, 5) % 600]) for n in range(2000)]
    blends = []
    for count in (1, 3):
        monkeypatch.setattr(pl, "thread_pool_size", lambda count=count: count)
        with threadpool_limits(count):
            blends.append(build(orders).recommender.model("blend").blend)
    assert (blends[0].signals.links != blends[1].signals.links).nnz == 0
    for situation, network in blends[0].networks.items():
        assert np.array_equal(network.weights, blends[1].networks[situation].weights)
