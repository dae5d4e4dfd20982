"""Value: what customers are expected to spend, who they are, and how far to trust it."""

import numpy as np
import polars as pl

from regulars.core.blocks import Action, Block, Chart, Facts, Heading, Page, Series, Table, Text, show
from regulars.core.days import day_of
from regulars.report.pages.value_evidence import backtest_blocks, method_blocks, paper_blocks
from regulars.report.pages.value_words import amount, caveats, measure, people
from regulars.value.cohorts import RetentionCohorts
from regulars.value.model import ValueModel
from regulars.value.paper import PaperResult

SHARES = [0, 0.01, 0.02, 0.05, *np.arange(1, 11) / 10]
LIST_SIZE = 500
SMALLEST_COHORT = 5


def value_page(model: ValueModel, customers: pl.LazyFrame, paper: PaperResult | None = None) -> Page:
    """The page, from the model and the whole scored table."""
    past = "spend" if model.money else "orders"
    margin = ["predicted_margin"] if model.predictor.margin_rate is not None else []
    lifetime = ["lifetime_value"] if model.settings.years else []
    table = customers.select("predicted_spend", "p_order", "value_class", "stage", past, *margin, *lifetime).collect()
    total, ahead = float(table["predicted_spend"].sum()), _concentration(table["predicted_spend"])
    period = f"the next {model.horizon} days" + (" (extrapolated)" if model.extrapolated else "")
    verb = "spend" if model.money else "place"
    lead = f"Your {people(len(table))} should {verb} about {amount(model, _rough(total))} in {period}"
    lead += f", {ahead[SHARES.index(0.1)]:.0%} of it from the top tenth." if total and len(table) >= 10 else "."
    facts = {f"Expected {measure(model)}, {model.horizon} days": show(total, "money")}
    if margin:
        facts["Expected margin"] = show(table["predicted_margin"].sum(), "money")
    facts["Customers expected to order"] = f"{table['p_order'].sum():,.0f}"
    facts |= {
        f"Discounted value, {model.settings.years:g} years": show(table[name].sum(), "money") for name in lifetime
    }
    if test := model.backtest:
        facts["Inside their 80% range last time"] = f"{1 - test.below - test.above:.0%}"
    blocks: list[Block] = [
        *(Text(text=caveat, tone="warning") for caveat in caveats(model)),
        Facts(values=facts),
        Chart(
            kind="line",
            title=f"How much of the {measure(model)} comes from the best customers",
            x=SHARES,
            series=[
                Series(name=f"Next {model.horizon} days", y=ahead),
                Series(name="So far", y=_concentration(table[past])),
                Series(name="If all were alike", y=SHARES, reference=True),
            ],
            x_title="Share of customers, best first",
            y_title=f"Share of {measure(model)}",
            x_format=".0%",
            y_format=".0%",
        ),
        Text(text="The forecast covers the customers you already know: guests and future newcomers come on top."),
        _classes(model, table),
        *backtest_blocks(model),
        *(paper_blocks(paper) if paper else []),
        *_cohorts(model.cohorts, model),
    ]
    return Page(title="Value", lead=lead, blocks=blocks, method=method_blocks(model), actions=_actions(model, table))


def _rough(value: float) -> float:
    return float(f"{value:.3g}")


def _concentration(values: pl.Series) -> list[float]:
    """The share of the total held by each of `SHARES` of the customers, largest first."""
    sums = np.r_[0, np.cumsum(np.sort(values.clip(0).to_numpy())[::-1])]
    return (np.interp(np.multiply(SHARES, len(values)), np.arange(len(sums)), sums) / (sums[-1] or 1)).tolist()


def _classes(model: ValueModel, table: pl.DataFrame) -> Table:
    each = f"Expected {measure(model)} each"
    rows = table.group_by(Class="value_class").agg(
        pl.len().alias("Customers"),
        pl.col("predicted_spend").mean().alias(each),
        (pl.col("predicted_spend").sum() / (table["predicted_spend"].sum() or 1)).alias("Share of the total"),
        pl.col("p_order").mean().alias("Chance of an order"),
    )
    formats = {each: "money", "Share of the total": ".0%", "Chance of an order": ".0%"}
    rows = rows.sort("Class", descending=True).cast({"Class": pl.String})
    return Table(title="Value classes", data=rows, formats=formats)


def _cohorts(cohorts: RetentionCohorts, model: ValueModel) -> list[Block]:
    table = cohorts.table.filter(pl.col("customers") >= SMALLEST_COHORT)
    periods = table.select(pl.col("since").max()).item()
    if not periods:
        return []
    label = {"week": "%-d %b %Y", "month": "%b %Y", "quarter": "Q%q %Y"}[cohorts.period]
    groups = table.with_columns(pl.col("cohort").dt.strftime(label)).partition_by("cohort")

    def heatmap(column: str, title: str, first: int, spec: str) -> Chart:
        rows = [
            Series(name=group["cohort"][0], y=[*group[column], *[None] * periods][first : periods + 1])
            for group in groups
            if len(group) > first
        ]
        return Chart(
            kind="heatmap",
            title=title,
            x=[str(since) for since in range(first, periods + 1)],
            series=rows,
            x_title=f"{cohorts.period.capitalize()}s since the first order",
            y_format=spec,
        )

    note = (
        f"Each row follows the customers who first ordered in one {cohorts.period}. The file's first {cohorts.period} "
        "may also hold people who were customers before it, and then looks better than the rest."
    )
    return [
        Heading(text="Do newer customers stay as well as older ones?"),
        Text(text=note + (f" These are a {model.share:.1%} sample of customers." if model.share < 1 else "")),
        heatmap("ordering", "Share who ordered again", 1, ".0%"),
        heatmap("spend", f"{measure(model).capitalize()} per customer so far", 0, ",.0f" if model.money else ".1f"),
    ]


def _actions(model: ValueModel, table: pl.DataFrame) -> list[Action]:
    best = table.filter(pl.col("stage") == "active")["predicted_spend"]
    if not (count := min(LIST_SIZE, len(best) // 10)):
        return []
    flags = f"--name best-{day_of(model.today)} --stage active --top {count} --by predicted_spend"
    return [
        Action(
            title="Look after your best customers",
            why=f"These active customers have the highest forecasts for the next {model.horizon} days.",
            people=count,
            at_stake=float(best.top_k(count).sum()) if model.money else None,
            stake=f"spend expected in {model.horizon} days",
            command=f"regulars campaign plan {{shop}} {flags}",
        )
    ]
