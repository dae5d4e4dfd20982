"""The report of `regulars repeat`: who comes back, why, where one-time buyers come from, and the models compared."""

import polars as pl

from regulars.core.blocks import Block, Chart, Details, Facts, Heading, Page, Series, Table, Text, show
from regulars.repeat.feature_specs import plural
from regulars.repeat.findings import PairFindings, RankingTest
from regulars.report.pages import repeat_blocks as shared

_MEASURES = {"accuracy": "Accuracy", "precision": "Precision", "recall": "Recall", "f1": "F1"}
_UNSEEN = "have no history in the log. They are judged by whatever is known of the customer and the {target} apart."
_CAVEATS = {
    "unseen labelled": "{pairs:,} of the {of:,} labelled pairs " + _UNSEEN,
    "unseen scored": "{pairs:,} of the {of:,} scored pairs " + _UNSEEN,
    "not new": "{pairs:,} of the {of:,} scored pairs first bought before the last {recent} days. The model learnt from "
    "new buyers only, so their chances are untested. A longer --recent, or --labels for such pairs, would cover them.",
    "leak": "The labels are predicted almost perfectly, so the log may hold the very purchases that they record. "
    "If so, give the last day before those as --as-of.",
}


def repeat_pages(found: PairFindings) -> list[Page]:
    """The four pages."""
    return [_who(found), _why(found), _bargains(found), _models(found)]


def repeat_brief(found: PairFindings) -> list[Block]:
    """What a terminal or notebook shows."""
    blocks: list[Block] = [Text(_lead(found)), shared.verdict(found.ranking, found.question)]
    if test := found.ranking.test:
        blocks += [Heading("The models, with the two classes weighing the same"), _decisions(test, "_balanced")]
    return [*blocks, Heading("What goes with coming back"), shared.signs_table(found.ranking, 5)]


def repeat_warnings(found: PairFindings) -> list[str]:
    """The fallbacks that were taken, and a sign that the labels leak."""
    return [_CAVEATS[name].format(**dict(found.question), **values) for name, values in found.expected.caveats.items()]


def _lead(found: PairFindings) -> str:
    question, expected, pairs = found.question, found.expected.value, found.expected.people
    who = "pairs asked about" if question.listed else f"{shared.cases(question)} in the last {question.recent} days"
    where = "" if question.target == "shop" else f" from the same {question.target}"
    when = "" if question.labelled else f" in the next {question.horizon} days"
    about = f"{expected:,.0f} ({expected / pairs:.1%})"
    return f"Of the {pairs:,} {who}, about {about} are expected to buy again{where}{when}."


def _who(found: PairFindings) -> Page:
    ranking, question = found.ranking, found.question
    blocks: list[Block] = [shared.verdict(ranking, question)]
    if test := ranking.test:
        tenths = test.tenths["actual"]
        shares = {"Likeliest tenth": tenths[-1], "All tested": test.rate, "Least likely tenth": tenths[0]}
        facts = {f"{label}: came back": show(share, ".1%") for label, share in shares.items()}
        blocks += [shared.tenths_chart(test, question), Facts(facts)]
    blocks += [Text(warning, "warning") for warning in repeat_warnings(found)]
    if not question.labelled:
        blocks += shared.waiting_chart(found, "How soon new buyers come back")
    blocks.append(Text("pairs.csv, beside this report, lists every pair with its chance and its three main reasons."))
    method = (
        f"A buyer counts once for each {question.target} that is new to them. " * (question.target != "shop")
        + shared.training_words(ranking, question)
        + f" Chances are calibrated so that the latest examples average the expected rate, {found.calibrated_to:.1%}."
    )
    return Page("Who comes back", _lead(found), blocks, [Text(method)])


def _why(found: PairFindings) -> Page:
    signs, test = found.ranking.signs.head(6), found.ranking.test
    lead = "No behaviour clearly tells who comes back, so what follows could be chance."
    if len(signs) and not (test and "like a coin" in test.auc.caveats):
        label, high, low = signs["label", "when_high", "when_low"].row(0)
        lead = (
            f"The strongest sign is “{label}”: {high:.0%} came back where it was high, and {low:.0%} where it was low."
        )
    ends = [Series("Where it was high", signs["when_high"])]
    ends.append(Series("Where it was low", signs["when_low"], reference=True))
    chart = Chart("hbar", "Who came back, by the main signs", signs["label"], ends, ".0%")
    blocks: list[Block] = [chart] if len(signs) else []
    blocks += [shared.signs_table(found.ranking), shared.NOT_A_CAUSE]
    for by, sums in ("family of features", found.by_family), ("what is described", found.by_entity):
        blocks.append(Chart("hbar", f"Weight by {by}", sums["group"], [Series("Weight", sums["share"])], ".0%"))
    listed = Table.of(found.features, name="Feature", family="Family", description="Meaning", share=("Weight", ".1%"))
    blocks.append(Details(f"All {len(found.features)} features, in {found.feature_groups} groups", [listed]))
    method = (
        "The model's log-odds are imitated by a sum of one straight line per feature, each sloping the way that its "
        f"feature does alone. That reproduces {found.fidelity:.0%} of their variance. A feature's weight is its "
        "share of that, and a pair's reasons are its largest terms. Low and high are the lowest and highest fifth of "
        "past buyers, and the shares who came back are counted, not modelled."
    )
    return Page("Why", lead, blocks, [Text(method)])


def _bargains(found: PairFindings) -> Page:
    question, leads = found.question, []
    blocks: list[Block] = []
    if targets := found.targets:
        what, low = question.target.capitalize(), targets.lower
        leads.append(
            f"Of the {targets.groups:,} {plural(question.target)} with {targets.fewest} or more past new buyers, "
            f"{f'{low:,}' if low else 'none'} clearly keep{'s' * (low < 2)} fewer of them than the average, "
            f"{found.average:.1%}."
        )
        named = targets.worst.with_columns(group=f"{what} " + pl.col("group"))
        blocks += [
            shared.rates_chart("Where new buyers come back least", named, found.average),
            shared.rates_table("Where they come back most", what, targets.best),
            Text("targets.csv, beside this report, has them all."),
        ]
    if len(promoted := shared.promotions(found)):
        group, (rate, rest) = promoted["group"][0].lower(), promoted["rate"][:2]
        leads.append(f"Of those who first {group}, {rate:.1%} came back, against {rest:.1%} of the rest.")
        blocks += [Heading("Promotions"), shared.rates_chart("By first purchase", promoted, found.average)]
    if len(found.sale_days):
        blocks.append(shared.rates_table("The largest sale days", "Day", found.sale_days))
    counted = "labelled pairs" if question.labelled else f"new buyers who have had {question.horizon} days to come back"
    method = (
        f"These are counts of {counted}. A sale day is one with twice the new buyers of a busy day in the four "
        "weeks before. A discount is over 5% off the whole purchase, by the discount column or the usual prices. "
        "Intervals are Clopper and Pearson's, and “clearly” allows for the number of groups compared. A low rate may "
        "also mean goods that are seldom needed twice."
    )
    lead = " ".join(leads) or "No merchant, discount or sale day has enough past new buyers to compare with the rest."
    return Page("One-time buyers", lead, blocks + shared.first_products(found), [Text(method)])


def _decisions(test: RankingTest, suffix: str) -> Table:
    measures = {name + suffix: (header, ".3f") for name, header in _MEASURES.items()}
    data = test.scores.with_columns(pl.col("model").replace_strict(shared.MODELS))
    return Table.of(data, model="Model", auc=("AUC", ".3f"), **measures)


def _models(found: PairFindings) -> Page:
    ranking, question = found.ranking, found.question
    if not (test := ranking.test):
        return Page("Models", shared.verdict(ranking, question).text)
    lead = (
        f"The model in use ({shared.MODELS[ranking.name]}) has AUC {test.auc.value:.3f}. The paper found its network "
        f"ahead of logistic regression on all four measures; here it leads on {found.network_wins or 'none'} of them."
    )
    aucs = Series("AUC", test.scores["auc"], test.scores["auc_low"], test.scores["auc_high"])
    models = [shared.MODELS[name] for name in test.scores["model"]]
    method = (
        "The logistic regression and the network follow the paper: features scaled to 0–1, and as many buyers who came "
        "back as who did not. LightGBM sees every row. The blend weighs the log-odds of the network, LightGBM and a "
        f"logistic regression on every row. The naive rule goes by {shared.naive_words(question)}. A buyer is called a "
        "returner when their chance is above the average, which is where a model of balanced classes says one half. "
    )
    blocks: list[Block] = [
        Chart("hbar", "AUC in the test (0.5 is chance)", models, [aucs], ".2f"),
        shared.scores_table(test),
        Heading("The paper's comparison, with the two classes weighing the same"),
        _decisions(test, "_balanced"),
        Heading(f"The same on buyers as they come: {test.returned:,} of {test.auc.people:,} returned"),
        _decisions(test, ""),
    ]
    return Page("Models", lead, blocks, [Text(method + shared.training_words(ranking, question))])
