"""Forecasts, classes and stages in a build."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import polars as pl

from regulars.analysis import Action, Analysis, Caveats, Figure, Job
from regulars.core.audience import Audience
from regulars.core.days import YEAR, day_of
from regulars.history import Shard
from regulars.value.findings import PastForecast, ValueBacktest, ValueFindings
from regulars.value.interpurchase import NEW_DAYS, SHORTEST_LAPSE, SHORTEST_SILENCE
from regulars.value.model import ValueModel, training_sample
from regulars.value.paper import PaperModel, PaperResult, Windows, one_hot
from regulars.value.settings import ValueSettings

SHARES = np.r_[0, 0.01, 0.02, 0.05, np.arange(1, 11) / 10]
MOST_RANKED = 15
SMALLEST_COHORT = 5
FEWEST = 20  # people on each side, for a measure of ranking


@dataclass(frozen=True)
class ValueAnalysis(Analysis[ValueSettings, ValueFindings]):
    """Adds the columns of `ValueModel.score`. Under the method `paper`, its `forest` gives the classes."""

    settings, tracked = ValueSettings, "stage"

    model: ValueModel
    paper: PaperResult | None = None
    forest: PaperModel | None = None

    @classmethod
    def fit(cls, job: Job[ValueSettings]) -> Self:
        """Fit and backtest on a sample of the customers."""
        orders, settings, sample = job.orders, job.settings, training_sample(job.orders)
        model = ValueModel.fit(orders, sample, settings)
        if settings.method != "paper":
            return cls(model)
        days = min(settings.horizon or 365, max((model.today - model.start + 1) // 4, 1))
        attributes = None if orders.people is None else one_hot(orders.people.collect())
        forest = PaperModel.fit(sample, orders.as_of, Windows(days, model.money, attributes, settings))
        return cls(model, forest.result, forest)

    def score(self, shard: Shard, customers: pl.DataFrame) -> pl.DataFrame:
        table = self.model.score(shard)
        return table.with_columns(self.forest.classify(shard)) if self.forest else table

    def records(self) -> dict[str, Any]:
        return {"model": self.model}

    def findings(self, customers: pl.LazyFrame) -> ValueFindings:
        model, fitted, caveats = self.model, self.model.predictor.model, self._caveats()
        summed = [name for name in ("predicted_margin", "lifetime_value") if name in customers.collect_schema()]
        past = "spend" if model.money else "orders"
        table = customers.select("predicted_spend", "p_order", "value_class", past, *summed).collect()
        total, spend = float(table["predicted_spend"].sum()), pl.col("predicted_spend")
        means = pl.len().alias("customers"), pl.mean("p_order")
        classes = table.group_by("value_class").agg(*means, each=spend.mean(), share=spend.sum() / (total or 1))
        sums = spend.sum(), pl.sum("value_at_risk"), (pl.col("orders") == 1).sum().alias("once")
        stages = customers.group_by("stage").agg(*means, *sums).sort("stage").collect()
        at_risk = stages.filter(pl.col("stage") == "slipping")["value_at_risk", "customers"].rows()
        ahead, so_far = _concentration(table["predicted_spend"]), _concentration(table[past])
        ranked = _most_at_risk(customers).with_row_index("rank", 1)
        ranked = ranked.with_columns(
            days_away=(day_of(model.today) - pl.col("last_order")).dt.total_days(),
            gap=(pl.col("last_order") - pl.col("first_order")).dt.total_days() / (pl.col("orders") - 1),
        )
        levels = None
        if (level := fitted.spend_level) and model.method == "boosted":
            rows = [(name, factor - 1, level.weights[name]) for name, factor in level.factors.items()]
            levels = pl.DataFrame(rows, ["view", "change", "weight"], orient="row")
        limits = {"new": NEW_DAYS, "slipping": SHORTEST_SILENCE, "lapsed": SHORTEST_LAPSE}
        return ValueFindings(
            **{name: getattr(model, name) for name in ("horizon", "money", "method", "share")},
            as_of=day_of(model.today),
            expected=Figure(value=total, people=len(table), caveats=caveats),
            at_risk=next((Figure(value=risk, people=people, caveats=caveats) for risk, people in at_risk), None),
            buyers=float(table["p_order"].sum()),
            margin=float(table["predicted_margin"].sum()) if "predicted_margin" in table else None,
            lifetime=float(table["lifetime_value"].sum()) if "lifetime_value" in table else None,
            years=model.settings.years,
            top_tenth=np.interp(0.1, SHARES, ahead) if total and len(table) >= 10 else None,
            concentration=pl.DataFrame({"share": SHARES, "ahead": ahead, "so_far": so_far}),
            classes=classes.sort("value_class", descending=True).cast({"value_class": pl.String}),
            stages=stages.cast({"stage": pl.String}),
            most_at_risk=ranked.drop("first_order", "last_order"),
            period=model.cohorts.period,
            cohorts=model.cohorts.table.filter(pl.col("customers") >= SMALLEST_COHORT),
            backtest=self._past_forecast(model.backtest) if model.backtest else None,
            paper=self.paper,
            corrected=bool(fitted.corrections),
            levels=levels,
            stage_days={"gap": model.predictor.rhythm.gap, **limits},
        )

    def audiences(self, findings: ValueFindings, customers: pl.LazyFrame) -> list[Action]:
        """The active customers of the top class, the slipping ones, and the lapsed."""
        best = Audience(stage=["active"], value_class=findings.classes["value_class"][:1].to_list())
        audiences = {"best": best, "slipping": Audience(stage=["slipping"]), "lapsed": Audience(stage=["lapsed"])}
        present = {name: one for name, one in audiences.items() if one.stage[0] in findings.stages["stage"]}
        return [Action(name=f"{name}-{findings.as_of}", audience=one) for name, one in present.items()]

    def _caveats(self) -> Caveats:
        model, caveats = self.model, Caveats()
        if model.scarce:
            caveats["simple rule"] = {"reason": model.scarce}
        if model.extrapolated:
            caveats["extrapolated"] = {"tried": model.tried}
        if model.predictor.naive:
            caveats["naive"] = {"of": sorted(model.predictor.naive)}
        return caveats

    def _past_forecast(self, test: ValueBacktest) -> PastForecast:
        model, caveats = self.model, Caveats()
        if test.day - model.start + 1 < YEAR:
            caveats["no season"] = {}
        if model.share < 1:
            caveats["sampled"] = {"people": test.customers}
        if test.method != model.predictor.model.method:
            caveats["simple rule"] = {}
        tried = {"model": test.model, "last-period": test.last_period, "bg-nbd": test.bg_nbd}
        methods = pl.DataFrame([{"method": name, **dict(errors)} for name, errors in tried.items()])
        buyers = test.by_stage.select((pl.col("ordered") * pl.col("customers")).sum()).item()
        if buyers < FEWEST or test.customers - buyers < FEWEST:
            methods = methods.drop("auc", *["gini"] * (buyers < FEWEST))
        error = pl.col("total") / test.spend - 1 if test.spend > 0 else pl.lit(None)
        return PastForecast(
            **dict(test),
            actual=Figure(value=test.spend / model.share, people=round(test.customers / model.share), caveats=caveats),
            methods=methods.with_columns(pl.col("total") / model.share, total_error=error),
        )


def _concentration(values: pl.Series) -> np.ndarray:
    """The share of the total held by each of `SHARES` of the customers, largest first."""
    sums = np.r_[0, np.cumsum(np.sort(values.clip(0).to_numpy())[::-1])]
    return np.interp(SHARES * len(values), np.arange(len(sums)), sums) / (sums[-1] or 1)


def _most_at_risk(customers: pl.LazyFrame) -> pl.DataFrame:
    columns = ["value_at_risk", "spend", "orders", "last_order", "first_order", "p_order"]
    chosen = customers.filter(pl.col("stage") == "slipping", pl.col("value_at_risk") > 0).select(columns)
    return chosen.top_k(MOST_RANKED, by=columns).sort(columns, descending=True).collect()
