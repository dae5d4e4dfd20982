"""What a campaign taught: the verdict, its evidence and the model."""

from typing import Any, Literal, get_args

import numpy as np
import polars as pl

from regulars.core.record import Record
from regulars.stats.intervals import Estimate
from regulars.uplift.checks import Balance
from regulars.uplift.evidence import Evidence
from regulars.uplift.model import UpliftModel
from regulars.uplift.responders import Responders
from regulars.uplift.settings import UpliftSettings
from regulars.uplift.thesis import LoStudy

Verdict = Literal["target", "everyone", "no evidence", "no one", "not randomised"]
"""With several arms, the campaign's verdict is the earliest of these that any arm has."""
NAIVE = "likeliest buyers"
_ADVICE: dict[Verdict, str] = {
    "target": "Mail from the top of the ranking: some people respond more than others, and the model can tell which.",
    "everyone": "Mail everyone: the mailing {works}, and nothing shows that leaving people out would do better.",
    "no evidence": "This campaign cannot say whom to mail: it shows neither that the mailing {works} nor who responds.",
    "no one": "Mail no one: the mailing {fails}, and no group was found for whom it {works}.",
    "not randomised": "The arms differed before the mailing, so their outcomes cannot show what it did. "
    "Run a campaign with a random holdout.",
}


class ArmResult(Record):
    """One arm against the control."""

    name: str
    people: int
    mean: float
    effect: Estimate
    """The average uplift."""
    verdict: Verdict
    ranked_by: str
    """The model whose scores are used, or the naive rule if that clearly did better."""
    rankings: dict[str, Evidence]
    """The out-of-sample evidence for that model and for those that it was compared with."""
    ranks: bool
    """Whether those scores passed the sequential test."""
    naive_wins: bool
    depth: float
    """The share of people whose predicted uplift covers the cost of mailing them."""
    responders: list[Responders]
    """Empty unless the ranking passed the sequential test."""
    study: LoStudy | None

    @property
    def evidence(self) -> Evidence:
        """The evidence for the scores in use. Its curve ends at the `effect`, on which the verdict rests."""
        return self.rankings[self.ranked_by].ending_at(self.effect)


class Choice(Record):
    """Of several mailings, the one that did best on average."""

    arm: str
    runner_up: str
    lead: Estimate


class Uplift(Record):
    """A fitted model, and how far to trust it."""

    settings: UpliftSettings
    binary: bool
    control: str
    control_people: int
    control_mean: float
    left_out: dict[str, str]
    """Each unused column, with the reason."""
    balance: Balance
    arms: list[ArmResult]
    verdict: Verdict
    model: UpliftModel
    choice: Choice | None = None

    @property
    def people(self) -> int:
        """Everyone in the campaign."""
        return self.control_people + sum(arm.people for arm in self.arms)

    @property
    def advice(self) -> str:
        """The verdict as a sentence, or one for each verdict where the arms differ; then which of them to send."""
        return " ".join([self._verdicts(), *self._which()])

    def _which(self) -> list[str]:
        verdicts = {arm.name: arm.verdict for arm in self.arms}
        if not (choice := self.choice) or not {"target", "everyone"} & set(verdicts.values()):
            return []
        each = ["To choose for each person, follow best_arm in the scores."] * ("target" in verdicts.values())
        if verdicts[choice.arm] not in ("target", "everyone"):
            return each
        lead = "clearly did better than" if choice.lead.low > 0 else "did best, though not clearly better than"
        return [f"If you send one mailing, send {choice.arm}: it {lead} {choice.runner_up}.", *each]

    def _verdicts(self) -> str:
        priced = self.settings.break_even or self.settings.subject == "profit"
        works, fails = ("pays", "loses money") if priced else ("works", "does harm")
        sentences = []
        for verdict in get_args(Verdict):
            advice = _ADVICE[verdict].format(works=works, fails=fails)
            alike = [arm.name for arm in self.arms if arm.verdict == verdict]
            if len(alike) == len(self.arms):
                return advice
            if alike:
                sentences.append(f"For {' and '.join(alike)}, {advice[0].lower()}{advice[1:]}")
        return " ".join(sentences)

    def profit(self, arm: ArmResult) -> pl.DataFrame | None:
        """By `depth`, the `profit` per person on the whole list, with `low` and `high`; None without a margin."""
        if self.settings.worth is None:
            return None
        net = pl.col("gain", "low", "high") * self.settings.worth - pl.col("depth") * (self.settings.cost or 0)
        return arm.evidence.curve.with_columns(net).rename({"gain": "profit"})

    def profit_at(self, arm: ArmResult, depth: float) -> list[float]:
        """`profit`, `low` and `high` at any depth; empty without a margin."""
        curve = self.profit(arm)
        return (
            [] if curve is None else [np.interp(depth, curve["depth"], one) for one in curve["profit", "low", "high"]]
        )

    def summary(self) -> dict[str, Any]:
        """The findings as JSON values."""
        return {
            "verdict": self.verdict,
            "advice": self.advice,
            "model": self.settings.model,
            "outcome": self.settings.outcome,
            "binary": self.binary,
            "people": self.people,
            "control": {"arm": self.control, "people": self.control_people, "mean": self.control_mean},
            "balance_p": self.balance.p,
            "features": self.model.features,
            "left_out": self.left_out,
            "choice": self.choice and dict(self.choice) | {"lead": self.choice.lead._asdict()},
            "arms": [self._arm_summary(arm) for arm in self.arms],
        }

    def _arm_summary(self, arm: ArmResult) -> dict[str, Any]:
        profit = self.profit(arm)
        return {
            "arm": arm.name,
            **arm.model_dump(include={"people", "mean", "effect", "verdict", "ranked_by", "depth", "responders"}),
            "effect": arm.effect._asdict(),
            "targeting_p": arm.evidence.p,
            "qini": {name: evidence.qini._asdict() for name, evidence in arm.rankings.items()},
            "curve": arm.evidence.curve.to_dicts(),
            "deciles": arm.evidence.deciles.to_dicts(),
            "profit": None if profit is None else profit.to_dicts(),
        }
