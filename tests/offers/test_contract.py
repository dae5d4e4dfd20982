"""What holds for every model, and the Dodo paper's models against counts made here."""

import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from typing import get_args

import numpy as np
import polars as pl
import pytest

from regulars.history.ids import customer_key
from regulars.offers import purchases
from regulars.offers.request import ModelName, Request
from regulars.offers.settings import DODO_RULES

MODELS = get_args(ModelName)
PREFIX = {"pizza": "PIZ", "snack": "SNA", "drink": "DRI", "dessert": "DES"}


@pytest.fixture(scope="module")
def regular(pizzeria):
    return pizzeria.customers.filter(pl.col("orders").is_between(6, 12))["customer"][0]


@pytest.mark.parametrize("model", MODELS)
def test_every_model_gives_n_distinct_allowed_products_best_first(under, chain, regular, model):
    shop = under(rules=DODO_RULES, blocked=["DRI-02"])
    own = set(chain.orders.filter(customer=regular)["item"])
    for customer in (regular, "stranger", None):
        for cart in ([], ["PIZ-01"], ["PIZ-01", "no such thing", "Cola", "DRI-01"]):
            for repeats, n in (("allow", 10), ("never", 5), ("allow", 100)):
                asked = Request(customer=customer, cart=cart, n=n, repeats=repeats, exclude=["SNA-01"], model=model)
                reply = shop.recommend(asked)
                barred = {"DRI-02", "SNA-01", *cart} | (own if (customer, repeats) == (regular, "never") else set())
                left = set(chain.items["item"]) - barred
                offered, scores = [offer.item for offer in reply.items], [offer.score for offer in reply.items]
                assert set(offered) <= left and len(set(offered)) == len(offered) == min(n, len(left))
                assert scores == sorted(scores, reverse=True) and all(offer.reason for offer in reply.items)
                notes = " ".join(reply.notes)
                assert ("no such thing" in notes) == (len(cart) > 1)
                assert ("treated as a guest" in notes) == (customer == "stranger") and "stranger" not in notes


@pytest.mark.parametrize("repeats", ["allow", "never"])
@pytest.mark.parametrize("model", MODELS)
def test_the_offer_columns_are_what_single_calls_give(under, pizzeria, model, repeats):
    shop = under(model=model, repeats=repeats, pinned=["DES-01"], per_category=1, rank_by="margin")
    history = shop.history._replace(**{name: np.array(values) for name, values in shop.history._asdict().items()})
    few = history._replace(keys=history.keys[:25], segments=history.segments[:25], starts=history.starts[:26])
    customers = {customer_key(customer): customer for customer in pizzeria.customers["customer"]}
    for key, row in zip(few.keys.tolist(), shop.offers_for_each(few, 3), strict=True):
        reply = shop.recommend(Request(customer=customers[key], n=3))
        assert [shop.catalogue.ids[item] for item in row if item >= 0] == [offer.item for offer in reply.items]


def test_the_customer_table_holds_those_offers(pizzeria):
    for row in pizzeria.customers.gather_every(40).iter_rows(named=True):
        offers = pizzeria.recommend(row["customer"], n=3).items
        assert [(row[f"offer_{n}"], row[f"offer_{n}_name"]) for n in (1, 2, 3)] == [(o.item, o.name) for o in offers]


def test_popular_and_segment_top_are_shares_of_orders(pizzeria, chain, regular):
    lines = chain.orders.filter(pl.col("quantity") > 0).join(pizzeria.customers, on="customer", how="left")
    segment = pizzeria.customers.filter(customer=regular)["segment"].item()
    for model, counted in (("popular", lines), ("segment-top", lines.filter(segment=segment))):
        shares = counted.group_by("item").agg(share=pl.col("order").n_unique() / counted["order"].n_unique())
        reply = pizzeria.recommend(regular, model=model, n=100)
        assert reply.model == model
        assert {offer.item: offer.score for offer in reply.items if offer.score} == pytest.approx(
            dict(shares.iter_rows()), abs=0.005
        )


def test_segment_top_states_its_fallback(pizzeria):
    reply = pizzeria.recommend(model="segment-top")
    assert (reply.model, reply.items) == ("popular", pizzeria.recommend(model="popular").items)
    assert "no segment" in reply.notes[0]


@pytest.mark.parametrize(
    ("cart", "shown"),
    [
        ("pizza", "drink"),
        ("dessert", "drink"),
        ("pizza snack dessert", "drink"),
        ("pizza drink", "snack"),
        ("drink dessert", "snack"),
        ("pizza snack drink", "dessert"),
        ("drink snack", "dessert"),
        ("pizza snack drink dessert", None),
    ],
)
def test_rules_follow_table_1(under, cart, shown):
    assert len({rule.condition for rule in DODO_RULES}) == 12
    asked = Request(cart=[f"{PREFIX[category]}-01" for category in cart.split()], n=3, model="rules")
    offers = under(rules=DODO_RULES).recommend(asked).items
    assert [offer.item[:3] for offer in offers] == ([PREFIX[shown]] * 3 if shown else [])


def test_a_cart_that_no_rule_matches_gets_best_sellers(under):
    reply = under(rules=DODO_RULES).recommend(Request(cart=["Cola"], model="rules"))
    assert reply.model == "popular" and "No rule matches" in reply.notes[0]


def test_the_rule_chooses_the_category_and_the_segment_the_product(under, pizzeria):
    shop, firsts = under(rules=DODO_RULES), set()
    for customer in pizzeria.customers.unique("segment", keep="first")["customer"]:
        by_rule = shop.recommend(Request(customer=customer, cart=["PIZ-01"], model="segment-rules", n=3))
        by_segment = shop.recommend(Request(customer=customer, categories=["drink"], model="segment-top", n=3))
        assert [offer.item for offer in by_rule.items] == [offer.item for offer in by_segment.items]
        firsts.add(by_rule.items[0].item)
    assert len(firsts) > 1


@pytest.mark.parametrize("model", ["blend", "item-knn", "user-knn"])
def test_purchases_since_the_build_count_at_once(pizzeria, model):
    bought = [("Diavola", datetime(2025, 1, 5)), ("Mexican Hot", datetime(2025, 1, 2)), ("?", datetime(2025, 1, 2))]
    reply = pizzeria.recommender.recommend(Request(customer="new", repeats="never", model=model), purchases=bought)
    names = [offer.name for offer in reply.items]
    assert "Buffalo Chicken" in names and not {"Diavola", "Mexican Hot"} & set(names)
    assert "Buffalo Chicken" not in [offer.name for offer in pizzeria.recommend("new", model=model).items]


def test_a_winner_that_has_no_answer_leaves_the_query_to_the_blend(under, regular):
    shop = under()
    shop.winners = {"again": "segment-top"}
    assert shop.recommend(Request(customer=regular)).model == "segment-top"
    reply = shop.recommend(Request(customer="new"), purchases=[("Diavola", datetime(2025, 1, 5))])
    assert (reply.model, reply.notes) == ("blend", [])


def test_threads_get_the_answers_that_one_does(pizzeria):
    def ask(customer):
        return pizzeria.recommend(customer, ["PIZ-02"])

    customers = pizzeria.customers["customer"].to_list()
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(ask, customers)) == list(map(ask, customers))


def test_forgetting_a_customer_leaves_no_key_and_everyone_else_whole(pizzeria, regular, tmp_path):
    part, key = shutil.copytree(pizzeria.part("offers"), tmp_path / "offers"), customer_key(regular)

    def traces():
        texts = [path.read_bytes() for path in part.rglob("*") if path.is_file()]
        return sum(trace in text for text in texts for trace in (key.to_bytes(8, "little"), regular.encode()))

    assert traces() == 1
    purchases.forget(part, [key, key, customer_key("stranger")])
    assert traces() == 0
    before, after = pizzeria.recommender.history, purchases.load_history(part / purchases.FOLDER)
    assert len(after.keys) == len(before.keys) - 1
    asking = pizzeria.recommender.catalogue.canonical, np.empty(0, np.int32), False
    for row, other in enumerate(after.keys.tolist()):
        np.testing.assert_equal(after.query(row, *asking), before.query(before.row(other), *asking))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_file_of_requests_gets_a_reply_a_line(cli, pizzeria, regular, tmp_path, encoding):
    requests = [{"customer": regular, "cart": ["Jalapeño Poppers"]}, {}, {"customer": 17, "n": 2}]
    text = "".join(json.dumps(request, ensure_ascii=False) + "\r\n" for request in requests) + "\r\n"
    (path := tmp_path / "ask.jsonl").write_bytes(text.encode(encoding))
    done = cli("recommend", pizzeria.folder.path, "--requests", path, "-n", 4)
    expected = [pizzeria.recommend(**{"n": 4} | request).model_dump() for request in requests]
    assert [json.loads(line) for line in done.out.splitlines()] == expected and not expected[0]["notes"]


def test_bare_returns_nulls_and_split_accents_read_as_usual(cli, pizzeria, tmp_path):
    (path := tmp_path / "ask.jsonl").write_bytes('{"n": null}\r{"cart": ["jalapen\u0303o poppers"]}'.encode())
    replies = cli("recommend", pizzeria.folder.path, "--requests", path).out.splitlines()
    assert [json.loads(line) for line in replies] == [pizzeria.recommend(cart=c).model_dump() for c in ([], ["SNA-09"])]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("[1]", "one JSON object"),
        ("{oops", "one JSON object"),
        ('{"n": 101}', "100"),
        ('{"kart": []}', "kart"),
        ('{"categories": ["drinks"]}', "closest are drink"),
    ],
)
def test_a_bad_request_names_its_line_and_nothing_is_answered(cli, pizzeria, tmp_path, line, message):
    (path := tmp_path / "ask.jsonl").write_text(f"{{}}\n{line}\n")
    done = cli("recommend", pizzeria.folder.path, "--requests", path)
    assert (done.code, done.out) == (2, "") and "line 2" in done.err and message in done.err


def test_the_command_line_matches_python_and_reads_controls_with_no_rebuild(cli, pizzeria, regular, tmp_path):
    folder = shutil.copytree(pizzeria.folder.path, tmp_path / "shop")
    arguments = "recommend", folder, "--customer", regular, "--cart", "PIZ-01", "--cart", "Cola", "-n", 3
    expected = pizzeria.recommend(regular, ["PIZ-01", "Cola"], n=3)
    assert json.loads(cli(*arguments, "--json").out) == expected.model_dump()
    assert expected.items[0].name in cli(*arguments).out
    (folder / "regulars.toml").write_text(f'[offers]\nblocked = ["{expected.items[0].item}"]\n')
    assert json.loads(cli(*arguments, "--json").out)["items"][0] == expected.items[1].model_dump()
    assert "segment-top" in cli(*arguments, "--model", "best").err
