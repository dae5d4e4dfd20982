"""Value: what customers are expected to spend, who they are, and how far to trust it."""

from pathlib import Path

import polars as pl

from regulars.core.blocks import Advice, Block, Chart, Facts, Heading, Page, Series, Table, Text
from regulars.core.money import rough_money
from regulars.core.text import counted
from regulars.report.pages.slipping import slipping_page
from regulars.report.pages.value_evidence import backtest_blocks, method_blocks, paper_blocks
from regulars.report.pages.value_words import CHANCE, amount, by_naive_rule, measure, unit, warnings
from regulars.value.findings import ValueFindings

_ONE_MARGIN = "A naive rule clearly won the backtest of margins, so every customer is given the shop's margin rate."


def pages(found: ValueFindings, shop: Path) -> list[Page]:
    """Value and Slipping."""
    total, days, what, curve = found.expected, found.horizon, measure(found), found.concentration
    rough, verb = amount(found, total.value, rough=True), "spend" if found.money else "place"
    lead = f"Your {counted(total.people, 'customer')} should {verb} about {rough} in the next {days} days"
    lead += " (extrapolated)" * ("extrapolated" in total.caveats)
    best_tenth = "the top tenth" + f" ({counted(round(total.people / 10), 'customer')})" * (total.people < 300)
    lead += "." if found.top_tenth is None else f", {found.top_tenth:.0%} of it from {best_tenth}."
    facts = {f"Expected {what}, {days} days": rough}
    if found.margin is not None:
        facts["Expected margin"] = rough_money(found.margin)
    facts["Customers expected to order"] = f"{found.buyers:,.0f}"
    if found.lifetime is not None:
        facts[f"Discounted value, {found.years:g} years"] = rough_money(found.lifetime)
    title, best_first = f"How much of the {what} comes from the best customers", "Share of customers, best first"
    lines = [Series(f"Next {days} days", curve["ahead"]), Series("So far", curve["so_far"])]
    lines.append(Series("If all were alike", curve["share"], reference=True))
    shares = {
        "each": (f"Expected {what} each", unit(found, rough=True)),
        "share": ("Share of the total", ".0%"),
        "p_order": CHANCE,
    }
    blocks: list[Block] = [
        Facts(facts),
        *[Text(_ONE_MARGIN, "note")] * by_naive_rule(found, "margin"),
        Chart("line", title, curve["share"], lines, ".0%", best_first, ".0%", y_title=f"Share of {what}"),
        Text("The forecast covers the customers you already know: guests and future newcomers come on top."),
        Table.of(found.classes, "Value classes", value_class="Class", customers="Customers", **shares),
        *backtest_blocks(found),
        *(paper_blocks(found.paper) if found.paper else []),
        *_cohorts(found),
    ]
    top_share = found.classes["customers"][0] / total.people
    why = f"They are active, and in the top {top_share:.0%} of customers by their forecast."
    best = Advice("Look after your best customers", why)
    advice = {action.name: best for action in found.actions if action.audience.stage == ["active"]}
    return [Page("Value", lead, blocks, method_blocks(found), warnings(found), advice), slipping_page(found)]


def _cohorts(found: ValueFindings) -> list[Block]:
    if not (periods := found.cohorts.select(pl.max("since")).item()):
        return []
    label = {"week": "%-d %b %Y", "month": "%b %Y", "quarter": "Q%q %Y"}[found.period]
    sizes = pl.Series([f"{count:,}" for count in found.cohorts["customers"]])
    named = pl.format("{} ({})", pl.col("cohort").dt.strftime(label), sizes)
    groups = found.cohorts.with_columns(cohort=named).partition_by("cohort")

    def heatmap(column: str, title: str, first: int, spec: str) -> Chart:
        since = [str(number) for number in range(first, periods + 1)]
        padded = {one["cohort"][0]: [*one[column], *[None] * periods] for one in groups if len(one) > first}
        rows = [Series(name, values[first : periods + 1]) for name, values in padded.items()]
        return Chart("heatmap", title, since, rows, spec, f"{found.period.capitalize()}s since the first order")

    note = (
        f"Each row follows the customers who first ordered in one {found.period}, with their number. The first "
        "may also hold people who were customers before it, and then looks better than the rest."
    )
    return [
        Heading("Do newer customers stay as well as older ones?"),
        Text(note + (f" These are a {found.share:.1%} sample of customers." if found.share < 1 else "")),
        heatmap("ordering", f"Share who ordered in each later {found.period}", 1, ".0%"),
        heatmap("spend", f"{measure(found).capitalize()} per customer so far", 0, unit(found)),
    ]
