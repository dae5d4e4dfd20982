"""This week: the campaigns that are worth starting, those that are running, and those too small to measure."""

from pathlib import Path

import polars as pl

from regulars.core.blocks import Advice, Block, Chart, Facts, Heading, Page, Series, Table, Text, show
from regulars.pipeline.agenda import DESIGNS, ODDS_RISE, Proposal
from regulars.report.shell import command

TITLE = "This week"
MOST_SHOWN = 3
_NOTHING = (
    "There is no list of people to act on, since that needs orders from identified customers over several weeks. "
    "Here is what each page found."
)
_SCALE = (
    f"The figures suppose that a message raises each person's odds of an order within {DESIGNS[0][1]} days by "
    f"{ODDS_RISE:.0%}. That adds little where an order is nearly sure, or nearly hopeless. It is no forecast: each "
    "campaign holds some people out at random, and a later build says what it really changed. A rise below the "
    "smallest that it could show may go unseen."
)
_NO_CONSENT = (
    "Your files do not say of all these people whether they agree to be mailed, so --dry-run only shows the plan. "
    "To write the list, put --consent FILE, --consented-only or --assume-consent in its place."
)
_METHOD = (
    "The other pages propose the lists. Each leaves out those who refused and those whom another list has taken. One "
    "is offered only if a holdout would probably detect a rise in orders of a half or less. The usual holdout and "
    "window are tried first, then holding out half, then eight weeks. In a large shop the counts come from a sample."
)


def week_page(proposals: list[Proposal] | None, pages: list[Page], shop: Path, *, money: bool) -> Page:
    """The proposals in the order given, each in the words and with the warnings of the page that it comes from."""
    if proposals is None:
        return Page(TITLE, "Nothing is proposed, since it could not be told who may be mailed when this was written.")
    if not proposals:
        return Page(TITLE, _NOTHING, [Text(f"{page.title}: {page.lead}") for page in pages])
    source = {name: page for page in pages for name in page.advice}
    advice = {name: page.advice[name] for name, page in source.items()}
    ready = [one for one in proposals if one.status == "ready"]
    shown, scale = ready[:MOST_SHOWN], f"Extra {'sales' if money else 'orders'} from 100 messages"
    spec = "rough money" if money else ".1f"
    blocks: list[Block] = []
    if len(ready) > 1:
        titles, sizes = [advice[one.action.name].title for one in ready], [100 * one.worth for one in ready]
        blocks.append(Chart("hbar", f"{scale}, if each worked equally well", titles, [Series(scale, sizes)], spec))
    blocks += [Text(_SCALE, "note")] * bool(ready)
    for rank, one in enumerate(shown, 1):
        title, why = advice[one.action.name]
        facts = {
            "People": show(one.people),
            scale: show(100 * one.worth, spec),
            f"Smallest rise that {one.days} days could show": show(one.lift, "+.0%"),
        }
        warnings = (Text(words, "warning") for words in source[one.action.name].warnings)
        blocks += [Heading(f"{rank}. {title}"), Text(why), *warnings, Facts(facts), _how(one, shop)]
    blocks += [Text(_NO_CONSENT, "note", in_app="")] * any(not one.consent_known for one in shown)
    if rest := [one for one in proposals if one not in shown]:
        rows = [(advice[one.action.name].title, one.matched, _why_not(one)) for one in rest]
        blocks += [Heading("Other lists")] * bool(shown)
        blocks.append(Table(pl.DataFrame(rows, ["List", "People", "How it stands"], orient="row")))
    return Page(TITLE, _lead(proposals, shown, advice), blocks, [Text(_METHOD)])


def _lead(proposals: list[Proposal], shown: list[Proposal], advice: dict[str, Advice]) -> str:
    if shown:
        title = advice[shown[0].action.name].title
        return f"Start here: {title[:1].lower()}{title[1:]} ({shown[0].people:,} people)."
    if running := sum(one.status == "running" for one in proposals):
        return f"Nothing new to start: {running} of these lists {'is' if running == 1 else 'are'} running."
    if any(2 * one.people < one.matched for one in proposals):
        return "Nothing new to start: too few customers are free to be mailed just now."
    return "No list is large enough for one campaign to show whether it worked."


def _how(one: Proposal, shop: Path) -> Block:
    return command("campaign plan", shop, "--name", one.name, *_flags(one), *["--dry-run"] * (not one.consent_known))


def _flags(one: Proposal) -> list[str]:
    words = one.action.audience.flags()
    words += ["--holdout", f"{one.holdout:g}"] * (one.holdout != DESIGNS[0][0])
    return words + ["--days", str(one.days)] * (one.days != DESIGNS[0][1])


def _why_not(one: Proposal) -> str:
    if one.status == "running":
        return f"Running, as {one.name}"
    if one.status == "ready":
        return f"Could be planned with {' '.join(_flags(one))}"
    if not one.people:
        return "All have refused, or are on another list"
    free = f"Only {one.people:,} are free to be mailed. " * (one.people < one.matched)
    return free + ("Too few to measure" if one.lift is None else f"A test would miss a rise under {one.lift:.0%}")
