"""Opening a build's recommender."""

from pathlib import Path

import polars as pl

from regulars.api import purchases
from regulars.offers import models
from regulars.offers.catalogue import Catalogue
from regulars.offers.recommender import Recommender
from regulars.offers.sellers import Sellers
from regulars.offers.settings import OfferSettings


def open_recommender(part: Path, settings: OfferSettings) -> Recommender:
    """The models saved in a build's offers folder, under today's controls."""
    catalogue = Catalogue(pl.read_parquet(part.parent / "items.parquet", glob=False), settings.aliases)
    sellers = Sellers.load(part / "sellers")
    learned = dict.fromkeys(["blend", "item-knn", "user-knn"], lambda: models.segment_top(sellers))
    return Recommender(catalogue, settings, purchases.load_history(part / purchases.FOLDER), sellers, learned)  # type: ignore[arg-type]
