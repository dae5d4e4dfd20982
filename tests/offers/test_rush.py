"""A grocer with three months of orders, which end at, in or without a holiday rush."""

import numpy as np
import polars as pl
import pytest
from planted_rush import grocer

import regulars

KNOWN_DAYS = 96


@pytest.mark.parametrize(("holiday", "least"), [(95, 0.9), (104, 1), (0, 1)], ids=["just ended", "going on", "none"])
def test_discovery_keeps_up_with_best_sellers(holiday, least):
    lines = grocer(customers=4000, products=600, holiday=holiday, seed=1)
    known, later = lines.filter(pl.col("day") < KNOWN_DAYS), lines.filter(pl.col("day") >= KNOWN_DAYS)
    shop = regulars.build(known.drop("day"), only="offers")
    new = later.join(known, on=["customer", "item"], how="anti").join(known, on="customer", how="semi")
    wanted = new.group_by("customer").agg("item").sort("customer").rows()

    def found(model):
        replies = (shop.recommend(customer, n=10, repeats="never", model=model) for customer, _ in wanted)
        return np.sum(
            [offer.item in items for reply, (_, items) in zip(replies, wanted, strict=True) for offer in reply.items]
        )

    assert found("blend") > least * found("popular")
