"""The charts and tables that `regulars repeat` and the Second order page share."""

import numpy as np
import polars as pl

from regulars.core.blocks import Block, Chart, Heading, Series, Table, Text
from regulars.repeat.backtest import RepeatBacktest
from regulars.repeat.cohorts import FEWEST_BUYERS, ReturnCohorts, rate_intervals
from regulars.repeat.explain import Explanation
from regulars.repeat.study import RepeatFit, RepeatTask

MODELS = {
    "blend": "Blend",
    "logistic": "Logistic regression",
    "network": "Three-layer network",
    "lightgbm": "LightGBM",
    "naive": "Naive rule",
}
SHOWN = 8
NOT_A_CAUSE = (
    "Weight is a feature's share in telling buyers apart. These go with coming back, but need not cause it: only a "
    "test with a holdout can show that."
)


def naive_words(question: RepeatTask) -> str:
    """What the naive rule goes by."""
    if question.target == "shop":
        return "the weeks since the first order"
    return f"how often the {question.target}'s earlier new buyers came back"


def within(question: RepeatTask) -> str:
    """The horizon in words. Given labels do not state theirs."""
    return "" if question.labelled else f" within {question.horizon} days"


def verdict(fitted: RepeatFit, question: RepeatTask) -> Text:
    """How far the ranking can be trusted, in a sentence or two."""
    if not (test := fitted.backtest):
        words = "Too few past buyers came back, or stayed away, to test the ranking. Treat it as a guess."
        return Text(text=words, tone="warning")
    ours, naive = test.of(fitted.name), test.of("naive")
    who = f"the {test.pairs:,} buyers who were new on {test.day}" if test.day else f"{test.pairs:,} buyers set aside"
    words = f"In a test on {who}, one who came back was ranked above one who did not {ours['auc']:.0%} of the time."
    if fitted.overruled:
        words += f" The ranking is by a naive rule ({naive_words(question)}), because that clearly beat the blend's "
        words += f"{test.of('blend')['auc']:.0%}."
    elif fitted.name != "naive":
        words += f" A naive rule ({naive_words(question)}) managed {naive['auc']:.0%}"
        words += ", and any gap could be chance." if abs(ours["gain"]) <= 2 * ours["gain_error"] else "."
    if ours["auc_low"] <= 0.5:
        return Text(text=f"{words} The ranking is not clearly better than tossing a coin.", tone="warning")
    return Text(text=words)


def tenths_chart(test: RepeatBacktest, name: str, question: RepeatTask) -> Chart:
    """Predicted against actual, from the least likely tenth to the likeliest."""
    tenths = test.tenths.filter(model=name)
    return Chart(
        kind="bar",
        title=f"In the test: who came back{within(question)}, by predicted chance",
        x=[str(tenth) for tenth in tenths["tenth"]],
        series=[
            Series(name="Came back", y=tenths["actual"].to_list()),
            Series(name="Predicted", y=tenths["predicted"].to_list(), reference=True),
        ],
        x_title="Tenth of buyers, from least likely to likeliest",
        y_format=".0%",
    )


def scores_table(test: RepeatBacktest) -> Table:
    """Each model's ranking and level."""
    data = test.scores.select(
        pl.col("model").replace_strict(MODELS).alias("Model"),
        pl.col("auc").alias("AUC"),
        _intervals(test.scores["auc_low", "auc_high"], ".3f"),
        pl.col("predicted").alias("Predicted to return"),
        pl.lit(test.returned / test.pairs).alias("Did return"),
    )
    return Table(data=data, formats={"AUC": ".3f", "Predicted to return": ".1%", "Did return": ".1%"})


def waiting_chart(cohorts: ReturnCohorts, horizon: int, title: str) -> list[Block]:
    """The share of new buyers back by each day; nothing if too few were watched."""
    curve = cohorts.came_back()
    last = min(curve["day"][-1], max(365, horizon)) if len(curve) else 0
    if last < 2:
        return []
    days = np.unique(np.linspace(0, last, 61).round()).tolist()
    series = Series(name="Have come back", y=cohorts.back_by(days))
    return [
        Chart(
            kind="line", title=title, x=days, series=[series], x_title="Days since the first purchase", y_format=".0%"
        )
    ]


def leading(explanation: Explanation, count: int) -> pl.DataFrame:
    """The features with the largest shares whose direction the outcomes bear out."""
    borne_out = (pl.col("when_high") - pl.col("when_low")) * pl.col("direction") > 0
    table = explanation.features.filter(borne_out & (pl.col("share") > 0))
    return table.sort("share", descending=True, maintain_order=True).head(count)


def signs_table(explanation: Explanation, count: int) -> Table:
    """The main features, with the share who came back at each end of them."""
    columns = {"label": "Feature", "when_low": "Came back when low", "when_high": "When high", "share": "Weight"}
    data = leading(explanation, count).select(*columns).rename(columns)
    return Table(data=data, formats=dict.fromkeys(list(columns.values())[1:], ".0%"))


def rates_table(title: str, what: str, groups: pl.DataFrame) -> Table:
    """Rows of `judged`, whose `group` is in words."""
    verdicts = {-1: "clearly lower", 0: "unclear", 1: "clearly higher"}
    data = groups.select(
        pl.col("group").alias(what),
        pl.col("buyers").alias("New buyers"),
        pl.col("rate").alias("Came back"),
        _intervals(groups["low", "high"], ".0%"),
        pl.col("verdict").replace_strict(verdicts).alias("Against the average"),
    )
    return Table(title=title, data=data, formats={"Came back": ".1%"})


def _intervals(ends: pl.DataFrame, spec: str) -> pl.Series:
    return pl.Series("95% interval", [f"{low:{spec}} to {high:{spec}}" for low, high in ends.rows()], pl.String)


def extremes(groups: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Of `judged` groups, the surely best and the surely worst, with none in both."""
    best = groups.head(min(SHOWN, (len(groups) + 1) // 2))
    worst = groups.slice(len(best)).sort("high", "group").head(SHOWN)
    return best.sort("rate", descending=True, maintain_order=True), worst.sort("rate", maintain_order=True)


def rates_chart(title: str, groups: pl.DataFrame, average: float) -> Chart:
    """Rows of `judged`, with their intervals."""
    rates = Series(
        name="Came back", y=groups["rate"].to_list(), low=groups["low"].to_list(), high=groups["high"].to_list()
    )
    title = f"{title} (average {average:.1%})"
    return Chart(kind="hbar", title=title, x=groups["group"].to_list(), series=[rates], y_format=".0%")


def first_products(cohorts: ReturnCohorts, names: pl.Series, question: RepeatTask) -> list[Block]:
    """The products in a first purchase that were followed by another most and least often."""
    groups = rate_intervals(cohorts.by_item, cohorts.item_average)
    if len(groups) < 2:
        return []
    best, worst = extremes(groups.with_columns(group=names.gather(groups["group"])))
    clear = int((groups["verdict"] != 0).sum())
    words = (
        f"Of the {len(groups):,} products that {FEWEST_BUYERS} or more new buyers started with, "
        f"{f'{clear:,}' if clear else 'none'} clearly differ{'s' * (clear < 2)} from the average product in how often "
        f"the buyer came back{within(question)}.{'' if clear else ' The order below could be chance.'}"
    )
    return [
        Heading(text="First products"),
        Text(text=words),
        rates_chart("First products most often followed by another purchase", best, cohorts.item_average),
        rates_table("Least often followed by another", "First product", worst),
    ]


def promotions(cohorts: ReturnCohorts) -> pl.DataFrame:
    """`judged` rows for discounted against full-price first purchases, and sale days against the rest."""
    sale = pl.col("group").is_in(cohorts.sale_days()["group"].to_physical().implode())
    splits = (
        (cohorts.by_discount, pl.col("group"), "Bought at a discount", "Bought at full price"),
        (cohorts.by_day, sale, "Bought on a sale day", "Bought on another day"),
    )
    tables = []
    for table, condition, yes, no in splits:
        sides = (
            table.with_columns(group=pl.when(condition).then(pl.lit(yes)).otherwise(pl.lit(no))).group_by("group").sum()
        )
        rated = rate_intervals(sides, cohorts.average).sort(pl.col("group") == no)
        tables.append(rated if len(rated) == 2 else rated.clear())
    return pl.concat(tables)


def training_words(fitted: RepeatFit, question: RepeatTask) -> str:
    """Where the examples came from, and how they were tested."""
    source = (
        "the labels given"
        if question.labelled
        else f"{fitted.cutoffs} earlier days. On each, the buyers of the {question.recent} days before were described "
        "as they were then, and labelled by whether they bought again afterwards"
    )
    words = f"The model learnt from {fitted.examples:,} examples, taken from {source}."
    if not fitted.backtest:
        return words
    if fitted.backtest.day:
        return f"{words} For the test, all was fitted again on only what was known on {fitted.backtest.day}."
    why = "Labels are of one day" if question.labelled else "The history is too short to test on a later day"
    return f"{words} {why}, so a fifth of the customers were set aside for the test."
