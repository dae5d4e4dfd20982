"""Offers in a build: fit the models, then give each customer three offers and save their purchases."""

from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from regulars.api import purchases
from regulars.api.parts import Job, Scorer
from regulars.core.blocks import Page
from regulars.core.errors import UnsupportedError
from regulars.offers.baskets import NO_SEGMENT, Baskets, History
from regulars.offers.catalogue import Catalogue
from regulars.offers.sellers import Sellers
from regulars.offers.settings import OfferSettings
from regulars.orders import Shard

SAMPLE_LINES = 2_000_000
COLUMNS = 3


def fit(job: Job) -> Scorer:
    """Fit on everyone or, in a large shop, on a sample."""
    orders, settings = job.orders, job.settings(OfferSettings)
    if "item" not in orders.roles:
        raise UnsupportedError("Offers need to know the products. Name their column with --map item=COLUMN.")
    if len(orders.items) < 2:
        raise UnsupportedError("Offers need at least two products, and these orders have fewer.")
    catalogue = Catalogue(orders.items, settings.aliases)
    sample = orders.sample(SAMPLE_LINES / orders.n_lines)
    segments = _segments(job, sample)
    names = dict(segments.drop_nulls().unique().sort("segment").iter_rows())
    sellers = Sellers.fit(Baskets.of(sample, catalogue.same), _places(segments, list(names)), list(names.values()))
    sellers.save(job.folder / "sellers")
    return partial(_score, job.folder, list(names), catalogue, sellers)


def pages(job: Job, customers: pl.LazyFrame) -> list[Page]:
    """The Offers page. Every shard has been scored by now, so their purchases can be joined."""
    purchases.join_pieces(job.folder)
    return [Page(title="Offers", lead="Each customer has three offers.")]


def _segments(job: Job, shard: Shard) -> pl.DataFrame:
    if "segments" in job.scorers and len(shard.customers):
        return job.scorers["segments"](shard, shard.customers).select("segment", "segment_name")
    return pl.DataFrame(schema=["segment", "segment_name"]).clear(len(shard.customers))


def _places(customers: pl.DataFrame, segments: list[object]) -> np.ndarray:
    """Each customer's place in the list of segments."""
    if not segments:
        return np.full(len(customers), NO_SEGMENT, np.int32)
    places = customers["segment"].replace_strict(segments, range(len(segments)), default=NO_SEGMENT)
    return places.cast(pl.Int32).to_numpy()


def _score(
    folder: Path, segments: list[object], catalogue: Catalogue, sellers: Sellers, shard: Shard, table: pl.DataFrame
) -> pl.DataFrame:
    history = History.of(shard, _places(table, segments))
    purchases.save_piece(history, folder, shard.number)
    tops = np.argsort(-np.vstack([sellers.by_segment, sellers.overall]), axis=1, kind="stable")
    chosen = np.pad(tops, ((0, 0), (0, 1)), constant_values=-1)[history.segments, :COLUMNS]
    rows = [pl.Series(column).replace(-1, None) for column in chosen.T]
    ids = {f"offer_{n}": catalogue.table["item"].gather(row) for n, row in enumerate(rows, 1)}
    names = {f"offer_{n}_name": catalogue.table["name"].gather(row) for n, row in enumerate(rows, 1)}
    return pl.DataFrame(ids | names)
