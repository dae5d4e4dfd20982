"""`regulars uplift fit` and `regulars uplift score`."""

from dataclasses import dataclass
from typing import Literal

from cyclopts import App, Parameter

from regulars.cli.common import Json, print_json, print_result

app = App(name="uplift", help="Learn from a past campaign whom to mail.")


@Parameter(name="*", group="Reading files")
@dataclass(frozen=True, kw_only=True)
class TableFlags:
    """The flags for reading a table of people."""

    encoding: str | None = None
    """The text encoding, if it is not UTF-8, UTF-16 or Windows-1252."""
    decimal: Literal["point", "comma"] | None = None
    """The decimal mark, where 1.234 could be read either way."""
    date_order: Literal["dmy", "mdy"] | None = None
    """Whether 03/04/2025 puts the day or the month first."""


NO_FLAGS = TableFlags()


@app.command
def fit(
    file: str,
    /,
    *,
    arm: str,
    control: str,
    outcome: str,
    out: str,
    model: Literal["stack", "lo", "lo-pniv", "lo-lasso"] = "stack",
    ignore: list[str] | None = None,
    keep: list[str] | None = None,
    cost: float | None = None,
    margin: float | None = None,
    json: Json = False,
    reading: TableFlags = NO_FLAGS,
) -> None:
    """Fit a model of whose buying a mailing changes, and say whether to trust it.

    Args:
        file: A randomised campaign, with a row per person. Every other column is a feature, ids aside.
        arm: The column that says what each person was sent.
        control: Its value for those who were sent nothing.
        outcome: The column that says whether each person bought (0 or 1), or what they spent.
        out: The folder for the model and its report: new, empty, or made by an earlier fit.
        model: The default stack, or Lo's logistic model: plain, with PNIV selection, or with the lasso.
        ignore: A column that is not a feature, such as one measured after the mailing. May be repeated.
        keep: A column known beforehand, to use even if it looks like an id or a leak. May be repeated.
        cost: The cost of mailing one person.
        margin: The profit on one purchase or, if the outcome is money, the share of it that is profit.
    """
    from regulars.api.uplift import fit_uplift

    result = fit_uplift(
        file,
        out,
        arm=arm,
        control=control,
        outcome=outcome,
        model=model,
        ignore=ignore or (),
        keep=keep or (),
        cost=cost,
        margin=margin,
        **vars(reading),
    )
    if json:
        print_json(result.summary())
    else:
        print_result(result)


@app.command
def score(folder: str, file: str, /, *, out: str, reading: TableFlags = NO_FLAGS) -> None:
    """Add an uplift column to a list of people.

    Args:
        folder: The folder that `uplift fit` wrote.
        file: A row per person, with the columns that the model was fitted with, in any order.
        out: The file to write: .csv, .parquet or .xlsx.
    """
    from regulars.api.uplift import score_uplift

    print(f"Wrote {len(score_uplift(folder, file, out, **vars(reading))):,} rows to {out}.")
