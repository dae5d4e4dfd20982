"""The Whom to mail and Did it work pages, and a plan for a terminal."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from regulars.campaigns.programmes import next_name, programmes
from regulars.campaigns.records import Campaign
from regulars.core.blocks import Block, Details, Facts, Heading, Page, Table, Text, show
from regulars.core.shell import typed
from regulars.report.pages.campaign_results import (
    campaigns_table,
    finding,
    orders_chart,
    programme_blocks,
    programme_finding,
    result_blocks,
)
from regulars.report.shell import command

if TYPE_CHECKING:
    from regulars.uplift import Uplift

_PREVIEW = "This shows the plan, and any consent that is missing. Without --dry-run it writes the list."
WHOM, WORKED = "Whom to mail", "Did it work"
DETAILED = 12  # the latest campaigns whose results are given in full
_METHOD = [
    "Before anything is sent, a random share of the audience is held out. Everyone drawn for mailing is then compared "
    "with that holdout, whether or not they opened the mail. Extra orders, spend and profit are the difference per "
    "person times the number mailed, with 95% intervals.",
    "The comparison is adjusted for what was expected of each person on the day of the plan, which narrows the "
    "intervals, so it may differ a little from the gap in the chart. The test is a randomisation test, which stays "
    "right for rare, large orders and small holdouts. No verdict is given until the orders cover the whole window.",
    "Where profit is known, it alone decides: what was paid, less the cost of the goods and of the mailing. Otherwise "
    "spend or orders do, and the verdict allows for testing both. Rounds of one programme are each compared with "
    "their own holdout, and those differences are added up.",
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
    again = {
        one.name: again_blocks(one, shop, next_name(one, campaigns)) for one, m in lessons if m.verdict != "no one"
    }
    blocks += [Heading("The next list"), *again[latest.name]] if latest.name in again else []
    for campaign, other in others:
        folded = [Text(other.lead), *other.blocks, *again.get(campaign.name, [])]
        blocks.append(Details(f"Campaigns like {campaign.name}", folded))
    pooling = Text("Campaigns planned with --like are learnt from together if window, holdout and discount are alike.")
    rounds = sum(one.kind == latest.kind and bool(one.result and one.result.teaches) for one in campaigns)
    source = f"{rounds} campaigns like “{latest.name}”" if rounds > 1 else f"“{latest.name}”"
    lead = f"From {source}: {page.lead[:1].lower()}{page.lead[1:]}"
    return Page(WHOM, lead, blocks + waiting, [pooling, *page.method])


def worked_page(campaigns: Sequence[Campaign], shop: Path) -> Page:
    """The latest result in full, then every campaign."""
    if not campaigns:
        lead = "No campaign has been planned yet. Only a random holdout can show what a mailing changed."
        return Page(WORKED, lead, _first_steps(shop))
    measured = sorted((c for c in reversed(campaigns) if c.result), key=lambda c: not c.finished)
    blocks = [*orders_chart(measured[0]), *result_blocks(measured[0])] if measured else []
    for programme in programmes(campaigns)[::-1]:
        blocks += [Heading(f"Programme: {programme.name}"), Text(programme_finding(programme))]
        blocks += programme_blocks(programme)
    blocks += [Heading("Every campaign"), Table(campaigns_table(campaigns[::-1]).data.drop("End", "Held out"))]
    for campaign in measured[1:DETAILED]:
        folded = [Text(finding(campaign)), *orders_chart(campaign), *result_blocks(campaign)]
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
    likely = " (anywhere from {:,.0f} to {:,.0f})".format(*least.orders_range) if least.orders_range else ""
    power = (
        f"Left alone, those to be mailed would place roughly {least.orders_anyway:,.0f} orders{likely} in "
        f"{campaign.days} days. The smallest effect that this campaign is likely to detect is about "
        f"{least.extra_orders:,.0f} extra orders (+{least.lift:,.0%})."
    )
    if least.weak:
        power += " Anything less will probably end in “cannot tell”: a larger audience, holdout or window sees more."
    audience = typed(campaign.audience) or "all customers"
    window = f"from {campaign.start} to {campaign.end}"
    return [
        Text(f"{campaign.name}: {audience}, {window}.", in_app=f"It runs {window}."),
        Facts(sizes),
        Text(power, "warning" if least.weak else "plain"),
    ]


def measure_blocks(campaign: Campaign, shop: Path) -> list[Block]:
    """What is still to happen to an open campaign."""
    when = f"{campaign.name} is measured by the build that adds the orders up to {campaign.end}."
    if campaign.gap:
        when += f" Those from {campaign.gap.first} to {campaign.gap.last} are missing."
    if not (campaign.sent or campaign.result):
        when += f" If it does not go out on {campaign.start}, say so with “regulars campaign mark”."
    return [Text(f"{when} To see how it stands:"), command("campaign measure", shop, "--name", campaign.name)]


def again_blocks(campaign: Campaign, shop: Path, name: str) -> list[Block]:
    """How to plan the next campaign of a kind, under a new name."""
    if campaign.private_where:
        words = f"To plan the next one, repeat your command for {campaign.name} with a new --name and with"
        return [Text(f"{words} {typed(['--like', campaign.name])}. Its --where was not kept, as it may name someone.")]
    how = "To plan the next one with what this one taught,"
    return [
        Text(f"{how} build with the latest orders. {_PREVIEW}", in_app=f"{how} first add the latest orders."),
        command("campaign plan", shop, "--name", name, "--like", campaign.name, *campaign.filter.flags(), "--dry-run"),
    ]


def _first_steps(shop: Path) -> list[Block]:
    how = "Plan a campaign. It holds a random fifth of the audience out, and lists the rest."
    return [
        Text(f"{how} {_PREVIEW}", in_app=how),
        command("campaign plan", shop, "--name", "first-test", "--dry-run"),
        Text("Send the list. The build that adds the next four weeks' orders measures it."),
    ]
