"""What a user says about a test to analyse, or one to size."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, ConfigDict, Field, PositiveFloat, PositiveInt

from regulars.core.settings import AS_TEXT, ONE_OR_SEVERAL, Flag, Settings


def _fraction(share: Any) -> Any:
    """`50%` as 0.5."""
    percent = isinstance(share, str) and share.endswith("%") and share[:-1].replace(".", "", 1).isdecimal()
    return float(share[:-1]) / 100 if percent else share


Share = Annotated[float, Field(gt=0, allow_inf_nan=False), BeforeValidator(_fraction)]


class CompareSettings(Settings):
    """What to compare, and how."""

    model_config = ConfigDict(validate_by_name=True)

    arm: str
    """The column that names each person's arm."""
    control: Annotated[str, AS_TEXT]
    """Its value for the arm that the others are compared with."""
    metrics: Annotated[list[str], ONE_OR_SEVERAL] = Field(min_length=1, validation_alias="metric")
    """A column of numbers or yes/no, or TOP/BOTTOM for a ratio such as spend/orders."""
    split: Annotated[dict[Annotated[str, AS_TEXT], Share], Flag(form="ARM=SHARE")] = {}
    """An arm's share as planned, to check the arms' sizes."""
    adjust: Annotated[list[str], ONE_OR_SEVERAL] = []
    """A column known before the test, such as earlier spend, to narrow the intervals."""
    not_randomised: bool = False
    """The arms were not drawn at random. They are weighted to be alike on `adjust`, and no verdict is given."""
    by: str | None = None
    """A column to break the results down by, such as the channel."""
    person: str | None = None
    """An id column, if a person may have several rows. Their metrics are added up."""
    lower_is_better: Annotated[list[str], ONE_OR_SEVERAL] = []
    """A metric that should fall, such as refunds."""
    blanks: Literal["zero", "drop"] | None = None
    """Whether a blank metric means nothing was bought, or is unknown. By default it is refused."""
    confidence: float = Field(default=0.95, ge=0.5, le=0.9999)
    """The level of the intervals and verdicts."""
    always_valid: bool = False
    """For a test still running: results stay valid however often you look."""
    planned: PositiveInt = 10_000
    """With `always_valid`, the people in an arm and the control at which intervals are tightest. Fix it beforehand."""


class PowerSettings(Settings):
    """The metric without the change (`rate`, or `mean` and `sd`), and one of `effect`, `lift` and `people`."""

    model_config = ConfigDict(allow_inf_nan=False)

    rate: float | None = Field(default=None, gt=0, lt=1)
    """The share who buy without the change, such as 0.05."""
    mean: float | None = None
    """The metric per person without the change."""
    sd: PositiveFloat | None = None
    """Its standard deviation."""
    effect: float | None = None
    """The difference to detect, in the metric's units."""
    lift: float | None = None
    """The difference to detect, as a share of the rate or mean, such as 0.1."""
    people: int | None = Field(default=None, ge=2)
    """The people available in all arms together, to find the smallest effect instead."""
    holdout: float | None = Field(default=None, gt=0, lt=1)
    """The control's share of the people. By default the arms are equal."""
    arms: int = Field(default=2, ge=2)
    """The number of arms, the control included."""
    metrics: PositiveInt = 1
    """The number of metrics that will be compared."""
    variance_removed: Annotated[float, Flag(hidden=True)] = Field(default=0, ge=0, lt=1)
    """The share of the variance that adjusting for earlier facts will remove."""
    power: float = Field(default=0.8, ge=0.5, le=0.9999)
    """The chance of finding a true effect of that size."""
    confidence: float = Field(default=0.95, ge=0.5, le=0.9999)
    """The level of the analysis."""
