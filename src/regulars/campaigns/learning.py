"""From finished campaigns to an uplift model, and from that model to a ranked audience."""

from pathlib import Path
from typing import TYPE_CHECKING

import polars as pl
import polars.selectors as cs

from regulars.campaigns.records import Campaign
from regulars.core.errors import InputError
from regulars.store.folder import Folder

if TYPE_CHECKING:
    from regulars.campaigns.store import Store
    from regulars.uplift import Uplift

FEATURES = [
    *("orders", "spend", "average_order", "days_since_last", "days_since_first"),
    *("segment_name", "value_class", "stage"),
]
OUTCOMES = ["ordered", "orders_after", "spend_after"]
MAIL, HOLDOUT = "mail", "holdout"


def model_folder(shop: Path, kind: str) -> Folder:
    """Where the model for a kind of campaign is kept, as `uplift fit` would keep it."""
    return Folder(shop / "uplift" / kind.lower(), "uplift")


def load_model(folder: Folder) -> "Uplift":
    """The model in an uplift folder."""
    from regulars.uplift import Uplift

    return Uplift.load(folder.current() / "uplift")


def campaign_table(store: "Store", number: int) -> pl.DataFrame:
    """A measured campaign with a row per person: their arm, what was known before, and what they did."""
    people = store.table(number, "features").join(store.table(number, "outcomes"), on="key", maintain_order="left")
    arm = pl.when("mailed").then(pl.lit(MAIL)).otherwise(pl.lit(HOLDOUT)).alias("arm")
    return people.select("customer", arm, *(name for name in FEATURES if name in people), *OUTCOMES)


def learn(store: "Store", campaign: Campaign) -> "Uplift":
    """Fit on every finished campaign of this one's kind, and no others, and save the model."""
    from regulars.uplift import UpliftSettings, fit

    like = [number for number, other in store.campaigns().items() if other.kind == campaign.kind and other.finished]
    tables = [campaign_table(store, number) for number in like]
    features = [name for name in FEATURES if all(name in table for table in tables)]
    table = pl.concat((table.select("arm", *features, *OUTCOMES) for table in tables), how="vertical_relaxed")
    outcome = "ordered" if table["ordered"].sum() < len(table) / 2 else "orders_after"  # most order either way
    share, units = campaign.result.margin if campaign.result else None, float(table[outcome].sum())
    margin = share * float(table["spend_after"].sum()) / units if share and units else 0  # on one unit of the outcome
    terms = {"cost": campaign.cost, "margin": round(margin, 4)} if margin > 0.0001 else {}
    settings = UpliftSettings.checked({"arm": "arm", "control": HOLDOUT, "outcome": outcome, "keep": features} | terms)
    result = fit(table.select("arm", *features, outcome), settings)
    with model_folder(store.shop, campaign.kind).new_build(keep_previous=False) as draft:
        result.save(draft / "uplift")
    return result


def with_gain(people: pl.DataFrame, model: "Uplift") -> pl.DataFrame:
    """Add each person's `uplift`, and the `gain` in spend that it stands for (or in orders, with no money).

    A model of several mailings also gives `best_arm`, the one to send.
    """
    if model.verdict == "not randomised":
        raise InputError(f"That model cannot choose an audience. {model.advice}")
    if absent := [name for name in model.model.features if name not in people]:
        raise InputError(
            f"The uplift model needs {', '.join(map(repr, absent))}, which this build lacks. Build again with every "
            "part, and give other attributes in --customers."
        )
    counts_orders = model.binary or model.settings.outcome == "orders_after"
    worth = pl.col("average_order") if counts_orders and people["average_order"].sum() > 0 else pl.lit(1)
    scores = model.model.score(people).select(cs.by_name("uplift", "best_arm", require_all=False))
    return people.with_columns(scores).with_columns(gain=pl.col("uplift") * worth)
