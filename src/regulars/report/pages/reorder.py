"""Reorders: who is due to buy what again, and how such chances did last time."""

from pathlib import Path
from typing import TYPE_CHECKING

import polars as pl

from regulars.core.blocks import Advice, Block, Chart, Details, Heading, Page, Series, Table, Text
from regulars.core.text import counted, told_apart
from regulars.reorder.findings import ReorderBacktest, ReorderFindings
from regulars.report.pages.sales_words import FEWEST_SHOWN
from regulars.report.shell import command

if TYPE_CHECKING:
    from regulars.pipeline.due import DuePairs

MOST_SHOWN = 15
_NOT_EXTRA = "A likely reorder is not an extra one. Only a campaign with a holdout shows whether a reminder pays."
_NAIVE = "Counting recent purchases clearly beat the model in the backtest, so the chances go by that alone."
_RULES = {"model": "These chances", "faded count": "Most bought lately", "usual gap": "Their usual gap is up"}
_METHOD = (
    "Each product that a customer has bought gets a chance, learnt from earlier windows of the same length. It rests "
    "on how often and how lately they bought it, their gaps, their last quantity, how often they come at all, and the "
    "product's own repeat rate, trend and season. A regression is corrected by boosted trees where there is enough to "
    "learn from. A sudden change in trade, such as a holiday, moves all the chances together, and is not foreseen."
)


def pages(found: ReorderFindings, shop: Path) -> list[Page]:
    """The Reorders page."""
    days, least, top = found.within, f"{found.least_chance:.0%}", found.products
    lead = f"Nobody has a chance of {least} or more of buying any one product again in the next {days} days."
    blocks: list[Block] = []
    if found.customers:
        lead = (
            f"{'About ' * (found.share < 1)}{counted(found.customers, 'customer')} "
            f"{'is' if found.customers == 1 else 'are'} due to buy something again in the next {days} days, with a "
            f"chance of {least} or more."
        )
        names = told_apart(top["name"], top["item"])
        bars = [Series("Customers due", top["customers"]), Series("Expected to buy it", top["expected"])]
        blocks = [
            Chart("hbar", "The products that most customers are due to buy", names, bars, ",.0f"),
            Text(
                f"That makes {counted(found.pairs, 'pair')} of "
                f"a customer and a product, of which about {found.expected:,.0f} should be bought. {_NOT_EXTRA}"
            ),
        ]
    blocks += [Heading("How it did last time"), Text(_tested(found.backtest, days))]
    blocks += [Details("The backtest in figures", _evidence(found.backtest)), Heading("Get the list")]
    blocks.append(command("due", shop, "--within", str(days), *(() if found.customers else ("--top", "100"))))
    why = f"Each has a chance of {least} or more of buying one of their products again in {days} days."
    advice = Advice("Remind customers who are due to reorder", why)
    sample = f" The counts are scaled up from a {found.share:.1%} sample of the customers." * (found.share < 1)
    warnings = [_NAIVE] * found.backtest.naive
    return [
        Page("Reorders", lead, blocks, [Text(_METHOD + sample)], warnings, {one.name: advice for one in found.actions})
    ]


def due_blocks(found: "DuePairs", file: Path | None) -> list[Block]:
    """What `due` prints."""
    pairs, when = found.pairs, f"in the {counted(found.within, 'day')} after {found.as_of}"
    if pairs.is_empty():
        lead = f"Nothing has a chance of {found.least_chance:.0%} or more of being bought again {when}."
        blocks: list[Block] = [Text(f"{lead} Use --top N for the likeliest, however unlikely.", in_app=lead)]
    else:
        lead = (
            f"{counted(len(pairs), 'pair')} of a customer and a product, for "
            f"{counted(pairs['customer'].n_unique(), 'customer')}. About {pairs['chance'].sum():,.0f} should be bought "
            f"{when}."
        )
        names = {"customer": "Customer id", "item": "Id", "name": "Product"}
        table = Table.of(pairs.head(MOST_SHOWN), **names, chance=("Chance", ".0%"), last_bought="Last bought")
        blocks = [Text(lead), table]
    blocks += [Text(_tested(found.backtest, found.within)), *[Text(_NAIVE, "warning")] * found.backtest.naive]
    written = Text(f"Written to {file}." if file else "Add --out FILE to write them all.", in_app="")
    return [*blocks, Text(_NOT_EXTRA), written]


def _tested(test: ReorderBacktest, days: int) -> str:
    if (people := test.bought["model"].people) < FEWEST_SHOWN:
        return f"The likeliest reorders on {test.day} were those of {counted(people, 'customer')}: too few to judge by."
    ours, count, gap = (test.bought[name].value for name in _RULES)
    return (
        f"Of the {counted(test.pairs, 'pair')} put first on {test.day}, {ours:.0%} were bought within {days} days. "
        f"Going by who had bought most lately gave {count:.0%}, and by whose usual gap was up, {gap:.0%}."
    )


def _evidence(test: ReorderBacktest) -> list[Block]:
    rows = [(_RULES[name], one.value, one.low, one.high, one.people) for name, one in test.bought.items()]
    rules = pl.DataFrame(rows, ["Picked by", "Bought", "Low", "High", "Customers"], orient="row")
    shares = {"chance": ("Expected", ".1%"), "bought": ("Bought", ".1%")}
    return [
        Table(rules, "Each rule's first pairs, with 95% intervals", dict.fromkeys(["Bought", "Low", "High"], ".0%")),
        Table.of(test.by_chance, "By chance", **{"from": ("Chance from", ".0%")}, pairs=("Pairs", ",.0f"), **shares),
    ]
