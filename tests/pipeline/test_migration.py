"""Folders of format 1, as the release wrote them, against the answers that it gave."""

import json

import polars as pl
import pytest

import regulars


def assert_alike(found, expected, where=""):
    """Every value that the release gave, with numbers to one part in a million. New fields may be added."""
    if isinstance(expected, dict):
        for name, value in expected.items():
            assert_alike(found[name], value, f"{where}.{name}")
    elif isinstance(expected, list):
        for n, (one, other) in enumerate(zip(found, expected, strict=True)):
            assert_alike(one, other, f"{where}[{n}]")
    else:
        assert found == (pytest.approx(expected, rel=1e-6) if isinstance(expected, float) else expected), where


def test_the_shop_gives_the_same_customers_segments_and_offers(released):
    customers, shop = pl.read_parquet(released.shop / "customers.parquet"), regulars.load(released.shop)
    assert shop.customers.equals(customers)
    assert_alike(shop.segments.to_dicts(), released.answers["segments"])
    for case in released.answers["offers"]:
        assert_alike(shop.recommend(**case["request"]).model_dump(mode="json"), case["reply"])


def test_the_ledger_gives_the_same_campaigns_and_live_results(released, cli):
    assert_alike(json.loads(cli("campaign", "list", released.shop, "--json").out), released.answers["campaigns"])
    (test,), (expected,) = regulars.live_tests(released.shop), released.answers["live"]
    found = {"totals": test.totals.to_dicts(), "comparison": test.comparison.table().to_dicts(), "lead": test.lead()}
    assert_alike(found, expected)
    assert_alike(regulars.opinions(released.shop).by_model.to_dicts(), released.answers["opinions"])


def test_an_uplift_folder_gives_the_same_scores(released):
    scored = regulars.score_uplift(released.path / "mailing", released.path / "mailing.csv")
    assert_alike(scored["uplift"].head(50).to_list(), released.answers["uplift of mailing.csv"])
