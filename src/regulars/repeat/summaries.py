"""From a repeat model and its cohorts to findings."""

from typing import Any

import numpy as np
import polars as pl

from regulars.analysis import Caveats, Figure
from regulars.repeat.backtest import MEASURES
from regulars.repeat.cohorts import FEWEST_BUYERS, ReturnCohorts, rate_intervals
from regulars.repeat.feature_specs import entity_words
from regulars.repeat.findings import Extremes, PairFindings, RankingFindings, RankingTest, RepeatBacktest, RepeatTask
from regulars.repeat.study import RepeatFit, RepeatStudy
from regulars.stats.intervals import clearly_beats

MOST_GROUPS, MOST_SIGNS = 8, 12
LEAKING_AUC = 0.97


def summarise_returns(cohorts: ReturnCohorts, question: RepeatTask, names: pl.Series) -> dict[str, Any]:
    """The fields of `ReturnFindings`. `names` are the products'."""
    curve = cohorts.came_back()
    last = min(curve["day"][-1], max(365, question.horizon)) if len(curve) else 0
    days = np.unique(np.linspace(0, last, 61).round()).tolist() if last > 1 else []
    products = rate_intervals(cohorts.by_item, cohorts.item_average)
    return {
        "question": question,
        "average": cohorts.average,
        "waiting": pl.DataFrame({"day": days, "share": cohorts.back_by(days)}, {"day": float, "share": float}),
        "products": _extremes(products.with_columns(group=names.gather(products["group"])), cohorts.item_average),
        "promotions": _promotions(cohorts),
    }


def summarise_ranking(fitted: RepeatFit) -> RankingFindings:
    """A model's evidence, without the model."""
    borne_out = (pl.col("when_high") - pl.col("when_low")) * pl.col("direction") > 0
    signs = fitted.explanation.features.filter(borne_out, pl.col("share") > 0)
    return RankingFindings(
        **fitted.model_dump(include={"name", "examples", "cutoffs"}),
        features=len(fitted.model.scaler.columns),
        test=_test(fitted, fitted.backtest) if fitted.backtest else None,
        signs=signs.sort("share", descending=True, maintain_order=True).head(MOST_SIGNS),
    )


def summarise_study(study: RepeatStudy, names: pl.Series) -> PairFindings:
    """The findings of `regulars repeat`. `names` are the products'."""
    fitted, cohorts, features, wins = study.fitted, study.cohorts, study.fitted.explanation.features, None
    if test := fitted.backtest:
        wins = sum(
            test.of("network")[f"{name}_balanced"] > test.of("logistic")[f"{name}_balanced"] for name in MEASURES
        )
    days = rate_intervals(cohorts.sale_days(), cohorts.average).sort("buyers", "group", descending=True)
    return PairFindings(
        **summarise_returns(cohorts, study.question, names),
        expected=Figure(value=study.expected, people=study.pairs, caveats=_caveats(study)),
        ranking=summarise_ranking(fitted),
        calibrated_to=fitted.model.rate,
        fidelity=fitted.explanation.fidelity,
        features=features,
        feature_groups=features.n_unique(["entity", "measure"]),
        by_family=_shares(features, features["family"]),
        by_entity=_shares(features, pl.Series(map(entity_words, features["entity"]))),
        network_wins=wins,
        targets=_extremes(rate_intervals(cohorts.by_target, cohorts.average), cohorts.average),
        sale_days=days.head(MOST_GROUPS).sort("group"),
    )


def _test(fitted: RepeatFit, test: RepeatBacktest) -> RankingTest:
    ours, caveats = test.of(fitted.name), Caveats()
    if fitted.overruled:
        caveats["overruled"] = {"blend": test.of("blend")["auc"]}
    elif fitted.name != "naive" and not clearly_beats(abs(ours["gain"]), ours["gain_error"]):
        caveats["like the naive rule"] = {}
    if ours["auc_low"] <= 0.5:
        caveats["like a coin"] = {}
    return RankingTest(
        **test.model_dump(exclude={"tenths"}),
        tenths=test.tenths.filter(model=fitted.name),
        rate=test.returned / test.pairs,
        auc=Figure(value=ours["auc"], low=ours["auc_low"], high=ours["auc_high"], people=test.pairs, caveats=caveats),
    )


def _caveats(study: RepeatStudy) -> Caveats:
    fitted, labelled, caveats = study.fitted, study.question.labelled, Caveats()
    if fitted.unseen:
        caveats["unseen labelled"] = {"pairs": fitted.unseen, "of": fitted.examples}
    if study.unseen:
        caveats["unseen scored"] = {"pairs": study.unseen, "of": study.pairs}
    if study.older and not labelled:
        caveats["not new"] = {"pairs": study.older, "of": study.pairs}
    if labelled and fitted.backtest and fitted.backtest.of(fitted.name)["auc"] > LEAKING_AUC:
        caveats["leak"] = {}
    return caveats


def _extremes(groups: pl.DataFrame, average: float) -> Extremes | None:
    if len(groups) < 2:
        return None
    best = groups.head(min(MOST_GROUPS, (len(groups) + 1) // 2))
    worst = groups.slice(len(best)).sort("high", "group").head(MOST_GROUPS)
    return Extremes(
        groups=len(groups),
        fewest=FEWEST_BUYERS,
        average=average,
        lower=int((groups["verdict"] < 0).sum()),
        different=int((groups["verdict"] != 0).sum()),
        best=best.sort("rate", descending=True, maintain_order=True),
        worst=worst.sort("rate", maintain_order=True),
    )


def _promotions(cohorts: ReturnCohorts) -> pl.DataFrame:
    sale = pl.col("group").is_in(cohorts.sale_days()["group"].to_physical().implode())
    tables = []
    for table, condition, yes, no in (
        (cohorts.by_discount, pl.col("group"), "discount", "full price"),
        (cohorts.by_day, sale, "sale day", "other day"),
    ):
        sides = table.with_columns(group=pl.when(condition).then(pl.lit(yes)).otherwise(pl.lit(no)))
        rated = rate_intervals(sides.group_by("group").sum(), cohorts.average).sort(pl.col("group") == no)
        tables.append(rated if len(rated) == 2 else rated.clear())
    return pl.concat(tables)


def _shares(features: pl.DataFrame, groups: pl.Series) -> pl.DataFrame:
    sums = features.with_columns(group=groups).group_by("group").agg(pl.col("share").sum().round(6))
    return sums.sort("share", "group", descending=[True, False])
