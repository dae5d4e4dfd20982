"""Did it work: everyone who was drawn for mailing, against the holdout."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from regulars.campaigns.records import Campaign
from regulars.campaigns.results import Extra, Judgement, Measure, Verdict, Why
from regulars.core.record import once
from regulars.experiments.comparison import holm
from regulars.experiments.difference import Difference, difference
from regulars.experiments.pooling import Round, round_of

ADJUSTED_FROM = 100  # with fewer people, a regression would soak up part of the effect
LEVEL = 0.05


@dataclass(frozen=True)
class Arms:
    """Some of a campaign's people, with their outcomes and perhaps a `weight`. `money` says if orders have amounts."""

    campaign: Campaign
    people: pl.DataFrame
    money: bool

    @once
    def _mailed(self) -> np.ndarray:
        return self.people["mailed"].to_numpy()

    @once
    def _before(self) -> tuple[np.ndarray, np.ndarray] | None:
        """What was expected of each arm's people on the day of the plan."""
        people = self.people.with_columns(expected_spend=pl.col("expected_orders") * pl.col("average_order"))
        facts = [name for name in ("expected_orders", "expected_spend", "predicted_spend", "p_order") if name in people]
        if len(people) < ADJUSTED_FROM or not (facts := [n for n in facts if people[n].min() != people[n].max()]):
            return None
        known = people.select(pl.col(facts).cast(pl.Float64).fill_null(strategy="mean")).to_numpy()
        return known[self._mailed], known[~self._mailed]

    @property
    def measures(self) -> list[Measure]:
        if not self.money:
            return ["orders"]
        return ["orders", "spend", "profit"] if "profit_after" in self.people else ["orders", "spend"]

    def _values(self, name: str) -> tuple[np.ndarray, np.ndarray]:
        values = self.people[f"{name}_after"].cast(pl.Float64).to_numpy()
        arm, control = values[self._mailed], values[~self._mailed]
        if "weight" in self.people:  # values whose plain mean is the weighted one, and whose spread gives its error
            weights = self.people["weight"].to_numpy()[self._mailed]
            centre = weights @ arm / max(weights.sum(), 1)
            arm = centre + weights * (arm - centre)
        return arm - (self.campaign.cost or 0) * (name == "profit"), control

    def _gap(self, name: str, level: float) -> Difference:
        return difference(*self._values(name), before=self._before, confidence=1 - level)

    def rounds(self) -> dict[Measure, Round]:
        """What these people add to a programme's totals."""
        if min(self._mailed.sum(), (~self._mailed).sum()) < 2:
            return {}
        found = {name: round_of(*self._values(name), self._before) for name in self.measures}
        return {name: Round(value=round(r.value, 4), variance=float(f"{r.variance:.8g}")) for name, r in found.items()}

    def judge(self, comparisons: int = 1) -> Judgement:
        """The figures and the verdict. With several `comparisons`, the intervals of all hold together."""
        level, mailed = LEVEL / comparisons, int(self._mailed.sum())
        gaps = {name: self._gap(name, level) for name in self.measures}
        extras = {name: _extra(gap, mailed) for name, gap in gaps.items()}
        others: list[Measure] = [name for name in gaps if name != "profit"]
        ps = dict(zip(others, holm([gaps[name].p for name in others]), strict=True))
        signs = {name: np.sign(extras[name].value) * (p is not None and p < level) for name, p in ps.items()}
        verdict, why = self._on_profit(extras["profit"], signs) if "profit" in gaps else self._on_sales(extras, signs)
        if not self.people["ordered"].sum():
            verdict, why = "cannot tell", "no orders"
        p = gaps["profit"].p if "profit" in gaps else min((p for p in ps.values() if p is not None), default=None)
        return Judgement(
            verdict=verdict,
            why=why,
            mailed=mailed,
            held_out=len(self.people) - mailed,
            extra_orders=extras["orders"],
            extra_spend=extras.get("spend"),
            extra_profit=extras.get("profit"),
            p=None if p is None else float(f"{p:.10g}"),
        )

    def _on_profit(self, profit: Extra, signs: dict[Measure, float]) -> tuple[Verdict, Why]:
        if profit.low is not None and profit.low > 0:
            return "worked", "profit rose"
        if profit.high is not None and profit.high < 0:
            return "hurt", "profit fell"
        return "cannot tell", "profit unclear" if max(signs.values()) > 0 else "chance"

    def _on_sales(self, extras: dict[Measure, Extra], signs: dict[Measure, float]) -> tuple[Verdict, Why]:
        """With profit unknown, spend decides where it is clear, and then orders. Lower prices earn no verdict."""
        spend, orders, cost = extras.get("spend"), signs["orders"], (self.campaign.cost or 0) * self._mailed.sum()
        if signs.get("spend", 0) < 0:
            return "hurt", "spend fell"
        if spend and cost and spend.high is not None and spend.high < cost:
            return "hurt", "cost more than it brought"
        if max(signs.values()) <= 0:
            return ("hurt", "orders fell") if orders < 0 else ("cannot tell", "chance")
        if self.campaign.discount or (spend and (spend.value < 0 or (self._gap("discounts", LEVEL).low or 0) > 0)):
            return "cannot tell", "needs margin"
        if spend and spend.value < cost:
            return "cannot tell", "profit unclear"
        return "worked", "spend rose" if signs.get("spend") else "orders rose"

    def by_mailing(self) -> dict[str, Judgement]:
        """If a model chose among several mailings, each one's people against the holdout's who would have had it."""
        if "best_arm" not in self.people:
            return {}
        groups = self.people.sort("best_arm", maintain_order=True).partition_by("best_arm", as_dict=True)
        both = {name: rows for (name,), rows in groups.items() if rows["mailed"].n_unique() == 2}
        return {name: Arms(self.campaign, rows, self.money).judge(len(both)) for name, rows in both.items()}


def _extra(gap: Difference, people: int) -> Extra:
    low, high = (None if end is None else round(end * people, 4) for end in (gap.low, gap.high))
    return Extra(value=round((gap.difference or 0) * people, 4), low=low, high=high)
