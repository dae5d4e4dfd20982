"""The tables and plots of Anderskär and Thomasson's thesis, for the models that bear Lo's name."""

import polars as pl

from regulars.core.blocks import Block, Chart, Details, Facts, Heading, Series, Table, Text
from regulars.uplift.information import Information
from regulars.uplift.thesis import LoStudy

PLOTTED = 10
_COEFFICIENTS = {
    "term": ("Term", ""),
    "estimate": ("Estimate", "z.4f"),
    "error": ("Standard error", ",.4f"),
    "p": ("p", ".4f"),
}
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
    top, title = table.head(PLOTTED), "Net information value, before and after the penalty"
    note = (
        "IV is what a variable says about buying, and NIV about uplift. PNIV is NIV less a penalty for differing "
        "between the training and validation sets. Chance alone often puts it above zero."
    )
    return [
        Text(note, "note"),
        Chart("hbar", title, top["Variable"], [Series(name, top[name]) for name in ("NIV", "PNIV")]),
        Table(table, formats=dict.fromkeys(table.columns[1:5], "z.4f")),
        *map(_bins, study.information[:PLOTTED]),
    ]


def _bins(entry: Information) -> Details:
    table = entry.bins.rename(_BIN_HEADERS)
    title = f"Weight of evidence for buying (WOE) and for uplift (NWOE): {entry.variable}"
    series = [Series(name, table[name]) for name in ("WOE", "NWOE", "NWOE, validation")]
    numbers = Table(table, formats=dict.fromkeys(table.columns[2:], "z.3f"))
    return Details(f"{entry.variable}, bin by bin", [Chart("hbar", title, table["Bin"], series), numbers])


def _coefficients(study: LoStudy) -> list[Block]:
    note = (
        "Estimates are log odds: for a number, per standard deviation; for a category, against its commonest value. "
        "A positive term with “× mailed” means that the mailing raises those people's odds more."
    )
    title = "Significant at the 10% level" if study.path is None else "The largest coefficients"
    blocks: list[Block] = [Text(note, "note"), Table.of(study.notable, title, **_COEFFICIENTS)]
    blocks.append(Details("Every coefficient", [Table.of(study.coefficients, **_COEFFICIENTS)]))
    if study.path is None:
        return blocks
    penalty, terms, least = study.path.sort("error", maintain_order=True)["penalty", "terms", "error"].row(0)
    title = f"Validation error along the lasso's path: least at {penalty:.2g}, with {terms} terms"
    above, penalties = Series("Above the least", study.path["error"] / least - 1), study.path["penalty"].log10()
    y_title = f"Squared error above the least, {least:.4g}"
    return [*blocks, Chart("line", title, penalties, [above], ".2%", "Penalty (log10)", ".1f", y_title)]


def _classification(study: LoStudy) -> list[Block]:
    note = (
        "The cut is set where the validation set has as many predicted buyers as actual ones. These figures judge the "
        "prediction of buying, not of uplift."
    )
    title = f"Predicted chances of buying in the validation set; the cut is at {study.cut:.2%}"
    chances, people = study.histogram["chance"], Series("People", study.histogram["people"])
    blocks: list[Block] = [Text(note, "note")]
    blocks.append(Chart("bar", title, chances, [people], ",.0f", "Predicted chance", ".1%", y_title="People"))
    for counts in study.confusion:
        matrix = {
            "Actual": ["Bought", "Did not buy"],
            "Predicted to buy": [counts.true_positive, counts.false_positive],
            "Predicted not to": [counts.false_negative, counts.true_negative],
        }
        blocks.append(Table(pl.DataFrame(matrix), f"Confusion matrix, {counts.part} set"))
    rows = [(counts.part.title(), counts.error_rate, counts.precision, counts.recall) for counts in study.confusion]
    rates = pl.DataFrame(rows, ["Set", "Error rate", "Precision", "Recall"], orient="row")
    return [*blocks, Table(rates, formats=dict.fromkeys(rates.columns[1:], ".1%"))]
