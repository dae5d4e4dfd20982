"""The Whom to mail and Did it work pages, and the same findings for a terminal."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import polars as pl

from regulars.campaigns.records import Campaign, Extra
from regulars.core.blocks import MISSING, Block, Chart, Details, Facts, Heading, Page, Series, Table, Text, show
from regulars.report.shell import command, typed

if TYPE_CHECKING:
    from regulars.uplift import Uplift

WHOM, WORKED = "Whom to mail", "Did it work"
DETAILED = 12  # the latest campaigns whose results are given in full
_AVERAGE_SPEND = (
    "Profit on this page values each extra buyer or order at the campaign's average. Those whom a mailing tips into "
    "buying often spend less, so it may be too high. Did it work measures profit from what was really spent."
)
_METHOD = [
    "Before anything is sent, a random share of the audience is held out. Everyone drawn for mailing is then compared "
    "with that holdout, whether or not they opened the mail. Extra orders, spend and profit are the difference per "
    "person times the number mailed, with 95% intervals.",
    "The comparison is adjusted for what was expected of each person on the day of the plan, which narrows the "
    "intervals, so it may differ a little from the gap in the chart. The test is a randomisation test, which stays "
    "right for rare, large orders and small holdouts. The verdict allows for testing both orders and money, so an "
    "interval that only just clears 0 may not earn one. No verdict is given before the window ends.",
]


def whom_page(campaigns: Sequence[Campaign], shop: Path, lessons: Sequence[tuple[Campaign, "Uplift"]]) -> Page:
    """`lessons` holds, newest first, the latest campaign of each kind that has a model, and that model."""
    waiting: list[Block] = []
    for campaign in (campaign for campaign in campaigns if campaign.is_open):
        waiting += [Heading(f"Open: {campaign.name}"), *plan_blocks(campaign)]
    if not lessons:
        lead = "Knowing whom a mailing moves takes one measured campaign with a random holdout, and there is none yet."
        if any(campaign.finished for campaign in campaigns):
            lead = "The campaigns so far had too few people or buyers to show whom a mailing moves. Plan a larger one."
        return Page(WHOM, lead, waiting or _first_steps(shop))
    from regulars.report.pages.uplift import uplift_page

    (latest, page), *others = ((campaign, uplift_page(model)) for campaign, model in lessons)
    blocks = list(page.blocks)
    if any(campaign.result and campaign.result.margin for campaign, _ in lessons):
        blocks.append(Text(_AVERAGE_SPEND, "note"))
    blocks += [Heading("The next list"), *again_blocks(latest, shop)]
    for campaign, other in others:
        folded = [Text(other.lead), *other.blocks, *again_blocks(campaign, shop)]
        blocks.append(Details(f"Campaigns like {campaign.name}", folded))
    pooling = Text("Only campaigns planned with --like, with the same window and holdout, are learnt from together.")
    lead = f"From “{latest.name}”: {page.lead[:1].lower()}{page.lead[1:]}"
    return Page(WHOM, lead, blocks + waiting, [pooling, *page.method])


def worked_page(campaigns: Sequence[Campaign], shop: Path) -> Page:
    """The latest result in full, then every campaign."""
    if not campaigns:
        lead = "No campaign has been planned yet. Only a random holdout can show what a mailing changed."
        return Page(WORKED, lead, _first_steps(shop))
    measured = sorted((c for c in reversed(campaigns) if c.result), key=lambda c: not c.finished)
    blocks: list[Block] = [_chart(measured[0]), *result_blocks(measured[0])] if measured else []
    blocks += [Heading("Every campaign"), Table(campaigns_table(campaigns[::-1]).data.drop("End", "Held out"))]
    for campaign in measured[1:DETAILED]:
        folded = [Text(finding(campaign)), _chart(campaign), *result_blocks(campaign)]
        blocks.append(Details(campaign.name, folded))
    for campaign in (campaign for campaign in campaigns if campaign.is_open):
        blocks += measure_blocks(campaign, shop)
    lead = finding(measured[0]) if measured else "No campaign has been measured yet: that needs newer orders."
    return Page(WORKED, lead, blocks, [Text(text) for text in _METHOD])


def plan_blocks(campaign: Campaign) -> list[Block]:
    """Who is in a campaign, and what it could show."""
    sizes = {
        "Customers who match": show(campaign.matched),
        **{reason[0].upper() + reason[1:]: show(count) for reason, count in campaign.left_out.items()},
        "To mail": show(campaign.mailed),
        "Held out": show(campaign.held_out),
    }
    least = campaign.detectable
    power = (
        f"Left alone, those to be mailed would place roughly {least.orders_anyway:,.0f} orders in {campaign.days} "
        f"days. The smallest effect that this campaign is likely to detect is about {least.extra_orders:,.0f} extra "
        f"orders (+{least.lift:,.0%})."
    )
    if least.weak:
        power += " Anything less will probably end in “cannot tell”: a larger audience, holdout or window sees more."
    audience = typed(campaign.audience) or "all customers"
    return [
        Text(f"{campaign.name}: {audience}, from {campaign.start} to {campaign.end}."),
        Facts(sizes),
        Text(power, "warning" if least.weak else "plain"),
    ]


def measure_blocks(campaign: Campaign, shop: Path) -> list[Block]:
    """How to measure an open campaign."""
    when = (
        f"Measure {campaign.name} once you have added the orders up to {campaign.end}. If it is not sent on "
        f"{campaign.start}, add --start with the real day."
    )
    return [Text(when), command("campaign measure", shop, "--name", campaign.name)]


def again_blocks(campaign: Campaign, shop: Path) -> list[Block]:
    """How to plan the next campaign of a kind."""
    flags = ["--name", f"{campaign.name[:58]}-next", "--like", campaign.name, *campaign.audience]
    return [
        Text("To plan the next one with what this one taught, build again with the newer orders, then run:"),
        command("campaign plan", shop, *flags),
    ]


def finding(campaign: Campaign) -> str:
    """A measured campaign's verdict in a sentence or two."""
    assert campaign.result
    name, verdict, reason = f"“{campaign.name}”", campaign.result.verdict, campaign.result.reason
    if verdict == "cannot tell":
        return f"Cannot tell whether {name} worked. {reason}"
    figures = f"{_signed(campaign.result.extra_orders.value, 'z,.0f')} orders"
    if profit := campaign.result.extra_profit:
        figures += f" and {_signed(profit.value, 'money')} in profit"
    return f"{name} {verdict}: about {figures}. {reason}"


def result_blocks(campaign: Campaign) -> list[Block]:
    """A measured campaign's figures."""
    result = campaign.result
    assert result
    extras = {
        "Extra orders": (result.extra_orders, "z,.0f"),
        "Extra spend": (result.extra_spend, "money"),
        "Extra profit" + (", after mailing costs" if campaign.cost else ""): (result.extra_profit, "money"),
    }
    rows = [
        {" ": name, "Estimate": _signed(extra.value, spec), "95% interval": _interval(extra, spec)}
        for name, (extra, spec) in extras.items()
        if extra
    ]
    ordered = {
        "Mailed": show(result.mailed),
        "Mailed who ordered": f"{result.mailed_rate:.1%}",
        "Held out": show(result.held_out),
        "Held out who ordered": f"{result.held_out_rate:.1%}",
    }
    title = f"{campaign.start} to {result.last_day}" + ("" if result.over else ", so far")
    notes = [Text(note, "note") for note in result.notes]
    return [Facts(ordered), Table(pl.DataFrame(rows), title), *notes]


def campaigns_table(campaigns: Sequence[Campaign]) -> Table:
    """A row for each campaign."""
    results = [campaign.result for campaign in campaigns]
    columns = {
        "Campaign": [campaign.name for campaign in campaigns],
        "Start": [campaign.start for campaign in campaigns],
        "End": [campaign.end for campaign in campaigns],
        "Mailed": [campaign.mailed for campaign in campaigns],
        "Held out": [campaign.held_out for campaign in campaigns],
        "Status": [campaign.status for campaign in campaigns],
        "Extra orders": [_estimate(result.extra_orders if result else None, "z,.0f") for result in results],
        "Extra profit": [_estimate(result.extra_profit if result else None, "money") for result in results],
    }
    return Table(pl.DataFrame(columns))


def _chart(campaign: Campaign) -> Chart:
    assert campaign.result
    curves = campaign.result.mailed_curve, campaign.result.held_out_curve
    mailed, held_out = ([0, *(100 * orders for orders in curve)] for curve in curves)
    title = f"{campaign.name}: orders so far for every 100 people"
    series = [Series("Mailed", mailed), Series("Held out", held_out, reference=True)]
    return Chart("line", title, range(len(mailed)), series, ",.1f", "Days since sending", ",.0f")


def _first_steps(shop: Path) -> list[Block]:
    return [
        Text("Plan a campaign. It holds a random fifth of the audience out and writes the list of the rest:"),
        command("campaign plan", shop, "--name", "first-test"),
        Text("Send the list, and four weeks later build with the newer orders and measure it:"),
        command("campaign measure", shop),
    ]


def _signed(value: float, spec: str) -> str:
    text = show(value, "z,.0f" if abs(value) >= 100 else spec)
    return text if text.startswith("-") or not text.strip("0.") else f"+{text}"


def _interval(extra: Extra, spec: str) -> str:
    if extra.low is None or extra.high is None:
        return MISSING
    return f"{_signed(extra.low, spec)} to {_signed(extra.high, spec)}"


def _estimate(extra: Extra | None, spec: str) -> str | None:
    if extra is None:
        return None
    return _signed(extra.value, spec) + ("" if extra.low is None else f" ({_interval(extra, spec)})")
