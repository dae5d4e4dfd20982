"""Slipping: who has been away for longer than is usual for them, ranked by value at risk."""

from pathlib import Path

import polars as pl

from regulars.core.blocks import Action, Block, Chart, Page, Series, Table, Text
from regulars.core.days import day_of
from regulars.report.pages.value import LIST_SIZE
from regulars.report.pages.value_words import amount, measure, people
from regulars.report.shell import quoted
from regulars.value.interpurchase import NEW_DAYS, SHORTEST_LAPSE, SHORTEST_SILENCE
from regulars.value.model import ValueModel

SHOWN = 15
MEANINGS = (
    "New customers have just joined, or are not yet overdue for a second order. Active ones keep their usual rhythm. "
    "Slipping ones have been away for unusually long, and lapsed ones for so long that they have probably left."
)
CAMPAIGNS = {
    "slipping": ("Reach your slipping customers", "They have been away for longer than is usual for them."),
    "lapsed": ("Win back lapsed customers", "They have probably left, but were once worth the most."),
}


def slipping_page(model: ValueModel, customers: pl.LazyFrame, shop: Path) -> Page:
    """The page, from the model and the whole scored table. It shows ranks, never ids."""
    sums = pl.len(), pl.col("p_order").mean(), pl.col("predicted_spend", "value_at_risk").sum()
    stages = customers.group_by("stage").agg(*sums).sort("stage").cast({"stage": pl.String}).collect()
    slipping = stages.filter(pl.col("stage") == "slipping")
    lead = "No customer has been away for unusually long without having lapsed already."
    blocks: list[Block] = [
        Chart(
            kind="hbar",
            title="Customers by stage",
            x=[stage.capitalize() for stage in stages["stage"]],
            series=[Series(name="Customers", y=list(stages["len"]))],
            y_format=",.0f",
        ),
        *_stages(model, stages),
    ]
    top = _most_at_risk(customers, "slipping")
    actions = [_action(model, top, "slipping")] if len(top) else []
    if len(slipping):
        count, at_risk = slipping["len"][0], slipping["value_at_risk"][0]
        lead = (
            f"{people(count)} {'has' if count == 1 else 'have'} been away for longer than is usual for them, "
            f"which puts {amount(model, at_risk)} at risk over the next {model.horizon} days."
        )
    if actions:
        note = f"This lists the {people(len(top))} with most at risk, and holds some back to measure the effect:"
        command = actions[0].command.replace("{shop}", quoted(shop))
        blocks += [_ranking(model, top.head(SHOWN)), Text(text=note), Text(text=command, tone="command")]
    elif len(top := _most_at_risk(customers, "lapsed")):
        actions = [_action(model, top, "lapsed")]
    return Page(title="Slipping", lead=lead, blocks=blocks, method=_method(model), actions=actions)


def _most_at_risk(customers: pl.LazyFrame, stage: str) -> pl.DataFrame:
    columns = ["value_at_risk", "spend", "orders", "last_order", "first_order", "p_order"]
    chosen = customers.filter(pl.col("stage") == stage, pl.col("value_at_risk") > 0).select(columns)
    return chosen.top_k(LIST_SIZE, by=columns).sort(columns, descending=True).collect()


def _stages(model: ValueModel, stages: pl.DataFrame) -> list[Block]:
    table = stages.select(
        pl.col("stage").str.to_titlecase().alias("Stage"),
        pl.col("p_order").alias("Chance of an order"),
        pl.col("predicted_spend").alias(f"Expected {measure(model)}"),
        pl.col("value_at_risk").replace(0, None).alias("At risk"),
    )
    formats = dict(zip(table.columns[1:], [".0%", "money", "money"], strict=True))
    blocks: list[Block] = [
        Text(text=MEANINGS),
        Table(title=f"The next {model.horizon} days", data=table, formats=formats),
    ]
    if test := model.backtest:
        shares = ", ".join(f"{row['ordered']:.0%} of the {row['group']}" for row in test.by_stage.iter_rows(named=True))
        blocks.append(
            Text(text=f"By their stage on {day_of(test.day)}, these ordered within {test.days} days: {shares}.")
        )
    return blocks


def _ranking(model: ValueModel, top: pl.DataFrame) -> Table:
    gap = (pl.col("last_order") - pl.col("first_order")).dt.total_days() / (pl.col("orders") - 1)
    table = top.select(
        pl.int_range(1, pl.len() + 1).alias("Rank"),
        pl.col("value_at_risk").alias("At risk"),
        (day_of(model.today) - pl.col("last_order")).dt.total_days().alias("Days away"),
        gap.alias("Average gap, days"),
        pl.col("orders").alias("Orders"),
        *([pl.col("spend").alias("Spent so far")] if model.money else []),
        pl.col("p_order").alias("Chance of an order"),
    )
    formats = {"At risk": "money", "Spent so far": "money", "Average gap, days": ",.0f", "Chance of an order": ".0%"}
    return Table(title="Slipping customers with most at risk", data=table, formats=formats)


def _action(model: ValueModel, top: pl.DataFrame, stage: str) -> Action:
    title, why = CAMPAIGNS[stage]
    flags = f"--name {stage}-{day_of(model.today)} --stage {stage} --top {len(top)} --by value_at_risk"
    return Action(
        title=title,
        why=why,
        people=len(top),
        at_stake=float(top["value_at_risk"].sum()) if model.money else None,
        stake=f"spend at risk in {model.horizon} days",
        command=f"regulars campaign plan {{shop}} {flags}",
    )


def _method(model: ValueModel) -> list[Block]:
    return [
        Text(
            text="Each customer's usual gap between orders, and how even their gaps are, come from their own history. "
            f"While that is short, they lean on your typical customer, who orders every "
            f"{model.predictor.rhythm.gap:.0f} days. A customer is slipping once fewer than one in ten of their gaps "
            "would last this long, and they have "
            f"been away for one and a half gaps and {SHORTEST_SILENCE} days. They have lapsed after about three times "
            f"that, and {SHORTEST_LAPSE} days at least. Otherwise they are new until they have two orders and "
            f"{NEW_DAYS} days behind them."
        ),
        Text(
            text=f"Value at risk is what a customer was expected to spend in {model.horizon} days when they last "
            "ordered, less what they are expected to spend now. It is not what a message would win back: only a "
            "holdout shows that."
        ),
    ]
