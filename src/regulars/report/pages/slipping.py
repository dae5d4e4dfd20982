"""Slipping: who has been away for longer than is usual for them, ranked by value at risk."""

import polars as pl

from regulars.core.blocks import Advice, Block, Chart, Page, Series, Table, Text
from regulars.core.days import day_of
from regulars.core.text import counted
from regulars.report.pages.sales_words import FEWEST_SHOWN
from regulars.report.pages.value_words import CHANCE, amount, measure, unit, warnings
from regulars.value.findings import ValueFindings

_MEANINGS = (
    "New customers have just joined, or are not yet overdue for a second order. Active ones keep their usual rhythm. "
    "Slipping ones have been away for unusually long, and lapsed ones for far longer still."
)
_CAMPAIGNS = {
    "slipping": ("Reach your slipping customers", "They have been away for unusually long."),
    "lapsed": ("Win back lapsed customers", "They have been away for far longer than is usual."),
}
_STAGES = (
    "Each customer's usual gap between orders, and how even their gaps are, come from their own history. While that is "
    "short, they lean on your typical customer, who orders every {gap:.0f} days. A customer is slipping once fewer "
    "than one in ten of their gaps would last this long, and they have been away for one and a half gaps and "
    "{slipping:g} days. They have lapsed after about three times that, and {lapsed:g} days at least. Otherwise they "
    "are new until they have two orders and {new:g} days behind them."
)
_WHO = "The report names nobody: sort the slipping rows of customers.csv by value_at_risk to see who they are. "
_TEST = "The page “This week” says whether a campaign to them could be measured, and how."
_AT_RISK = (
    "Value at risk is what a customer was expected to spend in {} days when they last ordered, less what they are "
    "expected to spend now. It is not what a message would win back: only a holdout shows that."
)


def slipping_page(found: ValueFindings) -> Page:
    """The page. It shows ranks, never ids."""
    lead = "No customer has been away for unusually long without having lapsed already."
    if risk := found.at_risk:
        once = found.stages.filter(stage="slipping")["once"].item()
        lead = (
            f"{counted(risk.people, 'customer')} {'is' if risk.people == 1 else 'are'} slipping away, which puts about "
            f"{amount(found, risk.value, rough=True)} at risk over the next {found.horizon} days."
        )
        if regular := risk.people - once:
            lead += f" {regular:,} {'has' if regular == 1 else 'have'} been away for longer than is usual for them."
        if once:
            lead += f" {once:,} ordered only once, and {'is' if once == 1 else 'are'} later than most second orders."
        lead += _back_anyway(found, "slipping")
    method: list[Block] = [Text(_STAGES.format(**found.stage_days)), Text(_AT_RISK.format(found.horizon))]
    doubts = [Text(words, "warning") for words in warnings(found)]  # as blocks, so that a build prints them only once
    page = Page("Slipping", lead, [*doubts, *_stages(found)], method)
    for action in found.actions:
        (stage,) = action.audience.stage
        if stage in _CAMPAIGNS:
            title, why = _CAMPAIGNS[stage]
            page.advice[action.name] = Advice(title, why + _back_anyway(found, stage))
    if len(found.most_at_risk):
        page.blocks += [_ranking(found), Text(_WHO + _TEST, "note", in_app=_TEST)]
    return page


def _back_anyway(found: ValueFindings, stage: str) -> str:
    """A further sentence, if most of those who were in that stage in the backtest then ordered."""
    if not (test := found.backtest):
        return ""
    for share, people in test.by_stage.filter(group=stage)["ordered", "customers"].rows():
        if share > 0.5 and people >= FEWEST_SHOWN:
            back = f"{share * people:,.0f} of {people:,} ordered within {test.days} days"
            return f" Most {stage} customers come back: last time, {back}."
    return ""


def _stages(found: ValueFindings) -> list[Block]:
    stages = found.stages.with_columns(pl.col("stage").str.to_titlecase(), pl.col("value_at_risk").replace(0, None))
    spec = unit(found, rough=True)
    sums = {"predicted_spend": (f"Expected {measure(found)}", spec), "value_at_risk": ("At risk", spec)}
    blocks: list[Block] = [
        Chart("hbar", "Customers by stage", stages["stage"], [Series("Customers", stages["customers"])], ",.0f"),
        Text(_MEANINGS),
        Table.of(
            stages, f"The next {found.horizon} days", stage="Stage", customers="Customers", p_order=CHANCE, **sums
        ),
    ]
    if test := found.backtest:
        rows = test.by_stage["group", "ordered", "customers"].rows()
        shares = ", ".join(f"{share * people:,.0f} of {people:,} {stage}" for stage, share, people in rows)
        blocks.append(Text(f"By their stage on {day_of(test.day)}, these ordered within {test.days} days: {shares}."))
    return blocks


def _ranking(found: ValueFindings) -> Table:
    return Table.of(
        found.most_at_risk if found.money else found.most_at_risk.drop("spend"),
        "Slipping customers with most at risk",
        rank="Rank",
        value_at_risk=("At risk", unit(found, rough=True)),
        days_away="Days away",
        gap=("Average gap, days", ",.0f"),
        orders="Orders",
        spend=("Spent so far", "money"),
        p_order=CHANCE,
    )
