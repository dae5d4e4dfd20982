from collections import Counter

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from regulars import InputError
from regulars.offers.controls import Filters
from regulars.offers.request import Request
from regulars.offers.settings import OfferSettings


def ids(recommender, available=None, **request):
    return [offer.item for offer in recommender.recommend(Request(**request), available=available).items]


@settings(max_examples=300)
@given(seed=st.integers(0, 10**6), n=st.integers(1, 25), cap=st.integers(0, 3))
def test_the_filter_step_equals_sorting_and_walking_down_the_list(seed, n, cap):
    random = np.random.default_rng(seed)
    pinned, items, fillers = (random.permutation(20)[:size].astype(np.int32) for size in (random.integers(3), 12, 20))
    scores, worth = (random.integers(-1, 4, size).astype(np.float32) for size in (12, 20))
    filters = Filters(random.random(20) < 0.8, worth, random.integers(-1, 4, 20, np.int32), cap, pinned, fillers)
    ranked = [items[at] for at in np.argsort(-scores * worth[items], kind="stable") if scores[at] > 0]
    expected, counts = [], Counter()
    for item in dict.fromkeys([*pinned, *ranked, *fillers]):
        category = filters.category[item]
        if filters.allowed[item] and not (cap and category >= 0 and counts[category] == cap):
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


def test_an_unknown_product_in_the_settings_is_reported(under, caplog):
    under(blocked=["Colla"])
    assert "'Colla'" in caplog.text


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
