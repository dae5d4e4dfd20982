"""From finished campaigns to an uplift model, and from that model to a ranked audience."""

import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import polars as pl
import polars.selectors as cs

from regulars.campaigns.programmes import pooled, programme_of
from regulars.campaigns.records import Campaign
from regulars.core.errors import InputError, UnsupportedError
from regulars.core.progress import working
from regulars.stats.intervals import Estimate
from regulars.store.folder import Folder

if TYPE_CHECKING:
    from regulars.campaigns.store import Store
    from regulars.uplift import Uplift

FEATURES = [
    *("orders", "spend", "average_order", "days_since_last", "days_since_first"),
    *("segment_name", "value_class", "stage"),
]
OUTCOMES = ["ordered", "orders_after", "spend_after"]
PROFIT = "profit_after"
"""A further outcome where profit is known. It is before the cost of mailing."""
MAIL, HOLDOUT = "mail", "holdout"
_VERDICTS = {"worked": "everyone", "hurt": "no one", "cannot tell": "no evidence"}


def model_folder(shop: Path, kind: str) -> Folder:
    """Where the model for a kind of campaign is kept, as `uplift fit` would keep it."""
    return Folder(shop / "uplift" / kind.lower(), "uplift")


def load_model(folder: Folder) -> "Uplift":
    """The model in an uplift folder."""
    from regulars.uplift import Uplift

    return Uplift.load(folder.current() / "uplift")


def campaign_table(store: "Store", number: int, outcomes: Sequence[str] = OUTCOMES) -> pl.DataFrame:
    """A measured campaign with a row per person: their arm, what was known before, and what they did."""
    people = store.table(number, "features").join(store.table(number, "outcomes"), on="key", maintain_order="left")
    arm = pl.when("mailed").then(pl.lit(MAIL)).otherwise(pl.lit(HOLDOUT)).alias("arm")
    return people.select("customer", arm, *(name for name in (*FEATURES, *outcomes) if name in people))


def teaches(campaign: Campaign, kind: str) -> bool:
    """Whether a kind's model learns from it."""
    return campaign.kind == kind and campaign.result is not None and campaign.result.teaches


def relearn(store: "Store", kind: str) -> str | None:
    """Fit the kind's model afresh on its campaigns, and give its advice. With nothing to learn from, it is removed."""
    campaigns, folder = store.campaigns(), model_folder(store.shop, kind)
    like = {number: campaign for number, campaign in campaigns.items() if teaches(campaign, kind)}
    try:
        with working("Learning whom to mail"):
            model = _fit(store, like) if like else None
    except UnsupportedError:  # its words are for someone who gave a table of their own
        model = None
    if model is None:
        shutil.rmtree(folder.path, ignore_errors=True)
        return "No uplift model was fitted: learning whom to mail takes more people and buyers." if like else None
    with folder.new_build(keep_previous=False) as draft:
        (model := _agreeing(model, kind, list(campaigns.values()))).save(draft / "uplift")
    return model.advice


def lesson(shop: Path, kind: str, campaigns: Sequence[Campaign]) -> "Uplift | None":
    """The kind's model, if it has one, with advice that agrees with its campaigns' results."""
    folder, own = model_folder(shop, kind), [campaign for campaign in campaigns if campaign.kind == kind]
    if not any(teaches(campaign, kind) for campaign in own) or not folder.previous():
        return None
    return _agreeing(load_model(folder), kind, campaigns)


def predicts_profit(model: "Uplift") -> bool:
    """Whether its uplift is money after the cost of the goods."""
    return model.settings.subject == "profit"


def segments_as_taught(store: "Store", kind: str) -> pl.Expr:
    """Each `segment_name` as the kind's model knows it: the last that its id had in the campaigns which taught it."""
    names: dict[int, str] = {}
    for number in sorted((n for n, campaign in store.campaigns().items() if teaches(campaign, kind)), reverse=True):
        if "segment" in (people := store.table(number, "features")):
            for segment, name in sorted(people.select("segment", "segment_name").drop_nulls().unique().rows()):
                names.setdefault(segment, f"{name} ({segment})" if name in names.values() else name)
    return pl.col("segment").replace_strict(names, default=pl.col("segment_name")).alias("segment_name")


def _fit(store: "Store", like: dict[int, Campaign]) -> "Uplift":
    """On profit, or where that is not known on spend, or with no money on orders. The latest round decides."""
    from regulars.uplift import UpliftSettings, fit

    tables = [campaign_table(store, number, [*OUTCOMES, PROFIT, "segment"]) for number in like]
    latest, last = like[max(like)], tables[-1]
    named = segments_as_taught(store, latest.kind)
    tables = [table.with_columns(named) if "segment" in table else table for table in tables]
    counted = "ordered" if last["ordered"].sum() < len(last) / 2 else "orders_after"  # most order either way
    outcome = PROFIT if PROFIT in last else "spend_after" if last["spend_after"].abs().sum() else counted
    tables = [table for table in tables if outcome in table]
    features = [name for name in FEATURES if all(name in table for table in tables)]
    table = pl.concat((table.select("arm", *features, outcome) for table in tables), how="vertical_relaxed")
    terms = {"cost": latest.cost, "margin": 1.0} if outcome == PROFIT else {}
    return fit(
        table, UpliftSettings.checked({"arm": "arm", "control": HOLDOUT, "outcome": outcome, "keep": features} | terms)
    )


def _agreeing(model: "Uplift", kind: str, campaigns: Sequence[Campaign]) -> "Uplift":
    """The model says who responds. Whether mailing them all pays is for its rounds' verdicts to say."""
    *_, latest = taught = [campaign for campaign in campaigns if teaches(campaign, kind)]
    standing = pooled(taught) or latest.result
    assert latest.result and standing
    (arm,), profit, settings = model.arms, standing.extra_profit, model.settings
    said = {one.verdict for one in (standing, latest.result, programme_of(latest, campaigns)) if one}
    verdict = "no evidence" if {"worked", "hurt"} <= said else _VERDICTS[standing.verdict]
    if predicts_profit(model):
        if profit and profit.low is not None and profit.high is not None:
            ends = (end / standing.mailed + (settings.cost or 0) for end in (profit.value, profit.low, profit.high))
            arm = arm.model_copy(update={"effect": Estimate(*ends)})
        shown = "hurt" not in said or model.profit_at(arm, arm.depth)[1] > 0
        targets = arm.verdict == "target" and shown
    else:  # it knows who buys more, and not who pays
        settings = settings.model_copy(update={"cost": None, "margin": None})
        unpriced = latest.discount or latest.result.why in ("needs margin", "profit unclear")
        targets = arm.verdict == "target" and "hurt" not in said and not unpriced
    if targets or arm.verdict == "not randomised":
        verdict = arm.verdict
    arm = arm.model_copy(update={"verdict": verdict})
    return model.model_copy(update={"arms": [arm], "verdict": verdict, "settings": settings})


def with_gain(people: pl.DataFrame, model: "Uplift", as_taught: Sequence[pl.Expr]) -> pl.DataFrame:
    """Add each person's `uplift`, and the `gain` that it stands for: in profit if the model knows it, or in spend.

    A model of several mailings also gives `best_arm`, the one to send. It is shown the columns `as_taught`.
    """
    if model.verdict == "not randomised":
        raise InputError(f"That model cannot choose an audience. {model.advice}")
    if absent := [name for name in model.model.features if name not in people]:
        raise InputError(
            f"The uplift model needs {', '.join(map(repr, absent))}, which this build lacks. Build again with every "
            "part, and give other attributes in --customers."
        )
    counted = model.binary or model.settings.order_value or model.settings.outcome == "orders_after"
    counts_orders = counted and not predicts_profit(model)
    worth = pl.col("average_order") if counts_orders and people["average_order"].sum() > 0 else pl.lit(1)
    scores = model.model.score(people.with_columns(as_taught))
    scores = scores.select(cs.by_name("uplift", "best_arm", require_all=False))
    return people.with_columns(scores).with_columns(gain=pl.col("uplift") * worth)
