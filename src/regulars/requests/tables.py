"""The requests of the verbs that read a table with a row per person: `compare`, `power` and the two for uplift."""

from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import model_validator

from regulars.core.errors import InputError
from regulars.core.settings import ONE_OR_SEVERAL, Flag
from regulars.experiments.settings import CompareSettings, PowerSettings
from regulars.ingest.settings import TableOptions
from regulars.requests.fields import TableFile
from regulars.uplift.settings import UpliftSettings


class CompareRequest(CompareSettings, TableOptions):
    """What `compare` takes."""

    source: TableFile
    """A row per person assigned, whether or not they bought."""

    @model_validator(mode="after")
    def _planned_applies(self) -> Self:
        if "planned" in self.model_fields_set and not self.always_valid:
            message = "--planned tunes --always-valid intervals. Add that flag, or leave this one out."
            raise InputError(message, setting="planned")
        return self


class PowerRequest(PowerSettings, TableOptions):
    """What `power` takes."""

    source: TableFile = None
    """A row per person from an earlier period, in place of `rate` or `mean` and `sd`."""
    metric: str | None = None
    """The file's column to measure."""
    adjust: Annotated[list[str], ONE_OR_SEVERAL] = []
    """A column of the file that the analysis will adjust by."""

    @model_validator(mode="after")
    def _file_or_figures(self) -> Self:
        named, figures = [self.source is not None, self.metric is not None], {self.rate, self.mean, self.sd} - {None}
        if (any(named) or self.adjust) and (not all(named) or figures):
            raise InputError("Give either a FILE and its --metric, or the figures: --rate, or --mean and --sd.")
        return self


class FitUpliftRequest(UpliftSettings, TableOptions):
    """What `fit_uplift` takes."""

    source: TableFile
    """A randomised campaign, with a row per person. Every other column is a feature, ids aside."""
    out: Annotated[Path | None, Flag(required=True)] = None
    """The folder for the model and its report: new, empty, or made by an earlier fit."""


class ScoreUpliftRequest(TableOptions):
    """What `score_uplift` takes."""

    fitted: Annotated[Any, Flag("FOLDER")]
    """The folder that `uplift fit` wrote."""
    source: TableFile
    """A row per person, with the columns that the model was fitted with, in any order."""
    out: Annotated[Path | None, Flag(required=True)] = None
    """The file to write: .csv, .parquet or .xlsx."""
