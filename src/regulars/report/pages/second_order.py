"""Second order: how soon first orders are followed, which first products lead on, and who is likely to return."""

import polars as pl

from regulars.core.blocks import Action, Block, Facts, Heading, Page, Table, Text, show
from regulars.repeat.second_order import SecondOrder
from regulars.repeat.study import RepeatFit, RepeatTask
from regulars.report.pages import repeat_blocks as shared


def second_order_page(result: SecondOrder, audiences: pl.DataFrame, names: pl.Series, *, money: bool) -> Page:
    """`audiences` has the `people`, mean `chance` and `spend` of each kind of `returner`; `names` are the products'."""
    question, cohorts, fitted = result.question, result.cohorts, result.fitted
    blocks = shared.waiting_chart(cohorts, question.horizon, "Time to the second order")
    method = (
        "A second order counts when it falls on a later day than the first. The curve is Kaplan and Meier's, so recent "
        "customers count for as long as they have been watched. The first tenth of the history is left out, since old "
        "customers look new there."
    )
    method += f" It rests on a {result.share:.1%} sample of the customers." if result.share < 1 else ""
    methods: list[Block] = [Text(text=method)]
    if fitted:
        blocks += _who(fitted, question, audiences)
        methods += _method(fitted, result)
    else:
        blocks.append(Text(text=f"No chances were predicted. {result.unscored}", tone="note"))
    blocks += shared.first_products(cohorts, names, question)
    if len(promoted := shared.promotions(cohorts)):
        blocks += [Heading(text="Promotions"), shared.rates_table("", "First order", promoted)]
    actions = [
        Action(
            title="Ask first-time customers for a second order",
            why=f"They ordered once, in the last {question.recent} days, and only about {row['chance']:.0%} of them "
            f"will order again in the next {question.horizon} if left alone.",
            people=row["people"],
            at_stake=row["spend"] if money else None,
            stake="spent on their first orders",
            command=f"regulars campaign plan {{shop}} --name second-order-{question.as_of} --returner unlikely",
        )
        for row in audiences.filter(returner="unlikely").iter_rows(named=True)
    ]
    return Page(title="Second order", lead=_lead(result), blocks=blocks, method=methods, actions=actions)


def _lead(result: SecondOrder) -> str:
    cohorts, curve = result.cohorts, result.cohorts.came_back()
    days = min(result.question.horizon, curve["day"][-1]) if len(curve) else 0
    if not days:
        return result.unscored or "Too few customers are new to tell how soon a second order follows."
    (share,) = cohorts.back_by([days])
    lead = f"{share:.0%} of new customers order again within {days} day{'s' * (days > 1)}"
    if not share:
        return f"{lead}."
    half = curve.filter(pl.col("share") >= share / 2)["day"][0]
    return f"{lead}, and half of those do so by day {half}."


def _who(fitted: RepeatFit, question: RepeatTask, audiences: pl.DataFrame) -> list[Block]:
    facts = {f"Ordered once, in the last {question.recent} days": show(audiences["people"].sum())}
    for row in audiences.iter_rows(named=True):
        side = "More" if row["returner"] == "likely" else "Less"
        facts[f"{side} likely to return ({row['chance']:.0%} chance)"] = show(row["people"])
    blocks: list[Block] = [
        Heading(text=f"Who will order again in the next {question.horizon} days"),
        Facts(values=facts),
        shared.verdict(fitted, question),
        Text(
            text="To mail either group, with a holdout, give --returner likely or unlikely to regulars campaign plan."
        ),
    ]
    signs: Table = shared.signs_table(fitted.explanation, 5)
    if len(signs.data) and fitted.backtest and fitted.backtest.of(fitted.name)["auc_low"] > 0.5:
        blocks += [Heading(text="What goes with a second order"), signs, Text(text=shared.NOT_A_CAUSE, tone="note")]
    return blocks


def _method(fitted: RepeatFit, result: SecondOrder) -> list[Block]:
    words = (
        f"The blend is of a logistic regression and LightGBM, on {len(fitted.model.scaler.columns)} features of the "
        f"first order and its products. Likely means above the average chance, {result.average:.1%}. "
    )
    blocks: list[Block] = [Text(text=words + shared.training_words(fitted, result.question))]
    if test := fitted.backtest:
        blocks += [shared.scores_table(test), shared.tenths_chart(test, fitted.name, result.question)]
    return blocks
