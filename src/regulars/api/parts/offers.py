"""Offers in a build: fit the models, then give each customer three offers and save their purchases."""

from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from regulars.api.parts import Job, Scorer
from regulars.core.blocks import Page
from regulars.core.errors import InputError, UnsupportedError
from regulars.core.record import Record
from regulars.history import Shard
from regulars.offers import purchases
from regulars.offers.baskets import NO_SEGMENT, PurchaseHistory
from regulars.offers.catalogue import Catalogue
from regulars.offers.fitting import FitContext, OfferFindings, fit_offers
from regulars.offers.loading import FLAGS
from regulars.offers.recommender import Recommender
from regulars.offers.settings import OfferSettings
from regulars.report.pages.offers import offers_page

SAMPLE_LINES = 2_000_000
REGROUPED_CUSTOMERS = 20_000
COLUMNS = 3


def fit(job: Job) -> Scorer:
    """Fit on everyone or, in a large shop, on a sample."""
    orders, settings = job.orders, job.settings(OfferSettings)
    if "item" not in orders.roles:
        raise UnsupportedError("Offers need to know the products. Name their column with --map item=COLUMN.")
    if len(orders.items) < 2:
        raise UnsupportedError("Offers need at least two products, and these orders have fewer.")
    catalogue = Catalogue(orders.items, settings.aliases)
    sample = orders.sample(orders.sample_share(SAMPLE_LINES))
    names: dict[int, str] = {}
    places = np.full(len(sample.customers), NO_SEGMENT)
    if "segments" in job.scorers and len(sample.customers):
        found = job.scorers["segments"](sample, sample.customers)
        names = dict(found.select("segment", "segment_name").unique().sort("segment").iter_rows())
        places = _places(found, list(names))

    def segmenter(shard: Shard) -> np.ndarray:
        return places if shard is sample else _segments_then(job, shard, len(names))

    setup = FitContext(catalogue, settings, segmenter, list(names.values()))
    sellers, blend, knn, findings = fit_offers(sample, setup, orders.n_customers)
    records: dict[str, Record] = {"sellers": sellers, "findings": findings, "blend": blend, **knn}
    for name, record in records.items():
        record.save(job.folder / name)
    np.save(job.folder / purchases.POOLED, catalogue.canonical)
    (job.folder / FLAGS).write_text(settings.model_dump_json(include=set(job.flags)), encoding="utf-8")
    nobody = PurchaseHistory.of(sample.where(pl.lit(False)), np.empty(0))
    return partial(_score, Recommender(records.__getitem__, catalogue, settings, nobody), list(names), _pieces(job))


def pages(job: Job, customers: pl.LazyFrame) -> list[Page]:
    """The Offers page. Every shard has been scored by now, so their purchases can be joined."""
    purchases.join_pieces(_pieces(job), job.folder)
    best_seller = Catalogue(job.orders.items.sort("orders", maintain_order=True).tail(1), {}).product(0)
    return [
        offers_page(OfferFindings.load(job.folder / "findings"), best_seller, sampled=job.orders.n_lines > SAMPLE_LINES)
    ]


def _pieces(job: Job) -> Path:
    return job.orders.engine.scratch / "purchases"


def _segments_then(job: Job, shard: Shard, count: int) -> np.ndarray:
    """Segments found afresh on earlier orders, since the build's own have seen the orders to be tested on."""
    if count < 2:
        return np.full(len(shard.customers), 0 if count else NO_SEGMENT)
    from regulars.segments import grouping, model

    settings = model.Segments.load(job.folder.parent / "segments" / "model").grouping.settings
    settings = settings.changed(count=count, sample=min(settings.most_customers, REGROUPED_CUSTOMERS))
    bought = model.purchases(shard, settings)
    try:
        return grouping.fit_grouping(bought, settings, check=False).labels(bought)
    except InputError:  # too few customers had ordered by then
        return np.full(len(shard.customers), NO_SEGMENT)


def _places(customers: pl.DataFrame, segments: list[int]) -> np.ndarray:
    """Each customer's place in the list of segments."""
    if not segments or not len(customers):
        return np.full(len(customers), NO_SEGMENT, np.int32)
    places = customers["segment"].replace_strict(segments, range(len(segments)), default=NO_SEGMENT)
    return places.cast(pl.Int32).to_numpy()


def _score(
    recommender: Recommender, segments: list[int], pieces: Path, shard: Shard, table: pl.DataFrame
) -> pl.DataFrame:
    history = PurchaseHistory.of(shard, _places(table, segments))
    purchases.save_piece(history, pieces, shard.number)
    rows = [pl.Series(column).replace(-1, None) for column in recommender.offers_for_each(history, COLUMNS).T]
    products = recommender.catalogue.table
    ids = {f"offer_{n}": products["item"].gather(row) for n, row in enumerate(rows, 1)}
    names = {f"offer_{n}_name": products["name"].gather(row) for n, row in enumerate(rows, 1)}
    return pl.DataFrame(ids | names)
