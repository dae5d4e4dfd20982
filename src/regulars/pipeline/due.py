"""The customer and product pairs that are due, from a build's orders."""

from datetime import date
from functools import partial, reduce
from pathlib import Path

import numpy as np
import polars as pl

from regulars.campaigns.products import Products
from regulars.core.errors import InputError, UnsupportedError
from regulars.core.record import Record
from regulars.history import Shard
from regulars.reorder.findings import ReorderBacktest
from regulars.reorder.model import ReorderModel
from regulars.requests.shop import DueRequest

_RANKING = ["chance", "key", "item"]


class DuePairs(Record):
    """The chances of buying again `within` some days of `as_of`."""

    as_of: date
    within: int
    least_chance: float
    pairs: pl.DataFrame
    """`customer`, `item`, `name`, `chance` and `last_bought`, likeliest first."""
    backtest: ReorderBacktest


def due_pairs(build: Path, request: DueRequest) -> DuePairs:
    """Score the pairs of every customer, and keep those that the request asks for."""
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
    shards = products.orders.map(partial(_likeliest, model, wanted, least, request.top), "Scoring reorders")
    pairs = reduce(lambda so_far, more: _top(so_far.vstack(more), request.top), shards)
    pairs = pairs.sort(_RANKING, descending=True)
    named = pairs.select("customer", *items["item", "name"][pairs["item"]], "chance", "last_bought")
    return DuePairs(as_of=products.orders.as_of, within=days, least_chance=least, pairs=named, backtest=model.backtest)


def _likeliest(
    model: ReorderModel, wanted: np.ndarray | None, least: float, top: int | None, shard: Shard
) -> pl.DataFrame:
    pairs = model.pairs(shard, wanted)
    return _top(pairs.filter(pl.col("chance") >= least), top)


def _top(pairs: pl.DataFrame, top: int | None) -> pl.DataFrame:
    return pairs.top_k(top, by=_RANKING) if top and top < len(pairs) else pairs
