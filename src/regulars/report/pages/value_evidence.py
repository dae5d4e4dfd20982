"""The Value page's evidence: the backtest, the paper's experiment and the method."""

import polars as pl

from regulars.core.blocks import Block, Chart, Details, Heading, Series, Table, Text, show
from regulars.core.days import day_of
from regulars.core.text import counted
from regulars.report.pages.value_words import amount, measure, unit
from regulars.value.findings import PastForecast, ValueFindings
from regulars.value.paper import PaperResult

FEWEST_FOR_DAYS = 200
"""Only a few of the customers are given a day, so with fewer its errors rest on a handful."""
_METHODS = {
    "model": "Regulars",
    "boosted": "Pareto/NBD with learned corrections",
    "pareto-nbd": "Plain Pareto/NBD",
    "bg-nbd": "Plain BG/NBD",
    "last-period": "Same as last period",
    "recent-pace": "Recent pace",
}
_VIEWS = {
    "steady": "Customers carry on as the base model expects",
    "recent": "The same, at the pace of recent weeks",
    "season": "The same, with last year's season and the growth since",
    "last_year": "Last year's sales × growth × known customers' share",
}
_CAVEATS = {
    "no season": " With under a year of history on that day, it could not foresee a season such as Christmas.",
    "sampled": " These totals are scaled up from a sample of {people:,}.",
    "simple rule": " There was too little data for a model on that day, so this tests the simple rule.",
}
_ERRORS = {
    "total_error": ("Error of the total", "+z.1%"),
    "mae": ("Average miss", "money"),
    "rmse": ("RMSE", "money"),
    "gini": ("Ranking by spend (Gini; 1 is best)", ".3f"),
    "auc": ("Who orders (AUC; 1 is best)", ".3f"),
}


def backtest_blocks(found: ValueFindings) -> list[Block]:
    """Last period's forecast against what happened."""
    heading = Heading("How good was last period's forecast?")
    if not (test := found.backtest):
        return [heading, Text("There is too little history to test it, so treat these figures as rough.")]
    methods, actual = test.methods.with_columns(pl.col("method").replace_strict(_METHODS)), test.actual
    story = (
        f"Using only what was known on {day_of(test.day)}, the same method expected "
        f"{amount(found, methods['total'][0], rough=True)} in the next {test.days} days from the "
        f"{counted(actual.people, 'customer')} you had then. It came to {amount(found, actual.value)}."
    )
    title = f"Total {measure(found)} from {day_of(test.day + 1)} to {found.as_of}"
    misses = Table.of(methods, "Each method's misses", method="Method", **_in_unit(found, _ERRORS))
    plain = methods.filter(~test.methods["method"].str.ends_with("nbd"))
    totals = Series(measure(found).capitalize(), [actual.value, *plain["total"]])
    return [
        heading,
        Text(story + "".join(_CAVEATS[name].format(**figures) for name, figures in actual.caveats.items())),
        Chart("hbar", title, ["What happened", *plain["method"]], [totals], "money" if found.money else ",.0f"),
        Details(
            "The backtest in figures",
            [misses, Text(_other_predictions(test)), *_calibration(found, test)],
            technical=True,
        ),
    ]


def _in_unit(found: ValueFindings, columns: dict[str, tuple[str, str]]) -> dict[str, tuple[str, str]]:
    return {name: (header, unit(found) if spec == "money" else spec) for name, (header, spec) in columns.items()}


def _other_predictions(test: PastForecast) -> str:
    text = (
        f"{test.inside:.0%} of customers landed inside their 80% range: {test.below:.0%} were below it and "
        f"{test.above:.0%} above. A range that starts at 0 cannot be undershot, so up to 90% inside is normal."
    )
    if test.day_errors and test.actual.people >= FEWEST_FOR_DAYS:
        ours, naive = test.day_errors
        if test.by_the_day is not None:
            text += f" Of those given a next order day, {test.by_the_day:.0%} had ordered by it, where half should."
        text += f" The day was missed by {ours:.1f} days on average,"
        text += f" against {naive:.1f} for one average gap after their last order."
    if test.margin_errors:
        ours, naive = test.margin_errors
        text += f" Margin was missed by {show(ours, 'money')} a customer,"
        text += f" against {show(naive, 'money')} with one rate for all."
    return text


def _calibration(found: ValueFindings, test: PastForecast) -> list[Block]:
    ranks, chances = [str(rank + 1) for rank in range(len(test.by_spend))], test.by_chance["chance"]
    spends = [Series("Forecast", test.by_spend["forecast"]), Series("Actual", test.by_spend["spend"])]
    shares = [Series("Ordered", test.by_chance["ordered"]), Series("If exactly right", chances, reference=True)]
    by_spend, spec = f"Forecast and actual {measure(found)} per customer", unit(found)
    by_chance, classes = "The chance given, against the share who ordered", test.by_class.reverse()
    each = _in_unit(found, {"forecast": ("Forecast each", "money"), "spend": ("Actual each", "money")})
    outcome = {"customers": ("Customers", ""), **each, "ordered": ("Ordered", ".0%")}
    return [
        Chart("bar", by_spend, ranks, spends, spec, "Groups, lowest forecast first"),
        Chart("line", by_chance, chances, shares, ".0%", "Chance of an order", ".0%"),
        Table.of(classes, "What each class of forecast went on to do", group="Class then", **outcome),
    ]


def paper_blocks(paper: PaperResult) -> list[Block]:
    """The forest's test, beside AdaBoost and the commonest class."""
    accuracy = pl.DataFrame({"Model": list(paper.accuracy), "Accuracy": list(paper.accuracy.values())})
    importance = Table(paper.importance.rename(str.capitalize).head(20), formats={"Importance": ".3f"})
    settings = ", ".join(f"{name} = {value}" for name, value in sorted(paper.best.items()))
    return [
        Heading("Classes by random forest (Win and Bo 2020)"),
        Text(
            f"Each class is the tuned forest's call for the next {paper.days} days, from the {2 * paper.days} "
            f"before. It was tested on {counted(paper.customers, 'customer')} in the last {paper.days} days."
        ),
        Table(accuracy, formats={"Accuracy": ".1%"}),
        Table(paper.by_class, "The tuned forest", dict.fromkeys(["Precision", "Recall", "F1"], ".2f")),
        Details("Features and settings", [importance, Text(f"The search chose {settings}.")]),
    ]


def method_blocks(found: ValueFindings) -> list[Block]:
    """How the forecast was made."""
    method = "pareto-nbd" if found.method == "boosted" and not found.corrected else found.method
    text = f"Method: {_METHODS[method]}. Orders on one day count as one visit, and refunds are taken off."
    if found.method == "boosted":
        text += (
            " Pareto/NBD estimates how often each customer orders and whether they have left, and Gamma-Gamma how much"
            " they spend each time. "
        ) + (
            "Small boosted trees and a regression, trained on earlier days of your own history, correct both for"
            " trends, regularity, refunds and last year's buying."
            if found.corrected
            else "There are too few customers to learn corrections."
        )
    if not found.money:
        text += " The file has no amounts, so orders are counted in place of money."
    if found.share < 1:
        text += f" It was fitted on {found.share:.1%} of the customers and applied to all."
    if found.levels is None:
        return [Text(text)]
    note = "The shop's total is forecast apart. Each view of it is weighted by how near it came in the past."
    if "season" not in found.levels["view"]:
        note += " With under a year of history, seasons such as Christmas cannot be foreseen."
    views = found.levels.with_columns(pl.col("view").replace_strict(_VIEWS))
    change = "Against the base model", "+z.0%"
    return [Text(text), Text(note), Table.of(views, view="View of the total", change=change, weight=("Weight", ".0%"))]
