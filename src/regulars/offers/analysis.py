"""Offers in a build: fit the models, then give each customer three offers and save their purchases."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
import polars as pl

from regulars.analysis import Analysis, Figure, Job
from regulars.core.errors import UnsupportedError
from regulars.core.record import save_array
from regulars.history import Shard
from regulars.offers import purchases
from regulars.offers.baskets import NO_SEGMENT, PurchaseHistory
from regulars.offers.catalogue import Catalogue
from regulars.offers.findings import OfferEvaluation, OfferFindings
from regulars.offers.fitting import FitContext, fit_offers
from regulars.offers.loading import FLAGS
from regulars.offers.recommender import Recommender
from regulars.offers.settings import OfferSettings
from regulars.stats.intervals import clearly_beats

SAMPLE_LINES = 2_000_000
COLUMNS = 3


@dataclass(frozen=True)
class OfferAnalysis(Analysis[OfferSettings, OfferFindings]):
    """Adds `offer_1` to `offer_3` and their names."""

    settings = OfferSettings

    models: dict[str, Any]
    recommender: Recommender
    found: OfferFindings
    segments: list[int]
    overrides: str
    """The settings that were given for this build alone, as JSON."""
    pieces: Path
    """Where each shard's purchases wait to be joined."""

    @classmethod
    def fit(cls, job: Job[OfferSettings]) -> Self:
        """Fit on everyone or, in a large shop, on a sample. Segments are used if the build has them."""
        orders, settings, grouping = job.orders, job.settings, job.earlier.get("segments")
        if "item" not in orders.roles:
            raise UnsupportedError("Offers need to know the products. Name their column with --map item=COLUMN.")
        if len(orders.items) < 2:
            raise UnsupportedError("Offers need at least two products, and these orders have fewer.")
        catalogue, sample = Catalogue(orders.items, settings.aliases), orders.sample(orders.sample_share(SAMPLE_LINES))
        names: dict[int, str] = {}
        places = np.full(len(sample.customers), NO_SEGMENT)
        if grouping and len(sample.customers):
            found = grouping.score(sample, sample.customers)
            names = dict(found.select("segment", "segment_name").unique().sort("segment").iter_rows())
            places = _places(found, list(names))

        def segmenter(shard: Shard) -> np.ndarray:
            """Earlier orders are grouped afresh, since the build's segments have seen those to be tested on."""
            if shard is sample:
                return places
            labels = grouping.regroup(shard, len(names)) if grouping and len(names) > 1 else None
            return np.full(len(shard.customers), 0 if len(names) == 1 else NO_SEGMENT) if labels is None else labels

        context = FitContext(catalogue, settings, segmenter, list(names.values()))
        models = fit_offers(sample, context, orders.n_customers)
        nobody = PurchaseHistory.of(sample.where(pl.lit(False)), np.empty(0))
        return cls(
            models=models,
            recommender=Recommender(models.__getitem__, catalogue, settings, nobody),
            found=summarise_offers(models["findings"], orders.items, sampled=orders.n_lines > SAMPLE_LINES),
            segments=list(names),
            overrides=settings.model_dump_json(include=set(job.overridden)),
            pieces=orders.engine.scratch / "purchases",
        )

    def score(self, shard: Shard, customers: pl.DataFrame) -> pl.DataFrame:
        history = PurchaseHistory.of(shard, _places(customers, self.segments))
        purchases.save_piece(history, self.pieces, shard.number)
        rows = [pl.Series(column).replace(-1, None) for column in self.recommender.offers_for_each(history, COLUMNS).T]
        products = self.recommender.catalogue.table
        ids = {f"offer_{n}": products["item"].gather(row) for n, row in enumerate(rows, 1)}
        names = {f"offer_{n}_name": products["name"].gather(row) for n, row in enumerate(rows, 1)}
        return pl.DataFrame(ids | names)

    def findings(self, customers: pl.LazyFrame) -> OfferFindings:
        return self.found

    def records(self) -> dict[str, Any]:
        return self.models

    def save(self, folder: Path) -> None:
        super().save(folder)
        purchases.join_pieces(self.pieces, folder)
        save_array(folder / purchases.POOLED, self.recommender.catalogue.canonical)
        (folder / FLAGS).write_text(self.overrides, encoding="utf-8")


def summarise_offers(evaluation: OfferEvaluation, items: pl.DataFrame, *, sampled: bool) -> OfferFindings:
    """The evaluation with its headline. `items` is the shop's catalogue."""
    headline: dict[str, Any] = {}
    for main in evaluation.comparison.situations[:1] if evaluation.comparison else []:
        used, baseline = next(one for one in main.metrics if one.model == (main.winner or "blend")), main.metrics[-1]
        rate, against = used.hit_rate, baseline.hit_rate
        apart = 2 * rate.value * against.value / main.cases  # the variance added if the two never hit the same case
        # Best sellers that were clearly ahead would be the winner, so a gap in their favour is never clear.
        clear = clearly_beats(rate.value - against.value, math.sqrt(rate.error**2 + against.error**2 + apart))
        doubt: dict[str, Any] = {} if clear else {"could be chance": {}}
        hit_rate = Figure(value=rate.value, low=rate.low, high=rate.high, people=main.cases, caveats=doubt)
        headline = {"default": used.model, "hit_rate": hit_rate, "baseline": against.value}
    best_seller = items.sort("orders", maintain_order=True)["item", "name"].row(-1)
    return OfferFindings(**dict(evaluation), **headline, sampled=sampled, best_seller=best_seller)


def _places(customers: pl.DataFrame, segments: list[int]) -> np.ndarray:
    """Each customer's place in the list of segments."""
    if not segments or not len(customers):
        return np.full(len(customers), NO_SEGMENT, np.int32)
    places = customers["segment"].replace_strict(segments, range(len(segments)), default=NO_SEGMENT)
    return places.cast(pl.Int32).to_numpy()
