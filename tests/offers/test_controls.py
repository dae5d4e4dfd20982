from collections import Counter
from typing import get_args

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import regulars
from regulars import InputError
from regulars.offers.catalogue import Catalogue
from regulars.offers.controls import Filters
from regulars.offers.loading import open_recommender
from regulars.offers.request import ModelName, Request
from regulars.offers.settings import OfferSettings


def ids(recommender, available=None, **request):
    return [offer.item for offer in recommender.recommend(Request(**request), available=available).items]


@settings(max_examples=300)
@given(seed=st.integers(0, 10**6), n=st.integers(1, 25), cap=st.integers(0, 3), names=st.sampled_from([3, 12, 1000]))
def test_the_filter_step_equals_sorting_and_walking_down_the_list(seed, n, cap, names):
    random = np.random.default_rng(seed)
    pinned, items, fillers = (random.permutation(20)[:size].astype(np.int32) for size in (random.integers(3), 12, 20))
    scores, worth = (random.integers(-1, 4, size).astype(np.float32) for size in (12, 20))
    name, categories = random.integers(0, names, 20, np.int32), random.integers(-1, 4, 20, np.int32)
    filters = Filters(random.random(20) < 0.8, worth, name, categories, cap, pinned, fillers)
    ranked = [items[at] for at in np.argsort(-scores * worth[items], kind="stable") if scores[at] > 0]
    expected, counts = [], Counter()
    for item in dict.fromkeys([*pinned, *ranked, *fillers]):
        category = filters.category[item]
        full = cap and category >= 0 and counts[category] == cap
        if filters.allowed[item] and not full and name[item] not in name[expected]:
            expected.append(item)
            counts[category] += 1
    assert filters.choose(items, scores, n)[0].tolist() == expected[:n]


def test_availability_comes_from_the_settings_and_live_stock_overrides_it(under):
    shop = under(unavailable={"Leeds": ["Cola"]}, stocked={"Kiosk": ["DRI-01", "DRI-02"]}, blocked=["PIZ-01"])
    assert "DRI-01" in ids(shop, n=100) and "DRI-01" not in ids(shop, store="leeds", n=100)
    assert sorted(ids(shop, store="Kiosk")) == ["DRI-01", "DRI-02"]
    live = shop.controls.available("Kiosk", {"DRI-01": False, "DRI-03": True, "PIZ-01": True})
    assert sorted(ids(shop, live, cart=["DRI-02"])) == ["DRI-03"]
    assert sorted(ids(shop, live)) == ["DRI-02", "DRI-03"]


def test_a_pinned_product_leads_unless_another_control_bars_it(under):
    shop = under(pinned=["DES-03", "DES-02"])
    assert ids(shop, n=3)[:2] == ["DES-03", "DES-02"]
    assert ids(shop, cart=["DES-03"], n=1) == ["DES-02"]
    assert all(item.startswith("PIZ") for item in ids(shop, categories=["Pizza"]))


def test_categories_and_their_cap(under):
    offers = ids(under(), customer="C100001", categories=["drink", "snack"], per_category=2)
    assert Counter(item[:3] for item in offers) == {"DRI": 2, "SNA": 2}


@pytest.mark.parametrize(("rank_by", "worth"), [("revenue", "price"), ("margin", "margin")])
def test_ranking_by_money_multiplies_the_chance(under, chain, rank_by, worth):
    shop, items = under(), chain.items.with_columns(margin=pl.col("price") - pl.col("cost"))
    each = dict(items.select("item", worth).iter_rows())
    chances = shop.recommend(Request(customer="C100001", cart=["Cola"], n=100)).items
    expected = sorted(((offer.score * each[offer.item], offer.item) for offer in chances), reverse=True)[:5]
    offers = shop.recommend(Request(customer="C100001", cart=["Cola"], n=5, rank_by=rank_by)).items
    assert [offer.item for offer in offers] == [item for _, item in expected]
    assert [offer.score for offer in offers] == pytest.approx([value for value, _ in expected], rel=2e-3)


def test_an_unknown_category_is_refused_with_the_closest(under):
    with pytest.raises(InputError, match="closest are drink"):
        ids(under(), categories=["drinks"])


def test_every_entry_that_matches_nothing_is_reported(pizzeria, caplog):
    settings = OfferSettings(
        blocked=["Colla", "Cola", "Drink"],
        blocked_categories=["dessert", "wine"],
        pinned=["DES-01", "PIZ-01"],
        unavailable={"Harbor": ["Cola"], " harbour": ["Kola"]},
        rules=[{"cart": ["pizza"], "show": "drinks"}],
    )
    unmatched = open_recommender(pizzeria.part("offers"), settings, pizzeria.stores).controls.unmatched
    assert [(one.setting, one.entries) for one in unmatched] == [
        ("blocked", ["Colla", "Drink"]),
        ("blocked_categories", ["wine"]),
        ("pinned", ["DES-01"]),
        ("rules", ["drinks"]),
        ("unavailable", ["Kola"]),
        ("unavailable", ["Harbor"]),
    ]
    assert all(str(one) in caplog.text for one in unmatched)
    assert "goes in blocked_categories" in caplog.text


def test_a_blocked_category_is_never_offered_even_if_in_stock(under):
    shop = under(blocked_categories=["Drink"])
    offers = ids(shop, shop.controls.available("Leeds", {"DRI-01": True}), cart=["PIZ-01"], n=100)
    assert {item[:3] for item in offers} == {"PIZ", "SNA", "DES"}


def test_products_that_share_a_name(chain):
    item, spellings = pl.col("item"), {"DRI-01": "SODA POP", "DRI-02": "Soda  pop"}
    name = pl.when(item.str.starts_with("DRI")).then(item.replace_strict(spellings, default="Soda pop"))
    orders = chain.orders.head(1500).with_columns(name=name.otherwise("name"))
    built = regulars.build(orders, only="offers")
    drinks = built.customers.select(pl.sum_horizontal(pl.col(r"^offer_\d$").str.starts_with("DRI"))).to_series()
    assert drinks.max() == 1

    def offered(request, stock=None, **settings):
        shop = open_recommender(built.part("offers"), OfferSettings.checked(settings))
        offers = ids(shop, shop.controls.available(request.get("store"), stock), n=100, **request)
        return [item for item in offers if item.startswith("DRI")]

    for model in get_args(ModelName):
        assert len(offered({"model": model, "cart": ["PIZ-01"]})) == 1
    [best] = offered({})
    assert offered({}, blocked=[best]) not in ([], [best])
    assert offered({}, blocked=["soda pop"]) == offered({"exclude": ["soda pop"]}) == []
    assert offered({"store": "A"}, unavailable={"A": ["soda pop"]}) == offered({}, {"soda pop": False}) == []
    assert offered({"store": "A", "exclude": [best]}, stocked={"A": ["soda pop"]})


def test_discreet_reasons_tell_nothing_of_the_customer(under, pizzeria):
    shop, told = under(), set()
    for customer in pizzeria.customers["customer"].head(40):
        for model in "blend", "segment-top":
            plain, discreet = (shop.recommend(Request(customer=customer, model=model, discreet=d)) for d in (0, 1))
            assert [offer.item for offer in plain.items] == [offer.item for offer in discreet.items]
            told |= {(one.reason, other.reason) for one, other in zip(plain.items, discreet.items, strict=True)}
    for word in "before", "segment":
        assert {discreet for plain, discreet in told if word in plain} == {"picked for you"}


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ("creme brulee", ["a1"]),
        ("CRÈME", ["a1"]),
        ("A1", ["a1"]),
        ("desserts", ["c3", "b2", "a1"]),
        ("jerrys dessert", ["b2"]),
        ("&", []),
        ("", ["b2", "a1", "c3"]),
        ("gone", []),
    ],
)
def test_search(text, found):
    names = ["Crème Brûlée", "Ben & Jerry's", "Spoon for desserts", "Gone"]
    columns = {"item": ["a1", "b2", "c3", "d4"], "name": names, "category": ["Desserts", "Desserts", None, None]}
    catalogue = Catalogue(pl.DataFrame(columns | {"orders": [2, 3, 1, 9], "price": 1.0, "image": None}), {})
    assert [product.item for product in catalogue.search(text, 10, np.arange(4) < 3)] == found


def test_ids_that_differ_only_in_case_are_all_found_and_scanned_only_as_written():
    columns = {"item": ["15BL", "15bl", "16W"], "name": ["Parasol", "Small parasol", "Mug"], "category": "Gifts"}
    catalogue = Catalogue(pl.DataFrame(columns | {"orders": 1, "price": 1.0, "image": None}), {})
    found = {text: [one.item for one in catalogue.search(text, 9, np.full(3, True))] for text in ("15bl", "15Bl")}
    assert found == {"15bl": ["15bl", "15BL"], "15Bl": ["15BL", "15bl"]}
    assert [catalogue.find_scanned(code) for code in ("15bl", "15Bl", "16w")] == [1, None, 2]


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"blocked": ["a"], "pinned": ["a"]}, "both blocked and pinned"),
        ({"aliases": {"a": "b", "b": "a"}}, "both sides"),
        ({"rules": [{"cart": ["a", "b"], "show": "c"}, {"cart": ["B", "a"]}]}, "disagree"),
    ],
)
def test_contradictory_settings_are_refused(values, message):
    with pytest.raises(InputError, match=message):
        OfferSettings.checked(values)
