"""The Whom to mail page."""

import math
from pathlib import Path

import polars as pl

from regulars.core.blocks import Block, Chart, Details, Facts, Heading, Page, Series, Table, Text, show
from regulars.core.money import money
from regulars.report.pages.uplift_thesis import study_blocks
from regulars.report.shell import command
from regulars.stats.intervals import Estimate
from regulars.uplift import Uplift
from regulars.uplift.result import NAIVE, ArmResult

PER = 1000
NAMES = {
    "stack": "Default model",
    "lo": "Lo's model",
    "lo-pniv": "Lo's model with PNIV",
    "lo-lasso": "Lo's model with the lasso",
    NAIVE: "Likeliest buyers first",
}


def uplift_page(result: Uplift, folder: Path | None = None) -> Page:
    """The verdict and its evidence. With the `folder` that holds the model, also the command that makes a list."""
    blocks = _warnings(result)
    if len(result.arms) > 1 or not result.balance.randomised:
        blocks += [_arms_table(result), *_choice(result)]
    for arm in result.arms if result.balance.randomised else []:
        blocks += [Heading(f"Arm {arm.name}")] * (len(result.arms) > 1) + _arm_blocks(result, arm)
    if folder and result.verdict == "target":
        blocks += [Heading("Rank your next list"), command("uplift score", folder, "people.csv", "--out", "ranked.csv")]
    return Page("Whom to mail", result.advice, blocks, _method(result))


def uplift_brief(result: Uplift) -> list[Block]:
    """The findings in a few lines, for a terminal or a notebook."""
    blocks = [Text(f"Verdict: {result.verdict}. {result.advice}"), *_warnings(result), _arms_table(result)]
    blocks += _choice(result)
    for arm in result.arms if result.balance.randomised else []:
        if findings := [*_naive_notice(arm), *_responders(result, arm), *_profit_notice(result, arm)]:
            blocks += [Heading(f"Arm {arm.name}"), *findings]
    return blocks


def _warnings(result: Uplift) -> list[Block]:
    if result.balance.randomised:
        return []
    where = f", most of all in {', '.join(result.balance.columns)}" if result.balance.columns else ""
    text = (
        f"The arms differ more than chance allows (p {_p(result.balance.p)}){where}. If a column was measured after "
        "the mailing, or only restates the arm, leave it out with --ignore and fit again."
    )
    return [Text(text, "warning")]


def _arms_table(result: Uplift) -> Table:
    columns: dict[str, list[object]] = {
        "Arm": [f"{result.control} (control)", *(arm.name for arm in result.arms)],
        "Verdict": [None, *(arm.verdict for arm in result.arms)],
        "People": [result.control_people, *(arm.people for arm in result.arms)],
        result.settings.subject + " (mean)": [result.control_mean, *(arm.mean for arm in result.arms)],
    }
    if result.balance.randomised:
        columns["Uplift (95% interval)"] = [None, *(_interval(result, arm.effect) for arm in result.arms)]
        columns["Ranking's p"] = [None, *(_p(arm.evidence.p, "") for arm in result.arms)]
    return Table(pl.DataFrame(columns), formats={list(columns)[3]: ".2%" if result.binary else "money"})


def _choice(result: Uplift) -> list[Block]:
    if (choice := result.choice) is None:
        return []
    return [Text(f"{choice.arm} against {choice.runner_up}: {_interval(result, choice.lead)}.")]


def _p(p: float, equals: str = "= ") -> str:
    return "< 0.001" if p < 0.001 else f"{equals}{p:.3f}"


def _amount(result: Uplift, uplift: float, *, unit: bool = True) -> str:
    if result.binary:
        return f"{100 * uplift:+z.{1 if result.control_mean >= 0.05 else 2}f}{' points' * unit}"
    return "+" * (round(uplift, 2) >= 0) + money(uplift, 2)


def _ends(result: Uplift, effect: Estimate) -> str:
    return " to ".join(_amount(result, end, unit=False) for end in (effect.low, effect.high))


def _interval(result: Uplift, effect: Estimate) -> str:
    return f"{_amount(result, effect.value)} ({_ends(result, effect)})"


def _series(name: str, table: pl.DataFrame, column: str, scale: float = 1) -> Series:
    return Series(name, table[column] * scale, table["low"] * scale, table["high"] * scale)


def _by_depth(title: str, curve: pl.DataFrame, series: list[Series], y_title: str, y_format: str = ",.0f") -> Chart:
    return Chart(
        "line", title, curve["depth"], series, y_format, "Share of the list mailed, best first", ".0%", y_title
    )


def _arm_blocks(result: Uplift, arm: ArmResult) -> list[Block]:
    outcome, evidence, name = f"“{result.settings.subject}”", arm.evidence, NAMES[arm.ranked_by]
    level, spec = (".2%", ".1%") if result.binary else ("money", ",.2f")
    facts = {
        f"{outcome} among {arm.people:,} mailed": show(arm.mean, level),
        f"{outcome} among {result.control_people:,} held out": show(result.control_mean, level),
        f"Uplift (95%: {_ends(result, arm.effect)})": _amount(result, arm.effect.value),
    }
    curve, mailed, uplift = evidence.curve, evidence.per_mailed, f"Uplift in {outcome}"
    gains = [_series(name, curve, "gain", PER)]
    others = {by: one.ending_at(arm.effect) for by, one in arm.rankings.items() if by != arm.ranked_by}
    gains += [Series(NAMES[by], one.curve["gain"] * PER) for by, one in others.items()]
    gains.append(Series("Random order", evidence.random_order * PER, reference=True))
    qini = _by_depth(
        "What mailing down the ranking adds (Qini curve)", curve, gains, f"Gain in {outcome} per {PER:,} listed"
    )
    reading = (
        f"The ranking {'beats' if arm.ranks else 'is not shown to beat'} a random order (p {_p(evidence.p)}). Its "
        "lead is measured on people whom the model had not seen; bands and whiskers are 95% intervals."
    )
    title, x_title = "Measured uplift in each tenth of the ranking", "Tenth of the list (1 is ranked highest)"
    tenths, measured = evidence.deciles["decile"].cast(str), _series("Uplift", evidence.deciles, "uplift")
    lines = [_series(name, mailed, "gain"), Series("Random order", [curve["gain"][-1]] * len(mailed), reference=True)]
    average = _by_depth("Average uplift among those mailed (uplift curve)", mailed, lines, uplift, spec)
    return [
        Facts(facts),
        *_basis(result, arm),
        qini,
        Text(reading, "note"),
        *_naive_notice(arm),
        *([Heading("Who responds"), *_responders(result, arm)] if arm.responders else []),
        Chart("bar", title, tenths, [measured], spec, x_title, y_title=uplift),
        *_profit(result, arm),
        Details("The uplift curve, and the rankings compared", [average, _comparison(arm)], technical=True),
        *([Details("The thesis's tables and plots", study_blocks(arm.study), technical=True)] if arm.study else []),
    ]


def _basis(result: Uplift, arm: ArmResult) -> list[Block]:
    """Why the uplift may be neither the gap between the two means nor the profit further down."""
    notes = []
    if not math.isclose(arm.effect.value, arm.mean - result.control_mean, abs_tol=1e-6):
        notes.append("The uplift allows for what was expected of each person, so it is not just the gap between these.")
    if result.settings.cost and result.settings.subject == "profit":
        notes.append("The cost of mailing is taken off only under How deep to mail.")
    return [Text(" ".join(notes), "note")] if notes else []


def _naive_notice(arm: ArmResult) -> list[Block]:
    if not arm.naive_wins:
        return []
    action = "the scores follow that rule" if arm.ranked_by == NAIVE else "prefer the default model, which can use it"
    return [Text(f"Mailing the likeliest buyers first clearly beat the model, so {action}.", "warning")]


def _responders(result: Uplift, arm: ArmResult) -> list[Block]:
    return [
        Text(
            f"Where {group.who} ({group.share:.0%} of people), the model expects an uplift of "
            f"{_amount(result, group.uplift)}, against {_amount(result, group.others, unit=False)} for the rest."
        )
        for group in arm.responders
    ]


def _profit_notice(result: Uplift, arm: ArmResult) -> list[Block]:
    if result.settings.margin is None:
        text = (
            f"The model expects some gain from {arm.depth:.0%} of people. Give --cost and --margin to see how many "
            "of them are worth mailing."
        )
        return [Text(text, "note")] if arm.verdict == "target" else []

    def earned(profit: list[float]) -> str:
        value, low, high = (money(PER * part, 0) for part in profit)
        return f"{value} ({low} to {high})"

    text = (
        f"Per {PER:,} people listed, mailing everyone would have made a profit of {earned(result.profit_at(arm, 1))}."
    )
    if arm.verdict == "target":
        text += (
            f" Mailing only the top {arm.depth:.0%}, whose predicted uplift is above "
            f"{_amount(result, result.settings.break_even)} and so covers the cost, "
            f"would have made {earned(result.profit_at(arm, arm.depth))}."
        )
    return [Text(text)]


def _profit(result: Uplift, arm: ArmResult) -> list[Block]:
    profit = result.profit(arm)
    if profit is None:
        return _profit_notice(result, arm)
    title = f"Profit by depth, at a cost of {result.settings.cost or 0:g} a person"
    chart = _by_depth(title, profit, [_series("Profit", profit, "profit", PER)], f"Profit per {PER:,} listed")
    return [Heading("How deep to mail"), *_profit_notice(result, arm), chart]


def _comparison(arm: ArmResult) -> Table:
    rows = [
        (NAMES[name], PER * found.qini.value, PER * found.qini.low, PER * found.qini.high, _p(found.p, ""))
        for name, found in arm.rankings.items()
    ]
    table = pl.DataFrame(rows, ["Ranking", "Gain", "Low", "High", "p"], orient="row")
    title = f"Gain over a random order per {PER:,} listed, averaged over depths (Qini area)"
    return Table(table, title, dict.fromkeys(["Gain", "Low", "High"], "z,.1f"))


def _method(result: Uplift) -> list[Block]:
    blocks: list[Block] = [
        Text(
            "Uplift is what a person does if mailed, less what they do if not. People are dealt at random into "
            "five folds, and each fold after the first is scored by a model of the earlier folds only. A curve's lead "
            "over a random order comes from those scores, which cover four people in five, and its end from everyone. "
            "The saved model learns from more people, so it is usually a little better than the curves show."
        ),
        Text(f"One joint test that the arms have the same features gives p {_p(result.balance.p)}."),
        Text(f"Features: {', '.join(result.model.features)}."),
        *(Text(f"{name} is left out because {reason}.", "note") for name, reason in result.left_out.items()),
    ]
    for name, weights in result.model.weights.items():
        table = pl.DataFrame({"Learner": list(weights), "Weight": list(weights.values())})
        blocks.append(Table(table, f"The default model for {name}", {"Weight": ".2f"}))
    return blocks
