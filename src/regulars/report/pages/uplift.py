"""The Whom to mail page."""

import numpy as np
import polars as pl

from regulars.core.blocks import Block, Chart, Details, Facts, Heading, Page, Series, Table, Text, show
from regulars.report.pages.uplift_thesis import study_blocks
from regulars.stats.intervals import Estimate
from regulars.uplift import Uplift
from regulars.uplift.result import NAIVE, ArmResult
from regulars.uplift.stack import PRIOR, Stack

TITLE = "Whom to mail"
PER = 1000
NAMES = {
    "stack": "Default model",
    "lo": "Lo's model",
    "lo-pniv": "Lo's model with PNIV",
    "lo-lasso": "Lo's model with the lasso",
    NAIVE: "Likeliest buyers first",
}


def uplift_page(result: Uplift, command: str | None = None) -> Page:
    """The verdict and its evidence. `command` is the one that makes the list."""
    blocks = warnings(result)
    if len(result.arms) > 1 or not result.balance.randomised:
        blocks.append(arms_table(result))
    for arm in result.arms if result.balance.randomised else []:
        heading: list[Block] = [Heading(text=f"Arm {arm.name}")] if len(result.arms) > 1 else []
        blocks += [*heading, *_arm_blocks(result, arm)]
    if command and result.verdict == "target":
        blocks += [Heading(text="Rank your next list"), Text(text=command, tone="command")]
    return Page(title=TITLE, lead=result.advice, blocks=blocks, method=_method(result))


def uplift_brief(result: Uplift) -> list[Block]:
    """The findings in a few lines, for a terminal or a notebook."""
    blocks = [Text(text=f"Verdict: {result.verdict}. {result.advice}"), *warnings(result), arms_table(result)]
    for arm in result.arms if result.balance.randomised else []:
        if findings := [*_naive_notice(arm), *_responders(result, arm), *_profit_notice(result, arm)]:
            blocks += [Heading(text=f"Arm {arm.name}"), *findings]
    return blocks


def warnings(result: Uplift) -> list[Block]:
    """What is wrong with the experiment."""
    if result.balance.randomised:
        return []
    where = f", most of all in {', '.join(result.balance.columns)}" if result.balance.columns else ""
    text = (
        f"The arms differ more than chance allows (p {_p(result.balance.p)}){where}. If a column was measured after "
        "the mailing, or only restates the arm, leave it out with --ignore and fit again."
    )
    return [Text(text=text, tone="warning")]


def arms_table(result: Uplift) -> Table:
    """Each arm's size and outcome."""
    columns: dict[str, list[object]] = {
        "Arm": [f"{result.control} (control)", *(arm.name for arm in result.arms)],
        "Verdict": [None, *(arm.verdict for arm in result.arms)],
        "People": [result.control_people, *(arm.people for arm in result.arms)],
        result.settings.outcome + " (mean)": [result.control_mean, *(arm.mean for arm in result.arms)],
    }
    if result.balance.randomised:
        columns["Uplift (95% interval)"] = [None, *(_interval(result, arm.effect) for arm in result.arms)]
        columns["Ranking's p"] = [None, *(_p(arm.evidence.p, "") for arm in result.arms)]
    return Table(data=pl.DataFrame(columns), formats={list(columns)[3]: ".2%" if result.binary else "money"})


def _p(p: float, equals: str = "= ") -> str:
    return "< 0.001" if p < 0.001 else f"{equals}{p:.3f}"


def _amount(result: Uplift, uplift: float, *, unit: bool = True) -> str:
    if result.binary:
        return f"{100 * uplift:+z.{1 if result.control_mean >= 0.05 else 2}f}{' points' * unit}"
    return f"{uplift:+z,.2f}"


def _ends(result: Uplift, effect: Estimate) -> str:
    return " to ".join(_amount(result, end, unit=False) for end in (effect.low, effect.high))


def _interval(result: Uplift, effect: Estimate) -> str:
    return f"{_amount(result, effect.value)} ({_ends(result, effect)})"


def _series(name: str, table: pl.DataFrame, column: str, scale: float | pl.Series = 1) -> Series:
    y, low, high = ((table[part] * scale).to_list() for part in (column, "low", "high"))
    return Series(name=name, y=y, low=low, high=high)


def _by_depth(title: str, curve: pl.DataFrame, series: list[Series], y_title: str, y_format: str = ",.0f") -> Chart:
    return Chart(
        kind="line",
        title=title,
        x=curve["depth"].to_list(),
        series=series,
        x_title="Share of the list mailed, best first",
        x_format=".0%",
        y_title=y_title,
        y_format=y_format,
    )


def _arm_blocks(result: Uplift, arm: ArmResult) -> list[Block]:
    outcome, curve, spec = f"“{result.settings.outcome}”", arm.evidence.curve, ".1%" if result.binary else ",.2f"
    level = ".2%" if result.binary else "money"
    facts = {
        f"{outcome} among {arm.people:,} mailed": show(arm.mean, level),
        f"{outcome} among {result.control_people:,} held out": show(result.control_mean, level),
        f"Uplift (95%: {_ends(result, arm.effect)})": _amount(result, arm.effect.value),
    }
    gains = [_series(NAMES[arm.ranked_by], curve, "gain", PER)]
    gains += [
        Series(name=NAMES[name], y=(evidence.curve["gain"] * PER).to_list())
        for name, evidence in arm.rankings.items()
        if name != arm.ranked_by
    ]
    gains.append(Series(name="Random order", y=(curve["depth"] * curve["gain"][-1] * PER).to_list(), reference=True))
    deciles = Chart(
        kind="bar",
        title="Measured uplift in each tenth of the ranking",
        x=[str(decile) for decile in arm.evidence.deciles["decile"]],
        series=[_series("Uplift", arm.evidence.deciles, "uplift")],
        x_title="Tenth of the list (1 is ranked highest)",
        y_title=f"Uplift in {outcome}",
        y_format=spec,
    )
    mailed = curve[1:]
    average = [
        _series(NAMES[arm.ranked_by], mailed, "gain", 1 / mailed["depth"]),
        Series(name="Random order", y=[curve["gain"][-1]] * len(mailed), reference=True),
    ]
    more: list[Block] = [
        _by_depth("Average uplift among those mailed (uplift curve)", mailed, average, f"Uplift in {outcome}", spec),
        _comparison(arm),
    ]
    return [
        Facts(values=facts),
        _by_depth(
            "What mailing down the ranking adds (Qini curve)", curve, gains, f"Gain in {outcome} per {PER:,} listed"
        ),
        Text(text=_reading(arm), tone="note"),
        *_naive_notice(arm),
        *([Heading(text="Who responds"), *_responders(result, arm)] if arm.responders else []),
        deciles,
        *_profit(result, arm),
        Details(title="The uplift curve, and the rankings compared", blocks=more),
        *([Details(title="The thesis's tables and plots", blocks=study_blocks(arm.study))] if arm.study else []),
    ]


def _reading(arm: ArmResult) -> str:
    found = "beats" if arm.ranks else "is not shown to beat"
    return (
        f"The ranking {found} a random order (p {_p(arm.evidence.p)}). Every curve is measured on people whom the "
        "model had not seen; bands and whiskers are 95% intervals."
    )


def _naive_notice(arm: ArmResult) -> list[Block]:
    if not arm.naive_wins:
        return []
    action = "the scores follow that rule" if arm.ranked_by == NAIVE else "prefer the default model, which can use it"
    return [Text(text=f"Mailing the likeliest buyers first clearly beat the model, so {action}.", tone="warning")]


def _responders(result: Uplift, arm: ArmResult) -> list[Block]:
    return [
        Text(
            text=f"Where {group.who} ({group.share:.0%} of people), the model expects an uplift of "
            f"{_amount(result, group.uplift)}, against {_amount(result, group.others, unit=False)} for the rest."
        )
        for group in arm.responders
    ]


def _profit_notice(result: Uplift, arm: ArmResult) -> list[Block]:
    profit = result.profit(arm)
    if profit is None:
        text = (
            f"The model expects some gain from {arm.depth:.0%} of people. Give --cost and --margin to see how many "
            "of them are worth mailing."
        )
        return [Text(text=text, tone="note")] if arm.verdict == "target" else []

    def earned(depth: float) -> str:
        value, low, high = (
            show(PER * float(np.interp(depth, profit["depth"], profit[part])), "z,.0f")
            for part in ("profit", "low", "high")
        )
        return f"{value} ({low} to {high})"

    text = f"Per {PER:,} people listed, mailing everyone would have made a profit of {earned(1)}."
    if arm.verdict == "target":
        text += (
            f" Mailing only the top {arm.depth:.0%}, whose predicted uplift is above "
            f"{_amount(result, result.settings.break_even)} and so covers the cost, "
            f"would have made {earned(arm.depth)}."
        )
    return [Text(text=text)]


def _profit(result: Uplift, arm: ArmResult) -> list[Block]:
    profit = result.profit(arm)
    if profit is None:
        return _profit_notice(result, arm)
    title = f"Profit by depth, at a cost of {result.settings.cost or 0:g} and a margin of {result.settings.margin:g}"
    chart = _by_depth(title, profit, [_series("Profit", profit, "profit", PER)], f"Profit per {PER:,} listed")
    return [Heading(text="How deep to mail"), *_profit_notice(result, arm), chart]


def _comparison(arm: ArmResult) -> Table:
    rows = [
        (NAMES[name], PER * found.qini.value, PER * found.qini.low, PER * found.qini.high, _p(found.p, ""))
        for name, found in arm.rankings.items()
    ]
    return Table(
        title=f"Gain over a random order per {PER:,} listed, averaged over depths (Qini area)",
        data=pl.DataFrame(rows, ["Ranking", "Gain", "Low", "High", "p"], orient="row"),
        formats=dict.fromkeys(["Gain", "Low", "High"], "z,.1f"),
    )


def _method(result: Uplift) -> list[Block]:
    blocks: list[Block] = [
        Text(
            text="Uplift is what a person does if mailed, less what they do if not. People are dealt at random into "
            "five folds, and each fold after the first is scored by a model of the earlier folds only. The curves and "
            "the verdict come from those scores, so they cover four people in five. The saved model learns from more "
            "people, so it is usually a little better than the curves show."
        ),
        Text(text=f"One joint test that the arms have the same features gives p {_p(result.balance.p)}."),
        Text(text=f"Features: {', '.join(result.model.features)}."),
        *(Text(text=f"{name} is left out because {reason}.", tone="note") for name, reason in result.left_out.items()),
    ]
    for name, model in result.model.arms.items():
        if isinstance(model, Stack) and model.weights[:-1].any():
            weights = pl.DataFrame({"Learner": list(PRIOR), "Weight": model.weights[:-1]})
            blocks.append(Table(title=f"The default model for {name}", data=weights, formats={"Weight": ".2f"}))
    return blocks
