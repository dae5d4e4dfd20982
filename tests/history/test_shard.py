from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from regulars.history.shard import SORTED_BY, Shard, in_shard_order


def random_lines(size):
    """Few distinct values, so that there are ties. Key 0 is a guest's, and key 5 only has returns."""
    random = np.random.default_rng(size)
    order = random.integers(40, size=size).astype(np.uint64)
    return pl.DataFrame(
        {
            "key": order % 7,
            "order": order,
            "time": pl.Series([datetime(2025, 1, 1) + timedelta(int(one) % 3) for one in order], dtype=pl.Datetime),
            "item": pl.Series(random.integers(4, size=size), dtype=pl.Int32).replace(0, None),
            "amount": random.integers(-1, 3, size) * 1.1,
            "quantity": random.integers(2, size=size) * 1.0,
            "purchase": (random.random(size) < 0.6) & (order % 7 != 5),
        }
    ).with_columns(customer=pl.when(pl.col("key") > 0).then(pl.format("C{}", "key")))


@pytest.mark.parametrize("size", [0, 1, 2, 30, 600])
def test_lines_are_ordered_as_by_one_sort(size):
    lines = random_lines(size)
    assert_frame_equal(in_shard_order(lines, "purchase"), lines.sort(*SORTED_BY, "purchase"))


@pytest.mark.parametrize("size", [0, 1, 30, 600])
def test_customers_and_their_rows_are_those_of_a_plain_grouping(size):
    shard, days = Shard(in_shard_order(random_lines(size)), 4), pl.col("time").filter("purchase").dt.date()
    expected = (
        shard.lines.drop_nulls("customer")
        .group_by("key", "customer", maintain_order=True)
        .agg(
            orders=pl.col("order").filter("purchase").n_unique().cast(pl.Int64),
            spend=pl.sum("amount"),
            first_order=days.min(),
            last_order=days.max(),
        )
        .filter(pl.col("orders") > 0)
    )
    assert_frame_equal(shard.customers, expected)
    row_of = {key: row for row, key in enumerate(expected["key"])}
    assert shard.rows.tolist() == [row_of.get(key, -1) for key in shard.lines["key"]]
