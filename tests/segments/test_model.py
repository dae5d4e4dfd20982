from datetime import date

import polars as pl
import pytest
from planted_tastes import as_orders, planted
from polars.testing import assert_frame_equal
from sklearn.metrics import adjusted_rand_score

from regulars.history.split import split_at
from regulars.ingest import read_orders
from regulars.segments.model import fit_segments
from regulars.segments.profile import profile_segments, tally_segments
from regulars.segments.settings import SegmentSettings
from regulars.simulate.chain import pizza_chain
from regulars.simulate.menu import menu

CHAIN = pizza_chain(1200, seed=3)


def fitted(lines, previous=None, shards=None, **settings):
    orders, _ = read_orders(lines, shards=shards)
    everyone = orders.sample(1)
    model = fit_segments(everyone, orders.items, SegmentSettings(**settings), previous)
    return orders, model, everyone.customers.hstack(model.score(everyone))


def names(model):
    return {segment.id: segment.name for segment in model.segments}


@pytest.fixture(scope="module")
def chain():
    return fitted(CHAIN.orders, shards=3)


def test_segments_are_the_planted_tastes_and_named_after_them(chain):
    _, model, customers = chain
    both = customers.join(CHAIN.truth, on="customer")
    assert adjusted_rand_score(both["taste"], both["segment"]) > 0.85
    assert sorted(names(model)) == [1, 2, 3, 4, 5, 6]
    liked_by = dict(menu().select("name", "taste").rows())
    for number, name in names(model).items():
        assert [liked_by[word] for word in name.split(" + ")] == [both.filter(segment=number)["taste"].mode()[0]] * 2


def test_row_order_and_shards_change_nothing(chain):
    assert_frame_equal(fitted(CHAIN.orders.sample(fraction=1, shuffle=True, seed=0), shards=1)[2], chain[2])


@pytest.mark.parametrize("day", [date(2020, 1, 1), date(2024, 2, 1)])
def test_an_earlier_or_empty_shard_is_scored(chain, day):
    orders, model, _ = chain
    everyone = orders.sample(1)
    scored = model.score(earlier := everyone.where(split_at(everyone.lines, day).known))
    assert scored.schema == {"segment": pl.Int64, "segment_name": pl.String}
    assert len(scored.drop_nulls()) == len(earlier.customers)


def test_the_profile_equals_a_plain_count_of_the_lines(chain):
    orders, model, customers = chain
    sizes, profile, _ = profile_segments(model, tally_segments(model, orders.sample(1)), orders.items)
    counted = customers.group_by("segment").agg(customers=pl.len(), orders=pl.sum("orders"), revenue=pl.sum("spend"))
    assert_frame_equal(sizes.drop("segment_name"), counted, check_row_order=False, check_dtypes=False)
    lines = CHAIN.orders.join(customers.select("customer", "segment"), on="customer")
    assert sizes["revenue"].sum() == pytest.approx(lines["amount"].sum())
    lines = lines.filter(pl.col("quantity") > 0).with_columns(
        size=pl.col("customer").n_unique().over("segment"), usual=pl.col("customer").n_unique().over("item") / 1200
    )
    size, share = pl.col("size").first(), pl.col("customer").n_unique() / pl.col("size").first()
    expected = lines.group_by("segment", "item", "name").agg(
        orders=pl.col("order").n_unique(),
        orders_per_customer=pl.col("order").n_unique() / size,
        units=pl.col("quantity").sum(),
        units_per_customer=pl.col("quantity").sum() / size,
        share_of_customers=share,
        lift=share / pl.col("usual").first(),
    )
    assert_frame_equal(profile, expected, check_row_order=False, check_dtypes=False)


def test_ids_and_names_outlast_new_orders_and_a_changed_catalogue(chain):
    _, before, then = fitted(CHAIN.orders.filter(pl.col("time").dt.year() == 2024, pl.col("item") != "DES-01"))
    renumbered = [segment.model_copy(update={"id": 7 - segment.id}) for segment in before.segments]
    before = before.model_copy(update={"segments": renumbered})
    _, after, now = fitted(CHAIN.orders, before)
    assert names(after) == names(before) != names(chain[1])
    both = then.join(now, on="customer")
    assert (7 - both["segment"] == both["segment_right"]).mean() > 0.9


def test_a_new_taste_gets_an_id_that_was_never_used():
    matrix, taste = planted(2000, 4, 150)
    _, before, _ = fitted(as_orders(matrix[taste != 0]))
    _, after, now = fitted(as_orders(matrix[taste != 1]), before)
    assert len(names(after).items() & names(before).items()) == 2
    assert now.sort("customer")["segment"].filter(taste[taste != 1] == 0).mode().item() == 4


def test_names_follow_the_catalogue(chain):
    _, unnamed, _ = fitted(CHAIN.orders.drop("name"))
    assert all(name.startswith(("PIZ-", "SNA-", "DRI-")) for name in names(unnamed).values())
    assert names(fitted(CHAIN.orders, unnamed)[1]) == names(chain[1])


def test_segments_never_share_a_name():
    _, model, _ = fitted(CHAIN.orders.with_columns(name="category"))
    assert len(set(names(model).values())) == 6


def test_the_same_orders_again_move_nobody():
    _, first, then = fitted(CHAIN.orders, count=9)  # more segments than tastes, so the borders are soft
    assert_frame_equal(fitted(CHAIN.orders, first, count=9)[2], then)
