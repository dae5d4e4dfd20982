"""The products in a list: those to buy again, and those that are new to each person."""

from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from regulars.campaigns.lists import PLACES, PRODUCT_FACTS
from regulars.campaigns.products import Products
from regulars.engine import LocalEngine
from regulars.history import Shard
from regulars.offers.catalogue import Catalogue
from regulars.offers.loading import open_recommender
from regulars.offers.recommender import Recommender
from regulars.reorder.model import ReorderModel
from regulars.store.builds import Summary

BATCH = 20_000


def with_products(people: pl.DataFrame, build: Path, *, new: bool = True) -> pl.DataFrame:
    """Add `again_N` and `new_N` for each `key`, with their names, and prices and pictures if the shop has any.

    A build without its reorder or offers part adds only the other kind. Blocked products are left out of both.
    The `new` ones take most of the time.
    """
    if not {"reorder", "offers"} & set(parts := Summary.load(build / "summary").parts):
        return people
    products, keys = Products(build), np.sort(people["key"].to_numpy())
    chosen: dict[str, pl.DataFrame] = {}
    if "reorder" in parts:
        model = ReorderModel.load(build / "reorder" / "model")
        again = partial(_again, model, keys, products.offered, products.catalogue)
        chosen["again"] = pl.concat(products.orders.map(again, "Choosing what to buy again"))
    if new and "offers" in parts:
        recommender = open_recommender(build / "offers", products.offer_settings)
        batches = np.split(keys, range(BATCH, len(keys), BATCH))
        chosen["new"] = pl.concat(LocalEngine().map(partial(_new, recommender), batches, "Choosing new products"))
    items = products.catalogue.table
    for kind, rows in chosen.items():
        rows = people.select("key").join(rows, on="key", how="left", maintain_order="left")
        people = people.with_columns(
            items[column].gather(rows[str(place)]).alias(f"{kind}_{place}{suffix}")
            for place in PLACES
            for column, suffix in PRODUCT_FACTS.items()
            if items[column].count()
        )
    return people


def _again(
    model: ReorderModel, keys: np.ndarray, offered: np.ndarray, catalogue: Catalogue, shard: Shard
) -> pl.DataFrame:
    """Each one's likeliest reorders, with no name twice."""
    held = shard.lines["key"].to_numpy()
    mine = keys[keys.searchsorted(held[0]) : keys.searchsorted(held[-1], "right")] if len(held) else keys[:0]
    shard = shard.where(pl.col("key").is_in(pl.Series(mine).implode()))
    pairs = model.pairs(shard, offered)
    people, size = pairs["key"].rle().struct.unnest(), len(catalogue)
    counts, items = people["len"].to_numpy().astype(int), catalogue.canonical[pairs["item"].to_numpy()]
    ranks = np.rint(pairs["chance"].to_numpy() * 1e4).astype(int) * size + (size - 1 - items)  # ties go to the first id
    chosen = people.select(key="value")
    for place in PLACES:  # taking the best in turn spares sorting every pair
        best = np.maximum.reduceat(ranks, counts.cumsum() - counts)
        item = size - 1 - best % size
        chosen = chosen.with_columns(pl.Series(str(place), np.where(best < 0, -1, item)).replace(-1, None))
        ranks[catalogue.namesake[items] == np.repeat(catalogue.namesake[item], counts)] = -1
    return chosen


def _new(recommender: Recommender, keys: np.ndarray) -> pl.DataFrame:
    history = recommender.history.only(keys)
    offers = recommender.offers_for_each(history, len(PLACES), new_only=True)
    columns = {str(place): pl.Series(offers[:, place - 1]).replace(-1, None) for place in PLACES}
    return pl.DataFrame({"key": history.keys, **columns})
