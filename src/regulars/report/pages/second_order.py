"""Second order: how soon first orders are followed, which first products lead on, and who is likely to return."""

from pathlib import Path

import polars as pl

from regulars.core.blocks import Advice, Block, Details, Facts, Heading, Page, Text, show
from regulars.core.text import counted
from regulars.repeat.findings import RankingFindings, SecondOrderFindings
from regulars.report.pages import repeat_blocks as shared

_METHOD = (
    "A second order counts when it falls on a later day than the first. The curve is Kaplan and Meier's, so recent "
    "customers count for as long as they have been watched. The first tenth of the history is left out, since old "
    "customers look new there. The page “New customers” draws that line "
    "by the shop's usual gap, so its count differs."
)
_UNTESTED = "Too few past buyers came back, or stayed away, to tell which of these are likelier to."
_LOWER = "These chances are for those who have not come back yet, so they can be well below the rate above."
_TOO_FEW = "Too few customers are new to tell how soon a second order follows."
_NOT_A_CAUSE = "A difference shows who buys at such prices, and not that the price brought them back."
FEWEST_FOR_TENTHS = 200
SHORTEST_TOLD = 14
"""With few newcomers the curve ends within days, and its last point is no repeat rate."""


def pages(found: SecondOrderFindings, shop: Path) -> list[Page]:
    """The Second order page."""
    question, sample = found.question, f" It rests on a {found.share:.1%} sample of the customers." * (found.share < 1)
    page = Page(
        "Second order", _lead(found), shared.waiting_chart(found, "Time to the second order"), [Text(_METHOD + sample)]
    )
    if found.ranking:
        page.blocks += _who(found, found.ranking)
        page.method += _method(found, found.ranking)
    else:
        page.blocks.append(Text(f"No chances were predicted. {found.unscored}", "note"))
    page.blocks += shared.first_products(found)
    if len(found.promotions):
        page.blocks += [Heading("Promotions" if question.discounts else "Prices paid"), Text(_NOT_A_CAUSE, "note")]
        page.blocks.append(shared.rates_table("", "First order", shared.promotions(found)))
    for action in found.actions:
        chance = found.returners.select(pl.col("chance").dot("people") / pl.sum("people")).item()
        page.advice[action.name] = Advice(
            "Ask first-time customers for a second order",
            f"They ordered once, in the last {question.recent} days, and about {chance:.0%} of them will order "
            f"again in the next {question.horizon} if left alone.",
        )
    return [page]


def _lead(found: SecondOrderFindings) -> str:
    if not found.returned:
        return found.unscored or _TOO_FEW
    if found.days < min(found.question.horizon, SHORTEST_TOLD):
        return _TOO_FEW
    lead = (
        f"Going by {counted(found.returned.people, 'new customer')}, {found.returned.value:.0%} order again within "
        f"{counted(found.days, 'day')}"
    )
    return f"{lead}." if found.half_by is None else f"{lead}, and half of those do so by day {found.half_by}."


def _who(found: SecondOrderFindings, ranking: RankingFindings) -> list[Block]:
    facts = {f"Ordered once, in the last {found.question.recent} days": show(found.returners["people"].sum())}
    told_apart = ranking.test and "like a coin" not in ranking.test.auc.caveats
    for returner, chance, people in found.returners["returner", "chance", "people"].rows() if told_apart else []:
        facts[f"{'More' if returner == 'likely' else 'Less'} likely to return ({chance:.0%} chance)"] = show(people)
    blocks: list[Block] = [
        Heading(f"Who will order again in the next {found.question.horizon} days"),
        Facts(facts),
        shared.verdict(ranking, found.question) if ranking.test else Text(_UNTESTED, "note"),
    ]
    if told_apart and ranking.test:
        said, did = ranking.test.of(ranking.name)["predicted"], ranking.test.rate
        blocks.append(Text(f"In that test it expected {said:.0%} of them back, and {did:.0%} came. {_LOWER}"))
        how = "To mail either group, {} when you plan a campaign."
        blocks.append(Text(how.format("give --returner likely or unlikely"), in_app=how.format("choose it")))
    if told_apart and len(ranking.signs):
        blocks.append(Details("What goes with a second order", [shared.signs_table(ranking, 5), shared.NOT_A_CAUSE]))
    return blocks


def _method(found: SecondOrderFindings, ranking: RankingFindings) -> list[Block]:
    words = Text(
        f"The blend is of a logistic regression and LightGBM, on {ranking.features} features of the first order and "
        f"its products. Likely means above the average chance, {found.cut:.1%}. "
        + shared.training_words(ranking, found.question)
    )
    if not (test := ranking.test):
        return [words]
    tenths = [shared.tenths_chart(test, found.question)] * (test.auc.people >= FEWEST_FOR_TENTHS)
    return [words, shared.scores_table(test), *tenths]
