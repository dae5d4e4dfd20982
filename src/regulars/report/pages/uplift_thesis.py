"""The tables and plots of Anderskär and Thomasson's thesis, for the models that bear Lo's name."""

import polars as pl

from regulars.core.blocks import Block, Chart, Details, Facts, Heading, Series, Table, Text
from regulars.uplift.information import Information
from regulars.uplift.thesis import LoStudy

PLOTTED = 10
SIGNIFICANT = 0.1
LARGEST = 20
_BIN_HEADERS = {
    "bin": "Bin",
    "people": "People",
    "woe": "WOE",
    "woe_mailed": "WOE, mailed",
    "woe_control": "WOE, control",
    "nwoe": "NWOE",
    "nwoe_validation": "NWOE, validation",
}


def study_blocks(study: LoStudy) -> list[Block]:
    """The split, the choice of variables, the coefficients and the classification of buyers."""
    return [
        Facts({f"People for {part}": f"{people:,}" for part, people in study.sizes.items()}),
        Heading("Variables"),
        *_variables(study),
        Heading("Coefficients"),
        *_coefficients(study),
        Heading("Predicting who buys"),
        *_classification(study),
    ]


def _variables(study: LoStudy) -> list[Block]:
    rows = [(e.variable, e.iv, e.niv, e.penalty, e.pniv, e.variable in study.chosen) for e in study.information]
    table = pl.DataFrame(rows, ["Variable", "IV", "NIV", "Penalty", "PNIV", "Used"], orient="row")
    top = table.head(PLOTTED)
    return [
        Text(
            text="IV is what a variable says about buying, and NIV about uplift. PNIV is NIV less a penalty for "
            "differing between the training and validation sets. Chance alone often puts it above zero.",
            tone="note",
        ),
        Chart(
            kind="hbar",
            title="Net information value, before and after the penalty",
            x=top["Variable"].to_list(),
            series=[Series(name=name, y=top[name].to_list()) for name in ("NIV", "PNIV")],
        ),
        Table(table, formats=dict.fromkeys(table.columns[1:5], "z.4f")),
        *map(_bins, study.information[:PLOTTED]),
    ]


def _bins(entry: Information) -> Details:
    table = entry.bins.rename(_BIN_HEADERS)
    chart = Chart(
        kind="hbar",
        title=f"Weight of evidence for buying (WOE) and for uplift (NWOE): {entry.variable}",
        x=table["Bin"].to_list(),
        series=[Series(name=name, y=table[name].to_list()) for name in ("WOE", "NWOE", "NWOE, validation")],
    )
    numbers = Table(table, formats=dict.fromkeys(table.columns[2:], "z.3f"))
    return Details(f"{entry.variable}, bin by bin", [chart, numbers])


def _coefficients(study: LoStudy) -> list[Block]:
    headers = {"term": "Term", "estimate": "Estimate", "error": "Standard error"}
    table = study.coefficients.rename(headers, strict=False)
    formats = {"Estimate": "z.4f", "Standard error": ",.4f", "p": ".4f"}
    note = Text(
        text="Estimates are log odds: for a number, per standard deviation; for a category, against its commonest "
        "value. A positive term with “× mailed” means that the mailing raises those people's odds more.",
        tone="note",
    )
    everything = Details("Every coefficient", [Table(table, formats=formats)])
    if study.path is None:
        significant = table.filter(pl.col("p") < SIGNIFICANT).sort("p", "Term")
        return [note, Table(title="Significant at the 10% level", data=significant, formats=formats), everything]
    largest = table.filter(pl.col("Estimate") != 0).sort(-pl.col("Estimate").abs(), "Term").head(LARGEST)
    best = study.path.sort("error", maintain_order=True).row(0, named=True)
    path = Chart(
        kind="line",
        title=f"Validation error along the lasso's path: least at {best['penalty']:.2g}, with {best['terms']} terms",
        x=study.path["penalty"].log10().to_list(),
        series=[Series(name="Above the least", y=(study.path["error"] / best["error"] - 1).to_list())],
        x_title="Penalty (log10)",
        x_format=".1f",
        y_title=f"Squared error above the least, {best['error']:.4g}",
        y_format=".2%",
    )
    return [note, Table(title="The largest coefficients", data=largest, formats=formats), everything, path]


def _classification(study: LoStudy) -> list[Block]:
    histogram = Chart(
        kind="bar",
        title=f"Predicted chances of buying in the validation set; the cut is at {study.cut:.2%}",
        x=study.histogram["chance"].to_list(),
        series=[Series(name="People", y=study.histogram["people"].to_list())],
        x_title="Predicted chance",
        x_format=".1%",
        y_title="People",
        y_format=",.0f",
    )
    blocks: list[Block] = [
        Text(
            text="The cut is set where the validation set has as many predicted buyers as actual ones. These figures "
            "judge the prediction of buying, not of uplift.",
            tone="note",
        ),
        histogram,
    ]
    for counts in study.confusion:
        matrix = {
            "Actual": ["Bought", "Did not buy"],
            "Predicted to buy": [counts.true_positive, counts.false_positive],
            "Predicted not to": [counts.false_negative, counts.true_negative],
        }
        blocks.append(Table(title=f"Confusion matrix, {counts.part} set", data=pl.DataFrame(matrix)))
    rows = [(counts.part.title(), counts.error_rate, counts.precision, counts.recall) for counts in study.confusion]
    rates = pl.DataFrame(rows, ["Set", "Error rate", "Precision", "Recall"], orient="row")
    return [*blocks, Table(rates, formats=dict.fromkeys(rates.columns[1:], ".1%"))]
