"""What a user says about a campaign's table."""

from typing import Literal

from pydantic import Field

from regulars.core.settings import Settings

ModelName = Literal["stack", "lo", "lo-pniv", "lo-lasso"]


class UpliftSettings(Settings):
    """The columns' roles, the model, and what a mailing costs and earns."""

    arm: str
    """The column that says what each person was sent."""
    control: str
    """Its value for those who were sent nothing."""
    outcome: str
    """The column that says whether each person bought, or what they spent."""
    model: ModelName = "stack"
    ignore: tuple[str, ...] = ()
    """Columns that are not features."""
    keep: tuple[str, ...] = ()
    """Columns known before the campaign, to use even if they look like ids or seem to give the outcome away."""
    cost: float | None = Field(default=None, ge=0, allow_inf_nan=False)
    """The cost of mailing one person."""
    margin: float | None = Field(default=None, gt=0, allow_inf_nan=False)
    """The profit on one unit of the outcome: on a purchase, or on each unit of money spent."""

    @property
    def break_even(self) -> float:
        """The uplift at which mailing a person just pays."""
        return self.cost / self.margin if self.cost and self.margin else 0.0
