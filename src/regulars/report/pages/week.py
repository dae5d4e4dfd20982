"""This week: the three actions with the most money at stake, out of those that the other pages propose."""

from collections.abc import Sequence
from pathlib import Path

from regulars.core.blocks import Action, Block, Chart, Facts, Heading, Page, Series, Text, show
from regulars.report.shell import quoted

SHOWN = 3


def week_page(pages: Sequence[Page], shop_path: str | Path) -> Page:
    """Each page's best action competes first, so that the three answer different questions."""
    ranked = [sorted((a for a in page.actions if a.people), key=_size, reverse=True) for page in pages]
    queue = sorted(((-place, _size(a), a) for own in ranked for place, a in enumerate(own)), key=lambda e: e[:2])
    actions = sorted((action for *_, action in queue[-SHOWN:]), key=_size, reverse=True)
    if not actions:
        return Page(
            title="This week",
            lead="There is no list of people to act on, since that needs orders from identified customers over "
            "several weeks. Here is what each page found.",
            blocks=[Text(text=f"{page.title}: {page.lead}") for page in pages],
        )
    blocks: list[Block] = [_chart(actions)]
    for rank, action in enumerate(actions, 1):
        facts = {"People": show(action.people)}
        if action.at_stake is not None:
            facts[action.stake[:1].upper() + action.stake[1:]] = show(action.at_stake, "money")
        blocks += [
            Heading(text=f"{rank}. {action.title}"),
            Text(text=action.why),
            Facts(values=facts),
            Text(text=action.command.replace("{shop}", quoted(shop_path)), tone="command"),
        ]
    note = (
        "Money at stake is not money gained. Each command sets a random holdout aside, so that "
        "“regulars campaign measure” can later tell what the mailing really changed. Nobody is listed "
        "without consent: if your files do not hold it, the command says how to give it."
    )
    method = (
        "Each page proposes lists of people. The best list of each page is ranked by its money at stake, or by its "
        "size when the file has no amounts. The lists may overlap, and the counts come before consent and holdouts."
    )
    return Page(
        title="This week",
        lead=f"Start here: {actions[0].title[:1].lower()}{actions[0].title[1:]} ({actions[0].people:,} people).",
        blocks=[*blocks, Text(text=note, tone="note")],
        method=[Text(text=method)],
    )


def _size(action: Action) -> tuple[float, int]:
    return action.at_stake or 0, action.people


def _chart(actions: list[Action]) -> Chart:
    money = all(action.at_stake is not None for action in actions)
    name = "Money at stake" if money else "People"
    sizes = Series(name=name, y=[action.at_stake if money else action.people for action in actions])
    return Chart(kind="hbar", title=name, x=[action.title for action in actions], series=[sizes], y_format=",.0f")
