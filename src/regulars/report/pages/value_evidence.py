"""The Value page's evidence: the backtest, the paper's experiment and the method."""

import polars as pl

from regulars.core.blocks import Block, Chart, Details, Heading, Series, Table, Text, show
from regulars.core.days import YEAR, day_of
from regulars.report.pages.value_words import METHODS, amount, measure, people
from regulars.value.backtest import ValueBacktest
from regulars.value.level import LEVEL_METHODS
from regulars.value.model import ValueModel
from regulars.value.paper import PaperResult


def backtest_blocks(model: ValueModel) -> list[Block]:
    """Last period's forecast against what happened."""
    heading = Heading(text="How good was last period's forecast?")
    if not (test := model.backtest):
        return [heading, Text(text="There is too little history to test it, so treat these figures as rough.")]
    methods = {"Regulars": test.model, METHODS["last-period"]: test.last_period, METHODS["bg-nbd"]: test.bg_nbd}
    totals = [test.spend / model.share, *(found.total / model.share for found in methods.values())]
    errors = pl.DataFrame(
        [
            (
                name,
                found.total / test.spend - 1 if test.spend > 0 else None,
                found.mae,
                found.rmse,
                found.gini,
                found.auc,
            )
            for name, found in methods.items()
        ],
        ["Method", "Error of the total", "Average miss", "RMSE", "Ranking by spend (Gini)", "Who orders (AUC)"],
        orient="row",
    )
    formats = dict(zip(errors.columns[1:], ["+z.1%", "money", "money", ".3f", ".3f"], strict=True))
    story = (
        f"Using only what was known on {day_of(test.day)}, the same method expected {amount(model, totals[1])} in the "
        f"next {test.days} days from the {people(round(test.customers / model.share))} you had then. "
        f"It came to {amount(model, totals[0])}."
    )
    if test.day - model.start + 1 < YEAR:
        story += " With under a year of history on that day, it could not foresee a season such as Christmas."
    if model.share < 1:
        story += f" These totals are scaled up from a sample of {test.customers:,}."
    if test.method != model.predictor.model.method:
        story += " There was too little data for a model on that day, so this tests the simple rule."
    return [
        heading,
        Text(text=story),
        Chart(
            kind="hbar",
            title=f"Total {measure(model)} from {day_of(test.day + 1)} to {day_of(model.today)}",
            x=["What happened", *methods],
            series=[Series(name=measure(model).capitalize(), y=totals)],
            y_format=",.0f",
        ),
        Table(title="Misses per customer (lower is better) and ranking (1 is perfect)", data=errors, formats=formats),
        Text(text=_other_predictions(test)),
        *_calibration(model, test),
    ]


def _other_predictions(test: ValueBacktest) -> str:
    text = (
        f"{1 - test.below - test.above:.0%} of customers landed inside their 80% range: {test.below:.0%} were below it "
        f"and {test.above:.0%} above. A range that starts at 0 cannot be undershot, so up to 90% inside is normal."
    )
    if test.day_errors:
        ours, naive = test.day_errors
        text += f" For those who ordered, the day was missed by {ours:.1f} days on average,"
        text += f" against {naive:.1f} for one average gap after their last order."
    if test.margin_errors:
        ours, naive = test.margin_errors
        text += f" Margin was missed by {show(ours, 'money')} a customer,"
        text += f" against {show(naive, 'money')} with one rate for all."
    return text


def _calibration(model: ValueModel, test: ValueBacktest) -> list[Block]:
    by_spend, by_chance = test.by_spend, test.by_chance
    classes = test.by_class.reverse().select(
        pl.col("group").cast(pl.String).alias("Class then"),
        pl.col("forecast").alias("Forecast each"),
        pl.col("spend").alias("Actual each"),
        pl.col("ordered").alias("Ordered"),
    )
    formats = {"Forecast each": "money", "Actual each": "money", "Ordered": ".0%"}
    return [
        Chart(
            kind="bar",
            title=f"Forecast and actual {measure(model)} per customer",
            x=[str(rank + 1) for rank in range(len(by_spend))],
            series=[
                Series(name="Forecast", y=list(by_spend["forecast"])),
                Series(name="Actual", y=list(by_spend["spend"])),
            ],
            x_title="Groups, lowest forecast first",
            y_format=",.0f" if model.money else ",.1f",
        ),
        Chart(
            kind="line",
            title="The chance given, against the share who ordered",
            x=list(by_chance["chance"]),
            series=[
                Series(name="Ordered", y=list(by_chance["ordered"])),
                Series(name="If exactly right", y=list(by_chance["chance"]), reference=True),
            ],
            x_title="Chance of an order",
            x_format=".0%",
            y_format=".0%",
        ),
        Table(title="What each class of forecast went on to do", data=classes, formats=formats),
    ]


def paper_blocks(paper: PaperResult) -> list[Block]:
    """The forest's test, beside AdaBoost and the commonest class."""
    accuracy = pl.DataFrame({"Model": list(paper.accuracy), "Accuracy": list(paper.accuracy.values())})
    importance = paper.importance.rename(str.capitalize).head(20)
    settings = ", ".join(f"{name} = {value}" for name, value in sorted(paper.best.items()))
    return [
        Heading(text="Classes by random forest (Win and Bo 2020)"),
        Text(
            text=f"Each class is the tuned forest's call for the next {paper.days} days, from the {2 * paper.days} "
            f"before. It was tested on {people(paper.customers)} in the last {paper.days} days."
        ),
        Table(data=accuracy, formats={"Accuracy": ".1%"}),
        Table(
            title="The tuned forest", data=paper.by_class, formats=dict.fromkeys(["Precision", "Recall", "F1"], ".2f")
        ),
        Details(
            title="Features and settings",
            blocks=[Table(data=importance, formats={"Importance": ".3f"}), Text(text=f"The search chose {settings}.")],
        ),
    ]


def method_blocks(model: ValueModel) -> list[Block]:
    """How the forecast was made."""
    fitted = model.predictor.model
    text = f"Method: {METHODS[model.method]}. Orders on one day count as one visit, and refunds are taken off."
    if model.method == "boosted":
        text += (
            " Pareto/NBD estimates how often each customer orders and whether they have left, and Gamma-Gamma how much"
            " they spend each time. "
        ) + (
            "Small boosted trees and a regression, trained on earlier days of your own history, correct both for"
            " trends, regularity, refunds and last year's buying."
            if fitted.corrections
            else "There are too few customers to learn corrections."
        )
    if not model.money:
        text += " The file has no amounts, so orders are counted in place of money."
    if model.share < 1:
        text += f" It was fitted on {model.share:.1%} of the customers and applied to all."
    blocks: list[Block] = [Text(text=text)]
    if (level := fitted.spend_level) and model.method == "boosted":
        rows = [(LEVEL_METHODS[name], factor - 1, level.weights[name]) for name, factor in level.factors.items()]
        views = pl.DataFrame(rows, ["View of the total", "Against the base model", "Weight"], orient="row")
        note = "The shop's total is forecast apart. Each view of it is weighted by how near it came in the past."
        if "season" not in level.factors:
            note += " With under a year of history, seasons such as Christmas cannot be foreseen."
        blocks += [Text(text=note), Table(data=views, formats={"Against the base model": "+z.0%", "Weight": ".0%"})]
    return blocks
