"""The requests of `predict_repeat` and `repeat_features`."""

from pathlib import Path
from typing import Annotated

from pydantic import BeforeValidator

from regulars.core.settings import ONE_OR_SEVERAL, Flag
from regulars.repeat.settings import ModelName, RepeatSettings, Target
from regulars.requests.fields import OrderFiles, Source, Spark, path_text
from regulars.requests.orders import OrdersRequest


class PairsRequest(RepeatSettings, OrdersRequest):
    """A log, and the pairs of a buyer and a target that are asked about."""

    source: OrderFiles
    """Order exports, logs of clicks, cart additions, favourites and purchases, or a shop folder, for its history."""
    target: Target | None = None
    """What a buyer comes back to. By default what `labels` or `pairs` name; else the merchant, if the file has
    merchants; else the shop."""
    pairs: Source = None
    """A table of the customers and targets to score. With `out`, also writes submission.csv, in the same order."""
    items: Source = None
    """A catalogue with item, name and category."""
    customers: Source = None
    """A table of customers' age and gender."""
    shop: Annotated[Path | None, BeforeValidator(path_text)] = None
    """The shop whose erased customers to leave out. By default, the one whose folder holds the files or `out`."""


class RepeatRequest(PairsRequest):
    """What `predict_repeat` takes."""

    out: Annotated[Path | None, Flag(required=True)] = None
    """The folder for the pairs and the report: new, empty, or made by an earlier run."""
    labels: Source = None
    """A table of customer, target and label (1 or 0): what happened after the log ends. By default labels are
    derived from earlier days of the log."""
    model: ModelName = "blend"
    """The model that scores. All are compared in the report."""
    spark: Spark = None


class FeaturesRequest(PairsRequest):
    """What `repeat_features` takes."""

    measures: Annotated[list[str], ONE_OR_SEVERAL] = []
    """A measure to compute, such as clicks or buyers, which saves computing the others."""
