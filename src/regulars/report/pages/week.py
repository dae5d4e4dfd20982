"""This week: the actions with the most money at stake, out of those that the other pages propose."""

from pathlib import Path

from regulars.analysis import Action
from regulars.core.blocks import Block, Chart, Facts, Heading, Page, Series, Text, show
from regulars.report.shell import plan_command

_NOTHING = (
    "There is no list of people to act on, since that needs orders from identified customers over several weeks. "
    "Here is what each page found."
)
_NOT_A_GAIN = (
    "Money at stake is not money gained. Each command sets a random holdout aside, so that “regulars campaign "
    "measure” can later tell what the mailing really changed. Nobody is listed without consent: if your files do not "
    "hold it, the command says how to give it."
)
_METHOD = (
    "Each page proposes lists of people. The best list of each page is ranked by its money at stake, or by its size "
    "when the file has no amounts. The lists may overlap, and the counts come before consent and holdouts."
)


def week_page(actions: list[Action], pages: list[Page], shop: Path) -> Page:
    """The actions in the order given, each in the words of the page that proposes it."""
    if not actions:
        return Page("This week", _NOTHING, [Text(f"{page.title}: {page.lead}") for page in pages])
    advice = {name: words for page in pages for name, words in page.advice.items()}
    titles = [advice[one.name].title for one in actions]
    stakes = [one.at_stake.value for one in actions if one.at_stake]
    money = len(stakes) == len(actions)
    sizes = Series("Money at stake", stakes) if money else Series("People", [one.people for one in actions])
    blocks: list[Block] = [Chart("hbar", sizes.name, titles, [sizes], ",.0f")]
    for rank, action in enumerate(actions, 1):
        title, why, stake = advice[action.name]
        facts = {"People": show(action.people)}
        if action.at_stake:
            facts[stake] = show(action.at_stake.value, "money")
        blocks += [Heading(f"{rank}. {title}"), Text(why), Facts(facts), plan_command(shop, action)]
    lead = f"Start here: {titles[0][:1].lower()}{titles[0][1:]} ({actions[0].people:,} people)."
    return Page("This week", lead, [*blocks, Text(_NOT_A_GAIN, "note")], [Text(_METHOD)])
