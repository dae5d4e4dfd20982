"""Anderskär and Thomasson's procedure: split the people, choose variables, fit Lo's model and judge it."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import polars as pl

from regulars.core.errors import UnsupportedError
from regulars.core.record import Record
from regulars.stats.intervals import upper_tail
from regulars.stats.metrics import BinaryConfusion
from regulars.uplift.information import Information, rank_variables
from regulars.uplift.logistic import DesignSpec, LoProblem, by_arm, fit_plain, lasso_path, penalties
from regulars.uplift.ridge import mean_of
from regulars.uplift.settings import ModelName
from regulars.uplift.trial import Trial

TEST_SHARE = 0.1
TRAINING_SHARE = 0.7
MOST_TERMS = 1500
PATIENCE = 6
"""The lasso's path ends once this many penalties in a row have done worse than the best."""


class Lo(Record):
    """Lo's model. Uplift is the chance of buying if mailed, less the chance if not."""

    terms: DesignSpec
    beta: np.ndarray

    def chances(self, table: pl.DataFrame) -> list[np.ndarray]:
        """Each person's chance of buying if not mailed, and if mailed."""
        design = self.terms.design(table)
        return [mean_of(design.scores(part, compiled=False), binary=True) for part in by_arm(self.beta)]

    def predict(self, table: pl.DataFrame) -> np.ndarray:
        """Each person's uplift."""
        control, mailed = self.chances(table)
        return mailed - control


class BuyerConfusion(BinaryConfusion):
    """Who was predicted to buy and who did, in one part of the people."""

    part: Literal["validation", "test"]


class LoStudy(Record):
    """The thesis's tables for one model."""

    sizes: dict[str, int]
    information: list[Information]
    chosen: list[str]
    coefficients: pl.DataFrame
    """`term` and `estimate`; without the lasso, also `error` and `p`."""
    path: pl.DataFrame | None
    """The lasso's `penalty`, its number of `terms` and its validation `error`."""
    cut: float
    confusion: list[BuyerConfusion]
    histogram: pl.DataFrame
    """The validation set's `people` by predicted `chance`."""

    @property
    def notable(self) -> pl.DataFrame:
        """The coefficients that are significant at the 10% level or, with the lasso, the 20 largest."""
        if self.path is None:
            return self.coefficients.filter(pl.col("p") < 0.1).sort("p", "term")
        return self.coefficients.filter(pl.col("estimate") != 0).sort(-pl.col("estimate").abs(), "term").head(20)


@dataclass(frozen=True)
class LoFit:
    """A model, with what was learned on the way to it."""

    model: Lo
    errors: np.ndarray | None = None
    path: pl.DataFrame | None = None


def _split(trial: Trial) -> tuple[Trial, Trial]:
    training = trial.position() < TRAINING_SHARE
    return trial.take(training), trial.take(~training)


def fit_lo(trial: Trial, name: ModelName) -> LoFit:
    """Fit on 70% of the people. The other 30% choose the variables or the penalty."""
    train, valid = _split(trial)
    columns = trial.columns
    if name == "lo-pniv":
        best = [entry.variable for entry in rank_variables(train, valid)][: (len(columns) + 1) // 2]
        columns = [column for column in columns if column.name in best]
    terms, design = DesignSpec.of(columns, train.features())
    problem = LoProblem(design, train.mailed, train.outcome)
    if problem.width > MOST_TERMS:
        raise UnsupportedError(
            f"Model {name} would have {problem.width:,} terms, and the limit is {MOST_TERMS:,}. Leave out columns "
            "with many categories with --ignore, or use the default model.",
            setting="model",
        )
    if name != "lo-lasso":
        beta, errors = fit_plain(problem.model())
        return LoFit(Lo(terms=terms, beta=beta), errors=errors)
    check = LoProblem(terms.design(valid.features()), valid.mailed, valid.outcome)
    path, betas, scores = penalties(model := problem.model()), [], []
    for beta in lasso_path(model, path):
        betas.append(beta)
        scores.append(check.squared_error(beta))
        if len(scores) - 1 - np.argmin(scores) >= PATIENCE:
            break
    tried = pl.DataFrame({"penalty": path[: len(betas)], "terms": np.count_nonzero(betas, axis=1), "error": scores})
    return LoFit(Lo(terms=terms, beta=betas[np.argmin(scores)]), path=tried)


def study(trial: Trial, name: ModelName) -> tuple[Lo, LoStudy]:
    """The whole procedure, with 10% of the people kept for a last test."""
    testing = trial.position() >= 1 - TEST_SHARE
    rest, test = trial.take(~testing), trial.take(testing)
    fitted, (train, valid) = fit_lo(rest, name), _split(rest)
    chances, test_chances = (np.choose(part.mailed, fitted.model.chances(part.features())) for part in (valid, test))
    cut = percentile_cut(chances, int(valid.outcome.sum()))
    people, edges = np.histogram(chances, 25, (0, chances.max()))
    return fitted.model, LoStudy(
        sizes={"training": len(train), "validation": len(valid), "test": len(test)},
        information=rank_variables(train, valid),
        chosen=[column.name for column in fitted.model.terms.columns],
        coefficients=_coefficients(fitted),
        path=fitted.path,
        cut=cut,
        confusion=[
            BuyerConfusion.of(valid.outcome > 0, chances > cut, part="validation"),
            BuyerConfusion.of(test.outcome > 0, test_chances > cut, part="test"),
        ],
        histogram=pl.DataFrame({"chance": (edges[1:] + edges[:-1]) / 2, "people": people}),
    )


def percentile_cut(chances: np.ndarray, buyers: int) -> float:
    """The cut above which the number of people is nearest to the number of buyers. Equal chances stay together."""
    values, counts = np.unique(chances, return_counts=True)
    return float(values[np.abs(len(chances) - counts.cumsum() - buyers).argmin()])


def _coefficients(fitted: LoFit) -> pl.DataFrame:
    names, beta = fitted.model.terms.names(), fitted.model.beta
    table = pl.DataFrame({"term": [*names, "Mailed", *(f"{name} × mailed" for name in names[1:])], "estimate": beta})
    if fitted.errors is None:
        return table
    p = [2 * upper_tail(z) for z in np.abs(beta) / fitted.errors]
    return table.with_columns(error=pl.Series(fitted.errors), p=pl.Series(p))
