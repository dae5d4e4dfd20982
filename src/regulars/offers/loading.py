"""Opening a build's recommender."""

import json
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

import polars as pl

from regulars.offers import purchases
from regulars.offers.best_sellers import BestSellers
from regulars.offers.blend.model import Blend
from regulars.offers.catalogue import Catalogue
from regulars.offers.findings import OfferEvaluation
from regulars.offers.knn import KINDS
from regulars.offers.recommender import Recommender
from regulars.offers.settings import OfferSettings

FLAGS = "flags.json"
RECORDS: Mapping[str, Any] = {"sellers": BestSellers, "findings": OfferEvaluation, "blend": Blend, **KINDS}
"""What an offers folder holds beside the customers' purchases, by subfolder."""


def open_recommender(part: Path, settings: OfferSettings, stores: Collection[str] = ()) -> Recommender:
    """The models saved in a build's offers folder, under the current `settings`. Each loads when first used.

    A setting that was given for that build alone holds wherever the current ones say nothing. `stores` are those
    that the orders name.
    """
    given = OfferSettings.checked(json.loads((part / FLAGS).read_bytes()))
    settings = given.changed(**settings.model_dump(exclude_unset=True))
    catalogue = Catalogue(pl.read_parquet(part.parent / "items.parquet", glob=False), settings.aliases)
    history = purchases.load_history(part / purchases.FOLDER)
    return Recommender(lambda name: RECORDS[name].load(part / name), catalogue, settings, history, stores)
