"""The weekly messages, for the report and the terminal."""

from datetime import timedelta
from pathlib import Path

import polars as pl

from regulars.campaigns.results import Extra
from regulars.campaigns.weekly.records import WEEK, Programme, SoFar, Standing, Week, WeekPlan
from regulars.core.blocks import Block, Chart, Details, Facts, Heading, Page, Series, Table, Text, show
from regulars.core.money import money, rough_money
from regulars.core.text import counted
from regulars.report.shell import command

TITLE = "Weekly messages"
MOST_REASONS, MOST_WEEKS = 4, 26
_METHOD = [
    "The same people are held out every week. The extra profit compares everyone else with them, from the first week "
    "in which each could have had a message, allowing for what was expected of them then. It is after the cost of "
    "goods, discounts and sending, and orders that were only brought forward cancel out in it.",
    "Its 95% range holds however often you look, which makes it about half as wide again as an ordinary one.",
    "Two Bayesian regressions, for the number of orders and for an order's profit, learn how each message's effect "
    "depends on a customer's pace, time away, order size, discounts and tastes. Each person is drawn a message with a "
    "chance that falls as it trails their best one, so that doubtful messages are still tried. A new discount "
    "starts small, and may spread further with each week of orders.",
]


def weekly_page(programme: Programme, shop: Path) -> Page:
    """Extra profit to date, who gets what and why, and what each message has been worth."""
    weeks, standing = programme.weeks, programme.standing
    if not (sent := [week for week in weeks if week.sent]):
        lead = (
            "Regulars can give each customer the one message that pays best each week, or none, and learn as it goes."
        )
        how = (
            "Give each message a table in regulars.toml, such as [week.messages.reminder], with the cost of sending "
            "one, as in cost = 0.05. Then “regulars week” draws the week's list."
        )
        return Page(TITLE, lead, [Text(how, in_app="")])
    following = max(sent[-1].start, sent[-1].sent or sent[-1].start) + timedelta(WEEK)
    blocks = [
        *_standing_blocks(standing),
        Heading(f"Who gets what in the week of {sent[-1].start}"),
        *_week_blocks(sent[-1]),
        Details("Every week", [_weeks_table(weeks)]),
        Text(f"For the next week, from {following}, add the latest orders and preview it:"),
        command("week", shop, "--dry-run"),
    ]
    return Page(TITLE, finding(standing.so_far), blocks, [Text(text) for text in _METHOD])


def plan_blocks(plan: WeekPlan) -> list[Block]:
    """A week as it was planned or marked, the results so far, and where its lists are."""
    state = "not sent" if plan.sent is None else f"sent on {plan.sent}" if plan.sent != plan.start else ""
    blocks: list[Block] = [Text(f"The week of {plan.start}{f', {state}' if state else ''}")]
    blocks += _week_blocks(plan) if plan.sent else [Text("It counts for nothing, and may be planned afresh.")]
    blocks += [Heading("So far"), Text(finding(plan.so_far)), *_standing_blocks(plan.standing, facts=False)]
    blocks += [Text(f"\n{note}", "warning") for note in plan.notes]
    if plan.list_file:
        blocks.append(Text(f"\nList of {plan.listed:,}: {plan.list_file}", in_app=""))
        blocks += [Text(f"To upload: {path}", in_app="") for path in plan.uploads]
    elif plan.action != "marked":
        blocks.append(Text("\nThis was a dry run: nothing was recorded or written.", in_app=""))
    return blocks


def finding(so_far: SoFar | None) -> str:
    """The verdict, in a sentence or two."""
    if so_far is None:
        return (
            "There is no result yet. It takes a whole week's orders, and customers both in the holdout and out of it."
        )
    weeks, extra = counted(so_far.weeks, "week"), so_far.extra_profit
    if so_far.verdict == "worked":
        return f"The messages worked: {weeks} added about {rough_money(extra.value)} after all costs ({_range(extra)})."
    if so_far.verdict == "hurt":
        return f"The messages hurt: {weeks} lost about {rough_money(-extra.value)} after all costs ({_range(extra)})."
    unsure = f"{weeks} changed profit by anything from {_range(extra)}."
    if not so_far.too_small:
        return f"It cannot be told yet whether the messages pay: {unsure}"
    least = f" Only a gain of over {so_far.detectable:.0%} would show by now." if so_far.detectable else ""
    return f"The shop is too small to tell yet, with {so_far.held_out:,} held out: {unsure}{least}"


def _range(extra: Extra) -> str:
    return f"{rough_money(extra.low or 0)} to {rough_money(extra.high or 0)}"


def _standing_blocks(standing: Standing, *, facts: bool = True) -> list[Block]:
    blocks: list[Block] = []
    if (so_far := standing.so_far) and facts:
        figures = {
            f"Extra profit to {so_far.last_day}": rough_money(so_far.extra_profit.value),
            "Its 95% range": _range(so_far.extra_profit),
            "Cost of sending": money(so_far.cost),
            "Held out": f"{so_far.held_out:,} of {so_far.held_out + so_far.people:,}",
        }
        blocks.append(Facts(figures))
    if len(standing.curve) > 1:
        value, low, high = zip(*(dict(one.extra_profit).values() for one in standing.curve), strict=True)
        days, series = [str(one.last_day) for one in standing.curve], Series("Extra profit", value, low, high)
        blocks.append(Chart("line", "Extra profit to date, against the holdout", days, [series], "money"))
    if waiting := standing.waiting:
        days_sent = ", ".join(map(str, waiting))
        weeks = "week" if len(waiting) == 1 else "weeks"
        blocks.append(
            Text(f"Not counted or learnt from until all its orders are added: the {weeks} of {days_sent}.", "note")
        )
    if standing.worth:
        rows = [
            (one.message, *((rough_money(x.value), _range(x)) if (x := one.extra_profit) else (None, None)), one.sent)
            for one in standing.worth
        ]
        table = pl.DataFrame(rows, ["Message", "Extra profit", "95% range", "Sent"], orient="row")
        note = "Each is compared with those held out who would have had it, in the weeks of its sending only."
        blocks += [
            Table(table, "What each message has been worth"),
            Text(f"{note} The verdict is the total's.", "note"),
        ]
    return blocks


def _week_blocks(week: Week) -> list[Block]:
    unsent = week.push.unsent if week.push else 0
    budget = "" if week.budget is None else f" of {money(week.budget)}"
    figures = {
        "Get a message": show(week.people),
        "Best left alone" if week.budget is None else "Get none": show(
            week.drawn - week.held_out - week.people - unsent
        ),
        "Held out": show(week.held_out),
        "Cost of sending": money(week.cost) + budget,
    }
    rows = [
        (message.shown, reason, people)
        for message in week.messages
        for reason, people in _commonest(message.reasons) or [("Nobody gets it", 0)]
    ]
    blocks: list[Block] = [Facts(figures), Table(pl.DataFrame(rows, ["Message", "Why", "People"], orient="row"))]
    if unsent:
        blocks.append(Text(f"{unsent:,} more were drawn a message and never pushed.", "warning"))
    if not week.drawn:
        blocks = [Text("Nobody can be sent a message this week.", "warning")]
    if week.left_out:
        blocks.append(Text(f"Left out: {'; '.join(f'{one.label}, {one.people:,}' for one in week.left_out)}.", "note"))
    return blocks


def _commonest(reasons: dict[str, int]) -> list[tuple[str, int]]:
    ranked = list(reasons.items())
    if len(ranked) <= MOST_REASONS + 1:
        return ranked
    return [*ranked[:MOST_REASONS], ("Other reasons", sum(people for _, people in ranked[MOST_REASONS:]))]


def _weeks_table(weeks: list[Week]) -> Table:
    rows = [
        (
            str(week.start),
            str(week.sent or ("being pushed" if week.being_pushed else "not sent")),
            week.people,
            float(week.cost),
        )
        for week in weeks[::-1][:MOST_WEEKS]
    ]
    return Table(pl.DataFrame(rows, ["Week", "Sent", "Messages", "Cost"], orient="row"), formats={"Cost": "money"})
