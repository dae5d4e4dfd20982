"""Segments' names, and segments that are not what they seem."""

from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest
from reports import page_of

import regulars
from regulars.pipeline.builds import load_findings
from regulars.segments.names import after_places, first_unlike, short_labels


def two_menus(customers=200, **columns):
    """Even and odd customers buy from different halves of the menu."""
    random = np.random.default_rng(0)
    who = np.repeat(np.arange(customers), 8)
    times = [datetime(2025, 1, 1) + timedelta(days=int(day)) for day in random.integers(90, size=len(who))]
    items = [f"{'Tea' if n % 2 else 'Pie'} {random.integers(6)}" for n in who]
    given = {name: [value(n) for n in who] for name, value in columns.items()}
    return pl.DataFrame({"customer": [f"C{n}" for n in who], "time": times, "item": items, "amount": 3.0, **given})


def test_long_shouted_names_become_the_words_that_the_favourites_share():
    names = ["HAND OVER THE CHOCOLATE METAL SIGN", "PLEASE ONE PERSON METAL SIGN", "DOORMAT HEARTS", "BBQ"]
    items = pl.DataFrame({"name": names, "category": pl.Series([None] * 4, dtype=pl.String)})
    labels = short_labels(items, items, np.ones(4), np.ones(4))
    assert labels == ["Metal sign", "Metal sign", "Doormat hearts", "BBQ"] and first_unlike(labels) == [0, 2]


def test_a_category_names_a_segment_that_buys_much_more_of_it():
    items = pl.DataFrame(
        {"name": [f"P{n}" for n in range(10)], "category": [f"AISLE {'ABCDEFGHIJ'[n]}" for n in range(10)]}
    )
    assert short_labels(items.head(2), items, np.r_[5, np.ones(9)], np.ones(10)) == ["Aisle a", "P1"]


@pytest.mark.parametrize("name", ["{}", "SS BTL NO{}"])
def test_categories_in_whole_words_name_the_segments_of_a_cryptic_catalogue(name, tmp_path):
    aisles = ["FRZN MEAT", "PIES - FRESH", "PASTRY", "PIES - FRESH", "PWDR MX", "SNK BR"]
    aisles += ["GRN TEA", "TEAS", "HRBL TEA", "TEAS", "HONEY", "DRNK MX"]
    ids = [f"{kind} {n}" for kind in ("Pie", "Tea") for n in range(6)]
    items = pl.DataFrame({"item": ids, "name": [name.format(900 + n) for n in range(12)], "category": aisles})
    orders = two_menus()
    early = regulars.build(orders.filter(pl.col("time").dt.month() < 3), tmp_path, items=items, only="segments")
    assert set(early.segments["segment_name"]) == {"Pies + Pastry", "Teas + Honey"}
    later = regulars.build(orders, tmp_path, only="segments")
    assert set(later.segments["segment_name"]) == {"Pies + Pastry", "Teas + Honey"}


def test_segments_that_follow_the_market_are_named_after_it():
    orders = two_menus(Country=lambda n: "Wales" if n % 2 else "Chile", State=lambda n: f"S{n % 3}")
    shop = regulars.build(orders, only="segments")
    assert set(shop.segments["segment_name"]) == {"Wales", "Chile"}
    assert "really your customers' Country" in page_of(shop, "Segments").lead
    assert not load_findings(shop.build, "segments").actions
    assert after_places(list("ABCDE")) == "A + B + 3 more"
    unrelated = regulars.build(two_menus(State=lambda n: f"S{n % 3}"), only="segments")
    assert {name[:3] for name in unrelated.segments["segment_name"]} == {"Tea", "Pie"}


def test_segments_that_do_not_recur_are_not_shown_as_real(monkeypatch):
    monkeypatch.setattr("regulars.segments.grouping.stability", lambda *_: 0.02)
    shop = regulars.build(two_menus(), only="segments")
    assert page_of(shop, "Segments").lead.startswith("No lasting segments")
    assert not load_findings(shop.build, "segments").actions


def test_a_name_is_kept_through_later_imports_until_it_is_removed(tmp_path, cli):
    orders, folder = two_menus(), tmp_path / "shop"
    first = regulars.build(orders.filter(pl.col("time") < datetime(2025, 3, 1)), folder, only="segments")
    before = first.customers.select("customer", "segment", "segment_name").sort("customer")
    assert cli("build", "--out", folder, "--only", "segments", "--name-segment", "2=Ann's <crowd>").code == 0
    assert regulars.load(folder).customers.sort("customer")["segment"].equals(before["segment"])
    later = regulars.build(orders, folder, only="segments")
    assert set(later.customers.filter(segment=2)["segment_name"]) == {"Ann's <crowd>"}
    assert regulars.plan_campaign(folder, "x", segment="ann's <crowd>", assume_consent=True).matched == 100
    for names, words in ({9: "X"}, "Choose from 1, 2"), ({1: "ANN'S <CROWD>"}, "Two segments"):
        with pytest.raises(regulars.InputError, match=words):
            regulars.build(out=folder, only="segments", name_segment=names)
    settings = folder / "regulars.toml"
    settings.write_text(settings.read_text(encoding="utf-8").replace('2 = "Ann', '# 2 = "Ann'), encoding="utf-8")
    assert set(regulars.build(out=folder, only="segments").segments["segment_name"]) == set(before["segment_name"])


def test_a_segment_is_not_named_after_the_brand_that_every_product_has():
    kinds = ["red t-light holder", "blue t-light holder", "lunch box", "paper napkins", "door mat"]
    items = pl.DataFrame({"name": [f"ACME TRADING COMPANY {kind.upper()}" for kind in kinds]})
    items = items.with_columns(category=pl.lit(None, pl.String))
    assert short_labels(items[:2], items, np.ones(5), np.ones(5)) == ["T-light holder"] * 2
