"""The customer and product pairs that are due, from a build's orders."""

from collections.abc import Collection
from datetime import date
from functools import partial, reduce
from pathlib import Path

import numpy as np
import polars as pl

from regulars.core.errors import InputError, UnsupportedError
from regulars.core.record import Record
from regulars.history import Shard
from regulars.history.ids import among
from regulars.pipeline.builds import scan_customers
from regulars.reorder.findings import ReorderBacktest
from regulars.reorder.model import ReorderModel
from regulars.reorder.settings import ReorderSettings
from regulars.requests.shop import DueRequest
from regulars.sales.customer import DueProduct
from regulars.store.erased import erased_in
from regulars.store.settings import read_settings

_RANKING = ["chance", "key", "item"]


class DuePairs(Record):
    """The chances of buying again `within` some days of `as_of`."""

    as_of: date
    within: int
    least_chance: float
    pairs: pl.DataFrame
    """`customer`, `item`, `name`, `chance` and `last_bought`, likeliest first."""
    backtest: ReorderBacktest


def due_pairs(build: Path, request: DueRequest, without: Collection[int]) -> DuePairs:
    """Score the pairs of all but the erased and the keys `without`, and keep those that the request asks for."""
    from regulars.campaigns.products import Products  # it loads the offers' code, which one customer does not need

    products = Products(build)
    days, items = request.within or products.settings.within, products.catalogue.table
    wanted = products.named(request.item, "item") if request.item else None
    try:
        model = products.reorder_model(days)
    except UnsupportedError as reason:
        raise InputError(str(reason)) from None
    least = request.least_chance
    if least is None:
        least = 0 if request.top else products.settings.least_chance
    left_out = among({*without, *erased_in(scan_customers(build), request.shop)["key"]})
    shards = products.orders.map(partial(_likeliest, model, wanted, least, request.top, left_out), "Scoring reorders")
    named = _named(reduce(lambda so_far, more: _top(so_far.vstack(more), request.top), shards), items)
    return DuePairs(as_of=products.orders.as_of, within=days, least_chance=least, pairs=named, backtest=model.backtest)


def due_for(build: Path, lines: pl.DataFrame, items: pl.DataFrame) -> tuple[list[DueProduct], int]:
    """The products that the customer with those `lines` is due to buy, by the build's model, and its days ahead."""
    model = ReorderModel.load(build / "reorder" / "model")
    least = read_settings(build.parents[1], "reorder", ReorderSettings).least_chance
    pairs = _named(_likeliest(model, None, least, None, among([]), Shard(lines, len(items))), items)
    return list(map(DueProduct.model_validate, pairs.drop("customer").to_dicts())), model.days


def _named(pairs: pl.DataFrame, items: pl.DataFrame) -> pl.DataFrame:
    pairs = pairs.sort(_RANKING, descending=True)
    return pairs.select("customer", *items["item", "name"][pairs["item"]], "chance", "last_bought")


def _likeliest(
    model: ReorderModel, wanted: np.ndarray | None, least: float, top: int | None, left_out: pl.Series, shard: Shard
) -> pl.DataFrame:
    pairs = model.pairs(shard, wanted)
    return _top(pairs.filter(pl.col("chance") >= least, ~pl.col("key").is_in(left_out)), top)


def _top(pairs: pl.DataFrame, top: int | None) -> pl.DataFrame:
    return pairs.top_k(top, by=_RANKING) if top and top < len(pairs) else pairs
