"""What a comparison found, and how it is shown."""

from collections.abc import Sequence
from typing import Literal

import polars as pl

from regulars.core.blocks import MISSING, Block, Chart, Series, Table, Text, show
from regulars.core.display import Shown
from regulars.core.record import Record


class Effect(Record):
    """One metric in one arm, against the control. What cannot be computed is None, and `note` says why."""

    metric: str
    arm: str
    group: str | None = None
    kind: Literal["rate", "mean", "ratio"]
    people: int
    control_people: int
    total: float
    """The arm's plain sum; for a ratio, of its top."""
    control_total: float
    mean: float | None
    """Per person, or the ratio; adjusted, if the comparison is."""
    control_mean: float | None
    difference: float | None
    low: float | None
    high: float | None
    relative: float | None
    relative_low: float | None
    relative_high: float | None
    p: float | None
    """Two-sided, for this comparison alone, as are the intervals."""
    p_adjusted: float | None
    """Holm's, over all the results or over all of the breakdown. The verdict rests on it."""
    verdict: Literal["better", "worse", "cannot tell"]
    variance_removed: float | None
    note: str | None

    def amount(self, value: float | None, *, change: bool = False) -> str:
        """A level or a change of this metric, as a reader sees it."""
        if value is None:
            return MISSING
        if self.kind == "rate":
            return f"{100 * value:+z.2f}" if change else f"{value:.2%}"
        return format(
            value, ("+z" if change else "z") + (",.0f" if abs(value) >= 1000 else ".4g" if not change else ".3g")
        )

    def change(self) -> str:
        """The difference and its interval."""
        unit = " pts" if self.kind == "rate" and self.difference is not None else ""
        centre, low, high = (self.amount(value, change=True) for value in (self.difference, self.low, self.high))
        return centre + unit + ("" if self.low is None else f" ({low} to {high})")

    def relative_change(self) -> str:
        """The relative difference and its interval, which may be open at one end."""
        centre, low, high = (show(value, "+z,.1%") for value in (self.relative, self.relative_low, self.relative_high))
        if self.relative_low is None or (self.relative_low == -1 and self.relative_high is None):
            return centre if self.relative_high is None else f"{centre} ({high} or less)"
        return f"{centre} ({low} or more)" if self.relative_high is None else f"{centre} ({low} to {high})"


class CovariateBalance(Record):
    """An earlier fact in an arm and the control, as they are and when weighted. Gaps are in standard deviations."""

    column: str
    arm: str
    mean: float
    control_mean: float
    gap: float
    weighted_mean: float
    weighted_control_mean: float
    weighted_gap: float


class Comparison(Shown, Record):
    """Each arm against the control."""

    control: str
    people: dict[str, int]
    results: list[Effect]
    breakdown: list[Effect]
    by: str | None
    split_p: float | None
    """The p-value of the arms' sizes against the planned split, if one was given."""
    confidence: float
    always_valid: bool
    warnings: list[str]
    randomised: bool = True
    """If not, the results are weighted estimates, with no p-value and no verdict."""
    balance: list[CovariateBalance] = []
    effective_people: dict[str, tuple[int, int]] = {}
    """For each arm, the people of equal weight to whom it and the control come when they are weighted."""

    def table(self) -> pl.DataFrame:
        """The results and then the breakdown, a row each."""
        return pl.DataFrame([effect.model_dump() for effect in self.results + self.breakdown], infer_schema_length=None)

    def lead(self) -> str:
        """The finding in a sentence."""
        if not self.randomised:
            return (
                "The arms were not drawn at random, so this is an estimate and not proof. It compares people who were "
                f"alike on {', '.join(dict.fromkeys(row.column for row in self.balance))}; whatever else decided who "
                "was in which arm is still in it. Only a random holdout can show what a campaign did."
            )
        clear: dict[tuple[str, str], list[str]] = {}
        for effect in self.results:
            if effect.verdict != "cannot tell":
                clear.setdefault((effect.arm, effect.verdict), []).append(effect.metric)
        findings = [f"{arm} is {verdict} on {', '.join(metrics)}" for (arm, verdict), metrics in clear.items()]
        if not findings:
            return f"Cannot tell any arm from {self.control}{' yet' if self.always_valid else ''}."
        return f"Against {self.control}: {'; '.join(findings)}."

    def chart(self) -> Chart:
        """Each result's relative difference, with its interval."""
        results = self.results
        low, high = [effect.relative_low for effect in results], [effect.relative_high for effect in results]
        changes = Series("Change", [effect.relative for effect in results], low, high)
        labels = [f"{effect.metric}: {effect.arm}" for effect in results]
        title = f"Change against {self.control}, with {100 * self.confidence:g}% intervals"
        return Chart("hbar", title, labels, [changes], ".0%")

    def blocks(self) -> list[Block]:
        """The finding, any warnings, the results and the breakdown."""
        blocks: list[Block] = [Text(self.lead()), *(Text(text, "warning") for text in self.warnings)]
        if self.randomised:
            condition = "That holds only if people were put in the arms at random."
            blocks.insert(1, Text(f"{condition} If not, add --not-randomised.", in_app=condition))
            blocks.append(_table(self.results, "Per person", None))
        else:
            blocks += [_table(self.results, "Per person, weighted", None, tested=False), _balance(self.balance)]
        if self.breakdown:
            blocks += [_table(self.breakdown, f"By {self.by}", self.by, tested=self.randomised)]
            blocks += [_totals(self.breakdown, str(self.by))] * self.randomised
        notes = [f"{effect.metric}: {effect.note}" for effect in self.results + self.breakdown if effect.note]
        blocks += [Text(note, "warning") for note in dict.fromkeys(notes)]
        return [*blocks, Text(self._small_print(), "note")]

    def _small_print(self) -> str:
        words = [f"People: {', '.join(f'{arm} {count:,}' for arm, count in self.people.items())}."]
        if self.split_p is not None:
            doubt = ", which is unusual enough to look into" if self.split_p < 0.01 else ""
            words.append(f"Sizes against the planned split: p = {self.split_p:.2g}{doubt}.")
        if not self.randomised:
            words += [
                f"Weighted, {arm} counts as {mine:,} people and {self.control} as {theirs:,}."
                for arm, (mine, theirs) in self.effective_people.items()
            ]
            return " ".join([*words, f"Intervals are {100 * self.confidence:g}%, and allow only for chance."])
        valid = ", and stay valid however often you look" if self.always_valid else ""
        words.append(f"Intervals are {100 * self.confidence:g}%{valid}.")
        if len(self.results) > 1 or self.breakdown:
            words.append("Verdicts use the adjusted p, which allows for the number of comparisons.")
        if removed := [effect.variance_removed for effect in self.results if effect.variance_removed is not None]:
            words.append(
                f"Adjustment removed {'up to ' if len(removed) > 1 else ''}{max(removed):.1%} of the variance."
            )
        return " ".join(words)


def _p(value: float | None) -> str:
    return "<0.0001" if value is not None and value < 0.0001 else show(value, ".4f" if value and value < 0.1 else ".2f")


def _table(effects: Sequence[Effect], title: str, by: str | None, *, tested: bool = True) -> Table:
    rows = [
        ({"Group": effect.group} if by else {})
        | {
            "Metric": effect.metric,
            "Arm": effect.arm,
            "Control": effect.amount(effect.control_mean),
            "In arm": effect.amount(effect.mean),
            "Difference": effect.change(),
            "Relative": effect.relative_change(),
            "Adjusted p" if len(effects) > 1 else "p": _p(effect.p_adjusted),
            "Verdict": effect.verdict,
        }
        for effect in effects
    ]
    table = pl.DataFrame(rows)
    return Table(table if tested else table.select(table.columns[:-2]), title)


def _balance(rows: Sequence[CovariateBalance]) -> Table:
    headers = {"column": "Known before", "arm": "Arm", "control_mean": "Control", "mean": "In arm", "gap": "Gap"}
    headers |= {
        "weighted_control_mean": "Control, weighted",
        "weighted_mean": "In arm, weighted",
        "weighted_gap": "Gap left",
    }
    table = pl.DataFrame([dict(row) for row in rows]).select(list(headers)).rename(headers)
    return Table(table, "Balance, with gaps in standard deviations", dict.fromkeys(["Gap", "Gap left"], "+z.2f"))


def _totals(effects: Sequence[Effect], by: str) -> Table:
    """Counts and revenue per channel, as Filipyev (2018) reports them, beside the people behind them."""
    rows = [
        {
            "Group": effect.group,
            "Metric": effect.metric,
            "Arm": effect.arm,
            "Control people": effect.control_people,
            "Arm people": effect.people,
            "Control total": effect.control_total,
            "Arm total": effect.total,
            "Increase": effect.total / effect.control_total - 1 if effect.control_total > 0 else None,
        }
        for effect in effects
    ]
    formats = {"Control total": "z,.0f", "Arm total": "z,.0f", "Increase": "+z,.0%"}
    title = f"Totals by {by}, comparable only where the arms are the same size"
    return Table(pl.DataFrame(rows, infer_schema_length=None), title, formats)
