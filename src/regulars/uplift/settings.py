"""What a user says about a campaign's table."""

from typing import Annotated, Literal

from pydantic import Field

from regulars.core.settings import AS_TEXT, ONE_OR_SEVERAL, Settings

ModelName = Literal["stack", "lo", "lo-pniv", "lo-lasso"]


class UpliftSettings(Settings):
    """The columns' roles, the model, and what a mailing costs and earns."""

    arm: str
    """The column that says what each person was sent."""
    control: Annotated[str, AS_TEXT]
    """Its value for those who were sent nothing."""
    outcome: str
    """The column that says whether each person bought (0 or 1), or what they spent."""
    model: ModelName = "stack"
    """The default stack, or Lo's logistic model: plain, with PNIV selection, or with the lasso."""
    ignore: Annotated[tuple[str, ...], ONE_OR_SEVERAL] = ()
    """A column that is not a feature, such as one measured after the mailing."""
    keep: Annotated[tuple[str, ...], ONE_OR_SEVERAL] = ()
    """A column known beforehand, to use even if it looks like an id or a leak."""
    cost: float | None = Field(default=None, ge=0, allow_inf_nan=False)
    """The cost of mailing one person."""
    margin: float | None = Field(default=None, gt=0, allow_inf_nan=False)
    """The profit on one purchase or, if the outcome is money, the share of it that is profit."""

    @property
    def break_even(self) -> float:
        """The uplift at which mailing a person just pays."""
        return self.cost / self.margin if self.cost and self.margin else 0.0
