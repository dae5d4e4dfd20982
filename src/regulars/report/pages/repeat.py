"""The report of `regulars repeat`: who comes back, why, where one-time buyers come from, and the models compared."""

import polars as pl

from regulars.core.blocks import Block, Chart, Details, Facts, Heading, Page, Series, Table, Text, show
from regulars.repeat.backtest import RepeatBacktest
from regulars.repeat.cohorts import FEWEST_BUYERS, rate_intervals
from regulars.repeat.feature_specs import entity_words, plural
from regulars.repeat.study import RepeatStudy
from regulars.report.pages import repeat_blocks as shared

MEASURES = {"accuracy": "Accuracy", "precision": "Precision", "recall": "Recall", "f1": "F1"}


def repeat_pages(study: RepeatStudy, names: pl.Series) -> list[Page]:
    """`names` are the products'."""
    return [_who(study), _why(study), _bargains(study, names), _models(study)]


def repeat_brief(study: RepeatStudy) -> list[Block]:
    """What a terminal or notebook shows."""
    blocks: list[Block] = [Text(text=_lead(study)), shared.verdict(study.fitted, study.question)]
    if test := study.fitted.backtest:
        blocks += [Heading(text="The models, with the two classes weighing the same"), _decisions(test, "_balanced")]
    return [*blocks, Heading(text="What goes with coming back"), shared.signs_table(study.fitted.explanation, 5)]


def _lead(study: RepeatStudy) -> str:
    question = study.question
    who = "pairs asked about" if question.listed else f"new buyers of the last {question.recent} days"
    where = "" if question.target == "shop" else f" from the same {question.target}"
    when = "" if question.labelled else f" in the next {question.horizon} days"
    return (
        f"Of the {study.pairs:,} {who}, about {study.expected:,.0f} ({study.expected / study.pairs:.1%}) are expected "
        f"to buy again{where}{when}."
    )


def _who(study: RepeatStudy) -> Page:
    fitted, question = study.fitted, study.question
    blocks: list[Block] = [shared.verdict(fitted, question)]
    if test := fitted.backtest:
        tenths = test.tenths.filter(model=fitted.name)["actual"]
        facts = {
            "Likeliest tenth": tenths[-1],
            "All tested": test.returned / test.pairs,
            "Least likely tenth": tenths[0],
        }
        blocks += [
            shared.tenths_chart(test, fitted.name, question),
            Facts(values={f"{label}: came back": show(share, ".1%") for label, share in facts.items()}),
        ]
    blocks += [Text(text=warning, tone="warning") for warning in study.warnings()]
    if not question.labelled:
        blocks += shared.waiting_chart(study.cohorts, question.horizon, "How soon new buyers come back")
    blocks.append(
        Text(text="pairs.csv, beside this report, lists every pair with its chance and its three main reasons.")
    )
    method = (
        f"A buyer counts once for each {question.target} that is new to them. " * (question.target != "shop")
        + shared.training_words(fitted, question)
        + f" Chances are calibrated so that the latest examples average the expected rate, {fitted.model.rate:.1%}."
    )
    return Page(title="Who comes back", lead=_lead(study), blocks=blocks, method=[Text(text=method)])


def _why(study: RepeatStudy) -> Page:
    explanation, test = study.fitted.explanation, study.fitted.backtest
    top, features = shared.leading(explanation, 1), explanation.features
    if top.is_empty() or (test and test.of(study.fitted.name)["auc_low"] <= 0.5):
        lead = "No behaviour clearly tells who comes back, so what follows could be chance."
    else:
        row = top.row(0, named=True)
        lead = (
            f"The strongest sign is “{row['label']}”: {row['when_high']:.0%} came back where it was high, and "
            f"{row['when_low']:.0%} where it was low."
        )
    listed = features.select(Feature="name", Family="family", Meaning="description", Weight="share")
    groups = features.n_unique(["entity", "measure"])
    method = (
        "The model's log-odds are imitated by a sum of one straight line per feature, each sloping the way that its "
        f"feature does alone. That reproduces {explanation.fidelity:.0%} of their variance. A feature's weight is its "
        "share of that, and a pair's reasons are its largest terms. Low and high are the lowest and highest fifth of "
        "past buyers, and the shares who came back are counted, not modelled."
    )
    return Page(
        title="Why",
        lead=lead,
        blocks=[
            *_signs_chart(shared.leading(explanation, 6)),
            shared.signs_table(explanation, 12),
            Text(text=shared.NOT_A_CAUSE, tone="note"),
            _weights(features, pl.col("family"), "Weight by family of features"),
            _weights(features, pl.Series(list(map(entity_words, features["entity"]))), "Weight by what is described"),
            Details(
                title=f"All {len(features)} features, in {groups} groups",
                blocks=[Table(data=listed, formats={"Weight": ".1%"})],
            ),
        ],
        method=[Text(text=method)],
    )


def _signs_chart(signs: pl.DataFrame) -> list[Block]:
    series = [
        Series(name="Where it was high", y=signs["when_high"].to_list()),
        Series(name="Where it was low", y=signs["when_low"].to_list(), reference=True),
    ]
    title = "Who came back, by the main signs"
    chart = Chart(kind="hbar", title=title, x=signs["label"].to_list(), series=series, y_format=".0%")
    return [chart] if len(signs) else []


def _weights(features: pl.DataFrame, by: pl.Expr | pl.Series, title: str) -> Chart:
    sums = features.with_columns(by=by).group_by("by").agg(pl.col("share").sum().round(6))
    sums = sums.sort("share", "by", descending=[True, False])
    series = [Series(name="Weight", y=sums["share"].to_list())]
    return Chart(kind="hbar", title=title, x=sums["by"].to_list(), series=series, y_format=".0%")


def _bargains(study: RepeatStudy, names: pl.Series) -> Page:
    cohorts, question, findings = study.cohorts, study.question, []
    blocks: list[Block] = []
    if len(targets := rate_intervals(cohorts.by_target, cohorts.average)) > 1:
        (best, worst), what = shared.extremes(targets), question.target.capitalize()
        low = int((targets["verdict"] < 0).sum())
        findings.append(
            f"Of the {len(targets):,} {plural(question.target)} with {FEWEST_BUYERS} or more past new buyers, "
            f"{f'{low:,}' if low else 'none'} clearly keep{'s' * (low < 2)} fewer of them than the average, "
            f"{cohorts.average:.1%}."
        )
        named = worst.with_columns(group=f"{what} " + pl.col("group"))
        blocks += [
            shared.rates_chart("Where new buyers come back least", named, cohorts.average),
            shared.rates_table("Where they come back most", what, best),
            Text(text="targets.csv, beside this report, has them all."),
        ]
    if len(promoted := shared.promotions(cohorts)):
        one, other = promoted.head(2).iter_rows(named=True)
        findings.append(
            f"Of those who first {one['group'].lower()}, {one['rate']:.1%} came back, against "
            f"{other['rate']:.1%} of the rest."
        )
        blocks += [Heading(text="Promotions"), shared.rates_chart("By first purchase", promoted, cohorts.average)]
    if len(days := rate_intervals(cohorts.sale_days(), cohorts.average)):
        days = days.sort("buyers", "group", descending=True).head(shared.SHOWN).sort("group")
        blocks.append(shared.rates_table("The largest sale days", "Day", days))
    blocks += shared.first_products(cohorts, names, question)
    counted = "labelled pairs" if question.labelled else f"new buyers who have had {question.horizon} days to come back"
    method = (
        f"These are counts of {counted}. A sale day is one with twice the new buyers of a busy day in the four "
        "weeks before. A discount is over 5% off the whole purchase, by the discount column or the usual prices. "
        "Intervals are Clopper and Pearson's, and “clearly” allows for the number of groups compared. A low rate may "
        "also mean goods that are seldom needed twice."
    )
    lead = (
        " ".join(findings) or "No merchant, discount or sale day has enough past new buyers to compare with the rest."
    )
    return Page(title="One-time buyers", lead=lead, blocks=blocks, method=[Text(text=method)])


def _decisions(test: RepeatBacktest, suffix: str) -> Table:
    measures = {header: pl.col(name + suffix) for name, header in MEASURES.items()}
    data = test.scores.select(Model=pl.col("model").replace_strict(shared.MODELS), AUC="auc", **measures)
    return Table(data=data, formats=dict.fromkeys(data.columns, ".3f"))


def _models(study: RepeatStudy) -> Page:
    fitted, question = study.fitted, study.question
    if not (test := fitted.backtest):
        return Page(title="Models", lead=shared.verdict(fitted, question).text)
    network, logistic, scores = test.of("network"), test.of("logistic"), test.scores
    wins = sum(network[f"{name}_balanced"] > logistic[f"{name}_balanced"] for name in MEASURES)
    lead = (
        f"The model in use ({shared.MODELS[fitted.name]}) has AUC {test.of(fitted.name)['auc']:.3f}. "
        f"The paper found its network ahead of logistic regression on all four measures; here it leads on "
        f"{wins or 'none'} of them."
    )
    aucs = Series(
        name="AUC", y=scores["auc"].to_list(), low=scores["auc_low"].to_list(), high=scores["auc_high"].to_list()
    )
    models = [shared.MODELS[name] for name in scores["model"]]
    method = (
        "The logistic regression and the network follow the paper: features scaled to 0–1, and as many buyers who came "
        "back as who did not. LightGBM sees every row. The blend weighs the log-odds of the network, LightGBM and a "
        f"logistic regression on every row. The naive rule goes by {shared.naive_words(question)}. A buyer is called a "
        "returner when their chance is above the average, which is where a model of balanced classes says one half. "
    )
    return Page(
        title="Models",
        lead=lead,
        blocks=[
            Chart(kind="hbar", title="AUC in the test (0.5 is chance)", x=models, series=[aucs], y_format=".2f"),
            shared.scores_table(test),
            Heading(text="The paper's comparison, with the two classes weighing the same"),
            _decisions(test, "_balanced"),
            Heading(text=f"The same on buyers as they come: {test.returned:,} of {test.pairs:,} returned"),
            _decisions(test, ""),
        ],
        method=[Text(text=method + shared.training_words(fitted, question))],
    )
