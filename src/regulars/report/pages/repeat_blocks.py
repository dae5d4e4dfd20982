"""The charts and tables that `regulars repeat` and the Second order page share."""

import polars as pl

from regulars.core.blocks import Block, Chart, Details, Heading, Series, Table, Text
from regulars.repeat.findings import RankingFindings, RankingTest, RepeatTask, ReturnFindings

MODELS = {
    "blend": "Blend",
    "logistic": "Logistic regression",
    "network": "Three-layer network",
    "lightgbm": "LightGBM",
    "naive": "Naive rule",
}
NOT_A_CAUSE = Text(
    "Weight is a feature's share in telling buyers apart. These go with coming back, but need not cause it: only a "
    "test with a holdout can show that.",
    "note",
)
_PROMOTIONS = {
    "discount": "Bought at a discount",
    "full price": "Bought at full price",
    "sale day": "Bought on a sale day",
    "other day": "Bought on another day",
}
_PRICES = {"discount": "Paid less than the usual price", "full price": "Paid the usual price or more"}


def cases(question: RepeatTask) -> str:
    """What is counted. One person may be a new buyer of several merchants, brands or categories."""
    return "new buyers" if question.target == "shop" else f"pairs of a new buyer and a {question.target}"


def naive_words(question: RepeatTask) -> str:
    """What the naive rule goes by."""
    if question.target == "shop":
        return "the weeks since the first order"
    return f"how often the {question.target}'s earlier new buyers came back"


def verdict(ranking: RankingFindings, question: RepeatTask) -> Text:
    """How far the ranking can be trusted, in a sentence or two."""
    if not (test := ranking.test):
        return Text(
            "Too few past buyers came back, or stayed away, to test the ranking. Treat it as a guess.", "warning"
        )
    auc, naive = test.auc, f"naive rule ({naive_words(question)})"
    who = f"{auc.people:,} {cases(question)} " + (f"as of {test.day}" if test.day else "set aside")
    words = f"In a test on {who}, one who came back was ranked above one who did not {auc.value:.0%} of the time."
    if beaten := auc.caveats.get("overruled"):
        words += f" The ranking is by a {naive}, because that clearly beat the blend's {beaten['blend']:.0%}."
    elif ranking.name != "naive":
        words += f" A {naive} managed {test.of('naive')['auc']:.0%}"
        words += ", and any gap could be chance." if "like the naive rule" in auc.caveats else "."
    if "like a coin" in auc.caveats:
        return Text(f"{words} The ranking is not clearly better than tossing a coin.", "warning")
    return Text(words)


def tenths_chart(test: RankingTest, question: RepeatTask) -> Chart:
    """Predicted against actual, from the least likely tenth to the likeliest."""
    title = f"In the test: who came back{_within(question)}, by predicted chance"
    tenths = test.tenths["tenth"].cast(str)
    series = [Series("Came back", test.tenths["actual"]), Series("Predicted", test.tenths["predicted"], reference=True)]
    return Chart("bar", title, tenths, series, ".0%", "Tenth of buyers, from least likely to likeliest")


def scores_table(test: RankingTest) -> Table:
    """Each model's ranking and level."""
    interval = _intervals(test.scores["auc_low", "auc_high"], ".3f")
    data = test.scores.with_columns(pl.col("model").replace_strict(MODELS), interval=interval, rate=test.rate)
    levels = {"predicted": ("Predicted to return", ".1%"), "rate": ("Did return", ".1%")}
    return Table.of(data, model="Model", auc=("AUC", ".3f"), interval="95% interval", **levels)


def waiting_chart(found: ReturnFindings, title: str) -> list[Block]:
    """The share of new buyers back by each day; nothing if too few were watched."""
    days, back = found.waiting["day"], Series("Have come back", found.waiting["share"])
    return [Chart("line", title, days, [back], ".0%", "Days since the first purchase")] if len(days) else []


def signs_table(ranking: RankingFindings, count: int | None = None) -> Table:
    """The main features, with the share who came back at each end of them."""
    ends = {"when_low": ("Came back when low", ".0%"), "when_high": ("When high", ".0%")}
    return Table.of(ranking.signs[:count], label="Feature", **ends, share=("Weight", ".0%"))


def rates_table(title: str, what: str, groups: pl.DataFrame) -> Table:
    """Rows of `rate_intervals`, whose `group` is in words."""
    verdicts = pl.col("verdict").replace_strict({-1: "clearly lower", 0: "unclear", 1: "clearly higher"})
    data = groups.with_columns(verdicts, interval=_intervals(groups["low", "high"], ".0%"))
    doubt = {"interval": "95% interval", "verdict": "Against the average"}
    return Table.of(data, title, group=what, buyers="First purchases", rate=("Came back", ".1%"), **doubt)


def rates_chart(title: str, groups: pl.DataFrame, average: float) -> Chart:
    """Rows of `rate_intervals`, with their intervals."""
    rates = Series("Came back", groups["rate"], groups["low"], groups["high"])
    return Chart("hbar", f"{title} (average {average:.1%})", groups["group"], [rates], ".0%")


def first_products(found: ReturnFindings) -> list[Block]:
    """The products in a first purchase that were followed by another most and least often."""
    if not (products := found.products):
        return []
    clear = products.different
    words = (
        f"Of the {products.groups:,} products that {products.fewest} or more new buyers started with, "
        f"{f'{clear:,}' if clear else 'none'} clearly differ{'s' * (clear < 2)} from the average product in how often "
        f"the buyer came back{_within(found.question)}."
    )
    ranked: list[Block] = [
        rates_chart("First products most often followed by another purchase", products.best, products.average),
        rates_table("Least often followed by another", "First product", products.worst),
    ]
    folded = Details("Their order, which could be chance", ranked)
    return [Heading("First products"), Text(words), *(ranked if clear else [folded])]


def promotions(found: ReturnFindings) -> pl.DataFrame:
    """`found.promotions`, with each `group` in words."""
    words = _PROMOTIONS if found.question.discounts else _PROMOTIONS | _PRICES
    return found.promotions.with_columns(pl.col("group").replace(words))


def training_words(ranking: RankingFindings, question: RepeatTask) -> str:
    """Where the examples came from, and how they were tested."""
    source = (
        "the labels given"
        if question.labelled
        else f"{ranking.cutoffs} earlier days. On each, the buyers of the {question.recent} days before were described "
        "as they were then, and labelled by whether they bought again afterwards"
    )
    words = f"The model learnt from {ranking.examples:,} examples, taken from {source}."
    if not ranking.test:
        return words
    if ranking.test.day:
        return f"{words} For the test, all was fitted again on only what was known on {ranking.test.day}."
    why = "Labels are of one day" if question.labelled else "The history is too short to test on a later day"
    return f"{words} {why}, so a fifth of the customers were set aside for the test."


def _within(question: RepeatTask) -> str:
    """The horizon in words. Given labels do not state theirs."""
    return "" if question.labelled else f" within {question.horizon} days"


def _intervals(ends: pl.DataFrame, spec: str) -> pl.Series:
    return pl.Series([f"{low:{spec}} to {high:{spec}}" for low, high in ends.rows()], dtype=pl.String)
